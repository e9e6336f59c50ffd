"""The one model of how many rows to expect in a period.

A period's rows are a rate times its *exposure*: the rows that upstream has, or 1 where only the calendar is known.
The rate, and how far counts scatter about it, are learned from the periods before those that are judged. From these
follow the chance that a period is empty, and the counts that are too far off to be chance.

A count is an outlier if it is SIGMAS off, past its rule's tolerance, and a break from the fortnight before it too.
"""

import math
from calendar import SATURDAY, monthrange
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from statistics import fmean, median
from typing import TypeVar

from downwind.checks.freshness.baselines.thresholds import (
    ACCIDENTS,
    CHANCE,
    FEWEST_PERIODS,
    FORTNIGHT,
    SELDOM,
    SIGMAS,
    SLIGHT,
)

_NO_SCATTER = 1e-9  # stands for zero, which has no logarithm
_UPPER_QUARTILE = 1.32  # of a squared standard normal
_TWO_MONTHS = 62  # days

Period = TypeVar("Period", int, date)


def learned_from(periods: Sequence[Period], recent: Period) -> Sequence[Period]:
    """Those before the ones that are judged, or of a short history, the first two thirds."""
    older = [period for period in periods if period < recent]
    return older if len(older) >= FORTNIGHT else periods[: max(len(periods) * 2 // 3, FEWEST_PERIODS)]


def runs(periods: Collection[int], among: Iterable[int]) -> list[list[int]]:
    """The stretches of `among` that hold nothing but these periods."""
    found: list[list[int]] = [[]]
    for period in among:
        if period in periods:
            found[-1].append(period)
        elif found[-1]:
            found.append([])
    return [run for run in found if run]


def weekday_of(ordinal: int) -> int:
    return (ordinal - 1) % 7


def _places_in_month(ordinal: int) -> tuple[object, ...]:
    """Counted from its start and from its end, in days and in working days; and as in "the second Tuesday"."""
    day = date.fromordinal(ordinal)
    after = monthrange(day.year, day.month)[1] - day.day

    def working(days: range) -> tuple[int, int]:
        """A day of the weekend has a place of its own."""
        return sum(weekday_of(each) < SATURDAY for each in days), ordinal if day.weekday() >= SATURDAY else 0

    in_working_days = working(range(ordinal - day.day + 1, ordinal)), working(range(ordinal, ordinal + after + 1))
    return day.day, after, *in_working_days, (day.weekday(), (day.day - 1) // 7)


@dataclass(frozen=True)
class Expectation:
    """`span` has the whole periods in which there could have been rows, and those from `recent` on are judged.

    With `daily`, periods are ordinals of days, and the days of the week may differ. A `stated` rate is not learned.
    """

    seen: Mapping[int, int]
    exposure: Mapping[int, float]
    span: Sequence[int]
    recent: int
    daily: bool = True
    stated: float | None = None

    def rows(self, period: int) -> float:
        weekday = self._weekday(period)
        return 0 if weekday in self.rest_days else self._rates[weekday] * self.exposure.get(period, 0)

    def chance_of_none(self, periods: Iterable[int]) -> float:
        """That all of these periods are empty."""
        return math.prod(self._chance_of_none(self.rows(period)) for period in periods)

    def absences(self) -> list[int]:
        """The periods that are empty and should not be, in any outage that reaches those that are judged."""
        bar = CHANCE / max(len(self._judged), 1)  # each period is another try
        empty = {p for p in self.working if not self.seen.get(p) and self.rows(p)}
        outages = (run for run in runs(empty, self.working) if run[-1] >= self.recent)
        return [period for run in outages if self.chance_of_none(run) < bar for period in run]

    def outliers(self, tolerance: float) -> list[int]:
        """The judged periods that have rows, and far too few or too many. A gradual drift has none."""
        far = {period for period in self._judged if self.seen.get(period) and self._is_far(period, tolerance)}
        if self.stated:
            return sorted(far)
        if len(self._usual) < FEWEST_PERIODS:
            return []
        return [p for run in runs(far, self.working) if self._before(run[0])._is_far(run[0], tolerance) for p in run]

    def is_monthly(self, period: int) -> bool:
        """Whether a day's rows are as far off at the same place in each other month, as on a billing day."""
        if not self.daily or self.span[-1] - self.span[0] < _TWO_MONTHS:
            return False

        def off(day: int) -> float:
            return self.seen.get(day, 0) / self.rows(day)

        own, days = _places_in_month(period), [day for day in self.working if day != period and self.rows(day)]
        alike = ([day for day in days if _places_in_month(day)[way] == place] for way, place in enumerate(own))
        # Each is nearer to this day than to an ordinary one, and this day is not far beyond it.
        return any(
            others and all(abs(off(day) - off(period)) < min(abs(off(day) - 1), off(day) / 2 or 1) for day in others)
            for others in alike
        )

    @cached_property
    def rest_days(self) -> frozenset[int]:
        """The days of the week that hardly ever have rows, where the others nearly always do."""
        present: dict[int, list[bool]] = {}
        for period in self.span if self.daily and not self.stated else ():
            present.setdefault(weekday_of(period), []).append(bool(self.seen.get(period)))
        idle = {day for day, seen in present.items() if len(seen) > 1 and fmean(seen) <= SELDOM}
        others = [each for day, seen in present.items() if day not in idle for each in seen]
        return frozenset(idle if others and fmean(others) >= 1 - SELDOM else ())

    @cached_property
    def working(self) -> list[int]:
        return [period for period in self.span if not self.daily or weekday_of(period) not in self.rest_days]

    @cached_property
    def presence(self) -> float:
        """The share of periods that have rows."""
        return sum(bool(self.seen.get(period)) for period in self.working) / (len(self.working) + 1)

    @cached_property
    def dispersion(self) -> float:
        """Variance over mean: 0 for a copy or a rollup, 1 for chance events, and more for bursts."""
        return _NO_SCATTER if self.stated else self._scatter(self._rates)

    @property
    def is_dependable(self) -> bool:
        """Whether an ordinary period all but always has rows."""
        return self._chance_of_none(self._typical) < CHANCE

    @property
    def is_steady(self) -> bool:
        return self.dispersion <= SLIGHT**2 * self._typical

    @property
    def is_copy(self) -> bool:
        return self.dispersion == _NO_SCATTER and set(self._rates) == {1} and not self._habit

    def _chance_of_none(self, rows: float) -> float:
        # One formula for the binomial, Poisson and negative binomial, which the dispersion chooses among.
        weight = 1 if self.dispersion == 1 else math.log(self.dispersion) / (self.dispersion - 1)
        return max(math.exp(-rows * weight), self._habit)

    def _is_far(self, period: int, tolerance: float) -> bool:
        seen, expected = self.seen.get(period, 0), self.rows(period)
        if not expected or min(seen, expected) >= (1 - tolerance) * max(seen, expected):
            return False
        if seen > expected and not self.is_steady:  # bursts are in its nature
            return False
        # The square root of a count has the same variance whatever its mean.
        return abs(math.sqrt(seen) - math.sqrt(expected)) > SIGMAS * math.sqrt(self.dispersion) / 2

    def _before(self, period: int) -> "Expectation":
        """What the last two weeks before a period lead one to expect."""
        lately = [p for p in self.working if p < period and self.seen.get(p) and self.rows(p)][-FORTNIGHT:]
        rate = median([self.seen[p] / self.rows(p) for p in lately] or [1])
        return replace(self, exposure={**self.exposure, period: self.exposure[period] * rate})

    @cached_property
    def _judged(self) -> list[int]:
        return [period for period in self.working if period >= self.recent]

    @cached_property
    def _usual(self) -> list[int]:
        """The periods to learn from: the older ones, less an outage or two."""
        older = list(learned_from([period for period in self.working if self.exposure.get(period)], self.recent))
        present = [period for period in older if self.seen.get(period)]
        outages = runs(set(older) - set(present), older)
        return present if len(present) >= FEWEST_PERIODS and len(outages) <= ACCIDENTS else older

    @cached_property
    def _habit(self) -> float:
        """The share of usual periods that are empty."""
        return 0 if self.stated else fmean([not self.seen.get(period) for period in self._usual] or [1])

    @cached_property
    def _typical(self) -> float:
        return median([self.rows(period) for period in self._usual] or [0])

    @cached_property
    def _rates(self) -> list[float]:
        """For each day of the week. They differ only where that halves the scatter."""
        level = [self.stated or self._rate(self._usual)] * 7
        if self.stated or not self.daily or len(self._usual) < FORTNIGHT or self._scatter(level) == _NO_SCATTER:
            return level
        weekly = [self._rate([p for p in self._usual if weekday_of(p) == day]) or level[day] for day in range(7)]
        return weekly if self._scatter(weekly) < self._scatter(level) / 2 else level

    def _rate(self, periods: Sequence[int]) -> float:
        rates = [self.seen.get(period, 0) / self.exposure[period] for period in periods] or [0]
        return median(rates) if all(rates) else fmean(rates)

    def _scatter(self, rates: Sequence[float]) -> float:
        """From the upper quartile, so that a few faults in the history do not hide the next."""
        expected = {period: rates[self._weekday(period)] * self.exposure[period] for period in self._usual}
        squares = sorted((self.seen.get(p, 0) - rows) ** 2 / rows for p, rows in expected.items() if rows) or [1]
        return max(squares[len(squares) * 3 // 4] / _UPPER_QUARTILE, _NO_SCATTER)

    def _weekday(self, period: int) -> int:
        return weekday_of(period) if self.daily else 0
