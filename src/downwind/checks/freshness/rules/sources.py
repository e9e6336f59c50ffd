"""A source's rows against its own history. The world may be the cause, so most of these come with a caveat."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import islice
from statistics import fmean

from downwind.checks.freshness.expectation import FEWEST_PERIODS, Expectation, runs
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.rules.faults import WEATHER, Known, TableFault, as_days, closer_look, is_news, rows_a_day
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import LONG_HOLIDAY, TableVerdict
from downwind.checks.freshness.wording import literal, percent, shown, when
from downwind.support.words import amount, count, listing

_TOLERANCE = 0.4
_SIZEABLE = 0.1  # of a day's rows
_COLLAPSE = 1 / 3


def missing_days(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    for own, usual in _history(verdict):
        absent = [period for period in usual.absences() if period >= usual.recent]
        if not absent:
            continue
        days, name = as_days(absent), verdict.table.name
        is_long = any(len(run) > LONG_HOLIDAY for run in runs(usual.absences(), usual.working))
        yield TableFault(
            title=f"{name} has no rows for {listing(map(str, days), 3)}",
            step=f"Check what delivers rows to {name}. If these were days off, set `holidays` under [freshness].",
            details=[f"Its history gives about {count(round(sum(map(usual.rows, absent))), 'row')}."],
            identity=[str(days[-1])],
            days=days,
            caveat=None if is_long else WEATHER,
            series=rows_a_day(usual, usual.span),
            query=closer_look(own, days[0]),
        )


def missing_segment(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    """A value that has rows on every day has had none. Of columns that tell the same story, the first is named."""
    for own, usual in _history(verdict):
        faults = (_lost_segments(verdict, own, usual, column) for column in verdict.measurement.segments)
        news = (fault for fault in faults if fault and not all(map(known.explains_here, fault.days)))
        yield from islice(news, 1)


def _lost_segments(verdict: TableVerdict, own: Timeline, usual: Expectation, column: str) -> TableFault | None:
    table, span = verdict.table, [period for period in usual.span if usual.seen.get(period)]
    gone: dict[object, Expectation] = {}
    periods: set[int] = set()
    for value, days in verdict.measurement.segments[column].items():
        segment = replace(usual, seen={day.toordinal(): rows for day, rows in days.items()}, span=span)
        # One that all readers ask for by name has its seasons. Their rows of the report say that nothing passes.
        is_picked = table.children and all(child.stated.picks(column, value) for child in table.children)
        if is_picked or segment.seen.keys() >= set(span) or not segment.is_dependable:
            continue
        for run in runs(segment.absences(), segment.working):
            is_sizeable = segment.rows(run[0]) >= _SIZEABLE * usual.rows(run[0])
            if is_news(as_days(run), own) and (is_sizeable or len(run) > LONG_HOLIDAY):
                gone[value] = segment
                periods.update(run)
    if not gone:
        return None
    lost = replace(usual, seen={p: sum(each.seen.get(p, 0) for each in gone.values()) for p in span}, span=span)
    dates, ongoing = as_days(sorted(periods)), lost.working[-1] in periods
    values = sorted({shown(value, column) for value in gone})
    return TableFault(
        title=f"{table.name} has no rows where {column} is {listing(values, 3, 'or')}, {when(dates, ongoing)}",
        step=f"Check what delivers those rows to {table.name}, then backfill.",
        details=[f"Its history gives about {count(round(fmean(map(lost.rows, periods))), 'such row')} a day."],
        identity=sorted(map(literal, gone)),
        segment=column,
        days=dates,
        ongoing=ongoing,
        caveat="A closure or a change of code could explain it.",
        series=rows_a_day(lost, span, "such rows a day"),
        query=closer_look(own, dates[0], segment=column),
    )


def unusual_volume(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    for own, usual in _history(verdict):
        far = usual.outliers(verdict.table.rule("unusual-volume").tolerance or _TOLERANCE)
        far = [period for period in far if not known.explains_here(date.fromordinal(period))]
        collapsed = {period for period in far if usual.seen[period] < _COLLAPSE * usual.rows(period)}
        news = [run for run in runs(far, usual.working) if is_news(as_days(run), own) or collapsed & set(run)]
        if not news:
            continue
        periods, name = news[-1], verdict.table.name
        seen, expected = sum(usual.seen[period] for period in periods), sum(map(usual.rows, periods))
        days, ongoing = as_days(periods), periods[-1] == usual.working[-1]
        size = f"{percent(seen / expected)} of" if seen < expected else f"{seen / expected:.2g} times"
        yield TableFault(
            title=f"{name} has {size} its usual rows, {when(days, ongoing)}",
            step=f"Check what delivers rows to {name}.",
            details=[
                f"It has {amount(round(seen / len(days)))} a day, where its history gives about "
                f"{amount(round(expected / len(days)))}."
            ],
            identity=["fewer" if seen < expected else "more"],
            days=days,
            ongoing=ongoing,
            caveat=WEATHER if seen < expected else "A busy spell could explain it, and so could a repeated load.",
            series=rows_a_day(usual, usual.span),
            query=closer_look(own, days[0]),
        )


def _history(verdict: TableVerdict) -> Iterator[tuple[Timeline, Expectation]]:
    """Nothing, unless it is a source with a week of days. Rows that are updated leave the days that they were on."""
    it, own = verdict.measurement, verdict.measurement.timeline
    if own and it.is_source and it.is_daily_feed and own.candidate.role != ColumnRole.CHANGE:
        usual = own.expectation(it.table.holidays)
        if len(usual.seen) >= FEWEST_PERIODS:
            yield own, usual
