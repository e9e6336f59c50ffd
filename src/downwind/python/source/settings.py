"""The values in a file of settings: YAML, JSON, TOML or INI."""

import json
import tomllib
from configparser import ConfigParser
from configparser import Error as IniError
from dataclasses import replace
from functools import lru_cache

from downwind.python.values.basic import HOLE, MAX_ITEMS, MAX_TEXT, Const, Map, Opaque, Seq, Text, Value, digest_of
from downwind.python.values.operators import filled
from downwind.repository import yamls
from downwind.repository.files import UnreadableError, suffix
from downwind.repository.sites import Site
from downwind.support.regexes import regex

_MAX_DEPTH = 20
_REFERENCE = regex(r"\$\{([^{}]+)\}")


def settings_in(path: str, text: str) -> Value:
    """With each `${...}` as it is written."""
    try:
        data = _decoded(text, suffix(path)) if len(text) <= MAX_TEXT else None
    except (ValueError, UnreadableError, IniError, RecursionError):
        data = None
    return Opaque(digest=text) if data is None else _Values(path, text).value(data)


@lru_cache(maxsize=2**8)  # each script that loads a file asks again, in each revision
def _decoded(text: str, kind: str) -> object:
    if kind == "json":
        return json.loads(text)
    if kind == "toml":
        return tomllib.loads(text)
    if kind in ("ini", "cfg"):
        parser = ConfigParser(interpolation=None)
        parser.read_string(text)
        return {name: dict(section) for name, section in parser.items()}
    return yamls.load(text, kind)


class _Values:
    """Makes values of a file's data. Each string gets the line that spells it."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.position = 0
        self.room = MAX_ITEMS  # YAML's aliases can make a small file endless

    def value(self, data: object, depth: int = 0) -> Value:
        self.room -= 1
        if self.room < 0 or depth > _MAX_DEPTH:
            return Opaque()
        if isinstance(data, dict):
            return Map({self._seen(str(key)): self.value(item, depth + 1) for key, item in data.items()})
        if isinstance(data, list | tuple):
            return Seq([self.value(item, depth + 1) for item in data])
        if data is None or isinstance(data, int | float):
            return Const(data)
        text = self._seen(str(data))
        return Text(text, Site(self.path, self.text.count("\n", 0, self.position) + 1))

    def _seen(self, word: str) -> str:
        first = word.partition("\n")[0]
        found = self.text.find(first, self.position)
        self.position = found + len(first) if found >= 0 else self.position
        return word


def interpolated(settings: Value) -> Value:
    """With OmegaConf's `${a.b}` filled in. Any other reference, as to the environment, is a hole."""
    return _Interpolation(settings).value(settings, ())


class _Interpolation:
    def __init__(self, root: Value) -> None:
        self.root = root
        self.room = 2 * MAX_ITEMS  # references to references can make a small file endless too
        self.characters = 0  # that stand for a reference

    def value(self, given: Value, keys: tuple[str, ...], depth: int = 0) -> Value:
        self.room -= 1
        match given:
            case Map():
                return Map({key: self.value(each, (*keys, key), depth + 1) for key, each in given.items.items()})
            case Seq():
                return Seq([self.value(each, (*keys, str(at)), depth + 1) for at, each in enumerate(given.items)])
            case Text() if whole := _REFERENCE.fullmatch(given.text):
                found = self._referred(whole[1], keys, depth)
                return replace(found, site=given.site) if isinstance(found, Text) else found
            case Text() if "${" in given.text:
                return filled(given, _REFERENCE.pattern, lambda name: self._referred(name, keys, depth))
        return given

    def _referred(self, name: str, keys: tuple[str, ...], depth: int) -> Value:
        """Each dot that it starts with goes one level up from the setting that holds it."""
        dots = len(name) - len(name.lstrip("."))
        target = (*(keys[:-dots] if dots else ()), *name[dots:].replace(":", ".").split("."))
        found: Value | None = self.root
        for key in target:
            found = found.items.get(key) if isinstance(found, Map) else None
        if found is None or self.room < 0 or depth > _MAX_DEPTH or self.characters > MAX_TEXT:
            return Text(HOLE, holes=digest_of(name, found.digest if found else ""))
        self.characters += len(found.digest)
        return self.value(found, target, depth + 1)


def overlaid(base: Value, over: Value) -> Value:
    """As OmegaConf merges two: dicts key by key, and anything else by taking the later."""
    if not (isinstance(base, Map) and isinstance(over, Map)):
        return over
    later = {key: overlaid(base.items[key], each) if key in base.items else each for key, each in over.items.items()}
    return Map(base.items | later, base.open or over.open)
