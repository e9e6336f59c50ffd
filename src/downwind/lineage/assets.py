"""Reads assets from the catalog in batches, each only once, with siblings joined."""

from collections.abc import Collection, Iterable, Mapping

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.protocol import Edge
from downwind.catalog.relationships import RELATIONSHIPS
from downwind.lineage.asset import PROPERTY_ASPECTS, Asset
from downwind.lineage.siblings import Aspects, can_have_siblings, grouped, has_schema, in_other_case, stated_siblings
from downwind.support import urns
from downwind.support.nested import text

_SIBLING = "SiblingOf"
_EDGES = sorted({r.name for r in RELATIONSHIPS if r.name and r.target} | {_SIBLING})
_ASPECTS = sorted(
    {r.aspect for r in RELATIONSHIPS if r.target}
    | set(PROPERTY_ASPECTS.values())
    | {"applicationProperties", "apiProperties", "dataPlatformInstance", "dataTransformLogic", "datasetKey"}
    | {"editableSchemaMetadata", "globalTags", "glossaryTerms", "mlTrainingRunProperties", "ownership"}
    | {"schemaMetadata", "siblings", "status", "subTypes", "versionProperties", "viewProperties"}
)
_LABELS = {
    "corpGroupInfo": "displayName",
    "corpUserEditableInfo": "displayName",
    "corpUserInfo": "displayName",
    "glossaryTermInfo": "name",
    "queryProperties": "statement.value",
    "tagProperties": "name",
}


class Assets:
    """With no catalog, it holds only what is added to it."""

    def __init__(self, catalog: Catalog | None) -> None:
        self.catalog = catalog
        self.truncated: set[str] = set()
        self.added: list[Asset] = []
        self._assets: dict[str, Asset] = {}
        self._edges: dict[str, list[Edge]] = {}
        self._labels: dict[str, str | None] = {}

    def __getitem__(self, urn: str) -> Asset:
        return self._assets.get(urn) or self.get([urn])[urn]

    def get(self, wanted: Iterable[str]) -> dict[str, Asset]:
        """An asset for every URN, whether or not it is soft-deleted or was ever ingested."""
        wanted = list(wanted)
        self._load({urn for urn in wanted if urn not in self._assets})
        return {urn: self._assets[urn] for urn in wanted}

    def live(self, wanted: Iterable[str]) -> list[Asset]:
        """Each asset once, in order of URN, without the soft-deleted."""
        return sorted({asset for asset in self.get(wanted).values() if not asset.removed}, key=lambda a: a.urn)

    def add(self, urn: str, aspects: Mapping[str, Json]) -> Asset:
        """Make an asset that is known from elsewhere than the catalog."""
        self._assets[urn] = Asset({urn: {name: Aspect(value) for name, value in aspects.items()}})
        self._edges[urn] = []
        self.added.append(self._assets[urn])
        return self._assets[urn]

    def edges_into(self, targets: Collection[str]) -> list[Edge]:
        """Lineage and sibling edges, as the catalog's index has them."""
        if missing := sorted({urn for urn in targets if urn not in self._edges}):
            self._edges |= {urn: [] for urn in missing}
            if self.catalog:
                incoming = self.catalog.incoming(missing, _EDGES)
                self.truncated |= incoming.truncated
                for edge in incoming.edges:
                    self._edges.setdefault(edge.target, []).append(edge)
        return [edge for urn in targets for edge in self._edges[urn]]

    def labels(self, wanted: Collection[str]) -> dict[str, str]:
        """The display name of each owner, tag and term, and the SQL of each query, where the catalog has one."""
        if missing := sorted({urn for urn in wanted if urn not in self._labels and urns.is_urn(urn)}):
            found = self.catalog.read(missing, list(_LABELS)) if self.catalog else {}
            for urn in missing:
                stated = (text(aspect.value, _LABELS[name]) for name, aspect in sorted(found.get(urn, {}).items()))
                self._labels[urn] = next(filter(None, stated), None)
        return {urn: label for urn in wanted if (label := self._labels.get(urn))}

    def _load(self, pending: set[str]) -> None:
        entities: dict[str, Aspects] = {}
        while pending:
            found = self.catalog.read(sorted(pending), _ASPECTS) if self.catalog else {}
            read = {urn: found.get(urn, {}) for urn in pending}
            entities |= read
            pending = self._possible_siblings(read) - entities.keys() - self._assets.keys()
        for members in grouped(entities, lambda urn: bool(self._edges[urn])):
            self._assets |= dict.fromkeys(members, Asset({urn: entities[urn] for urn in members}))

    def _possible_siblings(self, entities: Mapping[str, Aspects]) -> set[str]:
        respelled = {urn: in_other_case(urn) for urn, aspects in entities.items() if can_have_siblings(urn, aspects)}
        self.edges_into([*respelled, *respelled.values()])
        # A list of siblings can be one-sided.
        found = {edge.source for edge in self.edges_into(respelled) if edge.relationship == _SIBLING}
        found.update(other for urn, other in respelled.items() if self._edges[other] or not has_schema(entities[urn]))
        return found.union(*(stated_siblings(entities[urn]) for urn in respelled))
