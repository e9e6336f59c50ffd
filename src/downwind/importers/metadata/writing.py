"""Aspects as a metadata file that downwind and DataHub's own tools read."""

import json
from collections.abc import Iterable, Iterator

from downwind.catalog import Aspect, Json
from downwind.support.urns import type_of


def metadata_lines(versions: Iterable[tuple[str, str, Aspect]]) -> Iterator[str]:
    """A JSON list with one record on each line. It is ASCII, so it survives any console."""
    yield "["
    separator = "\n"
    for urn, name, aspect in versions:
        yield separator + json.dumps(_record(urn, name, aspect))
        separator = ",\n"
    yield "\n]\n"


def _record(urn: str, name: str, aspect: Aspect) -> Json:
    # DataHub's reader fails on an empty `json` object.
    body = {"json": aspect.value} if aspect.value else {"contentType": "application/json", "value": "{}"}
    record: Json = {"entityType": type_of(urn), "entityUrn": urn, "changeType": "UPSERT", "aspectName": name}
    record["aspect"] = body
    if aspect.time is not None:
        stamp = {"time": aspect.time, "actor": aspect.actor or "urn:li:corpuser:unknown"}
        record["systemMetadata"] = {"aspectModified": stamp}
    return record
