"""Trying a request again. Which failures are worth that, and how long to wait, is each service's own policy."""

import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

Result = TypeVar("Result")
Failure = TypeVar("Failure", bound=Exception)

TRIES = 4
_FIRST_BACKOFF = 0.5  # seconds; it doubles with each try


def retry(
    attempt: Callable[[], Result],
    failures: type[Failure],
    wait_after: Callable[[Failure, float], float | None],
    tries: int = TRIES,
) -> Result:
    """`wait_after` is given a failure and the usual backoff. It answers with seconds, or with None to give up."""
    for number in range(tries - 1):
        try:
            return attempt()
        except failures as failure:
            if (wait := wait_after(failure, _FIRST_BACKOFF * 2**number)) is None:
                raise
        pause(wait)
    return attempt()


def pause(seconds: float) -> None:
    """The only place that waits, so that tests need not."""
    time.sleep(seconds)


def retry_after(header: str) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
