"""Stores of DataHub aspects: an embedded one, and a DataHub server."""

from downwind.catalog.locate import CatalogSource, find_catalog, open_catalog, optional_catalog
from downwind.catalog.protocol import ABSENT, Aspect, Catalog, Json, Proposal

__all__ = [
    "ABSENT",
    "Aspect",
    "Catalog",
    "CatalogSource",
    "Json",
    "Proposal",
    "find_catalog",
    "open_catalog",
    "optional_catalog",
]
