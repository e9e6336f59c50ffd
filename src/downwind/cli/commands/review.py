from dataclasses import replace
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import refuse_database, say
from downwind.cli.delivery import Delivery
from downwind.cli.explaining import print_queries


@click.command("review")
@click.argument("project", required=False, type=click.Path(path_type=Path))
@click.option(
    "--base", metavar="REF|DIR", help="What the change will be merged into.  [default: in CI, the pull request's base]"
)
@click.option("--head", metavar="REF", help="The revision to review.  [default: the files as they are]")
@click.option(
    "--staged", is_flag=True, help="Review what the next commit would hold. The base is then HEAD by default."
)
@click.option("--dialect", metavar="NAME", help="The SQL dialect.  [default: the dbt profile's]")
@click.option("--base-manifest", type=options.FILE, help="The base's compiled manifest.json.")
@click.option("--manifest", type=options.FILE, help="The head's compiled manifest.json.")
@click.option("--measure", is_flag=True, help="Run both sides on the warehouse, and score the ML models on each.")
@options.warehouses
@click.option("--show-values", is_flag=True, help="With --measure, let the values of rows into the report.")
@click.option("--explain", "explaining", is_flag=True, help="Print the SQL that --measure compares, and run nothing.")
@click.option("--comment", is_flag=True, help="Put the report on the GitHub or GitLab request.")
@click.option("--closed", is_flag=True, help="The request was closed: resolve its findings, and review nothing.")
@click.option(
    "--origin", metavar="NAME", help="What --write and --notify call this change.  [default: its request or branch]"
)
@click.option(
    "--rebuild-output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Add select= and full_refresh= lines for dbt to this file, such as $GITHUB_OUTPUT.",
)
@options.common
@options.publishing
def command(
    project: Path | None,
    base: str | None,
    head: str | None,
    staged: bool,
    dialect: str | None,
    base_manifest: Path | None,
    manifest: Path | None,
    measure: bool,
    warehouses: dict[str, str],
    show_values: bool,
    explaining: bool,
    origin: str | None,
    rebuild_output: Path | None,
    catalog: str | None,
    config_file: Path | None,
    delivery: Delivery,
) -> None:
    """Find the models and dashboards that a SQL or dbt change reaches.

    \b
    Examples:
      downwind review --base main
      downwind review --base main --measure --warehouse duckdb=duckdb:///shop.duckdb
      downwind review transform/ --base origin/main --comment --write
    """
    from downwind.catalog import optional_catalog
    from downwind.checks.review import MeasureOptions, closed_review, explain_review, locate, run_review
    from downwind.publish.job import write_rebuild
    from downwind.publish.pull_request import current_base, current_request
    from downwind.publish.standing import is_outdated, was_merged
    from downwind.repository.git import Repository
    from downwind.repository.memory import remembering

    if staged:
        if head:
            raise click.UsageError("Give --staged or --head, not both.")
        base, head = base or "HEAD", Repository(project if project and project.is_dir() else Path()).staged()
    request = current_request()
    base = base or current_base()
    if not (base or base_manifest or delivery.closed):
        raise click.UsageError("Say what to compare with, such as --base main.")
    if (warehouses or show_values) and not (measure or explaining):
        raise click.UsageError("A review uses a warehouse only with --measure.")
    how = MeasureOptions(warehouses, show_values, is_config_given=config_file is not None, only_explains=explaining)
    click.get_current_context().with_resource(remembering())
    asked = locate(project, config_file, base or "", head)
    with optional_catalog(catalog, asked.config) as opened:
        if explaining:
            found = explain_review(asked, opened, how, dialect=dialect, base_manifest=base_manifest, manifest=manifest)
            raise SystemExit(print_queries(*found, delivery.output))
        if delivery.closed:
            report = closed_review(asked, merged=was_merged(request))
        else:
            report = run_review(
                asked,
                opened,
                dialect=dialect,
                base_manifest=base_manifest,
                manifest=manifest,
                measure=how if measure else None,
            )
            if (delivery.write or delivery.notify) and is_outdated(request):
                say("The request has moved on since this job began, so nothing is written or notified.")
                delivery = replace(delivery, write=False, notify=False)
        if rebuild_output:
            refuse_database(rebuild_output)
            write_rebuild(report.rebuild, rebuild_output)
        origin = origin or (request.origin if request else report.branch and f"branch {report.branch}")
        raise SystemExit(delivery.deliver(report, asked.config, opened, origin or ""))
