from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.delivery import Delivery


@click.command("impact")
@click.argument("table", metavar="TABLE|URN")
@click.option("--column", metavar="NAME", help="Follow only this column.")
@options.common
@options.printing
def command(table: str, column: str | None, catalog: str | None, config_file: Path | None, delivery: Delivery) -> None:
    """Show what a change to a table or column would reach.

    \b
    Examples:
      downwind impact raw.customers
      downwind impact analytics.orders --column order_total --format json
    """
    from downwind.catalog import optional_catalog
    from downwind.checks.impact import impact
    from downwind.cli.settings import trusted_settings

    config = trusted_settings(config_file)
    with optional_catalog(catalog, config) as opened:
        report = impact(table, column, catalog=opened, config=config)
        raise SystemExit(delivery.deliver(report, config, opened))
