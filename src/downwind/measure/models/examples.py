"""The rows that a model is scored on. They go to the model, and never into a report."""

import math
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple

from sqlglot import exp

from downwind.measure.tables.columns import SharedColumn, digest_of, is_drawn
from downwind.measure.tables.compare import Comparison
from downwind.measure.tables.compose import with_ctes


class Example(NamedTuple):
    """Rows of one `identity` are the same row on both sides, as far as can be told. `draw` is a hash of its own."""

    identity: str
    draw: str
    inputs: tuple[Any, ...]
    label: Any


def examples(
    comparison: Comparison, side: int, features: Sequence[SharedColumn], label: SharedColumn | None, share: float
) -> list[Example]:
    """This share of one side's rows, the same on every run."""
    sides = comparison.sides
    telling = comparison.key or [column for column in comparison.anchors if column.kind != "float"]
    identity = digest_of(sides.hashable(telling, side))
    drawn_by = sides.hashable(telling or features, side)
    if not comparison.key:  # many rows may be alike, and are then drawn one by one
        order = sides.comparable([*comparison.anchors, *features], side)
        window = exp.Window(this=exp.RowNumber(), partition_by=[value.copy() for value in drawn_by])
        window.set("order", exp.Order(expressions=[exp.Ordered(this=value, nulls_first=True) for value in order]))
        drawn_by.append(window)
    values = [
        identity,
        digest_of(drawn_by),
        *(column[side].reference for column in (*features, *filter(None, [label]))),
    ]
    rows = sides.rows(side, *(exp.alias_(value, f"c{place}") for place, value in enumerate(values)))
    query = exp.select("*").from_(rows.subquery("drawn")).order_by("c1")
    if share < 1:
        query = query.where(is_drawn(exp.column("c1"), share))
    return [
        Example(row[0], row[1], tuple(map(plain, row[2 : 2 + len(features)])), finite(row[-1]) if label else None)
        for row in sides.warehouse.run(with_ctes(query, sides.models[side])).rows
    ]


def plain(value: Any) -> Any:
    """As JSON can hold it, but for times and infinity. To a model, NaN is a missing value and infinity is not."""
    if isinstance(value, Decimal) and value.as_tuple().exponent == 0:
        return int(value)
    if isinstance(value, Decimal | float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    if isinstance(value, dict):
        return {str(key): plain(member) for key, member in value.items()}
    return value if isinstance(value, int | str | date | time | None) else str(value)


def finite(value: Any) -> Any:
    """For what an error is computed from."""
    return None if has_infinity(value := plain(value)) else value


def has_infinity(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(has_infinity, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and math.isinf(value)
