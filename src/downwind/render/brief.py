"""A report as a few kilobytes of JSON, for a coding assistant: what is hit and how, with no URNs and one path each."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from downwind.render.content import wording
from downwind.render.content.names import DisplayNames
from downwind.render.content.paths import shortened
from downwind.render.content.safety import one_line
from downwind.render.content.verdict import verdict
from downwind.render.json import to_json
from downwind.report import FailOn, Finding, Gap, Impact, Report, Severity
from downwind.support.words import listing

_MOST = 12  # of each kind: about what an assistant will pass on to a person
_LONGEST = 300  # characters of SQL


class BriefFinding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    severity: Severity
    title: str
    at: str = ""
    was: str = ""
    now: str = ""
    size: str = ""
    reaches: str = ""
    advice: tuple[str, ...] = ()
    waived: str = ""


class BriefImpact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: str
    severity: Severity
    how: str = ""
    owners: str = ""
    path: str = ""


class Brief(Struct, frozen=True, kw_only=True):
    """`outcome` is what a required check makes of the report, and null for an answer about a change not yet made."""

    verdict: str
    status: str
    outcome: str | None
    findings: list[BriefFinding]
    impacts: list[BriefImpact]
    gaps: list[str]
    notes: list[str]
    left_out: str


def brief(report: Report, fail_on: FailOn) -> str:
    names, headline = DisplayNames(report), verdict(report)
    shown, rest = wording.headliners(report.impacts, _MOST)
    gaps = gap_lines(report.gaps)
    more = (_more(report.findings, "findings"), wording.census(rest), _more(gaps, "gaps"), _more(report.notes, "notes"))
    return to_json(
        Brief(
            verdict=f"{headline.level.upper()}: {headline.summary}",
            status=report.status,
            outcome=None if report.is_an_answer else report.outcome(fail_on),
            findings=[_finding(finding, names) for finding in report.findings[:_MOST]],
            impacts=[_impact(impact, names) for impact in shown],
            gaps=gaps[:_MOST],
            notes=[one_line(note) for note in report.notes[:_MOST]],
            left_out="; ".join(filter(None, more)),
        )
    )


def gap_lines(gaps: Iterable[Gap]) -> list[str]:
    grouped = wording.grouped_gaps(gaps).items()
    return [one_line(f"{listing(subjects)}: {reason} {hint}") for (reason, hint), subjects in grouped]


def _more(items: Sequence[object], noun: str) -> str:
    return f"{len(items) - _MOST:,} of the {noun}" if len(items) > _MOST else ""


def _finding(finding: Finding, names: DisplayNames) -> BriefFinding:
    consumers = filter(wording.is_consumer, wording.by_importance(finding.impacts))
    return BriefFinding(
        severity=finding.severity,
        title=one_line(finding.title),
        at=one_line(wording.place(finding.location)) if finding.location else "",
        was=one_line(finding.before or "", _LONGEST),
        now=one_line(finding.after or "", _LONGEST),
        size=one_line(finding.size or ""),
        reaches=one_line(listing(map(names.of, consumers))),
        advice=tuple(map(one_line, finding.advice)),
        waived=one_line(wording.waiver_terms(finding.waiver)) if finding.waiver else "",
    )


def _impact(impact: Impact, names: DisplayNames) -> BriefImpact:
    path = shortened(impact.paths[0]) if impact.paths else ()
    note = wording.link_note(path[-1]) if path else ""
    doubt = "" if impact.certain else "may be hit"
    how = wording.exposure(impact) if wording.is_model(impact) else doubt
    return BriefImpact(
        name=one_line(names.of(impact)),
        kind=wording.kind(impact.type),
        severity=impact.severity,
        how=one_line(", ".join(filter(None, (how, wording.deployment(impact))))),
        owners=one_line(wording.short_names(impact.owners)),
        path=one_line(" -> ".join(map(names.of_hop, path)) + (f" ({note})" if note else "")),
    )
