"""The rows that share a value, such as a region: those that vanish, and those that account for another fault."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from statistics import fmean

from sqlglot import exp

from downwind.checks.freshness.baselines.expectation import Expectation, runs
from downwind.checks.freshness.baselines.thresholds import FEW_ROWS, LONG_HOLIDAY, MOST_OF, SLIGHT
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.probing.measurement import SEGMENTED_COLUMNS, Segments, TableMeasurement
from downwind.checks.freshness.rules.faults import CLOSURE, Known, TableFault, as_days, closer_look, is_news, rows_a_day
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import literal, shown, when
from downwind.errors import WarehouseError
from downwind.support.words import count, listing


def missing_segment(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    """A value that has rows on every day has had none. Of columns that tell the same story, the first is named."""
    it, own = verdict.measurement, verdict.measurement.timeline
    if not (own and it.is_daily_feed) or own.candidate.role == ColumnRole.CHANGE:
        return
    columns = {column: dict(everyday_segments(segments)) for column, segments in it.segments.items()}
    for column, value, days in _named_segments(it, own):
        columns.setdefault(column, {}).setdefault(value, days)
    if not columns:
        return
    usual = own.expectation(it.table.holidays)
    for column, segments in columns.items():
        if not (fault := _lost_segments(it, own, usual, column, segments)):
            continue
        is_inherited = not it.is_source and known.explains_column(column, fault.days[0])
        if not (is_inherited or all(map(known.explains_here, fault.days))):
            yield fault
            return


def _named_segments(it: TableMeasurement, own: Timeline) -> Iterator[tuple[str, object, dict[date, int]]]:
    ignored = it.table.ignored_by("missing-segment")
    for named in it.table.named:
        summed = it.summed(named.column)
        if summed and named.match in summed.counted and named.column not in ignored:
            counts = {day: bucket.columns[summed.name].counts[named.match] for day, bucket in own.history.days.items()}
            if days := {day: rows for day, rows in counts.items() if rows}:
                yield summed.name, named.match.values[0], days


def _lost_segments(
    it: TableMeasurement, own: Timeline, usual: Expectation, column: str, segments: Segments
) -> TableFault | None:
    table, span = it.table, [period for period in usual.span if usual.seen.get(period)]
    gone: dict[object, Expectation] = {}
    periods: set[int] = set()
    for value, days in segments.items():
        segment = replace(usual, seen={day.toordinal(): rows for day, rows in days.items()}, span=span)
        if segment.seen.keys() >= set(span):
            continue
        # One that comes only now and then is missed only if some SQL asks for it.
        is_named = any(each.column == column.lower() and each.match.values == (value,) for each in table.named)
        if not (is_named or segment.is_dependable):
            continue
        for run in runs(segment.absences(), segment.working):
            is_sizeable = segment.rows(run[0]) >= SLIGHT * usual.rows(run[0])
            if is_news(as_days(run), own) and (is_sizeable or len(run) > LONG_HOLIDAY):
                gone[value] = segment
                periods.update(run)
    if not gone:
        return None
    lost = replace(usual, seen={p: sum(each.seen.get(p, 0) for each in gone.values()) for p in span}, span=span)
    dates, ongoing = as_days(sorted(periods)), max(periods) >= (lost.working or span)[-1]
    values = sorted({shown(value, column) for value in gone})
    asking = [each for each in table.named if each.column == column.lower() and each.match.values[0] in gone]
    details = [f"Its history gives about {count(round(fmean(map(lost.rows, periods))), 'such row')} a day."]
    if asking:
        details.append(f"The SQL of {listing(dict.fromkeys(each.reader.name for each in asking))} names it.")
    is_renamed = ongoing and any(each.outputs for each in asking) and _is_relabelled(usual, lost, sorted(periods))
    return TableFault(
        title=f"{table.name} has no rows where {column} is {listing(values, 3, 'or')}, {when(dates, ongoing)}",
        step=f"Check what delivers those rows to {table.name}, then backfill.",
        details=details,
        identity=sorted(map(literal, gone)),
        segment=column,
        days=dates,
        ongoing=ongoing,
        caveat=None if is_renamed else CLOSURE,
        series=rows_a_day(lost, span, "such rows a day"),
        query=closer_look(own, dates[0], segment=column),
    )


def _is_relabelled(usual: Expectation, lost: Expectation, periods: Sequence[int]) -> bool:
    """Whether the rows still come, under another value. No closure does that."""
    expected, gone = sum(map(usual.rows, periods)), sum(map(lost.rows, periods))
    seen = sum(usual.seen[period] for period in periods)
    return lost.is_dependable and gone >= SLIGHT * expected and expected - seen < (1 - MOST_OF) * gone


def everyday_segments(segments: Segments) -> Segments:
    """Nothing, for a column that only tells the day, as a weekday's name does."""
    days = {day for own in segments.values() for day in own}
    has_one_a_day = sum(map(len, segments.values())) <= len(days)
    # Where the column goes by another midnight, two of its values share each day.
    is_calendar = has_one_a_day or all(2 * len(own) < len(days) for own in segments.values())
    return {} if is_calendar and len(segments) > 1 else segments


def segment_that_moved(it: TableMeasurement, usual: Expectation, periods: Sequence[int]) -> str | None:
    """The smaller part of a source that accounts for most of the rows which it lacks, or has too many."""
    change = sum(usual.seen[period] - usual.rows(period) for period in periods)
    for column, segments in it.segments.items():
        for value, days in everyday_segments(segments).items():
            own = replace(usual, seen={day.toordinal(): rows for day, rows in days.items()})
            expected = sum(map(own.rows, periods))
            is_part = expected < MOST_OF * sum(map(usual.rows, periods))
            moved = (sum(own.seen.get(period, 0) for period in periods) - expected) / change
            if is_part and moved > (1 + MOST_OF) / 2:
                return f"{column} is {shown(value, column)}"
    return None


def segment_with(it: TableMeasurement, wrong: exp.Expr, days: Sequence[date]) -> str | None:
    """The smaller part of a table that holds all the rows of these days that meet a condition."""
    if not it.timeline:
        return None
    probe = it.timeline.candidate.probe
    in_all = sum(it.timeline.history.days[day].rows for day in days)
    judged = {column.name for column in wrong.find_all(exp.Column)}
    try:
        for column in [name for name in it.survey.segmenting if name not in judged][:SEGMENTED_COLUMNS]:
            rows = {
                value: sum(own.get(day, 0) for day in days)
                for value, own in probe.where(wrong).segments(column).items()
            }
            if sum(rows.values()) > MOST_OF * in_all:
                return None
            value = max(rows, key=rows.__getitem__, default=None)
            if rows and rows[value] >= max(2 * FEW_ROWS, (1 + MOST_OF) / 2 * sum(rows.values())):
                every = probe.segments(column)  # none, if there are many
                share = sum(every.get(value, {}).get(day, 0) for day in days) / in_all
                if share < 1 / 2 and (not every or everyday_segments(every)):
                    return f"{column} is {shown(value, column)}"
    except WarehouseError:  # the fault stands without its explanation
        return None
    return None
