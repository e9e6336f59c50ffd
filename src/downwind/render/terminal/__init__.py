"""The report for a terminal or a CI log. Words carry the meaning; colour and symbols only help the eye.

Each finding has these labels:

- `Was`, `Now`: The SQL or the definition, each cut to about four lines around the change. Without colour, changed words
  are `[-removed-]` and `{+added+}`.
- `Note`: The evidence: rows that have not arrived, or the claim that changed.
- `Seen`, `Look`: In `freshness`, what was measured against what was expected, and a query with which to look further.
- `Hits`: Models, then dashboards and charts: up to 8, or 40 for `impact`. "May" means that a link is known only by
  table. A changed definition that reaches only tables counts them on one line, and has no `Path`.
- `Also`: The other assets, counted. `impact` names them.
- `Path`: The shortest paths to the worst assets, as one tree, with each hop's SQL and evidence.
- `Why`: The clauses of the severity table that fired.
- `Do`, `Tell`: The advice, and the owners.

In a freshness report, `>>` marks a root cause, and the catalog's "last updated" is shown only where it disagrees with
the newest row. Under each table is its event-time column, and why it was chosen. Times are UTC unless they say
otherwise.

Assets with the same name are told apart by platform, then by type, environment or id. Colour is used only on a terminal
or with `FORCE_COLOR`, and never with `NO_COLOR`.
"""

from downwind.render.content import rebuild
from downwind.render.content.names import DisplayNames
from downwind.render.content.verdict import verdict
from downwind.render.content.wording import changes_of, grouped_gaps, waived_reach, waiver_terms
from downwind.render.terminal.edits import write_other_edits
from downwind.render.terminal.findings import write_findings
from downwind.render.terminal.freshness import write_tables
from downwind.render.terminal.measurements import write_measurements
from downwind.render.terminal.models import write_models
from downwind.render.terminal.page import Page, Span, span
from downwind.report import Report
from downwind.support.words import listing

_LISTED = 10


def terminal(report: Report, *, width: int = 100, color: bool = False) -> str:
    page, names = Page(width, color), DisplayNames(report)
    level, summary = verdict(report)
    page.write(Span(f"{level.upper()}: ", f"bold {level}"), Span(summary, "bold"), hang="  ")
    write_models(page, report)
    _write_list(page, "Waived", "waived", _waived(report))
    write_tables(page, report, names)
    write_findings(page, report, names)
    write_measurements(page, report)
    write_other_edits(page, report)
    _write_changes(page, report)
    _write_list(page, "Not checked", "incomplete", _gaps(report))
    _write_list(page, "Notes", "bold", [[span(note)] for note in report.notes])
    return page.text()


def _write_changes(page: Page, report: Report) -> None:
    if report.broken_models:
        page.blank()
        page.write(Span("Will not build: ", "bold high"), span(listing(report.broken_models, _LISTED)), hang="  ")
    if report.changes and not report.findings:
        page.blank()
        page.write(Span("Changes: ", "bold"), span(listing(changes_of(report), _LISTED)), hang="  ")
    if report.rebuild and report.rebuild.select:
        page.blank()
        page.write(Span(rebuild.summary(report.rebuild), "bold"))
        for line in rebuild.command(report.rebuild, page.width - 2):
            page.write(Span(line, whole=True), lead=[Span("  ")])
        if stale := report.rebuild.full_refresh:
            which = "all of them" if len(stale) == len(report.rebuild.select) > 1 else listing(stale, _LISTED)
            page.write(Span("Full refresh: ", "bold"), span(which), hang="  ")


def _waived(report: Report) -> list[list[Span]]:
    return [
        [
            span(finding.title),
            Span(f" ({finding.severity}): ", "dim"),
            span(f"{waiver_terms(finding.waiver)}. {waived_reach(finding)}"),
        ]
        for finding in report.findings
        if finding.waiver
    ]


def _gaps(report: Report) -> list[list[Span]]:
    return [
        [span(listing(alike), "bold"), Span(": "), span(reason), Span(" "), span(hint, "hint")]
        for (reason, hint), alike in grouped_gaps(report.gaps).items()
    ]


def _write_list(page: Page, heading: str, style: str, items: list[list[Span]]) -> None:
    if items:
        page.blank()
        page.write(Span(heading, style))
    for item in items[:_LISTED]:
        page.write(*item, lead=[Span("  - ", "dim")])
    page.more(len(items) - _LISTED)
