"""What every check is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from downwind.catalog import Catalog, CatalogSource, optional_catalog
from downwind.config import Config
from downwind.errors import CatalogError
from downwind.lineage import Graph
from downwind.mlcode.configured import configured_code


@dataclass(frozen=True)
class Run:
    graph: Graph
    now: datetime

    @property
    def config(self) -> Config:
        return self.graph.config

    @property
    def catalog(self) -> Catalog | None:
        return self.graph.assets.catalog


@contextmanager
def open_run(catalog: CatalogSource, config: Config, now: datetime) -> Iterator[Run]:
    """The tables come from the catalog or, with none, from the project here. The ML code is read either way."""
    with optional_catalog(catalog, config) as opened:
        project = None
        if not opened:
            from downwind.project import nearby_project

            project = nearby_project(config)
        if not (opened or project):
            hint = "Run this in a project, create a catalog with `downwind catalog load`, or give --catalog."
            raise CatalogError("There is no catalog, and no project here.", hint)
        yield Run(Graph(opened, config, configured_code(config), project), now)
