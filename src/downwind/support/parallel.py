"""Independent pieces of work, on every core."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from threading import Thread
from time import sleep
from typing import Any, TypeVar

Result = TypeVar("Result")

# For fewer pieces than this, a process costs more to start than it saves.
_PIECES_A_PROCESS = 24
_PIECES_A_MESSAGE = 8
_PARENT_CHECK_SECONDS = 0.5

_work: list[Callable[[str], Any]] = []


def each_of(work: Callable[[str], Result], names: Sequence[str]) -> Iterator[Result]:
    """The results in order. What `work` does besides returning one may be lost with the process that did it."""
    done = 0
    if (processes := min(_cores(), len(names) // _PIECES_A_PROCESS)) > 1:
        # The first is done here, so that every process inherits what it loads.
        yield work(names[0])
        done = 1
        for result in _forked(work, names[1:], processes):
            yield result
            done += 1
    yield from map(work, names[done:])


def _cores() -> int:
    # Only fork hands on a half-read project, and only on Linux is it safe.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def _forked(work: Callable[[str], Result], names: Sequence[str], processes: int) -> Iterator[Result]:
    """Stops early if processes cannot be had, or one dies."""
    import gc
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    parent = os.getpid()

    def adopt() -> None:
        _work.append(work)
        Thread(target=_end_with, args=[parent], daemon=True).start()
        # Collecting inherited objects would copy every page that holds one.
        gc.freeze()

    if multiprocessing.current_process().daemon:
        return
    with suppress(OSError, NotImplementedError, BrokenExecutor):
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), adopt)
        try:
            yield from pool.map(_do, names, chunksize=_PIECES_A_MESSAGE)
        finally:
            pool.shutdown(cancel_futures=True)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and they would wait for work for ever."""
    while os.getppid() == parent:
        sleep(_PARENT_CHECK_SECONDS)
    os._exit(1)


def _do(name: str) -> Any:
    return _work[-1](name)
