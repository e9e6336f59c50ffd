"""Sets CPython up for a check, which builds large graphs, frees little and recurses deeply."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from threading import Lock
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OBJECTS_BEFORE_COLLECTING = 500_000  # more than a small change among 2,000 models makes
# After that, new objects are looked at while the processor's cache still has them, and older ones hardly ever.
_LATER_THRESHOLDS = 30_000, 500
_STACK_SLOTS = 2**17

_tuning = Lock()


def tuned(check: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The caller gets its own settings back."""

    @wraps(check)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with _collecting_seldom():
            return _on_one_stack(partial(check, *args, **kwargs))

    return run


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    def after_the_first(phase: str, info: dict[str, int]) -> None:
        gc.set_threshold(*_LATER_THRESHOLDS)

    if not _tuning.acquire(blocking=False):  # a check around this one, or in another thread, has seen to it
        yield
        return
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    gc.callbacks.append(after_the_first)
    try:
        yield
    finally:
        gc.callbacks.remove(after_the_first)
        if not gc.get_freeze_count():  # all that was made now counts as old, or it would be searched at once
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*before)
        _tuning.release()


def _on_one_stack(work: Callable[[], Result]) -> Result:
    return work()


# CPython keeps frames in blocks of 16 KiB, and maps and unmaps one each time that a recursion crosses its edge. That
# took up to a seventh of a review. A frame this large gets a block with as much room again, which outlasts the check.
_on_one_stack.__code__ = _on_one_stack.__code__.replace(co_stacksize=_STACK_SLOTS)
