"""Evaluates two aggregates on one table, period by period, in one scan."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal

from sqlglot import exp

from downwind.checks.drift.reconcile.aggregates import spelling_in
from downwind.checks.freshness.naming import ColumnRole, role_of, sounds_like_time
from downwind.errors import InputError
from downwind.report.measure import Figures
from downwind.support.times import read_time
from downwind.warehouse.probes import ProbedTable
from downwind.warehouse.time_formats import Spelling, TextFormat, Typed, spelling_of

Period = Literal["day", "week", "month", "quarter", "year"]

PERIODS_SHOWN = 120
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_PLACE = "downwind_period"


def time_column(table: str, sample: Mapping[str, Sequence[Any]], written: str | None) -> tuple[str, Spelling]:
    """The one that was asked for, or else the likeliest to say when a row's event happened."""
    names = [spelling_in(table, sample, written)] if written else list(sample)
    spellings = {name: spelling for name in names if (spelling := spelling_of(sample[name]))}
    usable = [
        name
        for name, spelling in spellings.items()
        if (written or isinstance(spelling, Typed | TextFormat) or sounds_like_time(name))
        and not (isinstance(spelling, TextFormat) and not spelling.iso)
    ]
    if not usable:
        what = f"The values of {written} are no" if written else f"{table} has no column of"
        raise InputError(f"{what} dates or times that sort in order.", "Name such a column with --time-column.")
    best = min(usable, key=lambda name: role_of(name) != ColumnRole.EVENT)
    return best, spellings[best]


def figures(
    relation: ProbedTable, old: exp.Expr, new: exp.Expr, by: tuple[str, Spelling], period: Period, today: date
) -> tuple[Figures, ...]:
    """The latest periods that have rows, oldest first. Rows dated after the current period are left out."""
    column, spelling = exp.column(by[0], quoted=True), by[1]

    def bound(day: date) -> exp.Expr:
        exact = spelling.bound(datetime.combine(day, time(), UTC), UTC, relation.warehouse.engine)
        return exp.Literal.string(str(day)) if isinstance(spelling, TextFormat) or exact is None else exact

    end = _shifted(_start_of(today, period), period, 1)
    ((newest,),) = relation.warehouse.run(relation.select(exp.Max(this=column.copy())).where(column < bound(end))).rows
    if not (moment := read_time(newest)) or moment.year <= 1970:
        return ()
    latest = _start_of(moment.astimezone(UTC).date(), period)
    starts = [
        day for back in range(-1, PERIODS_SHOWN) if (day := _shifted(latest, period, -back)) < end and day.year >= 1970
    ]
    # A CASE over the bounds works in every dialect and for every way to store time, as DATE_TRUNC does not.
    place = exp.case()
    for number, start in enumerate(starts):
        place = place.when(column >= bound(start), exp.convert(number), copy=False)
    used = sorted({found.name for tree in (old, new) for found in tree.find_all(exp.Column)})
    rows = relation.select(place.as_(_PLACE), *(exp.column(name, quoted=True) for name in used))
    rows = rows.where(column >= bound(starts[-1]), column < bound(end))
    query = (
        exp.select(_PLACE, old.as_("old_figure"), new.as_("new_figure"))
        .from_(rows.subquery("periods"))
        .group_by(_PLACE)
    )
    found = sorted(
        (starts[int(number)], _number(was), _number(now)) for number, was, now in relation.warehouse.run(query).rows
    )
    return tuple(Figures.of(str(start), was, now) for start, was, now in found)


def _start_of(day: date, period: Period) -> date:
    if period in _MONTHS:
        return day.replace(month=day.month - (day.month - 1) % _MONTHS[period], day=1)
    return day - timedelta(day.weekday() if period == "week" else 0)


def _shifted(start: date, period: Period, count: int) -> date:
    if period in _MONTHS:
        year, month = divmod(start.year * 12 + start.month - 1 + count * _MONTHS[period], 12)
        return date(year, month + 1, 1)
    return start + timedelta(count * (7 if period == "week" else 1))


def _number(value: Any) -> float | None:
    try:
        return float(value) if value is not None and math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        raise InputError(
            f"A formula gave {str(value)[:40]!r}, which is no number.", "Aggregate a numeric column."
        ) from None
