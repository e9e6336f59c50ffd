"""A metric as one query over models, with the columns `metric_time` and `metric_value`.

The metrics and measures beneath it are written out, so two that are built differently and give the same figures come
to the same query. A period with no row and one with a null are taken to be alike.
"""

import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from downwind.project.metrics import METRIC_TIME, METRIC_VALUE
from downwind.project.nodes import PartLabel
from downwind.project.readers.dbt.semantic.facts import MODEL, FactRows, Uses, at_grain, label_of
from downwind.project.readers.dbt.semantic.records import Measure, MetricInput, MetricSpec, Semantics
from downwind.project.readers.dbt.semantic.spelling import (
    AS_WRITTEN,
    DialectSql,
    InexpressibleError,
    enclosed,
    is_finer,
)
from downwind.sql.revision import OPAQUE_PREFIX
from downwind.support.graphs import reachable
from downwind.support.regexes import regex

_MOST_USES = 500  # of one metric by another, which can double at each level
_DEEPEST = 30
_AGGREGATE = regex("\x02(\\d+)\x02")
_NAME = regex(r"""'[^']*'|--.*|"(\w+)"|\b([A-Za-z_]\w*)\b(?!\s*\()""")
Filters = tuple[str, ...]


class MetricQuery(NamedTuple):
    """`parts` has the words of all that it is made from, by label. With a `problem` there is no query."""

    template: str
    models: frozenset[str]
    parts: dict[PartLabel, str]
    problem: str = ""
    period_aggs: str = ""  # which a query by day does not show

    def sql(self, table_of: Callable[[str], str]) -> str:
        return MODEL.sub(lambda found: table_of(found[1]), self.template)


def query_of(name: str, semantics: Semantics, dialect: str, period: str = "day") -> MetricQuery:
    uses = Uses(semantics, DialectSql(dialect))
    try:
        template = _Builder(uses, period, count()).query(MetricInput(name), (), ())
    except InexpressibleError as error:
        return _as_written(name, semantics, str(error))
    used = (semantics.metrics[label.name] for label in uses.parts if label.kind == "metric")
    period_aggs = " ".join(sorted(each.period_agg for each in used if each.type == "cumulative"))
    return MetricQuery(template, frozenset(uses.models), uses.parts, period_aggs=period_aggs)


def _as_written(name: str, semantics: Semantics, problem: str) -> MetricQuery:
    """With all that it may be made from: whatever its words name."""

    def names_in(words: str) -> set[str]:
        return {part for word in re.findall(r"\w+", words) for part in (word, *word.lower().split("__"))}

    def beneath(metric: str) -> list[str]:
        spec = semantics.metrics[metric]
        return sorted(names_in(spec.words).union(each.name for each in spec.inputs) & semantics.metrics.keys())

    metrics = [semantics.metrics[each] for each in reachable([name], beneath)]
    inputs = (each.name for metric in metrics for each in metric.inputs if each.is_measure)
    measures = [semantics.measures[each] for each in inputs if each in semantics.measures]
    parts = {PartLabel("metric", each.name): each.words for each in metrics}
    parts |= {PartLabel("measure", each.name): each.words for each in measures}
    named, models = names_in(" ".join(parts.values())), {model for metric in metrics for model in metric.models}
    for owner in semantics.models.values():
        elements = [element for element in owner.elements.values() if element.name in named]
        if any(m.semantic_model == owner.name for m in measures) or any(not e.is_entity for e in elements):
            elements += [element for element in owner.elements.values() if element.marks]
            parts |= {label_of(owner, element): element.words for element in elements}
            parts[PartLabel("semantic model", owner.name)] = owner.model
            models.add(owner.model)
    return MetricQuery("", frozenset(models), parts, problem)


class _Aggregate(NamedTuple):
    source: str
    time: str
    sql: str


class _Builder:
    """Makes one query. A metric is a formula over aggregates, which stand in it by their numbers until the end."""

    def __init__(self, uses: Uses, period: str, spent: Iterator[int]) -> None:
        self._uses, self._sql, self._period, self._spent = uses, uses.sql, period, spent
        self._aggregates: dict[_Aggregate, int] = {}

    def query(self, use: MetricInput, filters: Filters, above: tuple[str, ...]) -> str:
        formula = self._formula(use, filters, above)
        aggregates = sorted(self._aggregates)
        sources = sorted({(each.source, each.time) for each in aggregates})
        if len(sources) == 1:
            (source, time), values = sources[0], {self._aggregates[each]: each.sql for each in aggregates}
        else:
            source, time = f"({' union all '.join(_side_by_side(sources, aggregates))}) as inputs", METRIC_TIME
            values = {self._aggregates[each]: f"max(input_{at})" for at, each in enumerate(aggregates)}
        formula = _AGGREGATE.sub(lambda found: values[int(found[1])], formula)
        return f"select {time} as {METRIC_TIME}, {formula} as {METRIC_VALUE} from {source} group by {time}"

    def _number(self, source: str, time: str, sql: str) -> str:
        return f"\x02{self._aggregates.setdefault(_Aggregate(source, time, sql), len(self._aggregates))}\x02"

    def _formula(self, use: MetricInput, filters: Filters, above: tuple[str, ...]) -> str:
        filters = (*filters, *use.filters)
        if use.is_measure:
            return self._filled(use, self._plain(use, filters))
        if use.offset or use.offset_to:
            return self._offset(use, filters, above)
        metric = self._metric(use.name, above)
        filters, above = (*filters, *metric.filters), (*above, metric.name)
        match metric.type, metric.inputs:
            case "simple", [only]:
                return self._formula(only, filters, above)
            case "ratio", [numerator, denominator]:
                return (
                    f"({self._sql.ratio(*(self._formula(each, filters, above) for each in (numerator, denominator)))})"
                )
            case "derived", [_, *_]:
                named = {(e.alias or e.name).lower(): self._formula(e, filters, above) for e in metric.inputs}
                return enclosed(_NAME.sub(lambda at: named.get((at[1] or at[2] or "").lower(), at[0]), metric.expr))
            case "cumulative", [only]:
                measured = self._measured(only, above)
                return self._filled(measured, self._cumulative(metric, measured, filters))
            case "conversion", [base, converted]:
                return self._conversion(metric, self._measured(base, above), self._measured(converted, above), filters)
        raise InexpressibleError(f"its type, {metric.type}, is not known with {len(metric.inputs)} inputs")

    def _metric(self, name: str, above: tuple[str, ...]) -> MetricSpec:
        if name in above or len(above) > _DEEPEST or next(self._spent) > _MOST_USES:
            raise InexpressibleError("it is built on itself, or on too many others")
        if not (metric := self._uses.semantics.metrics.get(name)):
            raise InexpressibleError(f"there is no metric {name}")
        if metric.unknown:
            raise InexpressibleError(f"{name} has settings that are not known")
        self._uses.parts[PartLabel("metric", name)] = metric.words
        inputs = tuple(replace(use, filters=at_grain(use.filters, metric.grain)) for use in metric.inputs)
        return replace(metric, filters=at_grain(metric.filters, metric.grain), inputs=inputs)

    def _measured(self, use: MetricInput, above: tuple[str, ...]) -> MetricInput:
        """The current YAML names a simple metric where the older one names a measure."""
        if use.is_measure:
            return use
        metric = self._metric(use.name, above)
        if metric.type != "simple" or len(metric.inputs) != 1 or use.offset or use.offset_to:
            raise InexpressibleError(f"its input {use.name} is not a simple metric")
        only = metric.inputs[0]
        return replace(only, filters=(*only.filters, *metric.filters, *use.filters))

    def _facts(self, name: str) -> tuple[Measure, FactRows]:
        measure = self._uses.semantics.measures.get(name)
        if not measure or measure.semantic_model not in self._uses.semantics.models:
            raise InexpressibleError(f"there is no measure {name}")
        self._uses.parts[PartLabel("measure", name)] = measure.words
        return measure, FactRows(self._uses, self._uses.semantics.models[measure.semantic_model], measure.time)

    def _aggregate(self, measure: Measure, value: str) -> str:
        """`value` is from `_row_value`."""
        agg = "sum" if measure.agg in ("count", "sum_boolean") else measure.agg
        return self._sql.aggregate(agg, value, measure.percentile)

    def _by_period(self, time: str) -> str:
        return self._sql.truncated(time, self._period)

    def _plain(self, use: MetricInput, filters: Filters) -> str:
        """A filter goes inside the aggregate, where a measure's own CASE would be."""
        measure, facts = self._facts(use.name)
        condition, value = facts.condition(filters), _row_value(measure)
        if measure.non_additive:
            return self._non_additive(measure, facts, condition)
        time = facts.time_by(self._period)
        if use.fill or not condition or measure.agg == AS_WRITTEN:  # what is filled is only the periods that have a row
            return self._number(facts.source + _where(condition), time, self._aggregate(measure, value))
        sql = self._aggregate(measure, f"case when {condition} then {value} end")
        if measure.agg == "count_distinct":
            sql = f"case when max(case when {condition} then 1 end) = 1 then {sql} end"
        return self._number(facts.source, time, sql)

    def _filled(self, use: MetricInput, formula: str) -> str:
        if use.on_spine:
            self._number(self._spine(), self._by_period("spine_day"), "max(0)")
        return f"coalesce({formula}, {use.fill})" if use.fill else formula

    def _spine(self) -> str:
        spine = self._uses.semantics.spine
        table, day = (self._uses.table(spine[0]), spine[1]) if spine else (f"{OPAQUE_PREFIX}time_spine()", "date_day")
        return f"(select distinct {self._sql.truncated(day, 'day')} as spine_day from {table}) as spine"

    def _non_additive(self, measure: Measure, facts: FactRows, condition: str) -> str:
        assert measure.non_additive
        dimension, choice, entities = measure.non_additive
        time, chosen = facts.time_by(self._period), facts.value(dimension)
        within = ", ".join([time, *map(facts.value, entities)])
        rows = (
            f"select {time} as {METRIC_TIME}, {_row_value(measure)} as fact, {chosen} as fact_time,"
            f" {self._sql.aggregate(choice, chosen)} over (partition by {within}) as chosen_time"
            f" from {facts.source}{_where(condition)}"
        )
        source = f"({rows}) as facts where fact_time = chosen_time"
        return self._number(source, METRIC_TIME, self._aggregate(measure, "fact"))

    def _cumulative(self, metric: MetricSpec, use: MetricInput, filters: Filters) -> str:
        measure, facts = self._facts(use.name)
        filters = _not_on_time((*filters, *use.filters))
        if measure.non_additive or metric.period_agg not in ("first", "last", "average"):
            raise InexpressibleError("it accumulates a non-additive measure, or in an unknown way")
        condition = facts.condition(filters)
        rows = f"select {facts.time} as fact_time, {_row_value(measure)} as fact from {facts.source}{_where(condition)}"
        within = "fact_time <= spine_day"
        if metric.window:
            within += f" and fact_time > {self._sql.earlier('spine_day', metric.window)}"
        elif metric.grain_to_date:
            within += f" and fact_time >= {self._sql.truncated('spine_day', metric.grain_to_date)}"
        total = self._aggregate(measure, "fact")
        daily = f"select spine_day, {total} as total from {self._spine()} join ({rows}) as facts on {within}"
        daily, time = f"({daily} group by spine_day) as days", self._by_period("spine_day")
        if metric.period_agg == "average":
            return self._number(daily, time, "avg(total)")
        order = "spine_day" if metric.period_agg == "first" else "spine_day desc"
        placed = f"select spine_day, total, row_number() over (partition by {time} order by {order}) as place"
        return self._number(f"({placed} from {daily}) as placed where place = 1", time, "max(total)")

    def _offset(self, use: MetricInput, filters: Filters, above: tuple[str, ...]) -> str:
        grain = use.offset.grain if use.offset else use.offset_to
        if is_finer(grain, self._period) and self._period != "day":
            raise InexpressibleError(f"its offset is counted in {grain}s, which are shorter than a {self._period}")
        inner = _Builder(self._uses, self._period, self._spent).query(
            MetricInput(use.name), _not_on_time(filters), above
        )
        then = self._sql.earlier("period_start", use.offset) if use.offset else "period_start"
        then = self._sql.truncated(then, use.offset_to) if use.offset_to else then
        periods = f"(select distinct {self._by_period('spine_day')} as period_start from {self._spine()}) as periods"
        source = f"{periods} join ({inner}) as earlier on {then} = earlier.{METRIC_TIME}"
        return self._number(source, "period_start", f"max(earlier.{METRIC_VALUE})")

    def _conversion(self, metric: MetricSpec, base: MetricInput, converted: MetricInput, filters: Filters) -> str:
        """Each conversion counts once, at the latest base event before it. Filters choose the base events."""
        filters = (*filters, *base.filters)
        (_, starts), (measure, ends) = self._facts(base.name), self._facts(converted.name)
        if converted.filters or metric.calculation not in ("conversions", "conversion_rate"):
            raise InexpressibleError("it filters its conversions, or counts them in an unknown way")
        pairs = [(metric.entity, metric.entity), *sorted(metric.constants)]
        keys = [f"key_{at}" for at in range(len(pairs))]

        def events(facts: FactRows, side: int, columns: str, condition: str = "") -> str:
            named = ", ".join(f"{facts.value(pair[side])} as {key}" for pair, key in zip(pairs, keys, strict=True))
            return f"(select {named}, {columns} from {facts.source}{_where(condition)})"

        began = events(starts, 0, f"{starts.time} as began", starts.condition(filters))
        ended = events(ends, 1, f"{ends.time} as ended, {_row_value(measure)} as fact")
        within = "began <= ended" + (
            f" and began > {self._sql.earlier('ended', metric.window)}" if metric.window else ""
        )
        same = " and ".join(f"starts.{key} = ends.{key}" for key in keys)
        latest = f"(select max(began) from {began} as starts where {same} and {within})"
        source = f"(select fact, {latest} as began from {ended} as ends) as conversions where began is not null"
        found = self._filled(
            converted, self._number(source, self._by_period("began"), self._aggregate(measure, "fact"))
        )
        total = self._filled(base, self._plain(base, filters))
        return found if metric.calculation == "conversions" else f"({self._sql.ratio(found, total)})"


def _side_by_side(sources: list[tuple[str, str]], aggregates: list[_Aggregate]) -> Iterator[str]:
    for source, time in sources:
        own = (each.sql if (each.source, each.time) == (source, time) else "null" for each in aggregates)
        columns = ", ".join(f"{sql} as input_{at}" for at, sql in enumerate(own))
        yield f"select {time} as {METRIC_TIME}, {columns} from {source} group by {time}"


def _row_value(measure: Measure) -> str:
    """What one row gives. MetricFlow counts by adding ones."""
    value = enclosed(measure.expr)
    if measure.agg == "count":
        return (
            "1" if measure.expr.isdigit() or measure.expr == "*" else f"case when {value} is not null then 1 else 0 end"
        )
    return f"case when {value} then 1 else 0 end" if measure.agg == "sum_boolean" else value


def _not_on_time(filters: Filters) -> Filters:
    """Such a filter chooses the periods that are shown, and not the rows that are counted in them."""
    if any(METRIC_TIME in each.lower() for each in filters):
        raise InexpressibleError(f"it looks back in time, and also filters on {METRIC_TIME}")
    return filters


def _where(condition: str) -> str:
    return f" where {condition}" if condition else ""
