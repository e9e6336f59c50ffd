"""A join that stops matching, or starts to find several rows. The side that changed is blamed, where it changed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

from downwind.checks.freshness.baselines.shares import Rise, Shares
from downwind.checks.freshness.baselines.thresholds import FEWEST_PERIODS, NEGLIGIBLE, SELDOM, SETTLING
from downwind.checks.freshness.naming import is_id_of
from downwind.checks.freshness.probing.measurement import Lookup, TableMeasurement
from downwind.checks.freshness.rules.faults import Blame, Damage, Series, TableFault, is_news
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.checks.freshness.wording import percent, when
from downwind.support.words import listing
from downwind.warehouse.history import ColumnSummary, together
from downwind.warehouse.keys import KeyPart, repeats_query, unmatched_query

_Place = tuple[TableMeasurement, tuple[str, ...]]  # a table, and the columns of a key in it


def broken_join(verdicts: Sequence[TableVerdict], damage: Mapping[WatchedTable, Collection[Damage]]) -> Iterator[Blame]:
    for reader in (verdict.measurement for verdict in verdicts):
        ignored = reader.table.ignored_by("broken-join")
        least = reader.table.rule("broken-join").tolerance or NEGLIGIBLE
        for join in reader.joins:
            left, right = ({part.column.lower() for part in key} for key in (join.left_key, join.right_key))
            if not join.days or ignored & (left | right):
                continue
            # Rows that the left side lacks or repeats match as well as any others.
            reported = [each for each in damage[join.left.table] if each.columns & left]
            reported += [each for each in damage[join.right.table] if not each.columns or each.columns & right]
            unmatched = _stops_matching(reader, join, least) or _never_matches(reader, join)
            for blame in (unmatched, _fans_out(reader, join, least)):
                if blame and not any(_coincides(each, blame.fault.days) for each in reported):
                    yield blame


def _coincides(damage: Damage, days: Sequence[date]) -> bool:
    """A fault with no days is on all of them."""
    return not days or damage.is_near(days[0]) or days[0] <= damage.first <= days[-1]


def _stops_matching(reader: TableMeasurement, join: Lookup, least: float) -> Blame | None:
    own, other = join.left.timeline, join.right.timeline
    assert own
    # Whether the right side is as new as it should be is another rule's to say.
    until = other.newest.date() if other and join.right.is_daily_feed and other.age > SETTLING else date.max
    rows = {day: each.rows for day, each in join.days.items() if day < until}
    shares = Shares({day: rows[day] - join.days[day].matched for day in rows}, rows, own.judged_from)
    if not (rise := shares.latest_rise(least)) or not is_news(rise.days, own):
        return None
    days, ongoing, caveat = rise.days, rise.ongoing, None
    if _left_key_changed(join, days):
        table, key = _first_with_values(join.left, _names(join.left_key), days[0])
        what = f"{table.table.name}.{listing(key)} no longer matches {join.right.table.name} in"
    elif rise.is_blip or rise.is_gradual or days[0] > own.today - SETTLING:  # its match may be on the way
        return None
    else:
        table, key = _first_with_rows(join.right, _names(join.right_key))
        what = f"{table.table.name} lacks the {listing(key)} that {join.left.table.name} has in"
        if not (rise.is_new and ongoing) or rise.share > 1 - SELDOM or join.right.is_daily_feed:
            caveat = "The rows to match may come later, or there may be none."
    fault = TableFault(
        title=f"{what} {percent(rise.share)} of rows, {when(days, ongoing)}",
        step=f"Check what writes {listing(key)} in {table.table.name}, then rebuild {reader.table.name}.",
        details=[f"{_in_words(reader, join)} Before, {percent(rise.usual)} of the rows found no match."],
        identity=_identity("misses", key),
        days=days,
        ongoing=ongoing,
        columns=key,
        caveat=caveat,
        series=_series("% with no match", shares, rise),
        query=_unmatched_sql(join, days[0]),
    )
    return Blame(table.table, fault)


def _never_matches(reader: TableMeasurement, join: Lookup) -> Blame | None:
    """A dimension that is rebuilt with other keys matches no day. A list of exceptions may not either."""
    right = _names(join.right_key)
    taken = [name for name in reader.watched if (origin := reader.original(name)) and origin[0] is join.right]
    if any(each.matched for each in join.days.values()) or len(join.days) < FEWEST_PERIODS:
        return None
    if not (taken and join.takes_all and is_id_of(right[0], join.right.table.name)):
        return None
    table, key = _first_with_rows(join.right, right)
    fault = TableFault(
        title=f"{table.table.name}.{listing(key)} matches no row of {join.left.table.name}",
        step=f"Check what writes {listing(key)} in {table.table.name}, then rebuild {reader.table.name}.",
        details=[f"{_in_words(reader, join)} It finds nothing for {listing(taken, 3)}."],
        identity=_identity("misses", key),
        columns=key,
        query=_unmatched_sql(join, min(join.days)),
    )
    return Blame(table.table, fault)


def _fans_out(reader: TableMeasurement, join: Lookup, least: float) -> Blame | None:
    own, relation = join.left.timeline, join.right.survey.relation
    assert own
    assert relation
    rows = {day: each.found for day, each in join.days.items() if each.found}
    shares = Shares({day: rows[day] - join.days[day].matched for day in rows}, rows, own.judged_from)
    if not join.takes_all or not (rise := shares.latest_rise(least)) or not is_news(rise.days, own):
        return None
    table, key = _first_with_rows(join.right, _names(join.right_key))
    fault = TableFault(
        title=f"{table.table.name} has several rows for one {listing(key)}, {when(rise.days, rise.ongoing)}",
        step=f"Remove the repeated rows from {table.table.name}, then rebuild {reader.table.name}.",
        details=[
            f"{_in_words(reader, join)} Repeats make {percent(rise.share)} of its rows, and made {percent(rise.usual)}."
        ],
        identity=_identity("repeats", key),
        days=rise.days,
        ongoing=rise.ongoing,
        columns=key,
        caveat=None if rise.is_new else "It has had several rows for some before, so this may be real.",
        adds_rows=True,
        series=_series("% repeated by the join", shares, rise),
        query=relation.warehouse.sql(repeats_query(relation, _names(join.right_key))),
    )
    return Blame(table.table, fault)


def _left_key_changed(join: Lookup, days: Sequence[date]) -> bool:
    """Whether the left side's keys have another shape or range than before. New keys only extend it upwards."""
    assert join.left.timeline
    earlier = zip(*(each.shapes for day, each in join.days.items() if day < days[0]), strict=True)
    lately = zip(*(join.days[day].shapes for day in days), strict=True)
    for was, now in zip(map(together, earlier), map(together, lately), strict=True):
        if _is_less(now.low, was.low) or _is_less(was.high, now.high):
            return True
    history = sorted(join.left.timeline.history.days.items())
    for name in (name for name in _names(join.left_key) if name in history[0][1].columns):
        before = [bucket.columns[name] for day, bucket in history if day < days[0]]
        during = together([bucket.columns[name] for day, bucket in history if day in days])
        is_serial = _is_less(together(before[: len(before) // 2]).high, before[-1].low)
        usual = together(before)
        if _is_less(during.low, usual.low) or (_is_less(usual.high, during.low) and not is_serial):
            return True
    return False


def _is_less(one: float | str | None, other: float | str | None) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one < other
    return isinstance(one, float) and isinstance(other, float) and one < other


def _first_with_values(it: TableMeasurement, key: tuple[str, ...], day: date) -> _Place:
    """The furthest table upstream whose key runs over the same values on this day."""
    while (above := _copied_from(it, key)) and (own := _ends(it, key, day)) and own == _ends(*above, day):
        it, key = above
    return it, key


def _first_with_rows(it: TableMeasurement, key: tuple[str, ...]) -> _Place:
    """The furthest table upstream of which this one takes every row."""
    while (above := _copied_from(it, key)) and len(it.intakes) == 1:
        branch = it.intakes[0].branch
        if it.intakes[0].source is not above[0] or branch.loses or branch.adds or branch.conditions:
            break
        it, key = above
    return it, key


def _copied_from(it: TableMeasurement, key: tuple[str, ...]) -> _Place | None:
    originals = list(filter(None, map(it.original, key)))
    is_whole = len(originals) == len(key) and len({parent for parent, _ in originals}) == 1
    return (originals[0][0], tuple(name for _, name in originals)) if is_whole else None


def _ends(it: TableMeasurement, key: tuple[str, ...], day: date) -> list[tuple[object, object]]:
    bucket = it.timeline.history.days.get(day) if it.timeline else None
    summaries: Mapping[str, ColumnSummary] = bucket.columns if bucket else {}
    return [(summaries[name].low, summaries[name].high) for name in key if name in summaries]


def _names(key: Sequence[KeyPart]) -> tuple[str, ...]:
    return tuple(part.column for part in key)


def _identity(kind: str, key: Sequence[str]) -> list[str]:
    return [kind, *sorted(map(str.lower, key))]


def _in_words(reader: TableMeasurement, join: Lookup) -> str:
    sides = f"{join.left.table.name} to {join.right.table.name}"
    return f"{reader.table.name} joins {sides} on {listing(_names(join.left_key))}."


def _series(measure: str, shares: Shares, rise: Rise) -> Series:
    return Series(measure, dict.fromkeys(shares.rows, 100 * rise.usual), shares.percents())


def _unmatched_sql(join: Lookup, since: date) -> str:
    own, other = join.left.timeline, join.right.survey.relation
    assert own
    assert other
    return other.warehouse.sql(unmatched_query(own.candidate.probe.since(since), join.left_key, other, join.right_key))
