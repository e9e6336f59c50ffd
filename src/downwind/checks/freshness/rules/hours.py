"""A feed whose rows move to other hours of the day, as they do when its time zone changes.

A day's hour is the direction of its rows' mean place on a dial. It has moved if it is twice as far from the usual as
any earlier day was, but for an accident or two.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from statistics import median

from downwind.checks.freshness.baselines.expectation import learned_from, runs
from downwind.checks.freshness.baselines.thresholds import ACCIDENTS, FORTNIGHT, LONG_HOLIDAY, SIGMAS
from downwind.checks.freshness.rules.faults import Known, Series, TableFault, as_days, closer_look, is_news
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import when
from downwind.support.words import count
from downwind.warehouse.history import Bucket

LEAST_SHIFT = timedelta(hours=2)  # summer time moves any feed by one
_FLAT = 0.25  # hours from the centre of the dial, within which a feed has no usual hour; a single hour is at six
_HOUR = timedelta(hours=1)


def time_shift(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it, own = verdict.measurement, verdict.measurement.timeline
    if not (own and it.is_daily_feed and own.candidate.probe.reads_hours) or own.grain >= DAY or own.is_stamp:
        return
    # A load stamp tells when a day is complete. Without one, yesterday may end early because its rows have moved.
    last = own.last_complete if own.lateness else own.today.toordinal() - 1
    buckets = {day.toordinal(): each for day, each in sorted(own.history.days.items())[1:] if day.toordinal() <= last}
    days = list(buckets)
    older = learned_from(days, own.judged_from.toordinal())
    if len(older) < FORTNIGHT or own.batched:
        return
    usual = complex(median(buckets[day].clock.real for day in older), median(buckets[day].clock.imag for day in older))
    if abs(usual) < _FLAT:
        return
    # A feed of a few rows a day shows its hour only over several, whose mean scatters less than one day does.
    pooled = math.ceil(SIGMAS**2 / median(buckets[day].rows for day in older))
    windows = {day: days[max(end - pooled, 0) : end] for end, day in enumerate(days, 1)}
    seen_in = {day: [buckets[each] for each in window] for day, window in windows.items()}
    shifts = {day: _hours(_mean([*seen_in[day], *_still_to_load(own, day)]) / usual) for day in days}
    widest = sorted(abs(_hours(buckets[day].clock / usual)) for day in older)[-1 - ACCIDENTS]
    least = max(LEAST_SHIFT / _HOUR, 2 * widest / math.sqrt(pooled))
    # A shift keeps the shape of the day. A day that is cut short, or has a burst, does not.
    alike = (day for day in days[len(older) :] if 1 / 2 < abs(_mean(seen_in[day]) / usual) < 2)
    moved = {day for day in alike if abs(shifts[day]) > least}
    spells = [spell for spell in runs(moved, days) if len(spell) > pooled or spell[-1] == days[-1]]
    if not spells:
        return
    spell, name = spells[-1], it.table.name
    dates = as_days([*windows[spell[0]], *spell[1:]])
    if not is_news(dates, own) or known.explains_rows(dates[0]):
        return
    hours, ongoing = round(median(shifts[day] for day in spell)), spell[-1] == days[-1]
    is_lasting = ongoing and len(spell) >= max(LONG_HOLIDAY, pooled)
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


def _still_to_load(own: Timeline, day: int) -> Iterator[Bucket]:
    """The rows that a day which may be incomplete lacks, at the hours that it lacks. With them, it has not moved."""
    if day > own.last_complete:
        bucket = own.history.days[date.fromordinal(day)]
        closings = {each: closing / _HOUR for each, closing in own.closings.items()}
        hour = (closings[date.fromordinal(day)] + median(closings.values())) / 2
        yield bucket._replace(rows=max(round(own.habit.rows(day)) - bucket.rows, 0), clock=_on_dial(hour))


def _mean(buckets: Sequence[Bucket]) -> complex:
    return sum(bucket.clock * bucket.rows for bucket in buckets) / sum(bucket.rows for bucket in buckets)


def _hours(turn: complex) -> float:
    return cmath.phase(turn) * 24 / cmath.tau


def _on_dial(hour: float) -> complex:
    """As the scan places an hour."""
    return complex(abs(hour - 12) - 6, abs(abs(hour - 6) - 12) - 6)
