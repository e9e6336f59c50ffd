"""A source's rows against its own history. The world may be the cause, so most of these come with a caveat."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta

from downwind.checks.freshness.baselines.expectation import Expectation, learned_from, runs
from downwind.checks.freshness.baselines.thresholds import ACCIDENTS, FORTNIGHT, LONG_HOLIDAY, MOST_OF, SETTLING, SIGMAS
from downwind.checks.freshness.rules.faults import (
    PASSED,
    WEATHER,
    Known,
    Series,
    TableFault,
    as_days,
    closer_look,
    is_news,
    rows_a_day,
    source_history,
)
from downwind.checks.freshness.rules.hours import LEAST_SHIFT
from downwind.checks.freshness.rules.segments import segment_that_moved
from downwind.checks.freshness.times.grain import DAY, Grain
from downwind.checks.freshness.times.hop import days_after
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import percent, when
from downwind.support.words import amount, count, listing

_TOLERANCE = 0.4  # the world moves a healthy feed by a third on an ordinary holiday


def missing_days(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    for own, usual in source_history(verdict.measurement):
        absent = [period for period in usual.absences() if period >= usual.recent and not usual.is_monthly(period)]
        if not (absent and usual.daily):
            continue
        days, name = as_days(absent), verdict.table.name
        long = [run for run in runs(usual.absences(), usual.working) if len(run) > LONG_HOLIDAY]
        caveat: str | None = WEATHER
        if long:
            is_over = sum(period > long[-1][-1] for period in usual.working) > SETTLING.days
            caveat = PASSED if is_over else None
        yield TableFault(
            title=f"{name} has no rows for {listing(map(str, days), 3)}",
            step=f"Check what delivers rows to {name}. If these were days off, set `holidays` under [freshness].",
            details=[f"Its history gives about {count(round(sum(map(usual.rows, absent))), 'row')}."],
            identity=[str(days[-1])],
            days=days,
            caveat=caveat,
            series=rows_a_day(usual, usual.span),
            query=closer_look(own, days[0]),
        )


def unusual_volume(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    for own, usual in source_history(verdict.measurement):
        faults = [_unusual_count(verdict, own, usual, each) for each in _latest_outliers(verdict, own, usual, known)]
        yield from faults
        if early := _early_end(verdict, own, usual, known, [day for fault in faults for day in fault.days]):
            yield early


def _latest_outliers(verdict: TableVerdict, own: Timeline, usual: Expectation, known: Known) -> list[list[int]]:
    """The periods of the latest run that have too few rows, and those with too many. Together they would cancel out."""
    grain = max(own.grain, DAY)
    far = usual.outliers(verdict.table.rule("unusual-volume").tolerance or _TOLERANCE)
    far = [period for period in far if not (known.explains_here(grain.first_day(period)) or usual.is_monthly(period))]
    collapsed = {period for period in far if usual.seen[period] < (1 - MOST_OF) * usual.rows(period)}
    news = [
        run for run in runs(far, usual.working) if is_news([_last_day(grain, run[-1])], own) or collapsed & set(run)
    ]
    if not news:
        return []
    short = [period for period in news[-1] if usual.seen[period] < usual.rows(period)]
    surplus = [period for period in news[-1] if period not in short]
    return [periods for periods in (short, surplus) if periods]


def _last_day(grain: Grain, period: int) -> date:
    return grain.first_day(period + 1) - timedelta(days=1)


def _unusual_count(verdict: TableVerdict, own: Timeline, usual: Expectation, periods: list[int]) -> TableFault:
    grain, name = max(own.grain, DAY), verdict.table.name
    seen, expected = sum(usual.seen[period] for period in periods), sum(map(usual.rows, periods))
    days, ongoing = list(map(grain.first_day, periods)), periods[-1] == usual.working[-1]
    size = f"{percent(seen / expected)} of" if seen < expected else f"{seen / expected:.2g} times"
    segment = segment_that_moved(verdict.measurement, usual, periods)
    where = f", mostly where {segment}" if segment else ""
    firsts = {grain.first_day(period): period for period in usual.span}
    return TableFault(
        title=f"{name} has {size} its usual rows{where}, {when(days, ongoing)}",
        step=f"Check what delivers rows to {name}.",
        details=[
            f"It has {amount(round(seen / len(days)))} a {grain.name}, where its history gives about "
            f"{amount(round(expected / len(days)))}."
        ],
        identity=["fewer" if seen < expected else "more"],
        days=[day for period in periods for day in days_after(_last_day(grain, period - 1), _last_day(grain, period))],
        ongoing=ongoing,
        caveat=WEATHER if seen < expected else "A busy spell could explain it, and so could a repeated load.",
        series=Series(
            f"rows a {grain.name}",
            {day: usual.rows(period) for day, period in firsts.items()},
            {day: usual.seen.get(period, 0) for day, period in firsts.items()},
        ),
        query=closer_look(own, days[0]),
    )


def _early_end(
    verdict: TableVerdict, own: Timeline, usual: Expectation, known: Known, reported: Sequence[date]
) -> TableFault | None:
    """A day whose rows stop hours before those of other days do. The newest day may still be loading."""
    if own.grain >= DAY or own.is_stamp or own.history.is_blurred(own.history.zone):
        return None
    days = [day for day in as_days(usual.working) if day in own.closings and day < own.newest.date()]
    earlier = sorted(own.closings[day] for day in learned_from(days, own.judged_from))
    if len(earlier) < FORTNIGHT:
        return None
    typical = earlier[len(earlier) // 2]
    limit = typical - max(SIGMAS * (typical - earlier[ACCIDENTS]), LEAST_SHIFT)
    cut = [day for day in days if own.closings[day] < limit and is_news([day], own)]
    if not (cut := [day for day in cut if day not in reported and not known.explains_here(day)]):
        return None
    name, hours = verdict.table.name, {day: closing / timedelta(hours=1) for day, closing in own.closings.items()}
    last, usually = (f"{datetime.min + closing:%H:%M}" for closing in (max(own.closings[day] for day in cut), typical))
    return TableFault(
        title=f"{name} has no rows after {last} {when(cut, ongoing=False)}",
        step=f"Check what delivers rows to {name}, then backfill.",
        details=[f"Its days usually go on until {usually}."],
        identity=["early end"],
        days=cut,
        caveat=WEATHER,
        series=Series("hour of the last row", dict.fromkeys(hours, typical / timedelta(hours=1)), hours),
        query=closer_look(own, cut[0]),
    )
