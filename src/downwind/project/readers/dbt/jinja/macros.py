"""The macros of a project and its packages, found without compiling them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.readers.dbt.jinja.functions import FUNCTION, function_sources
from downwind.project.readers.dbt.jinja.mentions import ANY_MACRO, mentions, quoted
from downwind.repository.yamls import mappings, sequence
from downwind.support.graphs import reachable

DBT = "dbt"
_COMMENT = r"\{#.*?(?:#\}|\Z)"
_RAW = r"\{%[-+]?\s*raw\s*-?%\}.*?(?:\{%[-+]?\s*endraw\s*-?%\}|\Z)"
_PARENT_ADAPTERS = {"redshift": "postgres", "databricks": "spark", "synapse": "fabric", "sqlserver": "fabric"}


class Block(NamedTuple):
    """`{% tag name %} ... {% endtag %}`. `body` starts on `line`."""

    name: str
    source: str
    body: str
    line: int


def blocks(text: str, tag: str) -> Iterator[Block]:
    """The outermost blocks of one kind. One that is never closed runs to the end."""
    marks = rf"{_COMMENT}|{_RAW}|\{{%[-+]?\s*(?:{tag}\s+(?P<name>[\w-]+)|(?P<end>end{tag})\s*[-+]?%\}})"
    opened: list[re.Match[str]] = []
    for mark in re.finditer(marks, text, re.DOTALL):
        if mark["name"]:
            opened.append(mark)
        elif mark["end"] and opened and (start := opened.pop()) and not opened:
            yield _block(text, start, mark.start(), mark.end())
    if opened:
        yield _block(text, opened[0], len(text), len(text))


def _block(text: str, start: re.Match[str], body_end: int, end: int) -> Block:
    body_start = text.find("%}", start.end()) + 2
    return Block(
        start["name"], text[start.start() : end], text[body_start:body_end], text.count("\n", 0, body_start) + 1
    )


class Macro(Struct, frozen=True):
    package: str
    name: str
    source: str

    @property
    def called_as(self) -> frozenset[str]:
        """The symbols that lead to it. `snowflake__hash` is reached by dispatching `hash`."""
        dispatched = self.name.partition("__")[2]
        return frozenset([self.name, quoted(self.name), *([dispatched, quoted(dispatched)] if dispatched else [])])

    @property
    def normalized(self) -> str:
        """Its source without comments and layout."""
        bare = re.sub(rf"{_COMMENT}|^\s*--[^\n{{]*$", " ", self.source, flags=re.DOTALL | re.MULTILINE)
        return " ".join(re.findall(r"""'[^'\n]*'|"[^"\n]*"|\w+|\S""", re.sub(r"(?<=\{[{%])-|-(?=[%}]\})", "", bare)))


@cache
def builtin_macros(package: str) -> dict[str, Macro]:
    """Our own versions of dbt's macros, and of the commonest of a package that is seldom installed in CI."""
    file = Path(__file__).with_name("builtin") / f"{package}.sql"
    text = file.read_text(encoding="utf-8") if package in (DBT, "dbt_utils") else ""
    return {block.name: Macro(package, block.name, block.source) for block in blocks(text, "macro")}


class Macros:
    def __init__(self, packages: Sequence[Package], adapter: str, dialect: str) -> None:
        self._root = packages[0]
        self._prefixes = [adapter, *sequence(_PARENT_ADAPTERS.get(adapter)), "default"]
        self._packages = {package.name: _read(package, dialect) for package in packages}

    def __iter__(self) -> Iterator[Macro]:
        return (macro for macros in self._packages.values() for macro in macros.values())

    def is_package(self, name: str) -> bool:
        return name in self._packages or bool(builtin_macros(name))

    def leading_to(self, macro: Macro) -> Collection[str]:
        """The symbols that call it here. No dispatch chooses one that is for another warehouse."""
        is_ours = macro.name.startswith((FUNCTION, *(f"{prefix}__" for prefix in self._prefixes)))
        names = macro.called_as if is_ours else (macro.name, quoted(macro.name))
        return (*names, ANY_MACRO) if "__" in macro.name else names

    def named(self, name: str, caller: str) -> Macro | None:
        """What a bare name means in a model of the calling package."""
        return self.of(caller, name) or self.of(self._root.name, name) or self.of(DBT, name)

    def of(self, package: str, name: str) -> Macro | None:
        if package == DBT:
            return self._implementation(name, [self._root.name]) or builtin_macros(DBT).get(name)
        if package in self._packages:
            return self._packages[package].get(name)
        return self._implementation(name, self._search_order(package)) or builtin_macros(package).get(name)

    def function(self, name: str, package: str | None) -> Macro | None:
        packages = [self._packages.get(package, {})] if package else self._packages.values()
        return next(filter(None, (macros.get(FUNCTION + name) for macros in packages)), None)

    def dispatched(self, name: str, namespace: str | None) -> Macro | None:
        order = self._search_order(namespace) if namespace else list(self._packages)
        return self._implementation(name, order) or builtin_macros(namespace or DBT).get(name)

    def _search_order(self, namespace: str) -> list[str]:
        for rule in mappings(self._root.settings.get("dispatch")):
            if rule.get("macro_namespace") == namespace:
                return [str(package) for package in sequence(rule.get("search_order"))]
        return [self._root.name, namespace]

    def _implementation(self, name: str, packages: Iterable[str]) -> Macro | None:
        found = (self._packages.get(package, {}).get(f"{p}__{name}") for package in packages for p in self._prefixes)
        return next(filter(None, found), None)

    def reached_from(self, text: str) -> list[Macro]:
        """Every macro that this template may call, at any depth."""

        def called_in(source: str) -> Iterator[Macro]:
            return (macro for symbol in mentions(source) & self._by_symbol.keys() for macro in self._by_symbol[symbol])

        reached = reachable(called_in(text), lambda macro: called_in(macro.source))
        return sorted(reached, key=lambda macro: (macro.package, macro.name))

    @cached_property
    def _by_symbol(self) -> dict[str, list[Macro]]:
        index: dict[str, list[Macro]] = {}
        for macro in self:
            for symbol in macro.called_as:
                index.setdefault(symbol, []).append(macro)
        return index


def macro_blocks(package: Package) -> Iterator[tuple[str, Block]]:
    """Each macro as it is written, with the path of its file."""
    paths = list(dict.fromkeys(path for _, path in package.paths("macro", "sql")))
    package.files.preload(paths)
    return ((path, block) for path in paths for block in blocks(package.files.legible(path), "macro"))


def _read(package: Package, dialect: str) -> dict[str, Macro]:
    sources = {block.name: block.source for _, block in macro_blocks(package)}
    sources |= {FUNCTION + name: source for name, source in function_sources(package, dialect)}
    return {name: Macro(package.name, name, source) for name, source in sources.items()}
