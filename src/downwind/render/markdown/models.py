"""The verdict on each ML model, which a measured review leads with."""

from downwind.render.content.models import acceptances, model_rows
from downwind.render.content.verdict import icon
from downwind.render.markdown.escaping import code, prose
from downwind.render.markdown.parts import MarkdownWriter, blocks, bullets, table, unlisted

_LISTED = 20


def models_section(writer: MarkdownWriter) -> str:
    rows = model_rows(writer.report)
    shown = rows[: writer.at_most(_LISTED)]
    cells = [
        (
            f"{icon(row.tone)}&nbsp;**{row.verdict}**",
            writer.asset(row.impact),
            row.metric,
            row.today,
            row.merged,
            row.retrained,
            writer.people(row.impact.owners, 2),
            prose(row.next_step),
        )
        for row in shown
    ]
    particulars = [
        f"{writer.asset(row.impact)}: {prose(' '.join(row.particulars))}" for row in shown if row.particulars
    ]
    accepting = acceptances(writer.report)[: writer.at_most(_LISTED)]
    return blocks(
        table(("Verdict", "ML model", "Measure", "Today", "Merged", "Retrained", "Owner", "Next step"), cells),
        unlisted(len(rows), len(shown)),
        bullets(particulars, len(particulars)),
        *(f"To accept it, add {code(line)} to {code(file)}." for file, line in accepting),
    )
