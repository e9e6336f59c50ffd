import json
from collections import Counter
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit
from downwind.support.nouns import NOUNS
from downwind.support.words import count

# A server is asked for each type by name.
_SERVER_TYPES = ("chart", "dashboard", "dataJob", "dataset", "glossaryTerm", "mlFeature", "mlFeatureTable", "mlModel")
# A dbt model and the table that it builds are two datasets.
_NOUNS = NOUNS | {"dataset": "dataset"}


@click.command("status")
@options.text_or_json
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
    from downwind.render.content.safety import printable

    with open_catalog(catalog, trusted_settings(config_file)) as opened:
        facts: dict[str, object] = {"catalog": opened.location}
        if isinstance(opened, EmbeddedCatalog):
            facts |= {"format_version": FORMAT_VERSION, "aspect_versions": opened.version_count()}
            entities = opened.entity_counts()
        else:
            entities = {each: len(opened.search(each)) for each in _SERVER_TYPES}

    if format == "json":
        emit([json.dumps(facts | {"entities": entities}, indent=2), "\n"])
        return
    held = Counter[str]()
    for entity_type, number in entities.items():
        held[_NOUNS.get(entity_type, "other record")] += number
    lines = [f"Catalog: {facts['catalog']}", *(f"  {count(number, noun)}" for noun, number in held.most_common())]
    emit(f"{printable(line)}\n" for line in (lines if held else [*lines, "  It is empty."]))
