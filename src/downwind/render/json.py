"""The report as JSON."""

import json
from collections.abc import Iterator

import msgspec

from downwind.support.batches import batches

_PIECES_A_PART = 10_000


def to_json(value: object) -> str:
    """Indented ASCII, so that it survives any console and holds no control character or CI command as such."""
    return "".join(json_parts(value))


def json_parts(value: object) -> Iterator[str]:
    """`to_json` a little at a time. Each finding repeats what it reaches, so the whole can be very large."""
    top = msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else msgspec.to_builtins(value)
    pieces = json.JSONEncoder(indent=2, default=msgspec.to_builtins).iterencode(top)
    for batch in batches(pieces, _PIECES_A_PART):
        yield "".join(batch).replace("##", "#\\u0023")  # no piece ends within a string
    yield "\n"
