"""MLflow's notation for columns, which signatures, logged datasets and Unity Catalog all use."""

import json
from typing import Any

from downwind.catalog.facts import LoggedColumn
from downwind.support.nested import text


def columns_of(specification: Any) -> tuple[LoggedColumn, ...]:
    """From a list of columns or tensors, or from that list as JSON. Anything else has no columns."""
    entries = parsed(specification) if isinstance(specification, str) else specification
    return tuple(
        LoggedColumn(text(entry, "name") or "", text(entry, "tensor-spec.dtype") or text(entry, "type") or "")
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict)
    )


def parsed(written: str) -> Any:
    """None for text that is not JSON: MLflow stores whatever a client sends."""
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        return None
