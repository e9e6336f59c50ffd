"""The verdict on each ML model, which a measured review leads with."""

from downwind.render.content.models import ModelRow, acceptances, model_rows
from downwind.render.content.wording import short_names
from downwind.render.terminal.page import Page, Span, cells, joined, padded, span
from downwind.report import Report

_LISTED = 10


def write_models(page: Page, report: Report) -> None:
    rows = model_rows(report)
    if not rows:
        return
    page.blank()
    width = max(cells(row.verdict) for row in rows) + 2
    for row in rows[:_LISTED]:
        owner = span(f"owner {short_names(row.impact.owners, 2)}" if row.impact.owners else "", "dim")
        facts = joined([span(row.impact.name, "bold", limit=200), Span(_figures(row)), owner])
        page.write(*facts, lead=[padded(Span(row.verdict.upper(), f"bold {row.tone}"), width)])
        page.write(span(row.next_step, "bold"), lead=[Span(" " * width)])
        if row.particulars:
            page.write(span(" ".join(row.particulars), "dim"), lead=[Span(" " * width)])
    page.more(len(rows) - _LISTED)
    for file, line in acceptances(report)[:_LISTED]:
        page.write(
            span(f"To accept it, add to {file}:", "dim"), Span(" "), span(line, "hint")._replace(whole=True), hang="  "
        )


def _figures(row: ModelRow) -> str:
    stages = (row.today, "today"), (row.merged, "merged"), (row.retrained, "retrained")
    return f"{row.metric} {', '.join(f'{figure} {when}' for figure, when in stages if figure)}" if row.today else ""
