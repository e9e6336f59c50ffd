"""A column that the SQL only copies, against its original."""

from datetime import date
from statistics import fmean

from downwind.checks.freshness.baselines.thresholds import FEW_ROWS, NEGLIGIBLE
from downwind.checks.freshness.rules.columns.days import Column, Symptom, differ, missing
from downwind.checks.freshness.rules.faults import Series
from downwind.checks.freshness.wording import figure, shown


def lost_values(column: Column, tolerance: float) -> Symptom | None:
    original = column.original
    assert original

    def has_lost(day: date) -> bool:
        lost = original.days[day].filled / original.rows[day] * column.rows[day] - column.days[day].filled
        is_comparable = column.rows[day] >= original.rows[day] or not column.days[day].filled
        return is_comparable and lost > tolerance * column.rows[day]

    days = list(filter(has_lost, column.days))
    if sum(column.rows[day] - column.days[day].filled for day in days) < FEW_ROWS:
        return None
    return missing(column, days, original.nulls(), f"{original.name} is")


def flattened(column: Column) -> Symptom | None:
    original = column.original
    assert original
    flat = [day for day in _comparable_days(column) if column.days[day].only_value is not None]
    days = [day for day in flat if original.days[day].low != original.days[day].high]
    if not days:
        return None
    value = shown(column.days[days[-1]].only_value, column.name)
    series = Series(f"range of {column.name}", original.varied(), column.varied())
    detail = f"{column.name} is a copy of {original.name}, which varies."
    return Symptom(column.name, f"always {value}", days, detail, series, may_settle=True)


def rescaled(column: Column, tolerance: float) -> Symptom | None:
    original = column.original
    assert original
    seen, expected = column.means(), original.means()
    shared = [day for day in _comparable_days(column) if day in seen and day in expected]
    days = [day for day in shared if differ(seen[day], expected[day], tolerance)]
    if not days:
        return None
    here, there = (figure(fmean(means[day] for day in days)) for means in (seen, expected))
    detail = f"The mean of {column.name} is {here}, where that of {original.name}, which it copies, is {there}."
    series = Series(f"mean {column.name}", expected, seen)
    return Symptom(column.name, "on another scale", days, detail, series, may_settle=True)


def altered(column: Column) -> Symptom | None:
    """Less than a change of scale, and more than rounding."""
    symptom = rescaled(column, NEGLIGIBLE)
    if not (symptom and column.original) or len(symptom.days) < 2:
        return None
    caveat = "Rows that were updated upstream could explain it."
    return symptom._replace(state=f"unlike {column.original.name}", caveat=caveat)


def _comparable_days(column: Column) -> list[date]:
    """Those on which it has as many values as its original."""
    original = column.original
    assert original
    return [day for day, summary in column.days.items() if summary.filled == original.days[day].filled]
