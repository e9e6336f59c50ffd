from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit
from downwind.errors import CatalogError


@click.command("export")
@options.output
@options.common
def command(output: Path | None, catalog: str | None, config_file: Path | None) -> None:
    """Write an embedded catalog, with its history, as a DataHub metadata file.

    \b
    Example:
      downwind catalog export --output metadata.json
    """
    from downwind.catalog import open_catalog
    from downwind.catalog.embedded import EmbeddedCatalog
    from downwind.cli.settings import trusted_settings
    from downwind.importers.metadata import metadata_lines

    with open_catalog(catalog, trusted_settings(config_file)) as opened:
        if not isinstance(opened, EmbeddedCatalog):
            raise CatalogError("Only an embedded catalog can be exported.", "Copy it first: `downwind catalog pull`.")
        emit(metadata_lines(opened.every_version()), output, for_people=False)
