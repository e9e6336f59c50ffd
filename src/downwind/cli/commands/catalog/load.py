from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from downwind.cli import options
from downwind.cli.console import say
from downwind.support.words import count

if TYPE_CHECKING:
    from downwind.catalog import Proposal


@click.command("load")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=click.Path(path_type=Path))
@options.common
def command(sources: tuple[Path, ...], catalog: str | None, config_file: Path | None) -> None:
    """Load DataHub metadata files or datapack folders.

    An embedded catalog is created if need be, and takes all of the load or none of it.

    \b
    Examples:
      downwind catalog load warehouse.json dbt.json
      downwind catalog load datapack/ --catalog http://localhost:8080
    """
    from downwind.catalog import open_catalog
    from downwind.config import load_config
    from downwind.importers.metadata import read_metadata

    if not sources:
        raise click.UsageError("Give at least one source.")
    config = load_config(config_file)
    loaded = 0

    def counted(proposals: Iterable["Proposal"]) -> Iterator["Proposal"]:
        nonlocal loaded
        for proposal in proposals:
            loaded += 1
            yield proposal

    with open_catalog(catalog, config, create=True) as opened:
        opened.write(counted(read_metadata(sources)))
        say(f"Loaded {count(loaded, 'record')} into {opened.location}.")
