"""How many rows have not arrived, and what they are worth."""

from typing import NamedTuple

from downwind.checks.freshness.verdict import Feed, TableVerdict


class Shortfall(NamedTuple):
    """Rows of the upstream table `source`, and their sum over its `column`."""

    source: str
    rows: int
    column: str | None
    value: float | None


def since_stall(feed: Feed) -> Shortfall:
    """One more query, for the rows upstream that are later than any here."""
    return _shortfall(feed, *feed.hop.upstream.candidate.probe.tally(feed.hop.covered))


def on_empty_days(verdict: TableVerdict) -> Shortfall:
    feed = next(iter(verdict.empty_loads.values()))
    days = feed.hop.upstream.days_for(feed.hop.own)
    buckets = [days[day] for day in verdict.empty_loads if day in days]
    return _shortfall(feed, sum(bucket.rows for bucket in buckets), sum(bucket.value for bucket in buckets))


def _shortfall(feed: Feed, rows: int, value: float) -> Shortfall:
    column = feed.hop.upstream.candidate.probe.value
    return Shortfall(feed.source.table.name, rows, column, round(value, 2) if column else None)
