"""A dbt project as datasets and dashboards, under the URNs that DataHub's dbt connector gives them."""

from downwind.importers.dbt.tables import read_dbt

__all__ = ["read_dbt"]
