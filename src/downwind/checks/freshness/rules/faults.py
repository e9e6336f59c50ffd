"""What a rule yields, and the damage by which one fault explains another."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from downwind.checks.freshness.baselines.expectation import Expectation
from downwind.checks.freshness.baselines.thresholds import FEWEST_PERIODS
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.times.grain import ONE_DAY
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.watched.tables import WatchedTable

WEATHER = "A storm or a holiday could explain it."
CLOSURE = "A closure or a change of code could explain it."
PASSED = "It has passed, and the feed has been healthy since."

ALWAYS = date.min  # the one day of a table that has none
_WEEK = timedelta(days=7)


class Series(NamedTuple):
    """A measure by day, as expected and as seen. A table without days has only `ALWAYS`."""

    measure: str
    expected: Mapping[date, float]
    seen: Mapping[date, float]


class Shortfall(NamedTuple):
    """Upstream rows that a table lacks, and their sum over the value column."""

    rows: int
    value: float | None = None


@dataclass(frozen=True, kw_only=True)
class TableFault:
    """`days` are those that are wrong, in order; with none, all are. With no `columns`, whole rows are.

    A `caveat` says why it may be nothing, which makes the finding at most medium. `step` is what to do first.
    """

    title: str
    step: str
    details: Sequence[str] = ()
    identity: Sequence[str] = ()
    days: Sequence[date] = ()
    ongoing: bool = False
    columns: tuple[str, ...] = ()
    segment: str | None = None  # the column by which it was found
    adds_rows: bool = False
    caveat: str | None = None
    series: Series | None = None
    query: str | None = None
    missing: Shortfall | None = None

    @property
    def damage(self) -> Iterator["Damage"]:
        columns = frozenset(map(str.lower, self.columns))
        yield from (Damage(day, day, columns, self.adds_rows) for day in self.days)
        if self.ongoing or not self.days:
            yield Damage(self.days[-1] if self.days else date.min, date.max, columns, self.adds_rows)


class Damage(NamedTuple):
    """Days on which some columns are wrong, or with none named, on which rows are."""

    first: date
    last: date
    columns: frozenset[str] = frozenset()
    adds_rows: bool = False

    def is_near(self, day: date) -> bool:
        """Another zone's midnight, or a join to the day before, moves damage by a day."""
        return self.first <= day + ONE_DAY and day - ONE_DAY <= self.last


@dataclass(frozen=True)
class Known:
    """The damage that has been found in a table so far, and all that there is in each table which feeds it."""

    table: WatchedTable
    upstream: Mapping[WatchedTable, Collection[Damage]]
    own: Sequence[Damage]

    def explains_rows(self, day: date) -> bool:
        return any(not damage.columns and damage.is_near(day) for damage in self.everything)

    def explains_here(self, day: date, column: str = "") -> bool:
        return any(d.is_near(day) and (not d.columns or column.lower() in d.columns) for d in self.own)

    def explains_column(self, column: str, day: date) -> bool:
        for parent in self.table.parents:
            inputs = inputs_of(self.table, column, parent)
            for damage in (damage for damage in self.upstream[parent] if damage.is_near(day)):
                if inputs is None or self._decides_rows(damage):
                    return True
                if inputs and (not damage.columns or inputs & damage.columns):
                    return True
        return False

    @property
    def everything(self) -> set[Damage]:
        """Its own damage and what it inherits, for the tables that it feeds."""
        found = set(self.own)
        for parent, origins in self.table.parents.items():
            for damage in self.upstream[parent]:
                if not damage.columns or not origins or self._decides_rows(damage):
                    found.add(damage._replace(columns=frozenset()))
                else:
                    made = {column for column, inputs in origins.items() if inputs & damage.columns}
                    found.add(damage._replace(columns=damage.columns | made))
        return found

    def _decides_rows(self, damage: Damage) -> bool:
        return not damage.columns.isdisjoint(self.table.stated.keys)


class Blame(NamedTuple):
    """A fault that shows in a reader's SQL, and the table upstream at which it begins."""

    table: WatchedTable
    fault: TableFault


def inputs_of(table: WatchedTable, column: str, parent: WatchedTable) -> set[str] | None:
    """The columns of a parent that go into one of the table's; None if any may."""
    origins = table.parents[parent]
    is_traced = any(column.lower() in each for each in table.parents.values())
    return origins.get(column.lower(), set()) if is_traced and origins else None


def source_history(it: TableMeasurement) -> Iterator[tuple[Timeline, Expectation]]:
    """Nothing, unless it is a source with seven periods. Rows that are updated leave the days that they were on."""
    own = it.timeline
    if own and it.is_source and it.advances and not own.rewritten and own.candidate.role != ColumnRole.CHANGE:
        usual = own.expectation(it.table.holidays)
        if len(usual.seen) >= FEWEST_PERIODS:
            yield own, usual


def loader_of(it: TableMeasurement) -> str:
    """What to check first, in words."""
    name = it.table.name
    return f"what delivers rows to {name}" if it.is_source or not it.parents else f"the job that loads {name}"


def is_news(days: Sequence[date], timeline: Timeline) -> bool:
    """What the world could explain is reported while it lasts and for a week after."""
    return days[-1] >= timeline.today - _WEEK


def as_days(periods: Iterable[int]) -> list[date]:
    return [date.fromordinal(period) for period in periods]


def rows_a_day(usual: Expectation, periods: Iterable[int], measure: str = "rows a day") -> Series:
    days = {date.fromordinal(period): period for period in periods}
    expected = {day: usual.rows(period) for day, period in days.items()}
    return Series(measure, expected, {day: usual.seen.get(period, 0) for day, period in days.items()})


def closer_look(timeline: Timeline, since: date, columns: Collection[str] = (), segment: str | None = None) -> str:
    return timeline.candidate.probe.closer_look(since - _WEEK, columns, segment)
