"""`--verbose`: downwind's own logs, with secrets masked. Other libraries' logs stay off, as they may hold any."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from downwind.cli.console import say


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"{record.relativeCreated / 1000:6.2f}s {record.getMessage()}")


@contextmanager
def show_logs() -> Iterator[None]:
    logger, handler = logging.getLogger("downwind"), _Stderr()
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
