"""Work that its caller can stop waiting for."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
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


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving it, as after Ctrl-C, drops the work that has not begun and does not wait for the rest."""
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
