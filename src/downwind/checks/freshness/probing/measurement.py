"""All that the warehouses say about a table and what feeds it. Nothing here judges, and nothing alters it later."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from downwind.checks.freshness.baselines.thresholds import LONG_AGO
from downwind.checks.freshness.probing.survey import Survey, Surveyor
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.times.hop import HopLag
from downwind.checks.freshness.times.time_column import (
    UpstreamTime,
    believable,
    choose,
    descends,
    is_counterpart,
    reason,
)
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.watched.branches import Branch, spelled
from downwind.checks.freshness.watched.tables import Origins, WatchedTable
from downwind.errors import WarehouseError
from downwind.pipeline import Run
from downwind.report import Gap
from downwind.support.durations import parse_duration
from downwind.support.graphs import levels
from downwind.support.progress import progress
from downwind.support.threads import thread_pool
from downwind.warehouse.history import ColumnSummary, TableTotals
from downwind.warehouse.keys import KeyPart, Matches
from downwind.warehouse.summaries import SummedColumn

Segments = Mapping[object, Mapping[date, int]]

# A small table that stopped long ago is a dimension that was filled over some days, not a feed.
_SMALL = 1000
SEGMENTED_COLUMNS = 3  # each costs a scan
_DAY_OF = (exp.Cast, exp.Date, exp.TsOrDsToDate, exp.DateTrunc, exp.TimestampTrunc)


class Feed(NamedTuple):
    """An upstream table that this one is compared with."""

    source: "TableMeasurement"
    hop: HopLag


class Intake(NamedTuple):
    """The rows of an upstream table that one branch of the SQL takes: by day, or for a dimension, in all."""

    source: "TableMeasurement"
    branch: Branch
    timeline: Timeline | None = None
    totals: TableTotals | None = None


class Key(NamedTuple):
    """Columns that should be unique, and how many of the `rows` repeat one. `days` has those of a feed, by day.

    `grounds` say why it must be unique; with none, only its name and its history suggest it.
    """

    columns: tuple[str, ...]
    grounds: str | None
    surplus: int
    rows: int
    days: Mapping[date, int] | None = None


class Lookup(NamedTuple):
    """A join in a table's SQL, by the days of its left side. With `takes_all`, each row that is found adds one."""

    left: "TableMeasurement"
    left_key: tuple[KeyPart, ...]
    right: "TableMeasurement"
    right_key: tuple[KeyPart, ...]
    takes_all: bool
    days: Mapping[date, Matches]


@dataclass(frozen=True, eq=False)
class TableMeasurement:
    """`rivals` are all its believable time columns, `timeline` being the chosen one. `advances` is false for a
    dimension. `is_source` says that nothing upstream has times to compare with, and `blind` that some of what feeds
    it could not be read. `intakes` are all the branches of its SQL, or none. `named` sums up the columns in which
    readers name values.
    """

    table: WatchedTable
    survey: Survey
    threshold: timedelta
    parents: tuple["TableMeasurement", ...]
    blind: bool
    gap: Gap | None = None
    doubts: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    rivals: tuple[Timeline, ...] = ()
    timeline: Timeline | None = None
    reason: str | None = None
    advances: bool = False
    is_source: bool = False
    feeds: tuple[Feed, ...] = ()
    intakes: tuple[Intake, ...] = ()
    totals: TableTotals | None = None
    segments: Mapping[str, Segments] = field(default_factory=dict)
    keys: tuple[Key, ...] = ()
    joins: tuple[Lookup, ...] = ()
    named: Mapping[str, ColumnSummary] = field(default_factory=dict)

    @property
    def unread(self) -> bool:
        return bool(self.gap) or (self.blind and self.is_source)

    @property
    def watched(self) -> list[str]:
        """The columns on the way to a model."""
        return [column.name for column in self.survey.summed if self.table.is_needed(column.name)]

    @cached_property
    def is_updated(self) -> bool:
        """Whether its rows are altered after they arrive, as a column such as `updated_at` shows."""
        return self.survey.has_change_stamp or any(parent.is_updated for parent in self.parents if not self.is_source)

    def summed(self, column: str) -> SummedColumn | None:
        return next((each for each in self.survey.summed if each.name.lower() == column.lower()), None)

    def parent(self, name: str) -> "TableMeasurement | None":
        """The one that its SQL means by a dotted name."""
        table = self.table.parent(name)
        return next((parent for parent in self.parents if parent.table is table), None)

    def original(self, column: str) -> tuple["TableMeasurement", str] | None:
        """The upstream column that one of its own copies, as that table spells it."""
        origin = self.table.stated.assumed.origin(column)
        parent = self.parent(origin.table) if origin else None
        name = parent.survey.column(origin.column) if origin and parent else None
        return (parent, name) if parent and name else None

    @property
    def is_daily_feed(self) -> bool:
        timeline = self.timeline
        return bool(timeline and self.advances and timeline.grain <= DAY and not timeline.rewritten)

    @property
    def was_seeded_once(self) -> bool:
        return bool(self.timeline and self.timeline.age > LONG_AGO and self.timeline.history.rows < _SMALL)


_Sources = dict[TableMeasurement, Origins]


def measure_tables(
    tables: Sequence[WatchedTable],
    surveyor: Surveyor,
    run: Run,
    threshold: timedelta,
    replaying: bool,
    further: Callable[[TableMeasurement], TableMeasurement],
) -> list[TableMeasurement]:
    """Each table is surveyed by itself, and then, from upstream down, set beside those that feed it.

    `further` adds to each measurement before those of its readers are taken.
    """
    surveys: dict[WatchedTable, Survey] = {}
    with thread_pool(run.config.freshness.concurrency) as pool, progress("Probing tables", len(tables)) as advance:
        for table, survey in zip(tables, pool.map(surveyor.survey, tables), strict=True):
            surveys[table] = survey
            advance(1)
    has_feeds = any(t.regular and t.recent and not t.looks_ahead for s in surveys.values() for t in s.timelines)
    done: dict[WatchedTable, TableMeasurement] = {}

    def measure(table: WatchedTable) -> TableMeasurement:
        parents, survey = tuple(done[parent] for parent in table.parents), surveys[table]
        blind = any(parent.unread or (parent.blind and not parent.timeline) for parent in parents)
        own = parse_duration(table.settings.threshold) if table.settings.threshold else threshold
        it = TableMeasurement(table, survey, own, parents, blind, survey.gap, survey.doubts)
        if survey.gap or survey.empty:
            return it
        it = _timed(it, replaying, has_feeds)
        return it if it.gap else further(_with_segments(_with_intakes(it, run)))

    with thread_pool(run.config.freshness.concurrency) as pool:
        for level in levels({table: table.children for table in tables}):
            done |= dict(zip(level, pool.map(measure, level), strict=True))
    return [done[table] for table in tables]


def _timed(it: TableMeasurement, replaying: bool, has_feeds: bool) -> TableMeasurement:
    """With its event time, and the upstream columns that this is compared with."""
    sources, rivals = _sources_of(it), believable(it.survey.timelines, replaying)
    if gap := _lacks_time(it, sources, rivals):
        return replace(it, gap=gap)
    if not rivals:
        return replace(it, reason="set to static" if it.table.settings.static else "no event-time column")
    upstream = [UpstreamTime(s.table.name, s.timeline, origins) for s, origins in sources.items() if s.timeline]
    timeline = choose(_without_outrun(rivals, it), upstream)
    offered = _feeds_of(timeline, sources, it.threshold)
    feeds = tuple(feed for feed in offered if not feed.hop.is_dimension)
    it = replace(it, rivals=tuple(rivals), timeline=timeline, reason=reason(timeline, upstream), feeds=feeds)
    advances = any(feed.source.advances for feed in feeds) if offered else _is_a_feed(it, timeline, has_feeds)
    if timeline.rewritten and not it.table.has_own_limit:
        advances = advances and any(feed.hop.lag > it.threshold for feed in feeds)
    return replace(it, is_source=not offered, advances=advances)


def _without_outrun(rivals: Sequence[Timeline], it: TableMeasurement) -> list[Timeline]:
    """A customer's first order stands still while no customer is new. The last order shows that rows still arrive."""
    newest, spans = {each.name.lower(): each.newest for each in rivals}, it.table.stated.spans
    return [t for t in rivals if newest.get(spans.get(t.name.lower(), ""), t.newest) - t.newest <= it.threshold]


def _is_a_feed(source: TableMeasurement, timeline: Timeline, has_feeds: bool) -> bool:
    """A history too thin to tell is taken for a feed only when there is no better one."""
    if timeline.candidate.configured or source.table.filter or timeline.rolling:
        return True
    if timeline.looks_ahead and timeline.history.rows == len(timeline.history.days):  # a calendar
        return False
    if timeline.regular:
        return not (source.was_seeded_once and has_feeds)
    return timeline.recent and not has_feeds


def _lacks_time(it: TableMeasurement, sources: _Sources, rivals: Sequence[Timeline]) -> Gap | None:
    """Where a table has no event time and evidently should."""
    table, timelines = it.table, it.survey.timelines
    if all(timeline.rewritten for timeline in timelines):
        events = {s.timeline.name.lower() for s in sources if s.advances and s.timeline and not s.timeline.is_stamp}
        read = {timeline.name for timeline in timelines}
        if lost := [name for name in it.survey.columns if name.lower() in events and name not in read]:
            hint = f"Check what loads that column, or set `column` or `static` under {table.section}."
            return Gap(table.name, f"It has {lost[0]} from upstream, but no times in it.", hint)
    if rivals or table.settings.static:
        return None
    hint = f"Set `column` or `static` under {table.section}."
    if table.has_own_limit and not it.survey.loaded_at:
        return Gap(table.name, "It has a maximum age, but no event-time column was found.", hint)
    ahead = [timeline.name for timeline in timelines if timeline.looks_ahead]
    if ahead and any(source.advances for source in sources):
        return Gap(
            table.name, f"Many values of {ahead[0]} are in the future, so it was not taken for event time.", hint
        )
    return None


def _sources_of(it: TableMeasurement) -> _Sources:
    """The nearest upstream tables that have times. One that has none is looked past, unless another one advances."""
    found: _Sources = {}
    level = {parent: it.table.parents[parent.table] for parent in it.parents}
    seen = set(level)
    while level:
        found |= {source: origins for source, origins in level.items() if source.timeline}
        has_feed = any(source.advances for source in found)
        untimed = [s for s in level if not s.timeline or (s.timeline.rewritten and not s.advances)]
        passed = [source for source in untimed if source.unread or source.survey.empty or not has_feed]
        level = {parent: {} for source in passed for parent in source.parents if parent not in seen}
        seen.update(level)
    return found


def _feeds_of(timeline: Timeline, sources: _Sources, threshold: timedelta) -> list[Feed]:
    """Like is compared with like: by column lineage if there is any, else by name, else with every event time."""
    every = [_feed(timeline, source, origins) for source, origins in sources.items()]
    feeds = [feed for feed in every if feed.source.advances and not feed.hop.upstream.rewritten]
    if not feeds:
        # A copy of a dimension must still get its rows. If it is level with one dimension, that is the one it copies.
        followed = [f for f in every if (f.hop.alike and not f.hop.upstream.is_stamp) or f.hop.is_shown_to_follow]
        return [feed for feed in followed if abs(feed.hop.lag) <= threshold] or followed
    traced = [feed for feed in feeds if descends(timeline, feed.hop.upstream, sources[feed.source])]
    events = [feed for feed in feeds if not feed.hop.upstream.is_stamp]
    return traced or [feed for feed in events if feed.hop.alike] or events or feeds


def _feed(timeline: Timeline, source: TableMeasurement, origins: Origins) -> Feed:
    def unlikeness(other: Timeline) -> tuple[bool, ...]:
        return (
            other.rewritten,
            source.advances and not other.regular and other is not source.timeline,
            not descends(timeline, other, origins),
            not is_counterpart(timeline, other, origins),
            other.is_stamp and not timeline.is_stamp,
            other is not source.timeline,
        )

    upstream = min(source.rivals, key=unlikeness)
    return Feed(source, HopLag(timeline, upstream, is_counterpart(timeline, upstream, origins)))


def _with_intakes(it: TableMeasurement, run: Run) -> TableMeasurement:
    """With the upstream rows that its SQL takes, which then stand for upstream in its feeds."""
    relation, timed_by = it.survey.relation, it.timeline.name if it.timeline else ""
    branches = it.table.stated.branches(lambda name: each.survey.columns if (each := it.parent(name)) else (), timed_by)
    sources = [source for branch in branches if (source := _source_of(branch, it))]
    if not (relation and branches) or len(sources) < len(branches):
        return it
    dialect = relation.warehouse.dialect
    intakes = [Intake(s, b.over(s.survey.columns, run.now, dialect)) for s, b in zip(sources, branches, strict=True)]
    if any(source.table.filter != it.table.filter for source in sources):  # they were not read alike
        intakes = [each._replace(branch=replace(each.branch, loses=True, adds=True)) for each in intakes]
    try:
        if it.feeds and it.advances:
            return _by_day(it, intakes)
        if any(each.branch.loses for each in intakes):
            return it
        counted = tuple(each._replace(totals=_totals(each)) for each in intakes)
        return replace(it, intakes=counted, totals=relation.totals(it.survey.summed))
    except WarehouseError as error:
        return replace(
            it, notes=(*it.notes, f"Its filters could not be run on the tables that it reads. {error.message}")
        )


def _source_of(branch: Branch, it: TableMeasurement) -> TableMeasurement | None:
    source = it.parent(branch.table)
    if source is None or source.survey.empty:
        return None
    here, there = it.survey.relation, source.survey.relation
    return source if here and there and here.warehouse.dialect == there.warehouse.dialect else None


def _totals(intake: Intake) -> TableTotals:
    survey = intake.source.survey
    if intake.source.totals and not intake.branch.conditions:
        return intake.source.totals
    assert survey.relation
    return survey.relation.where(*intake.branch.conditions).totals(survey.summed)


def _by_day(it: TableMeasurement, branches: list[Intake]) -> TableMeasurement:
    own = it.timeline
    assert own
    intakes = [_timed_like(own, intake, it.feeds) for intake in branches]
    # Rows later than any that the SQL takes show that other SQL, or other variables, built the table.
    if any(not each.timeline or (each.branch.conditions and _outruns(own, each.timeline, it)) for each in intakes):
        return it
    feeds = []
    for feed in it.feeds:
        taken = [each.timeline for each in intakes if each.source is feed.source and each.timeline]
        feeds.append(Feed(feed.source, replace(feed.hop, upstream=taken[0])) if len(taken) == 1 else feed)
    return replace(it, intakes=tuple(intakes), feeds=tuple(feeds))


def _outruns(own: Timeline, taken: Timeline, it: TableMeasurement) -> bool:
    return len(it.table.branches) == 1 and HopLag(own, taken, alike=True).lag < -max(it.threshold, timedelta(1))


def _timed_like(own: Timeline, intake: Intake, feeds: Sequence[Feed]) -> Intake:
    """Upstream is scanned again only if the SQL filters it, or cuts its days in another way."""
    source, branch = intake.source, intake.branch
    written = branch.value(own.name)
    value = spelled(written, source.survey.columns) if written else None
    inputs = {column.name for column in value.find_all(exp.Column)} if value else set()
    base = next((timeline for timeline in source.rivals if {timeline.name} == inputs), None)
    if base is None:
        base = next((feed.hop.upstream for feed in feeds if feed.source is source), None)
        intake = intake._replace(branch=(branch := replace(branch, loses=True, adds=True)))
    if base is None or base.rewritten:
        return intake
    probe = base.candidate.probe
    if value and not branch.loses and not _keeps_the_day(value, own):
        probe = probe.through(value, own.candidate.probe.spelling)
    if branch.conditions:
        probe = probe.where(*branch.conditions)
    if probe is base.candidate.probe:
        return intake._replace(timeline=base)
    history = probe.history()
    return intake._replace(
        timeline=Timeline(replace(base.candidate, probe=probe), history) if history.buckets else None
    )


def _keeps_the_day(value: exp.Expr, own: Timeline) -> bool:
    is_cut = isinstance(value, _DAY_OF) and isinstance(value.this.unnest(), exp.Column) and own.grain <= DAY
    return isinstance(value, exp.Column) or (is_cut and not value.args.get("zone"))


def _with_segments(it: TableMeasurement) -> TableMeasurement:
    if not (it.timeline and it.is_source and it.is_daily_feed and it.table.rule("missing-segment").enabled):
        return it
    ignored = it.table.ignored_by("missing-segment")
    columns = [name for name in it.survey.segmenting if it.table.is_needed(name) and name.lower() not in ignored]
    try:
        return replace(it, segments={c: it.timeline.candidate.probe.segments(c) for c in columns[:SEGMENTED_COLUMNS]})
    except WarehouseError as error:
        gap = Gap(it.table.name, f"Its segments were not counted. {error.message}", error.hint)
        return replace(it, doubts=(*it.doubts, gap))
