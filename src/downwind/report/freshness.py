"""The report of `freshness`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Report

State = Literal["fresh", "stale", "empty", "static", "unchecked"]


class TableFreshness(Struct, frozen=True, kw_only=True):
    """One table that feeds a checked model. Times are ISO 8601.

    `lag_hours` is how far it is behind the table it should keep up with, or the clock under a maximum age.
    `catalog_updated` is the catalog's "last updated", given when it disagrees with `newest`.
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


class FreshnessReport(Report, frozen=True, kw_only=True):
    """Where data stopped, and what that reaches. `tables` runs from upstream to downstream."""

    check: str = "freshness"
    as_of: str
    tables: tuple[TableFreshness, ...] = ()
