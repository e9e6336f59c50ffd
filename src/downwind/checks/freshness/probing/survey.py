"""Asks a warehouse about one table: a sample, then a scan by day of each likely time column.

However many models share a table, it is surveyed once. A scan has the column bare in its WHERE, so that indexes and
partitions apply, and sums up each column on the way to a model, with its stand-ins and the values that readers name.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from downwind.checks.freshness.baselines.thresholds import NEARLY_ALL, SELDOM
from downwind.checks.freshness.naming import ColumnRole, sounds_like_id, sounds_like_key, sounds_like_time, words_of
from downwind.checks.freshness.times.time_column import Sample, candidates, says_time
from downwind.checks.freshness.times.timeline import Candidate, Timeline, measures_among
from downwind.checks.freshness.watched import dbt_sources
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.checks.warehouse_table import locate, place
from downwind.errors import WarehouseError
from downwind.report import Gap
from downwind.warehouse import Warehouses
from downwind.warehouse.history import DailyHistory, Match
from downwind.warehouse.probes import AmbiguousDatesError, ProbedTable
from downwind.warehouse.summaries import SummedColumn

_RIVALS = 3  # columns of one role that are probed, though the first would do
_MOST_COLUMNS = 300  # each takes five places in a SELECT, and PostgreSQL has 1,664
_MOST_NAMED = 75  # values, at two each of the places that are left
_FEW_VALUES = 30  # in a sample of 100, which then has seen most of them
_NUMERIC = re.compile("int|float|numeric|bignumeric|decimal|double", re.IGNORECASE)
_TIME = re.compile("date|timestamp", re.IGNORECASE)

# What loaders write for a missing value.
_STAND_IN_NUMBERS = (-1, -9, -99, -999, -9999, -99999, 9999, 99999, 999999, 9999999, 99999999, 999999999)
_STAND_IN_TEXTS = (
    *(spell(word) for word in ("unknown", "null", "none", "undefined") for spell in (str, str.upper, str.title)),
    *("n/a", "N/A", "NaN", "nan", "-1", "-", "?", " "),
)


@dataclass(frozen=True)
class Survey:
    """`timelines` are the columns that hold past times, likeliest first. With a `gap`, nothing else is known.

    `summed` are the columns on the way to a model, and `segmenting` those with few values. `loads` is a load stamp,
    and `loaded_at` the time that dbt would report. `doubts` are the parts of the survey that could not be done.
    `ids` are the columns that could be its key.
    """

    relation: ProbedTable | None = None
    timelines: tuple[Timeline, ...] = ()
    columns: tuple[str, ...] = ()
    summed: tuple[SummedColumn, ...] = ()
    segmenting: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    has_change_stamp: bool = False
    loads: Timeline | None = None
    loaded_at: datetime | None = None
    empty: bool = False
    gap: Gap | None = None
    doubts: tuple[Gap, ...] = ()

    def column(self, name: str) -> str | None:
        """As the table spells it."""
        return next((column for column in self.columns if column.lower() == name.lower()), None)


class Surveyor:
    """Relative paths of files start from `folder`."""

    def __init__(self, tables: Sequence[WatchedTable], warehouses: Warehouses, folder: Path, now: datetime):
        self._warehouses = warehouses
        self._folder = folder
        self._now = now
        self._namesakes: dict[tuple[str | None, str], list[WatchedTable]] = {}
        for table in tables:
            self._namesakes.setdefault(self._place(table), []).append(table)

    def survey(self, table: WatchedTable) -> Survey:
        try:
            return Survey() if table.settings.static else self._survey(table)
        except WarehouseError as error:
            return Survey(gap=Gap(table.name, error.message, error.hint))

    def queries(self, table: WatchedTable) -> list[str] | Gap:
        """The first queries of a survey. The sample that they depend on is taken, and no scan is run."""
        if table.settings.static:
            return []
        try:
            relation, sample = self._sampled(table)
            summed = _summed(table, sample)[:_MOST_COLUMNS]
            found = candidates(table, relation, sample, summed, self._now) if any(sample.values()) else []
        except WarehouseError as error:
            return Gap(table.name, error.message, error.hint)
        scans = [c.probe.history_query() for c in found[:_RIVALS] if c.assumed_role == found[0].assumed_role]
        return [relation.warehouse.sql(query, pretty=True) for query in (relation.sample_query(), *scans)]

    def _survey(self, table: WatchedTable) -> Survey:
        relation, sample = self._sampled(table)
        if not any(sample.values()):
            return Survey(relation, empty=True)
        summed, doubts, loaded_at = _summed(table, sample), [], None
        if len(summed) > _MOST_COLUMNS:
            reason = f"{len(summed):,} of its columns may reach a model, and only {_MOST_COLUMNS} were watched."
            doubts.append(Gap(table.name, reason, "Set `columns` for the models that read it."))
            del summed[_MOST_COLUMNS:]
        try:
            loaded_at = dbt_sources.loaded_at(table, relation)
        except WarehouseError as error:
            doubts.append(Gap(table.name, f"dbt's freshness limits were not applied. {error.message}", error.hint))
        if table.dbt.unread and not table.settings.max_age:
            doubts.append(dbt_sources.unread_limit(table))
        found = candidates(table, relation, sample, summed, self._now)
        timelines = _timelines(table, found)
        times = {candidate.name for candidate in found}
        return Survey(
            relation,
            timelines,
            tuple(sample),
            found[0].probe.columns if found else tuple(summed),
            tuple(name for name in _segmenting(sample) if name not in times),
            tuple(name for name in sample if name not in times and _could_be_key(name, sample[name])),
            has_change_stamp=any(candidate.role == ColumnRole.CHANGE for candidate in found),
            loads=_loads(found, timelines),
            loaded_at=loaded_at,
            doubts=tuple(doubts),
        )

    def _sampled(self, table: WatchedTable) -> tuple[ProbedTable, Sample]:
        """Where columns cost money, the others are read only if the likely ones hold no event time."""
        relation = self._relation(table)
        if relation.warehouse.engine.bills_columns:
            narrow = replace(relation, sampled=_worth_paying_for(table, relation))
            sample = narrow.sample()
            found = candidates(table, narrow, sample, (), self._now) if any(sample.values()) else None
            if found is None or any(candidate.assumed_role < ColumnRole.LOAD for candidate in found):
                return narrow, sample
        return relation, relation.sample()

    def _relation(self, table: WatchedTable) -> ProbedTable:
        warehouse, name = locate(table.asset, self._warehouses)
        if others := [t for t in self._namesakes[self._place(table)] if t.full_name.lower() != table.full_name.lower()]:
            raise WarehouseError(
                f"{table.full_name} and {others[0].full_name} would be the same table of warehouse {warehouse.key}.",
                f'Give each its own warehouse, as in "{table.asset.platform}.{table.full_name.partition(".")[0]}".',
            )
        source = dbt_sources.files(table, warehouse, self._folder) or name
        dbt_sources.refuse_unknown(source.sql(), "name", "Give the variable a default in the project.")
        return ProbedTable(warehouse, source, dbt_sources.condition(table, warehouse))

    def _place(self, table: WatchedTable) -> tuple[str | None, str]:
        try:
            warehouse, name = place(table.asset, self._warehouses)
        except WarehouseError:
            return None, table.full_name
        return warehouse.key, warehouse.table(name).sql().lower()


def _worth_paying_for(table: WatchedTable, relation: ProbedTable) -> tuple[str, ...]:
    """The columns to read where each one costs money: likely times, those that a model needs, and a few numbers."""
    types = {name: native for name, native in table.asset.columns.items() if "." not in name}
    # A catalog may lack a column or its type, and a time can have any name.
    if not any(_TIME.match(native or "") for native in types.values()):
        types = {**relation.column_types()}
    names = tuple(types)
    times = [name for name in names if says_time(table, name) or _TIME.match(types[name] or "")]
    written = [table.settings.column, table.dbt.loaded_at, *(t.settings.value_column for t in (table, *table.children))]
    named = set(re.findall(r"\w+", " ".join(filter(None, written)).lower())) | (table.needed or set())
    numbers = [name for name, native in types.items() if _NUMERIC.match(native or "") and not sounds_like_key(name)]
    return tuple(n for n in names if n.lower() in named or n in numbers[:2] or n in times) or names[:1]


def _summed(table: WatchedTable, sample: Sample) -> list[SummedColumn]:
    """The columns on the way to a model. A rollup shows an empty load as zeros, so its first amounts are added."""
    every = [_summed_as(name, values) for name, values in sample.items()]
    branches = table.branches
    may_roll_up = table.parents and (not branches or any(branch.loses for branch in branches))
    amounts = measures_among(every) if may_roll_up else []
    named = list(dict.fromkeys((each.column, each.match) for each in table.named))[:_MOST_NAMED]
    return [
        _counting(column, sample[column.name], [match for name, match in named if name == column.name.lower()])
        for column in every
        if table.is_needed(column.name) or column.name in amounts
    ]


def _counting(column: SummedColumn, values: Sequence[Any], named: list[Match]) -> SummedColumn:
    """With its stand-ins for a missing value, and then the values of its own kind that readers name."""
    texts = [match for match in named if isinstance(match.values[0], str)]
    if column.kind == "text":
        counted = [Match(_STAND_IN_TEXTS), *texts, *(match.loose for match in texts)]
    elif column.kind == "number":
        zero = (0,) if values.count(0) < SELDOM * len(values) else ()
        counted = [Match(zero + _STAND_IN_NUMBERS), *(match for match in named if match not in texts)]
    else:
        return column
    return column._replace(counted=tuple(dict.fromkeys(counted)))


def _could_be_key(name: str, values: Sequence[Any]) -> bool:
    is_simple = {type(value) for value in values} <= {int, str, Decimal, UUID}
    return sounds_like_id(name) and is_simple and len(set(values)) >= min(NEARLY_ALL * len(values), len(values) - 1)


def _summed_as(name: str, values: Sequence[Any]) -> SummedColumn:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return SummedColumn(name, "flag")
    if kinds and kinds <= {int, float, Decimal}:
        if words_of(name)[-1:] == ["id"] and len(set(values)) == len(values):  # a row's own number has no useful range
            return SummedColumn(name, "other")
        return SummedColumn(name, "number", is_float=kinds != {int})
    # Some drivers hand over JSON and XML as text, and their databases will not sort it.
    is_text = kinds == {str} and not any(value.startswith(("{", "[", "<", "(")) for value in values if value)
    return SummedColumn(name, "text" if is_text else "other")


def _segmenting(sample: Sample) -> list[str]:
    """Columns of names or ids with few values, those with the fewest first. A sample may well show only one."""
    found = {}
    for name, values in sample.items():
        kind = _summed_as(name, values).kind
        is_label = kind == "text" or (kind == "number" and words_of(name)[-1:] in (["id"], ["code"], ["key"]))
        if is_label and len(set(values)) <= min(_FEW_VALUES, len(values) / 2):
            found[name] = len(set(values))
    return sorted(found, key=lambda name: (found[name] == 1, found[name]))


def _loads(found: list[Candidate], timelines: Sequence[Timeline]) -> Timeline | None:
    """A load stamp tells when the next batch is due, which matters only while the newest event is old."""
    stamp = next((candidate for candidate in found if candidate.role == ColumnRole.LOAD), None)
    if stamp is None or all(timeline.age <= timedelta(days=1) for timeline in timelines):
        return None
    if probed := next((timeline for timeline in timelines if timeline.candidate is stamp), None):
        return probed
    try:
        history = stamp.probe.plain.history()
    except AmbiguousDatesError:
        return None
    return Timeline(stamp, history) if history.buckets else None


def _timelines(table: WatchedTable, found: list[Candidate]) -> tuple[Timeline, ...]:
    """Probes in order, until a column shows a feed and no rival of the same role is left."""
    timelines: list[Timeline] = []
    failures: list[tuple[Candidate, WarehouseError]] = []
    for rank, candidate in enumerate(found[: 2 * _RIVALS]):
        feeds = [t.candidate for t in timelines if t.regular and t.recent and not t.looks_ahead]
        has_rival = bool(feeds) and (rank >= _RIVALS or candidate.assumed_role > feeds[0].assumed_role)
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
    usable = [t.candidate.assumed_role for t in timelines if not t.rewritten and not t.looks_ahead]
    for candidate, failure in failures:
        if not any(role <= candidate.assumed_role for role in usable):
            raise failure
    return tuple(timelines)


def _should_have_past_times(candidate: Candidate, history: DailyHistory) -> bool:
    """Hours ahead is a time zone. Months ahead is an end date, or a number that only looked like an epoch."""
    if candidate.configured or candidate.declared:
        return True
    if history.future:
        return history.future[0].first - candidate.probe.now < timedelta(days=1)
    return candidate.role == ColumnRole.EVENT and sounds_like_time(candidate.name)
