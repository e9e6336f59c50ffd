"""The methods of Python's strings, paths, lists and dicts."""

import itertools
import posixpath
import re
import string
from dataclasses import replace

from downwind.python.effects.settings import contents
from downwind.python.effects.sql_runs import RENDERED
from downwind.python.execution import Execution
from downwind.python.values import exact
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
    hashed,
    joined,
    known,
    opaque,
    truth,
    unsure,
)
from downwind.python.values.control import added, controlled
from downwind.python.values.merging import merged
from downwind.python.values.operators import elements, filled, item, names_in
from downwind.support.regexes import regex

_STRING_METHODS = {"lower", "upper", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix", "title"}
_SAME_TEXT = {"resolve", "absolute", "as_posix", "expanduser", "encode", "decode", "bindparams", "getvalue"}
_BOUND = regex(r"\b(?:for|set)\s+(\w+(?:\s*,\s*\w+)*)")
_MOST_FOLDERS = 40  # a text with more slashes is no path


def path_attribute(path: Text, name: str) -> Value:
    if name == "parents":
        levels = min(path.text.count("/"), _MOST_FOLDERS)
        return Seq([replace(path, text=path.text.rsplit("/", up)[0]) for up in range(1, levels + 1)])
    base = posixpath.basename(path.text)
    parts = {"parent": posixpath.dirname(path.text) or ".", "name": base, "stem": posixpath.splitext(base)[0]}
    return replace(path, text=parts[name]) if name in parts else opaque(path, name)


def joined_path(parts: list[Value]) -> Value:
    return joined(Text("/"), parts)


def method(run: Execution, call: Call) -> Value | None:
    match call.receiver:
        case Text() as text:
            return _text_method(run, call, text) or opaque(call.digest)
        case Seq() as items:
            return _list_method(run, call, items)
        case Map() as mapping:
            return _dict_method(run, call, mapping)
    return None


def _text_method(run: Execution, call: Call, text: Text) -> Value | None:
    texts = [known(each) for each in call.args]
    match call.name, call.args:
        case "format" | "format_map", _:
            return _format(run, call, text)
        case "render", _:
            return _render(run, call, text, merged([*call.args[:1], Map(call.kwargs)]))
        case "substitute" | "safe_substitute", _:
            given = merged([*call.args[:1], Map(call.kwargs)])
            return filled(text, r"\$\{?(\w+)\}?", lambda key: _reached(run, call, given, key))
        case "replace", [Text(known=True) as old, new] if old.text and text.text.count(old.text) < 100:
            return filled(text, f"({re.escape(old.text)})", lambda _: new)
        case name, _ if name in _STRING_METHODS - {"replace"} and None not in texts and len(texts) < 2:
            takes_one = name.startswith("remove")
            if "strip" in name or len(texts) == takes_one:
                return replace(text, text=getattr(text.text, name)(*texts))
        case "join", [Seq(open=False) as parts]:
            return joined(text, parts.items)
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


def _format(run: Execution, call: Call, template: Text) -> Value:
    pieces: list[Value] = [replace(template, text="")]
    numbers = itertools.count()
    mapping = call.arg(0) if call.name == "format_map" else None
    named = mapping.items if isinstance(mapping, Map) else call.kwargs
    try:
        fields = list(string.Formatter().parse(template.text))
    except ValueError:
        return Text(HOLE, holes=call.digest)
    for literal, field, spec, conversion in fields[:MAX_ITEMS]:
        pieces.append(Text(literal))
        if field is None:
            continue
        first, *rest = re.split(r"(?=[.\[])", field) if field[:1] not in ".[" else [""]
        if first and not first.isdecimal():
            value = named.get(first)
        else:
            at = int(first[:9]) if first else next(numbers)
            value = call.args[at] if at < len(call.args) else None
        if value is None or "{" in (spec or "") or (field and not first):
            value = opaque(field, spec, Seq(call.args), Map(call.kwargs))
        for step in rest:
            key = Const(int(step[1:-1][:9])) if step[1:-1].isdecimal() else Text(step[1:-1])
            value = run.attribute(value, step[1:], call.site) if step[0] == "." else item(value, key)
        pieces.append(exact.formatted(value, conversion or "", Text(spec or "")))
    return concatenated(pieces) if len(fields) <= MAX_ITEMS else Text(HOLE, holes=call.digest)


def _render(run: Execution, call: Call, template: Text, given: Value) -> Value:
    """Jinja's blocks, and what they bind, are worked out later with the SQL. A new start gives them their values."""
    blocks = " ".join(re.findall(r"(?s)\{%.*?%\}", template.text))
    bound = {name for names in _BOUND.findall(blocks) for name in re.findall(r"\w+", names)}

    def value_of(key: str) -> Value:
        return Text(f"{{{{ {key} }}}}") if key.partition(".")[0] in bound else _reached(run, call, given, key)

    body = filled(template, r"\{\{\s*([\w.]+)\s*\}\}", value_of)
    if not (blocks and isinstance(given, Map)) or given.open:
        return body
    asked = {key: each for key, each in given.items.items() if key in re.findall(r"\w+", blocks)}
    plain = {key: text for key, each in asked.items() if re.fullmatch(r"[\w.-]+", text := known(each) or "")}
    unknown = [each for key, each in asked.items() if key not in plain]
    start = RENDERED + "".join(f"{{% set {key} = '{text}' %}}" for key, text in plain.items())
    return concatenated([Text(start, template.site, digest_of(*unknown) if unknown else ""), body])


def _reached(run: Execution, call: Call, root: Value, dotted: str) -> Value:
    for name in dotted.split("."):
        root = run.attribute(root, name, call.site)
    return root


def in_order(run: Execution, call: Call, items: Seq) -> Seq | None:
    key = call.arg(None, "key")
    keys = Seq([run.call(key, [each], {}, call.site) for each in items.items] if key else items.items, items.open)
    reverse = truth(call.arg(None, "reverse") or Const(False))
    ranks = exact.evaluated(lambda of: sorted(range(len(of)), key=of.__getitem__, reverse=bool(reverse)), keys)
    return Seq([items.items[at] for at in exact.concrete(ranks)]) if ranks and reverse is not None else None


def reordered(run: Execution, call: Call, items: Seq) -> Seq:
    """After `sorted`, `reversed`, `set` or the like. Where the order is not known, each item depends on it."""
    if not items.open and "sort" not in call.name:
        return Seq(items.items[::-1] if "reverse" in call.name else exact.distinct(items.items).items)
    ordered = None if items.open else in_order(run, call, items)
    return ordered or _depending(items, digest_of(call.name.removesuffix("ed"), Map(call.kwargs)))


def _depending(items: Seq, control: str) -> Seq:
    return Seq([controlled(each, control) for each in items.items], items.open)


def _list_method(run: Execution, call: Call, items: Seq) -> Value | None:
    match call.name, call.args:
        case ("append" | "add" | "extend" | "update", [given]) | ("insert", [_, given]):
            more = elements(given) if call.name in ("extend", "update") else Seq([given])
            new = [added(items, unsure(each) if run.doubts else each, run.control) for each in more.items]
            at = getattr(call.args[0], "value", None) if call.name == "insert" else len(items.items)
            if not isinstance(at, int):
                at, new = len(items.items), [added(items, each, digest_of(call.args[0])) for each in new]
            items.items = [*items.items[:at], *new, *items.items[at:]][:MAX_ITEMS]
            items.open |= more.open or len(items.items) == MAX_ITEMS
        case "remove" | "discard", [Text(known=True) as gone]:
            kept = [each for each in items.items if known(each) != gone.text]
            doubted = (each if each in kept else added(items, unsure(each), run.control) for each in items.items)
            items.items = list(doubted) if run.doubts else kept
        case "sort" | "reverse", []:
            ordered = reordered(run, call, items)
            items.items = (_depending(ordered, run.control) if run.doubts else ordered).items
        case "pop" | "clear" | "remove" | "discard", _:
            control = hashed(digest_of(call.name, *call.args), run.control)
            items.items, items.open = [added(items, unsure(each), control) for each in items.items], True
            return controlled(merged(items.items), control)
        case "copy" | "tolist" | "to_list", _:
            return replace(items)
        case "drop" | "difference", [gone]:
            names = {name.text for name in names_in(gone) or ()}
            left = Seq([each for each in items.items if known(each) not in names], items.open)
            return left if names else _depending(left, digest_of(gone))
        case _:
            return None
    return Const(None)


def _dict_method(run: Execution, call: Call, mapping: Map) -> Value | None:
    match call.name, call.args:
        case "get" | "pop" | "setdefault", [key, *default]:
            fallback = default[0] if default else Const(None)
            if not (isinstance(key, Text) and key.known):
                return controlled(item(mapping, key), digest_of(key, fallback))
            if key.text in mapping.items:
                if call.name == "pop" and run.doubts:
                    mapping.items[key.text] = added(mapping, mapping.items[key.text], hashed("pop", run.control))
                return mapping.items.pop(key.text) if call.name == "pop" and not run.doubts else mapping.items[key.text]
            found = run.setting(key, fallback) if mapping.open else fallback
            if call.name == "setdefault":
                mapping.items[key.text] = added(mapping, found, run.control)
            return found
        case "keys", _:
            return elements(mapping)
        case "values", _:
            return Seq(list(mapping.items.values()), mapping.open)
        case "items", _:
            return Seq([Seq([Text(key), value]) for key, value in mapping.items.items()], mapping.open)
        case "update", given:
            for other in [*given, Map(call.kwargs)]:
                new = other.items if isinstance(other, Map) else {digest_of(other): other}
                mapping.items |= {key: added(mapping, value, run.control) for key, value in new.items()}
                mapping.open |= not isinstance(other, Map) or other.open
            return Const(None)
        case "copy" | "dict" | "model_dump" | "to_dict", _:
            return Map(dict(mapping.items), mapping.open)
    return None
