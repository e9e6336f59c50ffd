"""The project's exposures as assets, for those that the catalog does not have."""

from collections.abc import Collection

from downwind.checks.review.tables import ownership
from downwind.lineage import Asset, Graph
from downwind.project.nodes import Exposure, Project
from downwind.support import urns


def exposures_of(tables: Collection[str], project: Project, graph: Graph) -> dict[str, list[Asset]]:
    """The exposures that depend on each table. A model that is declared under the same name replaces one."""
    exposures = {
        f"urn:li:dashboard:(dbt,{urns.escape(f'exposure.{project.name}.{exposure.name}')})": exposure
        for exposure in project.exposures
        if exposure.name not in graph.config.models and any(table in tables for table in exposure.depends_on)
    }
    found: dict[str, list[Asset]] = {}
    for urn, known in graph.assets.get(exposures).items():
        if not known.ingested or known.removed:
            asset = _stand_in(urn, exposures[urn], graph)
            for table in exposures[urn].depends_on:
                found.setdefault(table, []).append(asset)
    return found


def _stand_in(urn: str, exposure: Exposure, graph: Graph) -> Asset:
    properties: dict[str, object] = {"name": exposure.label or exposure.name, "tags": list(exposure.tags)}
    owners = ownership([exposure.owner] if exposure.owner else [])
    if exposure.type == "ml":
        model = urns.platform_urn("mlModel", "dbt", exposure.name)
        return graph.assets.add(model, {"mlModelProperties": properties, "ownership": owners})
    return graph.assets.add(urn, {"dashboardInfo": properties, "ownership": owners})
