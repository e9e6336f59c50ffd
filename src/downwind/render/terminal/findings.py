"""The findings: the worst few in full, the next by title, the rest by number."""

from downwind.render.content.definitions import finding_diff, origin, term_of
from downwind.render.content.models import other_advice
from downwind.render.content.names import DisplayNames
from downwind.render.content.verdict import open_findings
from downwind.render.content.wording import (
    by_importance,
    by_severity,
    census,
    clauses,
    deployment,
    explanation,
    exposure,
    headliners,
    is_consumer,
    is_model,
    kind,
    short_names,
)
from downwind.render.terminal.edits import diff_limit, write_diff
from downwind.render.terminal.freshness import write_anomaly
from downwind.render.terminal.page import MARGIN, Page, Row, Span, bullets, cells, joined, padded, span
from downwind.render.terminal.tree import path_rows
from downwind.report import Finding, Impact, Report, Severity
from downwind.support.words import count, listing

_IN_FULL = 4
_BY_TITLE = 15
_ASSETS = 8
_ASSETS_WHEN_ASKED_FOR = 40  # to `impact`, the assets are the answer
_TABLES_BY_NAME = 2
_SENTENCES = 12
_MODEL_FACTS = 48


def write_findings(page: Page, report: Report, names: DisplayNames) -> None:
    findings = open_findings(report)
    in_full = len(findings) if len(findings) <= _IN_FULL else _IN_FULL - 1
    for finding in findings[:in_full]:
        page.blank()
        _write_finding(page, finding, report, names)
    if rest := findings[in_full:]:
        page.blank()
        page.write(Span("Other findings", "bold"))
        for finding in rest[:_BY_TITLE]:
            reach = span(census(finding.impacts, limit=1), "dim")
            page.write(*joined([span(finding.title, limit=200), reach]), lead=[Span("  "), _badge(finding.severity)])
        page.more(len(rest) - _BY_TITLE, by_severity(rest[_BY_TITLE:]))


def _badge(severity: Severity, width: int = len("critical")) -> Span:
    return padded(Span(severity, severity), width + 2)


def _write_finding(page: Page, finding: Finding, report: Report, names: DisplayNames) -> None:
    badge = Span(f"[{finding.severity}] ", f"bold {finding.severity}")
    page.write(badge, *joined([span(finding.title, "bold"), span(origin(finding, report), "dim")]), hang="  ")
    if finding.size:
        page.write(span(finding.size, "bold"), lead=[Span("  ")])
    if explanation(finding):
        page.write(span(explanation(finding)), lead=[Span("  ")])
    write_diff(page, finding_diff(finding, report, diff_limit(page)))
    page.field("Note", bullets(finding.details, _SENTENCES))
    write_anomaly(page, finding, report)
    if term_of(finding, report) and not any(map(is_consumer, finding.impacts)):
        # A month has several such findings, and its report should still fit a screen or two.
        tables = listing(map(names.of, by_importance(finding.impacts)), _TABLES_BY_NAME)
        page.field("Hits", [Row([span(f"{census(finding.impacts)}: {tables}")])] if finding.impacts else [])
    else:
        _write_reach(page, finding, report, names)
    page.field("Do", bullets(other_advice(finding), _SENTENCES))
    page.field("Tell", [Row([span(short_names(finding.owners, 10))])] if finding.owners else [])


def _write_reach(page: Page, finding: Finding, report: Report, names: DisplayNames) -> None:
    shown, rest = headliners(finding.impacts, _ASSETS_WHEN_ASKED_FOR if report.is_an_answer else _ASSETS)
    page.field("Hits", _asset_rows(page, shown, names))
    page.field("Also", _named(rest, names) if report.is_an_answer else _counted(rest))
    page.field("Path", path_rows([hit for hit in shown if any(path[1:] for path in hit.paths)], names))
    page.field("Why", _clause_rows(shown))


def _asset_rows(page: Page, impacts: list[Impact], names: DisplayNames) -> list[Row]:
    labels = [span(names.of(impact), "bold" if is_model(impact) else "", limit=200) for impact in impacts]
    badge_width = max((len(impact.severity) for impact in impacts), default=0)
    room = page.width - MARGIN - badge_width - 4
    # Names line up as far as that leaves room for the facts about a model.
    widest = min(max(room - _MODEL_FACTS, page.width // 6), page.width // 3)
    aligned = max((cells(label.text) for label in labels if cells(label.text) <= widest), default=0)
    rows = []
    for impact, label in zip(impacts, labels, strict=True):
        badge = _badge(impact.severity, badge_width)
        facts = _facts(impact, room - max(aligned, cells(label.text)))
        if cells(label.text) <= aligned:
            rows.append(Row(facts, [badge, padded(label, aligned + 2)]))
        else:
            rows.append(Row([label, Span("  "), *facts], [badge]))
    return rows


def _facts(impact: Impact, room: int) -> list[Span]:
    """Deployments are named only where that costs no second line."""
    owner = span(f"owner {short_names(impact.owners, 2)}" if impact.owners else "", "dim")
    full, short = (joined([span(exposure(impact)), span(deployment(impact, named=n)), owner]) for n in (True, False))
    return full if sum(cells(piece.text) for piece in full) <= room else short


def _counted(impacts: list[Impact]) -> list[Row]:
    severities = Span(f"({by_severity(impacts)})", "dim", whole=True)
    return [Row([Span(f"{census(impacts)} "), severities])] if impacts else []


def _named(impacts: list[Impact], names: DisplayNames) -> list[Row]:
    by_kind: dict[str, list[Impact]] = {}
    for impact in impacts:
        by_kind.setdefault(kind(impact.type), []).append(impact)
    rows = []
    for what, alike in by_kind.items():
        labels = [names.of(impact) + ("" if impact.certain else " (may be hit)") for impact in alike]
        heading = [Span(count(len(alike), what)), Span(f" ({by_severity(alike)}): ", "dim")]
        rows.append(Row([*heading, span(listing(labels, _ASSETS_WHEN_ASKED_FOR))], hang="  "))
    return rows


def _clause_rows(impacts: list[Impact]) -> list[Row]:
    fired = clauses(impacts)
    return [Row(joined(span(clause, "dim") for clause in fired))] if fired else []
