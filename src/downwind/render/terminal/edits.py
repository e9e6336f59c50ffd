"""Diffs, and the edited definitions that raised no finding."""

from downwind.render.content.definitions import digests, other_edits, outcome, revision, term_diff
from downwind.render.content.diff import Diff, Piece
from downwind.render.content.safety import printable
from downwind.render.terminal.page import Page, Row, Span, bullets, joined, span
from downwind.report import Report
from downwind.support.words import listing

_LINES_A_SIDE = 4
_IN_FULL = 5
_BY_NAME = 10
_REASONS = 3


def diff_limit(page: Page) -> int:
    """So short that the old text, however long, leaves the new one on the screen."""
    return _LINES_A_SIDE * (page.width - 20)


def write_diff(page: Page, diff: Diff) -> None:
    """Without colour, changed words are bracketed as by `git diff --word-diff`."""
    for label, pieces, style, brackets in (
        ("Was", diff.before, "removed", "[--]"),
        ("Now", diff.after, "added", "{++}"),
    ):
        spans = [_marked(piece, style, "" if page.color else brackets) for piece in pieces]
        page.field(label, [Row(spans)] if spans else [])


def _marked(piece: Piece, style: str, brackets: str) -> Span:
    text = printable(piece.text)
    if not piece.changed:
        return Span(text)
    words = text.lstrip()
    return Span(text.removesuffix(words) + brackets[:2] + words + brackets[2:], f"bold {style}")


def write_other_edits(page: Page, report: Report) -> None:
    notable, harmless = other_edits(report)
    for term in notable[:_IN_FULL]:
        page.blank()
        title = joined([span(term.name, "bold"), span(revision(term), "dim")])
        page.write(Span(f"[{term.verdict}] ", "incomplete"), *title, hang="  ")
        page.write(Span(f"It {outcome(term)}."), lead=[Span("  ")])
        write_diff(page, term_diff(term, diff_limit(page)))
        page.field("Note", bullets(term.reasons, _REASONS))
    for heading, lines in digests(report).items():
        page.blank()
        page.write(Span(f"{heading}:", "bold"))
        for line in lines:
            page.write(span(line, limit=page.width - 2), lead=[Span("  ")])
    for heading, terms in (("Also to read", notable[_IN_FULL:]), ("Same meaning", harmless)):
        if terms:
            page.blank()
            named = listing((f"{term.name} ({term.verdict})" for term in terms), _BY_NAME)
            page.write(Span(f"{heading}: ", "bold"), span(named), hang="  ")
