"""Fits what an importer read into a catalog that connectors and people also write to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from downwind.catalog import ABSENT, Aspect, Catalog, Proposal
from downwind.importers.aspects import ORIGIN, OWNER_SOURCE, PROPERTIES, TAG_CONTEXT
from downwind.support.nested import objects, text
from downwind.support.urns import platform_of, type_of

# Aspect -> its list, and the field and value that mark an entry as an importer's.
_SHARED_LISTS = {"ownership": ("owners", "source", OWNER_SOURCE), "globalTags": ("tags", "context", TAG_CONTEXT)}
# Runs are left out: a catalog may hold millions, and one that no model names does no harm.
_TYPES_BY_SOURCE = {
    "dbt": ("dataset", "dashboard"),
    "feast": ("mlFeature", "mlFeatureTable"),
    "mlflow": ("mlModel", "mlModelGroup"),
}


class Changes(NamedTuple):
    """`kept` are the entities that a connector describes already, and `removed` those that the source no longer has."""

    proposals: list[Proposal]
    kept: list[str]
    removed: list[str]


def reconcile(catalog: Catalog, imported: Sequence[Proposal]) -> Changes:
    """Only what differs. A connector's entity is left as it is, and gains only the records beside it."""
    current = catalog.read({p.urn for p in imported}, {p.aspect for p in imported if p.aspect})
    kept = {urn for urn, stored in current.items() if _properties(urn, stored) and not _origin(urn, stored)}
    proposals = [
        change
        for proposal in imported
        if proposal.urn not in kept
        for change in _difference(proposal, current.get(proposal.urn, {}).get(proposal.aspect or ""))
    ]
    origins = {origin for p in imported if (origin := text(p.value, f"customProperties.{ORIGIN}"))}
    removed = sorted(urn for origin in origins for urn in _vanished(catalog, origin, {p.urn for p in imported}))
    return Changes(proposals + [Proposal(urn, "status", {"removed": True}) for urn in removed], sorted(kept), removed)


def _difference(proposal: Proposal, stored: Aspect | None) -> Iterator[Proposal]:
    if proposal.aspect in _SHARED_LISTS:
        key, field, mark = _SHARED_LISTS[proposal.aspect]
        value = stored.value if stored else {}
        entries = objects(value, key)
        ours = [entry for entry in entries if entry.get(field) == mark]
        if ours != proposal.value[key]:
            merged = [entry for entry in entries if entry not in ours] + proposal.value[key]
            version = stored.version if stored else ABSENT
            yield Proposal(proposal.urn, proposal.aspect, value | {key: merged}, if_version=version)
    elif stored is None or (proposal.change_type != "CREATE" and stored.value != proposal.value):
        yield Proposal(proposal.urn, proposal.aspect, proposal.value)


def _vanished(catalog: Catalog, origin: str, present: set[str]) -> Iterator[str]:
    source = origin.partition(":")[0]
    for entity_type in _TYPES_BY_SOURCE[source]:
        if entity_type == "dataset":
            listed = catalog.search(entity_type, "property", [f"{ORIGIN}={origin}"])
        else:
            listed = [urn for urn in catalog.search(entity_type) if platform_of(urn) in (source, None)]
        for urn, stored in catalog.read(set(listed) - present, [PROPERTIES[entity_type]]).items():
            if _origin(urn, stored) == origin:
                yield urn


def _properties(urn: str, stored: Mapping[str, Aspect]) -> Aspect | None:
    return stored.get(PROPERTIES.get(type_of(urn), ""))


def _origin(urn: str, stored: Mapping[str, Aspect]) -> str | None:
    properties = _properties(urn, stored)
    return text(properties.value, f"customProperties.{ORIGIN}") if properties else None
