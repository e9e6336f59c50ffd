"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from downwind.cli import main


def run(*arguments, env=None):
    """The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(main, [str(a) for a in arguments], env=env, catch_exceptions=False)


def report(*arguments, env=None):
    result = run(*arguments, "--format", "json", env=env)
    assert result.exit_code in (0, 1, 3), result.stderr
    return json.loads(result.stdout)
