"""The one model of a share of each day's rows: those that lack a value, hold a stand-in, or find no row in a join.

A share is judged by its own steadiness. Days are pooled, so that a feed of a few rows a day can be judged too.

The ceiling is the usual share plus SIGMAS times the scatter between days that chance does not explain. The stretch that
is furthest over it is a rise if it has FEW_ROWS such rows, and odds past CHANCE for each day that was tried.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean, median
from typing import NamedTuple

from downwind.checks.freshness.baselines.expectation import learned_from
from downwind.checks.freshness.baselines.thresholds import (
    ACCIDENTS,
    CHANCE,
    FEW_ROWS,
    FEWEST_PERIODS,
    FORTNIGHT,
    LONG_HOLIDAY,
    NEGLIGIBLE,
    SELDOM,
    SIGMAS,
    TENFOLD,
)


class Rise(NamedTuple):
    """Days on which a share is far above the `usual`. It `is_new` if no earlier day came near it.

    It `is_gradual` if it grows towards the newest day, as it does for an outcome that takes time to be known.
    """

    days: list[date]
    share: float
    usual: float
    is_new: bool
    is_gradual: bool
    ongoing: bool

    @property
    def is_blip(self) -> bool:
        """One day that is over, and touched few of its rows: a foggy morning, or an hour's outage."""
        return len(self.days) == 1 and not self.ongoing and self.share < 1 / 2


@dataclass(frozen=True)
class Shares:
    """`counts` of the `rows` of each day, in order. The days from `recent` on are judged."""

    counts: Mapping[date, int]
    rows: Mapping[date, int]
    recent: date

    def percents(self) -> dict[date, float]:
        return {day: 100 * self.counts[day] / rows for day, rows in self.rows.items()}

    def latest_rise(self, least: float = NEGLIGIBLE) -> Rise | None:
        """Of those that add at least this share."""
        days = list(self.rows)
        older = learned_from(days, self.recent)
        judged = days[len(older) :]
        if len(older) < FEWEST_PERIODS or sum(self.counts[day] for day in judged) < FEW_ROWS:
            return None
        latest = None
        for spell in self._spells(judged, self._ceiling(older, least)):
            before = [day for day in days if day < spell[0] and not (latest and day in latest.days)]
            latest = self._rise(spell, before, least, tries=len(judged)) or latest
        return latest

    def _spells(self, days: Sequence[date], ceiling: float) -> Iterator[list[date]]:
        """The stretch that is furthest over the ceiling in all, and then any after it."""
        while days:
            most, best, excess, start = 0.0, slice(0), 0.0, 0
            for place, day in enumerate(days):
                if excess <= 0:
                    excess, start = 0, place
                excess += self.counts[day] - ceiling * self.rows[day]
                if excess > most:
                    most, best = excess, slice(start, place + 1)
            if not most:
                return
            spell, days = list(days[best]), days[best.stop :]
            # Too few rows have come since to show that it is over.
            if days and not self._differs(spell, days, 1 / CHANCE):
                spell, days = [*spell, *days], []
            yield spell

    def _rise(self, spell: list[date], before: list[date], least: float, tries: int) -> Rise | None:
        share = self._share(spell)
        if sum(self.counts[day] for day in spell) < FEW_ROWS or not self._differs(spell, before, tries / CHANCE):
            return None
        if share <= max(self._ceiling(before, least), self._share(before[-FORTNIGHT:]) + least):
            return None
        typical = median(self.rows[day] for day in before)
        worst = max(self.counts[day] / max(self.rows[day], typical) for day in before)
        if len(spell) <= LONG_HOLIDAY and share <= min(2 * worst, (1 + worst) / 2):  # it has had such days
            return None
        ongoing = spell[-1] == max(self.rows)
        return Rise(spell, share, self._share(before), share > TENFOLD * worst, self._grows(spell), ongoing)

    def _grows(self, spell: list[date]) -> bool:
        days = spell[1:] if len(spell) > LONG_HOLIDAY else spell  # a fault may begin late in its first day
        early, late = days[: len(days) // 2], days[len(days) // 2 :]
        if not early or spell[-1] != max(self.rows) or self._share(early) > 2 / 3 * self._share(late):
            return False
        # Where most of the newest day is affected, as is usual for an outcome, a hint of growth is enough.
        return self._differs(early, late, 1 / SELDOM if self._share(spell[-1:]) > 1 / 2 else 1 / CHANCE)

    def _ceiling(self, days: Sequence[date], least: float) -> float:
        """By how much the days differ beyond chance, but for an accident or two."""
        days = sorted(days, key=lambda day: self.counts[day])[:-ACCIDENTS]
        usual = self._share(days)
        excess = fmean((self._share([day]) - usual) ** 2 - usual * (1 - usual) / self.rows[day] for day in days)
        return usual + max(least, SIGMAS * math.sqrt(max(excess, 0)))

    def _differs(self, some: Sequence[date], others: Sequence[date], odds: float) -> bool:
        """Whether two shares fit these days better than one does, by these odds."""
        return self._fit(some) + self._fit(others) - self._fit([*some, *others]) > math.log(odds)

    def _fit(self, days: Sequence[date]) -> float:
        """The binomial log-likelihood."""
        share, rows = self._share(days), sum(self.rows[day] for day in days)
        return rows * sum(part * math.log(part) for part in (share, 1 - share) if part > 0)

    def _share(self, days: Iterable[date]) -> float:
        counts, rows = map(sum, zip(*((self.counts[day], self.rows[day]) for day in days), strict=True))
        return float(counts / rows)
