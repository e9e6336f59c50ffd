"""downwind's warnings on stderr, and with `--verbose` all its logs. Secrets are masked."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from downwind.cli.console import say

LOGGER = logging.getLogger("downwind")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "Warning:" if record.levelno >= logging.WARNING else f"{record.relativeCreated / 1000:6.2f}s"
        say(f"{label} {record.getMessage()}")


_HANDLER, _SILENCE = _Stderr(), logging.NullHandler()


@contextmanager
def show_logs() -> Iterator[None]:
    LOGGER.addHandler(_HANDLER)
    # With no handler at the root, Python would print other libraries' errors, tracebacks and URLs included.
    logging.getLogger().addHandler(_SILENCE)
    try:
        yield
    finally:
        LOGGER.removeHandler(_HANDLER)
        LOGGER.setLevel(logging.NOTSET)
