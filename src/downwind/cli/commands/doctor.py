from pathlib import Path

import click

from downwind.cli import options
from downwind.cli.console import emit
from downwind.cli.delivery import GAPS, PASSED
from downwind.cli.frame import COULD_NOT_RUN


@click.command("doctor")
@click.option(
    "--format",
    type=click.Choice(["text", "json", "brief", "html"], case_sensitive=False),
    default="text",
    help="The output format. `html` is a map of which tables feed which models.",
)
@options.output
@options.common
def command(format: str, output: Path | None, catalog: str | None, config_file: Path | None) -> None:
    """Check the connections, and show how each ML model is linked to its data.

    Exits 2 if a connection fails, and 3 if a deployed model is linked to nothing or a declaration matches nothing.

    \b
    Examples:
      downwind doctor
      downwind doctor --format html -o map.html
      downwind doctor --catalog http://localhost:8080 --format json
    """
    from downwind.checks.review.measured.base_copy import base_files
    from downwind.cli.settings import trusted_settings
    from downwind.doctor import examination, render
    from downwind.publish.pull_request import current_base

    config = trusted_settings(config_file)
    with base_files(config, current_base() or "") as files, examination(catalog, config, files) as (diagnosis, graph):
        emit([render(diagnosis, graph, format)], output, for_people=format == "text")
    if not all(connection.ok for connection in diagnosis.connections):
        raise SystemExit(COULD_NOT_RUN)
    raise SystemExit(GAPS if diagnosis.unlinked or diagnosis.gaps else PASSED)
