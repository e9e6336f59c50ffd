"""`--measure`: opens the warehouse, measures the affected models, and scores the ML models that read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from downwind.checks.review.predicting import edited_code, trusted_for_running
from downwind.checks.review.request import MeasureOptions, ReviewRequest
from downwind.checks.warehouse_table import full_name
from downwind.errors import DownwindError, InputError
from downwind.lineage import Asset, Note
from downwind.measure.change import MeasuredChange, MeasuredTable, measurable
from downwind.measure.effects import ScoredTable
from downwind.measure.inputs import declared, features_of, label_of, tables_read
from downwind.measure.metrics import measure_metrics
from downwind.measure.predictors import Predictor
from downwind.pipeline import Run
from downwind.project.dbt.semantic.layer import is_semantic_name
from downwind.project.nodes import Revisions
from downwind.project.warehouses import open_warehouses
from downwind.report import Gap
from downwind.report.measure import Measurement, MetricFigures, PredictionEffect
from downwind.sql.parse.platforms import platform_of
from downwind.sql.results import Analysis
from downwind.support.durations import parse_duration
from downwind.support.words import listing
from downwind.warehouse import Warehouses


@dataclass
class Measurer:
    """Whatever keeps a model from being run is a note and no gap, since the static review of it stands."""

    request: ReviewRequest
    revisions: Revisions
    analysis: Analysis
    run: Run
    warehouses: Warehouses
    show_values: bool
    tables: dict[str, MeasuredTable] = field(default_factory=dict)
    figures: dict[str, MetricFigures] = field(default_factory=dict)
    change: MeasuredChange | None = None
    _unmeasured: dict[str, DownwindError] = field(default_factory=dict)
    _effects: dict[Asset, tuple[PredictionEffect | None, bool, list[Note]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if models := measurable(self.revisions, self.analysis):
            try:
                self.change = self._open(models[0])
            except DownwindError as error:
                self._unmeasured = dict.fromkeys(models, error)

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return tuple(table.measurement for table in self.tables.values())

    def measure(self) -> Iterator[Note]:
        for model, found in self.change.measure().items() if self.change else ():
            if isinstance(found, MeasuredTable):
                self.tables[model] = found
            else:
                self._unmeasured[model] = found
        for metric, figures in measure_metrics(self.change) if self.change else ():
            if isinstance(figures, MetricFigures):
                self.figures[metric] = figures
            else:
                self._unmeasured[metric] = figures
        yield from map(Note, self.request.notes)
        by_reason: dict[str, list[str]] = {}
        for model, error in self._unmeasured.items():
            by_reason.setdefault(str(error), []).append(model)
        for reason, models in by_reason.items():
            yield Note(f"Not measured, and so rated from the SQL alone: {listing(models)}. {reason}")
        yield from (Note(table.blind_spot) for table in self.tables.values() if table.blind_spot)

    def explain(self) -> tuple[dict[str, list[str]], list[Gap]]:
        queries, unmeasured = {}, dict(self._unmeasured)
        for model in self.change.models if self.change else ():
            assert self.change
            try:
                for side, composed in zip(("base", "head"), self.change.composed(model), strict=True):
                    queries[f"{model} at the {side}"] = [self.change.warehouse.sql(composed.select("*"), pretty=True)]
            except DownwindError as error:
                unmeasured[model] = error
        return queries, [Gap(model, error.message, error.hint) for model, error in unmeasured.items()]

    def effect(self, model: Asset) -> tuple[PredictionEffect | None, bool, list[Note]]:
        """With whether it shows that the model is unharmed, and what kept it from being scored."""
        if model not in self._effects:
            notes: list[Note] = []
            try:
                self._effects[model] = *self._score(model, notes), notes
            except DownwindError as error:
                self._effects[model] = None, False, [*notes, Note(f"{model.name} was not scored. {error}")]
        return self._effects[model]

    def _open(self, model: str) -> MeasuredChange:
        base, graph = self.revisions.base, self.run.graph
        table = base.table(model) if is_semantic_name(model) else None
        node = base.node(min(table.reads, default=model) if table else model)  # a metric is where its models are
        name = ".".join(node.relation.parts) if node else model
        warehouse = self.warehouses.find(_platform(self.revisions), name)

        def catalogued(table: str) -> tuple[str, ...] | None:
            asset = graph.project[table] if graph.project else None
            is_known = asset and graph.project and graph.project.in_catalog([table])
            return tuple(full_name(asset).split(".")[-3:]) if asset and is_known else None

        settings = self.request.config.measure
        return MeasuredChange(
            self.revisions, self.analysis, warehouse, settings, self.run.now, self.show_values, catalogued
        )

    def _score(self, asset: Asset, notes: list[Note]) -> tuple[PredictionEffect | None, bool]:
        graph, config = self.run.graph, self.request.config
        assert graph.project
        model = graph.models[asset]
        settings, label = declared(graph, config, model), label_of(model)
        inputs = [
            (read, node.name) for read in tables_read(graph, model) for node in graph.project.nodes_of(read.table)
        ]
        choices = []
        for read, name in inputs:
            if table := self.tables.get(name):
                key = [column.lower() for column in table.measurement.key or ()]
                features = features_of(model, settings, read, [*table.shared, *sorted(table.lost)], key)
                lacking = [name for name, column in features.items() if column not in table.shared]
                is_moved = not all(
                    table.is_still(c.name)
                    for c in table.measurement.columns
                    if c.name.lower() in (*features.values(), label)
                )
                choices.append(
                    ((not is_moved, bool(lacking), label not in table.shared, name), table, features, lacking)
                )
        if not choices:
            return None, False
        _, table, features, lacking = min(choices, key=lambda choice: choice[0])
        if lost := [name for name in lacking if features[name] in table.lost]:
            raise InputError(f"{table.measurement.model} no longer has {listing(lost)}.")
        if not (present := {name: column for name, column in features.items() if name not in lacking}):
            raise InputError(f"None of its inputs is a column of {table.measurement.model}.", "Set its `columns`.")
        scored = ScoredTable(table, present, label)
        if settings.predict:
            seconds = parse_duration(config.measure.timeout).total_seconds()
            python = settings.python or config.measure.python
            predictor = Predictor(settings.predict, config.folder, python, seconds, self.show_values)
            try:
                if lacking:
                    raise InputError(f"{table.measurement.model} lacks {listing(lacking)}, and tables are not joined.")
                if not predictor.is_endpoint and (edited := edited_code(self.request, self.revisions)):
                    raise InputError(
                        f"This change edits {listing(edited, 3)}, which that code could load.",
                        "An endpoint is always asked.",
                    )
                effect = scored.by_model(predictor)
            except DownwindError as error:
                notes.append(Note(f"The `predict` of {asset.name} was not used, so a proxy stands in. {error}"))
            else:
                others = {name for _, name in inputs} - {table.measurement.model}
                return effect, self._is_unharmed(effect, table, label, others)
        return scored.by_proxy(), False

    def _is_unharmed(self, effect: PredictionEffect, table: MeasuredTable, label: str | None, others: set[str]) -> bool:
        """Its predictions stay, on every row, and so do its label and its other tables."""
        negligible = self.request.config.measure.negligible_share * effect.rows
        is_label_moved = any(c.name.lower() == label and (c.differs or c.unstable) for c in table.measurement.columns)
        affected = others.intersection(place.table for place in self.analysis.affected_columns)
        return (
            table.is_conclusive
            and not (effect.sampled or is_label_moved or label in table.lost)
            and effect.changed + effect.rows_added + effect.rows_removed <= negligible
            and all(
                (other := self.tables.get(name)) and other.is_conclusive and other.is_still(None) for name in affected
            )
        )


@contextmanager
def open_measurer(
    request: ReviewRequest, revisions: Revisions, analysis: Analysis, run: Run, options: MeasureOptions
) -> Iterator[Measurer]:
    request = request if options.is_config_given else trusted_for_running(request, revisions)
    config, urls = request.config, options.warehouses
    if options.only_explains and not (urls or config.warehouses):  # the SQL can be written without an address
        urls = {_platform(revisions): f"{revisions.base.dialect}://"}
    with open_warehouses(config, urls, request.base, config.measure.timeout) as warehouses:
        yield Measurer(request, revisions, analysis, run, warehouses, options.show_values)


def _platform(revisions: Revisions) -> str:
    return revisions.base.platform or platform_of(revisions.base.dialect)
