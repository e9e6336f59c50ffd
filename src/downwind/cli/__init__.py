"""The `downwind` command. Each module in `commands` is one subcommand."""

import click

from downwind.cli.frame import Root


@click.group(cls=Root, package="downwind.cli.commands", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="downwind", message="downwind %(version)s")
def main() -> None:
    """Catch data failures that raise no error, and name the ML models and dashboards they reach.

    \b
    Examples:
      downwind demo                   see all three checks on a made-up company
      downwind review --base main     what does this branch break?
      downwind impact orders --column total

    \b
    Exit codes:
      0  nothing at or above --fail-on     2  could not run
      1  a finding at or above it          3  no such finding, but gaps
    """
