"""The report as Markdown, which is also the pull-request comment and the document saved in the catalog."""

from collections.abc import Mapping

from downwind.render.markdown.document import document, headline
from downwind.render.markdown.parts import MarkdownWriter
from downwind.render.names import DisplayNames
from downwind.report import Report

# How long a list may be, tried in turn until the text fits.
_LIST_LENGTHS = (1000, 500, 300, 200, 150, 100, 70, 50, 30, 20, 10, 5, 3, 1, 0)


def markdown(
    report: Report,
    *,
    catalog_ui: str | None = None,
    limit: int | None = None,
    mentions: Mapping[str, str] | None = None,
) -> str:
    """The fullest text of at most `limit` UTF-8 bytes. `mentions` maps owners to the handles that may be pinged."""
    names = DisplayNames(report)
    for length in _LIST_LENGTHS:
        text = document(MarkdownWriter(report, names, catalog_ui, mentions or {}, length))
        if limit is None or len(text.encode()) <= limit:
            return text
    return f"{headline(report)}\n\nThe details do not fit here.\n".encode()[:limit].decode(errors="ignore")
