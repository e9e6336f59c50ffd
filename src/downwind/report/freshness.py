"""The parts of the report of `freshness`."""

from typing import Literal

from msgspec import Struct

State = Literal["fresh", "stale", "empty", "static", "unchecked"]


class DayFigure(Struct, frozen=True):
    """One point of an anomaly's chart. `unusual` marks the days that the finding is about."""

    day: str
    expected: float | None
    seen: float | None
    unusual: bool = False


class Anomaly(Struct, frozen=True, kw_only=True):
    """The figures behind the finding whose id is `finding`.

    `expected` and `seen` are of `measure`, for an average day of those that are unusual, or for the whole of a table
    that has no days. With no `columns`, whole rows are at fault. `query` is SQL with which to look further.
    """

    finding: str
    rule: str
    title: str
    columns: tuple[str, ...] = ()
    measure: str
    since: str | None = None
    expected: float | None = None
    seen: float | None = None
    query: str | None = None
    days: tuple[DayFigure, ...] = ()


class TableFreshness(Struct, frozen=True, kw_only=True):
    """One table that feeds a checked model. Times are ISO 8601.

    `lag_hours` is how far it is behind the table it should keep up with, or the clock under a maximum age.
    `catalog_updated` is the catalog's "last updated", given when it disagrees with `newest`.
    Where trouble starts, `missing_rows` counts the upstream rows that have not arrived and `missing_value` sums them.
    `state` and `root_cause` are about its newest row only; `anomalies` has an entry for each finding at the table.
    `column` holds its event time, and `column_reason` says why that one. `empty_loads` are the days that are missing or
    zeroed, and `notes` what else was noticed, such as future-dated rows.
    """

    urn: str
    name: str
    upstreams: tuple[str, ...] = ()
    column: str | None = None
    column_reason: str | None = None
    newest: str | None = None
    catalog_updated: str | None = None
    lag_hours: float | None = None
    state: State
    root_cause: bool = False
    empty_loads: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    missing_rows: int | None = None
    missing_value: float | None = None
    anomalies: tuple[Anomaly, ...] = ()


class Cost(Struct, frozen=True, kw_only=True):
    """What the stall at `table` does to a stand-in for `model`, scored on `rows` held-out rows. Both are URNs.

    `low` and `high` bound `stale_error - fresh_error` at 95%. `per_day` is that difference in `currency`.
    """

    model: str
    table: str
    metric: Literal["mean absolute error", "error rate"]
    rows: int
    fresh_error: float
    stale_error: float
    low: float
    high: float
    per_day: float | None = None
    currency: str | None = None
