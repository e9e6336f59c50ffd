"""Which assets and columns carry a definition."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from downwind.catalog import Catalog
from downwind.checks.drift.definitions import Definition
from downwind.checks.drift.kinds import CONTRACT, PROPERTY, TERM
from downwind.lineage import Graph, Position
from downwind.lineage.terms import placements
from downwind.support import urns
from downwind.support.graphs import closure, reachable
from downwind.support.nested import texts

_TERM_EDGES = ("TermedWith", "SchemaFieldWithGlossaryTerm", "EditableSchemaFieldWithGlossaryTerm")
_PROPERTY_HOLDERS = (
    "chart",
    "dashboard",
    "dataJob",
    "dataset",
    "mlFeature",
    "mlFeatureTable",
    "mlModel",
    "schemaField",
)


@dataclass
class Carriers:
    """`places` maps each URN to the columns that carry it, with None for the asset as a whole."""

    places: defaultdict[str, set[str | None]] = field(default_factory=lambda: defaultdict(set))
    narrower: set[str] = field(default_factory=set)
    truncated: bool = False

    def nodes(self, graph: Graph) -> list[Position]:
        nodes = (
            Position(asset, asset.column(column) if column and asset.type == "dataset" else None)
            for urn, asset in graph.assets.get(sorted(self.places)).items()
            for column in sorted(self.places[urn], key=lambda column: column or "")
        )
        return list(dict.fromkeys(nodes))


def find_carriers(catalog: Catalog, graph: Graph, definitions: Collection[Definition]) -> dict[str, Carriers]:
    """For all definitions together, so that requests grow with the depth of the glossary and not with its size."""
    carriers = _of_terms(catalog, graph, [each.urn for each in definitions if each.type == TERM])
    carriers |= _of_properties(catalog, [each for each in definitions if each.type == PROPERTY])
    for contract in (each for each in definitions if each.type == CONTRACT):
        carriers[contract.urn] = Carriers()
        for entity in filter(urns.is_urn, texts(contract.aspect.value, "entity")):
            carriers[contract.urn].places[entity].add(None)
    assets = graph.assets.get({urn for found in carriers.values() for urn in found.places})
    for found in carriers.values():
        for urn in [urn for urn in found.places if assets[urn].removed]:
            del found.places[urn]
    return carriers


def _of_terms(catalog: Catalog, graph: Graph, terms: list[str]) -> dict[str, Carriers]:
    if not terms:
        return {}
    narrower = _narrower_terms(catalog, terms)
    incoming = catalog.incoming(narrower, _TERM_EDGES)
    placed = defaultdict(list)
    for term, urn, column in placements(graph.assets, {edge.source for edge in incoming.edges}):
        placed[term].append((urn, column))
    carriers = {term: Carriers() for term in terms}
    for term, found in carriers.items():
        family = reachable([term], lambda member: sorted(narrower[member]))
        for member in family:
            for urn, column in placed[member]:
                found.places[urn].add(column)
        found.narrower = {member for member in family[1:] if placed[member]}
        found.truncated = not incoming.truncated.isdisjoint(family)
    return carriers


def _narrower_terms(catalog: Catalog, terms: list[str]) -> dict[str, set[str]]:
    """These terms and all below them, each with the terms that are directly a kind of it."""
    narrower: dict[str, set[str]] = {}

    def below(level: list[str]) -> set[str]:
        found: dict[str, set[str]] = {term: set() for term in level}
        candidates = {edge.source for edge in catalog.incoming(level, ["IsA"]).edges}
        for term, aspects in catalog.read(candidates, ["glossaryRelatedTerms", "status"]).items():
            values = {name: aspect.value for name, aspect in aspects.items()}
            if not values.get("status", {}).get("removed"):
                for broader in found.keys() & texts(values, "glossaryRelatedTerms.isRelatedTerms"):
                    found[broader].add(term)
        narrower.update(found)
        return set().union(*found.values())

    closure(terms, below)
    return narrower


def _of_properties(catalog: Catalog, properties: list[Definition]) -> dict[str, Carriers]:
    """No edge leads to a property, so every asset of a type that may have it is read."""
    carriers = {each.urn: Carriers() for each in properties}
    allowed = [
        {named.rpartition(":")[2].removeprefix("datahub.") for named in texts(each.aspect.value, "entityTypes")}
        for each in properties
    ]
    types = [type_ for type_ in _PROPERTY_HOLDERS if any(type_ in named or not named for named in allowed)]
    holders = [urn for type_ in types for urn in catalog.search(type_)]
    for holder, aspects in catalog.read(holders, ["structuredProperties"]).items():
        urn, column = urns.field_of(holder) or (holder, None)
        for used in carriers.keys() & texts(aspects["structuredProperties"].value, "properties.propertyUrn"):
            carriers[used].places[urn].add(column)
    return carriers
