"""Options that several commands share."""

import logging
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from downwind.cli.delivery import Delivery
from downwind.cli.frame import VERBOSE
from downwind.cli.logs import LOGGER

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(dir_okay=False, path_type=Path)


def _remember_verbose(ctx: click.Context, _: click.Parameter, verbose: bool) -> None:
    ctx.meta[VERBOSE] = verbose
    if verbose:
        LOGGER.setLevel(logging.DEBUG)


def _by_platform(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    plain = [written for written in given if re.match(r"[\w+]+:|\$\{", written)]
    pairs = [("*", "=", written) if written in plain else written.partition("=") for written in given]
    # No value is quoted back, since it may hold a password.
    if not all(platform and url and "://" not in platform for platform, _, url in pairs):
        raise click.BadParameter("write a URL such as postgresql://user@host/database, dbt:TARGET, or PLATFORM=URL.")
    if len(plain) > 1:
        raise click.BadParameter("write PLATFORM=URL for each of several warehouses.")
    return {platform.strip(): url for platform, _, url in pairs}


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _as_delivery(function: Callable[..., None]) -> Callable[..., None]:
    @wraps(function)
    def command(**options: Any) -> None:
        delivery = Delivery(
            **{field.name: options.pop(field.name) for field in fields(Delivery) if field.name in options}
        )
        function(delivery=delivery, **options)

    return command


verbose = click.option(
    "-v", "--verbose", is_flag=True, expose_value=False, callback=_remember_verbose, help="Show logs and tracebacks."
)
output = click.option("-o", "--output", type=FILE, help="Write to this file, not to stdout.")
text_or_json = click.option(
    "--format", type=click.Choice(["text", "json"], case_sensitive=False), default="text", help="The output format."
)
warehouses = click.option(
    "--warehouse",
    "warehouses",
    multiple=True,
    metavar="[PLATFORM=]URL",
    callback=_by_platform,
    help="Where the tables are: a URL, or dbt:TARGET. Repeat it for each platform.",
)

#: Passes `catalog` and `config_file`.
common = _together(
    click.option("--catalog", metavar="URL|FILE", help="A DataHub server or an embedded catalog."),
    click.option("--config", "config_file", type=FILE, help="The settings file.  [default: the nearest downwind.toml]"),
    verbose,
)

#: Passes `delivery`, for a command that only prints its report.
printing = _together(
    click.option(
        "--format",
        type=click.Choice(["text", "markdown", "json", "brief", "sarif", "html"], case_sensitive=False),
        default="text",
        show_default=True,
        help="The output format.",
    ),
    output,
    click.option(
        "--fail-on",
        type=click.Choice(["low", "medium", "high", "critical", "never"], case_sensitive=False),
        help="Exit 1 at this severity or above. `never` exits 0 even if something was not checked.  [default: high]",
    ),
    _as_delivery,
)

#: Passes `delivery`, for a check that can also send its report on.
publishing = _together(
    click.option("--write", is_flag=True, help="Record findings in the catalog, and resolve those that are over."),
    click.option("--dry-run", is_flag=True, help="Show what --write would do, and do nothing."),
    click.option("--notify", is_flag=True, help="Post new and resolved findings to Slack."),
    click.option("--narrate", is_flag=True, help="Have a language model word the findings. It decides nothing."),
    printing,
)
