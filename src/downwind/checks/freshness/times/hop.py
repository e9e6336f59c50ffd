"""One table beside one that feeds it: how far it trails, and how many of upstream's rows it usually gets."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from statistics import median

from downwind.checks.freshness.baselines.expectation import Expectation
from downwind.checks.freshness.baselines.thresholds import CHANCE, FEW_ROWS, NIGHTLY_RUN, SELDOM
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.times.grain import DAY, ONE_DAY, WEEK, Grain
from downwind.checks.freshness.times.timeline import Timeline, without_ends
from downwind.warehouse.probes import HISTORY_DAYS


@dataclass(frozen=True)
class HopLag:
    """`alike` says that lineage or a shared name shows both columns to hold the same times."""

    own: Timeline
    upstream: Timeline
    alike: bool

    @cached_property
    def grain(self) -> Grain:
        return max(self.own.grain, self.upstream.grain)

    @cached_property
    def lag(self) -> timedelta:
        newest = self.upstream.newest
        if self.upstream.grain < DAY:
            newest = newest.astimezone(self.own.history.zone)
        return self.own.behind(newest, self.grain)

    @property
    def covered(self) -> datetime:
        """The last moment for which the table may hold upstream's rows."""
        newest = self.own.newest
        if self.upstream.grain >= DAY:
            newest = newest.replace(tzinfo=self.upstream.history.zone)
        return self.grain.start(newest, 1) - timedelta(microseconds=1)

    @cached_property
    def seen(self) -> Counter[int]:
        return self.own.rows_by_period(self.grain, self.own)

    @cached_property
    def offered(self) -> Counter[int]:
        return self.upstream.rows_by_period(self.grain, self.own)

    @cached_property
    def as_share(self) -> Expectation:
        """As in a copy or a subset: its rows follow the number of upstream's."""
        recent = self.grain.period(self.own.judged_from)
        span = self.own.comparable_days(self._shared) if self.grain < DAY else without_ends(self._shared)
        return Expectation(self.seen, self.offered, span, recent, daily=self.grain <= DAY)

    @cached_property
    def as_level(self) -> Expectation:
        """As in a rollup: it has about as many rows in any period in which upstream is busy."""
        least = SELDOM * median(self.offered.values())
        busy = {period: 1 for period, rows in self.offered.items() if rows >= least}
        if self._is_known_upstream:
            return replace(self.as_share, exposure=busy)
        calendar = range(min(self.seen), max(self.seen) + 1)
        return replace(self.as_share, exposure=dict.fromkeys(calendar, 1) | busy, span=without_ends(calendar))

    @cached_property
    def expectation(self) -> Expectation:
        """Whichever of the two fits its history better."""
        if not self._is_known_upstream:
            return self.as_level
        if self.as_share.is_copy:
            return self.as_share
        return min(self.as_level, self.as_share, key=lambda expectation: expectation.dispersion)

    def lacks_only_open_period(self, threshold: timedelta) -> bool:
        """Whether it is a weekly or coarser rollup that has all the periods which are over."""
        own = self.own
        return self.grain >= WEEK and own.now - self.grain.start(own.newest, 2) <= threshold and not self._cut_short

    def excuse(self, threshold: timedelta, takes_open_periods: bool) -> str | None:
        """Why a lag over the threshold is no stall, if it is none."""
        own, usual = self.own, self.expectation
        if self.lacks_only_open_period(threshold) and not takes_open_periods:
            return f"It goes by the {self.grain.name}, and the newest {self.grain.name} may not be closed yet."
        nightly = NIGHTLY_RUN if own.grain >= DAY and threshold >= ONE_DAY else timedelta()
        if own.now - self._waiting_since <= threshold + nightly:
            return "The rows that it lacks have only just arrived upstream."
        since = days_after(own.newest.date(), self.upstream.newest.date())
        if self.lag - ONE_DAY * sum(day.weekday() in usual.rest_days for day in since) <= threshold:
            return "It never has rows on these days of the week."
        quiet = sorted(period for period in self.offered if period > max(self.seen))[:-1]  # the last is not over
        if not usual.is_dependable and usual.chance_of_none(quiet) > CHANCE:
            return f"It has rows in only {usual.presence:.0%} of {max(self.grain, DAY).name}s, so a lull is usual."
        return None

    @cached_property
    def is_dimension(self) -> bool:
        """Whether the table gains rows so seldom that it cannot be said to follow upstream."""
        own = self.own
        if own.candidate.configured or own.candidate.role == ColumnRole.LOAD or own.regular:
            return False
        if len(self.seen) >= FEW_ROWS or len(self.expectation.span) >= FEW_ROWS:
            return self.expectation.presence < SELDOM
        offered = sum(self.offered[period] for period in self._shared)
        if own.grain < DAY and own.history.rows < FEW_ROWS and offered > FEW_ROWS / SELDOM:
            return True
        return self.lag > timedelta(HISTORY_DAYS) and own.name.lower() != self.upstream.name.lower()

    @property
    def is_shown_to_follow(self) -> bool:
        return len(self._shared) >= FEW_ROWS and self.expectation.is_dependable

    @property
    def _cut_short(self) -> bool:
        """Whether its newest period was not loaded to the end: it looks slack here, and was not upstream."""
        return self.own.ends_low and self.offered[max(self.seen)] > (1 - SELDOM) * median(self.offered.values())

    @property
    def _waiting_since(self) -> datetime:
        covered = self.covered
        if self.upstream.history.oldest > covered:  # upstream may have dropped rows that waited longer
            return covered
        return min((max(b.first, covered) for b in self.upstream.history.buckets if b.last > covered), default=covered)

    @cached_property
    def _shared(self) -> list[int]:
        """Upstream's periods during the table's own."""
        first, last = min(self.seen), max(self.seen)
        return sorted(period for period in self.offered if first <= period <= last)

    @property
    def _is_known_upstream(self) -> bool:
        return len(self._shared) >= (1 if self.alike and not self.upstream.regular else FEW_ROWS)


def days_after(after: date, until: date) -> list[date]:
    return [after + timedelta(number) for number in range(1, (until - after).days + 1)]
