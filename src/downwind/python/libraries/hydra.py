"""Hydra, which composes settings from several files and makes objects of them, and OmegaConf, which holds them."""

import posixpath
from dataclasses import replace
from functools import partial, reduce

from downwind.python.execution import Execution
from downwind.python.registry import calls, decorators, packages
from downwind.python.source.settings import interpolated, overlaid, settings_in
from downwind.python.values.basic import Call, Func, Map, Opaque, Seq, Text, Value, digest_of, known, opaque, truth
from downwind.repository.sites import Site
from downwind.support.regexes import regex

packages.update({"hydra", "omegaconf"})

_PACKAGE = regex(r"(?m)^# *@package +(\S+)")
_MAX_NESTING = 4  # of files that have defaults of their own


@decorators("hydra.main")
def _main(run: Execution, function: Func, decorator: Opaque) -> None:
    folder, name = (known(decorator.kwargs.get(key)) or "" for key in ("config_path", "config_name"))
    for parameter in function.node.args.args[:1]:
        for path in run.repository.locate(_file(folder, name), function.scope.path):
            function.injected[parameter.arg] = partial(_composed, run, path)


def _file(folder: str, name: str) -> str:
    return posixpath.join(folder, name.removesuffix(".yaml") + ".yaml")


def _composed(run: Execution, path: str) -> Value:
    return interpolated(_with_defaults(run, path, [], 0))


def _with_defaults(run: Execution, path: str, package: list[str], depth: int) -> Value:
    """A file's settings under the keys of its `package`, merged with those that its `defaults` list."""
    run.spend(10)
    run.opened[path] = None
    text = run.repository.files.legible(path)
    if (header := _PACKAGE.search(text)) and header[1] != "_group_":
        package = [key for key in header[1].split(".") if key != "_global_"]
    own = settings_in(path, text)
    listed = own.items.pop("defaults", None) if isinstance(own, Map) else None
    for key in reversed(package):
        own = Map({key: own})
    entries = listed.items if isinstance(listed, Seq) and depth < _MAX_NESTING else []
    layers = []
    for entry in entries:
        if known(entry) == "_self_":
            layers.append(own)
        for wanted, keys in _choices(entry):
            found = run.repository.locate(wanted, path)
            layers += [_with_defaults(run, each, [*package, *keys], depth + 1) for each in found if each != path]
    layers = layers if own in layers else [*layers, own]
    return reduce(overlaid, layers) if all(isinstance(each, Map) for each in layers) else opaque(*layers)


def _choices(entry: Value) -> list[tuple[str, list[str]]]:
    """The files that `name` or `group: name` stands for, each with the keys that its settings go under."""
    if isinstance(entry, Text):
        group, _, name = entry.text.rpartition("/")
        entry = Map({group: Text(name)} if name != "_self_" else {})
    found = []
    for key, chosen in entry.items.items() if isinstance(entry, Map) else ():
        group, _, package = key.rpartition(" ")[2].lstrip("/").partition("@")
        parts = package.split(".") if package else group.split("/")
        keys = [each for each in parts if each not in ("", "_here_", "_global_")]
        names = map(known, chosen.items if isinstance(chosen, Seq) else [chosen])
        found += [(_file(group, name), keys) for name in names if name and not group.startswith("hydra")]
    return found


@calls("omegaconf.OmegaConf.merge")
def _merge(run: Execution, call: Call) -> Value | None:
    """References are filled in as each file is loaded, which is too soon if a later one overrides their target."""
    has_references = any("${" in run.repository.files.legible(path) for path in run.opened)
    is_known = call.args and all(isinstance(each, Map) for each in call.args)
    return reduce(overlaid, call.args) if is_known and not has_references else None


@calls("hydra.utils.instantiate hydra.utils.call")
def _instantiate(run: Execution, call: Call) -> Value | None:
    if not (call.args and isinstance(settings := call.args[0], Map) and known(settings.items.get("_target_"))):
        return None
    return _made(run, settings, call.args[1:], call.kwargs, call.site)


def _made(run: Execution, settings: Map, args: list[Value], kwargs: dict[str, Value], site: Site) -> Value:
    given = {key: _nested(run, each, site) for key, each in settings.items.items()} | kwargs
    target = _imported(run, known(given.pop("_target_")) or "", site)
    positional, is_partial = given.pop("_args_", None), truth(given.pop("_partial_", None))
    args = args or (positional.items if isinstance(positional, Seq) else [])
    given = {key: each for key, each in given.items() if key not in ("_convert_", "_recursive_")}
    if is_partial:
        return Opaque("functools.partial", digest_of(target, *args, Map(given)), True, [target, *args], given)
    return run.call(target, args, given, site)


def _nested(run: Execution, value: Value, site: Site) -> Value:
    match value:
        case Map() if known(value.items.get("_target_")):
            return _made(run, value, [], {}, site)
        case Map():
            return replace(value, items={key: _nested(run, each, site) for key, each in value.items.items()})
        case Seq():
            return replace(value, items=[_nested(run, each, site) for each in value.items])
    return value


def _imported(run: Execution, dotted: str, site: Site) -> Value:
    module, _, name = dotted.rpartition(".")
    path = None if module.partition(".")[0] in packages else run.repository.module(module, site.path)
    return (run.module(path).find(name) if path else None) or Opaque(dotted, dotted)
