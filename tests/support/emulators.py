"""Emulators of BigQuery and Snowflake on loopback. They pin other libraries than the drivers do, so they run apart."""

import subprocess
from contextlib import contextmanager

from tests.support.needs import ROOT, tool


def zetasql():
    """Yield the URL."""
    return _started("tests.support.zetasql_server")


@contextmanager
def fakesnow():
    """Yield the port."""
    with _started("tests.support.fakesnow_server") as port:
        yield int(port)


@contextmanager
def _started(module):
    """Yield the first line that it prints."""
    command = [tool("emulators", "python"), "-m", module]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            line = server.stdout.readline().strip()
            assert line, "The emulator did not start."
            yield line
        finally:
            server.kill()
