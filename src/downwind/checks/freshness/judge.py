"""Gives each table its verdict, from upstream down."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from downwind.checks.freshness.choice import Upstream, believable, choose, reason
from downwind.checks.freshness.clock import age_of, read_clock
from downwind.checks.freshness.empty_loads import empty_loads
from downwind.checks.freshness.feeds import Sources, feeds_of, sources_of
from downwind.checks.freshness.grain import DAY
from downwind.checks.freshness.hop import HopLag
from downwind.checks.freshness.survey import Survey
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import Feed, Limit, TableVerdict
from downwind.report import Gap
from downwind.support.durations import parse_duration

# A small table that stopped long ago is a dimension that was filled over some days, not a feed.
_SMALL = 1000
_LONG_AGO = timedelta(days=365)


@dataclass
class Judge:
    """`replaying` says that `now` was given, so that rows after it are to be expected."""

    surveys: Mapping[WatchedTable, Survey]
    now: datetime
    threshold: timedelta
    max_age: timedelta | None
    replaying: bool
    _verdicts: dict[WatchedTable, TableVerdict] = field(default_factory=dict)

    @cached_property
    def _has_feeds(self) -> bool:
        timelines = (t for survey in self.surveys.values() for t in survey.timelines)
        return any(t.regular and t.recent and not t.looks_ahead for t in timelines)

    def verdicts(self) -> dict[WatchedTable, TableVerdict]:
        for table, survey in self.surveys.items():
            parents = [self._verdicts[parent] for parent in table.parents]
            blind = any(parent.state == "unchecked" or (parent.blind and not parent.timeline) for parent in parents)
            self._verdicts[table] = verdict = TableVerdict(table, survey, blind=blind, gap=survey.gap)
            if survey.gap:
                verdict.state = "unchecked"
            elif survey.empty:
                self._without_rows(verdict, parents)
            else:
                self._with_rows(verdict, sources_of(table, self._verdicts))
        return self._verdicts

    def _without_rows(self, verdict: TableVerdict, parents: list[TableVerdict]) -> None:
        table = verdict.table
        if table.settings.allow_empty:
            verdict.reason = "empty, which allow_empty permits"
            return
        verdict.state = "stale" if table.filter else "empty"
        verdict.root_cause = not any(p.stalled and (p.survey.empty or table.filter) for p in parents)
        if table.filter:
            verdict.notes.append(f"It has no rows where {table.filter}.")

    def _with_rows(self, verdict: TableVerdict, sources: Sources) -> None:
        verdict.rivals = believable(verdict.survey.timelines, self.replaying)
        if lost := _lost_column(verdict, sources):
            verdict.state = "unchecked"
            hint = f"Check what loads that column, or set `column` or `static` under {verdict.table.section}."
            verdict.gap = Gap(verdict.table.name, f"It has {lost} from upstream, but no times in it.", hint)
            return
        if not verdict.rivals:
            self._without_times(verdict, sources)
            return
        upstream = [Upstream(v.table.name, v.timeline, origins) for v, origins in sources.items() if v.timeline]
        verdict.timeline = timeline = choose(verdict.rivals, upstream)
        threshold = self._threshold(verdict.table)
        feeds = feeds_of(timeline, sources, threshold)
        verdict.feeds = [feed for feed in feeds if not feed.hop.is_dimension]
        if verdict.feeds:
            self._compare(verdict, threshold)
        elif not feeds:
            self._as_source(verdict, timeline)
        self._against_clock(verdict, is_source=not feeds)
        # A stamp that every run rewrites can show that a table is stale, but not that it is fresh.
        if verdict.state == "fresh" and verdict.timeline.rewritten and not verdict.table.has_own_limit:
            verdict.state, verdict.lag, verdict.advances = "static", None, False
        verdict.reason = reason(verdict.timeline, upstream)
        verdict.current = age_of(verdict.timeline, self.now) <= threshold

    def _without_times(self, verdict: TableVerdict, sources: Sources) -> None:
        table = verdict.table
        ahead = [t for t in verdict.survey.timelines if t.looks_ahead]
        verdict.reason = "set to static" if table.settings.static else "no event-time column"
        if table.settings.static:
            return
        if table.has_own_limit:
            problem = "It has a maximum age, but no event-time column was found."
        elif ahead and any(source.advances for source in sources):
            problem = f"Many values of {ahead[0].name} are in the future, so it was not taken for event time."
        else:
            return
        verdict.state = "unchecked"
        verdict.gap = Gap(table.name, problem, f"Set `column` or `static` under {table.section}.")

    def _as_source(self, verdict: TableVerdict, timeline: Timeline) -> None:
        """A history too thin to tell is taken for a feed only when there is no better one."""
        if timeline.candidate.configured or verdict.table.filter or timeline.rolling:
            verdict.advances = True
        elif timeline.looks_ahead and timeline.history.rows == len(timeline.history.days):  # a calendar
            verdict.advances = False
        elif timeline.regular:
            verdict.advances = not (self._was_seeded_once(timeline) and self._has_feeds)
        else:
            verdict.advances = timeline.recent and not self._has_feeds
        if verdict.blind:
            verdict.state = "unchecked"
            verdict.notes.append("Nothing upstream of it could be read.")
        elif verdict.advances:
            verdict.state = "fresh"

    def _was_seeded_once(self, timeline: Timeline) -> bool:
        return age_of(timeline, self.now) > _LONG_AGO and timeline.history.rows < _SMALL

    def _compare(self, verdict: TableVerdict, threshold: timedelta) -> None:
        assert verdict.timeline
        timeline, feeds = verdict.timeline, verdict.feeds
        verdict.advances = any(feed.source.advances for feed in feeds)
        late = [feed for feed in feeds if self._is_late(verdict, feed.hop, threshold)]
        goals = [(self._lag(timeline, goal := _goal_through(feed)), goal, feed) for feed in feeds]
        inherited = [feed for lag, goal, feed in goals if feed.source.stalled and lag > _allowed(goal, threshold)]
        # Small lags add up along a chain, and then no one hop is over the threshold.
        crept = [
            feed
            for _, goal, feed in goals
            if isinstance(goal, Timeline) and goal is not feed.hop.upstream and not feed.source.stalled
            if self._is_late(verdict, HopLag(timeline, goal, feed.hop.alike), threshold)
        ]
        lag, verdict.goal, _ = max(goals, key=lambda entry: entry[0])
        verdict.lag = max(lag, timedelta())
        if late or inherited or crept:
            verdict.state = "stale"
            held_back = any(feed not in late and feed.hop.lag >= -threshold for feed in inherited)
            if (late or crept) and not held_back:
                verdict.root_cause = True
                verdict.blamed = max(late or crept, key=lambda feed: feed.hop.lag)
        else:
            verdict.state = "fresh" if verdict.advances else "static"
            if lag > self.threshold or verdict.table.settings.threshold or timeline.grain > DAY:
                verdict.goal = None  # it is allowed its lag, so the tables after it are not charged with it
        by_hop = {feed.hop: feed for feed in feeds}
        verdict.empty_loads = {day: by_hop[hop] for day, hop in empty_loads(list(by_hop), self.now).items()}

    def _is_late(self, verdict: TableVerdict, hop: HopLag, threshold: timedelta) -> bool:
        """A table's own threshold is taken at its word; the general one yields to the table's habits."""
        if hop.lag <= threshold:
            return False
        excuse = None if verdict.table.settings.threshold else hop.excuse(threshold, self.now)
        if excuse and excuse not in verdict.notes:
            verdict.notes.append(excuse)
        return excuse is None

    def _against_clock(self, verdict: TableVerdict, is_source: bool) -> None:
        reading = read_clock(verdict, self.now, self._max_age_of(verdict) if is_source else None, self.threshold)
        if reading is None or verdict.stalled:
            return
        if reading.late:
            verdict.root_cause = not any(feed.source.stalled for feed in verdict.feeds)
            verdict.state, verdict.timeline, verdict.lag = "stale", reading.timeline, reading.age
            verdict.goal = verdict.blamed = reading.limit
        elif verdict.lag is None:
            verdict.state, verdict.timeline, verdict.lag = "fresh", reading.timeline, reading.age

    def _max_age_of(self, source: TableVerdict) -> timedelta | None:
        """A source that gains rows only now and then is held to it once its silence is unusual for it."""
        timeline = source.timeline
        assert timeline
        if source.advances or (timeline.overdue and not self._was_seeded_once(timeline)):
            return self.max_age
        if self.max_age is not None and age_of(timeline, self.now) > self.max_age and not source.table.has_own_limit:
            source.notes.append(f"To hold it against the clock, set max_age under {source.table.section}.")
        return None

    def _lag(self, timeline: Timeline, goal: Timeline | Limit) -> timedelta:
        return age_of(timeline, self.now) if isinstance(goal, Limit) else HopLag(timeline, goal, alike=False).lag

    def _threshold(self, table: WatchedTable) -> timedelta:
        return parse_duration(table.settings.threshold) if table.settings.threshold else self.threshold


def _lost_column(verdict: TableVerdict, sources: Sources) -> str | None:
    """Upstream's event time, if this table has that column and nothing better than a load stamp is left to go by."""
    if any(not timeline.rewritten for timeline in verdict.survey.timelines):
        return None
    read = {timeline.name for timeline in verdict.survey.timelines}
    events = {v.timeline.name.lower() for v in sources if v.advances and v.timeline and not v.timeline.is_stamp}
    return next((name for name in verdict.survey.columns if name.lower() in events and name not in read), None)


def _goal_through(feed: Feed) -> Timeline | Limit:
    """What upstream should keep up with, or where that says nothing about this table, upstream itself."""
    source = feed.source
    if source.goal and source.stalled:
        return source.goal
    comparable = isinstance(source.goal, Timeline) and source.timeline is feed.hop.upstream and source.lag
    return source.goal if source.goal and comparable else feed.hop.upstream


def _allowed(goal: Timeline | Limit, threshold: timedelta) -> timedelta:
    return goal.age if isinstance(goal, Limit) else threshold
