"""Work that its caller can stop waiting for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def started(work: Callable[[], T]) -> Future[T]:
    """On a daemon thread, as a driver or a socket may block for ever."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        with suppress(InvalidStateError):  # nobody is waiting any more
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return outcome
