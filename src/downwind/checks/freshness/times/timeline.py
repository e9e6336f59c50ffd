"""A time column that has been probed, and what its values show it to be."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise

from downwind.checks.freshness.baselines.expectation import Expectation
from downwind.checks.freshness.baselines.thresholds import (
    CHANCE,
    FEW_ROWS,
    FEWEST_PERIODS,
    LONG_AGO,
    LONG_HOLIDAY,
    NEGLIGIBLE,
)
from downwind.checks.freshness.naming import ColumnRole, sounds_like_key
from downwind.checks.freshness.times.grain import DAY, MONTH, ONE_DAY, WEEK, Grain, grain_of
from downwind.warehouse.history import Bucket, DailyHistory, by_day
from downwind.warehouse.probes import HISTORY_DAYS, Probe
from downwind.warehouse.summaries import SummedColumn

_MOST_MEASURES = 6  # enough for a majority to mean something
_ONE_LOAD = timedelta(hours=1)  # about as long as one run takes to stamp its rows


@dataclass(frozen=True)
class Candidate:
    """A column that may hold event time. `filled` is the share of sampled rows that have a value.

    The days within `window` of now are judged, and those before are learned from.
    """

    probe: Probe
    role: ColumnRole
    filled: float
    window: timedelta
    configured: bool = False
    declared: bool = False
    traced: bool = False

    @property
    def name(self) -> str:
        return self.probe.column

    @property
    def assumed_role(self) -> ColumnRole:
        """dbt's `loaded_at_field` is as good as event time until its values say otherwise."""
        return ColumnRole.EVENT if self.configured or self.declared else self.role


@dataclass(frozen=True, eq=False)
class Timeline:
    candidate: Candidate
    history: DailyHistory

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def newest(self) -> datetime:
        return self.history.newest

    @property
    def now(self) -> datetime:
        return self.candidate.probe.now.astimezone(self.history.zone)

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def judged_from(self) -> date:
        return self.today - self.candidate.window

    @property
    def age(self) -> timedelta:
        return max(self.behind(self.now, self.grain), timedelta())

    def behind(self, moment: datetime, grain: Grain) -> timedelta:
        """Negative when the column is ahead."""
        own, other = grain.start(self.newest), grain.start(moment)
        return other.date() - own.date() if grain >= DAY else other.astimezone(UTC) - own.astimezone(UTC)

    @property
    def measures(self) -> list[str]:
        return measures_among(self.candidate.probe.columns)

    @property
    def is_stamp(self) -> bool:
        """Whether it tells when rows were written, and not when they happened."""
        return self.rewritten or self.candidate.role in (ColumnRole.CHANGE, ColumnRole.LOAD)

    @cached_property
    def grain(self) -> Grain:
        return grain_of(self.history, self.name)

    @property
    def shown(self) -> str:
        return self.newest.date().isoformat() if self.grain >= DAY else self.newest.isoformat(timespec="seconds")

    @cached_property
    def regular(self) -> bool:
        """Whether rows came in nearly every period, up to the newest: a feed, and not a slow dimension."""
        periods = sorted({self.grain.period(day) for day in self.history.days})
        gaps = sorted([later - period for period, later in pairwise(periods)][-30:])
        if len(gaps) < (2 if self.grain >= MONTH else 4):
            return False
        usual_gap, long_gap = gaps[len(gaps) // 2], gaps[len(gaps) * 9 // 10]
        return long_gap <= LONG_HOLIDAY + 1 and (usual_gap == 1 or bool(self.habit.rest_days))

    @cached_property
    def habit(self) -> Expectation:
        return self.expectation()

    def expectation(self, days_off: Container[date] = ()) -> Expectation:
        """The rows of each period by its own history alone."""
        rows, daily = self.rows_by_period(self.grain, self), self.grain <= DAY
        periods = range(min(rows), max(*rows, self.grain.period(self.today)) + 1)
        exposure = {period: 1 for period in periods if not (daily and date.fromordinal(period) in days_off)}
        span = self.complete([period for period in exposure if period <= max(rows)])
        return Expectation(rows, exposure, span, self.grain.period(self.judged_from), daily)

    def complete(self, periods: Sequence[int]) -> Sequence[int]:
        """The periods, of its own grain, that have all their rows. The first is usually cut short."""
        return [period for period in periods[1:] if period <= self.last_complete] or periods

    def comparable_days(self, days: Sequence[int]) -> Sequence[int]:
        """The days on which to compare it with upstream: not the first, and the last only if it is complete."""
        is_whole = self.grain < DAY and len(days) > 2 and days[-1] <= self.last_complete
        return days[1:] if is_whole else without_ends(days)

    @cached_property
    def last_complete(self) -> int:
        """The newest period that is over, has been loaded to its end, and expects no late rows."""
        newest = self.grain.period(self.newest.date())
        settled = self.grain.period((self.now - (self.lateness or timedelta())).date()) - 1
        if self.grain > DAY:
            has_ended = self.now - self.grain.start(self.newest, 1) > ONE_DAY  # for the nightly load
        elif self.grain == DAY:  # a date does not show how much of its day is there, but a load stamp does
            has_ended = self.lateness is not None
        else:
            *earlier, closing = self.closings.values()
            has_ended = closing >= min(earlier[-FEWEST_PERIODS:], default=timedelta.max) - _ONE_LOAD
        return min(newest if has_ended else newest - 1, settled)

    @cached_property
    def closings(self) -> dict[date, timedelta]:
        """The time of each day's last row, in order."""
        days = sorted(self.history.days.items())
        return {day: bucket.last - datetime.combine(day, time(), self.history.zone) for day, bucket in days}

    @cached_property
    def lateness(self) -> timedelta | None:
        """How long after its end a day usually gets its last row, if a load stamp tells."""
        ends = {day: datetime.combine(day + ONE_DAY, time(), self.history.zone) for day in self.history.days}
        delays = [bucket.loaded - ends[day] for day, bucket in self.history.days.items() if bucket.loaded]
        if self.grain > DAY or len(delays) < 2 * FEWEST_PERIODS:
            return None
        delays.sort()
        low, usual, high = (delays[len(delays) * quarter // 4] for quarter in (1, 2, 3))
        # Where old days were loaded again, their stamps tell their age and no habit.
        return max(usual, timedelta()) if high - low < timedelta(len(delays) / 4) else None

    @property
    def silent_periods(self) -> range:
        """The periods that have begun and ended since its newest row."""
        return range(self.grain.period(self.newest.date()) + 1, self.grain.period(self.today))

    @property
    def overdue(self) -> bool:
        """Whether it has been silent for longer than chance explains, and has enough history to tell."""
        return len(self.history.days) > FEWEST_PERIODS and self.habit.chance_of_none(self.silent_periods) < CHANCE

    @property
    def ends_low(self) -> bool:
        """Whether most measures of its newest period are under half of what they were in any before."""
        days = [bucket for _, bucket in sorted(self.history.days.items())]
        earlier, newest = days[1:-1], days[-1]
        if len(earlier) < 2:
            return False
        low = [2 * newest.columns[name].peak < min(day.columns[name].peak for day in earlier) for name in self.measures]
        return sum(low) > len(low) / 2

    @property
    def rolling(self) -> bool:
        """Whether it is a feed of which only the last few days are kept, as in a landing table."""
        short = self.newest - self.history.oldest < timedelta(LONG_HOLIDAY + 1)
        lately = self.now - self.newest < timedelta(HISTORY_DAYS / 3)
        return short and lately and self.history.rows >= 2 * FEW_ROWS and not self.rewritten

    @property
    def recent(self) -> bool:
        return self.now - self.grain.start(self.newest, 1) <= timedelta(HISTORY_DAYS)

    @cached_property
    def rewritten(self) -> bool:
        """Whether all rows carry the time of the last run, which says nothing about how new they are."""
        if self.candidate.configured or self.history.rows < FEW_ROWS:
            return False
        span = self.newest - self.history.oldest
        if self.candidate.role == ColumnRole.LOAD:
            return span < ONE_DAY
        return span < _ONE_LOAD and self.grain < WEEK and not self.looks_ahead

    @cached_property
    def batched(self) -> bool:
        """Whether the rows of each day share one time, or a run has just restamped many: how load stamps look."""
        days = [self.history.days[day] for day in sorted(self.history.days)]
        shared = sum(day.rows > 1 and day.last - day.first < _ONE_LOAD for day in days)
        has_clock = self.grain < DAY or self.newest.hour > 0
        restamped = len(days) > 2 and days[-1].rows > 3 * max(day.rows for day in days[:-1])
        return restamped or (has_clock and shared > len(days) / 2)

    @property
    def planned(self) -> list[Bucket]:
        """Future rows that neither a time zone nor a typo accounts for."""
        return [bucket for bucket in self.history.future if timedelta(days=2) < bucket.first - self.now < LONG_AGO]

    @cached_property
    def looks_ahead(self) -> bool:
        """Whether it is usual for its values to be in the future, as with due dates and calendars."""
        ahead = self.planned
        if self.candidate.configured or (len(ahead) == 1 and self.grain >= WEEK):  # a period named by its last day
            return False
        return sum(bucket.rows for bucket in ahead) >= max(3, NEGLIGIBLE * self.history.rows)

    def days_for(self, other: "Timeline") -> dict[date, Bucket]:
        """Its rows by day, with days that begin where those of the other do."""
        same = self.grain >= DAY or self.history.zone == other.history.zone
        return self.history.days if same else by_day(self.history.buckets, other.history.zone)

    def rows_by_period(self, grain: Grain, like: "Timeline") -> Counter[int]:
        rows: Counter[int] = Counter()
        for day, bucket in self.days_for(like).items():
            rows[grain.period(day)] += bucket.rows
        return rows


def measures_among(columns: Sequence[SummedColumn]) -> list[str]:
    """The names of the first few numeric columns that are no keys."""
    return [each.name for each in columns if each.kind == "number" and not sounds_like_key(each.name)][:_MOST_MEASURES]


def without_ends(periods: Sequence[int]) -> Sequence[int]:
    """The first and the newest period are usually cut short."""
    return periods[1:-1] or periods
