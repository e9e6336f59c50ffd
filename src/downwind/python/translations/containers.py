"""Lists, sets and dicts: exactly where they are known, and else as an opaque value of all that was done to them."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace

from downwind.python.execution import Execution
from downwind.python.methods import in_order
from downwind.python.registry import translations
from downwind.python.syntax import words
from downwind.python.values import exact, operators
from downwind.python.values.basic import (
    MAX_ITEMS,
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    is_none,
    opaque,
    within,
)
from downwind.python.values.frames import ColumnNames, Frame, derived
from downwind.python.values.merging import merged

CHANGES = words("add append clear discard extend insert pop popitem remove reverse setdefault sort update")
UNLISTED = "unlisted"  # the path of an opaque value that stands for any number of items like its arguments


def is_known(value: Value) -> bool:
    return isinstance(value, Const) or (isinstance(value, Text) and value.known)


def strings(value: Value | None) -> list[str] | None:
    """The strings that a value is or lists, or None unless all are known."""
    items = value.items if isinstance(value, Seq) and not value.open else [value]
    texts = [each.text for each in items if isinstance(each, Text) and each.known and not each.holes]
    return texts if len(texts) == len(items) else None


def unlisted(digest: str, *samples: Value) -> Opaque:
    return Opaque(UNLISTED, digest_of(digest, *samples), made=True, args=list(samples))


def elements(value: Value) -> Seq:
    """What a loop would see. If it is open, it has one item, which stands for any."""
    match value:
        case Seq(open=False):
            return value
        case Map(open=False):
            return Seq([exact.from_key(key) for key in value.items])
        case Text(known=True, holes="") if len(value.text) < MAX_ITEMS:
            return Seq([replace(value, text=letter) for letter in value.text])
        case Frame():
            return operators.elements(value)
    each = derived("each", value)
    return Seq([each if isinstance(each, Frame) else unlisted("each", value)], open=True)


def spliced(value: Value) -> Seq:
    """What `*value` adds to a list."""
    if isinstance(value, ColumnNames):
        return Seq([value], open=True)
    if isinstance(value, Seq) and any(isinstance(each, ColumnNames) or _is_unlisted(each) for each in value.items):
        return value
    items = elements(value)
    return Seq([unlisted("", value)], open=True) if items.open else items


def _is_unlisted(value: Value) -> bool:
    return isinstance(value, Opaque) and value.path == UNLISTED


def unpacked(targets: Sequence[ast.expr], value: Value) -> list[Value] | None:
    parts = elements(value)
    if parts.open or len(parts.items) < len(targets) - 1:
        return None
    star = next((at for at, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
    if star is None:
        return parts.items if len(parts.items) == len(targets) else None
    end = len(parts.items) - (len(targets) - star - 1)
    return [*parts.items[:star], Seq(parts.items[star:end]), *parts.items[end:]]


def mapped(pairs: Iterable[tuple[Value | None, Value]]) -> Map:
    """A pair with no key is unpacked, as with `**`."""
    result = Map({})
    for key, value in pairs:
        if key is None and isinstance(value, Map):
            result.items |= value.items
            result.open |= value.open
        else:
            result.items[exact.key_for(key or opaque(value))] = value
            result.open |= not (key and all(map(is_known, key.items if isinstance(key, Seq) else [key])))
    return result


def pairs_of(value: Value) -> Map | None:
    """What `dict(value)` gives."""
    if isinstance(value, Map):
        return Map(dict(value.items), value.open)
    if not isinstance(value, Seq) or value.open:
        return None
    rows = [each.items for each in value.items if isinstance(each, Seq) and not each.open and len(each.items) == 2]
    return mapped((key, each) for key, each in rows) if len(rows) == len(value.items) else None


def _position(items: Seq, index: Value | None) -> int | None:
    return index.value if isinstance(index, Const) and isinstance(index.value, int) and not items.open else None


def set_item(run: Execution, items: Seq, key: Value, value: Value) -> None:
    at = _position(items, key)
    if at is not None and -len(items.items) <= at < len(items.items) and not run.doubts:
        items.items[at] = value
    else:
        _make_unlisted(items, digest_of(key), value)


def _make_unlisted(items: Seq, digest: str, *more: Value) -> None:
    items.items, items.open = [unlisted(digest, Seq(items.items), *more)], True


def change(run: Execution, call: Call) -> Value:
    """Under a test that is not known, what may be added is added, and what may be removed stays."""
    if isinstance(call.receiver, Map):
        return _change_dict(run, call, call.receiver)
    items = call.receiver
    assert isinstance(items, Seq)
    at = _position(items, call.arg(0) or Const(-1))
    match call.name, call.args:
        case "append" | "add" | "extend" | "update", [given] if len(items.items) < MAX_ITEMS:
            more = spliced(given) if call.name in ("extend", "update") else Seq([given])
            items.items += more.items
            items.open |= more.open
            if isinstance(items, exact.Set):
                items.items = exact.distinct(items.items).items
        case "insert", [_, given] if at is not None and abs(at) <= MAX_ITEMS:
            items.items.insert(at, given)
        case "remove" | "discard", [given] if not items.open and all(map(is_known, [given, *items.items])):
            found = next((each for each in items.items if each.digest == given.digest), None)
            if run.doubts:
                run.approximated(given.digest)
            elif found:
                items.items.remove(found)
        case "pop", _ if at is not None and -len(items.items) <= at < len(items.items) and not run.doubts:
            return items.items.pop(at)
        case "clear" | "reverse", [] if not (items.open or run.doubts):
            getattr(items.items, call.name)()
        case "sort", [] if not run.doubts and (ordered := in_order(run, call, items)):
            items.items = ordered.items
        case _:
            _make_unlisted(items, call.name + run.meaning(Map(call.kwargs))[0], *call.args)
            return items.items[0]
    return Const(None)


def _change_dict(run: Execution, call: Call, mapping: Map) -> Value:
    match call.name, call.args:
        case "update", [] | [_] if given := pairs_of(call.args[0] if call.args else Map({})):
            for key, value in (given.items | call.kwargs).items():
                is_doubted = run.doubts and key in mapping.items
                mapping.items[key] = merged([mapping.items[key], value]) if is_doubted else value
            mapping.open |= given.open
            return Const(None)
        case "setdefault", [key, *default] if is_known(key):
            return mapping.items.setdefault(exact.key_for(key), default[0] if default else Const(None))
        case "pop", [key, *_] if is_known(key):
            found = _get(run, call) or opaque(call.digest)
            if run.doubts:
                run.approximated(key.digest)
            else:
                mapping.items.pop(exact.key_for(key), None)
            return found
    result = opaque(call.digest)
    run.approximated(result.digest)
    mapping.items[exact.key_for(result)], mapping.open = result, True
    return result


@translations(".get", on=Map)
def _get(run: Execution, call: Call) -> Value | None:
    mapping, key = call.receiver, call.args[0] if call.args else Const(None)
    assert isinstance(mapping, Map)
    default = call.args[1] if call.args[1:] else Const(None)
    if not is_known(key):
        missing = opaque(default) if is_none(default) else default  # a merge would leave None out
        return merged([*mapping.items.values(), missing], digest_of(key, *mapping.items))
    found = mapping.items.get(exact.key_for(key))
    return found or (run.setting(key, default) if mapping.open else default)


@translations(".keys .values .items", on=Map)
def _view(run: Execution, call: Call) -> Value:
    mapping = call.receiver
    assert isinstance(mapping, Map)
    if mapping.open:
        return unlisted(call.name, mapping)
    if call.name == "keys":
        return elements(mapping)
    if call.name == "values":
        return Seq(list(mapping.items.values()))
    return Seq([exact.Tuple([exact.from_key(key), value]) for key, value in mapping.items.items()])


@translations(".*", on=Seq)
def _list_method(run: Execution, call: Call) -> Value | None:
    items = call.receiver
    assert isinstance(items, Seq)
    if call.name in ("copy", "tolist", "to_list"):
        return replace(items, items=list(items.items))
    if call.name in ("index", "count") and (
        found := exact.evaluated(lambda a, b: getattr(a, call.name)(b), items, *call.args)
    ):
        return found
    if len(call.args) == 1 and (result := combined(call.name, items, call.args[0])):
        return result
    return derived(call.digest, items, *call.given) if within(Frame, items) else unlisted(call.digest, items)


def combined(how: str, left: Value, right: Value) -> Value | None:
    """The union, intersection or difference of two sets."""
    if isinstance(left, ColumnNames) and how == "difference" and (gone := strings(right)) is not None:
        return left.without(gone)
    if not (isinstance(left, Seq) and isinstance(right, Seq)) or left.open or right.open:
        return None
    if how == "union":
        return exact.distinct([*left.items, *right.items])
    if how not in ("intersection", "difference") or not all(map(is_known, [*left.items, *right.items])):
        return None
    others = {each.digest for each in right.items}
    return exact.distinct([each for each in left.items if (each.digest in others) == (how == "intersection")])


@translations(".*", on=ColumnNames)
def _names_method(run: Execution, call: Call) -> Value:
    names = call.receiver
    assert isinstance(names, ColumnNames)
    if call.name in ("copy", "tolist", "to_list"):
        return replace(names)
    if call.name in CHANGES:
        gone = strings(call.arg(0)) if call.name == "remove" and not run.doubts else None
        if gone is None:
            run.approximated(call.digest, *run.guards)
        vars(names).update(vars(names.without(gone or ())))
    return unlisted(call.digest, names)
