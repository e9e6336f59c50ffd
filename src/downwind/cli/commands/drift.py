from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from downwind.cli import options
from downwind.cli.console import emit, say
from downwind.cli.delivery import GAPS, PASSED, Delivery
from downwind.errors import CatalogError

if TYPE_CHECKING:
    from downwind.checks.drift import DefinitionSources


@click.command("drift")
@click.argument("terms", metavar="[TERM]...", nargs=-1)
@click.option("--since", metavar="TIME|DURATION", help="Judge only the edits after this, such as 2026-03-01 or 30d.")
@click.option("--ack", is_flag=True, help="Accept the current meaning, and resolve the incidents about it.")
@click.option("--reconcile", "reconciling", is_flag=True, help="Show a term's or metric's old and new figures.")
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

    A TERM is a dbt metric, model or model.column, or the name or URN of a glossary term, structured property or data
    contract. With none, it checks all.

    \b
    Examples:
      downwind drift --write
      downwind drift --ack "Order Total"
      downwind drift --reconcile "Order Total" --warehouse duckdb=duckdb:///shop.duckdb
    """
    from downwind.checks.drift import open_sources, run_drift
    from downwind.cli.settings import trusted_settings

    given = {name: value for name, value in reconcile_options.items() if value}
    if problem := _conflict(terms, since, ack, reconciling, given, delivery):
        raise click.UsageError(problem)
    config = trusted_settings(config_file)
    with open_sources(catalog, config, since, datetime.now(UTC)) as sources:
        if ack:
            _acknowledge(sources, terms, delivery.dry_run)
        elif reconciling:
            from downwind.checks.drift.reconcile import Request, reconcile
            from downwind.render.reconciliation import render_reconciliation

            result = reconcile(sources, terms[0], Request(**given))
            shown = render_reconciliation(result, delivery.format)
            emit([shown], delivery.output, for_people=delivery.format == "text")
            raise SystemExit(GAPS if result.gaps and delivery.fail_on != "never" else PASSED)
        else:
            raise SystemExit(delivery.deliver(run_drift(sources, terms), config, sources.catalog))


def _acknowledge(sources: "DefinitionSources", terms: tuple[str, ...], dry_run: bool) -> None:
    from downwind.checks.drift import acknowledge
    from downwind.publish.writeback import write_back

    steps, settled = acknowledge(sources, terms, dry_run=dry_run)
    if catalog := sources.catalog:
        outcome = write_back(settled, catalog, dry_run=dry_run, now=sources.run.now)
        if outcome.failures:
            message = f"The meaning is accepted, but not every incident is resolved: {outcome.failures[0]}"
            raise CatalogError(message, "Run this again.")
        steps[catalog.location] += outcome.steps
    for place in filter(steps.get, steps):
        say(f"{'Would write' if dry_run else 'Written'} to {place}:", *(f"  {step}" for step in steps[place]))
    if not any(steps.values()):
        say("There is no edit to accept.")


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
