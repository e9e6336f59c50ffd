"""The methods of Python's strings, paths, lists and dicts."""

import posixpath
import re
from dataclasses import replace

from downwind.python.effects.settings import contents
from downwind.python.execution import Execution
from downwind.python.values.basic import (
    HOLE,
    MAX_ITEMS,
    Call,
    Const,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    concatenated,
    digest_of,
    known,
    opaque,
    settable,
    unsure,
)
from downwind.python.values.merging import merged
from downwind.python.values.operators import elements, filled, item, names_in

_STRING_METHODS = {"lower", "upper", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix", "title"}
_SAME_TEXT = {"resolve", "absolute", "as_posix", "expanduser", "encode", "decode", "bindparams", "getvalue"}
_MOST_FOLDERS = 40  # a text with more slashes is no path


def path_attribute(path: Text, name: str) -> Value:
    if name == "parents":
        levels = min(path.text.count("/"), _MOST_FOLDERS)
        return Seq([replace(path, text=path.text.rsplit("/", up)[0]) for up in range(1, levels + 1)])
    base = posixpath.basename(path.text)
    parts = {"parent": posixpath.dirname(path.text) or ".", "name": base, "stem": posixpath.splitext(base)[0]}
    return replace(path, text=parts[name]) if name in parts else opaque(path, name)


def joined_path(parts: list[Value]) -> Value:
    return concatenated([piece for part in parts for piece in (Text("/"), part)][1:])


def method(run: Execution, call: Call) -> Value | None:
    match call.receiver:
        case Text() as text:
            return _text_method(run, call, text) or opaque(call.digest)
        case Seq() as items:
            return _list_method(run, call, items)
        case Map() as mapping:
            return _dict_method(call, mapping)
    return None


def _text_method(run: Execution, call: Call, text: Text) -> Value | None:
    texts = [known(each) for each in call.args]
    match call.name, call.args:
        case "format" | "format_map", _:
            position = iter(call.args)
            named = call.args[0] if call.name == "format_map" and call.args else Map(call.kwargs)

            def argument(key: str) -> Value | None:
                if key.isdecimal():
                    return item(Seq(call.args), Const(int(key[:9])))
                return _reached(run, call, named, key) if key else next(position, None)

            return filled(text, r"(?<!\{)\{([\w.]*)(?:[!:][^{}]*)?\}", argument)
        case "render" | "substitute" | "safe_substitute", _:
            given = merged([*call.args[:1], Map(call.kwargs)])
            pattern = r"\{\{\s*([\w.]+)\s*\}\}" if call.name == "render" else r"\$\{?(\w+)\}?"
            return filled(text, pattern, lambda key: _reached(run, call, given, key))
        case "replace", [Text(known=True) as old, new] if old.text and text.text.count(old.text) < 100:
            return filled(text, f"({re.escape(old.text)})", lambda _: new)
        case name, _ if name in _STRING_METHODS - {"replace"} and None not in texts and len(texts) < 2:
            takes_one = name.startswith("remove")
            if "strip" in name or len(texts) == takes_one:
                return replace(text, text=getattr(text.text, name)(*texts))
        case "join", [Seq(open=False) as parts]:
            return concatenated([piece for part in parts.items for piece in (text, part)][1:])
        case "split", [] | [Text()] if text.known and None not in texts and "" not in texts:
            return Seq([replace(text, text=part) for part in text.text.split(texts[0] if texts else None)])
        case "startswith" | "endswith", [ends] if text.known and not text.settable and (listed := names_in(ends)):
            return Const(getattr(text.text, call.name)(tuple(each.text for each in listed)))
        case "joinpath", _:
            return joined_path([text, *call.args])
        case "with_name", [name]:
            return joined_path([path_attribute(text, "parent"), name])
        case "with_suffix", [ending]:
            return concatenated([replace(text, text=posixpath.splitext(text.text)[0]), ending])
        case "glob", [pattern]:
            return Seq([joined_path([text, Text(as_text(pattern).text.replace("*", HOLE))])], open=True)
        case "read_text" | "read_bytes", _:
            return contents(run, text, call)
        case "open", _:
            return Opaque("open", text.digest, made=True, args=[text])
    return text if call.name in _SAME_TEXT else None


def _reached(run: Execution, call: Call, root: Value, dotted: str) -> Value:
    for name in dotted.split("."):
        root = run.attribute(root, name, call.site)
    return root


def _list_method(run: Execution, call: Call, items: Seq) -> Value | None:
    match call.name, call.args:
        case ("append" | "add" | "extend" | "update", [given]) | ("insert", [_, given]):
            more = elements(given) if call.name in ("extend", "update") else Seq([given])
            items.items = [*items.items, *(unsure(each) if run.doubts else each for each in more.items)][:MAX_ITEMS]
            items.open |= more.open or len(items.items) == MAX_ITEMS
        case "remove" | "discard", [Text() as gone]:
            kept = [each for each in items.items if known(each) != gone.text]
            items.items = [e if e in kept else unsure(e) for e in items.items] if run.doubts else kept
        case "pop" | "clear", _:
            items.items, items.open = [unsure(each) for each in items.items], True
            return merged(items.items)
        case "copy" | "tolist" | "to_list", _:
            return replace(items)
        case "drop" | "difference", [gone]:
            names = {name.text for name in names_in(gone) or ()}
            return Seq([each for each in items.items if known(each) not in names], items.open)
        case _:
            return None
    return Const(None)


def _dict_method(call: Call, mapping: Map) -> Value | None:
    match call.name, call.args:
        case "get" | "pop" | "setdefault", [key, *default]:
            if isinstance(key, Text) and key.known and key.text not in mapping.items:
                fallback = default[0] if default else Const(None)
                return settable(fallback, key.text) if mapping.open else fallback
            return item(mapping, key)
        case "keys", _:
            return elements(mapping)
        case "values", _:
            return Seq(list(mapping.items.values()), mapping.open)
        case "items", _:
            return Seq([Seq([Text(key), value]) for key, value in mapping.items.items()], mapping.open)
        case "update", given:
            for other in [*given, Map(call.kwargs)]:
                mapping.items |= other.items if isinstance(other, Map) else {digest_of(other): other}
                mapping.open |= not isinstance(other, Map) or other.open
            return Const(None)
        case "copy" | "dict" | "model_dump" | "to_dict", _:
            return Map(dict(mapping.items), mapping.open)
    return None
