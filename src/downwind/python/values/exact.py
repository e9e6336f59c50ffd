"""Values that are known in full, on which Python itself can do the work."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from downwind.python.values.basic import (
    HOLE,
    MAX_ITEMS,
    Const,
    Either,
    Instance,
    Map,
    Seq,
    Text,
    Value,
    as_text,
    control_of,
    digest_of,
    walk,
)

_LARGEST = 10**30
_MOST_REPEATS = 1000  # as a width, a power or a count, so that no result fills the memory

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Tuple(Seq):
    """Unlike a list, it is not changed in place by `+=`."""


class Set(Seq):
    """Its items are distinct, as far as their digests tell."""


class Key(str):
    """A key of a dict that is no string. It is spelled by its digest, and remembers what it was."""

    __slots__ = ("value",)
    value: Value


class NotKnownError(Exception):
    pass


def key_for(value: Value) -> str:
    if isinstance(value, Text) and not value.holes:
        return value.text
    if isinstance(value, Text) and value.known:
        key = Key(value.text)
    else:
        key = Key(value.digest if isinstance(value, Const) else digest_of(value))
    key.value = value
    return key


def from_key(key: str) -> Value:
    return key.value if isinstance(key, Key) else Text(key)


def distinct(items: Sequence[Value], is_open: bool = False) -> Set:
    return Set(list({digest_of(each): each for each in items}.values()), is_open)


def concrete(value: Value, depth: int = 0) -> Any:
    match value:
        case Const():
            return value.value
        case Text(known=True, holes=""):
            return value.text
        case Seq(open=False) if depth < 5:
            items = [concrete(each, depth + 1) for each in value.items]
            return tuple(items) if isinstance(value, Tuple) else items
        case Map(open=False) if depth < 5:
            return {concrete(from_key(key)): concrete(each, depth + 1) for key, each in value.items.items()}
    raise NotKnownError


def _abstract(result: object, settable: bool, control: str) -> Value:
    if isinstance(result, str):
        return Text(result, settable=settable, control=control)
    if isinstance(result, list | tuple | range) and len(result) <= MAX_ITEMS:
        return (Tuple if isinstance(result, tuple) else Seq)([_abstract(each, settable, control) for each in result])
    # A test on a mere default must keep a digest of what it tests.
    is_plain = result is None or (isinstance(result, int | float) and abs(result) < _LARGEST)
    if is_plain and not (settable and isinstance(result, bool)):
        return Const(result, settable, control)
    raise NotKnownError


def evaluated(function: Callable[..., object], *args: Value, **kwargs: Value) -> Value | None:
    """What a pure function gives, or None unless all that it is given is known."""
    given = [*args, *kwargs.values()]
    try:
        if len(parts := walk(given)) > MAX_ITEMS:
            return None
        result = function(*map(concrete, args), **{name: concrete(each) for name, each in kwargs.items()})
        return _abstract(result, any(getattr(each, "settable", False) for each in parts), control_of(parts))
    except (NotKnownError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None


def is_modest(*values: Value) -> bool:
    """Whether none of these could, as a width or a count, make a result huge."""
    numbers = (each.value for each in values if isinstance(each, Const))
    return all(abs(each) <= _MOST_REPEATS for each in numbers if isinstance(each, int | float))


def calculated(op: ast.operator | ast.cmpop, left: Value, right: Value) -> Value | None:
    function = OPERATORS.get(type(op))
    is_numeric = isinstance(left, Const) and isinstance(right, Const)
    if function is None or (isinstance(op, ast.Pow) and not is_modest(right)):
        return None
    if isinstance(op, ast.Mult) and not is_numeric:
        repeated, count = (right, left) if isinstance(left, Const) else (left, right)
        if isinstance(repeated, Seq) and isinstance(count, Const) and isinstance(count.value, int):
            return Seq(repeated.items * count.value, repeated.open) if is_modest(count) else None
        return evaluated(function, left, right) if is_modest(count) and len(repeated.digest) < 100 else None
    if isinstance(op, ast.Mod) and isinstance(left, Text):
        return None if re.search(r"%[^a-zA-Z%]*(\d{4}|\*)", left.text) else evaluated(function, left, right)
    return evaluated(function, left, right) if is_numeric or isinstance(op, ast.cmpop) else None


def formatted(value: Value, conversion: str = "", spec: Value | None = None) -> Value:
    """One field of an f-string or of `format`."""
    pattern = as_text(spec) if spec else Text("")
    if not pattern.text and conversion in ("", "s") and isinstance(value, Text | Either | Instance):
        return value
    convert: Callable[[object], object] = {"r": repr, "s": str, "a": ascii}.get(conversion, lambda each: each)
    is_safe = not re.search(r"\d{4}", pattern.text)
    if is_safe and (result := evaluated(lambda each, how: format(convert(each), how), value, pattern)):
        return result
    hole = f"'{HOLE}'" if conversion == "r" else HOLE
    return Text(hole, holes=digest_of(value, pattern) if pattern.text else digest_of(value))


def percent_formatted(spec: str, value: Value) -> Value:
    """One field of a `%` format, such as `.2f`."""
    if spec == "s":
        return formatted(value)
    return calculated(ast.Mod(), Text(f"%{spec}"), value) or Text(HOLE, holes=digest_of(spec, value))
