"""What was measured, folded away: a finding already leads with its size."""

from downwind.render.content.measurements import input_lines, measurements, table_lines
from downwind.render.content.models import model_rows
from downwind.render.content.verdict import open_findings
from downwind.render.markdown.escaping import code, prose
from downwind.render.markdown.parts import MarkdownWriter, blocks, bullets, fold, table, unlisted
from downwind.report import Report
from downwind.support.words import count


def leading_size(report: Report) -> str:
    """With several findings, the table of who is hit comes before any of them, so the worst one's size goes first."""
    if model_rows(report):  # their verdicts lead instead
        return ""
    findings = open_findings(report)
    return f"**{prose(findings[0].size)}**" if len(findings) > 1 and findings[0].size else ""


def measurements_section(writer: MarkdownWriter) -> str:
    lines = table_lines(writer.report)
    rows = [(code(subject), prose(words), prose(figures)) for subject, words, figures in lines[: writer.length]]
    body = blocks(
        bullets([prose(words) for words in input_lines(writer.report)], writer.length),
        table(("Where", "What moves", "Before → after"), rows),
        unlisted(len(lines), len(rows)),
    )
    return fold(f"{count(len(measurements(writer.report)), 'table')} measured", body) if lines else ""
