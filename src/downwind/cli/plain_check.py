"""The command of a check that has no options of its own, and so no module in `commands`."""

from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name

import click

from downwind.cli import options
from downwind.cli.delivery import Delivery
from downwind.registry import CHECKS


def command_for(name: str) -> click.Command:
    check = resolve_name(CHECKS[name])

    @click.command(name, help=check.__doc__)
    @options.common
    @options.publishing
    def command(catalog: str | None, config_file: Path | None, delivery: Delivery) -> None:
        from downwind.cli.settings import trusted_settings
        from downwind.pipeline import open_run, run_check

        with open_run(catalog, trusted_settings(config_file), datetime.now(UTC)) as run:
            raise SystemExit(delivery.deliver(run_check(check(), run), run.config, run.catalog))

    return command
