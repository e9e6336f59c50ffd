from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from downwind.cli import options
from downwind.cli.console import emit, say
from downwind.cli.delivery import GAPS, PASSED, Delivery
from downwind.errors import CatalogError

if TYPE_CHECKING:
    from downwind.catalog import Catalog


@click.command("drift")
@click.argument("terms", metavar="[TERM]...", nargs=-1)
@click.option("--since", metavar="TIME|DURATION", help="Judge only the edits after this, such as 2026-03-01 or 30d.")
@click.option("--ack", is_flag=True, help="Accept the current meaning, and resolve the incidents about it.")
@click.option("--reconcile", "reconciling", is_flag=True, help="Show one term's figures by its old and new formula.")
@click.option("--old-formula", metavar="SQL", help="With --reconcile: the aggregate before the change.")
@click.option("--new-formula", metavar="SQL", help="With --reconcile: the aggregate after it.")
@click.option("--table", metavar="TABLE|URN", help="With --reconcile: the table to evaluate them on.")
@click.option("--time-column", metavar="NAME", help="With --reconcile: the column that dates a row.")
@click.option(
    "--period",
    type=click.Choice(["day", "week", "month", "quarter", "year"], case_sensitive=False),
    help="With --reconcile: the length of a period.  [default: month]",
)
@options.warehouses
@options.common
@options.publishing
def command(
    terms: tuple[str, ...],
    since: str | None,
    ack: bool,
    reconciling: bool,
    catalog: str | None,
    config_file: Path | None,
    delivery: Delivery,
    **reconcile_options: Any,
) -> None:
    """Find definitions that changed meaning, and who inherited the change.

    A TERM is the name or URN of a glossary term, structured property or data contract. With none, it checks all.

    \b
    Examples:
      downwind drift --write
      downwind drift --ack "Order Total"
      downwind drift --reconcile "Order Total" --warehouse duckdb=duckdb:///shop.duckdb
    """
    from downwind.catalog import open_catalog
    from downwind.checks.drift import drift
    from downwind.config import load_config

    given = {name: value for name, value in reconcile_options.items() if value}
    if problem := _conflict(terms, since, ack, reconciling, given, delivery):
        raise click.UsageError(problem)
    config, now = load_config(config_file), datetime.now(UTC)
    with open_catalog(catalog, config) as opened:
        if ack:
            steps = _acknowledge(opened, terms, now, delivery.dry_run)
            heading = f"{'Would write' if delivery.dry_run else 'Written'} to {opened.location}:"
            say(*([heading, *(f"  {step}" for step in steps)] if steps else ["There is no edit to accept."]))
        elif reconciling:
            from downwind.checks.drift.reconcile import Request, reconcile
            from downwind.render.reconciliation import render_reconciliation

            result = reconcile(opened, config, terms[0], Request(**given), now=now, since=since)
            shown = render_reconciliation(result, delivery.format)
            emit([shown], delivery.output, for_people=delivery.format == "text")
            raise SystemExit(GAPS if result.gaps and delivery.fail_on != "never" else PASSED)
        else:
            report = drift(terms, catalog=opened, config=config, since=since, now=now)
            raise SystemExit(delivery.deliver(report, config, opened))


def _acknowledge(catalog: "Catalog", terms: tuple[str, ...], now: datetime, dry_run: bool) -> list[str]:
    from downwind.checks.drift import acknowledge
    from downwind.publish.writeback import write_back

    steps, settled = acknowledge(catalog, terms, now=now, dry_run=dry_run)
    outcome = write_back(settled, catalog, dry_run=dry_run, now=now)
    if outcome.failures:
        message = f"The meaning is accepted, but not every incident is resolved: {outcome.failures[0]}"
        raise CatalogError(message, "Run this again.")
    return [*steps, *outcome.steps]


def _conflict(
    terms: tuple[str, ...], since: str | None, ack: bool, reconciling: bool, given: dict[str, Any], delivery: Delivery
) -> str | None:
    if ack and (reconciling or since or delivery.notify or delivery.output):
        return "--ack accepts the present and makes no report: drop --reconcile, --since, --notify and --output."
    if not reconciling:
        return f"--{min(given).replace('_', '-').removesuffix('s')} goes with --reconcile." if given else None
    if len(terms) != 1:
        return "--reconcile takes one TERM."
    if delivery.format not in ("text", "markdown", "json") or delivery.write or delivery.notify:
        return "--reconcile only prints, as text, markdown or json."
    return None
