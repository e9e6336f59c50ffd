"""Measures what the SQL assumes of a table: its keys, its joins, and the values that its readers name.

Each join takes one query, and so does each key, with a second to date its repeats. Named values come from the scan.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from downwind.checks.freshness.naming import is_id_of
from downwind.checks.freshness.probing.measurement import Feed, Key, Lookup, TableMeasurement
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.watched.definition import is_rebuilt_whole
from downwind.checks.freshness.watched.readers import is_looked_up
from downwind.errors import WarehouseError
from downwind.report import Gap
from downwind.sql.assumptions import Join, Origin
from downwind.warehouse.history import ColumnSummary, together
from downwind.warehouse.keys import KeyPart, matches_by_day, surplus, surplus_by_day


def with_assumptions(it: TableMeasurement) -> TableMeasurement:
    if it.survey.relation is None:
        return it
    try:
        it = replace(it, named=_named(it))
        if it.table.rule("repeated-key").enabled:
            it = replace(it, keys=tuple(_measured(it, *key) for key in _keys(it).items()))
        if it.table.rule("broken-join").enabled:
            it = replace(it, joins=tuple(filter(None, (_lookup(it, join) for join in it.table.stated.assumed.joins))))
    except WarehouseError as error:
        gap = Gap(it.table.name, f"Its keys, joins and named values were not all checked. {error.message}", error.hint)
        return replace(it, doubts=(*it.doubts, gap))
    return it


def _named(it: TableMeasurement) -> dict[str, ColumnSummary]:
    """From its scan, or if it has had none, from one count."""
    assert it.survey.relation
    columns = list(dict.fromkeys(filter(None, (it.summed(each.column) for each in it.table.named))))
    if it.timeline and not it.totals:
        buckets = it.timeline.history.buckets
        return {column.name: together([bucket.columns[column.name] for bucket in buckets]) for column in columns}
    return dict((it.totals or it.survey.relation.totals(columns)).columns) if columns else {}


def _keys(it: TableMeasurement) -> dict[tuple[str, ...], str | None]:
    """Those that are declared, proven by its SQL, or unique in the table that it copies, each with its grounds.

    A table for which none is stated has the likeliest of its ids.
    """
    found: dict[tuple[str, ...], str | None] = {}
    for names, grounds in _stated_keys(it):
        key = tuple(sorted(filter(None, map(it.survey.column, names))))
        if names and len(key) == len(names):
            found.setdefault(key, grounds)
    ids = sorted(it.survey.ids, key=lambda name: not is_id_of(name, it.table.name))
    if not found and ids:
        found[(ids[0],)] = None
    # What a join looks up in a dimension need not be named like an id. If it is unique here, it must be in a copy.
    if not it.is_daily_feed:
        for name in it.survey.columns:
            if is_looked_up(it.table, (name,)):
                found.setdefault((name,), None)
    return found


def _stated_keys(it: TableMeasurement) -> Iterator[tuple[Sequence[str], str | None]]:
    table, branches = it.table, it.table.branches
    yield table.declared_key, "It is declared unique."
    if table.materialization != "view":  # which cannot differ from its SQL
        # Each run of an incremental model may add the same key again, by design.
        yield table.stated.assumed.key, "Its SQL makes it unique." if is_rebuilt_whole(table.asset) else None
    if len(branches) == 1 and not branches[0].adds:
        originals = {original: name for name in it.survey.columns if (original := it.original(name))}
        for parent in it.parents:
            for key in parent.keys:
                copies = [originals.get((parent, column), "") for column in key.columns]
                is_exact = all(branches[0].copied(name) for name in copies)
                # What was counted over some days only does not vouch for a whole table.
                is_vouched = not key.surplus and (key.days is None or _is_counted_by_day(it, tuple(copies)))
                if all(copies) and is_exact and is_vouched:
                    yield copies, f"It is unique in {parent.table.name}, whose rows it copies."


def _is_counted_by_day(it: TableMeasurement, key: tuple[str, ...]) -> bool:
    """A feed is checked over the days that are judged, unless a join may ask for any of its rows."""
    return it.is_daily_feed and not is_looked_up(it.table, key)


def _measured(it: TableMeasurement, key: tuple[str, ...], grounds: str | None) -> Key:
    assert it.survey.relation
    if not (it.timeline and _is_counted_by_day(it, key)):
        return Key(key, grounds, *surplus(it.survey.relation, key))
    if not grounds and any(_has_same_rows(feed, it.timeline.judged_from) for feed in it.feeds):
        return Key(key, grounds, 0, it.timeline.history.rows, {})
    probe = it.timeline.candidate.probe
    repeated, rows = surplus(probe.since(it.timeline.judged_from), key)
    return Key(key, grounds, repeated, rows, surplus_by_day(probe, key) if repeated else {})


def _has_same_rows(feed: Feed, since: date) -> bool:
    """As many on each day as an upstream table with no repeats. A doubled row would show, so no query is needed."""
    hop, keys = feed.hop, feed.source.keys
    days = range(since.toordinal(), hop.own.today.toordinal() + 1)
    is_unique = bool(keys) and not any(key.surplus for key in keys)
    return is_unique and hop.grain <= DAY and all(hop.seen[day] == hop.offered[day] for day in days)


def _lookup(it: TableMeasurement, join: Join) -> Lookup | None:
    """None unless one side is a feed, by whose days a change can be seen."""
    ends = [(source, side) for side in (join.left, join.right) if (source := it.parent(side[0].table))]
    if len(ends) < 2:
        return None
    if not join.is_outer:  # either side could be the left, so the busier feed is
        ends.sort(key=lambda end: -_feed_rows(end[0]))
    (left, left_side), (right, right_side) = ends
    left_key, right_key, other = _parts(left, left_side), _parts(right, right_side), right.survey.relation
    if not (left.timeline and left.is_daily_feed and left_key and right_key and other):
        return None
    probe = left.timeline.candidate.probe
    if probe.relation.warehouse is not other.warehouse:
        return None
    if len(it.intakes) == 1 and it.intakes[0].source is left:
        probe = probe.where(*it.intakes[0].branch.conditions)
    days = matches_by_day(probe, left_key, other, right_key)
    return Lookup(left, left_key, right, right_key, right_side[0].table in join.whole, days)


def _feed_rows(it: TableMeasurement) -> int:
    return it.timeline.history.rows if it.timeline and it.is_daily_feed else 0


def _parts(source: TableMeasurement, side: Sequence[Origin]) -> tuple[KeyPart, ...]:
    """Empty if the table lacks one of the columns."""
    parts = [KeyPart(name, part.respellings) for part in side if (name := source.survey.column(part.column))]
    return tuple(parts) if len(parts) == len(side) else ()
