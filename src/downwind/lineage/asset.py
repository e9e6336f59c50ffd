"""One thing in the catalog. A dbt node and its warehouse table are one asset with two URNs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from downwind.catalog import Aspect
from downwind.catalog.relationships import references
from downwind.support import urns
from downwind.support.nested import objects, pluck, text, texts

RUN = "dataProcessInstance"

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
        return {
            (column.parent if (column := urns.field_of(target)) else target, relationship.target)
            for found in self.aspects.values()
            for name, aspect in found.items()
            for relationship, target in references(name, aspect.value)
            if relationship.target and isinstance(target, str) and urns.is_urn(target)
        }
