"""Finds the commands, and is the one place where an error becomes a message and an exit code."""

import atexit
import gc
import pkgutil
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from downwind.cli.console import say, use_any_console
from downwind.cli.logs import show_logs
from downwind.errors import DownwindError
from downwind.support import progress
from downwind.support.runtime import tuned

COULD_NOT_RUN = 2
INTERRUPTED = 130
VERBOSE = "downwind.verbose"


class Commands(click.Group):
    """A group of the `command` in each module of a package. Only the one that runs is imported."""

    def __init__(self, *arguments: Any, package: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(import_module(self._package).__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        return command


class Root(Commands):
    @tuned
    def invoke(self, ctx: click.Context) -> Any:
        use_any_console()
        atexit.register(gc.freeze)  # or the interpreter looks for garbage once more as it ends
        before = progress.showing.set(sys.stderr.isatty())
        try:
            with show_logs():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            say("Interrupted, so there is no verdict.")
            ctx.exit(INTERRUPTED)
        except Exception as error:
            _explain(error, verbose=ctx.meta.get(VERBOSE, False))
            ctx.exit(COULD_NOT_RUN)
        finally:
            progress.showing.reset(before)


def _explain(error: Exception, *, verbose: bool) -> None:
    if verbose:
        say(*"".join(traceback.format_exception(error)).splitlines())
    if isinstance(error, DownwindError):
        say(f"Error: {error.message}", *filter(None, [error.hint]))
    else:
        say(
            f"Error: downwind failed, so there is no verdict ({type(error).__name__}: {error}).",
            "This is a fault in downwind. Please report it, with the output of --verbose.",
        )
