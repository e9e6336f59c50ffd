"""DataHub's metadata files and datapacks."""

from downwind.importers.metadata.reading import read_metadata
from downwind.importers.metadata.writing import metadata_lines

__all__ = ["metadata_lines", "read_metadata"]
