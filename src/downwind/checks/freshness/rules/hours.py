"""A feed whose rows move to other hours of the day, as they do when its time zone changes.

A day's hour is the direction of its rows' mean place on a dial. It has moved if it is twice as far from the usual as
any earlier day was, but for an accident or two.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from datetime import timedelta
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
    buckets = _days_that_are_over(own)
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
    turns = {day: _mean([buckets[each] for each in window]) / usual for day, window in windows.items()}
    shifts = {day: _hours(turn) for day, turn in turns.items()}
    widest = sorted(abs(_hours(buckets[day].clock / usual)) for day in older)[-1 - ACCIDENTS]
    least = max(LEAST_SHIFT / _HOUR, 2 * widest / math.sqrt(pooled))
    # A shift keeps the shape of the day. A day that is cut short, or has a burst, does not.
    moved = {day for day in days[len(older) :] if abs(shifts[day]) > least and 1 / 2 < abs(turns[day]) < 2}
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


def _days_that_are_over(own: Timeline) -> dict[int, Bucket]:
    """A newest day that ends early has either moved or not been loaded to its end. It is given the rows that it lacks,
    at the hours that it lacks, which undoes only the second.
    """
    *whole, (newest, last) = [(day.toordinal(), bucket) for day, bucket in sorted(own.history.days.items())]
    if own.last_complete < newest < own.today.toordinal() and not own.lateness and whole:
        *earlier, closing = (each / _HOUR for each in own.closings.values())
        hour = (closing + median(earlier)) / 2
        lacking = last._replace(rows=max(round(own.habit.rows(newest)) - last.rows, 0), clock=_on_dial(hour))
        return dict([*whole[1:], (newest, last._replace(clock=_mean([last, lacking])))])
    return {day: bucket for day, bucket in [*whole[1:], (newest, last)] if day <= own.last_complete}


def _mean(buckets: Sequence[Bucket]) -> complex:
    return sum(bucket.clock * bucket.rows for bucket in buckets) / sum(bucket.rows for bucket in buckets)


def _hours(turn: complex) -> float:
    return cmath.phase(turn) * 24 / cmath.tau


def _on_dial(hour: float) -> complex:
    """As the scan places an hour."""
    return complex(abs(hour - 12) - 6, abs(abs(hour - 6) - 12) - 6)
