from contextlib import closing
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import say
from downwind.support.words import count


@click.command("pull")
@click.argument("url", required=False)
@click.option(
    "--around",
    metavar="TABLE|URN",
    multiple=True,
    help="Copy only what feeds this asset, and all that any of that feeds. Can be repeated.",
)
@options.common
def command(url: str | None, around: tuple[str, ...], catalog: str | None, config_file: Path | None) -> None:
    """Copy a DataHub server, with its history, into an embedded catalog.

    URL defaults to the configured server. --catalog is the file to write; an earlier copy there is replaced.

    \b
    Examples:
      downwind catalog pull http://localhost:8080 --catalog copy.db
      downwind catalog pull --around analytics.orders --catalog orders.db
    """
    from downwind.catalog.datahub import connect
    from downwind.catalog.embedded import EmbeddedCatalog
    from downwind.catalog.locate import DEFAULT_PATH
    from downwind.catalog.pull import pull
    from downwind.cli.settings import trusted_settings
    from downwind.lineage.subgraph import subgraph

    if catalog and "://" in catalog:
        raise click.UsageError("--catalog is the file to write. Give the server's URL as the argument.")
    config = trusted_settings(config_file)
    configured = config.catalog or ""
    server, file = (configured, None) if "://" in configured else (None, configured)
    destination = Path(catalog) if catalog else config.folder / Path(file or DEFAULT_PATH).expanduser()

    with closing(connect(url or server)) as source:
        pull(source, destination, subgraph(source, around, config) if around else None)
    with closing(EmbeddedCatalog(destination)) as copy:
        entities = count(sum(copy.entity_counts().values()), "entity", "entities")
    say(f"Pulled {entities} from {source.location}. Use them with --catalog {destination}")
