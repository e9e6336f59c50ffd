"""Progress bars on stderr. The library is silent; the command line switches them on for a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

showing: ContextVar[bool] = ContextVar("showing", default=False)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by some steps. Work nested inside shows no second bar."""
    if not showing.get():
        yield lambda steps: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    outer = showing.set(False)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            task = bars.add_task(escape(description), total=total)
            yield lambda steps: bars.advance(task, steps)
    finally:
        showing.reset(outer)
