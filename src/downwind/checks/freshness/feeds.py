"""Which upstream tables a table is held against, and by which of their columns: like with like."""

from collections.abc import Mapping
from datetime import timedelta

from downwind.checks.freshness.choice import descends, is_counterpart
from downwind.checks.freshness.hop import HopLag
from downwind.checks.freshness.tables import Origins, WatchedTable
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import Feed, TableVerdict

Sources = dict[TableVerdict, Origins]


def sources_of(table: WatchedTable, verdicts: Mapping[WatchedTable, TableVerdict]) -> Sources:
    """The nearest upstream tables that have times. One that has none is looked past, unless another one advances."""
    found: Sources = {}
    level, seen = dict(table.parents), set(table.parents)
    while level:
        reached = {verdicts[parent]: origins for parent, origins in level.items()}
        found |= {verdict: origins for verdict, origins in reached.items() if verdict.timeline}
        content = any(verdict.advances for verdict in found)
        untimed = [v for v in reached if not v.timeline or (v.timeline.rewritten and not v.advances)]
        passed = [verdict for verdict in untimed if verdict.state != "static" or not content]
        level = {parent: {} for verdict in passed for parent in verdict.table.parents if parent not in seen}
        seen.update(level)
    return found


def feeds_of(timeline: Timeline, sources: Sources, threshold: timedelta) -> list[Feed]:
    every = [_feed(timeline, source, origins) for source, origins in sources.items()]
    feeds = [feed for feed in every if feed.source.advances and not feed.hop.upstream.rewritten]
    if not feeds:
        return _slow_feeds(every, threshold)
    traced = [feed for feed in feeds if descends(timeline, feed.hop.upstream, sources[feed.source])]
    events = [feed for feed in feeds if not feed.hop.upstream.is_stamp]
    return traced or [feed for feed in events if feed.hop.alike] or events or feeds


def _feed(timeline: Timeline, source: TableVerdict, origins: Origins) -> Feed:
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


def _slow_feeds(every: list[Feed], threshold: timedelta) -> list[Feed]:
    """A copy of a dimension must still get its rows. If it is level with one dimension, that is the one it copies."""
    followed = [f for f in every if (f.hop.alike and not f.hop.upstream.is_stamp) or f.hop.is_shown_to_follow]
    return [feed for feed in followed if abs(feed.hop.lag) <= threshold] or followed
