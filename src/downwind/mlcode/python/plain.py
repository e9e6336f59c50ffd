"""Python's own functions and types, paths, options and settings."""

import posixpath
import re
from dataclasses import replace

from downwind.mlcode.python.frames import ColumnSites, Expr, Frame
from downwind.mlcode.python.merging import merged
from downwind.mlcode.python.operators import elements, filled, item, key_of, names_in
from downwind.mlcode.python.parsing import RUN
from downwind.mlcode.python.repository import SETTINGS
from downwind.mlcode.python.run import Execution
from downwind.mlcode.python.syntax import words
from downwind.mlcode.python.values import (
    HOLE,
    MAX_ITEMS,
    MAX_TEXT,
    Call,
    Const,
    Func,
    Instance,
    Map,
    Seq,
    Text,
    Thing,
    Value,
    as_text,
    concatenated,
    known,
    mark_of,
    opaque,
    options,
    settable,
    unsure,
)
from downwind.project.files import suffix

_CONTENTS = "contents"  # of a file whose path is its argument, and which is not in the repository as far as is known
_MOST_FOLDERS = 40  # a text with more slashes is no path
_SETTINGS_FOLDERS = ("", "conf", "config", "configs", "../conf", "../config", "../configs")
_WRAPPERS = words("""
    abspath Box cleandoc dedent DictConfig EasyDict expanduser fspath Identifier munchify normpath realpath
    relpath SQL str Template text to_absolute_path to_container tqdm
""")
_SAME_TEXT = {"resolve", "absolute", "as_posix", "expanduser", "encode", "decode", "bindparams", "getvalue"}
_STRING_METHODS = {"lower", "upper", "strip", "lstrip", "rstrip", "replace", "removeprefix", "removesuffix", "title"}


def path_attribute(path: Text, name: str) -> Value:
    if name == "parents":
        levels = min(path.text.count("/"), _MOST_FOLDERS)
        return Seq([replace(path, text=path.text.rsplit("/", up)[0]) for up in range(1, levels + 1)])
    base = posixpath.basename(path.text)
    parts = {"parent": posixpath.dirname(path.text) or ".", "name": base, "stem": posixpath.splitext(base)[0]}
    return replace(path, text=parts[name]) if name in parts else opaque(path, name)


def method(run: Execution, call: Call) -> Value | None:
    match call.receiver:
        case Text() as text:
            return _text_method(run, call, text) or opaque(call.mark)
        case Seq() as items:
            return _list_method(run, call, items)
        case Map() as mapping:
            return _dict_method(call, mapping)
        case Instance(attrs=attrs) if call.name in ("dict", "model_dump", "_asdict"):
            return Map(dict(attrs))
        case Thing(path="open", args=[path]) if call.name == "read":
            return contents(run, path, call)
        case Thing(path="configparser.ConfigParser") as parser:
            return _parser_method(run, call, parser)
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
            return _joined([text, *call.args])
        case "with_name", [name]:
            return _joined([path_attribute(text, "parent"), name])
        case "with_suffix", [ending]:
            return concatenated([replace(text, text=posixpath.splitext(text.text)[0]), ending])
        case "glob", [pattern]:
            return Seq([_joined([text, Text(as_text(pattern).text.replace("*", HOLE))])], open=True)
        case "read_text" | "read_bytes", _:
            return contents(run, text, call)
        case "open", _:
            return Thing("open", text.mark, made=True, args=[text])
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
                mapping.items |= other.items if isinstance(other, Map) else {mark_of(other): other}
                mapping.open |= not isinstance(other, Map) or other.open
            return Const(None)
        case "copy" | "dict" | "model_dump" | "to_dict", _:
            return Map(dict(mapping.items), mapping.open)
    return None


def _parser_method(run: Execution, call: Call, parser: Thing) -> Value | None:
    if call.name in ("read", "read_file") and isinstance(found := settings(run, call.arg(0), call), Map):
        parser.attrs |= found.items
        return found
    return item(item(parser, call.args[0]), call.args[1]) if call.name == "get" and len(call.args) > 1 else None


def function(run: Execution, call: Call) -> Value | None:
    if isinstance(call.receiver, Frame | Expr | ColumnSites):
        return None
    return _option(run, call) or _builtin(run, call) or _path(run, call) or _settings(run, call)


def _builtin(run: Execution, call: Call) -> Value | None:
    match call.path, call.args:
        case "list" | "tuple" | "set" | "sorted" | "reversed" | "frozenset" | "iter", [ColumnSites() | Frame() as same]:
            return ColumnSites.of(same) if isinstance(same, Frame) and not (same.series or same.blur) else same
        case "list" | "tuple" | "set" | "sorted" | "reversed" | "frozenset" | "iter", given:
            return replace(elements(given[0])) if given else Seq([])
        case "dict" | "types.SimpleNamespace" | "argparse.Namespace", []:
            return Map(dict(call.kwargs))
        case "dict" | "vars" | "dataclasses.asdict" | "copy.copy" | "copy.deepcopy", [Map() as mapping]:
            return Map(mapping.items | call.kwargs, mapping.open)
        case "dict", [Seq() as pairs]:
            rows = [pair.items for pair in pairs.items if isinstance(pair, Seq) and len(pair.items) == 2]
            return Map({key_of(key): value for key, value in rows}, pairs.open or len(rows) < len(pairs.items))
        case "vars" | "dataclasses.asdict", [Instance(attrs=attrs)]:
            return Map(dict(attrs))
        case "vars", [Thing(path="argparse.Namespace")]:
            return Map(dict(run.options), open=True)
        case "copy.copy" | "copy.deepcopy" | "sklearn.base.clone" | "sklearn.clone", [Frame() | Seq() | Thing() as one]:
            return replace(one)
        case "enumerate", [over, *_]:
            items = elements(over)
            return Seq([Seq([opaque(str(index)), each]) for index, each in enumerate(items.items)], items.open)
        case "zip", given:
            lists = [elements(each) for each in given]
            if any(each.open for each in lists):
                return Seq([Seq([merged(each.items) for each in lists])], open=True)
            return Seq([Seq(list(row)) for row in zip(*(each.items for each in lists), strict=False)])
        case "len" | "isinstance" | "hasattr" | "type" | "range", _:
            return opaque(call.mark)
        case "getattr", [owner, Text(known=True) as name, *_]:
            return run.attribute(owner, name.text, call.site)
        case "setattr", [Instance() as instance, Text(known=True) as name, value]:
            instance.attrs[name.text] = value
            return Const(None)
        case "functools.partial", _:
            return Thing(call.path, call.mark, made=True, args=call.args, kwargs=call.kwargs)
        case "typing.cast", [_, value]:
            return value
    is_wrapped = call.name in _WRAPPERS and call.args and not isinstance(call.args[0], Const | Func)
    return call.args[0] if is_wrapped else None


def _path(run: Execution, call: Call) -> Value | None:
    first = call.arg(0)
    if call.path == "os.path.join" or call.name in ("Path", "PurePath", "PosixPath"):
        return _joined(call.args)
    if call.path in ("os.getcwd", "pathlib.Path.cwd"):
        return Text(".")
    if first is None:
        return None
    if call.path == "os.path.dirname":
        return path_attribute(as_text(first), "parent")
    if call.name == "open":
        return Thing("open", mark_of(first), made=True, args=[first])
    if call.name == "get_template":
        return contents(run, first, call)
    if call.path == RUN and (wanted := known(first)):
        found = [path for end in ("", ".py", ".ipynb") for path in run.repository.locate(wanted + end, call.site.path)]
        if found and all(found[0] != scope.path for scope in run.stack):
            run.include(found[0], call.scope)
        return Const(None)
    return None


def _joined(parts: list[Value]) -> Value:
    return concatenated([piece for part in parts for piece in (Text("/"), part)][1:])


def contents(run: Execution, path: Value, call: Call) -> Value:
    """The text of a query, or a stand-in for any other file."""
    texts = [as_text(each).text for each in options(path)]
    found = [run.choose(run.repository.locate(text, call.site.path)) for text in texts if suffix(text) not in SETTINGS]
    run.opened |= dict.fromkeys(filter(None, found))
    queries = [run.repository.files.legible(each) for each in found if each]
    if queries and all(len(query) <= MAX_TEXT for query in queries):
        return merged([Text(query) for query in queries])
    return Thing(_CONTENTS, mark_of(path), made=True, args=[path])


def _option(run: Execution, call: Call) -> Value | None:
    name = known(call.arg(0, "name", "key")) or ""
    if call.name == "add_argument":
        flags = [flag for each in call.args if (flag := known(each))] or [""]
        name = known(call.arg(None, "dest")) or max(flags, key=len).lstrip("-").replace("-", "_")
        run.options[name] = settable(call.arg(None, "default"), name)
        return Const(None)
    if call.name in ("parse_args", "parse_known_args"):
        parsed = Thing("argparse.Namespace", "arguments")
        return parsed if call.name == "parse_args" else Seq([parsed, Thing()])
    if call.path.endswith(("widgets.text", "widgets.dropdown", "widgets.combobox")):
        run.options[name] = settable(call.arg(1, "defaultValue"), name)
        return Const(None)
    if call.path.endswith(("widgets.get", "dbt.config.get")):
        return run.options.get(name) or settable(call.arg(1, "default"), name)
    if call.path in ("os.getenv", "os.environ.get", "decouple.config") or call.path.endswith("Variable.get"):
        return settable(call.arg(1, "default", "default_var"), name)
    if call.path in ("typer.Option", "typer.Argument", "pydantic.Field", "dataclasses.field", "attrs.field"):
        if factory := call.arg(None, "default_factory", "factory"):
            return run.call(factory, [], {}, call.site)
        return settable(call.arg(0, "default"), "option")
    return None


def _settings(run: Execution, call: Call) -> Value | None:
    is_loader = call.library in ("yaml", "ruamel", "json", "tomllib", "toml", "tomli", "omegaconf")
    if not (is_loader and "load" in call.name):
        return None
    return settings(run, call.arg(0), call)


def settings(run: Execution, file: Value | None, call: Call) -> Value | None:
    path = file.args[0] if isinstance(file, Thing) and file.path in ("open", _CONTENTS) and file.args else file
    if path is None or (path is file and call.name == "loads"):
        return None
    wanted = as_text(path)
    found = [each for each in run.repository.locate(wanted.text, call.site.path) if suffix(each) in SETTINGS]
    if wanted.text == HOLE and call.library != "json":
        nearby = run.repository.beside(run.script, _SETTINGS_FOLDERS)
        kinds = ("toml",) if "toml" in call.library else ("yaml", "yml")
        found = [each for each in nearby if suffix(each) in kinds and not _NOT_SETTINGS.search(each)]
    elif len(found) == 1 and wanted.settable:
        found = _alike(run, found[0])
    chosen = run.choose(found)
    return run.settings(chosen) if chosen else None


_NOT_SETTINGS = re.compile(r"(^|/)(\.|pyproject|environment|conda|docker-|compose|dbt_|profiles|packages|databricks)")


def _alike(run: Execution, default: str) -> list[str]:
    """The default settings file, and those beside it that could be given in its place."""

    def keys(path: str) -> set[str]:
        found = run.repository.settings(path)
        return set(found.items) if isinstance(found, Map) else set()

    others = [each for each in run.repository.beside(default) if suffix(each) == suffix(default) and each != default]
    wanted = keys(default)
    return [default, *(each for each in others[:20] if wanted and keys(each) == wanted)]
