from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from downwind.cli import options
from downwind.cli.console import emit, say, terminal_width, wants_color
from downwind.cli.frame import COULD_NOT_RUN

if TYPE_CHECKING:
    from downwind.publish.findings.recorded import RecordedFinding

_origin = click.option("--origin", metavar="NAME", help="Only of this pull request or branch.")


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


@click.group("findings", cls=_ListsByDefault)
def command() -> None:
    """List, show or resolve the findings that --write recorded. With no command, list them.

    \b
    Examples:
      downwind findings
      downwind findings --all --format json
    """


@command.command("list")
@click.option("--all", "with_resolved", is_flag=True, help="Also list those that are resolved.")
@click.option("--check", metavar="NAME", help="Only of this check, such as freshness.")
@_origin
@options.text_or_json
@options.common
def list_them(with_resolved: bool, check: str | None, origin: str | None, format: str, **where: Any) -> None:
    """List the open findings, worst first, with when each was first and last seen.

    \b
    Example:
      downwind findings list --all --check freshness
    """
    from downwind.publish.findings.text import write_list
    from downwind.registry import CHECKS
    from downwind.render.json import to_json
    from downwind.render.terminal.page import Page

    check = check and check.lower()
    recorded, location = _read(**where)
    if check and check not in (known := sorted({*CHECKS, *(one.check for one in recorded)})):
        raise click.BadParameter(f"choose from {', '.join(known)}.", param_hint="--check")
    asked = [one for one in recorded if check in (None, one.check) and origin in (None, one.origin)]
    shown = [one for one in asked if with_resolved or one.state == "open"]
    if format == "json":
        emit([to_json({"schema_version": 1, "findings": shown})], for_people=False)
        return
    page = Page(terminal_width(), wants_color())
    write_list(page, shown, len(asked) - len(shown), location)
    emit([page.text()])


@command.command()
@click.argument("name", metavar="ID")
@_origin
@options.text_or_json
@options.common
def show(name: str, origin: str | None, format: str, **where: Any) -> None:
    """Show one finding, open or resolved, by its id or its key.

    \b
    Example:
      downwind findings show ID --format json
    """
    from downwind.publish.findings.recorded import the_one

    _print(the_one(_read(**where)[0], name, origin), format)


@command.command()
@click.argument("name", metavar="ID")
@click.option("-m", "--message", default="Resolved by hand.", show_default=True, help="Why it is over.")
@_origin
@options.text_or_json
@options.common
def resolve(
    name: str, message: str, origin: str | None, format: str, catalog: str | None, config_file: Path | None
) -> None:
    """Resolve a finding's incident, and take back its tags and its document.

    A check that still finds it still fails. To accept a finding, waive it.

    \b
    Example:
      downwind findings resolve ID --message "Retrained on the new unit."
    """
    from downwind.catalog import open_catalog
    from downwind.cli.settings import trusted_settings
    from downwind.errors import CatalogError
    from downwind.publish.findings import closing
    from downwind.publish.findings.recorded import recorded_findings, the_one

    with open_catalog(catalog, trusted_settings(config_file)) as opened:
        finding = the_one(recorded_findings(opened), name, origin)
        if finding.state == "resolved":
            say("It was resolved already.")
        outcome = closing.resolve(opened, finding, message, datetime.now(UTC))
        if outcome.steps:
            say(f"Written to {opened.location}:", *(f"  {step}" for step in outcome.steps))
        if outcome.failures:
            say(*(f"Not written: {failure}" for failure in outcome.failures))
            raise CatalogError("The catalog did not take every write.", "Run the command again to complete them.")
        _print(the_one(recorded_findings(opened), finding.key), format, in_full=False)


@command.command()
@click.option("--dry-run", is_flag=True, help="Show what would be written, and do nothing.")
@click.option("--notify", is_flag=True, help="Post the resolved findings to Slack.")
@options.common
def sweep(dry_run: bool, notify: bool, catalog: str | None, config_file: Path | None) -> None:
    """Resolve the findings that closed pull requests left open. For a scheduled CI job.

    It asks GitHub or GitLab about each request of the job's repository that has an open finding.

    \b
    Example:
      downwind findings sweep --dry-run
    """
    from downwind.catalog import optional_catalog
    from downwind.cli.settings import trusted_settings
    from downwind.errors import ConfigError
    from downwind.publish.deliver import Channels
    from downwind.publish.findings import closing
    from downwind.publish.pull_request import knows_repository

    if not knows_repository():
        hint = "Run it in CI, or set GITHUB_REPOSITORY and GITHUB_TOKEN, or CI_PROJECT_PATH and GITLAB_TOKEN."
        raise ConfigError("There is no repository to ask about.", hint)
    config = trusted_settings(config_file)
    with optional_catalog(catalog, config) as opened:
        if opened is None:
            say("There is no catalog, so nothing is recorded.")
        elif failures := closing.sweep(opened, config, Channels(write=True, dry_run=dry_run, notify=notify), say):
            say(*(f"Error: {error}" for error in failures))
            raise SystemExit(COULD_NOT_RUN)


def _read(catalog: str | None, config_file: Path | None) -> "tuple[list[RecordedFinding], str]":
    from downwind.catalog import open_catalog
    from downwind.cli.settings import trusted_settings
    from downwind.publish.findings.recorded import recorded_findings

    with open_catalog(catalog, trusted_settings(config_file)) as opened:
        return recorded_findings(opened), opened.location


def _print(finding: "RecordedFinding", format: str, in_full: bool = True) -> None:
    from downwind.publish.findings.text import write_one, write_summary
    from downwind.render.json import to_json
    from downwind.render.terminal.page import Page

    if format == "json":
        emit([to_json(finding)], for_people=False)
        return
    page = Page(terminal_width(), wants_color())
    (write_one if in_full else write_summary)(page, finding)
    emit([page.text()])
