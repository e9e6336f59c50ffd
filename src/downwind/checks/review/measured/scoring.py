"""Scores an ML model that a change reaches: finds the rows that it is given, and who can predict from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from downwind.config import Config
from downwind.config.settings import Budget, ModelSettings
from downwind.errors import DownwindError, InputError
from downwind.lineage import Asset, Graph, Note
from downwind.lineage.links import ANY_COLUMN
from downwind.lineage.ml import Model
from downwind.measure.models.effects import ScoredTable
from downwind.measure.models.inputs import TableInput, as_stated, features_of, label_of, stated_features, tables_read
from downwind.measure.models.predictors import Predictor, Source, open_predictor
from downwind.measure.tables.change import MeasuredChange, MeasuredTable
from downwind.measure.tables.evidence import Evidence, Trial
from downwind.report.measure import PredictionEffect
from downwind.sql.results import Place
from downwind.support.words import listing

_ALIKE = 1.1  # a model that has seen today's rows should do no worse on them than a copy that has not


class ModelScore(NamedTuple):
    """It `passes` if it is shown to be within its budget, and `is_unharmed` if the change is nothing to it."""

    effect: PredictionEffect | None = None
    passes: bool = False
    is_unharmed: bool = False
    notes: tuple[Note, ...] = ()


class _Feed(NamedTuple):
    """Rows for a model. `features` are as in `features_of`. `covers` are the tables that the rows vouch for."""

    table: MeasuredTable
    features: dict[str, str]
    covers: set[str]

    @property
    def lacking(self) -> list[str]:
        return [name for name, column in self.features.items() if column not in self.table.shared]

    def present(self) -> dict[str, str]:
        where = self.table.measurement.model
        if lost := [name for name in self.lacking if self.features[name] in self.table.lost]:
            raise InputError(f"At the head, {where} lacks {listing(lost)}.")
        if len(self.lacking) == len(self.features):
            raise InputError(f"None of its inputs is a column of {where}.", "Set its `columns`.")
        return {name: column for name, column in self.features.items() if name not in self.lacking}


@dataclass
class ModelScorer:
    """`config` are the settings that can be trusted to name code, and `source` gives the files to run it from."""

    config: Config
    graph: Graph
    change: MeasuredChange
    tables: Mapping[str, MeasuredTable]
    evidence: Evidence
    source: Callable[[], Source]

    def score(self, asset: Asset) -> ModelScore:
        assert self.graph.project
        model = self.graph.models[asset]
        settings = self.graph.models.declared(asset, self.config.models)
        reads = tables_read(self.graph, model)
        inputs = {node.name: read for read in reads for node in self.graph.project.nodes_of(read.table)}
        if not self.tables.keys() & inputs:
            return ModelScore()
        notes: tuple[Note, ...] = ()
        if settings.predict:
            try:
                with open_predictor(settings, self.config, self.change.show_values, self.source) as predictor:
                    return self._by_model(model, as_stated(settings, predictor), inputs, predictor)
            except DownwindError as error:
                notes = (Note(f"{asset.name} was not run, so it has no verdict. {error}"),)
        try:
            feed = self._feed(model, settings, inputs)
            return ModelScore(ScoredTable(feed.table, feed.present(), label_of(model)).of_inputs(), notes=notes)
        except DownwindError as error:
            return ModelScore(notes=notes or (Note(f"{asset.name} was not scored. {error}"),))

    def _feed(self, model: Model, settings: ModelSettings, inputs: dict[str, TableInput]) -> _Feed:
        if settings.query:
            return self._queried(model, settings, settings.query)
        reads = [read for code in model.code for read in code.reads if read.is_current and read.role == "training"]
        if len(inputs) > 1 and len(reads) == 1 and reads[0].query:
            with suppress(DownwindError):  # it may have values that only the running job knows
                feed = self._queried(model, settings, reads[0].query, reads[0].columns, reads[0].excluded)
                return feed._replace(covers=set())  # the change may have written this query
        label = label_of(model)

        def fitness(feed: _Feed) -> tuple[bool, ...]:
            moves = not feed.table.moving.isdisjoint([*feed.features.values(), label])
            return moves, not feed.lacking, label in feed.table.shared

        return max(self._tables_read(model, settings, inputs), key=fitness)

    def _tables_read(self, model: Model, settings: ModelSettings, inputs: dict[str, TableInput]) -> Iterator[_Feed]:
        for name in sorted(self.tables.keys() & inputs):
            table, read = self.tables[name], inputs[name]
            key = [column.lower() for column in table.measurement.key or ()]
            features = features_of(
                model, settings, read, [*(column.name for column in table.shared.values()), *sorted(table.lost)], key
            )
            yield _Feed(table, features, {name})

    def _queried(
        self,
        model: Model,
        settings: ModelSettings,
        sql: str,
        columns: tuple[str, ...] | None = None,
        excluded: tuple[str, ...] = (),
    ) -> _Feed:
        table = self.change.measure_query(f"the query of {model.asset.name}", sql)
        covers = set(table.comparison.sides.models[1].tables)
        if covers.isdisjoint(self.tables):
            raise InputError("Its `query` reads no table that this change affects.", "Name them as the project does.")
        own = [table.shared[key].name for column in columns or table.shared if (key := column.lower()) in table.shared]
        left_out = {*model.label, *map(str.lower, excluded)}
        names = stated_features(model, settings) or [name for name in own if name.lower() not in left_out]
        return _Feed(table, {name: name.lower() for name in names}, covers)

    def _by_model(
        self, model: Model, settings: ModelSettings, inputs: dict[str, TableInput], predictor: Predictor
    ) -> ModelScore:
        feed = self._feed(model, settings, inputs)
        trained_on = {name for name, read in inputs.items() if read.is_training}
        if trained_on and feed.table.measurement.model in inputs.keys() - trained_on:
            predictor.can_refit = False  # it only predicts from these rows, so retraining would not see the change
        features, label = feed.present(), label_of(model)
        if feed.lacking:
            where = feed.table.measurement.model
            raise InputError(f"It takes {listing(feed.lacking)}, which {where} lacks.", "Give it a `query`.")
        budget = settings.budget or Budget()
        effect, answers, doubt = ScoredTable(feed.table, features, label).by_model(predictor, budget)
        if not effect.is_within_budget:
            return ModelScore(effect)
        reads = {place for name, read in inputs.items() for place in self._places_read(model, feed, name, read)}
        tried = _tried_columns(model, settings, feed, predictor, effect)
        unfiltered = (place for place in reads if not self._may_filter(model, place))
        only_scored = {place for place in unfiltered if _is_only_scored(place, tried, feed, inputs[place.table])}
        is_named = predictor.features or stated_features(model, settings) or not predictor.is_saved
        if not (is_named or _does_as_well_as_a_copy(effect)):
            doubt = "it was fitted on columns with no names, and no `columns` give their order"
        is_served = any(link.role == "serving" for name in feed.covers & inputs.keys() for link in inputs[name].links)
        if is_served and effect.rows_removed > budget.moved * (effect.rows + effect.rows_removed):
            doubt = "the rows that are lost would get no prediction"
        trial = Trial(effect, answers, feed.table, list(features.values()), reads, only_scored, doubt)
        if objection := self.evidence.objection_to_model(trial):
            return ModelScore(replace(effect, objection=objection))
        # No prediction shows what a column does in the code that trains it.
        is_all_known = not any(code.fits or code.reads for code in model.code) or effect.verdict == "same"
        return ModelScore(effect, passes=True, is_unharmed=is_all_known and self.evidence.clears_model(trial))

    def _may_filter(self, model: Model, place: Place) -> bool:
        """Whether its code may now choose or weight its training rows otherwise, as a refitted copy does not."""
        if not place.column:
            return False
        name, table = place.column.lower(), self.tables.get(place.table)
        filters = (each for code in model.code for each in code.filters if each.column in (name, ANY_COLUMN))
        return any(not (each.only_if_null and table and table.has_same_nulls(name)) for each in filters)

    def _places_read(self, model: Model, feed: _Feed, name: str, read: TableInput) -> Iterator[Place]:
        """The affected places of one table that may matter to the model, and any other column of it that moved."""
        listed = {column.lower() for link in read.links for column in link.columns or (ANY_COLUMN,)}
        listed |= {*model.label, *feed.features.values()}
        table = self.tables.get(name)
        affected = [place for place in self.change.analysis.affected_columns if place.table == name]
        if table and Place(name, None) in affected:
            affected += [Place(name, column) for column in table.moving | table.lost]
        for place in affected:
            if not place.column or ANY_COLUMN in listed or place.column.lower() in listed:
                yield place


def _does_as_well_as_a_copy(effect: PredictionEffect) -> bool:
    """A refitted copy takes the columns in any order, and the saved model only in its own."""
    return effect.error_refitted is not None and (effect.error_before or 0) <= _ALIKE * effect.error_refitted


def _tried_columns(
    model: Model, settings: ModelSettings, feed: _Feed, predictor: Predictor, effect: PredictionEffect
) -> Sequence[str] | None:
    """Those whose effect was seen. None if a function hides how the model's code filters, weights or derives."""
    is_refitted = effect.error_retrained is not None
    if not (predictor.is_saved or is_refitted) and any(code.fits or code.reads for code in model.code):
        return None
    are_known = predictor.is_saved or settings.query or stated_features(model, settings)
    features = feed.features.values() if are_known else ()
    return [*features, *(model.label if is_refitted else ())]


def _is_only_scored(place: Place, tried: Sequence[str] | None, feed: _Feed, read: TableInput) -> bool:
    if place.table not in feed.covers or tried is None:
        return False
    if place.column is None:
        return True  # its rows were scored, and each of its columns that moved answers for itself
    column = place.column.lower()
    flows = (flow for link in read.links for flow in (link.columns or {}).get(read.table.column(column), ()))
    is_queried = place.table != feed.table.measurement.model  # and so seen through whatever the query makes of it
    return (is_queried or column in tried) and all(flow.by != "rows" for flow in flows)
