"""What was measured: the inputs of the ML models that were not run, then the tables."""

from downwind.render.content.measurements import input_lines, table_lines
from downwind.render.terminal.page import Page, Span, joined, span
from downwind.report import Report

_LISTED = 12


def write_measurements(page: Page, report: Report) -> None:
    effects, tables = input_lines(report), table_lines(report)
    if tables:
        page.blank()
        page.write(Span("Measured", "bold"))
    for words in effects[:_LISTED]:
        page.write(span(words), lead=[Span("  - ", "dim")])
    page.more(len(effects) - _LISTED)
    for subject, words, figures in tables[:_LISTED]:
        facts = joined([span(words), span(figures, "dim")])
        page.write(span(subject, "bold"), Span(": "), *facts, lead=[Span("  - ", "dim")])
    page.more(len(tables) - _LISTED)
