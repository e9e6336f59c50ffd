"""The catalog's documents that were written while a term still had its old meaning."""

import re

from downwind.catalog import Catalog
from downwind.checks.drift.definitions import Definition, time_of
from downwind.report.drift import Document
from downwind.support import urns
from downwind.support.nested import pluck, text, texts

_OUR_OWN = "urn:li:document:downwind-"


def documents_before(catalog: Catalog, term: Definition, changed: int | None) -> tuple[Document, ...]:
    """Those that link the term or name it in their text. Where a time is unknown, the document is listed."""
    cites = re.compile(rf"(?<!\w)(?:{re.escape(term.name)}|{re.escape(term.urn)})(?!\w)", re.IGNORECASE)
    found = []
    for urn, aspects in catalog.read(catalog.search("document"), ["documentInfo"]).items():
        info = aspects["documentInfo"].value
        title = text(info, "title") or urns.name_of(urn)
        is_citing = term.urn in texts(info, "relatedAssets.asset") or cites.search(
            f"{title}\n{text(info, 'contents.text')}"
        )
        written = next((time for time in pluck(info, "created.time") if isinstance(time, int)), 0)
        if is_citing and not urn.startswith(_OUR_OWN) and (not changed or written < changed):
            found.append(Document(urn, title, (time_of(written) or "")[:10]))
    return tuple(sorted(found, key=lambda document: (document.written, document.urn)))
