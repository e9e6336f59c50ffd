"""Reads aspects, current or earlier, for many entities in each request."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct, convert

from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.failures import RequestError
from downwind.catalog.protocol import Aspect, Json
from downwind.support.batches import batches
from downwind.support.urns import is_urn, type_of

URNS_PER_REQUEST = 200

UNKNOWN_TYPE = "Failed to find entity with name"
_BAD_URN = "Invalid urn"


class _SystemMetadata(Struct):
    version: int | None = None


class _Stamp(Struct):
    actor: str | None = None
    time: int | None = None


class _Envelope(Struct, rename="camel"):
    value: Json
    system_metadata: _SystemMetadata | None = None
    audit_stamp: _Stamp | None = None


def key_aspect(entity_type: str) -> str:
    return "corpUserKey" if entity_type == "corpuser" else f"{entity_type}Key"


def fetch(connection: Connection, wanted: Mapping[str, Json]) -> dict[str, dict[str, Aspect]]:
    """`wanted` holds, for each URN, the options of each aspect to read. With no aspect, all are read."""
    by_type = defaultdict(list)
    for urn in sorted(filter(is_urn, wanted)):
        by_type[type_of(urn)].append({"urn": urn, **wanted[urn]})
    found: dict[str, dict[str, Aspect]] = {}
    for entity_type, requests in by_type.items():
        for batch in batches(requests, URNS_PER_REQUEST):
            found |= _fetch_batch(connection, entity_type, batch)
    return found


def _fetch_batch(connection: Connection, entity_type: str, batch: list[Json]) -> dict[str, dict[str, Aspect]]:
    """What a server calls an unknown type or a bad URN, it cannot hold. But one bad URN fails the whole request."""
    try:
        return connection.post(f"/openapi/v3/entity/{entity_type}/batchGet?systemMetadata=true", batch, _entities)
    except RequestError as failure:
        if failure.status != 400:
            raise
        if UNKNOWN_TYPE in failure.detail:
            return {}
        if _BAD_URN not in failure.detail:
            raise
    if len(batch) == 1:
        return {}
    half = len(batch) // 2
    return _fetch_batch(connection, entity_type, batch[:half]) | _fetch_batch(connection, entity_type, batch[half:])


def _entities(reply: object) -> dict[str, dict[str, Aspect]]:
    return {
        entity["urn"]: {name: _aspect(envelope) for name, envelope in entity.items() if name != "urn" and envelope}
        for entity in convert(reply, list[Json])
    }


def _aspect(reply: object) -> Aspect:
    envelope = convert(reply, _Envelope, strict=False)  # the version is a number in a string
    metadata, stamp = envelope.system_metadata or _SystemMetadata(), envelope.audit_stamp or _Stamp()
    return Aspect(envelope.value, metadata.version, stamp.actor, stamp.time)
