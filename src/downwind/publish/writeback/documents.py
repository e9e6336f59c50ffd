"""The document that holds the whole of a finding."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from downwind.catalog import Aspect, Json
from downwind.catalog.ledger import Ending
from downwind.publish.writeback.cases import Case, digest
from downwind.publish.writeback.steps import WriteStep, replacing, stamp
from downwind.support.nested import text, texts
from downwind.support.urns import type_of

ASPECT = "documentInfo"

_SETTINGS = "documentSettings"
_LINKABLE = frozenset(
    {"chart", "dashboard", "dataFlow", "dataJob", "dataset", "glossaryTerm", "structuredProperty"}
    | {"mlFeature", "mlFeatureTable", "mlModel", "mlModelGroup", "mlPrimaryKey"}
)
_MOST_LINKS = 200
_LONGEST_TEXT = 500_000  # bytes
# Custom properties, and so a stored format: digests of the finding that is shown, and of the words written for it.
_SHOWS, _TITLE, _TEXT = "downwind_shows", "downwind_title", "downwind_text"


def document_urn(key: str) -> str:
    return f"urn:li:document:{key}"


def linkable(case: Case, causes: Iterable[str] = ()) -> list[str]:
    """The assets at the cause, the definition if that is one, then the worst hit."""
    assets = (*causes, case.finding.scope, *(impact.urn for impact in case.finding.impacts))
    return [urn for urn in dict.fromkeys(assets) if type_of(urn) in _LINKABLE][:_MOST_LINKS]


def publishing(case: Case, existing: Mapping[str, Mapping[str, Aspect]], now: datetime) -> WriteStep | None:
    own = document_urn(case.key)
    held = existing.get(own, {})
    stored = held.get(ASPECT)
    old = {"source": {"sourceType": "NATIVE"}} | (stored.value if stored else {"created": stamp(now)})
    shows = f"{case.entry.digest} {digest(sorted(impact.urn for impact in case.finding.impacts))}"
    ours = (urn for urn in linkable(case, case.causes(existing)) if urn in existing)
    links = dict.fromkeys([*texts(old, "relatedAssets.asset"), *ours])
    shown = text(old, f"customProperties.{_SHOWS}") or ""
    if not links or shown.startswith(shows if case.is_whole else case.entry.digest):
        return None
    value = _revised(old, "PUBLISHED", now, {_SHOWS: shows})
    value["relatedAssets"] = [{"asset": urn} for urn in links]
    if _is_ours(old, "title", _TITLE):
        value["title"], value["customProperties"][_TITLE] = case.title, digest(case.title)
    if _is_ours(old, "contents.text", _TEXT):
        body = case.in_full(_LONGEST_TEXT)
        value["contents"], value["customProperties"][_TEXT] = {"text": body}, digest(body)
    words = f"{'Update' if stored else 'Publish'} the document on {case.entry.subject}"
    # It is listed on its assets. Left to the default, every finding would also head everyone's tree of documents.
    unlisting = None if _SETTINGS in held else replacing(own, _SETTINGS, None, {"showInGlobalContext": False})
    return WriteStep(words, replacing(own, ASPECT, stored, value), first=unlisting)


def withdrawing(key: str, ending: Ending, stored: Aspect | None, now: datetime) -> WriteStep | None:
    """It is unpublished and not deleted, as it may hold a person's notes."""
    if stored is None or not text(stored.value, f"customProperties.{_SHOWS}"):
        return None
    value = _revised(stored.value, "UNPUBLISHED", now, {})
    return WriteStep(f"Unpublish the document on {ending.subject}", replacing(document_urn(key), ASPECT, stored, value))


def _revised(old: Json, state: str, now: datetime, shown: Json) -> Json:
    properties = {name: value for name, value in old.get("customProperties", {}).items() if name != _SHOWS}
    return old | {"status": {"state": state}, "lastModified": stamp(now), "customProperties": properties | shown}


def _is_ours(document: Json, path: str, digest_property: str) -> bool:
    current = text(document, path)
    return current is None or digest(current) == text(document, f"customProperties.{digest_property}")
