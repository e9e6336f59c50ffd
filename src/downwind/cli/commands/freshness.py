from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.delivery import Delivery
from downwind.cli.explaining import print_queries


@click.command("freshness")
@click.argument("models", nargs=-1, metavar="[MODEL|TABLE]...")
@options.warehouses
@click.option("--threshold", metavar="DURATION", help="How far a table may trail its upstream.  [default: 1d]")
@click.option("--max-age", metavar="DURATION", help="Also hold sources against the clock.")
@click.option("--as-of", metavar="TIME", help="Take this for the time now; UTC unless it has an offset.")
@click.option("--cost", is_flag=True, help="Estimate what each stall does to the models' error.")
@click.option("--explain", "explaining", is_flag=True, help="Print the SQL of the scans, and do not run them.")
@options.common
@options.publishing
def command(
    models: tuple[str, ...],
    warehouses: dict[str, str],
    threshold: str | None,
    max_age: str | None,
    as_of: str | None,
    cost: bool,
    explaining: bool,
    catalog: str | None,
    config_file: Path | None,
    delivery: Delivery,
) -> None:
    """Find the table where data stopped or went bad on its way to a model.

    With no names, it checks every model that is or may be deployed.

    \b
    Examples:
      downwind freshness --warehouse postgres=postgresql://reader@db/shop
      downwind freshness churn_model --max-age 2d --write
    """
    from downwind.catalog import optional_catalog
    from downwind.checks.freshness import explain, freshness
    from downwind.cli.settings import trusted_settings

    config = trusted_settings(config_file)
    with optional_catalog(catalog, config) as opened:
        if explaining:
            queries, gaps = explain(models, catalog=opened, config=config, warehouses=warehouses, as_of=as_of)
            raise SystemExit(print_queries(queries, gaps, delivery.output))
        report = freshness(
            models,
            catalog=opened,
            config=config,
            warehouses=warehouses,
            threshold=threshold,
            max_age=max_age,
            as_of=as_of,
            cost=cost,
        )
        raise SystemExit(delivery.deliver(report, config, opened))
