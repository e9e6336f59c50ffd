"""Scores an ML model that a change reaches: finds the rows that it is given, and who can predict from them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from downwind.checks.review.measured.predicting import edited_code
from downwind.checks.review.request import ReviewRequest
from downwind.config.settings import ModelSettings
from downwind.errors import DownwindError, InputError
from downwind.lineage import Asset, Graph, Note
from downwind.lineage.links import ANY_COLUMN
from downwind.lineage.ml import Model
from downwind.measure.models.effects import ScoredTable
from downwind.measure.models.inputs import TableInput, declared, features_of, label_of, tables_read
from downwind.measure.models.predictors import Predictor
from downwind.measure.tables.change import MeasuredChange, MeasuredTable
from downwind.measure.tables.evidence import Evidence, Trial
from downwind.report.measure import PredictionEffect
from downwind.sql.results import Place
from downwind.support.durations import parse_duration
from downwind.support.words import listing


class ModelScore(NamedTuple):
    """`is_unharmed` says that the model's own predictions show the change to be nothing to it."""

    effect: PredictionEffect | None = None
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


@dataclass
class ModelScorer:
    request: ReviewRequest
    graph: Graph
    change: MeasuredChange
    tables: Mapping[str, MeasuredTable]
    evidence: Evidence

    def score(self, asset: Asset) -> ModelScore:
        assert self.graph.project
        model = self.graph.models[asset]
        settings = declared(self.graph, self.request.config, model)
        reads = tables_read(self.graph, model)
        inputs = {node.name: read for read in reads for node in self.graph.project.nodes_of(read.table)}
        try:
            feed = self._feed(model, settings, inputs) if self.tables.keys() & inputs else None
            return self._scored(model, settings, feed, inputs) if feed else ModelScore()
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
        own = [column for column in columns or table.shared if column.lower() in table.shared]
        left_out = {*model.label, *map(str.lower, excluded)}
        names = [name for name in settings.columns or model.signature or own if name.lower() not in left_out]
        return _Feed(table, {name: name.lower() for name in names}, covers)

    def _scored(self, model: Model, settings: ModelSettings, feed: _Feed, inputs: dict[str, TableInput]) -> ModelScore:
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
            effect, answers = scored.by_model(self._predictor(settings.predict, settings.python))
        except DownwindError as error:
            note = Note(f"The `predict` of {model.asset.name} was not used, so a proxy stands in. {error}")
            return ModelScore(scored.by_proxy(), notes=(note,))
        reads = {place for name, read in inputs.items() for place in self._places_read(model, feed, name, read)}
        only_scored = {place for place in reads if _is_only_scored(place, model, settings, feed, inputs[place.table])}
        trial = Trial(effect, answers, feed.table, list(present.values()), reads, only_scored)
        if not self.evidence.is_same_to_model(trial):
            return ModelScore(effect)
        if objection := self.evidence.objection_to_model(trial):
            note = Note(f"The predictions of {model.asset.name} did not move, which lowers nothing: {objection}.")
            return ModelScore(effect, notes=(note,))
        return ModelScore(effect, is_unharmed=True)

    def _predictor(self, target: str, python: str | None) -> Predictor:
        config = self.request.config
        seconds = parse_duration(config.measure.timeout).total_seconds()
        predictor = Predictor(target, config.folder, python or config.measure.python, seconds, self.change.show_values)
        if not predictor.is_endpoint and (edited := edited_code(self.request, self.change.revisions)):
            hint = "Serve the model at an endpoint, to have such changes scored."
            raise InputError(f"This change edits {listing(edited, 3)}, which that code could load.", hint)
        return predictor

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


def _is_only_scored(place: Place, model: Model, settings: ModelSettings, feed: _Feed, read: TableInput) -> bool:
    """Only a stated input is known to be a feature, and code may use even that to filter, weight or derive."""
    if place.table not in feed.covers or any(code.fits or code.reads for code in model.code):
        return False
    if place.column is None:
        return True  # its rows were scored, and each of its columns that moved answers for itself
    column = place.column.lower()
    flows = (flow for link in read.links for flow in (link.columns or {}).get(read.table.column(column), ()))
    is_stated = settings.query or ((settings.columns or model.signature) and column in feed.features.values())
    return bool(is_stated) and column not in model.label and all(flow.by != "rows" for flow in flows)
