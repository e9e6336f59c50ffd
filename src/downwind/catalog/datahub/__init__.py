"""A DataHub server as a catalog. The official client is slow to import, so only `connect` imports it."""

from downwind.catalog.datahub.settings import configured_url
from downwind.catalog.datahub.store import DataHubCatalog, connect

__all__ = ["DataHubCatalog", "configured_url", "connect"]
