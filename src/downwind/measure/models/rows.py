"""The rows that a model is scored on. They go to the model, and never into a report."""

import math
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from operator import itemgetter
from typing import Any

from sqlglot import exp

from downwind.measure.tables.columns import is_drawn
from downwind.measure.tables.compose import Composed, with_ctes
from downwind.measure.tables.guards import GuardedWarehouse

DRAW = "draw"

_PLAIN = int | str | date | time | None


def fetch(
    warehouse: GuardedWarehouse,
    models: Sequence[Composed],
    rows: exp.Select,
    draw: exp.Expr,
    share: float,
    also: exp.Expr | None = None,
) -> list[tuple[Any, ...]]:
    """The rows whose `draw`, a digest, falls in this share, and those that `also` picks by the column `DRAW`.

    They are the same on every run. Each has its draw, and then plain values.
    """
    values = (exp.alias_(value, f"c{place}") for place, value in enumerate(rows.expressions))
    query = exp.select("*").from_(rows.select(exp.alias_(draw, DRAW), *values, append=False).subquery("drawn"))
    if share < 1:
        query = query.where(exp.or_(is_drawn(exp.column(DRAW), share), also))
    found = [tuple(map(plain, row)) for row in warehouse.run(with_ctes(query, *models)).rows]
    is_told_apart = len({row[0] for row in found}) == len(found)
    return sorted(found, key=itemgetter(0) if is_told_apart else repr)


def plain(value: Any) -> Any:
    """As JSON can hold it, but for times and infinity. To a model, NaN is a missing value and infinity is not."""
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else plain(float(value))
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    if isinstance(value, dict):
        return {str(key): plain(member) for key, member in value.items()}
    return str(value)


def finite(value: Any) -> Any:
    """For what an error is computed from."""
    return None if has_infinity(value) else value


def has_infinity(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(has_infinity, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and math.isinf(value)


def are_close(one: Any, other: Any, relative: float, absolute: float) -> bool:
    if one == other:
        return True
    if isinstance(one, (int, float)) and isinstance(other, (int, float)):
        return bool(one % 1 or other % 1) and math.isclose(one, other, rel_tol=relative, abs_tol=absolute)
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)) and len(one) == len(other):
        return all(a == b or are_close(a, b, relative, absolute) for a, b in zip(one, other, strict=True))
    return False
