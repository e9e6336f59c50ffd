import json
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit

# A server is asked for each type by name.
_SERVER_TYPES = ("chart", "dashboard", "dataJob", "dataset", "glossaryTerm", "mlFeature", "mlFeatureTable", "mlModel")


@click.command("status")
@click.option("--format", type=click.Choice(["text", "json"], case_sensitive=False), default="text", help="The form.")
@options.common
def command(format: str, catalog: str | None, config_file: Path | None) -> None:
    """Say which catalog is in use and what it holds.

    \b
    Example:
      downwind catalog status --catalog .downwind/catalog.db
    """
    from downwind.catalog import open_catalog
    from downwind.catalog.embedded import EmbeddedCatalog
    from downwind.catalog.embedded.file import FORMAT_VERSION
    from downwind.cli.settings import trusted_settings
    from downwind.render.terminal import printable

    with open_catalog(catalog, trusted_settings(config_file)) as opened:
        facts: dict[str, object] = {"catalog": opened.location}
        if isinstance(opened, EmbeddedCatalog):
            facts |= {"format_version": FORMAT_VERSION, "aspect_versions": opened.version_count()}
            entities = opened.entity_counts()
        else:
            entities = {kind: len(opened.search(kind)) for kind in _SERVER_TYPES}

    if format == "json":
        emit([json.dumps(facts | {"entities": entities}, indent=2), "\n"])
        return
    lines = [f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in facts.items()]
    lines += [f"{number:>9,}  {kind}" for kind, number in sorted(entities.items())]
    emit(f"{printable(line)}\n" for line in lines)
