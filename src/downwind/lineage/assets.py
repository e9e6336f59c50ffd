"""Reads assets from the catalog in batches, each only once, with siblings joined."""

from collections.abc import Collection, Iterable, Mapping

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.protocol import Edge
from downwind.catalog.relationships import RELATIONSHIPS
from downwind.lineage.asset import PROPERTY_ASPECTS, Asset
from downwind.support import urns
from downwind.support.nested import pluck, text, texts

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
        aspects: dict[str, dict[str, Aspect]] = {}
        siblings: dict[str, set[str]] = {}
        while pending:
            found = self.catalog.read(sorted(pending), _ASPECTS) if self.catalog else {}
            aspects |= {urn: found.get(urn, {}) for urn in pending}
            datasets = [urn for urn in pending if urns.type_of(urn) == "dataset" and not _removed(aspects[urn])]
            siblings |= {urn: _stated_siblings(aspects[urn]) for urn in datasets}
            self.edges_into([*datasets, *map(_in_other_case, datasets)])
            # A list of siblings can be one-sided.
            claimants = {edge.source for edge in self.edges_into(datasets) if edge.relationship == _SIBLING}
            named = claimants.union(*(siblings[urn] for urn in datasets))
            # A BI tool or a run often spells a table in upper case where its connector used lower, or the reverse.
            respelled = {urn: _in_other_case(urn) for urn in datasets}
            named |= {b for a, b in respelled.items() if self.edges_into([b]) or "schemaMetadata" not in aspects[a]}
            pending = named - aspects.keys() - self._assets.keys()

        for urn in siblings:
            if self._is_respelling(other := _in_other_case(urn), aspects) and "schemaMetadata" in aspects[urn]:
                siblings[urn].add(other)
        for group in _groups(aspects, siblings):
            members = sorted(group, key=lambda urn: _precedence(urn, aspects[urn]))
            self._assets |= dict.fromkeys(members, Asset({urn: aspects[urn] for urn in members}))

    def _is_respelling(self, urn: str, aspects: dict[str, dict[str, Aspect]]) -> bool:
        """With a schema of its own, it is another table."""
        return urn in aspects and "schemaMetadata" not in aspects[urn] and bool(aspects[urn] or self._edges.get(urn))


def _in_other_case(urn: str) -> str:
    name = urns.name_of(urn)
    respelled = name.upper() if name == name.lower() else name.lower()
    return urns.dataset_urn(urns.platform_of(urn) or "", respelled, urns.environment_of(urn) or "")


def _groups(members: Iterable[str], siblings: dict[str, set[str]]) -> set[frozenset[str]]:
    group_of = {urn: frozenset([urn]) for urn in members}
    for urn, others in siblings.items():
        for other in others & siblings.keys():
            joined = group_of[urn] | group_of[other]
            group_of |= dict.fromkeys(joined, joined)
    return set(group_of.values())


def _stated_siblings(aspects: dict[str, Aspect]) -> set[str]:
    return set(filter(urns.is_urn, texts(aspects["siblings"].value, "siblings"))) if "siblings" in aspects else set()


def _removed(aspects: dict[str, Aspect]) -> bool:
    return "status" in aspects and True in pluck(aspects["status"].value, "removed")


def _precedence(urn: str, aspects: dict[str, Aspect]) -> tuple[bool, bool, bool, str]:
    is_primary = "siblings" in aspects and True in pluck(aspects["siblings"].value, "primary")
    return not is_primary, urns.platform_of(urn) != "dbt", "schemaMetadata" not in aspects, urn
