"""The report as Markdown, which is also the pull-request comment and the document saved in the catalog."""

from collections.abc import Mapping

from downwind.render.markdown.escaping import prose
from downwind.render.verdict import verdict
from downwind.report import Report


def markdown(
    report: Report,
    *,
    catalog_ui: str | None = None,
    limit: int | None = None,
    mentions: Mapping[str, str] | None = None,
) -> str:
    level, summary = verdict(report)
    blocks = [f"### {level.capitalize()}: {summary}"]
    for finding in report.findings:
        blocks += [f"#### {prose(finding.title)}", prose(finding.explanation)]
    blocks += [f"Not checked: {prose(f'{gap.subject}: {gap.reason} {gap.hint}')}" for gap in report.gaps]
    return ("\n\n".join(blocks) + "\n").encode()[:limit].decode(errors="ignore")
