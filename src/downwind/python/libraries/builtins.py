"""Python's own functions, and those of its standard library that only pass values on."""

import sys
from dataclasses import replace

from downwind.python.effects.settings import Options
from downwind.python.execution import Execution
from downwind.python.methods import reordered
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Func, Instance, Map, Opaque, Seq, Text, Value, digest_of, opaque
from downwind.python.values.control import controlled
from downwind.python.values.frames import ColumnNames, Frame
from downwind.python.values.merging import merged
from downwind.python.values.operators import elements, key_of

packages.update(sys.stdlib_module_names - {"code", "types", "test", "queue", "select", "parser", "statistics"})


@calls("list tuple set sorted reversed frozenset iter")
def _collection(run: Execution, call: Call) -> Value:
    match call.args:
        case [Frame(series=False) as frame] if not frame.may_depend_on:
            given: Value = ColumnNames.of(frame)
        case [given, *_]:
            pass
        case _:
            return Seq([])
    is_plain = call.name in ("list", "tuple", "iter")
    if isinstance(given, ColumnNames | Frame):
        return given if is_plain else controlled(given, digest_of(call.name, Map(call.kwargs)))
    return replace(elements(given)) if is_plain else reordered(run, call, elements(given))


@calls("dict vars types.SimpleNamespace argparse.Namespace dataclasses.asdict")
def _mapping(run: Execution, call: Call) -> Value | None:
    match call.args:
        case [] if call.name != "vars":
            return Map(dict(call.kwargs))
        case [Map() as mapping]:
            return Map(mapping.items | call.kwargs, mapping.open)
        case [Seq() as pairs]:
            rows = [pair.items for pair in pairs.items if isinstance(pair, Seq) and len(pair.items) == 2]
            return Map({key_of(key): value for key, value in rows}, pairs.open or len(rows) < len(pairs.items))
        case [Instance(attrs=attrs)]:
            return Map(dict(attrs))
        case [Opaque(path="argparse.Namespace")]:
            return Map(dict(run.state(Options)), open=True)
    return None


@calls("copy.copy copy.deepcopy")
def _copy(run: Execution, call: Call) -> Value | None:
    match call.args:
        case [Map() as mapping]:
            return Map(dict(mapping.items), mapping.open)
        case [Frame() | Seq() | Opaque() as one]:
            return replace(one)
    return None


@calls("enumerate")
def _enumerate(run: Execution, call: Call) -> Value | None:
    if not call.args:
        return None
    items, start = elements(call.args[0]), call.arg(1, "start") or Const(0)
    return Seq([Seq([opaque(str(index), start), each]) for index, each in enumerate(items.items)], items.open)


@calls("zip")
def _zip(run: Execution, call: Call) -> Value:
    lists = [elements(each) for each in call.args]
    if any(each.open for each in lists):
        return Seq([Seq([merged(each.items) for each in lists])], open=True)
    return Seq([Seq(list(row)) for row in zip(*(each.items for each in lists), strict=False)])


@calls("len isinstance hasattr type range")
def _holds_no_data(run: Execution, call: Call) -> Value:
    return opaque(call.digest)


@calls("getattr setattr")
def _attribute_by_name(run: Execution, call: Call) -> Value | None:
    match call.name, call.args:
        case "getattr", [owner, Text(known=True) as name, *_]:
            return run.attribute(owner, name.text, call.site)
        case "setattr", [Instance() as instance, Text(known=True) as name, value]:
            instance.attrs[name.text] = value
            return Const(None)
    return None


@calls("functools.partial")
def _partial(run: Execution, call: Call) -> Value:
    return call.constructed()


@calls("typing.cast")
def _cast(run: Execution, call: Call) -> Value | None:
    return call.args[1] if len(call.args) == 2 else None


@calls("""
    .abspath .Box .cleandoc .dedent .DictConfig .EasyDict .expanduser .fspath .Identifier .munchify .normpath
    .realpath .relpath .SQL .str .Template .text .to_absolute_path .to_container .tqdm
""")
def _wrapper(run: Execution, call: Call) -> Value | None:
    """Whichever library it is from, what it returns serves as what it is given."""
    return call.args[0] if call.args and not isinstance(call.args[0], Const | Func) else None
