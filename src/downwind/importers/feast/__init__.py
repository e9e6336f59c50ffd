"""A Feast registry as feature tables and features, under the URNs that DataHub's Feast connector gives them."""

from downwind.importers.feast.views import read_feast

__all__ = ["read_feast"]
