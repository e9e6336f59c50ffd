"""The queries that ask a table when its rows happened. The database scans; Python gets about a row a day."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from sqlglot import exp

from downwind.errors import WarehouseError
from downwind.support.times import DateOrder, date_order, read_time
from downwind.warehouse.connection import Warehouse
from downwind.warehouse.history import Bucket, DailyHistory, TableTotals, Tally, by_day
from downwind.warehouse.summaries import SummedColumn, quoted
from downwind.warehouse.time_formats import Spelling, TextFormat

SAMPLE_ROWS = 100  # enough to tell a column's kind
HISTORY_DAYS = 90  # a month to judge, and two to learn from
_CLOCK_SKEW = timedelta(minutes=5)  # between the machine that stamps a row and this one
_ENOUGH_DAYS = 8  # with fewer than this in the window, the table's older days are read too
_FIRST_REAL_YEAR = 1971  # earlier values stand for "unknown"
_NEAR = timedelta(days=2)  # the widest that offsets and a 12-hour clock can misplace text
_MOST_SEGMENTS = 60  # room for the states of a country

ResultRows = list[tuple[Any, ...]]


class AmbiguousDatesError(WarehouseError):
    """Nothing in a column shows whether the day or the month comes first."""


@dataclass(frozen=True)
class ProbedTable:
    """A table in a warehouse, and the condition that every query on it must carry.

    With `sampled`, a sample has only those columns.
    """

    warehouse: Warehouse
    table: exp.Table | exp.Subquery
    condition: exp.Expr | None = None
    sampled: tuple[str, ...] = ()

    def select(self, *columns: exp.Expr) -> exp.Select:
        query = exp.Select(expressions=list(columns)).from_(self.table.copy(), copy=False)
        return query.where(self.condition.copy(), copy=False) if self.condition else query

    def where(self, *conditions: exp.Expr) -> "ProbedTable":
        every = [*filter(None, [self.condition]), *conditions]
        return replace(self, condition=exp.and_(*every) if every else None)

    def column_types(self) -> dict[str, str]:
        """In the driver's words. Reads no row, so it is free even where a query is billed by its columns."""
        result = self.warehouse.run(self.select(exp.Star()).limit(0))
        return dict(zip(result.columns, map(str, result.types), strict=True))

    def totals_query(self, columns: Sequence[SummedColumn] = ()) -> exp.Select:
        return self.select(exp.Count(this=exp.Star()), *(each for column in columns for each in column.aggregates()))

    def totals(self, columns: Sequence[SummedColumn]) -> TableTotals:
        results = iter(self.warehouse.run(self.totals_query(columns)).rows[0])
        return TableTotals(int(next(results)), {column.name: column.summary(results) for column in columns})

    def has_rows(self) -> bool:
        return bool(self.warehouse.run(self.select(exp.convert(1)).limit(1)).rows)

    def sample_query(self) -> exp.Select:
        return self.select(*map(quoted, self.sampled) if self.sampled else [exp.Star()]).limit(SAMPLE_ROWS, copy=False)

    def sample(self) -> dict[str, Sequence[Any]]:
        """A few values of every column."""
        columns, rows, *_ = self.warehouse.run(self.sample_query())
        return {name: [row[place] for row in rows] for place, name in enumerate(columns)}

    def values(self, column: str) -> Sequence[Any]:
        """A few values of a column that is mostly NULL."""
        query = self.select(quoted(column)).where(quoted(column).is_(exp.null()).not_()).limit(SAMPLE_ROWS)
        return [value for (value,) in self.warehouse.run(query).rows]


@dataclass(frozen=True)
class Probe:
    """One time column, or an `expression` of it. Each day gets the sum of `value` and a summary of `columns`.

    It also gets the newest value of the load `stamp`, and if the probe `reads_hours`, its usual hour.
    """

    relation: ProbedTable
    column: str
    spelling: Spelling
    now: datetime
    zone: tzinfo = UTC
    order: DateOrder | None = None
    value: str | None = None
    columns: tuple[SummedColumn, ...] = ()
    expression: exp.Expr | None = None
    stamp: str | None = None
    reads_hours: bool = False

    @property
    def plain(self) -> "Probe":
        """One that only counts rows."""
        return replace(self, value=None, columns=(), stamp=None, reads_hours=False)

    @property
    def first_day(self) -> date:
        return self.now.astimezone(self.zone).date() - timedelta(HISTORY_DAYS)

    def since(self, day: date) -> ProbedTable:
        """The table from this day on, or all of it if the column does not sort by time."""
        bound = self._bound(datetime.combine(day, time(), self.zone))
        return self.relation.where(self._bare >= bound) if bound else self.relation

    def where(self, *conditions: exp.Expr) -> "Probe":
        return replace(self, relation=self.relation.where(*conditions))

    def days(self) -> dict[date, Bucket]:
        """The last HISTORY_DAYS days, in one query however few they are."""
        rows = self._run(self.history_query())
        probe = self._knowing_order(rows) if rows else self
        days = probe._split(*probe._buckets(rows)).days
        return {day: days[day] for day in sorted(days) if day >= self.first_day}

    def history_query(self) -> exp.Select:
        query = self._days_since(self._window_start)
        is_fenced = self.columns and not self.expression and self.relation.warehouse.engine.overcounts_days
        return _fenced(query) if is_fenced else query

    def history(self) -> DailyHistory:
        """The last HISTORY_DAYS days, or for a table that was nearly idle in them, as many of its own last days."""
        rows = self._run(self.history_query())
        probe = self._knowing_order(rows)
        buckets, junk = probe._buckets(rows)
        recent = [bucket for bucket in buckets if bucket.last >= self._window_start]
        if sum(bucket.first <= self._horizon for bucket in recent) >= _ENOUGH_DAYS:
            buckets = recent
        elif earlier := self._days_before(self._window_start):
            older, more_junk = probe._buckets(self._run(earlier))
            buckets, junk = buckets + older, junk + more_junk
        return probe._split(probe._sharpened(buckets, self._horizon), junk)

    def through(self, expression: exp.Expr, spelling: Spelling) -> "Probe":
        """The same rows, timed by an expression. The bare column still bounds the scan."""
        relation = self.since(self.first_day - _NEAR)
        return replace(self, relation=relation, expression=expression, spelling=spelling, reads_hours=False)

    def segments(self, column: str) -> dict[object, dict[date, int]]:
        """The rows of each day for each value of a column; nothing if it has too many values."""
        plain, most = self.plain, _MOST_SEGMENTS * HISTORY_DAYS
        rows = self._run(plain.history_query().select(quoted(column)).group_by(quoted(column)).limit(most))
        by_value: dict[object, ResultRows] = {}
        for row in rows:
            by_value.setdefault(row[-1], []).append(row[:-1])
        if not rows or len(rows) == most or len(by_value) > _MOST_SEGMENTS:
            return {}
        plain = plain._knowing_order(rows)
        histories = {value: plain._split(*plain._buckets(own)) for value, own in by_value.items()}
        return {
            value: {day: bucket.rows for day, bucket in by_day(histories[value].buckets, self.zone).items()}
            for value in sorted(histories, key=str)
        }

    def closer_look(self, since: date, columns: Collection[str] = (), segment: str | None = None) -> str:
        """A query for a person to run: these columns, or the rows of each segment, day by day."""
        keys = [self._day, *([quoted(segment)] if segment else [])]
        summed = (column._replace(counted=()) for column in self.columns if column.name in columns)
        shown = (each for column in summed for each in column.aggregates())
        places = [exp.convert(place + 1) for place in range(len(keys))]
        query = self.since(since).select(*keys, exp.Count(this=exp.Star()), *shown).group_by(*places)
        query.set("order", exp.Order(expressions=[place.copy() for place in places]))
        return self.relation.warehouse.sql(query)

    def tally(self, after: datetime) -> Tally:
        """The rows later than a moment and not in the future. For text, to the minute."""
        if isinstance(self.spelling, TextFormat):
            rows = self._run(self._days_since(after))
            probe = self._knowing_order(rows)
            buckets = probe._sharpened(probe._buckets(rows)[0], after, self._horizon)
            late = [bucket for bucket in buckets if after < bucket.first <= self._horizon]
            return Tally(sum(bucket.rows for bucket in late), sum(bucket.value for bucket in late))
        ((count, value),) = self._run(self.relation.select(*self._totals()).where(self._between(after)))
        return Tally(int(count), _number(value))

    def every_nth(self, columns: Sequence[str], after: datetime, limit: int) -> list[tuple[datetime, tuple[Any, ...]]]:
        """At most about `limit` rows, evenly spaced in time and the same on every run, each with its time."""
        probe, condition = self, None
        if isinstance(self.spelling, TextFormat):
            days = self._run(self._days_since(after))
            probe = self._knowing_order(days)
            condition = self._among([b.key for b in probe._buckets(days)[0] if after < b.last], after)
        values = [self._bare, *map(quoted, columns)]
        aliases = [f"c{place}" for place in range(len(values))]
        position = exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[value.copy() for value in values]))
        selected = (value.as_(alias) for value, alias in zip(values, aliases, strict=True))
        numbered = self.relation.select(*selected, position.as_("n")).where(condition or self._between(after))
        step = self.tally(after).rows // limit + 1
        query = exp.select(*aliases).from_(numbered.subquery("numbered")).where(f"n % {step} = 0").order_by("n")
        timed = [(probe._read(moment), tuple(rest)) for moment, *rest in self._run(query)]
        return sorted(((t, row) for t, row in timed if t and after < t <= self._horizon), key=lambda pair: pair[0])

    @property
    def _horizon(self) -> datetime:
        return self.now + _CLOCK_SKEW

    @property
    def _window_start(self) -> datetime:
        return datetime.combine(self.first_day, time(), self.zone)

    def _days_since(self, start: datetime) -> exp.Select:
        query = self._grouped()
        if not isinstance(self.spelling, TextFormat):  # keeps the future apart from the rest of today
            is_future = exp.GT(this=self._bare, expression=self._bound(self._horizon))
            query = query.group_by(exp.case().when(is_future, "1", copy=False).else_("0", copy=False), copy=False)
        if (bound := self._bound(start)) is None:
            return query.where(self._bare.is_(exp.null()).not_(), copy=False)
        recent = exp.GTE(this=self._bare, expression=bound)
        lowest = self.spelling.lowest()
        return query.where(exp.or_(recent, self._bare < lowest) if lowest else recent, copy=False)

    def _days_before(self, start: datetime) -> exp.Select | None:
        if (bound := self._bound(start)) is None:
            return None
        query = self._grouped().where(self._bare < bound)
        if lowest := self.spelling.lowest():
            query = query.where(self._bare >= lowest)
        return query.order_by("latest DESC").limit(HISTORY_DAYS)

    def _grouped(self, *finer: exp.Expr) -> exp.Select:
        ends = exp.Min(this=self._bare).as_("earliest"), exp.Max(this=self._bare).as_("latest")
        summed = (each for column in self.columns for each in column.aggregates())
        key = [exp.Min(this=self._day)] if isinstance(self.spelling, TextFormat) else []
        stamp = [exp.Max(this=quoted(self.stamp))] if self.stamp else []
        query = self.relation.select(*ends, *self._totals(), *summed, *stamp, *self._clock_parts(), *key)
        return query.group_by(self._day, *finer, copy=False)

    def _clock_parts(self) -> list[exp.Expr]:
        """The two parts of a bucket's `clock`: the rows' mean distances from noon and from 18:00, in hours.

        Less 6, these rise and fall as the hour's cosine and sine do, which not every database has.
        """
        hour = self.spelling.hour(self._bare, self.relation.warehouse.engine) if self.reads_hours else None
        if hour is None:
            return []
        distances = exp.Abs(this=hour - 12), exp.Abs(this=exp.Abs(this=hour - 6) - 12)
        return [exp.Avg(this=exp.cast(distance, exp.DataType.Type.DOUBLE)) for distance in distances]

    def _totals(self) -> list[exp.Expr]:
        return [exp.Count(this=exp.Star()), exp.Sum(this=quoted(self.value)) if self.value else exp.convert(0)]

    def _sharpened(self, buckets: list[Bucket], *moments: datetime) -> list[Bucket]:
        """Text sorts by time only within a minute, so the last days up to each moment are read again by the minute."""
        if not isinstance(self.spelling, TextFormat):
            return buckets
        near: list[Bucket] = []
        for moment in moments:
            last = max((bucket.first for bucket in buckets if bucket.first <= moment), default=moment)
            near += [
                b for b in buckets if b.first != b.last and min(abs(b.first - last), abs(b.first - moment)) < _NEAR
            ]
        if not near:
            return buckets
        keys = {bucket.key for bucket in near}
        condition = self._among(keys, min(bucket.first for bucket in near))
        minutes, _ = self._buckets(self._run(self._grouped(*self.spelling.minute(self._bare)).where(condition)))
        return [bucket for bucket in buckets if bucket.key not in keys] + minutes

    def _among(self, keys: Collection[object], start: datetime) -> exp.Expr:
        listed = self._day.isin(*sorted(map(str, keys))) if keys else exp.false()
        bound, lowest = self._bound(start), self.spelling.lowest()
        return exp.and_(exp.or_(self._bare >= bound, self._bare < lowest), listed) if bound else listed

    def _between(self, after: datetime) -> exp.Expr:
        return exp.and_(self._bare > self._bound(after), self._bare <= self._bound(self._horizon))

    def _knowing_order(self, rows: ResultRows) -> "Probe":
        if self.order or not isinstance(self.spelling, TextFormat):
            return self
        if order := date_order(row[0] for row in rows):
            return replace(self, order=order)
        raise AmbiguousDatesError(f"The values of {self.column} do not show whether the day or the month comes first.")

    def _buckets(self, rows: ResultRows) -> tuple[list[Bucket], int]:
        buckets, junk, clock_parts = [], 0, self._clock_parts()
        for earliest, latest, count, value, *rest in rows:
            if ends := sorted(filter(None, (self._read(earliest), self._read(latest)))):
                results = iter(rest)
                columns = {column.name: column.summary(results) for column in self.columns}
                loaded = self._read(next(results)) if self.stamp else None
                clock = complex(*(_number(next(results)) - 6 for _ in clock_parts))
                key = next(results, None)
                buckets.append(Bucket(ends[0], ends[-1], int(count), _number(value), columns, key, loaded, clock))
            else:
                junk += int(count)
        return buckets, junk

    def _split(self, buckets: list[Bucket], junk: int) -> DailyHistory:
        horizon = self._horizon
        buckets.sort(key=lambda bucket: bucket[:4])
        past = [b if b.last <= horizon else b._replace(last=b.first) for b in buckets if b.first <= horizon]
        if all(b.first == b.last and b.first.time() == time() for b in past):  # dates, whatever zone they came with
            past = [b._replace(first=(day := b.first.replace(tzinfo=self.zone)), last=day) for b in past]
        return DailyHistory(tuple(past), self.zone, tuple(buckets[len(past) :]), junk)

    def _read(self, value: object) -> datetime | None:
        moment = read_time(value, self.zone, self.order or "month_first")
        return moment if moment and moment.year >= _FIRST_REAL_YEAR else None

    def _run(self, query: exp.Query) -> ResultRows:
        return self.relation.warehouse.run(query).rows

    def _bound(self, moment: datetime) -> exp.Expr | None:
        return self.spelling.bound(moment, self.zone, self.relation.warehouse.engine)

    @property
    def _bare(self) -> exp.Expr:
        return exp.paren(self.expression) if self.expression else quoted(self.column)

    @property
    def _day(self) -> exp.Expr:
        return self.spelling.day(self._bare, self.relation.warehouse.engine)


def _fenced(query: exp.Select) -> exp.Select:
    """The same query, with its group keys and its repeated expressions worked out in a subquery.

    OFFSET 0 hides the time column's statistics from the planner, which then expects few groups.
    """
    rows = exp.Select(from_=query.args["from_"].pop(), where=query.args["where"].pop()).offset(0)
    rows = rows.select(*map(quoted, sorted({column.name for column in query.find_all(exp.Column)})))
    places: dict[str, list[exp.Expr]] = {}
    for value in query.find_all(exp.Case, exp.Anonymous):
        places.setdefault(value.sql(), []).append(value)
    keys = [[key] for key in query.args["group"].expressions]
    for number, alike in enumerate([*keys, *(alike for alike in places.values() if len(alike) > 1)]):
        rows = rows.select(alike[0].copy().as_(f"downwind_{number}"), copy=False)
        for value in alike:
            value.replace(exp.column(f"downwind_{number}"))
    return query.from_(rows.subquery("recent", copy=False), copy=False)


def _number(value: Any) -> float:
    try:
        return number if math.isfinite(number := float(value or 0)) else 0
    except (TypeError, ValueError):  # SQLite lets text into any column
        return 0
