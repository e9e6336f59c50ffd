"""A catalog in one SQLite file, which does for itself what a DataHub server would."""

from downwind.catalog.embedded.store import EmbeddedCatalog

__all__ = ["EmbeddedCatalog"]
