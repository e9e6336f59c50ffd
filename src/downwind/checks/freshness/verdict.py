"""Whether a table's newest row is as new as it should be: against upstream, a stated limit, or its own history."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from downwind.checks.freshness.baselines.thresholds import ACCIDENTS, CHANCE, FEWEST_PERIODS, LONG_HOLIDAY
from downwind.checks.freshness.limits import Limit, Reading, reading_of, readings_of
from downwind.checks.freshness.probing.measurement import Feed, TableMeasurement
from downwind.checks.freshness.times.grain import DAY, ONE_DAY
from downwind.checks.freshness.times.hop import HopLag
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.checks.freshness.wording import length
from downwind.report import Gap
from downwind.report.freshness import State
from downwind.support.words import count


@dataclass(frozen=True, eq=False)
class TableVerdict:
    """`goal` is what the table should keep up with: a column further upstream, or the clock. `blamed` is what a root
    cause fell behind. `timeline` is the column that decided. `on_schedule` says that a source keeps to its history.
    """

    measurement: TableMeasurement
    state: State
    timeline: Timeline | None = None
    goal: Timeline | Limit | None = None
    lag: timedelta | None = None
    root_cause: bool = False
    blamed: Feed | Limit | None = None
    adds_to_a_stall: bool = False
    on_schedule: bool = False
    gap: Gap | None = None
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> WatchedTable:
        return self.measurement.table

    @property
    def stalled(self) -> bool:
        return self.state in ("stale", "empty")

    @property
    def measured(self) -> bool:
        return self.stalled or self.lag is not None or self.on_schedule

    @property
    def current(self) -> bool:
        return self.timeline is not None and self.timeline.age <= self.measurement.threshold

    def noting(self, *notes: str) -> "TableVerdict":
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))


@dataclass(frozen=True)
class Judge:
    """`threshold` and `max_age` are the general ones. `upstream` has the verdicts on all that feeds a table."""

    now: datetime
    threshold: timedelta
    max_age: timedelta | None
    upstream: Mapping[WatchedTable, TableVerdict]

    def verdict(self, it: TableMeasurement) -> TableVerdict:
        if it.gap:
            return TableVerdict(it, "unchecked", gap=it.gap)
        if it.survey.empty:
            return self._without_rows(it)
        verdict = self._against_clock(self._against_upstream(it) if it.feeds else _alone(it))
        # A stamp that every run rewrites can show that a table is stale, but not that it is fresh.
        if verdict.state == "fresh" and verdict.timeline and verdict.timeline.rewritten and not it.table.has_own_limit:
            return replace(verdict, state="static", lag=None)
        return verdict

    def _without_rows(self, it: TableMeasurement) -> TableVerdict:
        table = it.table
        if table.settings.allow_empty:
            return TableVerdict(it, "static")
        inherited = any(self._is_stalled(parent) and (parent.survey.empty or table.filter) for parent in it.parents)
        if table.filter:
            return TableVerdict(it, "stale", root_cause=not inherited).noting(f"It has no rows where {table.filter}.")
        return TableVerdict(it, "empty", root_cause=not inherited)

    def _against_upstream(self, it: TableMeasurement) -> TableVerdict:
        timeline, threshold, notes = it.timeline, it.threshold, []
        assert timeline

        def is_late(hop: HopLag) -> bool:
            """A table's own threshold is taken at its word; the general one yields to the table's habits."""
            if hop.lag <= threshold or it.table.settings.threshold:
                return hop.lag > threshold
            if excuse := hop.excuse(threshold, it.table.stated.takes_open_periods) or _between_batches(it):
                notes.append(excuse)
            return not excuse

        goals = {feed: self._goal_through(feed) for feed in it.feeds}
        lags = {feed: _lag(timeline, goal) for feed, goal in goals.items()}
        late = [feed for feed in it.feeds if is_late(feed.hop)]
        inherited = [
            feed for feed in it.feeds if self._is_stalled(feed.source) and lags[feed] > _allowed(goals[feed], it)
        ]
        # Small lags add up along a chain, and then no one hop is over the threshold.
        accumulated = [
            feed
            for feed, goal in goals.items()
            if isinstance(goal, Timeline) and goal is not feed.hop.upstream and not self._is_stalled(feed.source)
            if is_late(replace(feed.hop, upstream=goal))
        ]
        notes += [_nothing_passes(feed) for feed in it.feeds if _is_filtered_out(feed, threshold)]
        furthest = max(lags, key=lags.__getitem__)
        verdict = TableVerdict(it, "stale", timeline, goals[furthest], max(lags[furthest], timedelta())).noting(*notes)
        held_back = any(feed not in late and feed.hop.lag >= -threshold for feed in inherited)
        if (late or accumulated) and not held_back:
            blamed = max(late or accumulated, key=lambda feed: feed.hop.lag)
            return replace(verdict, root_cause=True, blamed=blamed, adds_to_a_stall=self._is_stalled(blamed.source))
        if inherited:
            return verdict
        # Where it is allowed its lag, the tables after it are not charged with it.
        is_allowed = lags[furthest] > self.threshold or it.table.settings.threshold or timeline.grain > DAY
        return replace(verdict, state="fresh" if it.advances else "static", goal=None if is_allowed else verdict.goal)

    def _goal_through(self, feed: Feed) -> Timeline | Limit:
        """Upstream's own goal if this table can be compared with that, else upstream itself."""
        source = self.upstream[feed.source.table]
        comparable = isinstance(source.goal, Timeline) and source.timeline is feed.hop.upstream and source.lag
        return source.goal if source.goal and (source.stalled or comparable) else feed.hop.upstream

    def _against_clock(self, verdict: TableVerdict) -> TableVerdict:
        it = verdict.measurement
        if verdict.stalled:
            return verdict
        readings = list(readings_of(it, self.now, self.max_age, self.threshold))
        if not readings:
            return self._without_limit(verdict) if it.is_source else verdict
        if late := next((reading for reading in readings if reading.late), None):
            return self._past(verdict, late)
        if verdict.lag is not None:
            return verdict
        return replace(verdict, state="fresh", timeline=readings[0].timeline, lag=readings[0].age)

    def _past(self, verdict: TableVerdict, reading: Reading) -> TableVerdict:
        is_root = not any(self._is_stalled(feed.source) for feed in verdict.measurement.feeds)
        timeline, limit, age, _ = reading
        return replace(verdict, state="stale", root_cause=is_root, timeline=timeline, lag=age, goal=limit, blamed=limit)

    def _without_limit(self, verdict: TableVerdict) -> TableVerdict:
        """A source for which nobody has set a limit is held to its own history."""
        it, timeline = verdict.measurement, verdict.timeline
        assert timeline
        hint = f"To hold it against the clock, set max_age under {it.table.section}."
        if verdict.state != "fresh":
            is_old = verdict.state == "static" and self.max_age is not None and timeline.age > self.max_age
            return verdict.noting(hint) if is_old else verdict
        period = max(timeline.grain, DAY)
        if (known := len(timeline.habit.seen)) < FEWEST_PERIODS:
            reason = (
                f"It has rows for only {count(known, period.name)}, which is too little history to judge it by. "
                f"Its newest row is {length(timeline.age)} old."
            )
            return replace(verdict, state="unchecked", gap=Gap(it.table.name, reason, hint))
        usual = timeline.expectation(it.table.holidays)
        missed = [each for each in timeline.silent_periods if usual.rows(each)]
        # The last period's rows may come with the next night's load, or as late as they usually do.
        wait = timedelta(days=timeline.lateness.days if timeline.lateness else 0, hours=period.hours)
        limit = Limit(it.threshold + wait, f"it usually gains some every {period.name}")
        reading = reading_of(it, timeline, limit, usual.rest_days)
        if period > DAY:
            reading = reading._replace(late=self.now - period.start(timeline.newest, 3) > it.threshold)
        if not (reading.late and missed and timeline.overdue):
            return replace(verdict, on_schedule=True)
        if excuse := _between_batches(it):
            return replace(verdict, on_schedule=True).noting(excuse)
        if usual.rest_days:
            caveat = "A holiday could explain it." if len(missed) < LONG_HOLIDAY else None
            reading = reading._replace(limit=Limit(limit.age, "it usually gains some every working day", caveat))
        if not usual.is_dependable and usual.chance_of_none(missed) > CHANCE**2:  # until it has lasted twice as long
            reading = reading._replace(limit=reading.limit._replace(caveat="It has had quiet days before."))
        return self._past(verdict, reading)

    def _is_stalled(self, source: TableMeasurement) -> bool:
        return self.upstream[source.table].stalled


def _alone(it: TableMeasurement) -> TableVerdict:
    if it.unread:
        return TableVerdict(it, "unchecked", it.timeline).noting("Nothing upstream of it could be read.")
    return TableVerdict(it, "fresh" if it.advances else "static", it.timeline)


def _is_filtered_out(feed: Feed, threshold: timedelta) -> bool:
    taken, source = feed.hop.upstream, feed.source
    return taken not in source.rivals and any(
        t.name == taken.name and taken.age - t.age > threshold for t in source.rivals
    )


def _nothing_passes(feed: Feed) -> str:
    return f"No row of {feed.source.table.name} after {feed.hop.upstream.newest.date()} passes its own filter."


def _between_batches(it: TableMeasurement) -> str | None:
    """Why a table's newest event is old, if its load stamps show batches and the next one is not yet due."""
    loads, events = it.survey.loads, it.timeline
    if not (loads and events) or loads is events or len(days := sorted(loads.history.days)) <= ACCIDENTS:
        return None
    cadence = median((later - day).days for day, later in pairwise(days)) * ONE_DAY
    is_due = loads.now - loads.newest > cadence + it.threshold
    brought_rows = loads.newest - events.newest <= it.threshold + ONE_DAY
    if is_due or not brought_rows:
        return None
    return f"By {loads.name} it is loaded every {length(cadence).removeprefix('1 ')}, and the next load is not overdue."


def _lag(timeline: Timeline, goal: Timeline | Limit) -> timedelta:
    return timeline.age if isinstance(goal, Limit) else HopLag(timeline, goal, alike=False).lag


def _allowed(goal: Timeline | Limit, it: TableMeasurement) -> timedelta:
    return goal.age if isinstance(goal, Limit) else it.threshold
