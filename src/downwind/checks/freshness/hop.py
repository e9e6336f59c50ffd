"""One table beside one that feeds it: how far it trails, and whether that is usual for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from statistics import fmean, median

from downwind.checks.freshness.grain import DAY, WEEK, Grain
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.timeline import Timeline
from downwind.warehouse.probes import HISTORY_DAYS

RECENT_DAYS = 30
_BUSY = 5  # rows in a period, from which a period with none is no longer chance
_CHANCE = 0.002
_SLOW = 0.2
_ENOUGH_PERIODS = 5
_CLEAN_RECORD = 14
_NIGHTLY_RUN = timedelta(hours=6)
_DAY = timedelta(days=1)


def lag_behind(timeline: Timeline, moment: datetime, grain: Grain) -> timedelta:
    """Negative when the column is ahead."""
    own, other = grain.start(timeline.newest), grain.start(moment)
    return other.date() - own.date() if grain >= DAY else other.astimezone(UTC) - own.astimezone(UTC)


def days_among(weekdays: Collection[int], after: date, until: date) -> int:
    return sum((after + timedelta(n)).weekday() in weekdays for n in range(1, (until - after).days + 1))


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
        return lag_behind(self.own, newest, self.grain)

    @property
    def covered(self) -> datetime:
        """The last moment for which the table may hold upstream's rows."""
        newest = self.own.newest
        if self.upstream.grain >= DAY:
            newest = newest.replace(tzinfo=self.upstream.history.zone)
        return self.grain.start(newest, 1) - timedelta(microseconds=1)

    def excuse(self, threshold: timedelta, now: datetime) -> str | None:
        """Why a lag over the threshold is no stall, if it is none."""
        if self.grain >= WEEK and now - self.grain.start(self.own.newest, 2) <= threshold and not self._cut_short:
            return f"It goes by the {self.grain.name}, and the newest {self.grain.name} may not be closed yet."
        nightly = _NIGHTLY_RUN if self.own.grain == DAY and threshold >= _DAY else timedelta()
        if now - self._waiting_since <= threshold + nightly:
            return "The rows that it lacks have only just arrived upstream."
        idle = days_among(self.idle_weekdays, self.own.newest.date(), self.upstream.newest.date())
        if self.lag - timedelta(days=idle) <= threshold:
            return "It never has rows on these days of the week."
        quiet = sum(period > max(self._own) for period in self._upstream) - 1  # upstream's newest is not over
        if not self.dependable and (1 - self.presence) ** quiet > _CHANCE:
            return f"It has rows in only {self.presence:.0%} of {max(self.grain, DAY).name}s, so a lull is usual."
        return None

    @cached_property
    def is_dimension(self) -> bool:
        """Whether the table gains rows so seldom that it cannot be said to follow upstream."""
        if self.own.candidate.configured or self.own.candidate.role == ColumnRole.LOAD or self.own.regular:
            return False
        if len(self._own) >= _ENOUGH_PERIODS or len(self._span) >= _ENOUGH_PERIODS:
            return self.presence < _SLOW
        same_name = self.own.name.lower() == self.upstream.name.lower()
        offered = sum(self._upstream[period] for period in self._shared)
        few_of_many = self.own.grain < DAY and self.own.history.rows < _BUSY < offered / 4
        return few_of_many or (self.lag > timedelta(HISTORY_DAYS) and not same_name)

    @cached_property
    def idle_weekdays(self) -> frozenset[int]:
        """Days of the week on which upstream has rows and this table hardly ever does."""
        by_weekday: dict[int, list[bool]] = {}
        for period in self._span if self.grain <= DAY else ():
            by_weekday.setdefault(date.fromordinal(period).weekday(), []).append(period in self._own)
        idle = {day for day, seen in by_weekday.items() if len(seen) >= 2 and fmean(seen) <= _SLOW}
        rest = [present for day, seen in by_weekday.items() if day not in idle for present in seen]
        return frozenset(idle if rest and fmean(rest) >= 1 - _SLOW else ())

    @cached_property
    def expected(self) -> list[int]:
        """The periods, between its first and its newest, in which it could have had rows."""
        return [p for p in self._span if self.grain > DAY or date.fromordinal(p).weekday() not in self.idle_weekdays]

    @cached_property
    def presence(self) -> float:
        return sum(period in self._own for period in self.expected) / (len(self.expected) + 1)

    @cached_property
    def dependable(self) -> bool:
        """Whether a period with rows upstream all but always brings rows here."""
        missed = {period for period in self.expected if period not in self._own}
        busy = sorted(self._counts)[len(self._counts) // 5] >= _BUSY
        return self.are_rare(missed) and (busy or self._steady or self._mirrors)

    @property
    def is_shown_to_follow(self) -> bool:
        return len(self._shared) >= _ENOUGH_PERIODS and self.dependable

    def are_rare(self, periods: Collection[int]) -> bool:
        """Whether these are accidents and not the table's habit: they come in few runs, or end a clean record."""
        follows = zip(self.expected, [None, *self.expected], strict=False)
        runs = [period for period, before in follows if period in periods and before not in periods]
        recent = self.grain.period(self.own.candidate.probe.now.date() - timedelta(RECENT_DAYS))
        most = len(self.expected)
        few = len(periods) <= most / 2 and len(runs) <= max(1, most // 8)
        began_clean = most > _CLEAN_RECORD and not any(period in periods for period in self.expected[:_CLEAN_RECORD])
        return (few or began_clean) and sum(run < recent for run in runs) <= 2

    def should_have_rows(self, period: int) -> bool:
        """Not when upstream had only a trickle, which a filter or another zone's midnight may account for."""
        rows = self._upstream.get(period, 0)
        if self._mirrors or not rows:
            return rows > 0
        share = rows / median(self._upstream.values())
        return share >= 0.25 if self._steady else share * median(self._own.values()) >= _BUSY

    @cached_property
    def _own(self) -> dict[int, int]:
        return self._rows_by_period(self.own)

    @cached_property
    def _counts(self) -> list[int]:
        """Its rows in each whole period: the first and the newest are usually cut short."""
        counts = [self._own[period] for period in sorted(self._own)]
        return counts[1:-1] or counts

    @cached_property
    def _upstream(self) -> dict[int, int]:
        return self._rows_by_period(self.upstream)

    @property
    def _cut_short(self) -> bool:
        """Whether its newest period was not loaded to the end: it looks slack here, and was not upstream."""
        return self.own.ends_low and self._upstream.get(max(self._own), 0) > 0.75 * median(self._upstream.values())

    @property
    def _waiting_since(self) -> datetime:
        covered = self.covered
        if self.upstream.history.oldest > covered:  # upstream may have dropped rows that waited longer
            return covered
        return min((max(b.first, covered) for b in self.upstream.history.buckets if b.last > covered), default=covered)

    @cached_property
    def _shared(self) -> list[int]:
        first, last = min(self._own), max(self._own)
        return sorted(period for period in self._upstream if first <= period <= last)

    @cached_property
    def _span(self) -> list[int]:
        """Upstream's periods during the table's own; the calendar's, where too little of upstream's is known."""
        enough = len(self._shared) >= (1 if self.alike and not self.upstream.regular else _ENOUGH_PERIODS)
        return self._shared if enough else list(range(min(self._own), max(self._own) + 1))

    @cached_property
    def _steady(self) -> bool:
        """As in a rollup: the count of rows varies much less than that of chance events would."""
        mean = fmean(self._counts)
        return fmean((count - mean) ** 2 for count in self._counts) <= mean / 2

    @cached_property
    def _mirrors(self) -> bool:
        """As in a copy: it has as many rows as upstream."""
        same = sum(self._own.get(period) == self._upstream[period] for period in self._shared)
        return same > 0.75 * len(self._shared)

    def _rows_by_period(self, timeline: Timeline) -> dict[int, int]:
        rows: dict[int, int] = {}
        for day, bucket in timeline.days_for(self.own).items():
            period = self.grain.period(day)
            rows[period] = rows.get(period, 0) + bucket.rows
        return rows
