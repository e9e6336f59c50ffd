"""The project's exposures as assets, for those that the catalog does not have."""

from collections.abc import Collection

from downwind.importers.dbt.exposures import exposure_aspects, exposure_urn
from downwind.lineage import Asset, Graph
from downwind.lineage.project import ProjectLinks
from downwind.project.nodes import Exposure, Project


def relevant_exposures(project: Project, affected: Collection[str]) -> list[Exposure]:
    """Those that a change reaches, and all of type `ml`, which link a model to its tables even when it does not."""
    return [e for e in project.exposures if e.type == "ml" or any(table in affected for table in e.depends_on)]


def add_exposures(
    exposures: list[Exposure], project: str, tables: ProjectLinks, graph: Graph
) -> dict[Asset, list[Asset]]:
    """Returns the dashboards on each table. `graph.models` finds those of type `ml`, and makes their links."""
    by_urn = {exposure_urn(exposure, project): exposure for exposure in exposures}
    shown_on: dict[Asset, list[Asset]] = {}
    for urn, known in graph.assets.get(by_urn).items():
        if not known.ingested or known.removed:
            exposure = by_urn[urn]
            read = [tables[name] for name in exposure.depends_on]
            aspects = exposure_aspects(exposure, project, [table.urn for table in read])
            aspects["dashboardInfo"]["title"] = exposure.label or exposure.name
            asset = graph.assets.add(urn, aspects)
            for table in read if exposure.type != "ml" else ():
                shown_on.setdefault(table, []).append(asset)
    return shown_on
