"""A time column that has been probed, and what its values show it to be."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise

from downwind.checks.freshness.grain import DAY, MONTH, WEEK, Grain, grain_of
from downwind.checks.freshness.naming import ColumnRole
from downwind.warehouse.history import Bucket, DailyHistory, by_day
from downwind.warehouse.probes import HISTORY_DAYS, Probe

_FEW_ROWS = 4
_ONE_LOAD = timedelta(hours=1)
_FORWARD_SHARE = 0.02
_FORESEEABLE = timedelta(days=400)  # a later value is a placeholder or a typo, not a plan
_LONG_WEEKEND = 4
_ENOUGH_DAYS = 8


@dataclass(frozen=True)
class Candidate:
    """A column that may hold event time. `filled` is the share of sampled rows that have a value."""

    probe: Probe
    role: ColumnRole
    filled: float
    configured: bool = False
    declared: bool = False
    traced: bool = False

    @property
    def name(self) -> str:
        return self.probe.column

    @property
    def standing(self) -> ColumnRole:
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
        return gaps[len(gaps) // 2] == 1 and gaps[len(gaps) * 9 // 10] <= _LONG_WEEKEND

    @property
    def overdue(self) -> bool:
        """Whether it has been silent for twice the longest pause in a history that is long enough to go by."""
        days = sorted(self.history.days)
        if len(days) < _ENOUGH_DAYS:
            return False
        longest = max(later - day for day, later in pairwise(days))
        return self.candidate.probe.now - self.newest > 2 * longest

    @property
    def ends_low(self) -> bool:
        """Whether most measures of its newest period are under half of what they were in any before."""
        *earlier, newest = (bucket.peaks for _, bucket in sorted(self.history.days.items()))
        whole = earlier[1:]
        low = [2 * peak < min(peaks[place] for peaks in whole) for place, peak in enumerate(newest) if len(whole) > 1]
        return sum(low) > len(low) / 2

    @property
    def rolling(self) -> bool:
        """Whether it is a feed of which only the last few days are kept, as in a landing table."""
        short = self.newest - self.history.oldest < timedelta(_LONG_WEEKEND)
        lately = self.candidate.probe.now - self.newest < timedelta(HISTORY_DAYS / 3)
        return short and lately and self.history.rows >= 2 * _FEW_ROWS and not self.rewritten

    @property
    def recent(self) -> bool:
        return self.candidate.probe.now - self.grain.start(self.newest, 1) <= timedelta(HISTORY_DAYS)

    @cached_property
    def rewritten(self) -> bool:
        """Whether all rows carry the time of the last run, which says nothing about how new they are."""
        if self.candidate.configured or self.history.rows < _FEW_ROWS:
            return False
        span = self.newest - self.history.oldest
        if self.candidate.role == ColumnRole.LOAD:
            return span < timedelta(days=1)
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
        now = self.candidate.probe.now
        return [bucket for bucket in self.history.future if timedelta(days=2) < bucket.first - now < _FORESEEABLE]

    @cached_property
    def looks_ahead(self) -> bool:
        """Whether it is usual for its values to be in the future, as with due dates and calendars."""
        ahead = self.planned
        if self.candidate.configured or (len(ahead) == 1 and self.grain >= WEEK):  # a period named by its last day
            return False
        return sum(bucket.rows for bucket in ahead) >= max(3, _FORWARD_SHARE * self.history.rows)

    def days_for(self, other: "Timeline") -> dict[date, Bucket]:
        """Its rows by day, with days that begin where those of the other do."""
        same = self.grain >= DAY or self.history.zone == other.history.zone
        return self.history.days if same else by_day(self.history.buckets, other.history.zone)
