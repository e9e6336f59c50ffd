"""Fits what an importer read into a catalog that connectors and people also write to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from downwind.catalog import ABSENT, Aspect, Catalog, Json, Proposal
from downwind.importers.aspects import ORIGIN, OWNER_SOURCE, PROPERTIES, TAG_CONTEXT
from downwind.support.nested import objects, text
from downwind.support.urns import platform_of, type_of
from downwind.support.words import count, listing

# Aspect -> its list, and the field and value that mark an entry as an importer's.
_SHARED_LISTS = {"ownership": ("owners", "source", OWNER_SOURCE), "globalTags": ("tags", "context", TAG_CONTEXT)}
# Runs are left out: a catalog may hold millions, and one that no model names does no harm.
_TYPES_BY_SOURCE = {
    "dbt": ("dataset", "dashboard"),
    "feast": ("mlFeature", "mlFeatureTable"),
    "mlflow": ("mlModel", "mlModelGroup"),
}
_NOUNS = {
    "dataset": "table",
    "dashboard": "exposure",
    "mlFeatureTable": "feature view",
    "mlFeature": "feature",
    "mlModelGroup": "model",
    "mlModel": "version",
    "dataProcessInstance": "training run",
}


class CatalogChanges(NamedTuple):
    """`kept` are the entities that others describe already, and `removed` those that the source no longer has."""

    proposals: list[Proposal]
    kept: list[str]
    removed: list[str]


def reconcile(catalog: Catalog, imported: Sequence[Proposal]) -> CatalogChanges:
    """Only what differs. A connector's entity is left as it is, and gains only the records beside it."""
    current = catalog.read({p.urn for p in imported}, {p.aspect for p in imported if p.aspect})
    described = _entities(imported)
    kept = {p.urn for p in described if _is_anothers(p, current.get(p.urn, {}))}
    proposals = [
        change
        for proposal in imported
        if proposal.urn not in kept
        for change in _difference(proposal, current.get(proposal.urn, {}).get(proposal.aspect or ""))
    ]
    origins = {origin for p in described if (origin := _origin(p.value))}
    removed = sorted(urn for origin in origins for urn in _vanished(catalog, origin, {p.urn for p in described}))
    return CatalogChanges(
        proposals + [Proposal(urn, "status", {"removed": True}) for urn in removed], sorted(kept), removed
    )


def census(imported: Sequence[Proposal]) -> str:
    """What was read, in words."""
    counts = Counter(type_of(p.urn) for p in _entities(imported))
    return listing(count(counts[kind], noun) for kind, noun in _NOUNS.items() if kind in counts) or "nothing"


def _is_anothers(properties: Proposal, stored: Mapping[str, Aspect]) -> bool:
    """Whether a connector describes the entity, or it is one dbt project's source and another project has it."""
    current, status = stored.get(properties.aspect or ""), stored.get("status")
    if current is None or (status and status.value.get("removed")):
        return False
    origin = _origin(current.value)
    is_source = text(properties.value, "customProperties.node_type") == "source"
    return origin is None or (is_source and origin != _origin(properties.value))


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
            if _origin(stored[PROPERTIES[entity_type]].value) == origin:
                yield urn


def _entities(imported: Sequence[Proposal]) -> list[Proposal]:
    """The properties of each entity."""
    return [proposal for proposal in imported if proposal.aspect == PROPERTIES.get(type_of(proposal.urn))]


def _origin(properties: Json) -> str | None:
    return text(properties, f"customProperties.{ORIGIN}")
