"""Tries each model's `predict` on one row, and proposes one where the code saves a file."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from sqlglot import exp

from downwind.config.settings import ModelSettings
from downwind.doctor.connections import ConnectionCheck, attempt
from downwind.errors import InputError
from downwind.lineage import Graph
from downwind.lineage.ml import Model
from downwind.lineage.project import ProjectLinks
from downwind.measure.models.inputs import as_stated, features_of, tables_read
from downwind.measure.models.predictors import Source, open_predictor
from downwind.measure.models.rows import plain
from downwind.measure.models.saved import proposal
from downwind.measure.tables.compose import Composer
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.project.nodes import Project
from downwind.project.warehouses import open_warehouses
from downwind.repository.files import repository_root
from downwind.sql.parse.platforms import platform_of
from downwind.support.words import listing
from downwind.warehouse import Result

_CANDIDATES = 50  # rows, of which the one with the fewest NULLs is tried


def predictions(graph: Graph, project: Project | None, source: Callable[[], Source]) -> Iterator[ConnectionCheck]:
    """The versions of a model that share a `predict` are tried once."""
    named = {settings.predict: (model, settings) for model, settings in _declared(graph) if settings.predict}
    for model, settings in named.values():
        yield attempt(f"predict of {model.asset.name}", partial(_predict, graph, project, model, settings, source))


def proposals(graph: Graph) -> Iterator[str]:
    folder = graph.config.folder.resolve()
    for model, settings in _declared(graph):
        found = (proposal(model.asset.name, code, repository_root(folder) or folder, folder) for code in model.code)
        if model.linked and not settings.predict and (lines := next(filter(None, found), None)):
            heading, predict = lines
            # TOML refuses a heading twice, and `init` writes this one.
            is_there = model.asset.name in graph.config.models
            yield f"# Under {heading}:\n{predict}" if is_there else f"{heading}\n{predict}"


def _declared(graph: Graph) -> Iterator[tuple[Model, ModelSettings]]:
    return ((each, graph.models.declared(each.asset, graph.config.models)) for each in graph.models if not each.ignored)


def _predict(
    graph: Graph, project: Project | None, model: Model, settings: ModelSettings, source: Callable[[], Source]
) -> str:
    with open_predictor(settings, graph.config, source=source) as predictor:
        settings = as_stated(settings, predictor)
        lacking: list[str] = []
        if not (project and graph.config.warehouses):
            return "not tried, for want of a project and a warehouse to take a row from"
        links = graph.project or ProjectLinks(project, None, graph.assets, graph.names)
        for read in sorted(tables_read(graph, model), key=lambda read: not read.is_training):
            for node in links.nodes_of(read.table):
                found = _rows(graph, project, node.name, settings.query)
                places = {name.lower(): at for at, name in enumerate(found.columns)}
                features = features_of(model, settings, read, found.columns)
                lacking = [name for name, column in features.items() if column not in places]
                if found.rows and not lacking:
                    rows = ([plain(row[places[column]]) for column in features.values()] for row in found.rows)
                    predictor.predict(list(features), [min(rows, key=lambda row: row.count(None))])
                    can = "can" if predictor.can_refit else "cannot"
                    return f"answers for a row of {node.name}, and {can} be refitted"
    if lacking:
        raise InputError(f"It takes {listing(lacking)}, which its table lacks.", "Give it a `query`.")
    return "not tried, since no table of the project has a row for it"


def _rows(graph: Graph, project: Project, table: str, query: str | None) -> Result:
    def stored(name: str) -> tuple[str, ...] | None:
        node = project.node(name)
        return node.relation.parts if node and node.materialized != "ephemeral" else None

    parts = stored(table)
    with open_warehouses(graph.config) as warehouses:
        warehouse = warehouses.find(project.platform or platform_of(project.dialect), ".".join(parts or [table]))
        composer = Composer("now", project, stored, warehouse.engine, datetime.now(UTC))
        if parts and not query:
            catalog, schema = (None, None, *parts)[-3:-1]
            query = exp.select("*").from_(exp.table_(parts[-1], schema, catalog)).sql(project.dialect)
        composed = composer.compose("a row", query) if query else composer.compose(table)
        guarded = GuardedWarehouse(warehouse, [composed], graph.config.measure.max_gigabytes)
        return guarded.run(composed.select("*").limit(_CANDIDATES))
