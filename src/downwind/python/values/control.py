"""Control dependence: what decides a value without flowing into it, such as a test or the number of a loop's turns.

ML code is followed roughly, so that its columns can be traced. What that passes over must still reach its digests.
"""

from collections.abc import Iterable, Mapping
from copy import copy

from downwind.python.values.basic import Const, Either, Instance, Map, Seq, Text, Value, hashed, walk

_DEPTH = 3  # of the lists, dicts and instances whose parts are told too


def snapshot(values: Iterable[Value | None]) -> dict[Value, str]:
    """These and all that they hold, with their digests as they are now."""
    return {each: each.digest for each in walk(values)}


def controlled(value: Value, control: str, before: Mapping[Value, str] | None = None, depth: int = _DEPTH) -> Value:
    """A copy that also depends on `control`. What was there `before` is not copied, and is told only if it changed."""
    is_old = before is not None and value in before
    if isinstance(value, Seq | Map | Instance):
        result = value if is_old else copy(value)
        if not is_old or any(part not in (before or ()) for part in _held(value)):
            result.control = hashed(value.control, control)
        if depth and isinstance(result, Seq):
            result.items = [controlled(each, control, before, depth - 1) for each in result.items]
        elif depth and isinstance(result, Map):
            result.items = {key: controlled(each, control, before, depth - 1) for key, each in result.items.items()}
        elif depth and isinstance(result, Instance):
            result.attrs = {key: controlled(each, control, before, depth - 1) for key, each in result.attrs.items()}
        return result
    if before and before.get(value) == value.digest:
        return value
    if isinstance(value, Text | Const):
        value = copy(value)
        value.control = hashed(value.control, control)
    elif value.digest or isinstance(value, Either):
        value = value if is_old else copy(value)
        value.digest = hashed(value.digest, control)
    return value


def added(container: Seq | Map, value: Value, control: str) -> Value:
    """A value as it goes into a list or a dict under a test. One that can change stays the same object."""
    container.control = hashed(container.control, control) if control else container.control
    return controlled(value, control) if control and isinstance(value, Text | Const) else value


def _held(container: Seq | Map | Instance) -> Iterable[Value]:
    return container.items.values() if isinstance(container, Map) else container.parts()
