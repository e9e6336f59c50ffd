"""Which files a piece of code uses, and which code uses a file."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property

from downwind.jobs.records import Source
from downwind.jobs.settings import DECLARATIVE
from downwind.jobs.sources import exports_of, is_databricks, read_source
from downwind.jobs.words import Words
from downwind.python.source.codebase import Codebase, ancestors, nearest
from downwind.repository.files import Files, is_within, joined, stem, suffix
from downwind.support.outline import outline

CODE = (".py", ".ipynb", ".R", ".r", ".Rmd", ".rmd", ".qmd", ".scala", ".java", ".kt", ".sh", ".bash")
_NOTEBOOKS = (".py", ".ipynb", ".scala", ".r", ".R", ".sql")  # which are run by a name that has no ending
_SETTINGS = ("yml", "yaml", "json", "toml", "ini", "cfg", "conf", "properties")
_LISTINGS = frozenset({"glob", "iglob", "rglob", "listdir", "scandir", "iterdir", "walk", "hydra", "list.files"})
ASSET_LOADERS = frozenset({"load_assets_from_modules", "load_assets_from_package_module"})  # Dagster's
_IMPORTING = frozenset({"import_module", "__import__"})
_DOTTED = re.compile(r"[A-Za-z_][\w.]*(?::\w+)?")
_MAX_NAMESAKES = 10  # a name as common as `query.sql` is that of a kind of file, and tells of no one script
_FAMILIES = (("r", "rmd", "qmd"), ("scala", "java", "kt"))  # whose files see each other's names
_NOT_OURS = re.compile(
    r"(?:^|/)(?:\.|(?:docs?|(?:unit_|integration_|e2e_|\w+_)?tests|test|testthat|venv|renv|node_modules"
    r"|(?:site|dist)-packages|dbt_(?:internal_)?packages|target/(?:compiled|run)|(?:alembic|migrations)/versions)/"
    r"|conftest\.py$)"
)
_NAMED_AS_TEST = re.compile(r"(?:^|/)(?:test[_-][^/]*|[^/]*_test\.py|tests?\.py)$")
_HOLDS_TESTS = re.compile(r"\bdef test|\btest_that\(|\bimport (?:pytest|unittest)\b")


class Links:
    """Of one revision. Files are opened only as they are asked about."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._sources: dict[str, Source] = {}
        self._imported: dict[str, set[str]] = {}
        self._started: dict[str, set[str]] = {}
        self._fitting = cache(self._best_fits)  # thousands of files may share a name, and each name the others

    def is_ours(self, path: str) -> bool:
        """Not a test, a doc or a library. `ab_test.py` is a test only if it holds one."""
        if _NOT_OURS.search(path):
            return False
        return not (_NAMED_AS_TEST.search(path) and _HOLDS_TESTS.search(self._files.legible(path)))

    def is_code(self, path: str) -> bool:
        return path.endswith(CODE) or (path.endswith(".sql") and self._is_notebook(path))

    def _is_notebook(self, path: str) -> bool:
        return is_databricks(self._files.legible(path))

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = read_source(path, self._files.legible(path))
        return self._sources[path]

    def imported(self, path: str) -> set[str]:
        """The files whose functions this one can call: by `import`, `%run`, `source()` or a name that they export."""
        if path not in self._imported:
            source = self.source(path)
            modules = [self.codebase.module(each.module, path, each.level) for each in set(source.imports)]
            modules += self._loaded_with(filter(None, modules), source)
            run = (found for pattern in source.runs for found in self._located(pattern, path))
            self._imported[path] = {*filter(None, modules), *run, *self._exporters(path), *self.chosen(path)} - {path}
            self._files.preload(self._imported[path])
        return self._imported[path]

    def _loaded_with(self, modules: Iterable[str], source: Source) -> list[str]:
        """All the modules of those packages that it has Dagster search for assets."""
        searched = {given for each in source.statements for taker, given in each.handed if taker in ASSET_LOADERS}
        packages = (posixpath.dirname(module) for module in modules if stem(module) == "__init__")
        inside = (path for package in packages if _last(package) in searched for path in _under(package, self._paths))
        return [path for path in inside if path.endswith(".py")]

    def started(self, path: str) -> set[str]:
        """The scripts and SQL files that this one names, as a scheduler does, and so may run with arguments."""
        if path not in self._started:
            source = self.source(path)
            self._started[path] = self.scripts_among(source.paths if source.starts_scripts else (), path)
            self._files.preload(self._started[path])
        return self._started[path]

    def scripts_among(self, paths: Iterable[str], user: str) -> set[str]:
        patterns = [each for each in paths if _is_specific(each) and ("/" in each or not self.is_common(each))]
        named = {found for pattern in patterns for found in self._located(pattern, user)} - {user}
        return {each for each in named if each.endswith((*CODE, ".sql", ".hql"))}

    def run_as(self, word: str, user: str) -> list[str]:
        """The files that a command may mean by a script's path, or by a module's name."""
        if word.endswith(CODE):
            return self._located(word, user)
        modules = (self.codebase.module(name, user, 0) for name in (f"{word}.__main__", word))
        return list(filter(None, modules))[:1]

    def chosen(self, path: str) -> Iterator[str]:
        """The modules that it may import by name: those that its settings give, or any of a package that it spells."""
        source = self.source(path)
        if not source.mentions(_IMPORTING):
            return
        for pattern in source.paths:
            if pattern.endswith(".*") and (package := pattern[:-2].strip("*.").replace(".", "/")):
                yield from (each for each in self._paths if fnmatchcase(f"/{each}", f"*/{package}/*.py"))
            elif suffix(pattern) in _SETTINGS:
                values = (
                    each.value for file in self._located(pattern, path) for each in outline(self._files.legible(file))
                )
                names = (value.partition(":")[0] for value in values if _DOTTED.fullmatch(value))
                modules = (
                    self.codebase.module(part, path, 0)
                    for name in names
                    for part in (name, name.rpartition(".")[0])
                    if part
                )
                yield from filter(None, modules)

    def is_common(self, path: str) -> bool:
        return len(self._by_name.get(_last(path), ())) > _MAX_NAMESAKES

    def _users_by_folder(self, path: str) -> set[str]:
        """A file such as `query.sql` is known by its folder, so what runs it is there or names that."""
        folder = posixpath.dirname(path)
        beside = (each for each in self._files.under(folder) if posixpath.dirname(each) == folder)
        settings = self._files.matching(DECLARATIVE, _literal(_last(folder)))
        named = (*self.words.holding(_last(folder)), *(each for each in settings if not self.is_common(each)))
        return {*(each for each in beside if each.endswith(CODE)), *named}

    def users(self, paths: Collection[str]) -> Iterator[str]:
        """What imports, runs or reads one of these files, nearest first."""
        first, *others = paths
        if not others and first.endswith(".sql") and "/" in first and self.is_common(first) and not self.is_code(first):
            yield from filter(self.is_ours, nearest(self._users_by_folder(first), first))
            return
        mentioning = {user for path in paths for word in self._telltales(path) for user in self.words.holding(word)}
        for package in (posixpath.dirname(path) for path in paths if stem(path) == "__init__"):
            mentioning.update(each for each in self._files.under(package) if each.endswith(".py"))  # `from . import`
        if any(map(self._is_notebook, paths)):
            mentioning.update(self._files.matching((".sql",), "%run"))
        if names := sorted({name for path in paths if not self.is_code(path) for name in _ways_to(path)}):
            mentioning.update(self._files.matching(DECLARATIVE, "|".join(names)))
        self._files.preload(mentioning)
        for user in nearest(mentioning, min(paths)):
            if self.is_ours(user) and any(self._uses(user, path) for path in paths):
                yield user

    def _uses(self, user: str, path: str) -> bool:
        if user.endswith(DECLARATIVE):
            return not self.is_code(path) and self._points_at(user, path)
        return path in self.imported(user) or (not self.is_code(path) and self._reads(user, path))

    def _points_at(self, settings: str, path: str) -> bool:
        """Settings may name another file, or a folder of settings."""
        named = [each for each in self.source(settings).paths if "*" not in each]
        if any(_last(each) == _last(path) and path in self._located(each, settings) for each in named):
            return True
        folders = {joined(above, each) for each in named for above in ancestors(settings)} - {*ancestors(settings)}
        return suffix(path) in _SETTINGS and not folders.isdisjoint(ancestors(path))

    def _telltales(self, path: str) -> list[str]:
        """Words of which any user of the file holds one."""
        folder = posixpath.basename(posixpath.dirname(path))
        if not self.is_code(path):
            return [suffix(path), *(filter(None, [folder, "hydra"]) if suffix(path) in _SETTINGS else ())]
        return [folder] if stem(path) == "__init__" else [stem(path), *self.source(path).exports, *_IMPORTING]

    def _reads(self, user: str, path: str) -> bool:
        """By its name, or by its folder and a pattern or a listing."""
        source, name = self.source(user), posixpath.basename(path)
        fitting = [each for each in source.paths if "." in each and fnmatchcase(name, _last(each))]
        if any(path in self._located(each, user) for each in fitting if _is_specific(each)):
            return True
        is_open = any(_last(each).startswith("*.") and suffix(each) == suffix(path) for each in fitting)
        is_open |= f".{suffix(path)}" in source.paths and suffix(path) in _SETTINGS
        if not (is_open or (suffix(path) in _SETTINGS and source.mentions(_LISTINGS))):
            return False
        folder = posixpath.dirname(path)
        if is_open and folder == posixpath.dirname(user) and any("/" not in each for each in fitting):
            return True
        literal = (each.partition("*")[0].strip("/") for each in source.paths)
        named = {joined(above, each) for each in literal if each.strip("./") for above in ancestors(user)}
        is_named = posixpath.basename(folder) in {part for each in source.paths for part in each.split("/")} - {""}
        return (is_open and is_named) or any(each and is_within(folder, each) for each in named - {*ancestors(user)})

    def _located(self, pattern: str, user: str) -> list[str]:
        """The working folder is not known, so of the files that fit, those nearest to the user are taken."""
        found, folder = self._fitting(pattern), posixpath.dirname(user)
        if pattern.startswith("."):
            beside = joined(folder, posixpath.dirname(pattern))
            if exact := [path for path in _under(beside, found) if posixpath.dirname(path) == beside]:
                return exact
        return next(filter(None, (_under(above, found) for above in ancestors(user))), [])

    def _best_fits(self, pattern: str) -> list[str]:
        """Of the files with such a name, those whose folders are most like the pattern's, in order."""
        *wanted, name = pattern.split("/")
        if "*" in name:
            found = [path for each, paths in self._by_name.items() if fnmatchcase(each, name) for path in paths]
        else:
            found = [path for ending in ("", *_NOTEBOOKS) for path in self._by_name.get(name + ending, ())]

        def shared(path: str) -> int:
            pairs = zip(posixpath.dirname(path).split("/")[::-1], filter(None, wanted[::-1]), strict=False)
            return sum(fnmatchcase(part, each) for part, each in pairs)

        best = max(map(shared, found), default=0)
        return sorted(path for path in found if shared(path) == best)

    def _exporters(self, path: str) -> Iterable[str]:
        family = next((each for each in _FAMILIES if suffix(path) in each), None)
        if not family:
            return ()
        source = self.source(path)
        wanted = {name for block in source.blocks for name in block.mentions} - source.exports
        rivals = ([each for each in self._by_export.get(name, ()) if suffix(each) in family] for name in wanted)
        return {nearest(paths, path)[0] for paths in rivals if paths}

    @cached_property
    def _by_export(self) -> dict[str, list[str]]:
        """Needed only once a change reaches R or a language of the JVM."""
        paths = [path for path in self._paths if suffix(path) in ("r", "scala", "java", "kt")]
        self._files.preload(paths)
        found = defaultdict(list)
        for path in paths:
            for name in exports_of(path, self._files.legible(path)):
                found[name].append(path)
        return found

    @cached_property
    def words(self) -> Words:
        return Words(self._files, [path for path in self._paths if path.endswith(CODE)])

    @cached_property
    def _paths(self) -> list[str]:
        return [path for path in self._files.under("") if not _NOT_OURS.search(path)]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._paths:
            found[_last(path)].append(path)
        return found

    @cached_property
    def codebase(self) -> Codebase:
        return Codebase(self._files, self._paths)


def _under(folder: str, paths: list[str]) -> list[str]:
    """`paths` are sorted, and `0` comes right after the slash."""
    return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths


def _is_specific(pattern: str) -> bool:
    """`*.yml` could be any file, and a bare word is seldom one."""
    return bool(stem(pattern).strip("*_-.")) if "." in _last(pattern) else pattern.startswith(("./", "../"))


def _ways_to(path: str) -> list[str]:
    """Expressions for the end of a path to this file, or to a folder above it."""
    return [_literal(_last(path)), *(f"/{_literal(_last(folder))}/?[\"' ]*$" for folder in ancestors(path) if folder)]


def _last(path: str) -> str:
    return path.rpartition("/")[2]


def _literal(text: str) -> str:
    """For both `re` and `grep -E`, which escape differently. What is not plain matches anything."""
    return re.sub(r"[^A-Za-z0-9_./ -]+", ".+", text.replace(".", "/")).replace("/", r"\.")
