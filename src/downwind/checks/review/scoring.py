"""Scores an ML model that a change reaches: finds the rows that it is given, and who can predict from them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from downwind.checks.review.predicting import edited_code
from downwind.checks.review.request import ReviewRequest
from downwind.config.settings import ModelSettings
from downwind.errors import DownwindError, InputError
from downwind.lineage import Asset, Graph, Note
from downwind.lineage.ml import Model
from downwind.measure.change import MeasuredChange, MeasuredTable
from downwind.measure.effects import ScoredTable
from downwind.measure.inputs import TableInput, declared, features_of, label_of, tables_read
from downwind.measure.predictors import Predictor
from downwind.report.measure import PredictionEffect
from downwind.support.durations import parse_duration
from downwind.support.words import listing


class ModelScore(NamedTuple):
    """`is_unharmed` says that the model's own predictions show the change to be nothing to it."""

    effect: PredictionEffect | None = None
    is_unharmed: bool = False
    notes: tuple[Note, ...] = ()


class _Feed(NamedTuple):
    """Rows for a model. `features` are as in `features_of`. `covers` are the project's tables that the rows vouch for.

    `also_read` are the columns that matter to it and are not scored, such as its label and its filters.
    """

    table: MeasuredTable
    features: dict[str, str]
    also_read: set[str]
    covers: set[str]

    @property
    def lacking(self) -> list[str]:
        return [name for name, column in self.features.items() if column not in self.table.shared]


@dataclass
class ModelScorer:
    request: ReviewRequest
    graph: Graph
    change: MeasuredChange
    tables: Mapping[str, MeasuredTable]

    def score(self, asset: Asset) -> ModelScore:
        assert self.graph.project
        model = self.graph.models[asset]
        settings = declared(self.graph, self.request.config, model)
        reads = tables_read(self.graph, model)
        inputs = {node.name: read for read in reads for node in self.graph.project.nodes_of(read.table)}
        try:
            feed = self._feed(model, settings, inputs) if self.tables.keys() & inputs else None
            return self._scored(model, settings, feed, set(inputs)) if feed else ModelScore()
        except DownwindError as error:
            return ModelScore(notes=(Note(f"{asset.name} was not scored. {error}"),))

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
            features = features_of(model, settings, read, [*table.shared, *sorted(table.lost)], key)
            listed = {column.lower() for link in read.links for column in link.columns or ()}
            yield _Feed(table, features, listed.union(model.label).difference(features.values()), {name})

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
        own = [column for column in columns or table.shared if column.lower() in table.shared]
        left_out = {*model.label, *map(str.lower, excluded)}
        names = [name for name in settings.columns or model.signature or own if name.lower() not in left_out]
        return _Feed(table, {name: name.lower() for name in names}, set(model.label), covers)

    def _scored(self, model: Model, settings: ModelSettings, feed: _Feed, inputs: set[str]) -> ModelScore:
        where = feed.table.measurement.model
        if lost := [name for name in feed.lacking if feed.features[name] in feed.table.lost]:
            raise InputError(f"At the head, {where} lacks {listing(lost)}.")
        if not (present := {name: column for name, column in feed.features.items() if name not in feed.lacking}):
            raise InputError(f"None of its inputs is a column of {where}.", "Set its `columns`.")
        scored = ScoredTable(feed.table, present, label_of(model))
        if not settings.predict:
            return ModelScore(scored.by_proxy())
        try:
            if feed.lacking:
                raise InputError(f"It takes {listing(feed.lacking)}, which {where} lacks.", "Give it a `query`.")
            effect = scored.by_model(self._predictor(settings.predict, settings.python))
        except DownwindError as error:
            note = Note(f"The `predict` of {model.asset.name} was not used, so a proxy stands in. {error}")
            return ModelScore(scored.by_proxy(), notes=(note,))
        return ModelScore(effect, self._is_unharmed(effect, feed, inputs - feed.covers))

    def _predictor(self, target: str, python: str | None) -> Predictor:
        config = self.request.config
        seconds = parse_duration(config.measure.timeout).total_seconds()
        predictor = Predictor(target, config.folder, python or config.measure.python, seconds, self.change.show_values)
        if not predictor.is_endpoint and (edited := edited_code(self.request, self.change.revisions)):
            hint = "Serve the model at an endpoint, to have such changes scored."
            raise InputError(f"This change edits {listing(edited, 3)}, which that code could load.", hint)
        return predictor

    def _is_unharmed(self, effect: PredictionEffect, feed: _Feed, others: set[str]) -> bool:
        """Its predictions stay, on every row, and so does all else that it reads."""
        negligible = self.request.config.measure.negligible_share * effect.rows
        affected = others.intersection(place.table for place in self.change.analysis.affected_columns)
        return (
            feed.table.is_conclusive
            and not effect.sampled
            and effect.changed + effect.rows_added + effect.rows_removed <= negligible
            and feed.also_read.isdisjoint(feed.table.moving | feed.table.lost)
            and all(
                (table := self.tables.get(name)) and table.is_conclusive and table.is_still(None) for name in affected
            )
        )
