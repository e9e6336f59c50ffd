"""Waivers written in the SQL: `-- downwind: accept [COLUMN] [until DATE]: REASON`."""

import re
from datetime import date
from typing import NamedTuple

from downwind.pipeline.waivers import Acceptance
from downwind.project.nodes import Revisions
from downwind.report import Finding
from downwind.support.regexes import regex

_COMMENT = regex(r"(?<!['\"])(?:--|#|/\*)-?[ \t]*downwind:[ \t]*accept\b(.*)", re.IGNORECASE)
_CLOSER = regex(r"(?:-?#\}|\*/).*")
_TARGET = regex(r"(?P<column>\S+)??\s*(?:\buntil\s+(?P<until>\S+))?", re.IGNORECASE)
_FORM = "Write it as `-- downwind: accept COLUMN until 2030-01-31: the reason`; the column and date are optional."


class _Terms(NamedTuple):
    column: str | None
    expires: date | None
    reason: str


def waivers_in(revisions: Revisions) -> tuple[list[Acceptance], list[str]]:
    """The waivers that this pull request adds, and a note on each that does not count.

    One that the base already has was for an earlier change, and must not cover the next.
    """
    accepted, notes = [], []
    for table in sorted(revisions.edited):
        text, earlier = (side.source_text(table) or "" for side in (revisions.head, revisions.base))
        untouched = {comment[1].strip() for comment in _COMMENT.finditer(earlier)}
        for comment in _COMMENT.finditer(text):
            if (node := revisions.head.node(table)) and comment[1].strip() not in untouched:
                line = text.count("\n", 0, comment.start()) + 1
                source = f"{node.path}:{line}"
                try:
                    terms = _terms(comment[1])
                except ValueError as error:
                    notes.append(f"The waiver in {source} is ignored: {error}. {_FORM}")
                    continue
                if _is_restated(terms, earlier):
                    notes.append(f"The waiver in {source} is ignored: it was for an earlier change. Give a new reason.")
                else:
                    # A new model could be named after anything that has a finding.
                    only_in = None if revisions.base.node(table) else node.path
                    accepted.append(_acceptance(table, terms, source, only_in))
    return accepted, notes


def _terms(written: str) -> _Terms:
    head, _, reason = _CLOSER.sub("", written).partition(":")
    if not _letters(reason):
        raise ValueError("it gives no reason")
    if not (target := _TARGET.fullmatch(head.strip())) or "*" in head:
        raise ValueError("it names more than one column")
    try:
        expires = date.fromisoformat(target["until"]) if target["until"] else None
    except ValueError:
        raise ValueError(f"{target['until']} is not a date") from None
    return _Terms(target["column"], expires, reason.strip())


def _is_restated(terms: _Terms, earlier: str) -> bool:
    """Whether the base gives this reason for this column, whatever its date, punctuation, case and line breaks."""
    for comment in _COMMENT.finditer(earlier):
        head, _, rest = earlier[comment.start(1) :].partition(":")
        target = _TARGET.fullmatch(head.strip())
        is_same_column = target and _letters(target["column"] or "") == _letters(terms.column or "")
        if is_same_column and _letters(rest).startswith(_letters(terms.reason)):
            return True
    return False


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _acceptance(table: str, terms: _Terms, source: str, only_in: str | None) -> Acceptance:
    name = f"{table}.{terms.column}" if terms.column else table

    def covers(finding: Finding) -> bool:
        if only_in and not (finding.location and finding.location.file == only_in):
            return False
        subject = finding.subject.lower()
        return subject == name.lower() or (not terms.column and subject.startswith(f"{name.lower()}."))

    return Acceptance(name, covers, terms.reason, source, terms.expires)
