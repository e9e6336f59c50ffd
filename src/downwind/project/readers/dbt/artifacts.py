"""The JSON files that dbt writes into `target`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from downwind.errors import InputError
from downwind.repository.yamls import mapping, mappings, sequence
from downwind.sql.revision import Column
from downwind.support.files import read_text

_MAX_BYTES = 2**30


def read_artifact(path: Path) -> dict[str, Any]:
    try:
        return mapping(msgspec.json.decode(read_text(path, _MAX_BYTES)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.", "Have dbt write it again.") from None


def records_in(section: Any) -> list[dict[str, Any]]:
    """An artifact keeps its records by id or by name."""
    return mappings([*mapping(section).values()])


def dependencies(record: Any, kind: str = "nodes") -> list[str]:
    """The unique ids of the nodes or the macros that a record depends on."""
    return list(map(str, sequence(mapping(mapping(record).get("depends_on")).get(kind))))


def catalog_columns(folder: Path) -> dict[str, Sequence[Column]]:
    """By unique id, the columns of each source as `dbt docs generate` last saw them."""
    try:
        sources = mapping(read_artifact(folder / "catalog.json").get("sources"))
    except InputError:
        return {}  # the file is only a help: without it, a star stays symbolic
    listed = {name: records_in(mapping(table).get("columns")) for name, table in sources.items()}
    return {
        name: [Column(str(c.get("name")), c.get("type")) for c in sorted(columns, key=lambda c: c.get("index") or 0)]
        for name, columns in listed.items()
    }
