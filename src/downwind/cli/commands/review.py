from contextlib import nullcontext
from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.delivery import Delivery


@click.command("review")
@click.argument("project", required=False, type=click.Path(path_type=Path))
@click.option("--base", metavar="REF|DIR", help="What the change will be merged into. In a pull request's CI, found.")
@click.option("--head", metavar="REF", help="The revision to review.  [default: the files as they are]")
@click.option("--dialect", metavar="NAME", help="The SQL dialect.  [default: the dbt profile's]")
@click.option("--base-manifest", type=options.FILE, help="The base's compiled manifest.json.")
@click.option("--manifest", type=options.FILE, help="The head's compiled manifest.json.")
@click.option("--comment", is_flag=True, help="Put the report on the GitHub or GitLab request.")
@click.option("--closed", is_flag=True, help="The request was closed: resolve its findings, and review nothing.")
@options.common
@options.publishing
def command(
    project: Path | None,
    base: str | None,
    head: str | None,
    dialect: str | None,
    base_manifest: Path | None,
    manifest: Path | None,
    catalog: str | None,
    config_file: Path | None,
    delivery: Delivery,
) -> None:
    """Find the models and dashboards that a SQL or dbt change reaches.

    \b
    Examples:
      downwind review --base main
      downwind review transform/ --base origin/main --comment --write
    """
    from downwind.catalog import find_catalog, open_catalog
    from downwind.checks.review import closed_review, review
    from downwind.config import load_config
    from downwind.publish.ci import current_request

    config, request = load_config(config_file, near=project), current_request()
    base = base or (request.base if request else None)
    if not (base or base_manifest or delivery.closed):
        raise click.UsageError("Say what to compare with, such as --base main.")
    found = find_catalog(catalog, config)
    with open_catalog(found, config) if found else nullcontext() as opened:
        if delivery.closed:
            report = closed_review(project, head, config)
        else:
            manifests = {"base_manifest": base_manifest, "manifest": manifest}
            report = review(
                project, base=base or "", head=head, dialect=dialect, catalog=opened, config=config, **manifests
            )
        origin = request.origin if request else f"branch {report.branch or 'unknown'}"
        raise SystemExit(delivery.deliver(report, config, opened, origin))
