"""Asks the warehouses about every table, once each and in parallel."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from sqlglot import exp

from downwind.checks.freshness.candidates import candidates, worth_paying_for
from downwind.checks.freshness.naming import ColumnRole, sounds_like_time
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.timeline import Candidate, Timeline
from downwind.checks.warehouse_table import locate
from downwind.config.settings import FreshnessSettings
from downwind.errors import WarehouseError
from downwind.report import Gap
from downwind.support.progress import progress
from downwind.warehouse import Warehouse, Warehouses
from downwind.warehouse.history import DailyHistory
from downwind.warehouse.probes import AmbiguousDatesError, ProbedTable

T = TypeVar("T")

_RIVALS = 3  # columns of one role that are probed, though the first would do
_MOST_PROBES = 6
_CLOCKS = {"now", "datetime"}  # which sqlglot does not know in every dialect


@dataclass(frozen=True)
class Survey:
    """`timelines` are the columns that hold past times, likeliest first."""

    timelines: tuple[Timeline, ...] = ()
    columns: tuple[str, ...] = ()
    empty: bool = False
    gap: Gap | None = None


class Surveyor:
    def __init__(
        self, tables: Sequence[WatchedTable], warehouses: Warehouses, settings: FreshnessSettings, now: datetime
    ):
        self._tables = tables
        self._warehouses = warehouses
        self._settings = settings
        self._now = now
        self._namesakes: dict[tuple[str | None, str], list[WatchedTable]] = {}
        for table in tables:
            self._namesakes.setdefault(self._place(table), []).append(table)

    def survey(self) -> dict[WatchedTable, Survey]:
        return self._each(self._survey)

    def queries(self) -> dict[WatchedTable, list[str] | Gap]:
        """The first queries of a survey. The sample that they depend on is taken, and no scan is run."""
        return self._each(self._queries)

    def _each(self, work: Callable[[WatchedTable], T]) -> dict[WatchedTable, T]:
        done = {}
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            with progress("Probing tables", len(self._tables)) as advance:
                for table, result in zip(self._tables, pool.map(work, self._tables), strict=True):
                    done[table] = result
                    advance(1)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, closing the warehouses stops the rest
        return done

    def _survey(self, table: WatchedTable) -> Survey:
        if table.settings.static:
            return Survey()
        try:
            relation = self._relation(table)
            sample = relation.sample()
            if not any(sample.values()):
                return Survey(empty=True)
            found = candidates(table, relation, sample, self._settings, self._now)
            return Survey(_timelines(table, found), tuple(sample))
        except WarehouseError as error:
            return Survey(gap=Gap(table.name, error.message, error.hint))

    def _queries(self, table: WatchedTable) -> list[str] | Gap:
        if table.settings.static:
            return []
        try:
            relation = self._relation(table)
            sample = relation.sample()
            found = candidates(table, relation, sample, self._settings, self._now) if any(sample.values()) else []
        except WarehouseError as error:
            return Gap(table.name, error.message, error.hint)
        scans = [c.probe.history_query() for c in found[:_RIVALS] if c.standing == found[0].standing]
        return [relation.warehouse.sql(query, pretty=True) for query in (relation.sample_query(), *scans)]

    def _relation(self, table: WatchedTable) -> ProbedTable:
        warehouse, name = locate(table.asset, self._warehouses)
        if others := [t for t in self._namesakes[self._place(table)] if t.full_name.lower() != table.full_name.lower()]:
            raise WarehouseError(
                f"{table.full_name} and {others[0].full_name} would be the same table of warehouse {warehouse.key}.",
                f'Give each its own warehouse, as in "{table.asset.platform}.{table.full_name.partition(".")[0]}".',
            )
        sampled = worth_paying_for(table) if warehouse.engine.bills_columns else ()
        return ProbedTable(warehouse, name, _condition(table, warehouse), sampled)

    def _place(self, table: WatchedTable) -> tuple[str | None, str]:
        try:
            warehouse, name = locate(table.asset, self._warehouses)
        except WarehouseError:
            return None, table.full_name
        return warehouse.key, name.sql()


def _condition(table: WatchedTable, warehouse: Warehouse) -> exp.Expr | None:
    """dbt's filter comes through the catalog, which many can edit, and an unknown function may do more than read."""
    condition = warehouse.expression(table.filter) if table.filter else None
    if condition is None or table.settings.filter:
        return condition
    unknown = {call.name.lower() for call in condition.find_all(exp.Anonymous, exp.AnonymousAggFunc)} - _CLOCKS
    if unknown or condition.find(exp.Query):
        raise WarehouseError(
            f"The filter in the catalog has a subquery or an unknown function, so it was not run: {table.filter}.",
            f"If you trust it, copy it to `filter` under {table.section}.",
        )
    return condition


def _timelines(table: WatchedTable, found: list[Candidate]) -> tuple[Timeline, ...]:
    """Probes in order, until a column shows a feed and no rival of the same role is left."""
    timelines: list[Timeline] = []
    failures: list[tuple[Candidate, WarehouseError]] = []
    for place, candidate in enumerate(found[:_MOST_PROBES]):
        feeds = [t.candidate for t in timelines if t.regular and t.recent and not t.looks_ahead]
        has_rival = bool(feeds) and (place >= _RIVALS or candidate.standing > feeds[0].standing)
        if has_rival and not (table.dbt.limit and (candidate.declared or candidate.role == ColumnRole.LOAD)):
            continue
        try:
            history = candidate.probe.history()
        except AmbiguousDatesError as error:
            hint = f'Set date_order = "day_first" or "month_first" under {table.section}.'
            failures.append((candidate, WarehouseError(error.message, hint)))
            continue
        if history.buckets:
            timelines.append(Timeline(candidate, history))
        elif _should_have_past_times(candidate, history):
            hint = f"If it is local time, set `timezone` under {table.section}; otherwise set `column` there."
            problem = "in the future" if history.future else "placeholders"
            failures.append((candidate, WarehouseError(f"All values of {candidate.name} are {problem}.", hint)))
    usable = [t.candidate.standing for t in timelines if not t.rewritten and not t.looks_ahead]
    for candidate, failure in failures:
        if not any(standing <= candidate.standing for standing in usable):
            raise failure
    return tuple(timelines)


def _should_have_past_times(candidate: Candidate, history: DailyHistory) -> bool:
    """Hours ahead is a time zone. Months ahead is an end date, or a number that only looked like an epoch."""
    if candidate.configured or candidate.declared:
        return True
    if history.future:
        return history.future[0].first - candidate.probe.now < timedelta(days=1)
    return candidate.role == ColumnRole.EVENT and sounds_like_time(candidate.name)
