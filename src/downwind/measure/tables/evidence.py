"""What a measurement proves. That no difference showed lowers nothing, unless one would have shown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from downwind.errors import DownwindError
from downwind.measure.tables.bins import FEWEST_SUMMARISED
from downwind.measure.tables.change import MeasuredChange, MeasuredTable
from downwind.measure.tables.coverage import Coverage
from downwind.measure.tables.variety import Variety
from downwind.report.measure import PredictionEffect
from downwind.sql.results import Place
from downwind.sql.tracing import Tracer
from downwind.support.graphs import reachable
from downwind.support.words import count


class Trial(NamedTuple):
    """An ML model's own `answers`, with their probabilities, for the `features` on both sides of `table`.

    `reads` are the affected places that matter to it. It is known to take those `only_scored` as features and in no
    other way. Any other may be its label, or filter or weight its training rows, which no prediction shows. `doubt` is
    what the scoring itself could not show.
    """

    effect: PredictionEffect
    answers: Sequence[tuple[object, object]]
    table: MeasuredTable
    features: Collection[str]
    reads: Collection[Place]
    only_scored: Collection[Place]
    doubt: str | None


class Evidence:
    """The one judge of whether a severity may be lowered. An objection is a clause that says why not."""

    def __init__(self, change: MeasuredChange, tables: Mapping[str, MeasuredTable]) -> None:
        self._tables, self._settings = tables, change.settings
        self._variety = Variety(change.guarded, change.settings)
        self._coverage = Coverage(change.guarded)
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

    def objection(self, place: Place, exactly: bool = True) -> str | None:
        """A difference that could not show upstream cannot show here either.

        That nothing differs has to hold `exactly`. A budget may rest on a sample, and on values of another type.
        """
        upstream = reachable([place], lambda each: self._sources.get(each, ()))
        return next(filter(None, (self._objection_at(each, exactly) for each in sorted(upstream, key=str))), None)

    def clears_model(self, trial: Trial) -> bool:
        """Whether the change makes no difference to the model, which is stricter than being within its budget."""
        effect = trial.effect
        moved = effect.changed + effect.rows_added + effect.rows_removed
        is_same = not effect.sampled and moved <= self._settings.negligible_share * effect.rows
        learns_the_same = effect.error_retrained == effect.error_refitted
        return is_same and learns_the_same and not self.objection_to_model(trial, exactly=True)

    def objection_to_model(self, trial: Trial, exactly: bool = False) -> str | None:
        return _first(self._objections_to_model(trial, exactly))

    def _objections_to_model(self, trial: Trial, exactly: bool) -> Iterator[str]:
        if trial.doubt:
            yield trial.doubt
        if key := trial.effect.repeated_key:
            yield f"{', '.join(key)} is no longer unique"
        if not all(_is_an_answer(value) for value, _ in trial.answers):
            yield "some of its answers are missing or not finite"
        if all(answer == trial.answers[0] for answer in trial.answers):
            yield "it gives one answer for every row"
        yield from self._objections(trial.table, trial.features, exactly)
        for place in sorted(trial.reads, key=str):
            if place not in trial.only_scored and place.table not in self._tables:
                yield f"{place.table} was not measured"
            elif place not in trial.only_scored and not self.is_same(place):
                yield f"{_named(place)} may be its label, or filter or weight the rows that it learns from"
            elif objection := self.objection(place, exactly):
                yield objection

    def _first_objection(self, place: Place, exactly: bool) -> str | None:
        if (table := self._tables.get(place.table)) is None:
            return None  # it is a source, or is on one side alone, and is judged by what reads it
        columns = [place.column.lower()] if place.column else list(table.shared)
        return _first(chain(self._objections(table, columns, exactly), self._unexercised(table, place)))

    def _objections(self, table: MeasuredTable, columns: Collection[str], exactly: bool) -> Iterator[str]:
        found = table.measurement
        if table.comparison.window or (exactly and found.sampled):
            yield f"only a part of {found.model} was compared"
        if table.blind_spot:
            yield f"only a full refresh of {found.model} was run"
        if table.guess:
            yield table.guess
        if found.rows_before < FEWEST_SUMMARISED:
            yield f"{found.model} has {count(found.rows_before, 'row')}"
        for column in filter(None, map(table.shared.get, columns)):
            if exactly and column.is_retyped:
                yield f"the type of {found.model}.{column.name} changes"
        for model in table.comparison.sides.models:
            yield from (f"{name} is empty" for name in self._variety.empty_tables(model))

    def _unexercised(self, table: MeasuredTable, place: Place) -> Iterator[str]:
        """An edit cannot show on a column that is all NULL, all NaN or all one value, nor in what is made from one.

        Nor can it in a branch that no row takes, or behind a join that matches nothing.
        """
        if table.shared.get((place.column or "").lower()) in table.comparison.flat:
            yield f"{_named(place)} has no two values that differ"
        beside = {place, *(each for each in self._affected if each.table == place.table)}  # one query serves them all
        for side, model in enumerate(table.comparison.sides.models):
            asked, own = {name for each in beside for name in self._inputs(each, side)}, self._inputs(place, side)
            for source, name in self._variety.flat_inputs(model, asked):
                if name in own:
                    yield f"{source}.{name} has no two values that differ"
            for joined in self._coverage.unmatched_joins(model):
                yield f"in {place.table}, the join to {joined} matches no row"
        passed_on = {source.column.lower() for source in self._sources.get(place, ()) if source.column}
        if self._coverage.has_untaken_branch(table.comparison.sides.models, passed_on):
            yield f"in {place.table}, no row takes one of the branches that the change bears on"

    def _inputs(self, place: Place, side: int) -> set[str]:
        """The names of the columns that its values, or its rows, are made from."""
        trace = self._traces[side](place.table)
        outputs = (output for output in trace.outputs if output.name.lower() == (place.column or "").lower())
        inputs = {each for output in outputs for each in output.inputs} if place.column else trace.row_inputs
        return {each.column.lower() for each in inputs if each.column}


def _first(objections: Iterator[str]) -> str | None:
    """The later ones are never worked out, as some cost a query."""
    try:
        return next(objections, None)
    except DownwindError as error:
        return f"the inputs could not be examined ({error.message.rstrip('.')})"


def _is_an_answer(answer: object) -> bool:
    return bool(answer) and all(map(_is_an_answer, answer)) if isinstance(answer, tuple) else answer is not None


def _named(place: Place) -> str:
    return f"{place.table}.{place.column}" if place.column else f"a column of {place.table}"
