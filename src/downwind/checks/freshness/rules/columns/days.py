"""A column day by day, and what can be wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from statistics import fmean, median
from typing import NamedTuple

from sqlglot import exp

from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.rules.faults import ALWAYS, Series
from downwind.checks.freshness.times.timeline import Timeline
from downwind.warehouse.history import Bucket, ColumnSummary, TableTotals
from downwind.warehouse.summaries import SummedColumn


class Symptom(NamedTuple):
    """`state` follows "is" or "are" in a title. `rows` picks those that are wrong, and it `is_total` if all are.

    One that `may_settle` is also seen in new rows whose values are filled in later.
    """

    column: str
    state: str
    days: list[date]
    detail: str
    series: Series
    caveat: str | None = None
    rows: exp.Expr | None = None
    may_settle: bool = False
    is_total: bool = False


@dataclass(frozen=True)
class Column:
    """One column by day, in order. `original` is the same for the upstream column that it copies."""

    summed: SummedColumn
    name: str
    rows: Mapping[date, int]
    days: Mapping[date, ColumnSummary]
    original: "Column | None" = None

    def null_share(self, day: date) -> float:
        return 1 - self.days[day].filled / self.rows[day]

    def nulls(self) -> dict[date, float]:
        return {day: 100 * self.null_share(day) for day in self.days}

    def means(self) -> dict[date, float]:
        return {day: summary.mean for day, summary in self.days.items() if summary.mean is not None}

    def highs(self) -> dict[date, float]:
        return {day: summary.high for day, summary in self.days.items() if isinstance(summary.high, float)}

    def varied(self) -> dict[date, float]:
        """For a chart: how far apart its values are, or for text, whether they differ."""
        return {
            day: high - low if isinstance(low, float) and isinstance(high, float) else float(low != high)
            for day, (_, low, high, *_) in self.days.items()
        }


def watched_columns(it: TableMeasurement) -> Iterator[Column]:
    own = buckets_of(it.timeline if it.is_daily_feed else None, it.totals)
    if not own:
        return
    intake = it.intakes[0] if len(it.intakes) == 1 else None
    taken = buckets_of(intake.timeline, intake.totals, it.timeline) if intake else {}
    shared = [day for day in own if day in taken]
    if intake and intake.branch.loses:
        # An incremental model is a copy on the days for which it has every row, if those are most days.
        shared = [day for day in shared if own[day].rows == taken[day].rows]
        if it.table.materialization != "incremental" or 2 * len(shared) <= len(own):
            intake = None
    for column in it.survey.summed:
        if not it.table.is_needed(column.name):
            continue
        original = intake.source.summed(intake.branch.copied(column.name) or "") if intake else None
        if intake and original:
            source = replace(column_of(original, taken, shared), name=f"{intake.source.table.name}.{original.name}")
            yield replace(column_of(column, own, shared), original=source)
        elif not it.totals:
            yield column_of(column, own, list(own))


def buckets_of(
    timeline: Timeline | None, totals: TableTotals | None, like: Timeline | None = None
) -> Mapping[date, Bucket | TableTotals]:
    if totals:
        return {ALWAYS: totals} if totals.rows else {}
    return dict(sorted(timeline.days_for(like or timeline).items())) if timeline else {}


def column_of(summed: SummedColumn, buckets: Mapping[date, Bucket | TableTotals], days: Sequence[date]) -> Column:
    summaries = {day: buckets[day].columns[summed.name] for day in days}
    return Column(summed, summed.name, {day: buckets[day].rows for day in days}, summaries)


def missing(column: Column, days: list[date], expected: Mapping[date, float], compared: str) -> Symptom:
    seen, rows = column.nulls(), [column.rows[day] for day in days]
    share, usual = (fmean([shares[day] for day in days], rows) for shares in (seen, expected))
    blank = " or empty" if column.summed.kind == "text" else " or NaN" if column.summed.is_float else ""
    detail = f"{column.name} is NULL{blank} in {share:.0f}% of those rows, where {compared} so in {usual:.0f}%."
    series = Series(f"% NULL in {column.name}", expected, seen)
    is_total = median(seen[day] for day in days) > 99
    state, wrong = "NULL" if is_total else "often NULL", column.summed.is_missing()
    return Symptom(column.name, state, days, detail, series, rows=wrong, may_settle=True, is_total=is_total)


def differ(one: float, other: float, tolerance: float) -> bool:
    return abs(one - other) > max(tolerance * max(abs(one), abs(other)), 1e-6)
