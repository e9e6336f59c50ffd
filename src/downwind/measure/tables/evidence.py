"""What a measurement proves. That no difference showed lowers nothing, unless one would have shown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from downwind.errors import DownwindError
from downwind.measure.tables.bins import FEWEST_SUMMARISED
from downwind.measure.tables.change import MeasuredChange, MeasuredTable
from downwind.measure.tables.variety import Variety
from downwind.report.measure import PredictionEffect
from downwind.sql.results import Place
from downwind.sql.tracing import Tracer
from downwind.support.graphs import reachable
from downwind.support.words import count


class Trial(NamedTuple):
    """An ML model's own `answers` on both sides of `table`, of which it was given the columns in `features`.

    `reads` are the affected places that matter to it. It is known to take those `only_scored` as features and in no
    other way. Any other may be its label, or filter or weight its training rows, which no prediction shows.
    """

    effect: PredictionEffect
    answers: Sequence[Any]
    table: MeasuredTable
    features: Collection[str]
    reads: Collection[Place]
    only_scored: Collection[Place]


class Evidence:
    """The one judge of whether a severity may be lowered. An objection is a clause that says why not."""

    def __init__(self, change: MeasuredChange, tables: Mapping[str, MeasuredTable]) -> None:
        self._tables, self._settings = tables, change.settings
        self._variety = Variety(change.guarded, change.settings)
        self._traces = [cache(Tracer(side).trace) for side in (change.revisions.base, change.revisions.head)]
        self._objection_at = cache(self._first_objection)
        self._affected = change.analysis.affected_columns
        self._sources: dict[Place, list[Place]] = {}
        for effect in change.analysis.effects:
            self._sources.setdefault(effect.target, []).append(effect.source)

    def is_same(self, place: Place) -> bool:
        return place.table in self._tables and self._tables[place.table].is_same(place.column)

    def clears(self, place: Place) -> bool:
        return self.is_same(place) and not self.objection(place)

    def objection(self, place: Place) -> str | None:
        """A difference that could not show upstream cannot show here either."""
        upstream = reachable([place], lambda each: self._sources.get(each, ()))
        return next(filter(None, map(self._objection_at, sorted(upstream, key=str))), None)

    def is_same_to_model(self, trial: Trial) -> bool:
        effect = trial.effect
        moved = effect.changed + effect.rows_added + effect.rows_removed
        return not effect.sampled and moved <= self._settings.negligible_share * effect.rows

    def objection_to_model(self, trial: Trial) -> str | None:
        return _first(self._objections_to_model(trial))

    def _objections_to_model(self, trial: Trial) -> Iterator[str]:
        if not all(map(_is_an_answer, trial.answers)):
            yield "some of its answers are missing or not finite"
        if len(set(map(repr, trial.answers))) < 2:
            yield "it gives one answer for every row"
        yield from self._objections(trial.table, trial.features)
        for place in sorted(trial.reads, key=str):
            if place not in trial.only_scored and place.table not in self._tables:
                yield f"{place.table} was not measured"
            elif place not in trial.only_scored and not self.is_same(place):
                yield f"{_named(place)} may be its label, or filter or weight the rows that it learns from"
            elif objection := self.objection(place):
                yield objection

    def _first_objection(self, place: Place) -> str | None:
        if (table := self._tables.get(place.table)) is None:
            return None  # it is a source, or is on one side alone, and is judged by what reads it
        columns = [place.column.lower()] if place.column else list(table.shared)
        return _first(chain(self._objections(table, columns), self._unexercised(table, place)))

    def _objections(self, table: MeasuredTable, columns: Collection[str]) -> Iterator[str]:
        found = table.measurement
        if found.sampled:
            yield f"only a part of {found.model} was compared"
        if table.blind_spot:
            yield f"only a full refresh of {found.model} was run"
        if table.guess:
            yield table.guess
        if found.rows_before < FEWEST_SUMMARISED:
            yield f"{found.model} has {count(found.rows_before, 'row')}"
        for column in filter(None, map(table.shared.get, columns)):
            if column.is_retyped:
                yield f"the type of {found.model}.{column.name} changes"
        for model in table.comparison.sides.models:
            yield from (f"{name} is empty" for name in self._variety.empty_tables(model))

    def _unexercised(self, table: MeasuredTable, place: Place) -> Iterator[str]:
        """An edit cannot show on a column that is all NULL, all NaN or all one value, nor in what is made from one."""
        if table.shared.get((place.column or "").lower()) in table.comparison.flat:
            yield f"{_named(place)} has no two values that differ"
        beside = {place, *(each for each in self._affected if each.table == place.table)}  # one query serves them all
        for side, model in enumerate(table.comparison.sides.models):
            asked, own = {name for each in beside for name in self._inputs(each, side)}, self._inputs(place, side)
            for source, name in self._variety.flat_inputs(model, asked):
                if name in own:
                    yield f"{source}.{name} has no two values that differ"

    def _inputs(self, place: Place, side: int) -> set[str]:
        """The names of the columns that its values, or its rows, are made from."""
        trace = self._traces[side](place.table)
        outputs = (output for output in trace.outputs if output.name.lower() == (place.column or "").lower())
        inputs = {each for output in outputs for each in output.inputs} if place.column else trace.row_inputs
        return {each.column.lower() for each in inputs if each.column}


def _first(objections: Iterator[str]) -> str | None:
    """They are found one at a time, as some cost a query."""
    try:
        return next(objections, None)
    except DownwindError as error:
        return f"the inputs could not be examined ({error.message.rstrip('.')})"


def _is_an_answer(answer: Any) -> bool:
    return bool(answer) and all(map(_is_an_answer, answer)) if isinstance(answer, tuple) else answer is not None


def _named(place: Place) -> str:
    return f"{place.table}.{place.column}" if place.column else f"a column of {place.table}"
