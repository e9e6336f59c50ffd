"""Goes on after a connection fails, so that one run shows all that is wrong."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from downwind.catalog import Catalog, CatalogSource, find_catalog, open_catalog
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.config import Config
from downwind.doctor import connections
from downwind.doctor.connections import ConnectionCheck, attempt, failed
from downwind.doctor.coverage import Coverage, coverage
from downwind.errors import DownwindError
from downwind.importers.dbt import read_dbt
from downwind.lineage import Graph
from downwind.mlcode.configured import configured_code
from downwind.project import open_project
from downwind.project.dbt.packages import PROJECT_FILE
from downwind.report import Gap

_NO_CATALOG = "none, so only the project's exposures, and the models in the code or the settings, are known"


class Diagnosis(Struct, frozen=True, kw_only=True):
    """`gaps` and `notes` are about declarations that match nothing."""

    schema_version: int = 1
    connections: tuple[ConnectionCheck, ...]
    models: tuple[Coverage, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def unlinked(self) -> list[Coverage]:
        """The deployed models that no check can reach."""
        return [model for model in self.models if model.deployed and not model.linked and not model.ignored]


def examine(source: CatalogSource, config: Config) -> Diagnosis:
    folder = config.folder / (config.review.project or "")
    has_project = bool(config.review.project) or (folder / PROJECT_FILE).exists()
    with ExitStack() as stack:
        found = find_catalog(source, config)
        catalog, tried = (
            _connect(found, config, stack) if found else (None, ConnectionCheck("catalog", True, _NO_CATALOG))
        )
        checked = [tried]
        if has_project:
            checked.append(attempt("project", partial(_describe_project, folder, config, catalog)))
        if not all(connection.ok for connection in checked) and catalog is None:
            return Diagnosis(connections=(*checked, *connections.services(config)))
        if catalog is None and has_project:
            catalog = _project_alone(folder, config, stack)
        graph = Graph(catalog, config, configured_code(config))
        return Diagnosis(
            connections=(*checked, *connections.services(config)),
            models=tuple(coverage(graph)),
            gaps=tuple(sorted(set(graph.models.gaps))),
            notes=tuple(graph.models.declarations.notes),
        )


def _connect(source: CatalogSource, config: Config, stack: ExitStack) -> tuple[Catalog | None, ConnectionCheck]:
    try:
        catalog = stack.enter_context(open_catalog(source, config))
        return catalog, ConnectionCheck("catalog", True, connections.describe_catalog(catalog))
    except DownwindError as error:
        return None, failed("catalog", error)


def _describe_project(folder: Path, config: Config, catalog: Catalog | None) -> str:
    return connections.describe_project(open_project(folder, config.review), catalog)


def _project_alone(folder: Path, config: Config, stack: ExitStack) -> Catalog:
    """A catalog that lasts for this run, and holds what a review without one would know."""
    path = Path(stack.enter_context(TemporaryDirectory()), "catalog.db")
    catalog = stack.enter_context(closing(EmbeddedCatalog(path, create=True)))
    catalog.write(read_dbt(folder, config))
    return catalog
