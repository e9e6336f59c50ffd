"""The report for a terminal or a CI log."""

from downwind.render.safety import printable
from downwind.render.terminal.page import Page, Span, span
from downwind.render.verdict import verdict
from downwind.report import Report

__all__ = ["printable", "terminal"]


def terminal(report: Report, *, width: int = 100, color: bool = False) -> str:
    page = Page(width, color)
    level, summary = verdict(report)
    page.write(Span(f"{level.upper()}: ", f"bold {level}"), Span(summary, "bold"))
    for finding in report.findings:
        page.write(span(finding.severity, finding.severity), Span(" "), span(finding.title))
        page.write(span(finding.explanation), lead=[Span("  ")])
    for gap in report.gaps:
        page.write(span(f"Not checked: {gap.subject}: {gap.reason} {gap.hint}"))
    for note in report.notes:
        page.write(span(note))
    return page.text()
