"""The small pieces of a Markdown report: names, people, tables, folds and diffs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from downwind.render.content.diff import Diff, Piece
from downwind.render.content.links import link
from downwind.render.content.names import DisplayNames, NamedAsset
from downwind.render.content.safety import one_line
from downwind.render.content.verdict import Level, icon
from downwind.render.content.wording import short_name
from downwind.render.markdown.escaping import cell, code, fenced
from downwind.report import Report
from downwind.support.words import listing

_HANDLE = re.compile(r"@?([A-Za-z0-9][\w./-]*)")


@dataclass(frozen=True)
class MarkdownWriter:
    """What every part needs to know. No list is longer than `length`."""

    report: Report
    names: DisplayNames
    catalog_ui: str | None
    mentions: Mapping[str, str]
    length: int

    def at_most(self, number: int) -> int:
        return min(number, self.length)

    def asset(self, asset: NamedAsset) -> str:
        name = code(self.names.of(asset))
        address = link(self.catalog_ui, asset.urn)
        return f"[{name}]({address})" if address else name

    def people(self, owners: Iterable[str], limit: int) -> str:
        return listing(dict.fromkeys(map(self._person, owners)), limit)

    def _person(self, owner: str) -> str:
        known = (owner.lower(), short_name(owner).lower())
        mapped = next((handle for name, handle in self.mentions.items() if name.lower() in known), "")
        handle = _HANDLE.fullmatch(mapped.strip())
        return f"@{handle[1]}" if handle else code(short_name(owner))


def badge(level: Level) -> str:
    return f"{icon(level)}&nbsp;{level}"


def blocks(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def bullets(items: Sequence[str], limit: int) -> str:
    left_out = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return "\n".join(f"- {item}" for item in (*items[:limit], *left_out))


def unlisted(total: int, shown: int) -> str:
    return f"{total - shown:,} more not listed here." if total > shown else ""


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without the columns that are empty in every row."""
    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    lines = (headings, ["---"] * len(headings), *rows) if used else ()
    return "\n".join(f"| {' | '.join(cell(line[index]) for index in used)} |" for line in lines)


def fold(summary: str, body: str) -> str:
    """Markdown is not read inside `<summary>`, so the summary must hold nothing that a user wrote."""
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def diff_block(diff: Diff) -> str:
    sides = (("-", diff.before), ("+", diff.after))
    return fenced("diff", [f"{sign} {_text(pieces)}" for sign, pieces in sides if pieces])


def _text(pieces: Iterable[Piece]) -> str:
    return one_line("".join(piece.text for piece in pieces))
