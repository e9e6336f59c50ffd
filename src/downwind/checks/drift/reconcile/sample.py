"""A table's columns, with enough of their values to find its time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from downwind.checks.freshness.naming import sounds_like_time
from downwind.lineage import Asset
from downwind.warehouse.probes import ProbedTable


def sample_of(relation: ProbedTable, table: Asset, time_column: str | None) -> dict[str, Sequence[Any]]:
    """Where a query is billed for whole columns, only those that may be the time get values."""
    if not relation.warehouse.engine.bills_columns:
        return relation.sample()
    types = relation.column_types()

    def may_be_time(name: str) -> bool:
        if time_column:
            return name.lower() == time_column.lower()
        natives = (types[name], table.columns.get(table.column(name)) or "")
        return sounds_like_time(name) or any(each.lower().startswith(("date", "timestamp")) for each in natives)

    unread: dict[str, Sequence[Any]] = dict.fromkeys(types, ())
    likely = tuple(filter(may_be_time, unread))
    return unread | replace(relation, sampled=likely).sample() if likely else unread
