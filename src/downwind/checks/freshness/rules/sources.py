"""A source's rows against its own history. The world may be the cause, so most of these come with a caveat."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from downwind.checks.freshness.expectation import FEWEST_PERIODS, Expectation, runs
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.rules.faults import Fault, Known, as_days, closer_look, rows_a_day
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import LONG_HOLIDAY, TableVerdict
from downwind.checks.freshness.wording import amount, literal, when
from downwind.support.words import count, listing

_TOLERANCE = 0.4
_SIZEABLE = 0.1  # of a day's rows
_LATELY = 7  # days for which a dip that is over is still reported
_WEATHER = "A storm or a holiday could explain it."


def missing_days(verdict: TableVerdict, known: Known) -> Iterator[Fault]:
    for own, usual in _history(verdict):
        absent = [period for period in usual.absences() if period >= usual.recent]
        if not absent:
            continue
        days, name = as_days(absent), verdict.table.name
        is_long = any(len(run) > LONG_HOLIDAY for run in runs(usual.absences(), usual.working))
        yield Fault(
            title=f"{name} has no rows for {listing(map(str, days), 3)}",
            step=f"Check what delivers rows to {name}. If these were days off, set `holidays` under [freshness].",
            details=[f"Its history gives about {count(round(sum(map(usual.rows, absent))), 'row')}."],
            identity=[str(days[-1])],
            days=days,
            caveat=None if is_long else _WEATHER,
            series=rows_a_day(usual, usual.span),
            query=closer_look(own, days[0]),
        )


def missing_segment(verdict: TableVerdict, known: Known) -> Iterator[Fault]:
    """A value that has rows on every day has had none. Of columns that tell the same story, the first is named."""
    for own, usual in _history(verdict):
        span = [period for period in usual.span if usual.seen.get(period)]
        for column, segments in verdict.measurement.segments.items():
            gone: dict[object, list[int]] = {}
            counts = {value: {day.toordinal(): n for day, n in days.items()} for value, days in segments.items()}
            for value, seen in counts.items():
                if all(period in seen for period in span):
                    continue
                segment = replace(usual, seen=seen, span=span)
                for run in runs(segment.absences() if segment.is_dependable else (), segment.working):
                    is_sizeable = segment.rows(run[0]) >= _SIZEABLE * usual.rows(run[0])
                    if _is_news(run, own) and (is_sizeable or len(run) > LONG_HOLIDAY):
                        gone[value] = run
            periods = sorted(set().union(*gone.values()))
            if not periods or all(map(known.explains_here, as_days(periods))):
                continue
            seen = {period: sum(counts[value].get(period, 0) for value in gone) for period in span}
            together = replace(usual, seen=seen, span=span)
            days, name, values = as_days(periods), verdict.table.name, sorted(map(literal, gone))
            ongoing = periods[-1] == together.working[-1]
            expected = round(sum(map(together.rows, periods)) / len(periods))
            yield Fault(
                title=f"{name} has no rows where {column} is {listing(values, 3, 'or')}, {when(days, ongoing)}",
                step=f"Check what delivers those rows to {name}, then backfill.",
                details=[f"Its history gives about {count(expected, 'such row')} a day."],
                identity=[column, *values],
                days=days,
                ongoing=ongoing,
                caveat="A closure or a change of code could explain it.",
                series=rows_a_day(together, span, "such rows a day"),
                query=closer_look(own, days[0], segment=column),
            )
            return


def unusual_volume(verdict: TableVerdict, known: Known) -> Iterator[Fault]:
    for own, usual in _history(verdict):
        far = usual.outliers(verdict.table.rule("unusual-volume").tolerance or _TOLERANCE)
        far = [period for period in far if not known.explains_here(date.fromordinal(period))]
        news = [run for run in runs(far, usual.working) if _is_news(run, own)]
        if not news:
            continue
        periods, name = news[-1], verdict.table.name
        seen, expected = sum(usual.seen[period] for period in periods), sum(map(usual.rows, periods))
        days, ongoing = as_days(periods), periods[-1] == usual.working[-1]
        size = f"{seen / expected:.0%} of" if seen < expected else f"{seen / expected:.2g} times"
        yield Fault(
            title=f"{name} has {size} its usual rows, {when(days, ongoing)}",
            step=f"Check what delivers rows to {name}.",
            details=[f"It has {amount(round(seen / len(days)))} a day, where its history gives about "
                     f"{amount(round(expected / len(days)))}."],
            identity=["fewer" if seen < expected else "more"],
            days=days,
            ongoing=ongoing,
            caveat=_WEATHER if seen < expected else "A busy spell could explain it, and so could a repeated load.",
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


def _is_news(run: list[int], own: Timeline) -> bool:
    return run[-1] >= own.today.toordinal() - _LATELY
