"""Works out which files make up a model's job. A job is kept small, since each file in it can raise an alarm."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from downwind.mlcode.candidates import CONFIG, PYTHON, SQL, YAML, Candidates, R
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.literals import Literal, code_of, literals, without_comments
from downwind.mlcode.records import CodeModel, Unread
from downwind.mlcode.untraced.bystanders import DATA_FILE, bystanders, imports
from downwind.repository.files import is_within, stem
from downwind.sql.text import HOLE
from downwind.support.regexes import regex

MOST_FILES = 120  # a folder with more is a code base and not a job
LONGEST = 1_000_000  # characters; a longer file, unless it is a notebook, is data

_SETTINGS = (*CONFIG, ".ini", ".cfg", ".conf", ".sh", ".tf", ".tfvars", "Makefile", "MLproject")
_SOURCES = (*PYTHON, *R, *SQL, *_SETTINGS)
_RUNNERS = (".py", *YAML, ".sh", ".tf", "Makefile")
_MARKERS = frozenset(
    {"pyproject.toml", "setup.py", "requirements.txt", "Dockerfile", "DESCRIPTION", "MLproject", "dvc.yaml", "Pipfile"}
)
_PACKAGING = regex(r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|package(?:-lock)?\.json|downwind\.toml|tox\.ini)$")
_SHARED = regex(r"(?:^|/)(?:dags|scripts|bin|notebooks|analyses|analysis|reports|utils|tools|assets|flows|examples|)$")
_ORCHESTRATOR = regex(r"^\s*(?:from|import) (?:airflow|dagster|prefect|kfp|luigi|metaflow|sagemaker)", re.MULTILINE)
_FILE_NAME = regex(r"[\w*./-]*\.(?:sqlx?|ya?ml|json|toml|ini|cfg)\b")


class Part(NamedTuple):
    """A file of a job, with those of its strings that concern the job."""

    path: str
    text: str
    literals: Sequence[Literal]


class Jobs:
    def __init__(
        self, picked: Candidates, dbt: DbtProjects, models: Sequence[CodeModel], unread: Sequence[Unread]
    ) -> None:
        self.files, self._picked, self._dbt, self._models = picked.files, picked, dbt, models
        self._fitting = {model.site.path for model in models if model.fits}
        self._starts = {*(model.site.path for model in models), *(file.path for file in unread)}
        self._traced = {model.site.path for model in models if model.reads and not model.unnamed}
        self._traced -= {m.site.path for m in models if m.fits and all(read.role != "training" for read in m.reads)}
        self._homes: dict[str, str | None] = {}

    def of(self, path: str, own: Collection[str]) -> list[Part]:
        """The job of the code at `path`, nearest files first. `own` are the files that it is known to use."""
        known = list(dict.fromkeys([path, *own]))
        if self._dbt.owns(path):
            return self._parts(known)
        # Once its data is traced to a table, what else a model is given comes from code that it calls.
        home = None if path in self._traced else self._home(path)
        around = list(self._related(known)) if home is None else self._below(home)
        self.files.preload(around)
        apart = bystanders(known, path, {file: self._code(file)[:LONGEST] for file in (*known, *around)})
        others = {file for model in self._models if model.fits and path not in model.files for file in model.files}
        parts = self._parts([*known, *(file for file in around if file not in {*apart, *others, *self._fitting})])
        parts += [part for part in self._runners(path) if part.path not in {part.path for part in parts}]
        return parts + self._parts(sorted({*self._named_by(parts)} - {part.path for part in parts}))

    def imported_by(self, path: str) -> list[str]:
        """The modules of the repository that a file which may not parse seems to import."""
        words, near = imports(self._code(path)), ("", posixpath.dirname(path))
        modules = (each for each in self._sorted if each.endswith(".py") and stem(each) in words)
        folders = ((each, posixpath.dirname(each)) for each in modules)
        return [each for each, folder in folders if folder in near or posixpath.basename(folder) in words]

    def settings_of_importers(self, path: str) -> list[str]:
        """The YAML files that are named by the scripts which seem to import a module, and may be passed on to it."""
        folder = posixpath.dirname(path)
        importers = [
            script
            for script, words in self._naming_yaml.items()
            if stem(path) in words
            and (folder in ("", posixpath.dirname(script)) or posixpath.basename(folder) in words)
        ]
        return sorted({each for each in self._named_by(self._parts(importers)) if each.endswith(YAML)})

    @cached_property
    def _naming_yaml(self) -> dict[str, set[str]]:
        """The scripts that name a YAML file, with the words of their imports."""
        scripts = set(self.files.matching((".py",), r"\.ya?ml")).intersection(self._sorted)
        return {script: set(imports(self._code(script))) for script in sorted(scripts)}

    def covers(self, described: CodeModel) -> bool:
        """Whether these settings are likely to be those of a model that was found in code."""
        path, tables = described.site.path, {read.table for read in described.reads if read.table}
        return any(
            path in (part.path for part in self.of(model.site.path, model.files))
            or any(read.table in tables for read in model.reads)
            for model in self._models
        )

    def _parts(self, paths: Sequence[str]) -> list[Part]:
        self.files.preload(paths)
        texts = ((path, self.files.legible(path)) for path in dict.fromkeys(paths))
        return [
            Part(path, text, literals(path, text))
            for path, text in texts
            if len(text) <= LONGEST or path.endswith(PYTHON)
        ]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._picked.paths)

    def _all_below(self, folder: str) -> list[str]:
        if not folder:
            return self._sorted
        return self._sorted[bisect_left(self._sorted, f"{folder}/") : bisect_left(self._sorted, f"{folder}0")]

    def _below(self, folder: str) -> list[str]:
        return [path for path in self._all_below(folder) if self._is_source(path)]

    def _is_source(self, path: str) -> bool:
        return path.endswith(_SOURCES) and not _PACKAGING.search(path) and not self._dbt.owns(path)

    def _is_project(self, folder: str) -> bool:
        return any(path[len(folder) :].lstrip("/") in _MARKERS for path in self._all_below(folder))

    def _home(self, path: str) -> str | None:
        """The folder that is all one job: the widest package or project that holds no other. None if it is shared."""
        folder = posixpath.dirname(path)
        if folder not in self._homes:
            home = None
            for above in (folder, *_ancestors(folder)):
                if not self._may_be_job(above, folder):
                    break
                is_own = above == folder and not _SHARED.search(folder)
                if is_own or self._is_project(above) or f"{above}/__init__.py" in self._all_below(above):
                    home = above
            self._homes[folder] = home
        return self._homes[folder]

    def _may_be_job(self, folder: str, start: str) -> bool:
        if not folder or folder.endswith("dags") or len(self._all_below(folder)) > 10 * MOST_FILES:
            return False
        rivals = (path for path in self._fitting if is_within(path, folder) and not is_within(path, start))
        holds_dbt = any(is_within(project, folder) for project in self._dbt.folders)
        return not any(rivals) and not holds_dbt and len(self._below(folder)) <= MOST_FILES

    def _related(self, known: Sequence[str]) -> Iterator[str]:
        """In a shared folder: the files that these import, that import them, or that hand them a file of data."""
        folder = posixpath.dirname(known[0])
        beside = [
            path for path in self._all_below(folder) if posixpath.dirname(path) == folder and self._is_source(path)
        ]
        text = "\n".join(map(self._code, known))
        imported, data, name = imports(text), set(DATA_FILE.findall(text)), stem(known[0])
        yield from (path for path in beside if stem(path) in imported or stem(path) == name)
        if len(beside) <= MOST_FILES:
            self.files.preload(beside)
            for path in beside:
                other = self._code(path)
                if any(file in other for file in data) or (name in other and name in imports(other)):
                    yield path

    def _code(self, path: str) -> str:
        return code_of(path, self.files.legible(path))

    def _spellings(self, path: str) -> list[str]:
        """How a file elsewhere would name this script or its job. One word alone could be anything."""
        home = self._home(path)
        folders = [] if home is None else [home, *(above for above in _ancestors(home) if self._is_project(above))]
        places = [
            path.rpartition(".")[0],
            *(folder for folder in folders if "/" in folder and self._is_sole(folder, path)),
        ]
        tails = ["/".join(place.split("/")[-2:]) for place in places if "/" in place]
        alone = sum(other.rpartition("/")[2] == path.rpartition("/")[2] for other in self._starts) == 1
        file = [path.rpartition("/")[2]] if alone and ("/" not in path or "_" in stem(path)) else []
        spelled = [*tails, *(tail.replace("/", ".") for tail in tails), *file]
        return [spelling for spelling in spelled if re.fullmatch(r"[\w./-]+", spelling, re.ASCII)]

    def _is_sole(self, folder: str, path: str) -> bool:
        return folder == self._home(path) or self._may_be_job(folder, posixpath.dirname(path))

    @cached_property
    def _started(self) -> dict[str, dict[str, list[int]]]:
        """For each DAG, pipeline or script, the lines on which it names each piece of ML code."""
        spellings = {path: self._spellings(path) for path in sorted(self._starts) if not self._dbt.owns(path)}
        patterns = {path: "|".join(names).replace(".", r"\.") for path, names in spellings.items() if names}
        found = self.files.matching(_RUNNERS, "|".join(patterns.values())) if patterns else []
        found = [path for path in found if self._picked.allowed(path) and self._is_source(path)]
        self.files.preload(found)
        started: dict[str, dict[str, list[int]]] = {}
        for runner in found:
            text = self.files.legible(runner)
            if runner.endswith(".py") and not _ORCHESTRATOR.search(text):
                continue
            lines = without_comments(runner, text).split("\n")
            for path, pattern in patterns.items():
                naming = re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])")
                if naming.search(text) and (numbers := [n for n, line in enumerate(lines, 1) if naming.search(line)]):
                    started.setdefault(runner, {})[path] = numbers
        return started

    def _runners(self, path: str) -> Iterator[Part]:
        home = self._home(path)
        for runner, started in self._started.items():
            for part in self._parts([runner] if path in started else []):
                elsewhere = (lines for other, lines in started.items() if not (home and is_within(other, home)))
                if all(lines == started[path] for lines in elsewhere):
                    yield part
                else:  # it runs other jobs too
                    lines = _paragraphs(part.text, started[path])
                    yield part._replace(literals=[literal for literal in part.literals if literal.line in lines])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._sorted:
            if path.endswith((*SQL, *_SETTINGS)) and self._is_source(path):
                found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _named_by(self, parts: Sequence[Part]) -> Iterator[str]:
        """The SQL and settings that the job opens. Of several files with one name, it is the nearest."""
        for part in parts:
            texts = (HOLE.sub("*", literal.text) for literal in part.literals if len(literal.text) < 500)
            for written in {name for text in texts for name in _FILE_NAME.findall(text)}:
                name = written.rpartition("/")[2]
                if "*" not in name:
                    names = [name] if name in self._by_name else []
                else:
                    is_telling = len(stem(name).replace("*", "")) >= 6
                    names = [known for known in self._by_name if is_telling and fnmatchcase(known, name)]
                for known in names:
                    tail = posixpath.join(written.rpartition("/")[0].rpartition("*")[2].lstrip("./"), known)
                    yield from self._nearest([path for path in self._by_name[known] if path.endswith(tail)], part.path)

    def _nearest(self, paths: Sequence[str], origin: str) -> list[str]:
        """Never one in the folder of another job."""
        homes = [home for path in self._fitting if (home := self._home(path)) and not is_within(origin, home)]
        free = [path for path in paths if not any(is_within(path, home) for home in homes)]
        return sorted(free, key=lambda path: (-len(posixpath.commonpath([path, origin])), path.count("/")))[:1]


def _ancestors(folder: str) -> Iterator[str]:
    while folder := posixpath.dirname(folder):
        yield folder


def _paragraphs(text: str, lines: Collection[int]) -> set[int]:
    """The lines that no blank line parts from these."""
    found, start = set(), 1
    for paragraph in text.split("\n\n"):
        span = range(start, start + paragraph.count("\n") + 1)
        if any(line in span for line in lines):
            found |= set(span)
        start = span.stop + 1
    return found
