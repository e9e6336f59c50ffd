"""What every check is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct

from downwind.catalog import Catalog, CatalogSource, optional_catalog
from downwind.config import Config
from downwind.errors import CatalogError
from downwind.lineage import Graph
from downwind.mlcode.configured import configured_code


class Run(Struct, frozen=True):
    graph: Graph
    now: datetime

    @property
    def config(self) -> Config:
        return self.graph.config

    @property
    def catalog(self) -> Catalog | None:
        return self.graph.assets.catalog


@contextmanager
def open_run(catalog: CatalogSource, config: Config, now: datetime, below: str | None = None) -> Iterator[Run]:
    """The tables come from the catalog or, with none, from the project here. The ML code is read either way.

    `below` is the dotted name of a table, for a check that asks only what is downstream of that.
    """
    with optional_catalog(catalog, config) as opened:
        project, code = None, configured_code(config)
        if not opened:
            from downwind.project import nearby_project

            # A walk goes on through an ML model, to the readers of its predictions.
            predicted = [table for model in code.models for table in model.outputs]
            predicted += (table for model in config.models.values() for table in model.output_tables)
            project = nearby_project(config, below=[below, *predicted] if below else ())
        if not (opened or project):
            hint = "Run this in a project, create a catalog with `downwind catalog load`, or give --catalog."
            raise CatalogError("There is no catalog, and no project here.", hint)
        yield Run(Graph(opened, config, code, project), now)
