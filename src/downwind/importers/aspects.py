"""Builds the aspects that several importers write."""

import re
from collections.abc import Iterable, Iterator, Mapping

from downwind.catalog import Json, Proposal
from downwind.support.secrets import redact
from downwind.support.urns import escape, type_of

# The custom property that names the source of an imported entity. A connector erases it, and so takes the entity over.
ORIGIN = "downwind_origin"
# The custom property that lists the parts of a table's name that are placeholders, for want of a dbt profile.
GUESSED = "downwind_guessed"
# Marks the owners and tags that an importer put among those of other people.
OWNER_SOURCE = {"type": "SERVICE", "url": "downwind"}
TAG_CONTEXT = "downwind import"

# A fixed time, so that reading an unchanged source gives unchanged aspects.
STAMP = {"time": 0, "actor": "urn:li:corpuser:unknown"}

PROPERTIES = {
    "dashboard": "dashboardInfo",
    "dataProcessInstance": "dataProcessInstanceProperties",
    "dataset": "datasetProperties",
    "mlFeature": "mlFeatureProperties",
    "mlFeatureTable": "mlFeatureTableProperties",
    "mlModel": "mlModelProperties",
    "mlModelGroup": "mlModelGroupProperties",
}


def entity(urn: str, origin: str, properties: Json, **aspects: Json) -> Iterator[Proposal]:
    """An entity's properties, marked with where they came from, and its other aspects."""
    marked = properties | {"customProperties": properties.get("customProperties", {}) | {ORIGIN: origin}}
    yield Proposal(urn, PROPERTIES[type_of(urn)], present(marked))
    for name, value in {**aspects, "status": {"removed": False}}.items():
        yield Proposal(urn, name, value)


def ownership(names: Iterable[str]) -> Json:
    urns = (name if name.startswith("urn:li:corp") else f"urn:li:corpuser:{escape(name)}" for name in _tidy(names))
    return {"owners": [{"owner": urn, "type": "TECHNICAL_OWNER", "source": OWNER_SOURCE} for urn in urns]}


def tags(names: Iterable[str]) -> Json:
    return {"tags": [{"tag": f"urn:li:tag:{escape(name)}", "context": TAG_CONTEXT} for name in _tidy(names)]}


def platform(name: str) -> Json:
    return {"platform": f"urn:li:dataPlatform:{name}"}


def public(location: str) -> str:
    """A path or URL without the user, password and signature that it may carry."""
    if "://" in location:
        location = re.sub(r"(?<=://)[^/\s]*@", "", redact(location)).partition("?")[0]
    return redact(location)


def present(value: Mapping[str, object]) -> Json:
    """Without the nulls, which a server refuses."""
    return {key: item for key, item in value.items() if item is not None}


def _tidy(names: Iterable[str]) -> list[str]:
    return sorted({name.strip() for name in names} - {""})
