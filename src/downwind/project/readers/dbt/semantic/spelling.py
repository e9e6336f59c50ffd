"""The few pieces of a metric's SQL that each warehouse spells in its own way."""

import re
from functools import cache

from downwind.project.readers.dbt.semantic.records import Interval
from downwind.sql.parse.parser import parse

GRAINS = (
    "nanosecond",
    "microsecond",
    "millisecond",
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "quarter",
    "year",
)
AS_WRITTEN = "sql"  # the aggregation of a measure whose expression has its own
_AGGREGATES = {
    AS_WRITTEN: "_0",
    "min": "min(_0)",
    "max": "max(_0)",
    "average": "avg(_0)",
    "median": "median(_0)",
    "count_distinct": "count(distinct _0)",
    "percentile": "percentile_cont(_1) within group (order by _0)",
    "discrete_percentile": "percentile_disc(_1) within group (order by _0)",
    "approximate_percentile": "approx_quantile(_0, _1)",
    "sum": "sum(_0)",
}


class InexpressibleError(Exception):
    """No query can be made of a metric. The message completes "... because".

    That is so of a type or a setting that is not known, a window or an offset in a custom grain, and the metrics of dbt
    before 1.6; a filter that calls `Metric()`, takes a date part or holds other Jinja; a metric in `osi` that reads
    several datasets; a join by partition or by period of validity; a filter on `metric_time` in a cumulative or offset
    metric; and a filter on a conversion's second input.
    """


class DialectSql:
    def __init__(self, dialect: str) -> None:
        self._dialect = dialect

    def truncated(self, time: str, grain: str) -> str:
        if grain == "day":
            return self._spelled("cast(_0 as date)", time)
        if is_finer(grain, "day"):
            return self._spelled(f"date_trunc('{grain}', cast(_0 as timestamp))", time)
        return self._spelled(f"cast(date_trunc('{grain}', cast(_0 as date)) as date)", time)

    def earlier(self, time: str, span: Interval) -> str:
        length, grain = {"week": (span.length * 7, "day"), "quarter": (span.length * 3, "month")}.get(span.grain, span)
        kind = "timestamp" if is_finer(grain, "day") else "date"
        return self._spelled(f"cast(cast(_0 as {kind}) - interval '{length}' {grain} as {kind})", time)

    def ratio(self, numerator: str, denominator: str) -> str:
        return f"{self._spelled('cast(_0 as double)', numerator)} / nullif({denominator}, 0)"

    def aggregate(self, agg: str, value: str, percentile: str = "") -> str:
        if agg not in _AGGREGATES:
            raise InexpressibleError(f"its aggregation, {agg}, is not known")
        return self._spelled(_AGGREGATES[agg], value, percentile)

    def _spelled(self, pattern: str, *arguments: str) -> str:
        return re.sub(r"\b_(\d)\b", lambda found: arguments[int(found[1])], _translated(pattern, self._dialect))


def is_finer(grain: str, other: str) -> bool:
    if unknown := {grain, other}.difference(GRAINS):
        raise InexpressibleError(f"{min(unknown)} is no standard length of time")
    return GRAINS.index(grain) < GRAINS.index(other)


@cache
def _translated(pattern: str, dialect: str) -> str:
    return parse(pattern, "duckdb").sql(dialect, normalize_functions="lower")


def enclosed(sql: str) -> str:
    """Users' SQL as one operand. It may end in a comment."""
    return sql if re.fullmatch(r"[\w.]+", sql) else f"({sql}\n)" if "--" in sql else f"({sql})"
