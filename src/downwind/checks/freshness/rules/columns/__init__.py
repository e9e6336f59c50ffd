"""A column on the way to a model that turns NULL, turns constant or jumps in scale.

A column that the SQL only copies is held against its original. Any other is held against its own history, on the days
on which its inputs were as usual.
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from statistics import median

from downwind.checks.freshness.baselines.expectation import runs
from downwind.checks.freshness.baselines.thresholds import NEGLIGIBLE, SCALE, SELDOM, SETTLING
from downwind.checks.freshness.naming import sounds_like_key
from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.rules.columns.copies import altered, flattened, lost_values, rescaled
from downwind.checks.freshness.rules.columns.days import (
    Column,
    Symptom,
    buckets_of,
    column_of,
    differ,
    watched_columns,
)
from downwind.checks.freshness.rules.columns.history import jumped, turned_constant, turned_null, turned_placeholder
from downwind.checks.freshness.rules.faults import (
    ALWAYS,
    PASSED,
    Known,
    TableFault,
    as_days,
    closer_look,
    inputs_of,
    is_news,
    loader_of,
)
from downwind.checks.freshness.rules.segments import segment_with
from downwind.checks.freshness.rules.stalls import unread_upstream
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import when
from downwind.config.settings import RuleName
from downwind.errors import WarehouseError
from downwind.support.words import listing


def dead_column(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it = verdict.measurement
    tolerance = it.table.rule("dead-column").tolerance or NEGLIGIBLE

    def symptom(column: Column) -> Symptom | None:
        if column.original:
            return lost_values(column, tolerance) or flattened(column) or turned_placeholder(column, it, tolerance)
        if not it.timeline or column.name.lower() in it.table.stated.waiting:
            return None
        found = turned_null(column, it, tolerance) or turned_constant(column, it.timeline)
        return found or turned_placeholder(column, it, tolerance)

    return _faults(verdict, known, "dead-column", symptom)


def scale_jump(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it = verdict.measurement
    tolerance = it.table.rule("scale-jump").tolerance

    def symptom(column: Column) -> Symptom | None:
        if column.original:
            # A row that was updated upstream since the copy was made differs by right.
            may_differ = tolerance or it.is_updated or it.totals
            return rescaled(column, tolerance or SCALE) or (None if may_differ else altered(column))
        if not it.timeline or sounds_like_key(column.name):
            return None
        by_mean = jumped(column, it, tolerance or SCALE, "mean", column.means())
        return by_mean or jumped(column, it, tolerance or SCALE, "largest", column.highs())

    return _faults(verdict, known, "scale-jump", symptom)


def _faults(
    verdict: TableVerdict, known: Known, rule: RuleName, symptom_of: Callable[[Column], Symptom | None]
) -> Iterator[TableFault]:
    """Columns that went wrong in the same way on the same day are one fault."""
    it = verdict.measurement
    ignored = it.table.ignored_by(rule)
    alike: dict[tuple[object, ...], list[Symptom]] = {}
    for column in watched_columns(it):
        if column.name.lower() in ignored or not (symptom := symptom_of(column)):
            continue
        if symptom := _worth_reporting(it, column, symptom, known):
            alike.setdefault((symptom.days[0], symptom.state), []).append(symptom)
    return (_fault(verdict, symptoms) for symptoms in alike.values())


def _worth_reporting(it: TableMeasurement, column: Column, symptom: Symptom, known: Known) -> Symptom | None:
    """On the days that nothing else explains, and with a caveat if it is very new or long over."""
    if not (days := _unexplained(it, column, symptom.days, known)):
        return None
    symptom, own = symptom._replace(days=days), it.timeline
    if own is None or days == [ALWAYS]:
        return symptom
    if symptom.may_settle and days[0] > own.today - SETTLING:
        if it.is_updated or _is_at_the_end(symptom, own, days[0]):
            return None
        return symptom._replace(caveat="These rows are new, and may yet be filled in.")
    if is_news(days, own):
        return symptom
    if symptom.caveat:
        return None
    # A copy can be made again. What a source has lost may be lost for good.
    return symptom if column.original else symptom._replace(caveat=PASSED)


def _is_at_the_end(symptom: Symptom, own: Timeline, day: date) -> bool:
    """Whether only the later rows of the day are wrong, as they are while an outcome is awaited."""
    try:
        wrong = own.candidate.probe.plain.where(symptom.rows).days().get(day) if symptom.rows else None
    except WarehouseError:
        return False
    whole = own.history.days.get(day)
    return bool(wrong and whole and wrong.first - whole.first > (whole.last - whole.first) / 2)


def _unexplained(it: TableMeasurement, column: Column, days: list[date], known: Known) -> list[date]:
    own = it.timeline
    if days == [ALWAYS] or own is None:
        return [] if any(not d.columns or column.name.lower() in d.columns for d in known.own) else days
    spells = runs({day.toordinal() for day in days}, (day.toordinal() for day in column.days))
    found = []
    for spell in map(as_days, spells):
        if spell[-1] < own.judged_from or spell[0] >= own.today:
            continue
        if column.original:
            is_explained = all(_is_reported(known, column.name, day) for day in spell)
        else:
            # What began for a reason goes on for that reason.
            is_explained = (
                known.explains_here(spell[0], column.name)
                or known.explains_column(column.name, spell[0])
                or _inputs_were_unusual(it, column.name, spell[0])
            )
        if not is_explained:
            found += spell
    return found


def _is_reported(known: Known, column: str, day: date) -> bool:
    return any(damage.is_near(day) and column.lower() in damage.columns for damage in known.own)


def _inputs_were_unusual(it: TableMeasurement, column: str, day: date) -> bool:
    """Even if too slightly for a finding of their own."""
    assert it.timeline
    for parent in it.parents:
        inputs = inputs_of(it.table, column, parent.table)
        if inputs == set() or not (parent.timeline and parent.is_daily_feed):
            continue
        buckets = buckets_of(parent.timeline, None, it.timeline)
        if day not in buckets or day >= max(buckets):
            return True
        near = [day + timedelta(offset) for offset in (-1, 0, 1)]
        if not (earlier := [other for other in buckets if other < near[0]]):
            continue
        read = [each for each in parent.survey.summed if inputs is None or each.name.lower() in inputs]
        if inputs is None:
            read = [each for each in read if each.name.lower() == column.lower()] or read
        for each in read:
            source = column_of(each, buckets, list(buckets))
            if any(_is_unusual(source, other, earlier) for other in near if other in buckets):
                return True
    return False


def _is_unusual(column: Column, day: date, earlier: list[date]) -> bool:
    summary, means, nulls = column.days[day], column.means(), list(map(column.null_share, earlier))
    if column.null_share(day) > min(median(nulls) + SELDOM, max(nulls)):
        return True
    if summary.only_value is not None and summary.filled > 1:
        return sum(column.days[other].only_value is not None for other in earlier) < len(earlier)
    usual = [means[other] for other in earlier if other in means]
    if day not in means or not usual or min(usual) <= means[day] <= max(usual):
        return False
    return differ(means[day], median(usual), SCALE)


def _fault(verdict: TableVerdict, symptoms: list[Symptom]) -> TableFault:
    it, first = verdict.measurement, symptoms[0]
    columns, name = tuple(symptom.column for symptom in symptoms), it.table.name
    days = sorted({day for symptom in symptoms for day in symptom.days} - {ALWAYS})
    ongoing = bool(days) and days[-1] == max(first.series.seen)
    subject = f"{name}.{columns[0]} is" if len(columns) == 1 else f"In {name}, {listing(columns, 3)} are"
    if it.timeline and days:
        query = closer_look(it.timeline, days[0], columns)
    else:
        assert it.survey.relation
        summed = [column._replace(counted=()) for column in it.survey.summed if column.name in columns]
        query = it.survey.relation.warehouse.sql(it.survey.relation.totals_query(summed))
    segment = segment_with(it, first.rows, days) if first.rows and days and not first.is_total else None
    state = f"{first.state} where {segment}," if segment else first.state
    return TableFault(
        title=f"{subject} {state} {when(days, ongoing) if days else 'throughout'}",
        step=f"Check {loader_of(it)}, then {f'reload it from {days[0]}' if days else 'rebuild it'}.",
        details=[*(symptom.detail for symptom in symptoms), *unread_upstream(verdict)],
        identity=sorted(column.lower() for column in columns),
        days=days,
        ongoing=ongoing,
        columns=columns,
        caveat=first.caveat if all(symptom.caveat for symptom in symptoms) else None,
        series=first.series,
        query=query,
    )
