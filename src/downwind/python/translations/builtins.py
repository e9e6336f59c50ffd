"""Python's own functions and the methods of its strings, evaluated exactly."""

import ast
import builtins
import itertools
import math
import re
from dataclasses import replace

from downwind.python.execution import Execution
from downwind.python.methods import in_order
from downwind.python.registry import translations
from downwind.python.syntax import words
from downwind.python.translations import containers, operators
from downwind.python.translations.containers import elements, unlisted
from downwind.python.values import exact
from downwind.python.values.basic import (
    HOLE,
    MAX_ITEMS,
    Call,
    Class,
    Const,
    Func,
    Instance,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    hashed,
    is_none,
    joined,
    opaque,
    truth,
)
from downwind.python.values.frames import ColumnNames, Frame, derived
from downwind.python.values.planned import Column

_STRING_METHODS = words("""
    capitalize casefold center count endswith find index isalnum isalpha isdigit islower isnumeric isupper ljust lower
    lstrip partition removeprefix removesuffix rfind rjust rpartition rsplit rstrip split splitlines startswith strip
    swapcase title upper zfill
""")
_OPERATORS = {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "truediv": ast.Div, "and_": ast.BitAnd, "or_": ast.BitOr}
_TYPES: dict[str, type] = {kind.__name__: kind for kind in (bool, dict, float, int, list, set, str, tuple)}


@translations("abs bool chr float int max min ord range repr round math.ceil math.floor math.log math.sqrt")
def _pure(run: Execution, call: Call) -> Value | None:
    if call.name == "round" and not exact.is_modest(*call.args[1:]):
        return None
    return exact.evaluated(getattr(math if call.library == "math" else builtins, call.name), *call.args, **call.kwargs)


@translations("str format")
def _str(run: Execution, call: Call) -> Value | None:
    is_plain = call.name == "format" or len(call.args) == 1
    return exact.formatted(call.args[0], "", call.arg(1)) if call.args and is_plain else opaque(call.digest)


@translations("len")
def _length(run: Execution, call: Call) -> Value:
    match call.args:
        case [Seq(open=False, items=items) | Map(open=False, items=items)]:
            return Const(len(items))
        case [Frame(plan=plan) as frame] if plan:
            return replace(frame.mixed(), digest=hashed("len", plan.rows), series=True)
    return exact.evaluated(len, *call.args) or derived(call.digest, *call.args)


@translations("list tuple set frozenset iter sorted reversed")
def _collection(run: Execution, call: Call) -> Value | None:
    given = call.args[0] if call.args else Seq([])
    if isinstance(given, Frame):
        return derived(call.digest, given)
    if isinstance(given, ColumnNames | Seq) and call.name in ("list", "iter"):
        return Seq(list(given.items), given.open) if isinstance(given, Seq) else replace(given)
    items = elements(given)
    result = None if items.open else _collected(run, call, items)
    return result or unlisted(call.name + run.meaning(Map(call.kwargs))[0], given)


def _collected(run: Execution, call: Call, items: Seq) -> Seq | None:
    match call.name:
        case "sorted":
            return in_order(run, call, items)
        case "reversed":
            return Seq(items.items[::-1])
        case "set" | "frozenset":
            return exact.distinct(items.items)
        case "tuple":
            return exact.Tuple(list(items.items))
    return Seq(list(items.items))


@translations("dict collections.OrderedDict")
def _dict(run: Execution, call: Call) -> Value | None:
    given = containers.pairs_of(call.args[0] if call.args else Map({}))
    if given is None and isinstance(call.args[0], Seq):
        return unlisted(call.digest, *call.given)
    return given and Map(given.items | call.kwargs, given.open)


@translations("copy.copy copy.deepcopy")
def _copy(run: Execution, call: Call) -> Value | None:
    def copied(value: Value, depth: int) -> Value:
        run.spend(1)
        if isinstance(value, Seq) and depth:
            return replace(value, items=[copied(each, depth - 1) for each in value.items])
        if isinstance(value, Map) and depth:
            return Map({key: copied(each, depth - 1) for key, each in value.items.items()}, value.open)
        if isinstance(value, Instance) and depth:
            return replace(value, attrs={key: copied(each, depth - 1) for key, each in value.attrs.items()})
        return value.copy() if isinstance(value, Frame) else value

    given = call.arg(0)
    return copied(given, 1 if call.name == "copy" else 10) if isinstance(given, Seq | Map | Instance | Frame) else None


@translations("enumerate")
def _enumerate(run: Execution, call: Call) -> Value:
    items, start = elements(call.arg(0) or Seq([])), call.arg(1, "start") or Const(0)
    if items.open:
        return unlisted(call.digest, *call.args)
    return Seq(
        [exact.Tuple([operators.binary(run, ast.Add(), start, Const(at)), each]) for at, each in enumerate(items.items)]
    )


@translations("zip itertools.product itertools.chain itertools.chain.from_iterable")
def _together(run: Execution, call: Call) -> Value:
    outer = elements(call.args[0]) if call.name == "from_iterable" and call.args else Seq(call.args)
    lists = [elements(each) for each in outer.items]
    is_vast = call.name == "product" and (call.kwargs or math.prod(len(each.items) for each in lists) > MAX_ITEMS)
    if outer.open or is_vast or any(each.open for each in lists):
        return unlisted(call.digest, *call.args)
    if "chain" in call.path:
        return Seq([item for each in lists for item in each.items])
    combine = zip if call.name == "zip" else itertools.product
    return Seq([exact.Tuple(list(row)) for row in combine(*(each.items for each in lists))])


@translations("map filter")
def _each(run: Execution, call: Call) -> Value | None:
    if len(call.args) != 2 or (items := elements(call.args[1])).open:
        return None
    function = call.args[0]
    results = [each if is_none(function) else run.call(function, [each], {}, call.site) for each in items.items]
    if call.name == "map":
        return Seq(results)
    holds = [truth(each) for each in results]
    return None if None in holds else Seq(list(itertools.compress(items.items, holds)))


@translations("functools.reduce")
def _reduce(run: Execution, call: Call) -> Value | None:
    """Over items that are not known, one turn stands for any number."""
    if len(call.args) not in (2, 3):
        return None
    items = elements(call.args[1])
    values = [*call.args[2:], *items.items]
    if not values or (items.open and len(values) == 1):
        return None
    result = values[0]
    for each in values[1:]:
        result = run.call(call.args[0], [result, each], {}, call.site)
    return result


@translations("sum")
def _sum(run: Execution, call: Call) -> Value | None:
    if not call.args or (items := elements(call.args[0])).open:
        return None
    total = call.arg(1, "start") or Const(0)
    for each in items.items:
        total = operators.binary(run, ast.Add(), total, each)
    return total


@translations("any all")
def _any(run: Execution, call: Call) -> Value | None:
    items = elements(call.arg(0) or Seq([]))
    holds = [truth(each) for each in items.items]
    return None if items.open or None in holds else Const(getattr(builtins, call.name)(holds))


@translations(" ".join(f"operator.{name}" for name in _OPERATORS))
def _operator(run: Execution, call: Call) -> Value | None:
    return operators.binary(run, _OPERATORS[call.name](), *call.args) if len(call.args) == 2 else None


@translations("isinstance")
def _is_instance(run: Execution, call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    value, kinds = call.args[0], call.args[1].items if isinstance(call.args[1], Seq) else [call.args[1]]
    holds = [_is_a(value, kind) for kind in kinds]
    if None in holds and not any(holds):
        return opaque("isinstance", type(value).__name__ if isinstance(value, Frame) else value, *kinds)
    return Const(any(holds))


def _is_a(value: Value, kind: Value) -> bool | None:
    if isinstance(kind, Class):
        return kind in value.of.lineage() if isinstance(value, Instance) else None
    name = kind.name if isinstance(kind, Opaque) else ""
    if not isinstance(value, Seq | Map | Text | Const | Column | Func):
        return False if isinstance(value, Frame) and value.plan and name in ("str", "dict") else None
    if name in ("Column", "DataFrame"):
        return name == "Column" and isinstance(value, Column)
    return issubclass(_python_type(value), _TYPES[name]) if name in _TYPES else None


def _python_type(value: Value) -> type:
    if isinstance(value, Const):
        return type(value.value)
    kinds = {exact.Tuple: tuple, exact.Set: set, Seq: list, Map: dict, Text: str}
    return next((python for kind, python in kinds.items() if isinstance(value, kind)), object)


@translations("getattr")
def _attribute_or_default(run: Execution, call: Call) -> Value | None:
    match call.args:
        case [Instance() as owner, Text(known=True) as name, default]:
            return None if name.text in owner.attrs or owner.of.find(name.text) else default
        case [Opaque() as owner, Text(known=True) as name, default]:
            found = run.attribute(owner, name.text, call.site)
            return opaque(found, default) if isinstance(found, Opaque) else found
    return None


@translations("re.sub")
def _substitute(run: Execution, call: Call) -> Value | None:
    """Only a class of characters, as in cleaning a name. Other patterns can take without end to match."""
    pattern = containers.strings(call.arg(0))
    is_simple = pattern and re.fullmatch(r"(\[[^\]]+\]|\\[sWd]|[ _-])\+?", pattern[0])
    is_short = all(len(each.digest) < 500 for each in call.args)
    return exact.evaluated(re.sub, *call.args) if is_simple and is_short else None


@translations("eval exec")
def _code_in_a_string(run: Execution, call: Call) -> None:
    run.approximated(call.digest)


@translations(".*", on=Text)
def _string_method(run: Execution, call: Call) -> Value | None:
    text = call.receiver
    assert isinstance(text, Text)
    if call.name == "join":
        parts = elements(call.arg(0) or Seq([]))
        return Text(HOLE, holes=call.digest) if parts.open else joined(text, parts.items)
    if call.name == "replace" and len(call.args) == 3:
        return opaque(call.digest)
    if call.name not in _STRING_METHODS or not exact.is_modest(*call.args):
        return None
    if result := exact.evaluated(getattr(str, call.name), text, *call.args, **call.kwargs):
        return replace(result, site=text.site) if isinstance(result, Text) else result
    if call.name in ("lower", "upper"):
        return replace(text, text=getattr(text.text, call.name)(), holes=hashed(text.holes, call.name))
    return None if "strip" in call.name else opaque(call.digest)
