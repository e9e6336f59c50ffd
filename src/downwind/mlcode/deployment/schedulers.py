"""Finds the schedules and orchestrators of a repository, and the files that each of them runs."""

import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from downwind.mlcode.candidates import CONFIG, JUPYTER, PYTHON, SQL, YAML, Candidates, R
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.literals import Literal, literals, without_comments
from downwind.mlcode.records import Use
from downwind.python.source.codebase import Codebase, ancestors, nearest
from downwind.repository.files import is_within, joined
from downwind.repository.sites import Site
from downwind.support.outline import outline
from downwind.support.regexes import regex


class Scheduler(NamedTuple):
    """A file is one if its path fits `where`, and its code holds `defines` and imports the `package`, if any."""

    name: str
    where: str
    defines: str
    package: str = ""


# A learning rate has a `schedule` too, so the value must be a time.
_CRON = (
    r"""(?i)(?:cron|schedule)\w*["']? *[:=] *["']?(?:\w+=\S+ )?(?:[\d*]\S* +[\d*]\S* +[\d*?]|@[a-z]+ly|cron\(|rate\()"""
    r"|kind: *Cron"
)
# The first that fits gives a file its name.
SCHEDULERS = (
    Scheduler("an Airflow DAG", r"\.py$", r"\bDAG\(|@dag\b", "airflow"),
    Scheduler("a Dagster definition", r"\.py$", r"@(?:\w+\.)?(?:\w*asset|op|job)\b|dagstermill_asset\(", "dagster"),
    Scheduler("a Prefect flow", r"\.py$", r"@(?:prefect\.)?flow\b|\bFlow\(|\.from_source\(", "prefect"),
    Scheduler("a Kubeflow pipeline", r"\.py$", r"@(?:\w+\.)*pipeline\b", "kfp"),
    Scheduler(
        "a SageMaker pipeline", r"\.py$", r"\b(?:Training|Tuning|Transform)Step\(|\bPipeline\(", "sagemaker.workflow"
    ),
    Scheduler("a Luigi task", r"\.py$", r"\(luigi\.\w*Task\)", "luigi"),
    Scheduler("a scheduled Metaflow flow", r"\.py$", r"@(?:schedule|trigger\w*)\b", "metaflow"),
    Scheduler("a Flyte workflow", r"\.py$", r"@(?:\w+\.)?workflow\b", "flytekit"),
    Scheduler("a ZenML pipeline", r"\.py$", r"@(?:\w+\.)?pipeline\b", "zenml"),
    Scheduler("a Celery task", r"\.py$", r"@[\w.]*task\b|\bbeat_schedule\b|\.add_periodic_task\(", "celery"),
    Scheduler("a Modal schedule", r"\.py$", r"\bschedule *= *(?:modal\.)?(?:Cron|Period)\(", "modal"),
    Scheduler("a schedule", r"\.py$", r"\.(?:add_job|add_schedule|scheduled_job)\(", "apscheduler"),
    Scheduler("a schedule", r"\.py$", r"\bevery\(", "schedule"),
    Scheduler("a Prefect deployment", r"(?:^|/)prefect\.ya?ml$", r"\bentrypoint:"),
    Scheduler("a CI schedule", r"^\.(?:github|gitea|forgejo)/workflows/|^\.circleci/", r"\bcron *:"),
    Scheduler("a CI schedule", r"\.gitlab-ci\.yml$", r"""== *["']schedule["']|[-\[] *schedules\b"""),
    Scheduler("a CI schedule", r"Jenkinsfile", r"\b(?:cron|parameterizedCron) *[('\"]"),
    Scheduler("a systemd unit", r"\.service$", r"(?m)^ExecStart *="),
    Scheduler("a Databricks job", r"\.(?:ya?ml|json|tf)$", r"\b(?:notebook|spark_python|python_wheel)_task\b"),
    Scheduler("a schedule", r"\.(?:ya?ml(?:\.\w+)?|tf)$", _CRON),
    Scheduler("a crontab", r"(?:^|/|\.)cron(?:tab)?(?:\.txt)?$", r"(?m)^ *[\d*@]"),
)
# For `git grep`, which looks at no hidden file: a word of each of the above.
_SEARCH = (
    (".py", *CONFIG, ".tf"),
    f"^ *(from|import) ({'|'.join(each.package for each in SCHEDULERS if each.package)})"
    r"""|(notebook|spark_python|python_wheel)_task|([Cc]ron|[Ss]chedule|entrypoint)[A-Za-z_]*["']? *[:=]""",
)
_KNOWN_BY_NAME = regex(r"(?:cron|Jenkinsfile)[^/]*$|\.service$")
_CI_FILES = (".gitlab-ci.yml",)
_CI_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".circleci")
_SHELVED = regex(r"(?i)(?:^|/)_*(?:archived?|deprecated|old|examples?|samples?|templates?|docs?)/")

_RUNNABLE = (*PYTHON, *R, *SQL, *YAML, ".sh")
_NOTEBOOKS = (".py", *JUPYTER, ".sql", ".r", ".R")  # which Databricks runs by a name that has no ending
_WORD = regex(r"[\w./-]+")
_FILLED_IN = regex(r"\$?\{\{.*?\}\}|\$?\{(?! )[^{}]*\}|\$\(\w+\)|\$\w+")
_MODULE = regex(r"(?<!\S)-m +([\w.]+)")
_MAKE = regex(r"(?:\bmake|\$\(MAKE\))((?: +[\w./=-]+)+)")
_ONLY_LOOKS = regex(r"\s*(?:\S+ (?:run|-m) )?(?:black|cat|echo|flake8|git|isort|mypy|pylint|pytest|ruff|sqlfluff)\b")
_NO_COMMAND = regex(r"paths?_ignore|paths|changes|description|doc(?:_md)?|help|name")
_COMMAND_KEYS = ("entry_point", "command", "bash_command", "run", "script")
_IMPORT = regex(r"^[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^()]*\)|.*)|import +([\w.]+))", re.MULTILINE)
_INCLUDE = regex(r"""(?:%run +|\bsource\(|notebook\.run\()\\?["']?([\w./-]+)""")
_DOCKERFILE = regex(r"(?:^|/)(?:([\w-]+)\.)?Dockerfile(?:\.([\w-]+))?$")
_CONTAINER_COMMAND = regex(r"(?m)^(?:ENTRYPOINT|CMD) +(.*)")
_IMAGE = regex(r"""\b(?:image(?:_uri)?["']? *[:=] *f?["']?)(?:[^\s"']*/)?([\w-]+)""")
_OWN_COMMAND = regex(r"\b(?:command|cmds|entrypoint|steps|script)[\"']? *[:=]")  # in place of the image's
_ENTRY_POINT = regex(r"""([\w-]+)["']? *= *["']?([\w.]+):\w+""")


class Schedulers:
    """What a scheduler names or imports is run, and so is what that in turn imports or starts."""

    def __init__(self, picked: Candidates, dbt: DbtProjects) -> None:
        self._picked, self._files, self._dbt = picked, picked.files, dbt
        self._codebase = Codebase(picked.files, picked.paths)

    @cached_property
    def running(self) -> dict[str, Use]:
        """By each file that is run, the line of the scheduler that leads to it."""
        definitions = dict(self._definitions())
        found = dict(definitions)
        level = list(found)
        while level:
            self._files.preload(level)
            following = {}
            for path in level:
                for started, line in self._started_by(path, path in definitions):
                    if started not in found:
                        use = Use(found[path].by, Site(path, line)) if path in definitions else found[path]
                        found[started] = following[started] = use
            level = list(following)
        return found

    def _definitions(self) -> Iterator[tuple[str, Use]]:
        hidden = [*_CI_FILES, *(path for folder in _CI_FOLDERS for path in self._files.under(folder))]
        by_name = filter(_KNOWN_BY_NAME.search, self._picked.paths)
        paths = sorted({*self._files.matching(*_SEARCH), *hidden, *by_name})
        paths = [p for p in paths if self._picked.allowed(p) and not (_SHELVED.search(p) or self._dbt.owns(p))]
        self._files.preload(paths)
        for path in paths:
            code = without_comments(path, self._files.legible(path))
            for kind in (each for each in SCHEDULERS if re.search(each.where, path)):
                is_imported = not kind.package or re.search(rf"(?m)^ *(?:from|import) {kind.package}", code)
                if is_imported and (defined := re.search(kind.defines, code)):
                    yield path, Use(kind.name, Site(path, _line(code, defined)))
                    break

    def _started_by(self, path: str, is_scheduler: bool) -> Iterator[tuple[str, int]]:
        text = self._files.legible(path)
        if path.endswith((*PYTHON, *R)):
            code = without_comments(path, text)
            yield from self._imported(path, code)
            for included in _INCLUDE.finditer(code):
                yield from ((each, _line(code, included)) for each in self._located(included[1], path, []))
            # The strings of other code are mostly messages, which may well name a script.
            if is_scheduler or "subprocess" in code or "os.system" in code:
                yield from self._commands(path, [s for s in literals(path, text) if not _NO_COMMAND.fullmatch(s.key)])
        elif path.endswith(".sh") or (is_scheduler and not path.endswith(CONFIG)):
            lines = enumerate(without_comments(path, text).split("\n"), 1)
            yield from self._commands(path, [Literal(line, number) for number, line in lines])
        elif is_scheduler:
            settings = (each for each in outline(text) if not _NO_COMMAND.fullmatch(each.key))
            yield from self._commands(path, [Literal(each.value, each.line, each.key) for each in settings])
        elif _DOCKERFILE.search(path):
            started = _CONTAINER_COMMAND.findall(text.replace("\\\n", " "))
            command = Literal(" ".join(re.sub(r'[\[\]",]', " ", " ".join(started)).split()), 1, "command")
            yield from ((each, 1) for each in self._named(command, path, [posixpath.dirname(path)]))
        if is_scheduler and not _OWN_COMMAND.search(text):
            for image in _IMAGE.finditer(text):
                yield from ((each, _line(text, image)) for each in self._dockerfiles.get(_plain(image[1]), ()))

    @cached_property
    def _dockerfiles(self) -> dict[str, list[str]]:
        """By the name that an image which is built from one would have: its own suffix or prefix, or its folder's."""
        found = defaultdict(list)
        for path in self._files.under(""):
            if (named := _DOCKERFILE.search(path)) and self._picked.allowed(path):
                found[_plain(named[1] or named[2] or posixpath.basename(posixpath.dirname(path)))].append(path)
        return found

    def _imported(self, path: str, code: str) -> Iterator[tuple[str, int]]:
        for found in _IMPORT.finditer(code):
            dots, package, members, whole = found.groups("")
            inner = [f"{package}.{name}".lstrip(".") for name in re.findall(r"(\w+)(?: +as +\w+)?", members)]
            modules = (self._codebase.module(name, path, len(dots)) for name in (whole or package, *inner))
            yield from ((module, _line(code, found)) for module in modules if module)

    def _commands(self, path: str, strings: list[Literal]) -> Iterator[tuple[str, int]]:
        lines = [
            Literal(_FILLED_IN.sub("/", line), each.line + offset, each.key)
            for each in strings
            for offset, line in enumerate(each.text.split("\n"))
            if not (line.lstrip().startswith("#") or _ONLY_LOOKS.match(line))
        ]
        words = {word for line in lines for word in _WORD.findall(line.text)}
        folders = sorted({folder for word in words if (folder := self._folder(word))})
        for line in lines:
            yield from ((each, line.line) for each in self._named(line, path, folders))

    def _named(self, command: Literal, user: str, folders: list[str]) -> Iterator[str]:
        is_notebook = "notebook" in command.key
        # A command may be a list of words, with a module as one of them.
        modules = _MODULE.findall(command.text) or re.findall(r"^\w+(?:\.\w+)+(?=$|:)", command.text)
        for word in [command.text] if is_notebook else _WORD.findall(command.text):
            if is_notebook or word.endswith(_RUNNABLE):
                yield from self._located(word, user, folders)
            elif not word.isalpha() or (command.key in _COMMAND_KEYS and command.text.strip().startswith(word)):
                yield from self._installed(word, folders)
        for stem in (module.replace(".", "/") for module in modules):
            yield from self._located(f"{stem}.py", user, folders) or self._located(f"{stem}/__main__.py", user, folders)
        for targets in _MAKE.findall(command.text):
            for makefile in self._located("Makefile", user, folders):
                for line in _recipes(self._files.legible(makefile), targets.split()):
                    yield from self._named(Literal(_MAKE.sub("", line), 0), makefile, folders)

    def _installed(self, command: str, folders: list[str]) -> Iterator[str]:
        """Where several packages install a command, it is that of one whose folder is named."""
        offers = self._entry_points.get(command, [])
        for packaging, module in offers:
            if len(offers) == 1 or posixpath.dirname(packaging) in folders:
                yield from filter(None, [self._codebase.module(module, packaging)])

    def _located(self, written: str, user: str, folders: list[str]) -> list[str]:
        """The working folder is not known. Of several files that fit, it is one in a folder that the user names."""
        parts = [part for part in written.split("/") if part.strip(".")]
        names = [parts[-1] + ending for ending in ("", *_NOTEBOOKS)] if parts else []
        fitting = [path for name in names for path in self._by_name.get(name, ()) if _may_be(parts, written, path)]
        if len(fitting) < 2:
            return fitting

        def run_from(starts: Iterable[str]) -> list[str]:
            exact = {posixpath.dirname(joined(start, written.lstrip("/"))) for start in starts}
            return [path for path in fitting if posixpath.dirname(path) in exact]

        if found := run_from(folders):
            return found
        if found := run_from(ancestors(user)):
            return nearest(found, user)[:1]
        return [path for path in fitting if any(is_within(path, folder) for folder in folders)]

    def _folder(self, word: str) -> str | None:
        """The folder of the repository that a path ends with."""
        parts = word.strip("./").split("/")
        return next((tail for at in range(len(parts)) if (tail := "/".join(parts[at:])) in self._folders), None)

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for paths in self._by_name.values() for path in paths for folder in ancestors(path) if folder}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._picked.paths:
            if path.endswith((*_RUNNABLE, "Makefile")):
                found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def _entry_points(self) -> dict[str, list[tuple[str, str]]]:
        """For each command, the files of packages that install it, with the module that it starts."""
        packaging = [path for path in self._picked.paths if path.endswith(("pyproject.toml", "setup.py", "setup.cfg"))]
        self._files.preload(packaging)
        found = defaultdict(list)
        for path in packaging:
            for name, module in _ENTRY_POINT.findall(self._files.legible(path)):
                found[name].append((path, module))
        return found


def _may_be(parts: list[str], written: str, path: str) -> bool:
    """The folders must agree as far as both go. An absolute path starts with those of another machine."""
    agreeing = [one == other for one, other in zip(parts[-2::-1], path.split("/")[-2::-1], strict=False)]
    return all(agreeing[:1] if written.startswith("/") else agreeing)


def _recipes(makefile: str, targets: list[str]) -> Iterator[str]:
    """The commands of these targets, and of those that they need or make."""
    rules = re.findall(r"(?m)^([\w./ -]+):(?!=)(.*)((?:\n\t.*)*)", makefile)
    by_target = {target: (needs, recipe) for names, needs, recipe in rules for target in names.split()}
    pending = deque(targets)
    while pending:
        target = pending.popleft()
        needs, recipe = by_target.pop(target, ("", ""))
        pending += " ".join([needs, *_MAKE.findall(recipe)]).split()
        yield from (_FILLED_IN.sub("/", line) for line in recipe.split("\n") if not _ONLY_LOOKS.match(line))


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def _line(text: str, found: re.Match[str]) -> int:
    return text.count("\n", 0, found.start()) + 1
