"""How much a template may do. Each limit is far above real use."""

import signal
import threading
from collections.abc import Iterator, Mapping, MappingView
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from jinja2.utils import Namespace
from msgspec import Struct

from downwind.repository.files import UnreadableError
from downwind.support.regexes import regex

MAX_STEPS = 500_000  # calls, and turns of loops
MAX_SIZE = 4_000_000  # characters or members, in the output or any one value
MAX_TOTAL_SIZE = 200_000_000
MAX_SECONDS = 10  # of processor time
_MAX_BITS = 4096
_PADDING = {
    "batch",
    "center",
    "expandtabs",
    "indent",
    "ljust",
    "rjust",
    "round",
    "slice",
    "to_bytes",
    "tojson",
    "zfill",
}
_MULTIPLYING = {"join", "replace", "sub", "subn", "translate", "indent", "wordwrap"}
_WIDE_FIELD = regex(r"[%:][^\s%{}]{0,4}(?:\d{6}|\*)|:[^{}]{0,4}\{")


class LimitError(UnreadableError):
    pass


class _Spent(Struct):
    steps: int = 0
    size: int = 0


_spent: ContextVar[_Spent | None] = ContextVar("spent", default=None)


def _refuse(what: str) -> NoReturn:
    raise LimitError(f"The template {what}.", "Simplify it, or review compiled manifests with --manifest.")


@contextmanager
def budget() -> Iterator[None]:
    """Count what is rendered inside against one set of limits."""
    outermost = _spent.get() is None
    token = _spent.set(_Spent())
    try:
        with _timer(outermost):
            yield
    finally:
        _spent.reset(token)


@contextmanager
def _timer(wanted: bool) -> Iterator[None]:
    """Only a signal can stop a regular expression that runs away. Windows and other threads go without."""
    if not (wanted and hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()):
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, lambda *_: _refuse(f"runs for more than {MAX_SECONDS} seconds"))
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def spend(steps: int = 0, size: int = 0) -> None:
    check_size(size)
    if spent := _spent.get():
        spent.steps += steps
        spent.size += max(size, 0)
        if spent.steps > MAX_STEPS:
            _refuse(f"takes more than {MAX_STEPS:,} steps")
        if spent.size > MAX_TOTAL_SIZE:
            _refuse(f"handles more than {MAX_TOTAL_SIZE:,} characters")


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        _refuse(f"builds a value of more than {MAX_SIZE:,} characters")


def weight(value: Any, limit: int = MAX_SIZE) -> int:
    """About the length of a value as text, counted no further than the limit. What is shared counts each time."""
    total, waiting = 0, [value]
    while waiting and total <= limit:
        item = waiting.pop()
        if isinstance(item, str | bytes):
            total += len(item) or 1
        elif isinstance(item, list | tuple | set | dict | MappingView):
            total += 2 * len(item) + 1
            waiting += [*item, *item.values()] if isinstance(item, dict) else item  # type: ignore[arg-type]
        elif isinstance(item, Namespace):
            waiting.append(item._Namespace__attrs)
    return total


def weighed(value: Any) -> Any:
    spend(size=weight(value))
    return value


def check_call(name: str, subject: Any, arguments: tuple[Any, ...], named: Mapping[str, Any]) -> None:
    """Refuse, before it runs, a method or filter whose result could be far larger than its inputs."""
    given = weighed([*arguments, *named.values()])
    spend(steps=1)
    if name in _PADDING:
        widest = max((abs(number) for number in given if isinstance(number, int)), default=1)
        check_size(widest * (weight(subject) if name in ("expandtabs", "indent", "tojson") else 1))
    if name in _MULTIPLYING:
        check_size(_multiplied(name, [subject, *given]) // 8)  # a worst case, which real use is far below
    if name in ("format", "format_map") and isinstance(subject, str):
        _check_format(subject, given)


def _multiplied(name: str, values: list[Any]) -> int:
    sizes = sorted(len(value) for value in values if isinstance(value, str | bytes | list | tuple | range))
    if name == "replace" and len(values) > 2 and all(isinstance(value, str) for value in values[:3]):
        return int(values[0].count(values[1]) * len(values[2]))
    if name == "translate":
        return weight(values[0]) * weight(values[1:])
    return sizes[-1] * sizes[-2] if len(sizes) > 1 else 0


def _check_format(pattern: str, values: Any) -> None:
    if _WIDE_FIELD.search(pattern):
        check_size(MAX_SIZE + 1)
    check_size((pattern.count("%") + pattern.count("{")) * weight(values) // 8)


def check_operation(operator: str, left: Any, right: Any) -> None:
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length() * abs(right) if operator == "**" else left.bit_length() + right.bit_length()
        if bits > _MAX_BITS:
            _refuse(f"computes a number of more than {_MAX_BITS:,} bits")
    elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
        spend(size=left * weight(right) if isinstance(left, int) else right * weight(left))
    elif operator == "%" and isinstance(left, str):
        _check_format(left, right)
    else:
        weighed([left, right])
