"""A table's rows against those that upstream has for it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from statistics import median
from typing import NamedTuple

from downwind.checks.freshness.baselines.expectation import Expectation, runs
from downwind.checks.freshness.baselines.thresholds import FEW_ROWS, MOST_OF, NEGLIGIBLE, SCALE, SETTLING, SLIGHT
from downwind.checks.freshness.probing.measurement import SEGMENTED_COLUMNS, Feed, TableMeasurement
from downwind.checks.freshness.rules.faults import (
    ALWAYS,
    Known,
    Series,
    Shortfall,
    TableFault,
    as_days,
    closer_look,
    rows_a_day,
)
from downwind.checks.freshness.rules.segments import everyday_segments
from downwind.checks.freshness.rules.stalls import lacking, shortfall, unread_upstream
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.times.hop import HopLag
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import percent, shown, when
from downwind.errors import WarehouseError
from downwind.support.words import amount, count, listing

_DIMENSION = 0.05  # it is counted whole, so the rows that came since it was built count too
_BLURRED = 1 / 2  # of a day's rows, where each was split evenly at another zone's midnight


def empty_load(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    """Days before the newest that are missing, or all zeros, while upstream has rows."""
    it, own = verdict.measurement, verdict.measurement.timeline
    feeds = [feed for feed in it.feeds if feed.hop.grain <= DAY]
    if own is None or own.rewritten:
        return
    found: dict[date, Feed] = {}
    for feed in feeds:
        zeroed = [day for day in _zeroed(feed.hop) if not _inherits_zeros(feed.hop, day, known)]
        for day in (*as_days(feed.hop.expectation.absences()), *zeroed):
            if own.judged_from <= day < own.newest.date() and not _is_lacking_upstream(it, day, known):
                found.setdefault(day, feed)
    if not found:
        return
    days, name = sorted(found), it.table.name
    feed = found[days[0]]
    offered = [bucket for day, bucket in feed.hop.upstream.days_for(own).items() if day in found]
    missing = shortfall(feed, sum(bucket.rows for bucket in offered), sum(bucket.value for bucket in offered))
    absent, zeros = ([str(day) for day in days if (day in own.history.days) == has_rows] for has_rows in (False, True))
    what = [f"{kind} for {listing(dates, 3)}" for kind, dates in (("no rows", absent), ("zeros", zeros)) if dates]
    usual = feed.hop.expectation
    yield TableFault(
        title=f"{name} has {' and '.join(what)}, though {feed.source.table.name} has rows",
        step=f"Load {listing(map(str, days), 3)} into {name} again.",
        details=list(lacking(feed, missing, "not counted in it")),
        identity=[str(days[-1])],  # a later empty day is news, even to someone who dismissed the earlier ones
        days=days,
        series=rows_a_day(usual, usual.span) if absent else _peaks(own, days),
        query=closer_look(own, days[0], () if absent else own.measures),
        missing=missing,
    )


def _zeroed(hop: HopLag) -> list[date]:
    """Days on which most of the measures that are hardly ever zero are zero."""
    buckets = hop.own.history.days
    span = [period for period in hop.expectation.working if hop.seen[period] and hop.offered[period]]
    zeros: list[set[int]] = []
    for name in hop.own.measures:
        peaks = {period: buckets[date.fromordinal(period)].columns[name].peak for period in span}
        # A number whose largest value never varies in a day of many rows labels them, as a zone does.
        is_label = len(set(peaks.values())) == 1 and all(hop.seen[period] > 1 for period in span)
        nonzero = {period: 1 for period, peak in peaks.items() if peak}
        usual = replace(hop.expectation, seen=nonzero, exposure=dict.fromkeys(span, 1), span=span)
        if not is_label and (len(nonzero) == len(span) or usual.is_dependable):
            zeros.append(set(span) - nonzero.keys())
    days = as_days(period for period in span if sum(period in zero for zero in zeros) > len(zeros) / 2)
    # Nothing but NULL is a dead column, which reaches only those who read it.
    return [day for day in days if any(buckets[day].columns[name].only_value == 0 for name in hop.own.measures)]


def _inherits_zeros(hop: HopLag, day: date, known: Known) -> bool:
    own, upstream = hop.own.history.days[day].columns, hop.upstream.days_for(hop.own)
    blank = [other for other, b in upstream.items() if not any(b.columns[name].peak for name in hop.upstream.measures)]
    if day in blank and len(blank) <= len(upstream) / 2:
        return True
    return any(known.explains_column(name, day) for name in hop.own.measures if not own[name].peak)


def _is_lacking_upstream(it: TableMeasurement, day: date, known: Known) -> bool:
    """A day that one side of a join lacks is not the table's fault."""
    if _keeps_rows(it):
        return False
    hops = [feed.hop for feed in it.feeds if feed.hop.grain <= DAY and feed.hop.upstream.regular]
    period = day.toordinal()
    lacks = (not h.offered[period] and period < max(h.offered) and h.upstream.habit.rows(period) for h in hops)
    return any(lacks) or any(not d.columns and d.first <= day <= d.last for d in known.everything)


def _peaks(own: Timeline, days: Sequence[date]) -> Series:
    name = next(name for name in own.measures if not own.history.days[days[0]].columns[name].peak)
    seen = {day: bucket.columns[name].peak for day, bucket in own.history.days.items()}
    usual = median([peak for day, peak in seen.items() if day not in days] or [0])
    return Series(f"largest {name}", dict.fromkeys(seen, usual), seen)


class _Comparison(NamedTuple):
    """`usual` gives the rows to expect from `sources`, and `far` the periods that are too far from that."""

    usual: Expectation
    sources: list[str]
    far: list[int]
    is_copy: bool


def row_count(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    """Too few or too many rows for what upstream has."""
    it, own = verdict.measurement, verdict.measurement.timeline
    if it.totals:
        yield from _dimension(it, known)
    if not (own and it.feeds and it.is_daily_feed) or not (compared := _compared(it, own, known)):
        return
    usual = compared.usual
    far = [period for period in compared.far if not known.explains_here(date.fromordinal(period))]
    short = [period for period in far if usual.seen[period] < usual.rows(period)]
    # A small difference is late rows, unless a whole segment is gone.
    is_strict = compared.is_copy and not it.table.rule("row-count").tolerance
    slight = [p for p in _slightly_short(usual) if is_strict and not known.explains_here(date.fromordinal(p))]
    culprit = _branch_at_fault(it, own, usual, short) or _segment_at_fault(it, own, usual, short or slight)
    if periods := culprit.periods if culprit else short:
        yield _miscount(verdict, own, compared, periods, culprit)
    # A join repeats its rows for each that its other side repeats.
    repeats = [damage for damage in known.everything if damage.adds_rows and len(it.parents) > 1]
    if surplus := [p for p in far if p not in short and not any(d.is_near(date.fromordinal(p)) for d in repeats)]:
        yield _miscount(verdict, own, compared, surplus, None)


def _compared(it: TableMeasurement, own: Timeline, known: Known) -> _Comparison | None:
    if stated := _as_stated(it, own):
        return stated
    hops = {feed.source.table.name: feed.hop for feed in it.feeds if feed.hop.grain <= DAY}
    if not hops or (own.is_stamp and not all(hop.as_share.is_copy for hop in hops.values())):
        return None
    source, hop = min(hops.items(), key=lambda item: (not item[1].as_share.is_copy, item[1].expectation.dispersion))
    usual, share = hop.expectation, hop.as_share
    is_copy = share.is_copy and not _is_blurred(own, hop.upstream)
    tolerance = _tolerance(it, NEGLIGIBLE if is_copy else _BLURRED if _is_blurred(own, hop.upstream) else SCALE)

    def is_off_either_way(period: int) -> bool:
        """On a day on which upstream is odd, a subset follows it and a rollup does not. Neither is at fault."""
        expected = [share.rows(period), hop.as_level.rows(period) or share.rows(period)]
        return not (1 - tolerance) * min(expected) <= usual.seen[period] <= max(expected) / (1 - tolerance)

    far = [period for period in usual.outliers(tolerance) if is_copy or is_off_either_way(period)]
    if not (is_copy and len(it.parents) == 1):
        far = [period for period in far if not known.explains_rows(date.fromordinal(period))]
    return _Comparison(usual, [source], _settled(usual, far, own), is_copy)


def _as_stated(it: TableMeasurement, own: Timeline) -> _Comparison | None:
    """Where the SQL drops no row that passes its filter, there is nothing to learn."""
    taken = [intake.timeline for intake in it.intakes if intake.timeline]
    if not _keeps_rows(it) or any(_is_blurred(own, timeline) for timeline in taken):
        return None
    seen, offered = own.rows_by_period(DAY, own), sum((each.rows_by_period(DAY, own) for each in taken), Counter())
    shared = [period for period in sorted(offered) if min(seen) <= period <= max(seen)]
    span = own.comparable_days(shared)
    learned = Expectation(seen, offered, span, own.judged_from.toordinal())
    tolerance = _tolerance(it, NEGLIGIBLE)
    # The job's session may have another time zone than ours, which moves rows between days and loses none.
    in_all = sum(seen[period] for period in span) / max(sum(offered[period] for period in span), 1)
    if not learned.is_copy and abs(in_all - 1) <= tolerance:
        return None
    usual = replace(learned, stated=1, recent=min(seen))
    far = [period for period in usual.outliers(tolerance) if period < max(seen) or period <= own.last_complete]
    if any(intake.branch.adds for intake in it.intakes) and not learned.is_copy:
        return None if in_all > 1 else _stated(it, usual, [p for p in far if seen[p] < offered[p]], own)
    return _stated(it, usual, far, own)


def _stated(it: TableMeasurement, usual: Expectation, far: list[int], own: Timeline) -> _Comparison:
    recent = [p for run in runs(far, usual.span) if run[-1] >= own.judged_from.toordinal() for p in run]
    sources = list(dict.fromkeys(intake.source.table.name for intake in it.intakes))
    return _Comparison(replace(usual, recent=own.judged_from.toordinal()), sources, _settled(usual, recent, own), True)


def _settled(usual: Expectation, far: list[int], own: Timeline) -> list[int]:
    """None, if late rows upstream could account for them all: they are recent, or are a row or two."""
    off = {period: usual.seen[period] / usual.rows(period) for period in far}
    is_settling = all(p >= own.newest.toordinal() - SETTLING.days and _BLURRED < off[p] < 1 for p in far)
    is_trifle = sum(abs(usual.seen[period] - usual.rows(period)) for period in far) < FEW_ROWS
    return [] if is_settling or is_trifle else far


def _slightly_short(usual: Expectation) -> list[int]:
    judged = range(usual.recent, max(usual.seen))
    short = [p for p in usual.span if p in judged and 0 < usual.seen.get(p, 0) < usual.rows(p)]
    return short if sum(usual.rows(period) - usual.seen[period] for period in short) >= FEW_ROWS else []


def _keeps_rows(it: TableMeasurement) -> bool:
    return bool(it.intakes) and not any(intake.branch.loses for intake in it.intakes)


def _is_blurred(own: Timeline, upstream: Timeline) -> bool:
    return any(each.grain < DAY and each.history.is_blurred(own.history.zone) for each in (own, upstream))


def _tolerance(it: TableMeasurement, default: float) -> float:
    return it.table.rule("row-count").tolerance or default


class _Culprit(NamedTuple):
    words: str
    periods: list[int]
    column: str | None = None


def _branch_at_fault(it: TableMeasurement, own: Timeline, usual: Expectation, periods: list[int]) -> _Culprit | None:
    """The one branch of a union that has as many rows as are missing."""
    lost = sum(usual.rows(period) - usual.seen[period] for period in periods)
    fitting = []
    for intake in it.intakes if periods and len(it.intakes) > 1 else ():
        assert intake.timeline
        rows = intake.timeline.rows_by_period(DAY, own)
        if abs(sum(rows[period] for period in periods) - lost) <= (1 - MOST_OF) * lost:
            fitting.append(intake.source.table.name)
    return _Culprit(f"the rows from {fitting[0]}", periods) if len(fitting) == 1 else None


def _segment_at_fault(it: TableMeasurement, own: Timeline, usual: Expectation, periods: list[int]) -> _Culprit | None:
    """The values of one column that are gone from these periods, if their usual rows are most of what is missing."""
    whole_days = [p for p in usual.span if p not in periods and usual.seen.get(p)]
    for column in it.survey.segmenting[:SEGMENTED_COLUMNS] if periods else ():
        try:
            segments = _by_period(own, column)
            upstream = _upstream_segments(it, column)
        except WarehouseError:  # the shortfall stands without its explanation
            return None
        gone: dict[object, dict[int, float]] = {}
        for value in {*segments, *upstream}:
            seen = segments.get(value, {})
            share = sum(seen.get(p, 0) for p in whole_days) / max(sum(usual.seen[p] for p in whole_days), 1)
            due = {p: upstream.get(value, {}).get(p, 0) if upstream else share * usual.rows(p) for p in periods}
            absent = {period: rows for period, rows in due.items() if rows and period not in seen}
            if sum(absent.values()) >= max(FEW_ROWS, MOST_OF * sum(due.values())):
                gone[value] = absent
        lost = sum(usual.rows(period) - usual.seen[period] for period in periods)
        if 0 < len(gone) <= FEW_ROWS and sum(sum(absent.values()) for absent in gone.values()) >= MOST_OF * lost:
            values = listing(sorted({shown(value, column) for value in gone}), conjunction="or")
            return _Culprit(f"the rows where {column} is {values}", sorted(set().union(*gone.values())), column)
    return None


def _by_period(timeline: Timeline, column: str) -> dict[object, dict[int, int]]:
    segments = everyday_segments(timeline.candidate.probe.segments(column))
    return {value: {day.toordinal(): rows for day, rows in days.items()} for value, days in segments.items()}


def _upstream_segments(it: TableMeasurement, column: str) -> dict[object, dict[int, int]]:
    """Nothing, unless the column is a plain copy."""
    if len(it.intakes) != 1 or not _keeps_rows(it):
        return {}
    source, branch, timeline, _ = it.intakes[0]
    name = next((name for name in source.survey.columns if name.lower() == branch.copied(column)), None)
    return _by_period(timeline, name) if timeline and name else {}


def _miscount(
    verdict: TableVerdict, own: Timeline, compared: _Comparison, periods: list[int], culprit: _Culprit | None
) -> TableFault:
    usual, name, sources = compared.usual, verdict.table.name, listing(compared.sources)
    seen, expected = sum(usual.seen[p] for p in periods), sum(usual.rows(p) for p in periods)
    days, ongoing = as_days(periods), periods[-1] == usual.working[-1]
    share, is_short = seen / expected, seen < expected
    if culprit:
        what = f"lacks {culprit.words}"
    elif is_short:
        what = f"has {percent(share)} of the rows that it should get from {sources}"
    else:
        what = f"has {share:.3g} times the rows that it should get from {sources}"
    grounds = "its SQL" if usual.stated else "its history"
    caveat = None
    # Late rows reach back a day or two, and a copy that has lacked them for longer has skipped them.
    is_skipped = compared.is_copy and is_short and len(days) > SETTLING.days
    if not (culprit or is_skipped) and abs(share - 1) < SLIGHT:
        caveat = "Rows that came late upstream, or were removed there, could explain so small a difference."
    elif not (compared.is_copy or usual.is_steady):
        caveat = "Its share of upstream's rows varies, so this may be real."
    repeats = [] if is_short else _repeats(verdict.measurement)
    repair = "backfill" if is_short else "remove the repeated rows"
    return TableFault(
        title=f"{name} {what}, {when(days, ongoing)}",
        step=f"Check the job that loads {name} from {sources}, then {repair} from {days[0]}.",
        details=[
            f"It has {count(seen, 'row')} for {count(len(days), 'day')}, where {grounds} and the rows of {sources} "
            f"give {amount(round(expected))}.",
            *repeats,
            *unread_upstream(verdict),
        ],
        # A later bad load is news. One that reaches back past the history has no known start.
        identity=["fewer" if is_short else "more", _start(periods, usual)],
        days=days,
        ongoing=ongoing,
        caveat=None if repeats else caveat,
        series=rows_a_day(usual, usual.span),
        query=closer_look(own, days[0], segment=culprit.column if culprit else None),
        adds_rows=not is_short,
        missing=Shortfall(round(expected - seen)) if is_short else None,
    )


def _repeats(it: TableMeasurement) -> list[str]:
    """What makes a surplus certain."""
    keys = (key for key in it.keys if key.surplus and key.grounds)
    return [f"{listing(key.columns)} is repeated in {count(key.surplus, 'row')}. {key.grounds}" for key in keys]


def _start(periods: list[int], usual: Expectation) -> str:
    start = runs(periods, usual.working)[-1][0]
    return (
        ""
        if start <= usual.working[0] or (not usual.stated and start <= usual.recent)
        else str(date.fromordinal(start))
    )


def _dimension(it: TableMeasurement, known: Known) -> Iterator[TableFault]:
    """A table without days has lost or repeated rows if its SQL takes another number of them."""
    assert it.totals
    assert it.survey.relation
    seen, expected = it.totals.rows, sum(intake.totals.rows for intake in it.intakes if intake.totals)
    is_short = seen < expected
    if known.own or (not is_short and any(intake.branch.adds for intake in it.intakes)):
        return
    if abs(seen - expected) < max(FEW_ROWS, _tolerance(it, _DIMENSION) * expected):
        return
    name, sources = it.table.name, listing(dict.fromkeys(intake.source.table.name for intake in it.intakes))
    relation = it.survey.relation
    repeats = [] if is_short else _repeats(it)
    slight = abs(seen - expected) < 2 * SLIGHT * expected and not repeats
    yield TableFault(
        title=f"{name} has {count(seen, 'row')}, where its SQL takes {expected:,} from {sources}",
        step=f"Rebuild {name}, and check the job that loads it from {sources}.",
        details=repeats,
        identity=["fewer" if is_short else "more"],
        adds_rows=not is_short,
        caveat=f"{sources} may have changed since it was built." if slight else None,
        series=Series("rows", {ALWAYS: expected}, {ALWAYS: seen}),
        query=relation.warehouse.sql(relation.totals_query()),
        missing=Shortfall(expected - seen) if is_short else None,
    )
