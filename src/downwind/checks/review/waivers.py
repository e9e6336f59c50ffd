"""Waivers written in the SQL: `-- downwind: accept [COLUMN] [until DATE]: REASON`."""

import re
from datetime import date

from downwind.pipeline.waivers import Acceptance, matching
from downwind.project.nodes import Revisions

_COMMENT = re.compile(r"(?<!['\"])(?:--|#|/\*)-?[ \t]*downwind:[ \t]*accept\b(.*)", re.IGNORECASE)
_CLOSER = re.compile(r"(?:-?#\}|\*/).*")
_TARGET = re.compile(r"(?P<column>\S+)??\s*(?:\buntil\s+(?P<until>\S+))?", re.IGNORECASE)
_FORM = "Write it as `-- downwind: accept COLUMN until 2030-01-31: the reason`; the column and date are optional."


def waivers_in(revisions: Revisions) -> tuple[list[Acceptance], list[str]]:
    """The waivers that this pull request adds, and a note on each that cannot be read.

    One that the base already has was for an earlier change, and must not cover the next.
    """
    accepted, notes = [], []
    for table in sorted(revisions.edited):
        text, node = revisions.head.source_text(table) or "", revisions.head.node(table)
        earlier = {comment[1].strip() for comment in _COMMENT.finditer(revisions.base.source_text(table) or "")}
        for comment in _COMMENT.finditer(text):
            if node and comment[1].strip() not in earlier:
                line = text.count("\n", 0, comment.start()) + 1
                try:
                    accepted.append(_acceptance(table, _CLOSER.sub("", comment[1]), f"{node.path}:{line}"))
                except ValueError as error:
                    notes.append(f"The waiver in {node.path}:{line} is ignored: {error}. {_FORM}")
    return accepted, notes


def _acceptance(table: str, written: str, source: str) -> Acceptance:
    head, _, reason = written.partition(":")
    if not reason.strip():
        raise ValueError("it gives no reason")
    if not (target := _TARGET.fullmatch(head.strip())):
        raise ValueError("it names more than one column")
    try:
        expires = date.fromisoformat(target["until"]) if target["until"] else None
    except ValueError:
        raise ValueError(f"{target['until']} is not a date") from None
    if column := target["column"]:
        return Acceptance(f"{table}.{column}", matching(f"{table}.{column}"), reason.strip(), source, expires)
    whole, any_column = matching(table), matching(f"{table}.*")
    return Acceptance(table, lambda found: whole(found) or any_column(found), reason.strip(), source, expires)
