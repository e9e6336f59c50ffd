import click

from downwind.cli.frame import Commands


@click.group("catalog", cls=Commands, package=__name__)
def command() -> None:
    """Load, copy, export or describe a catalog.

    \b
    Examples:
      downwind catalog load metadata.json
      downwind catalog status
    """
