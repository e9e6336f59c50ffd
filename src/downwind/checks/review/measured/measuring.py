"""`--measure`: opens the warehouse, measures the affected models, and scores the ML models that read them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from downwind.checks.review.authorship import Authorship
from downwind.checks.review.measured.base_copy import copier
from downwind.checks.review.measured.scoring import ModelScore, ModelScorer
from downwind.checks.review.measured.trust import trusted_for_running, warehouse_trust
from downwind.checks.review.request import MeasureOptions, ReviewRequest
from downwind.checks.warehouse_table import full_name
from downwind.errors import DownwindError
from downwind.lineage import Asset, Note
from downwind.measure.models.predictors import Source
from downwind.measure.tables.change import MeasuredChange, MeasuredTable, measurable
from downwind.measure.tables.evidence import Evidence
from downwind.measure.tables.metrics import measure_metrics
from downwind.pipeline import Run
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import Revisions
from downwind.project.warehouses import open_warehouses
from downwind.report import Gap
from downwind.report.measure import Measurement, MetricFigures
from downwind.sql.parse.platforms import platform_of
from downwind.sql.results import Analysis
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
    base_files: Callable[[], Source]
    tables: dict[str, MeasuredTable] = field(default_factory=dict)
    figures: dict[str, MetricFigures] = field(default_factory=dict)
    change: MeasuredChange | None = None
    _unmeasured: dict[str, DownwindError] = field(default_factory=dict)
    _scores: dict[Asset, ModelScore] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if models := measurable(self.revisions, self.analysis):
            try:
                self.change = self._open(models[0])
            except DownwindError as error:
                self._unmeasured = dict.fromkeys(models, error)

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return tuple(table.measurement for table in self.tables.values())

    @cached_property
    def evidence(self) -> Evidence | None:
        """None if the warehouse could not be opened, or there was nothing to run."""
        return Evidence(self.change, self.tables) if self.change else None

    def measure(self) -> Iterator[Note]:
        if self.change:
            self._measure(self.change)
        yield from map(Note, self.request.notes)
        by_reason: dict[str, list[str]] = {}
        for model, error in self._unmeasured.items():
            by_reason.setdefault(str(error), []).append(model)
        for reason, models in by_reason.items():
            yield Note(f"Not measured, and so rated from the SQL alone: {listing(models)}. {reason}")
        yield from (Note(table.blind_spot) for table in self.tables.values() if table.blind_spot)

    def explain(self) -> tuple[dict[str, list[str]], list[Gap]]:
        queries, unmeasured = {}, dict(self._unmeasured)
        if change := self.change:
            for model in change.models:
                try:
                    for side, composed in zip(("base", "head"), change.composed(model), strict=True):
                        queries[f"{model} at the {side}"] = [change.warehouse.sql(composed.select("*"), pretty=True)]
                except DownwindError as error:
                    unmeasured[model] = error
        return queries, [Gap(model, error.message, error.hint) for model, error in unmeasured.items()]

    def score(self, model: Asset) -> ModelScore:
        if self.change and self.evidence and model not in self._scores:
            scorer = ModelScorer(
                self.request.config, self.run.graph, self.change, self.tables, self.evidence, self.base_files
            )
            self._scores[model] = scorer.score(model)
        return self._scores.get(model, ModelScore())

    def _measure(self, change: MeasuredChange) -> None:
        for model, found in change.measure().items():
            if isinstance(found, MeasuredTable):
                self.tables[model] = found
            else:
                self._unmeasured[model] = found
        for metric, figures in measure_metrics(change):
            if isinstance(figures, MetricFigures):
                self.figures[metric] = figures
            else:
                self._unmeasured[metric] = figures

    def _open(self, model: str) -> MeasuredChange:
        base, graph = self.revisions.base, self.run.graph
        table = base.table(model) if is_semantic_name(model) else None
        node = base.node(min(table.reads, default=model) if table else model)  # a metric is where its models are
        name = ".".join(node.relation.parts) if node else model
        # A job's table is where its own library puts it, whatever the SQL around it is for.
        dialect = own.dialect if (own := base.table(model)) and node and not node.unique_id else base.dialect
        platform = _platform(self.revisions) if dialect == base.dialect else platform_of(dialect)
        warehouse = self.warehouses.find(platform, name)

        def catalogued(table: str) -> tuple[str, ...] | None:
            asset = graph.project[table] if graph.project else None
            is_known = asset and graph.project and graph.project.in_catalog([table])
            return tuple(full_name(asset).split(".")[-3:]) if asset and is_known else None

        settings = self.request.config.measure
        return MeasuredChange(
            self.revisions,
            self.analysis,
            warehouse,
            settings,
            self.run.now,
            self.show_values,
            catalogued,
            folder=self.request.folder,
        )


@contextmanager
def open_measurer(
    request: ReviewRequest, revisions: Revisions, analysis: Analysis, run: Run, options: MeasureOptions
) -> Iterator[Measurer]:
    request = request if options.is_config_given else trusted_for_running(request, revisions)
    config, urls = request.config, options.warehouses
    if options.only_explains and not (urls or config.warehouses):  # the SQL can be written without an address
        urls = {_platform(revisions): f"{revisions.base.dialect}://"}
    trust = warehouse_trust(request, revisions)
    with (
        open_warehouses(config, urls, request.base, config.measure.timeout, trust) as warehouses,
        copier(lambda: Authorship(request, revisions)) as base_files,
    ):
        yield Measurer(request, revisions, analysis, run, warehouses, options.show_values, base_files)


def _platform(revisions: Revisions) -> str:
    return revisions.base.platform or platform_of(revisions.base.dialect)
