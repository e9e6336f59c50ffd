"""A column on the way to a model that turns NULL, turns constant or jumps in scale.

A column that the SQL only copies is held against its original. Any other is held against its own history, on the days
on which its inputs were as usual.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from downwind.checks.freshness.expectation import FEWEST_PERIODS, SELDOM, Expectation, runs
from downwind.checks.freshness.measurement import TableMeasurement
from downwind.checks.freshness.naming import sounds_like_key
from downwind.checks.freshness.rules.faults import Known, Series, TableFault, as_days, closer_look, inputs_of, is_news
from downwind.checks.freshness.rules.stalls import unread_upstream
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import figure, shown, when
from downwind.config.settings import RuleName
from downwind.support.words import listing
from downwind.warehouse.history import Bucket, ColumnSummary, TableTotals, together

_NULL_COPIED, _NULL_LEARNED = 0.1, 0.4  # the share of its values that a column may lose
_SCALE = 0.25
_FEW_ROWS = 5
_SETTLING = timedelta(days=2)  # a value may be filled in a day or so after its row
_LONG_SPELL = 3  # times the longest in its history
_LATELY = 21  # days, which is about as long as a season keeps its level
_CLEARANCE = 0.1  # of the range of those days
_TENFOLD = 9
_ALWAYS = date.min


class _Symptom(NamedTuple):
    """`state` follows "is" or "are" in a title."""

    column: str
    state: str
    days: list[date]
    detail: str
    series: Series
    caveat: str | None = None


@dataclass(frozen=True)
class _Column:
    """One column by day, in order. `original` is the same for the upstream column that it copies."""

    name: str
    rows: Mapping[date, int]
    days: Mapping[date, ColumnSummary]
    original: "_Column | None" = None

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
            for day, (_, low, high, _) in self.days.items()
        }


def dead_column(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it = verdict.measurement
    tolerance = it.table.rule("dead-column").tolerance

    def symptom(column: _Column) -> _Symptom | None:
        if column.original:
            return _lost_values(column, tolerance or _NULL_COPIED) or _flattened(column)
        if not it.timeline or column.name.lower() in it.table.stated.waiting:
            return None
        return _turned_null(column, it.timeline, tolerance or _NULL_LEARNED) or _turned_constant(column, it.timeline)

    return _faults(verdict, known, "dead-column", symptom)


def scale_jump(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    it = verdict.measurement
    tolerance = it.table.rule("scale-jump").tolerance or _SCALE

    def symptom(column: _Column) -> _Symptom | None:
        if column.original:
            return _rescaled(column, tolerance)
        if not it.timeline or sounds_like_key(column.name):
            return None
        by_mean = _jumped(column, it, tolerance, "mean", column.means())
        return by_mean or _jumped(column, it, tolerance, "largest", column.highs())

    return _faults(verdict, known, "scale-jump", symptom)


# Against the original


def _lost_values(column: _Column, tolerance: float) -> _Symptom | None:
    original = column.original
    assert original

    def has_lost(day: date) -> bool:
        lost = original.days[day].filled / original.rows[day] * column.rows[day] - column.days[day].filled
        is_comparable = column.rows[day] >= original.rows[day] or not column.days[day].filled
        return is_comparable and lost > tolerance * column.rows[day]

    days = list(filter(has_lost, column.days))
    if sum(column.rows[day] - column.days[day].filled for day in days) < _FEW_ROWS:
        return None
    return _null(column, days, original.nulls(), f"{original.name} is")


def _flattened(column: _Column) -> _Symptom | None:
    original = column.original
    assert original
    flat = [day for day in _level_days(column) if column.days[day].only_value is not None]
    days = [day for day in flat if original.days[day].low != original.days[day].high]
    if not days:
        return None
    value = shown(column.days[days[-1]].only_value, column.name)
    series = Series(f"range of {column.name}", original.varied(), column.varied())
    return _Symptom(
        column.name, f"always {value}", days, f"{column.name} is a copy of {original.name}, which varies.", series
    )


def _rescaled(column: _Column, tolerance: float) -> _Symptom | None:
    original = column.original
    assert original
    seen, expected = column.means(), original.means()
    level = [day for day in _level_days(column) if day in seen and day in expected]
    days = [day for day in level if _differ(seen[day], expected[day], tolerance)]
    if not days:
        return None
    here, there = (figure(fmean(means[day] for day in days)) for means in (seen, expected))
    detail = f"The mean of {column.name} is {here}, where that of {original.name}, which it copies, is {there}."
    return _Symptom(column.name, "on another scale", days, detail, Series(f"mean {column.name}", expected, seen))


def _level_days(column: _Column) -> list[date]:
    """Those on which it has as many values as its original."""
    original = column.original
    assert original
    return [day for day, summary in column.days.items() if summary.filled == original.days[day].filled]


# Against its history


def _turned_null(column: _Column, own: Timeline, tolerance: float) -> _Symptom | None:
    if all(summary.filled == column.rows[day] for day, summary in column.days.items()):
        return None
    usual = _expectation(own, {day: summary.filled for day, summary in column.days.items()}, column.rows)
    if sum(map(bool, usual.seen.values())) < FEWEST_PERIODS:
        return None
    fewer = [period for period in usual.outliers(tolerance) if usual.seen[period] < usual.rows(period)]
    spells = runs({*usual.absences(), *fewer}, usual.working)
    days = [day for spell in spells if _is_abrupt(spell, usual) for day in as_days(spell)]
    if not days:
        return None
    expected = {day: 100 * max(1 - usual.rows(day.toordinal()) / rows, 0) for day, rows in column.rows.items()}
    symptom = _null(column, days, expected, "it is usually")
    is_dead = sum(not column.days[day].filled for day in days) > 1
    return symptom if is_dead else symptom._replace(caveat="Some rows still have a value, so this may be real.")


def _is_abrupt(spell: list[int], usual: Expectation) -> bool:
    """An outcome that takes time to be known, such as a delivery date, thins out towards the newest day."""
    before = [period for period in usual.working if period < spell[0] - 1][-2:]
    return sum(usual.seen[period] for period in before) >= (1 - _NULL_COPIED) * sum(map(usual.rows, before))


def _null(column: _Column, days: list[date], expected: Mapping[date, float], compared: str) -> _Symptom:
    seen = column.nulls()
    share, usual = (median(shares[day] for day in days) for shares in (seen, expected))
    detail = f"{column.name} is NULL in {share:.0f}% of those rows, where {compared} NULL in {usual:.0f}%."
    series = Series(f"% NULL in {column.name}", expected, seen)
    return _Symptom(column.name, "NULL" if share > 99 else "often NULL", days, detail, series)


def _turned_constant(column: _Column, own: Timeline) -> _Symptom | None:
    filled = {day: summary for day, summary in column.days.items() if summary.filled}
    flat = [summary.only_value for day, summary in filled.items() if day >= own.judged_from]
    value = next((value for value in reversed(flat) if value is not None), None)
    if value is None:
        return None
    varies = {day: int(summary.only_value != value) for day, summary in filled.items()}
    usual = _expectation(own, varies, dict.fromkeys(filled, 1))
    if sum(varies.values()) < 2 * FEWEST_PERIODS:
        return None
    *earlier, spell = runs({period for period, varied in usual.seen.items() if not varied}, usual.span)
    days = as_days(spell)
    others = [summary for day, summary in filled.items() if varies[day]]
    rests = bool(earlier) or _rests_at(value, others)
    shortest = max(_LONG_SPELL * max(map(len, earlier), default=0) + 1, _LONG_SPELL if rests else 2)
    if len(spell) < shortest or sum(filled[day].filled for day in days) < _FEW_ROWS:
        return None
    is_often_flat = sum(summary.only_value is not None for summary in others) > SELDOM * len(others)
    if is_often_flat and (len(spell) <= _LONG_SPELL or spell[-1] != usual.span[-1]):
        return None
    if _moves_in_steps(others) or spell[-1] not in usual.absences():
        return None
    seen = column.varied()
    series = Series(f"range of {column.name}", dict.fromkeys(seen, median(seen[d] for d in filled if varies[d])), seen)
    ends = together(others)
    detail = f"Before, {column.name} ran from {shown(ends.low, column.name)} to {shown(ends.high, column.name)}."
    caveat = "It has been at or near that value before, so a quiet spell could explain it." if rests else None
    return _Symptom(column.name, f"always {shown(value, column.name)}", days, detail, series, caveat)


def _moves_in_steps(days: Sequence[ColumnSummary]) -> bool:
    """Whether it usually keeps one value for days on end, as a version or an interest rate does."""
    kept = sum(day.only_value is not None and day.only_value == later.only_value for day, later in pairwise(days))
    return kept > len(days) / 2


def _rests_at(value: float | str, days: Sequence[ColumnSummary]) -> bool:
    """Whether most rows have this value anyway, as with rainfall or a rare flag."""
    _, low, high, mean = together(days)
    if not (isinstance(value, float) and isinstance(low, float) and isinstance(high, float)) or mean is None:
        return False
    usual_range = median(d.high - d.low for d in days if isinstance(d.high, float) and isinstance(d.low, float))
    return low <= value <= high and abs(mean - value) <= _SCALE * (usual_range or high - low)


def _jumped(
    column: _Column, it: TableMeasurement, tolerance: float, measure: str, seen: Mapping[date, float]
) -> _Symptom | None:
    assert it.timeline
    days, values = list(seen), list(seen.values())
    # The day before `start` is left out, as the step may fall within it, and so is the newest, which is not over.
    for start in range(2 * FEWEST_PERIODS + 1, len(days) - 2):
        before, after = values[: start - 1], values[start:-1]
        if days[start] < it.timeline.judged_from or not _is_a_step(before, after, tolerance, it.is_source):
            continue
        was, now = median(before[-3:]), median(after[:3])
        lately = before[-_LATELY:]
        spell = days[start:] if min(lately) <= values[start - 1] <= max(lately) else days[start - 1 :]
        is_steady = min(before) > (1 - _SCALE) * max(before)
        is_tenfold = max(was, now) > _TENFOLD * min(was, now)
        detail = f"The {measure} {column.name} of a day went from {figure(was)} to {figure(now)}."
        series = Series(f"{measure} {column.name}", dict.fromkeys(seen, was), seen)
        caveat = None if is_steady and is_tenfold else "A real change could explain it."
        return _Symptom(column.name, "on another scale", spell, detail, series, caveat)
    return None


def _is_a_step(before: list[float], after: list[float], tolerance: float, at_source: bool) -> bool:
    """To a level outside the earlier ones, that lasts.

    A step of a few days must beat the whole history. So must any in a computed column, which magnifies its inputs.
    """
    is_long = at_source and len(after) > _LONG_SPELL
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
    return _differ(was, now, tolerance) and beyond >= _CLEARANCE * (max(usual) - min(usual))


def _differ(one: float, other: float, tolerance: float) -> bool:
    return abs(one - other) > max(tolerance * max(abs(one), abs(other)), 1e-6)


def _expectation(own: Timeline, seen: Mapping[date, int], exposure: Mapping[date, int]) -> Expectation:
    by_period = [{day.toordinal(): number for day, number in each.items()} for each in (seen, exposure)]
    return Expectation(by_period[0], by_period[1], sorted(by_period[1]), own.judged_from.toordinal())


# From symptoms to faults


def _faults(
    verdict: TableVerdict, known: Known, rule: RuleName, symptom_of: Callable[[_Column], _Symptom | None]
) -> Iterator[TableFault]:
    """Columns that went wrong in the same way on the same day are one fault."""
    it = verdict.measurement
    ignored = {name.lower() for name in it.table.rule(rule).ignore}
    alike: dict[tuple[object, ...], list[_Symptom]] = {}
    for column in _columns(it):
        symptom = None if column.name.lower() in ignored else symptom_of(column)
        if not symptom or not (days := _unexplained(it, column, symptom.days, known)):
            continue
        if not (symptom.caveat and it.timeline) or is_news(days, it.timeline):
            alike.setdefault((days[0], symptom.state), []).append(symptom._replace(days=days))
    return (_fault(verdict, symptoms) for symptoms in alike.values())


def _columns(it: TableMeasurement) -> Iterator[_Column]:
    own = _buckets(it.timeline if it.is_daily_feed else None, it.totals)
    intake = it.intakes[0] if len(it.intakes) == 1 and not it.intakes[0].branch.loses else None
    taken = _buckets(intake.timeline, intake.totals, it.timeline) if intake else {}
    originals = {column.name.lower(): column.name for column in intake.source.survey.summed} if intake else {}
    for name in it.watched if own else ():
        original = originals.get(intake.branch.copied(name) or "") if intake else None
        if intake and original:
            shared = [day for day in own if day in taken]
            source = replace(_column(original, taken, shared), name=f"{intake.source.table.name}.{original}")
            yield replace(_column(name, own, shared), original=source)
        elif not it.totals:
            yield _column(name, own, list(own))


def _buckets(
    timeline: Timeline | None, totals: TableTotals | None, like: Timeline | None = None
) -> Mapping[date, Bucket | TableTotals]:
    if totals:
        return {_ALWAYS: totals} if totals.rows else {}
    return dict(sorted(timeline.days_for(like or timeline).items())) if timeline else {}


def _column(name: str, buckets: Mapping[date, Bucket | TableTotals], days: Sequence[date]) -> _Column:
    return _Column(name, {day: buckets[day].rows for day in days}, {day: buckets[day].columns[name] for day in days})


def _unexplained(it: TableMeasurement, column: _Column, days: list[date], known: Known) -> list[date]:
    own = it.timeline
    if days == [_ALWAYS] or own is None:
        return [] if any(not d.columns or column.name.lower() in d.columns for d in known.own) else days
    spells = runs({day.toordinal() for day in days}, (day.toordinal() for day in column.days))
    found = []
    for spell in map(as_days, spells):
        if spell[-1] < own.judged_from or spell[0] > own.today - _SETTLING or spell[0] >= own.newest.date():
            continue
        if column.original:
            is_explained = all(_is_named(known, column.name, day) for day in spell)
        else:
            # What began for a reason goes on for that reason.
            is_explained = known.explains_here(spell[0], column.name) or known.explains_column(column.name, spell[0])
            is_explained = is_explained or _inputs_were_unusual(it, column.name, spell[0])
        found += [] if is_explained else spell
    return found


def _is_named(known: Known, column: str, day: date) -> bool:
    return any(damage.is_near(day) and column.lower() in damage.columns for damage in known.own)


def _inputs_were_unusual(it: TableMeasurement, column: str, day: date) -> bool:
    """Even if too slightly for a finding of their own."""
    assert it.timeline
    for parent in it.parents:
        inputs = inputs_of(it.table, column, parent.table)
        if inputs == set() or not (parent.timeline and parent.is_daily_feed):
            continue
        buckets = _buckets(parent.timeline, None, it.timeline)
        near = [day + timedelta(offset) for offset in (-1, 0, 1)]
        earlier = [other for other in buckets if other < near[0]]
        if day not in buckets or day >= max(buckets):
            return True
        names = [name for name, _ in parent.survey.summed if inputs is None or name.lower() in inputs]
        if inputs is None:
            names = [name for name in names if name.lower() == column.lower()] or names
        for name in names if earlier else ():
            source = _column(name, buckets, list(buckets))
            if any(_is_unusual(source, other, earlier) for other in near if other in buckets):
                return True
    return False


def _is_unusual(column: _Column, day: date, earlier: list[date]) -> bool:
    summary, means = column.days[day], column.means()
    if column.null_share(day) > median(map(column.null_share, earlier)) + _NULL_LEARNED / 2:
        return True
    if summary.only_value is not None and summary.filled > 1:
        return sum(column.days[other].only_value is not None for other in earlier) < len(earlier)
    usual = [means[other] for other in earlier if other in means]
    if day not in means or not usual or min(usual) <= means[day] <= max(usual):
        return False
    return _differ(means[day], median(usual), _SCALE)


def _fault(verdict: TableVerdict, symptoms: list[_Symptom]) -> TableFault:
    it, first = verdict.measurement, symptoms[0]
    columns, name = tuple(symptom.column for symptom in symptoms), it.table.name
    days = sorted({day for symptom in symptoms for day in symptom.days} - {_ALWAYS})
    ongoing = bool(days) and days[-1] == max(first.series.seen)
    subject = f"{name}.{columns[0]} is" if len(columns) == 1 else f"In {name}, {listing(columns, 3)} are"
    if it.timeline and days:
        query = closer_look(it.timeline, days[0], columns)
    else:
        assert it.survey.relation
        summed = [column for column in it.survey.summed if column.name in columns]
        query = it.survey.relation.warehouse.sql(it.survey.relation.totals_query(summed))
    loader = f"what delivers rows to {name}" if it.is_source else f"the job that loads {name}"
    return TableFault(
        title=f"{subject} {first.state} {when(days, ongoing) if days else 'throughout'}",
        step=f"Check {loader}, then {f'reload it from {days[0]}' if days else 'rebuild it'}.",
        details=[*(symptom.detail for symptom in symptoms), *unread_upstream(verdict)],
        identity=sorted(column.lower() for column in columns),
        days=days,
        ongoing=ongoing,
        columns=columns,
        caveat=first.caveat if all(symptom.caveat for symptom in symptoms) else None,
        series=first.series,
        query=query,
    )
