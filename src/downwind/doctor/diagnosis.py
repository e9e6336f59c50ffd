"""Goes on after a connection fails, so that one run shows all that is wrong."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from msgspec import Struct

from downwind.catalog import Catalog, CatalogSource, find_catalog, open_catalog
from downwind.config import Config
from downwind.doctor import connections
from downwind.doctor.connections import ConnectionCheck, attempt, failed
from downwind.doctor.coverage import Coverage, coverage
from downwind.doctor.predictions import predictions, proposals
from downwind.errors import DownwindError
from downwind.lineage import Asset, Graph
from downwind.lineage.ml.code import unread_gap
from downwind.measure.models.predictors import Source
from downwind.mlcode import Code
from downwind.mlcode.configured import configured_code, other_jobs
from downwind.project import nearby_project
from downwind.project.nodes import Project
from downwind.project.warehouses import proposed_warehouse
from downwind.report import Gap
from downwind.support.graphs import closure

_NO_CATALOG = "none, so only the project's exposures, and the models in the code or the settings, are known"


class Job(Struct, frozen=True):
    """A script that reads tables and is part of no model. It may be one whose fit is inside a package."""

    path: str
    line: int
    reads: tuple[str, ...]


class Diagnosis(Struct, frozen=True, kw_only=True):
    """`gaps` and `notes` are about declarations that match nothing. `proposals` are lines for the settings.

    `unread` are the files that may hold models or tables, and could not be read.
    """

    schema_version: int = 1
    connections: tuple[ConnectionCheck, ...]
    models: tuple[Coverage, ...] = ()
    jobs: tuple[Job, ...] = ()
    unread: tuple[Gap, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    proposals: tuple[str, ...] = ()

    @property
    def unlinked(self) -> list[Coverage]:
        """The deployed models that no check can reach."""
        return [model for model in self.models if model.needs_links and not model.linked]


@contextmanager
def examination(
    source: CatalogSource, config: Config, files: Callable[[], Source] | None = None
) -> Iterator[tuple[Diagnosis, Graph | None]]:
    """With the graph that was examined, while its catalog is open.

    `files` gives those that a `predict` is run from. Without it, no warehouse, registry or model is tried.
    """
    with ExitStack() as stack:
        found = find_catalog(source, config)
        catalog, tried = _connect(found, config, stack)
        checked = [tried]
        project = None
        try:
            if project := nearby_project(config, search=not found):
                checked.append(attempt("project", partial(connections.describe_project, project, catalog)))
        except DownwindError as error:
            checked.append(failed("project", error))
        can_go_on = catalog is not None or all(connection.ok for connection in checked)
        if files:
            checked += connections.services(config)
        if not can_go_on:
            yield Diagnosis(connections=tuple(checked)), None
            return
        code = configured_code(config)
        graph = Graph(catalog, config, code, None if catalog else project)
        if files:
            checked += predictions(graph, project, files)
        diagnosis = Diagnosis(
            connections=tuple(checked),
            proposals=tuple(dict.fromkeys([*proposals(graph), *_warehouse_proposal(config, project)])),
            models=tuple(coverage(graph)),
            jobs=_jobs(graph, code),
            unread=(*map(unread_gap, code.unread), *(project.blind_spots() if project else ())),
            gaps=tuple(sorted(set(graph.models.declarations.gaps))),
            notes=tuple(graph.models.declarations.notes),
        )
        yield diagnosis, graph


def _jobs(graph: Graph, code: Code) -> tuple[Job, ...]:
    """One that builds a table on the way to a model is accounted for."""

    def sources(level: list[Asset]) -> Iterator[Asset]:
        return (link.upstream for links in graph.upstream(level).values() for link in links if not link.is_mention)

    found = other_jobs(graph.config, code)
    builders: set[str] = set()
    if found and graph.project:
        feeding = closure((model.asset for model in graph.models), sources)
        builders = {node.path for table in feeding if table.type == "dataset" for node in graph.project.nodes_of(table)}
    return tuple(Job(at.path, at.line, tuple(tables)) for at, tables in found.items() if at.path not in builders)


def _warehouse_proposal(config: Config, project: Project | None) -> list[str]:
    found = project and not config.warehouses and proposed_warehouse(config)
    return [f"[warehouses]\n{found.line}"] if found else []


def _connect(source: CatalogSource, config: Config, stack: ExitStack) -> tuple[Catalog | None, ConnectionCheck]:
    if not source:
        return None, ConnectionCheck("catalog", True, _NO_CATALOG)
    try:
        catalog = stack.enter_context(open_catalog(source, config))
        return catalog, ConnectionCheck("catalog", True, connections.describe_catalog(catalog))
    except DownwindError as error:
        return None, failed("catalog", error)
