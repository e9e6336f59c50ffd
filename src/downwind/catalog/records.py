"""downwind's own memory, kept in the catalog: small JSON objects that are read by key, so never stale.

Each is a `platformResource`, which every DataHub from 1.0 has and no connector of others touches.
"""

import hashlib
import json
from collections.abc import Collection
from typing import NamedTuple

from downwind.catalog.protocol import ABSENT, Catalog, Json, Proposal
from downwind.errors import CatalogError
from downwind.support.nested import text

ASPECT = "platformResourceInfo"


class Record(NamedTuple):
    """`version` is what to pass as `if_version` to replace exactly this."""

    value: Json
    version: int | None = ABSENT


def record_urn(kind: str, key: str) -> str:
    return f"urn:li:platformResource:downwind-{kind}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def read_records(catalog: Catalog, kind: str, keys: Collection[str]) -> dict[str, Record]:
    """A record for every key: an empty one where none is stored."""
    urns = {key: record_urn(kind, key) for key in keys}
    stored = catalog.read(list(urns.values()), [ASPECT])
    records = dict.fromkeys(urns, Record({}))
    for key, urn in urns.items():
        if aspect := stored.get(urn, {}).get(ASPECT):
            try:
                records[key] = Record(dict(json.loads(text(aspect.value, "value.blob") or "")), aspect.version)
            except (ValueError, TypeError) as error:
                raise CatalogError(f"The record {urn} is damaged.", "Delete that entity from the catalog.") from error
    return records


def record_proposal(kind: str, key: str, value: Json, if_version: int | None = None) -> Proposal:
    # A blob is a string with one character for each byte, so it must stay ASCII.
    blob = json.dumps(value, sort_keys=True, ensure_ascii=True)
    info = {"resourceType": f"downwind-{kind}", "primaryKey": key, "value": {"blob": blob, "contentType": "JSON"}}
    return Proposal(record_urn(kind, key), ASPECT, info, if_version=if_version)
