"""Where a run's definitions come from: a catalog, a dbt checkout, or both."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from downwind.catalog import Catalog, CatalogSource, open_catalog, optional_catalog
from downwind.checks.drift.checkout import DbtCheckout
from downwind.checks.drift.definitions import Definition, LookBack, find_definitions
from downwind.checks.drift.descriptions import chosen
from downwind.checks.drift.stored import StoredDescriptions
from downwind.config import Config
from downwind.errors import InputError, ProjectError
from downwind.lineage import Graph
from downwind.mlcode.configured import configured_code
from downwind.pipeline import Run
from downwind.project import Project, nearby_project
from downwind.project.readers.dbt.configuration.locating import project_folder
from downwind.report import Gap
from downwind.repository.memory import remembering
from downwind.support.words import did_you_mean

_SEVERAL = Gap(
    "dbt projects",
    "There are several here, and drift reads the history of one.",
    "Run it in the folder of each, or set `project` under [review].",
)


@dataclass(frozen=True)
class DefinitionSources:
    """dbt's definitions take their history from git where there is some, and else from the catalog."""

    run: Run
    look_back: LookBack
    dbt: DbtCheckout | StoredDescriptions | None
    has_consumers: bool  # whether a walk could come to a dashboard, a chart or an ML model
    gaps: Sequence[Gap] = ()

    @property
    def catalog(self) -> Catalog | None:
        return self.run.catalog

    def in_catalog(self, names: Sequence[str], *, one_each: bool = False) -> list[Definition]:
        """Its terms, properties and contracts of these names, or all. A name that is not dbt's must be one of them."""
        subjects = self.dbt.subjects if self.dbt and names else []
        of_dbt = [name for name in names if chosen(subjects, [name])]
        if self.catalog:
            return find_definitions(self.catalog, names, one_each=one_each, optional=of_dbt)
        for name in (name for name in names if name not in of_dbt):
            hint = did_you_mean(name, [each.name for each in subjects]) or "Name it as `model` or `model.column`."
            raise InputError(f"The project has no metric, or described model or column, called {name}.", hint)
        return []


@contextmanager
def open_sources(
    catalog: CatalogSource, config: Config, since: str | datetime | None, now: datetime
) -> Iterator[DefinitionSources]:
    look_back = LookBack.of(since, config.drift.look_back, now)
    with remembering(), optional_catalog(catalog, config) as opened:
        project = nearby_project(config, search=not opened)
        if not (opened or (project and project.documentation)):
            with open_catalog(None, config):  # which says that there is none
                pass
        checkout, gaps = _checkout(project, config, look_back)
        code = configured_code(config)
        has_consumers = bool(opened or config.models or code.models or code.unread or (project and project.exposures))
        if checkout and not has_consumers:
            project = checkout.project  # to trace the jobs around it would be most of the cost, and lead to nobody
        graph = Graph(opened, config, code, project if checkout or not opened else None)
        stored = StoredDescriptions(opened, graph, look_back) if opened and not checkout else None
        yield DefinitionSources(
            Run(graph, now), look_back, checkout or stored, has_consumers, () if stored and stored.subjects else gaps
        )


def _checkout(project: Project | None, config: Config, look_back: LookBack) -> tuple[DbtCheckout | None, list[Gap]]:
    if not (project and project.documentation):
        return None, []
    if project.documentation[1:] or not project.documentation[0]:
        return None, [_SEVERAL]
    folder = project_folder(Path(config.folder, config.review.project or ""))
    try:
        return DbtCheckout(folder, config, look_back), []
    except ProjectError:
        reason = "The dbt project has no commits, so its descriptions and metrics have no history."
        return None, [
            Gap(project.name, reason, "Run this in a git clone, or keep a catalog with `catalog load --dbt`.")
        ]
