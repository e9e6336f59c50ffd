"""Finds and loads the modules, queries and settings that the code refers to."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from heapq import nsmallest

from downwind.python.source import exports
from downwind.python.source.parsing import Parsed, UnreadFile, parse
from downwind.python.source.settings import interpolated, settings_in
from downwind.python.source.triggers import PYTHON
from downwind.python.values.basic import HOLE, Value
from downwind.repository.files import Files, UnreadableError, joined, stem
from downwind.repository.memory import kept
from downwind.support.regexes import regex

ROOT = "/\ue001"  # where `__file__` says the repository is
SETTINGS = ("yaml", "yml", "json", "toml", "ini", "cfg")
MAX_NEIGHBOURS = 150

_LAUNCHERS = (".yml", ".yaml", ".json", ".sh", "Makefile", "justfile", "Dockerfile", "MLproject")
_SETTINGS_OPTION = "--[A-Za-z_-]*(conf|cfg|param|setting)"
_COMMAND = regex(
    r"\b(?P<script>[\w-]++)\.py\b|\s-m +(?:\w++\.)*(?P<module>\w+)"
    rf"""|{_SETTINGS_OPTION}[\w-]*+[\s"',=\\-]++(?:\S*?[:}}]/*)?(?P<file>[\w./-]+\.(?:{"|".join(SETTINGS)}))\b"""
)


class Codebase:
    def __init__(self, files: Files, paths: Sequence[str]) -> None:
        self.files = files
        self.paths = paths
        self._all = frozenset(paths)
        self._parsed: dict[str, Parsed] = {}
        self._neighbours: dict[str, list[str]] = {}
        self._matches: dict[str, list[str]] = {}
        self._has_match = cache(self._searched)
        self.module = cache(self._module)
        self._importable = cache(self._ending_in)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.paths:
            found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _code(self) -> list[str]:
        return [path for path in self.paths if path.lower().endswith(PYTHON)]

    def has(self, path: str) -> bool:
        return path in self._all

    def parsed(self, path: str) -> Parsed:
        if path not in self._parsed:
            try:
                text = self.files.text(path) or ""
                self._parsed[path] = kept((Parsed, path, text), partial(parse, path, text))
            except UnreadableError:
                self._parsed[path] = Parsed([], UnreadFile(path, "cannot be read as text"))
        return self._parsed[path]

    def _module(self, name: str, importer: str, level: int = 0) -> str | None:
        """The file of a module. What is on `sys.path` is not known, so the nearest file of that name is taken."""
        tail = name.replace(".", "/")
        endings = (f"{tail}.py", f"{tail}/__init__.py") if name else ("__init__.py",)
        folders = ancestors(importer)
        for folder in folders[level - 1 : level] if level else folders:
            for ending in endings:
                if (path := joined(folder, ending)) != importer and self.has(path):
                    return path
        if level:
            return None
        found = [path for ending in endings for path in self._importable(ending)]
        return next((path for path in nearest(found, importer) if path != importer), None)

    def _ending_in(self, ending: str) -> list[str]:
        """A module inside a package cannot be imported by its last name alone. A `src` is seldom meant as one."""
        alike = (path for path in self._by_name.get(posixpath.basename(ending), ()) if path.endswith(f"/{ending}"))
        roots = {path: path.removesuffix(ending) for path in alike}
        return [
            path for path, root in roots.items() if f"/{root}".endswith("/src/") or not self.has(f"{root}__init__.py")
        ]

    def locate(self, wanted: str, user: str) -> list[str]:
        """The file at a path, whose start may be open or wrong. There may be several if its name has a hole."""
        parts = posixpath.normpath(wanted.replace("\\", "/")).split("/")
        if HOLE not in wanted:
            tries = [wanted.removeprefix(f"{ROOT}/"), *(posixpath.join(each, wanted) for each in ancestors(user))]
            if exact := next((joined(each) for each in tries if self.has(joined(each))), None):
                return [exact]
        if HOLE not in parts[-1]:
            found = self._by_name.get(parts[-1], [])
        else:
            start, end = parts[-1].partition(HOLE)[0], parts[-1].rpartition(HOLE)[2]
            names = [name for name in self._by_name if name.startswith(start) and name.endswith(end)]
            found = [path for name in names for path in self._by_name[name]]
        ranked = sorted(nearest(found, user), key=lambda path: -_shared(path.split("/")[-2::-1], parts[-2::-1]))
        if HOLE not in parts[-1] or not ranked:
            return ranked[:1]
        folder = posixpath.dirname(ranked[0])
        told = len(parts) > 1 and posixpath.basename(folder) == parts[-2]
        return [path for path in ranked if posixpath.dirname(path) == folder] if told or start else []

    def beside(self, path: str, folders: Iterable[str] = ("",)) -> list[str]:
        """The files in these folders, which start at that of `path`."""
        wanted = {joined(posixpath.dirname(path), folder) for folder in folders}
        return [each for each in self.paths if each.rpartition("/")[0] in wanted]

    def given_to(self, script: str) -> list[str]:
        """The settings files that a command line anywhere gives a script, as in `train.py --config big.yml`."""
        found = (self.locate(file, launcher) for launcher, file in self._given.get(stem(script), ()))
        return sorted({path for paths in found for path in paths})

    @cached_property
    def _given(self) -> dict[str, list[tuple[str, str]]]:
        launchers = self.files.matching(_LAUNCHERS, _SETTINGS_OPTION)
        self.files.preload(launchers)
        given: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for launcher in launchers:
            script = None
            for found in _COMMAND.finditer(self.files.legible(launcher)):
                script = found["script"] or found["module"] or script
                if script and found["file"]:
                    given[script].append((launcher, found["file"]))
        return given

    @cached_property
    def exports(self) -> dict[str, list[exports.Export]]:
        """Those that are not in Python, by the file that holds them."""
        holders = list(filter(self.has, self.files.matching(exports.HOLDERS, exports.TRIGGER)))
        self.files.preload(holders)
        found = {path: list(exports.exports_in_file(path, self.files.legible(path))) for path in holders}
        return {path: each for path, each in found.items() if each}

    def neighbours(self, path: str, pattern: str) -> list[str]:
        """The code near a file that matches. Only so many files are opened, however large the repository is."""
        folder = posixpath.dirname(path)
        if folder not in self._neighbours:
            near: dict[str, None] = {}
            for above in ancestors(path):
                below = [each for each in self._code if each.startswith(f"{above}/" if above else "")]
                fresh = [each for each in below if each not in near]
                room = MAX_NEIGHBOURS - len(near)
                near |= dict.fromkeys(nsmallest(room, fresh, key=lambda each: (each.count("/"), each)))
                if len(near) == MAX_NEIGHBOURS:
                    break
            self._neighbours[folder] = list(near)
            self.files.preload(near)
        return [each for each in self._neighbours[folder] if self._has_match(each, pattern)]

    def _searched(self, path: str, pattern: str) -> bool:
        return re.search(pattern, self.files.legible(path)) is not None

    def anywhere(self, expression: str) -> list[str]:
        """The code that matches, for when `neighbours` has not found it. The expression is given to git too."""
        if len(self._code) <= MAX_NEIGHBOURS:
            return []  # they are all neighbours
        if expression not in self._matches:
            self._matches[expression] = list(filter(self.has, self.files.matching(PYTHON, expression)))
            self.files.preload(self._matches[expression])
        return self._matches[expression]

    def settings(self, path: str) -> Value:
        return interpolated(settings_in(path, self.files.legible(path)))


def ancestors(path: str) -> list[str]:
    """The folders above a file, from its own to the root."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]


def closeness(path: str, other: str) -> int:
    return _shared(path.split("/")[:-1], other.split("/")[:-1])


def nearest(paths: Iterable[str], to: str) -> list[str]:
    return sorted(paths, key=lambda path: (-closeness(path, to), path.count("/"), path))


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return len(posixpath.commonprefix([list(one), list(other)]))
