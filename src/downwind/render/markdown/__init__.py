"""The report as Markdown, which is also the pull-request comment and the document saved in the catalog.

Five findings are given in full, and the rest in a folded table. To fit a comment's size limit, the lists are shortened,
worst kept first, until the text fits. Set `catalog_ui` in `downwind.toml` to the address of DataHub's web pages, and
assets link to them. In the Mermaid graph, a dotted arrow is a link known only by table.

The Markdown was checked with GitHub's parser, cmark-gfm, and with Mermaid 11. The links follow DataHub's source, and
have not been opened on a server.
"""

from collections.abc import Mapping

from downwind.render.content.names import DisplayNames
from downwind.render.markdown.document import document, headline
from downwind.render.markdown.parts import MarkdownWriter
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
