"""The whole report in one line. It is made of counts and our own words, so it needs no escaping."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from downwind.render.content.wording import census, changes_of, is_consumer, is_model
from downwind.report import Finding, Impact, Report, Severity, rank, worst
from downwind.report.reports import DriftReport, FreshnessReport, ReviewReport
from downwind.support.words import count

Level = Severity | Literal["incomplete", "waived", "clean", "closed"]

_ICONS: dict[Level, str] = {
    "critical": "🔴",
    "high": "🟠",
    "medium": "🟡",
    "low": "🔵",
    "incomplete": "⚠️",
    "waived": "☑️",
    "clean": "✅",
    "closed": "⚪",
}


class Headline(NamedTuple):
    level: Level
    summary: str


def icon(level: Level) -> str:
    return _ICONS[level]


def open_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if not finding.waiver]


def open_impacts(report: Report) -> list[Impact]:
    """Each asset that a finding reaches, at its worst. What only a waived finding reaches does not count."""
    impacts: dict[str, Impact] = {}
    for impact in (impact for finding in open_findings(report) for impact in finding.impacts):
        known = impacts.setdefault(impact.urn, impact)
        if (rank(impact.severity), impact.certain) > (rank(known.severity), known.certain):
            impacts[impact.urn] = impact
    return list(impacts.values())


def verdict(report: Report) -> Headline:
    if report.closed:
        return Headline("closed", f"the request was {report.closed}, and nothing was reviewed.")
    findings = open_findings(report)
    waived = len(report.findings) - len(findings)
    level: Level
    if findings:
        level, lead = worst(finding.severity for finding in findings), _what_is_hit(report, findings)
    elif report.gaps:
        level, lead = "incomplete", "no open finding" if waived else "no finding so far"
    elif waived:
        level, lead = "waived", "no open finding"
    else:
        level, lead = "clean", _all_clear(report)
    unsure = sum(term.verdict == "REVIEW" for term in report.terms)
    covered = f" ({report.covered})" if report.covered else ""
    asides = (
        waived and f"{waived:,} waived",
        unsure and f"{count(unsure, 'edit needs', 'edits need')} a person's review",
        report.gaps and f"{count(len(report.gaps), 'thing')} could not be checked",
    )
    return Headline(level, "; ".join([lead, *(aside for aside in asides if aside)]) + f"{covered}.")


def _what_is_hit(report: Report, findings: list[Finding]) -> str:
    impacts = open_impacts(report)
    if report.is_an_answer:
        return f"a change here reaches {_reach(impacts or report.impacts)}"
    if not impacts:
        return count(len(findings), "finding")
    return f"{count(len(findings), 'finding reaches', 'findings reach')} {_reach(impacts)}"


def _reach(assets: Sequence[Impact]) -> str:
    """`3 ML models (2 deployed) and 1 dashboard`: the consumers if there are any, else whatever there is."""
    consumers = [impact for impact in assets if is_consumer(impact)]
    phrase = census(consumers) if consumers else census(assets, limit=2)
    models = [impact for impact in assets if is_model(impact)]
    if deployed := sum(bool(model.deployed) for model in models):
        plain = count(len(models), "ML model")
        marked = count(deployed, "deployed ML model") if deployed == len(models) else f"{plain} ({deployed:,} deployed)"
        phrase = phrase.replace(plain, marked, 1)
    return phrase or "nothing"


def _all_clear(report: Report) -> str:
    match report:
        case ReviewReport(changes=()):
            return "no change to any model's columns or rows"
        case ReviewReport():
            return f"{count(len(changes_of(report)), 'change')}, and nothing downstream is hit"
        case FreshnessReport():
            measured = sum(table.state == "fresh" for table in report.tables)
            return f"{count(measured, 'table')} measured, and none is stale"
        case DriftReport() if unused := sum(term.verdict == "BREAKING" for term in report.terms):
            return f"{count(unused, 'definition')} changed meaning, with no model, dashboard or chart downstream"
        case DriftReport() if any(term.verdict == "REVIEW" for term in report.terms):
            return "no certain change of meaning"
        case DriftReport():
            return "no definition changed meaning" + (f" in {count(len(report.terms), 'edit')}" if report.terms else "")
    return f"a change here reaches {_reach(report.impacts)}" if report.is_an_answer else "no finding"
