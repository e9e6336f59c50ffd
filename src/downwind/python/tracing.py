"""Decides what to follow: the candidates, the scripts that start them, and the functions that nothing calls."""

import ast
import logging
import posixpath
import re
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice

from downwind.errors import DownwindError
from downwind.python.effects import steps
from downwind.python.events import Events
from downwind.python.execution import MAX_EFFORT, ExhaustedError, Shared
from downwind.python.interpreter import Interpreter
from downwind.python.registry import entry_points
from downwind.python.source.codebase import Codebase
from downwind.python.source.names import telling
from downwind.python.source.parsing import UnreadFile, parse
from downwind.python.source.triggers import TRIGGERS
from downwind.python.syntax import definitions_used, spells_a_fit
from downwind.python.values.basic import Class, Func, Namespace
from downwind.repository.files import stem
from downwind.repository.sites import Site
from downwind.support.regexes import regex

MAX_VARIANTS = 12  # settings files for one script
MAX_CALLERS = 20  # scripts followed for one candidate, and for one hand-over
MAX_GUESSES = 40  # functions of one file that are called on a guess
MAX_SCRIPT_EFFORT = 4 * MAX_EFFORT  # for all the variants of one script, and all the guesses in it
# In a large application, hundreds of functions may each run to the limit. After a few have, a guess gets a tenth.
MAX_EXHAUSTED_GUESSES = 8

_IMPORT = regex(r"^[ \t]*((?:from +[\w.]+ +)?import +(?:\([^()]*\)|.*))", re.MULTILINE)
_REPORT_IT = "Please report this. Meanwhile, declare its model, and list the file in `exclude` under [code]."
_DECLARE_IT = "Declare its model under [models], and list the file in `exclude` under [code]."

log = logging.getLogger(__name__)


class Tracer:
    interpreter = Interpreter

    def __init__(self, repository: Codebase, unknown: Container[str] = ()) -> None:
        self.repository = repository
        self.shared = Shared(repository, self._visit, unknown)
        self.events = Events()
        self._runs: dict[str, list[Interpreter]] = {}
        self._guessed: set[str] = set()
        self._failed: set[str] = set()
        self._failed_guesses: set[str] = set()
        self._unread: dict[str, UnreadFile] = {}
        self._maybe_missed: list[tuple[str, ast.stmt | ast.expr]] = []  # definitions that spell a fit
        self._visiting = 0
        self._spent: Counter[str] = Counter()
        self._exhausted_guesses = 0

    def follow(self, candidates: Sequence[str]) -> list[UnreadFile]:
        self.repository.files.preload(candidates)
        readable = [path for path in candidates if self._statements(path)]
        for path in readable:
            self._start(path)
        near = {path: self._callers(path) for path in readable if self._is_library(path)}
        callers = [caller for found in near.values() for caller in found]
        callers += self._distant_callers([path for path in near if not near[path]])
        for path in callers:
            self._start(path)
        # Callers go first, as they know the arguments.
        for path in dict.fromkeys([*reversed(callers), *readable]):
            self._guess(path)
        for run in (run for runs in self._runs.values() for run in runs):
            self._collect(run)
        places = [fit.place for fit in self.events.fits if fit.place] + [each.place for each in self.events.predictions]
        reached = {path for place in places for path in place.files}
        failed = self._failed | (self._failed_guesses - reached)
        failed |= {path for path, node in self._maybe_missed if not any(_is_in(at.site, path, node) for at in places)}
        for path in failed.intersection([*readable, *callers]):
            self._unread.setdefault(path, UnreadFile(path, "is too involved to follow", hint=_DECLARE_IT))
        return [self._unread[path] for path in sorted(self._unread)]

    @property
    def runs(self) -> dict[str, list[Interpreter]]:
        """Of each script that was followed: one for each file of settings that it may be given."""
        return self._runs

    def _statements(self, path: str) -> list[ast.stmt]:
        """Of a file that is part of a model's code, so that it is a gap if they are not all."""
        statements, unread = self.repository.parsed(path)
        if unread:
            self._unread[path] = unread
        return statements

    def _collect(self, run: Interpreter) -> None:
        for fit in run.events.fits:
            fit.variant = run.choices[run.choice] if run.choices else None
            fit.helpers, fit.handed_over = tuple(run.helpers), tuple(run.handed_over)
        for path in (*run.included, *run.helpers) if run.events.fits or run.events.predictions else ():
            self._statements(path)
        for path in run.choices[MAX_VARIANTS:] if run.events.fits or run.events.predictions else ():
            reason = f"is past the first {MAX_VARIANTS} files that a script may be given"
            self._unread[path] = UnreadFile(path, reason, hint=_DECLARE_IT)
        self.events.extend(run.events)

    def _start(self, path: str) -> None:
        if path in self._runs:
            return
        runs = self._runs[path] = []
        self._add_run(path)
        while len(runs) < min(len(runs[0].choices), MAX_VARIANTS):
            self._add_run(path)

    def _add_run(self, path: str) -> Interpreter:
        run = self.interpreter(self.shared, path, len(self._runs[path]))
        self._runs[path].append(run)
        self._attempt(run, partial(run.module, path, "__main__"))
        for function in _functions(_namespace(run)):
            for start in entry_points.matching(function.name):
                self._attempt(run, partial(start, run, function))
        self._run_steps(run)
        return run

    def _run_steps(self, run: Interpreter) -> None:
        for name in list(run.steps)[:MAX_GUESSES]:
            self._attempt(run, partial(steps.result_of, run, name))

    def _guess(self, path: str, is_wanted: Callable[[Func | Class], bool] = bool) -> None:
        """Call what nothing has called, with unknown arguments."""
        if path in self._guessed:
            return
        self._guessed.add(path)
        runs = self._runs[path]
        called = set(self.shared.called)
        for run in runs:
            self._guess_in(run, called, is_wanted)
            if run is runs[-1] and len(runs) < min(len(runs[0].choices), MAX_VARIANTS):
                self._add_run(path)

    def _guess_in(self, run: Interpreter, called: set[object], is_wanted: Callable[[Func | Class], bool]) -> None:
        module = _namespace(run)
        own = [each for each in module.names.values() if isinstance(each, Func | Class) and each.scope is module]
        # What spells a fit must not be crowded out of a long file.
        own = sorted(filter(is_wanted, own), key=lambda each: not spells_a_fit(each.node))
        run.guessing = True
        for each in _callers_first(own[:MAX_GUESSES]):
            site = Site(run.script, each.node.lineno)
            if isinstance(each, Class):
                self._attempt(run, partial(_use_class, run, each, called, site))
            elif each.node not in called and each.node not in run.called:
                self._attempt(run, partial(run.call, each, [], {}, site))
        given_up = own if run.script in self._failed_guesses else own[MAX_GUESSES:]
        self._maybe_missed += [(run.script, each.node) for each in given_up if spells_a_fit(each.node)]
        for node, function in list(run.nested.items())[:MAX_GUESSES]:
            if node not in run.called:
                self._attempt(run, partial(run.call, function, [], {}, Site(run.script, function.node.lineno)))
        run.guessing = False

    def _attempt(self, run: Interpreter, action: Callable[[], object]) -> None:
        is_rationed = run.guessing and self._exhausted_guesses >= MAX_EXHAUSTED_GUESSES
        run.effort, run.max_effort = 0, MAX_EFFORT // 10 if is_rationed else MAX_EFFORT
        if self._spent[run.script] > MAX_SCRIPT_EFFORT:
            self._failed.add(run.script)
            return
        try:
            action()
        except (ExhaustedError, RecursionError, MemoryError):
            (self._failed_guesses if run.guessing else self._failed).add(run.script)
            self._exhausted_guesses += run.guessing
            run.step = run.node = None
        except DownwindError:
            raise
        except Exception as error:
            # A bug of ours must not stop the review. Its message is left out, since it may quote the code.
            at = traceback.extract_tb(error.__traceback__)[-1]
            kind = type(error).__name__
            log.error(
                "A bug in downwind stopped it reading %s: %s in %s, line %s.", run.script, kind, at.name, at.lineno
            )
            self._unread[run.script] = UnreadFile(run.script, "met a bug in downwind", hint=_REPORT_IT)
            run.step = run.node = None
        self._spent[run.script] += run.effort

    def _is_library(self, path: str) -> bool:
        """Whether its work waits for a caller, as it does unless running it as a script has fitted or scored."""
        run = self._runs[path][0]
        return not (run.events.fits or run.events.predictions) or (
            not any(fit.origins for fit in run.events.fits) and bool(run.called)
        )

    def _callers(self, path: str) -> list[str]:
        """The code nearby that imports a file, then the code that imports that."""
        found = [path]
        for each in found:
            name = _module_name(each)
            if name and len(found) <= MAX_CALLERS:
                near = [other for other in self.repository.neighbours(path, re.escape(name)) if other not in found]
                found += [other for other in near if self._may_import(other, name) and self._imports(other, each)]
        return found[1 : MAX_CALLERS + 1]

    def _may_import(self, importer: str, name: str) -> bool:
        lines = (line for line in self.repository.files.legible(importer).split("\n") if name in line)
        return any(re.search(rf"(?:^[^#]*\b(?:import|from)\b|%run).*\b{re.escape(name)}\b", line) for line in lines)

    def _distant_callers(self, paths: Sequence[str]) -> Iterator[str]:
        """One search serves all the files. From afar, a module is imported through its package or by a telling name."""
        spellings = {path: spelling for path in paths if (spelling := _import_spelling(path))}
        if not spellings:
            return
        found = self.repository.anywhere("|".join(sorted(set(spellings.values()))))
        for path, spelling in spellings.items():
            naming = (other for other in found if re.search(spelling, self.repository.files.legible(other)))
            yield from islice((other for other in naming if other != path and self._imports(other, path)), MAX_CALLERS)

    def _imports(self, importer: str, path: str) -> bool:
        statements, unread = self.repository.parsed(importer)
        text = self.repository.files.legible(importer)
        if unread and not statements:  # its imports still parse, each on its own
            statements = [each for line in _IMPORT.findall(text) for each in parse("", line).statements]
        found = (self.repository.module(name, importer, level) for each in statements for name, level in _imports(each))
        if is_caller := "%run" in text or path in found:
            self._statements(importer)
        return is_caller

    def _visit(self, paths: Sequence[str]) -> None:
        if self._visiting < 3:
            self._visiting += 1
            for path in paths[:MAX_CALLERS]:
                if path not in self._runs:
                    self._start(path)
                    if not re.search(TRIGGERS, self.repository.files.legible(path)):
                        self._guess(path)
            self._visiting -= 1


@dataclass(frozen=True)
class Trace:
    """One run of a job. `files` are all that it took in, and `called` the names of the functions and classes it ran.

    `failure` says why it may have stopped short. `scoring` are the writes of an ML model's predictions. It
    `picks_files` if another run might open other SQL or settings.
    """

    events: Events = field(default_factory=Events)
    files: frozenset[str] = frozenset()
    called: frozenset[str] = frozenset()
    failure: str | None = None
    picks_files: bool = False
    scoring: frozenset[Site] = frozenset()


def trace_job(
    repository: Codebase, path: str, entries: Callable[[frozenset[str]], Collection[str]], unknown: Container[str] = ()
) -> Trace:
    """Run it as a script. Given what that has called, `entries` names the functions to call besides.

    The `unknown` settings are not taken to have their defaults.
    """
    from downwind.python.translator import Translator  # which ML code has no need of

    trace = _JobTracer(repository, Translator, unknown).trace(path, entries)
    if not (trace.events.predictions and trace.events.writes):
        return trace
    writes = _JobTracer(repository, Interpreter, unknown).trace(path, entries).events.writes  # as ML code
    return replace(trace, scoring=frozenset(write.site for write in writes if write.predictions))


class _JobTracer(Tracer):
    """A job stands alone: a file that it reads is a table, whichever script wrote that."""

    def __init__(self, repository: Codebase, interpreter: type[Interpreter], unknown: Container[str]) -> None:
        super().__init__(repository, unknown)
        self.interpreter = interpreter

    def trace(self, path: str, entries: Callable[[frozenset[str]], Collection[str]]) -> Trace:
        self._start(path)
        if wanted := entries(self._called(path)):
            self._guess(path, lambda each: not _names(each).isdisjoint(wanted))
        runs = self._runs[path]
        for run in runs:
            self.events.extend(run.events)
        for each in sorted({each for run in runs for each in run.included}):
            self._statements(each)
        if self._failed or self._failed_guesses or len(runs[0].choices) > MAX_VARIANTS:
            self._unread.setdefault(path, UnreadFile(path, "is too involved to follow"))
        files = frozenset(each for run in runs for each in (*run.included, *run.opened))
        failure = next((f"{each.path} {each.reason}" for each in self._unread.values()), None)
        return Trace(self.events, files, self._called(path), failure, any(run.picks_files for run in runs))

    def _called(self, path: str) -> frozenset[str]:
        runs = self._runs[path]
        values = (each for run in runs for module in run.modules.values() for each in module.names.values())
        classes = (
            each for each in values if isinstance(each, Class) and not self.shared.called.isdisjoint(each.node.body)
        )
        return frozenset(getattr(node, "name", "") for node in (*self.shared.called, *(each.node for each in classes)))

    def _visit(self, paths: Sequence[str]) -> None:
        pass


def _names(definition: Func | Class) -> set[str]:
    inner = definition.attrs if isinstance(definition, Class) else ()
    return {getattr(definition.node, "name", ""), *inner}


@lru_cache(maxsize=2**12)  # a file is asked about each module that it may import
def _imports(statement: ast.stmt) -> list[tuple[str, int]]:
    found = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            found += [(alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            found += [(name, node.level) for name in (module, *(f"{module}.{a.name}".lstrip(".") for a in node.names))]
    return found


def _is_in(site: Site, path: str, node: ast.stmt | ast.expr) -> bool:
    return site.path == path and node.lineno <= site.line <= (node.end_lineno or node.lineno)


def _module_name(path: str) -> str:
    return stem(path) if stem(path) != "__init__" else posixpath.basename(posixpath.dirname(path))


def _import_spelling(path: str) -> str | None:
    name, package = _module_name(path), posixpath.basename(posixpath.dirname(path))
    if not (path.endswith(".py") and name.isidentifier()):
        return None
    if telling([name]):
        return f"(import|from) .*{name}"
    return rf"{package}(\.| import .*){name}" if package.isidentifier() else None


def _namespace(run: Interpreter) -> Namespace:
    return run.modules.get(run.script) or Namespace(run.script)


def _functions(module: Namespace) -> list[Func]:
    return [each for each in module.names.values() if isinstance(each, Func) and each.scope is module]


def _callers_first(definitions: list[Func | Class]) -> list[Func | Class]:
    used = {name for each in definitions for name in definitions_used(each.node) - {getattr(each.node, "name", "")}}
    return sorted(definitions, key=lambda each: getattr(each.node, "name", "") in used)


def _use_class(run: Interpreter, kind: Class, called: set[object], site: Site) -> None:
    """Call the methods of one instance in the order in which they are written, which is usually that of their use."""
    methods: list[Func | Class] = [each for each in kind.attrs.values() if isinstance(each, Func)]
    if all(each.node in called or each.node in run.called for each in methods):
        return
    instance = run.call(kind, [], {}, site)
    before = set(run.called)
    for method in _callers_first(methods):
        name = getattr(method.node, "name", "__")
        if not name.startswith("__") and method.node not in run.called - before:
            run.call(run.attribute(instance, name, site), [], {}, site)
