"""Edited definitions, as every format presents them."""

import re

from downwind.render.content.diff import Diff, word_diff
from downwind.render.content.safety import one_line
from downwind.render.content.wording import moment, place, short_name
from downwind.report import Finding, Report
from downwind.report.drift import UNCOMMITTED, TermDrift
from downwind.support.regexes import regex
from downwind.support.words import listing

_HEADING = regex(r"^#{1,6} (.*?)[:# ]{0,8}$", re.MULTILINE)
_FENCE = regex(r"^(?:```|~~~)\w*$", re.MULTILINE)
_ITEM = regex(r"^- ", re.MULTILINE)
_DIGEST_QUOTE = 40  # so that a name and both sides fit a wide terminal
_OUTCOMES = {
    "BREAKING": "changed meaning, but no model, dashboard or chart uses it",
    "REVIEW": "changed in a way that no rule can name: read it",
    "CLARIFYING": "says the same more fully",
    "COSMETIC": "says the same",
}


def term_of(finding: Finding, report: Report) -> TermDrift | None:
    return next((term for term in report.terms if term.finding == finding.id), None)


def other_edits(report: Report) -> tuple[list[TermDrift], list[TermDrift]]:
    """The edits that raised no finding and are in no digest: those that a person should read, and the harmless ones."""
    terms = [term for term in report.terms if not term.finding and not _is_digested(term)]
    notable = [term for term in terms if term.verdict in ("BREAKING", "REVIEW")]
    return notable, [term for term in terms if term.verdict not in ("BREAKING", "REVIEW")]


def _is_digested(term: TermDrift) -> bool:
    return term.verdict == "REVIEW" and bool(term.commit) and not term.finding


def digests(report: Report) -> dict[str, list[str]]:
    """Under each heading, a line for each commit that changed only the SQL or only the words, the latest first."""
    terms = sorted(filter(_is_digested, report.terms), key=lambda term: term.changed_at or "~", reverse=True)
    found = {
        "SQL that moved values under the same words": [_line(t, _sql_edit(t)) for t in terms if t.sql == "changed"],
        "Words that changed over the same values": [_line(t, t.reasons[0]) for t in terms if t.sql != "changed"],
    }
    return {heading: lines for heading, lines in found.items() if lines}


def _line(term: TermDrift, what: str) -> str:
    commit = term.commit if term.commit in (None, UNCOMMITTED) else term.commit[:7]
    return f"{commit} {term.name}{f' (+{len(term.also):,})' if term.also else ''}: {what}"


def _sql_edit(term: TermDrift) -> str:
    return " → ".join(one_line(side or "nothing", _DIGEST_QUOTE) for side in (term.sql_before, term.sql_after))


def outcome(term: TermDrift) -> str:
    if term.verdict == "REVIEW" and term.sql == "changed":
        others = f", as may {listing(term.also, 3)}" if term.also else ""
        return f"may be out of date{others}: the SQL beneath it changed"
    return _OUTCOMES[term.verdict] + (
        " (its SQL is the same)" if term.verdict == "REVIEW" and term.sql == "same" else ""
    )


def revision(term: TermDrift) -> str:
    """`version 1 to 4, moved in 2, by ana, 2026-03-09 08:30 UTC`, or with a commit in place of the versions."""
    versions = f"version {term.from_version} to {term.to_version}"
    moved = f"moved in {term.changed_in}" if term.changed_in not in (None, term.to_version) else None
    if term.commit or term.from_version == term.to_version:
        versions, moved = (
            (term.commit if term.commit in (None, UNCOMMITTED) else f"commit {term.commit[:7]}") or "",
            None,
        )
    who = f"by {short_name(term.actor)}" if term.actor else None
    return ", ".join(filter(None, (versions, moved, who, moment(term.changed_at))))


def origin(finding: Finding, report: Report) -> str:
    """Where the cause was made: a line of a file, or a revision of a definition. Empty if neither."""
    term = term_of(finding, report)
    parts = (place(finding.location) if finding.location else "", revision(term) if term else "")
    return ", ".join(filter(None, parts))


def term_diff(term: TermDrift, limit: int) -> Diff:
    if term.verdict == "REVIEW" and term.sql == "changed":
        return word_diff(term.sql_before or "", term.sql_after or "", limit)
    if term.type == "metric" and term.verdict == "BREAKING":
        return word_diff(term.before, term.after, limit)  # SQL, in which `*` and `_` are no markup
    return word_diff(_plain(term.before), _plain(term.after), limit)


def finding_diff(finding: Finding, report: Report, limit: int) -> Diff:
    if term := term_of(finding, report):
        return term_diff(term, limit)
    before, after = finding.before or "", finding.after or ""
    if finding.rule == "description-changed":
        before, after = _plain(before), _plain(after)
    return word_diff(before, after, limit)


def _plain(definition: str) -> str:
    """One line of words, with a colon after each heading and a bullet before each item."""
    from downwind.meaning.markup import unmarked

    text = _HEADING.sub(r"\1:", _FENCE.sub("", unmarked(definition)))
    return _ITEM.sub("• ", text).replace("`", "")
