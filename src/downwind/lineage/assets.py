"""The things in a catalog. They are read in batches, each only once, with siblings joined."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.protocol import Edge
from downwind.catalog.relationships import RELATIONSHIPS, references
from downwind.lineage.siblings import Aspects, can_have_siblings, grouped, has_schema, in_other_case, stated_siblings
from downwind.support import urns
from downwind.support.nested import objects, pluck, text, texts

RUN = "dataProcessInstance"
_SEMANTIC_KINDS = {"metric": "metric", "saved_query": "savedQuery", "semantic_model": "semanticModel"}

# Where each type keeps its name, description and custom properties.
PROPERTY_ASPECTS = {
    "chart": "chartInfo",
    "dashboard": "dashboardInfo",
    "dataJob": "dataJobInfo",
    "dataset": "datasetProperties",
    "mlFeature": "mlFeatureProperties",
    "mlFeatureTable": "mlFeatureTableProperties",
    "mlModel": "mlModelProperties",
    "mlModelDeployment": "mlModelDeploymentProperties",
    "mlModelGroup": "mlModelGroupProperties",
    "mlPrimaryKey": "mlPrimaryKeyProperties",
    RUN: "dataProcessInstanceProperties",
}


@dataclass(frozen=True, eq=False)
class Asset:
    """`aspects` has an entry for each of the asset's URNs, the primary one first.

    There is one object for each asset in a graph, so assets compare by identity.
    """

    aspects: Mapping[str, Mapping[str, Aspect]] = field(repr=False)

    def __repr__(self) -> str:
        return f"Asset({self.urn})"

    @cached_property
    def urns(self) -> tuple[str, ...]:
        return tuple(self.aspects)

    @property
    def urn(self) -> str:
        return self.urns[0]

    @cached_property
    def type(self) -> str:
        return urns.type_of(self.urn)

    @cached_property
    def kind(self) -> str:
        """Its type to a reader. The members of dbt's semantic layer are kept as datasets, and are no tables."""
        return _SEMANTIC_KINDS.get(self.custom_properties.get("node_type", ""), self.type)

    @cached_property
    def name(self) -> str:
        stated = self.texts(self._properties, "name") or self.texts(self._properties, "title")
        return stated[0] if stated else urns.name_of(self.urn)

    @cached_property
    def platform(self) -> str | None:
        """Where the data is: the warehouse, for a dbt node that has a table."""
        platforms = [urns.platform_of(urn) for urn in self.urns]
        return next((platform for platform in platforms if platform != "dbt"), platforms[0])

    @property
    def ingested(self) -> bool:
        """False for a URN that others point at and the catalog knows nothing more about."""
        return any(self.aspects.values())

    @cached_property
    def removed(self) -> bool:
        return True in self.pluck("status", "removed")

    @cached_property
    def custom_properties(self) -> dict[str, str]:
        stated = [found for value in self.values(self._properties) for found in objects(value, "customProperties")]
        return {key: str(item) for found in reversed(stated) for key, item in found.items()}

    @cached_property
    def owner_urns(self) -> list[str]:
        return sorted(set(self.texts("ownership", "owners.owner")))

    @cached_property
    def tag_urns(self) -> list[str]:
        plain = (f"urn:li:tag:{name}" for name in self.texts(self._properties, "tags"))
        return sorted({*self.texts("globalTags", "tags.tag"), *plain})

    @cached_property
    def columns(self) -> dict[str, str | None]:
        """Each column of the schema, with its native type. Siblings that spell one differently give it once."""
        found: dict[str, str | None] = {}
        for schema in self.values("schemaMetadata"):
            known = {name.lower() for name in found}
            for column in objects(schema, "fields"):
                name = urns.simple_path(text(column, "fieldPath") or "")
                if name and name.lower() not in known:
                    found[name] = text(column, "nativeDataType")
        return found

    def column(self, written: str) -> str:
        """The one spelling of a column: exactly as written if the schema has that, else in any letter case."""
        if written in self.columns:
            return written
        alike = self._spellings.get(written.lower(), [])
        return alike[0] if len(alike) == 1 else written.lower()

    def neighbours(self, side: str) -> list[str]:
        """The URNs that this asset's own aspects place `upstream` or `downstream` of it."""
        return sorted(urn for urn, placed in self._references if placed == side and urn not in self.aspects)

    @cached_property
    def has_upstream(self) -> bool:
        """Whether `neighbours` has any, without reading all the lineage of its columns."""
        return any(placed == "upstream" and urn not in self.aspects for urn, placed in self._each_reference())

    def values(self, aspect: str) -> Iterator[dict[str, Any]]:
        """This aspect, from each sibling that has it."""
        return (found[aspect].value for found in self.aspects.values() if aspect in found)

    def pluck(self, aspect: str, path: str) -> list[Any]:
        return [item for value in self.values(aspect) for item in pluck(value, path)]

    def texts(self, aspect: str, path: str) -> list[str]:
        return [item for value in self.values(aspect) for item in texts(value, path)]

    @property
    def _properties(self) -> str:
        return PROPERTY_ASPECTS.get(self.type, f"{self.type}Properties")

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.columns:
            spellings.setdefault(name.lower(), []).append(name)
        return spellings

    @cached_property
    def _references(self) -> set[tuple[str, str]]:
        return set(self._each_reference())

    def _each_reference(self) -> Iterator[tuple[str, str]]:
        return (
            (column.parent if (column := urns.field_of(target)) else target, relationship.target)
            for found in self.aspects.values()
            for name, aspect in found.items()
            for relationship, target in references(name, aspect.value)
            if relationship.target and isinstance(target, str) and urns.is_urn(target)
        )


SIBLING = "SiblingOf"
_EDGES = sorted({r.name for r in RELATIONSHIPS if r.name and r.target} | {SIBLING})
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
        if missing := {urn for urn in wanted if urn not in self._assets}:
            self._load(missing)
        return {urn: self._assets[urn] for urn in wanted}

    def live(self, wanted: Iterable[str]) -> list[Asset]:
        """Each asset once, in order of URN, without the soft-deleted."""
        return sorted({asset for asset in self.get(wanted).values() if not asset.removed}, key=lambda a: a.urn)

    def add(self, urn: str, aspects: Mapping[str, Json], siblings: Iterable[str] = ()) -> Asset:
        """Make an asset that is known from elsewhere than the catalog. Assets compare by identity, so add each once."""
        asset = Asset({urn: {name: Aspect(value) for name, value in aspects.items()}} | {each: {} for each in siblings})
        self._assets |= dict.fromkeys(asset.urns, asset)
        self._edges |= {each: [] for each in asset.urns}
        self.added.append(asset)
        return asset

    def is_truncated(self, asset: Asset) -> bool:
        """Whether the catalog has more edges into it than it would list."""
        return not self.truncated.isdisjoint(asset.urns)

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
        found = {edge.source for edge in self.edges_into(respelled) if edge.relationship == SIBLING}
        found.update(other for urn, other in respelled.items() if self._edges[other] or not has_schema(entities[urn]))
        return found.union(*(stated_siblings(entities[urn]) for urn in respelled))
