"""A feed whose rows move to other hours of the day, as they do when its time zone changes."""

import cmath
from collections.abc import Iterator
from datetime import timedelta
from statistics import median

from downwind.checks.freshness.baselines.expectation import ACCIDENTS, FORTNIGHT, LONG_HOLIDAY, learned_from, runs
from downwind.checks.freshness.rules.faults import Known, Series, TableFault, as_days, closer_look, is_news
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import when
from downwind.support.words import count

LEAST_SHIFT = timedelta(hours=2)  # summer time moves any feed by one
_FLAT = 0.25  # hours from the centre of the dial, within which a feed has no usual hour; a single hour is at six


def time_shift(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it, own = verdict.measurement, verdict.measurement.timeline
    if not (own and it.is_daily_feed and own.candidate.probe.reads_hours) or own.grain >= DAY or own.is_stamp:
        return
    clocks = {day.toordinal(): bucket.clock for day, bucket in own.history.days.items()}
    days = [day for day in own.complete(sorted(clocks)) if day <= own.last_complete]
    older = learned_from(days, own.judged_from.toordinal())
    if len(older) < FORTNIGHT or own.batched:
        return
    usual = complex(median(clocks[day].real for day in older), median(clocks[day].imag for day in older))
    if abs(usual) < _FLAT:
        return
    shifts = {day: cmath.phase(clocks[day] / usual) * 24 / cmath.tau for day in days}
    widest = sorted(abs(shifts[day]) for day in older)[-1 - ACCIDENTS]
    least = max(LEAST_SHIFT / timedelta(hours=1), 2 * widest)
    # A shift keeps the shape of the day. A day that is cut short, or has a burst, does not.
    moved = {day for day in days[len(older) :] if abs(shifts[day]) > least and 1 / 2 < abs(clocks[day] / usual) < 2}
    spells = [spell for spell in runs(moved, days) if len(spell) > 1 or spell[-1] == days[-1]]
    if not spells or not is_news(dates := as_days(spells[-1]), own) or known.explains_rows(dates[0]):
        return
    hours, ongoing, name = round(median(shifts[day] for day in spells[-1])), spells[-1][-1] == days[-1], it.table.name
    is_lasting = ongoing and len(dates) >= LONG_HOLIDAY
    seen = dict(zip(as_days(shifts), shifts.values(), strict=True))
    shift = f"{count(abs(hours), 'hour')} {'later' if hours > 0 else 'earlier'}"
    yield TableFault(
        title=f"{name}.{own.name} is about {shift} in the day, {when(dates, ongoing)}",
        step=f"Check the time zone in which {own.name} is written to {name}, then reload it from {dates[0]}.",
        details=[f"The usual hour of its rows has stayed within {widest:.1f} hours before."],
        days=dates,
        ongoing=ongoing,
        caveat=None if is_lasting else "A holiday's hours could explain it.",
        series=Series("hours from the usual", dict.fromkeys(seen, 0), seen),
        query=closer_look(own, dates[0]),
    )
