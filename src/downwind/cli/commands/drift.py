from datetime import UTC, datetime
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import say
from downwind.cli.delivery import Delivery


@click.command("drift")
@click.argument("terms", metavar="[TERM]...", nargs=-1)
@click.option("--since", metavar="TIME|DURATION", help="Judge only the edits after this, such as 2026-03-01 or 30d.")
@click.option("--ack", is_flag=True, help="Accept the current meaning, and resolve the incidents about it.")
@options.common
@options.publishing
def command(
    terms: tuple[str, ...],
    since: str | None,
    ack: bool,
    catalog: str | None,
    config_file: Path | None,
    delivery: Delivery,
) -> None:
    """Find definitions that changed meaning, and who inherited the change."""
    from downwind.catalog import open_catalog
    from downwind.checks.drift import acknowledge, drift
    from downwind.config import load_config

    config = load_config(config_file)
    with open_catalog(catalog, config) as opened:
        if ack:
            say(*acknowledge(opened, terms, now=datetime.now(UTC), dry_run=delivery.dry_run))
            return
        report = drift(terms, catalog=opened, config=config, since=since)
        raise SystemExit(delivery.deliver(report, config, opened))
