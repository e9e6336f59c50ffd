from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import say
from downwind.cli.delivery import Delivery


@click.command("watch")
@click.option("--interval", default="15m", show_default=True, metavar="DURATION", help="The pause between rounds.")
@click.option(
    "--only",
    type=click.Choice(["drift", "freshness"], case_sensitive=False),
    help="Run one check.  [default: drift, and freshness if a warehouse is configured]",
)
@click.option("--write", is_flag=True, help="Record findings in the catalog, and resolve those that are over.")
@click.option("--notify", is_flag=True, help="Post new and resolved findings to Slack.")
@options.common
def command(
    interval: str, only: str | None, write: bool, notify: bool, catalog: str | None, config_file: Path | None
) -> None:
    """Keep checking drift and freshness, and report only what is new.

    \b
    Examples:
      downwind watch
      downwind watch --interval 1h --write --notify
    """
    import downwind
    from downwind.catalog import find_catalog, open_catalog
    from downwind.cli.settings import trusted_settings
    from downwind.cli.watching import Watch, run
    from downwind.project import nearby_project
    from downwind.publish.slack import webhook
    from downwind.support.durations import parse_duration

    config, pause = trusted_settings(config_file), parse_duration(interval)
    if pause.total_seconds() < 1:
        raise click.BadParameter("It must be a second or more.", param_hint="--interval")
    if notify:
        webhook()
    found = find_catalog(catalog, config)
    if (found or not nearby_project(config)) and not str(found).lower().startswith(("http://", "https://")):
        with open_catalog(found, config):  # a server may be back soon, but a wrong path stays wrong
            pass
    if not (only or config.warehouses):
        say("Freshness is not watched: downwind.toml names no warehouse.")
    names = [only] if only else ["drift", "freshness"] if config.warehouses else ["drift"]
    delivery = Delivery(write=write, notify=notify)
    run([Watch(name, getattr(downwind, name), found, config, delivery) for name in names], pause)
    say("Stopped.")
