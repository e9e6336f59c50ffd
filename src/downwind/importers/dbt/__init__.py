"""A dbt project as datasets and dashboards, under the URNs that DataHub's dbt connector gives them."""

from downwind.importers.dbt.exposures import exposure_aspects, exposure_urn
from downwind.importers.dbt.tables import read_dbt

__all__ = ["exposure_aspects", "exposure_urn", "read_dbt"]
