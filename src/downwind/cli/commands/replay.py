from pathlib import Path
from typing import TYPE_CHECKING

import click

from downwind.cli import options
from downwind.cli.console import emit, terminal_width

if TYPE_CHECKING:
    from downwind.report import FailOn


@click.command("replay")
@click.argument("project", required=False, type=click.Path(path_type=Path))
@click.option("-n", "--commits", type=click.IntRange(min=1), default=30, show_default=True, help="How many to review.")
@click.option("--head", metavar="REF", default="HEAD", show_default=True, help="The branch, or its last commit.")
@click.option("--dialect", metavar="NAME", help="The SQL dialect.  [default: the dbt profile's]")
@click.option(
    "--fail-on",
    type=click.Choice(["low", "medium", "high", "critical"], case_sensitive=False),
    help="Count a commit as failed at this severity or above.  [default: high]",
)
@options.text_or_json
@options.output
@options.common
def command(
    project: Path | None,
    commits: int,
    head: str,
    dialect: str | None,
    fail_on: "FailOn | None",
    format: str,
    output: Path | None,
    catalog: str | None,
    config_file: Path | None,
) -> None:
    """Review the last merged commits, to see what the check would have stopped.

    Today's settings judge every commit. It exits 0 whatever it finds.

    \b
    Examples:
      downwind replay
      downwind replay --commits 100 --head origin/main --format json
    """
    from downwind.checks.replay import replay
    from downwind.render.json import json_parts
    from downwind.render.replay import replay_text

    found = replay(
        project, commits=commits, head=head, dialect=dialect, catalog=catalog, config=config_file, fail_on=fail_on
    )
    if format == "json":
        emit(json_parts(found), output, for_people=False)
    else:
        emit([replay_text(found, terminal_width())], output)
