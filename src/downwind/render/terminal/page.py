"""Styled, wrapped lines. All text passes through here, which is where it is made safe."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from downwind.render.content.safety import one_line, without_commands
from downwind.support.regexes import regex

# Only the terminal's own palette is used, so that the colours suit its theme.
_STYLES = {
    "bold": "1",
    "dim": "2",
    "critical": "1;31",
    "high": "31",
    "medium": "33",
    "low": "36",
    "incomplete": "1;33",
    "waived": "1;36",
    "clean": "32",
    "closed": "36",
    "removed": "31",
    "added": "32",
    "sql": "36",
    "hint": "36",
}
_NARROWEST = 40
MARGIN = 8
_ONE_CELL_EACH = regex(r"[ -~·•…→│├└]*")
_CODE = regex(r"(`[^`]+`)")
_WORD = regex(r" +|[^ ]+")


class Span(NamedTuple):
    """Safe text. One that is `whole` moves to the next line rather than break, if it fits there."""

    text: str
    style: str = ""
    whole: bool = False


_DOT = Span(" · ", "dim", whole=True)


class Row(NamedTuple):
    """The arguments of `Page.write`."""

    pieces: Sequence[Span]
    lead: Sequence[Span] = ()
    hang: str | None = None


def span(text: str, style: str = "", limit: int = 2000) -> Span:
    """Anybody's text, as one safe line."""
    return Span(one_line(text, limit), style)


def cells(text: str) -> int:
    """How many columns the text takes. Most reports get by without importing the table of widths."""
    if _ONE_CELL_EACH.fullmatch(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(piece: Span, width: int) -> Span:
    return Span(piece.text + " " * (width - cells(piece.text)), piece.style)


def joined(pieces: Iterable[Span]) -> list[Span]:
    """The pieces that are not empty, with a dot between them. Lines break at the dots where they can."""
    first, *rest = [piece for piece in pieces if piece.text] or [Span("")]
    return [first, *(part for piece in rest for part in (_DOT, piece._replace(whole=True)))] if first.text else []


def bullets(sentences: Sequence[str], limit: int) -> list[Row]:
    """A row for each. A command between backticks is kept on one line, to be copied."""
    bullet = [Span("- ", "dim")] if len(sentences) > 1 else []
    rows = [
        Row([Span(part, whole=part.startswith("`")) for part in _CODE.split(one_line(sentence))], bullet)
        for sentence in sentences[:limit]
    ]
    more = len(sentences) - limit
    return [*rows, Row([Span(f"and {more:,} more", "dim")])] if more > 0 else rows


class Page:
    def __init__(self, width: int, color: bool) -> None:
        self.width = max(width, _NARROWEST)
        self.color = color
        self._lines: list[str] = []

    def write(self, *pieces: Span, lead: Sequence[Span] = (), hang: str | None = None) -> None:
        """Wrap the pieces beside `lead`. Later lines begin with `hang`, or else with as many spaces as the lead."""
        indent = sum(cells(piece.text) for piece in lead)
        hanging = " " * indent if hang is None else hang
        first, later = (max(self.width - used, _NARROWEST // 4) for used in (indent, cells(hanging)))
        for number, line in enumerate(_wrap(pieces, first, later)):
            start = (Span(hanging, "dim"),) if number else lead
            self._lines.append(without_commands("".join(map(self._paint, (*start, *line))).rstrip()))

    def field(self, label: str, rows: Iterable[Row]) -> None:
        """Rows under one label, which stands in the margin beside the first."""
        for number, row in enumerate(rows):
            margin = Span(("" if number else f"  {label}").ljust(MARGIN), "dim")
            hang = None if row.hang is None else " " * len(margin.text) + row.hang
            self.write(*row.pieces, lead=(margin, *row.lead), hang=hang)

    def more(self, number: int, detail: str = "") -> None:
        """Own up to what a list leaves out, if anything."""
        if number > 0:
            text = f"and {number:,} more{f' ({detail})' if detail else ''}; --format json has them all"
            self.write(Span(text, "dim"), lead=[Span("  ")])

    def blank(self) -> None:
        self._lines.append("")

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _paint(self, piece: Span) -> str:
        words = piece.text.strip()
        if not (self.color and piece.style and words):
            return piece.text
        codes = ";".join(_STYLES[name] for name in piece.style.split())
        return piece.text.replace(words, f"\x1b[{codes}m{words}\x1b[0m", 1)


def _wrap(pieces: Iterable[Span], room: int, later_room: int) -> Iterator[list[Span]]:
    line: list[Span] = []
    used = 0
    for word in _words(pieces, min(room, later_room)):
        size = sum(cells(part.text) for part in word)
        is_space = word[0].text.startswith(" ")
        if used + size > room and not is_space:
            yield _merged(line[:-1] if line[-1] == _DOT else line)
            line, used, room = [], 0, later_room
        line += word
        used += size
    yield _merged(line)


def _words(pieces: Iterable[Span], room: int) -> Iterator[list[Span]]:
    """The spaces, and the runs between them that fit in `room`. A word may change style midway."""
    word: list[Span] = []
    for piece in pieces:
        for text in _parts(piece, room):
            at_space = text.startswith(" ") or (word and word[0].text.startswith(" "))
            if word and (at_space or cells("".join(part.text for part in word) + text) > room):
                yield word
                word = []
            word.append(piece._replace(text=text))
    if word:
        yield word


def _parts(piece: Span, room: int) -> list[str]:
    if piece.whole and cells(piece.text) <= room:
        return [piece.text]
    return [part for word in _WORD.findall(piece.text) for part in _chopped(word, room)]


def _chopped(word: str, room: int) -> list[str]:
    if cells(word) <= room:
        return [word]
    from rich.cells import chop_cells

    return chop_cells(word, room)


def _merged(line: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for piece in line:
        if merged and merged[-1].style == piece.style:
            merged[-1] = Span(merged[-1].text + piece.text, piece.style)
        else:
            merged.append(piece)
    return merged
