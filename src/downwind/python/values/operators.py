"""Python's operators, subscripts and iteration, on values that are known in part."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from downwind.python.values import exact
from downwind.python.values.basic import (
    HOLE,
    Const,
    Either,
    Instance,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    concatenated,
    control_of,
    digest_of,
    is_none,
    known,
    opaque,
    options,
)
from downwind.python.values.frames import ColumnNames, Expr, Frame, derived, operated
from downwind.python.values.merging import merged


def names_in(value: Value | None) -> list[Text] | None:
    """The strings that a value is or lists, or None unless all of them are known."""
    found: list[Text] = []
    items = value.items if isinstance(value, Seq) and not value.open else [value or Opaque()]
    for item in items:
        for each in options(item):
            listed = each.items if isinstance(each, Seq) and not each.open else [each]
            texts = [text for text in listed if isinstance(text, Text) and text.known]
            if len(texts) < len(listed):
                return None
            found += texts
    return found


def certain_names(value: Value | None) -> list[str]:
    """The strings that a value certainly holds, whatever else it may."""
    items = value.items if isinstance(value, Seq) else [value]
    return [item.text for item in items if isinstance(item, Text) and item.known and item.sure]


def binary(op: ast.operator, left: Value, right: Value) -> Value:
    textual = any(isinstance(each, Text) for side in (left, right) for each in options(side))
    match op, left, right:
        case (_, Frame() | Expr(), _) | (_, _, Frame() | Expr()):
            pass
        case ast.Add() | ast.Sub() | ast.Mult(), Const(value=int(a) | float(a)), Const(value=int(b) | float(b)):
            if abs(a) + abs(b) < 1e12:
                return Const(
                    exact.OPERATORS[type(op)](a, b), left.settable or right.settable, control_of([left, right])
                )
        case ast.Add() | ast.BitOr(), Seq(), Seq():
            return Seq(left.items + right.items, left.open or right.open)
        case (ast.Add(), Seq(), _) | (ast.Add(), _, Seq()):
            return Seq([*elements(left).items, *elements(right).items], open=True)
        case ast.Sub(), Seq(), Seq():
            gone = certain_names(right)
            return Seq([item for item in left.items if known(item) not in gone], left.open)
        case ast.Sub(), ColumnNames(), _:
            return left.without(certain_names(right))
        case ast.BitOr(), Map(), Map():
            return Map(left.items | right.items, left.open or right.open)
        case ast.Add(), _, _ if textual:
            return concatenated([left, right])
        case ast.Div(), _, _ if textual:
            return concatenated([left, Text("/"), right])
        case ast.Mod(), Text(), _:
            return _percent_formatted(left, right)
    return operated(type(op).__name__, left, right)


def _percent_formatted(template: Text, values: Value) -> Value:
    given = iter(values.items if isinstance(values, Seq) and not values.open else [values])

    def field(written: str) -> Value:
        if written == "%":
            return Text("%")
        key, _, spec = written.rpartition(")")
        value = item(values, Text(key[1:])) if key else next(given, None)
        return exact.percent_formatted(spec, value or opaque(values))

    return filled(template, r"%(%|(?:\(\w+\))?[-+#\d.]*[a-zA-Z])", field)


def filled(template: Text, pattern: str, value_of: Callable[[str], Value | None]) -> Value:
    """A template with each match replaced by a value. The pattern has one group, which is the key."""
    pieces = re.split(pattern, template.text)
    return concatenated(
        [
            replace(template, text=""),
            *(value_of(piece or "") or Text(HOLE) if index % 2 else Text(piece) for index, piece in enumerate(pieces)),
        ]
    )


def compare(op: ast.cmpop, left: Value, right: Value) -> Value:
    holds: bool | None = None
    if isinstance(op, ast.In | ast.NotIn):
        frame = right.frame if isinstance(right, ColumnNames) else right
        if isinstance(frame, Frame) and isinstance(left, Text):
            for origin in frame.rest:
                origin.source.optional.add(left.text.lower())
            return opaque("in", left, right)
        if _fixed(left) and isinstance(right, Seq | Map):
            keys = elements(right)
            if any(_same(left, key) and getattr(key, "sure", True) for key in keys.items):
                holds = True
            elif not keys.open and all(_same(left, key) is False for key in keys.items):
                holds = False
        elif isinstance(left, Text) and isinstance(right, Text) and _fixed(left) and _fixed(right):
            holds = left.text in right.text
    elif isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        holds = _same(left, right)
    if holds is None:
        return operated(type(op).__name__, left, right)
    return Const(holds != isinstance(op, ast.NotIn | ast.NotEq | ast.IsNot))


def _fixed(value: Value) -> bool:
    return isinstance(value, Const | Text) and not value.settable and HOLE not in value.digest


def _same(left: Value, right: Value) -> bool | None:
    if isinstance(left, Const) and isinstance(right, Const) and _fixed(left) and _fixed(right):
        return left.value == right.value
    if _fixed(left) and _fixed(right):
        return left.digest == right.digest
    return False if is_none(right) and isinstance(left, Text | Seq | Map | Instance | Frame) else None


def item(container: Value, key: Value) -> Value:
    if isinstance(key, Either):
        return merged([item(container, each) for each in key.options], key.digest)
    match container, key:
        case Map(), Text() | Const() if (name := key_of(key)) in container.items:
            return container.items[name]
        case Map(), Opaque() | Text(known=False) if container.items:
            return merged(list(container.items.values()), digest_of(key))
        case Seq(open=False, items=items), Const(value=int(index)):
            return items[index] if -len(items) <= index < len(items) else derived("[]", container, key)
        case Seq(open=False), Opaque(path="slice", args=[Const() as start, Const() as stop, Const(value=None)]):
            if isinstance(start.value, int | None) and isinstance(stop.value, int | None):
                return Seq(container.items[start.value : stop.value])
        case Seq(), Opaque(path="slice"):
            return Seq([*container.items, opaque(key)], open=True)
        case Seq(), _ if container.items:
            return merged(container.items, digest_of(key))
        case Instance(), Text() if key.text in container.attrs:
            return container.attrs[key.text]
        case Opaque(path="os.environ"), _:
            return opaque("environment", key)
        case Opaque(), Text() if key.text in container.attrs:
            return container.attrs[key.text]
        case Opaque(model=model), _ if model:
            return Opaque(digest=digest_of(container, key), model=model)
    return derived("[]", container, key)


def key_of(value: Value) -> str:
    return value.text if isinstance(value, Text) else value.digest


def elements(value: Value) -> Seq:
    """What a loop over a value would see."""
    match value:
        case Seq():
            return value
        case Map():
            return Seq([Text(key) for key in value.items], value.open)
        case Frame(paired=True):
            key = Frame(may_depend_on=value.rows, digest=value.digest, series=True)
            return Seq([Seq([key, replace(value, paired=False)])], open=True)
        case Frame():  # its rows or its chunks
            return Seq([value], open=True)
        case Opaque(model=model) if model:
            return Seq([value], open=True)
    return Seq([derived("each", value)], open=True)
