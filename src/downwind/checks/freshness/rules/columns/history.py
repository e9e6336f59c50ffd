"""A column against its own history."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise
from statistics import median

from downwind.checks.freshness.baselines.expectation import Expectation, runs
from downwind.checks.freshness.baselines.shares import Rise, Shares
from downwind.checks.freshness.baselines.thresholds import (
    FEW_ROWS,
    FEWEST_PERIODS,
    FORTNIGHT,
    LONG_HOLIDAY,
    NEARLY_ALL,
    NEGLIGIBLE,
    SCALE,
    SELDOM,
    SIGMAS,
    SLIGHT,
    TENFOLD,
)
from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.rules.columns.days import Column, Symptom, differ, missing
from downwind.checks.freshness.rules.faults import Series, as_days
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.wording import figure, literal, percent, shown
from downwind.warehouse.history import ColumnSummary, Match, together
from downwind.warehouse.summaries import quoted

_LATELY = 21  # days, which is about as long as a season keeps its level


def turned_null(column: Column, it: TableMeasurement, tolerance: float) -> Symptom | None:
    own, lacking = it.timeline, {day: rows - column.days[day].filled for day, rows in column.rows.items()}
    if not (own and any(lacking.values())):
        return None
    usual = _expectation(own, {day: summary.filled for day, summary in column.days.items()}, column.rows)
    if sum(map(bool, usual.seen.values())) < FEWEST_PERIODS:
        return None
    expected = {day: 100 * max(1 - usual.rows(day.toordinal()) / rows, 0) for day, rows in column.rows.items()}
    outages = [spell for spell in runs(usual.absences(), usual.working) if _is_abrupt(spell, usual)]
    dead = [day for spell in outages for day in as_days(spell)]
    rise = Shares(lacking, column.rows, own.judged_from).latest_rise(tolerance)
    if rise and (rise.is_gradual or (rise.is_blip and not _is_certain(rise, it))):
        rise = None
    if not (days := sorted({*dead, *(rise.days if rise else ())})):
        return None
    symptom = missing(column, days, expected, "it is usually")
    is_certain = len(dead) > 1 or (rise and _is_certain(rise, it))
    return symptom if is_certain else symptom._replace(caveat="It has lacked values before, so this may be real.")


def _is_certain(rise: Rise, it: TableMeasurement) -> bool:
    """A table with several parents may only have found no row in one of them."""
    return rise.is_new and len(it.parents) < 2


def _is_abrupt(spell: list[int], usual: Expectation) -> bool:
    """An outcome that takes time to be known, such as a delivery date, thins out towards the newest day."""
    before = [period for period in usual.working if period < spell[0] - 1][-2:]
    return sum(usual.seen[period] for period in before) >= NEARLY_ALL * sum(map(usual.rows, before))


def turned_placeholder(column: Column, it: TableMeasurement, tolerance: float) -> Symptom | None:
    """A value such as -1 or 'unknown', which was rare, is common."""
    if not (it.timeline and column.summed.counted) or it.totals:
        return None
    match, original = column.summed.counted[0], column.original
    shares = Shares(
        {day: each.counts[match] for day, each in column.days.items()}, column.rows, it.timeline.judged_from
    )
    rise = shares.latest_rise(tolerance)
    if not rise or rise.is_gradual:
        return None
    was_rare = rise.usual <= min(SELDOM, rise.share / 2)
    if not (was_rare and (rise.is_new or it.is_source)):
        return None
    if original and not any(_is_unlike(column.days[day], original.days[day], match) for day in rise.days):
        return None
    ends = together([column.days[day] for day in rise.days])
    value = next((end for end in sorted({ends.low, ends.high}, key=str) if end in match.values), None)
    words = "a placeholder" if value is None else literal(value)
    detail = f"{column.name} is {words} in {percent(rise.share)} of those rows, and before in {percent(rise.usual)}."
    series = Series(f"% {words} in {column.name}", dict.fromkeys(column.rows, 100 * rise.usual), shares.percents())
    # Zero is a real amount too, and so is any number within the range.
    is_lasting_zero = value == 0 and not rise.usual and len(rise.days) >= LONG_HOLIDAY
    is_unmistakable = column.summed.kind == "text" or bool(value) or is_lasting_zero
    is_certain = original or (it.is_source and rise.is_new and is_unmistakable)
    if rise.is_blip and not is_certain:
        return None
    caveat = None if is_certain else "That may be a real value."
    rows = column.summed.matches(match)
    return Symptom(column.name, f"often {words}", rise.days, detail, series, caveat, rows, may_settle=not value)


def _is_unlike(copy: ColumnSummary, original: ColumnSummary, match: Match) -> bool:
    if match in original.counts:
        return copy.counts[match] - original.counts[match] > NEGLIGIBLE * copy.filled
    return copy.filled == original.filled and differ(copy.mean or 0, original.mean or 0, NEGLIGIBLE)


def turned_constant(column: Column, own: Timeline) -> Symptom | None:
    filled = {day: summary for day, summary in column.days.items() if summary.filled}
    flat = [summary.only_value for day, summary in filled.items() if day >= own.judged_from]
    value = next((value for value in reversed(flat) if value is not None), None)
    if value is None:
        return None
    varies = {day: int(summary.only_value != value) for day, summary in filled.items()}
    usual = _expectation(own, varies, dict.fromkeys(filled, 1))
    if sum(varies.values()) < FORTNIGHT:
        return None
    *earlier, spell = runs({period for period, varied in usual.seen.items() if not varied}, usual.span)
    days = as_days(spell)
    others = [summary for day, summary in filled.items() if varies[day]]
    rows = sum(filled[day].filled for day in days)
    others_were_due = rows * min(_least_share_unlike(value, summary) for summary in others) > SIGMAS**2
    rests = bool(earlier) or (_rests_at(value, others) and not others_were_due)
    if earlier:
        shortest = LONG_HOLIDAY * max(map(len, earlier)) + 1
    elif rests:
        shortest = LONG_HOLIDAY
    else:
        shortest = 1 if others_were_due else 2
    if len(spell) < shortest or rows < FEW_ROWS:
        return None
    is_often_flat = sum(summary.only_value is not None for summary in others) > SELDOM * len(others)
    if is_often_flat and (len(spell) <= LONG_HOLIDAY or spell[-1] != usual.span[-1]):
        return None
    if _moves_in_steps(others) or spell[-1] not in usual.absences():
        return None
    seen = column.varied()
    series = Series(f"range of {column.name}", dict.fromkeys(seen, median(seen[d] for d in filled if varies[d])), seen)
    ends = together(others)
    detail = f"Before, {column.name} ran from {shown(ends.low, column.name)} to {shown(ends.high, column.name)}."
    caveat = "It has been at or near that value before, so a quiet spell could explain it." if rests else None
    return Symptom(column.name, f"always {shown(value, column.name)}", days, detail, series, caveat, may_settle=True)


def _least_share_unlike(value: float | str, day: ColumnSummary) -> float:
    """So many of a day's rows must have had another value, for its mean to be what it is."""
    _, low, high, mean, _ = day
    if not (isinstance(value, float) and isinstance(low, float) and isinstance(high, float)) or mean is None:
        return 0
    return abs(mean - value) / max(abs(low - value), abs(high - value))


def _moves_in_steps(days: Sequence[ColumnSummary]) -> bool:
    """Whether it usually keeps one value for days on end, as a version or an interest rate does."""
    kept = sum(day.only_value is not None and day.only_value == later.only_value for day, later in pairwise(days))
    return kept > len(days) / 2


def _rests_at(value: float | str, days: Sequence[ColumnSummary]) -> bool:
    """Whether most rows have this value anyway, as with rainfall or a rare flag."""
    _, low, high, mean, _ = together(days)
    if not (isinstance(value, float) and isinstance(low, float) and isinstance(high, float)) or mean is None:
        return False
    usual_range = median(d.high - d.low for d in days if isinstance(d.high, float) and isinstance(d.low, float))
    return low <= value <= high and abs(mean - value) <= SCALE * (usual_range or high - low)


def jumped(
    column: Column, it: TableMeasurement, tolerance: float, measure: str, seen: Mapping[date, float]
) -> Symptom | None:
    assert it.timeline
    days, values = list(seen), list(seen.values())
    end = sum(day.toordinal() <= it.timeline.last_complete for day in days)
    # The day before `start` is left out, as the step may fall within it.
    for start in range(FORTNIGHT + 1, end):
        before, after = values[: start - 1], values[start:end]
        if len(after) == 1 and not (measure == "mean" and _is_a_leap(before, column.days[days[start]])):
            continue
        if days[start] < it.timeline.judged_from or not _is_a_step(before, after, tolerance, it.is_source):
            continue
        was, now = median(before[-3:]), median(after[:3])
        lately = before[-_LATELY:]
        spell = days[start:] if min(lately) <= values[start - 1] <= max(lately) else days[start - 1 :]
        is_steady = min(before) > (1 - SCALE) * max(before)
        is_tenfold = max(was, now) > TENFOLD * min(was, now)
        detail = f"The {measure} {column.name} of a day went from {figure(was)} to {figure(now)}."
        series = Series(f"{measure} {column.name}", dict.fromkeys(seen, was), seen)
        caveat = None if is_steady and is_tenfold else "A real change could explain it."
        ends = together([column.days[day] for day in days[: start - 1]])
        rows = quoted(column.name) > ends.high if now > was else quoted(column.name) < ends.low
        is_number = column.summed.kind == "number" and isinstance(ends.high, float)
        return Symptom(column.name, "on another scale", spell, detail, series, caveat, rows if is_number else None)
    return None


def _is_a_leap(before: list[float], day: ColumnSummary) -> bool:
    """One day alone shows a step only if it is as far outside the earlier ones as they are apart, whichever row is
    left out of it.
    """
    rows, low, high, mean, _ = day
    if rows < 2 or mean is None or not (isinstance(low, float) and isinstance(high, float)):
        return False
    least, most = ((mean * rows - end) / (rows - 1) for end in (high, low))
    return max(min(before) - most, least - max(before)) > max(before) - min(before)


def _is_a_step(before: list[float], after: list[float], tolerance: float, at_source: bool) -> bool:
    """To a level outside the earlier ones, that lasts.

    A step of a few days must beat the whole history. So must any in a computed column, which magnifies its inputs.
    """
    is_long = at_source and len(after) > LONG_HOLIDAY
    usual = before[-_LATELY:] if is_long else before
    if set(usual) <= {0, 1}:  # a flag, or nothing yet, has no scale
        return False
    if min(after) <= max(usual) and max(after) >= min(usual):
        return False
    moves = [abs(later - value) for value, later in zip(before, before[2:], strict=False)]
    was, now = median(before[-3:]), median(after[:3])
    if min(abs(after[0] - before[-1]), abs(now - was)) <= (median(moves) if is_long else max(moves)):
        return False
    beyond = max(min(usual) - median(after), median(after) - max(usual))
    return differ(was, now, tolerance) and beyond >= SLIGHT * (max(usual) - min(usual))


def _expectation(own: Timeline, seen: Mapping[date, int], exposure: Mapping[date, int]) -> Expectation:
    counts, exposures = ({day.toordinal(): number for day, number in each.items()} for each in (seen, exposure))
    return Expectation(counts, exposures, sorted(exposures), own.judged_from.toordinal())
