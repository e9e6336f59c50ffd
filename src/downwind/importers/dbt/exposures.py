"""Exposures. The connector makes a dashboard of each, whatever its type."""

from collections.abc import Iterable

from downwind.catalog import Json
from downwind.importers import aspects
from downwind.project.nodes import Exposure
from downwind.support.urns import escape

_SUBTYPES = {"ml": "ML Model"}


def exposure_urn(exposure: Exposure, project: str) -> str:
    return f"urn:li:dashboard:(dbt,{escape(_unique_id(exposure, project))})"


def exposure_aspects(exposure: Exposure, project: str, datasets: Iterable[str]) -> dict[str, Json]:
    """`datasets` are the URNs of what it depends on."""
    custom = {
        "dbt_unique_id": _unique_id(exposure, project),
        "dbt_file_path": exposure.path,
        "exposure_type": exposure.type,
        "maturity": exposure.maturity,
    }
    info = {
        "title": exposure.name,
        "description": exposure.description,
        "externalUrl": exposure.url,
        "customProperties": aspects.present(custom),
        "datasets": sorted(set(datasets)),
        "lastModified": {"created": aspects.STAMP, "lastModified": aspects.STAMP},
    }
    return {
        "dashboardInfo": aspects.present(info),
        "subTypes": {"typeNames": [_SUBTYPES.get(exposure.type, exposure.type.title())]},
        "dataPlatformInstance": aspects.platform("dbt"),
        "ownership": aspects.ownership([exposure.owner or ""]),
        "globalTags": aspects.tags(f"dbt:{tag}" for tag in exposure.tags),
    }


def _unique_id(exposure: Exposure, project: str) -> str:
    return f"exposure.{exposure.project or project}.{exposure.name}"
