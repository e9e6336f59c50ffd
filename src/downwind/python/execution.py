"""The state of one imagined run of a script, which is all that a library sees of the interpreter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar, cast

from msgspec import Struct, field

from downwind.python.events import CodePlace, Events
from downwind.python.source.codebase import Codebase
from downwind.python.values.basic import HOLE, Namespace, Text, Value, digest_of, hashed, known, settable, walk
from downwind.python.values.frames import Frame
from downwind.python.values.merging import merged
from downwind.repository.sites import Site

MAX_EFFORT = 60_000  # expressions, from one starting point


class ExhaustedError(Exception):
    """The code is too long-winded to follow further."""


State = TypeVar("State")


class Step(Struct):
    """A function in the graph of an orchestrator, which passes data between steps by name."""

    outputs: list[str]
    run: Callable[[], Value]


class Shared(Struct):
    """What the runs of one repository share. `visit` runs some more of its files."""

    repository: Codebase
    visit: Callable[[Sequence[str]], None]
    unknown: Container[str] = ()  # the settings that are not taken to have their defaults
    written: dict[str, dict[str, Value]] = field(default_factory=dict)  # by the name of the file, then of its writer
    lakes: set[str] = field(default_factory=set)  # the paths that Spark writes, which are tables of their own
    called: set[object] = field(default_factory=set)  # the syntax of each function that has been followed


class Execution(ABC):
    translates = False  # frames into SQL

    def __init__(self, shared: Shared, script: str, choice: int = 0) -> None:
        self.shared = shared
        self.repository = shared.repository
        self.script = script
        self.choice = choice
        self.choices: Sequence[str] = ()  # the settings files that the script might be given
        self.events = Events()
        self.stack: list[Namespace] = []
        self.conditions: list[str] = []  # the digests of the tests and loops that the current statement is under
        self.doubts = 0  # how many of those may keep it from running
        self.guards: list[str] = []  # the digests of those
        self.approximations: set[str] = set()
        self.deferred: list[Callable[[], object]] = []  # what a framework calls once the script has ended
        self.tested: list[Frame] = []  # the data that has decided a branch
        self.steps: dict[str, Step] = {}  # by output
        self.helpers: dict[str, None] = {}  # other scripts that prepare its data
        self.handed_over: set[str] = set()  # the paths by which they do
        self.opened: dict[str, None] = {}  # files of SQL and settings
        self.picks_files = False  # which of those it opens is up to its run
        self.foreign: set[str] = set()  # imported packages that are neither in the repository nor known
        self.included: set[str] = set()  # the script, and each module or notebook that it needed
        self.results: dict[str, Value] = {}  # of steps
        self._states: dict[type, object] = {}
        self.step: str | None = None
        self.node: str | None = None
        self.guessing = False
        self.effort = 0  # in expressions, or in what takes as long
        self.max_effort = MAX_EFFORT

    @property
    def control(self) -> str:
        """A digest of the tests that may keep the current statement from running. Empty if there is none."""
        return hashed(*self.guards) if self.guards else ""

    def setting(self, name: Value, default: Value | None) -> Value:
        """A value that the code is given by name where it runs, such as a widget or a variable of the environment."""
        key = known(name) or digest_of(name)
        self.events.settings.append(key)
        return Text(HOLE, holes=digest_of(key, default)) if key in self.shared.unknown else settable(default, key)

    def state(self, kind: type[State]) -> State:
        """What a library keeps for the length of this run, in a class of its own."""
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(State, self._states[kind])

    @abstractmethod
    def call(self, callee: Value, args: Sequence[Value], kwargs: dict[str, Value], site: Site) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str, site: Site) -> Value: ...

    @abstractmethod
    def module(self, path: str) -> Namespace: ...

    @abstractmethod
    def include(self, path: str, scope: Namespace) -> None:
        """Run a file among the variables of another."""

    def spend(self, effort: int) -> None:
        self.effort += effort
        if self.effort > self.max_effort:
            raise ExhaustedError

    def meaning(self, *values: Value) -> tuple[str, list[Frame]]:
        """A digest of some values and of all the code that they are, and the frames that this code uses."""
        return digest_of(*values), []

    def approximated(self, *digests: str) -> None:
        """Something was not followed exactly, and may bear on any later write. So an edit to it changes them all."""
        self.approximations.add(hashed(*digests))

    def assumptions(self) -> set[str]:
        """What decides a write here, besides its rows."""
        return self.approximations | set(self.guards)

    def place(self, site: Site) -> CodePlace:
        files = dict.fromkeys([self.script, *(scope.path for scope in self.stack), site.path])
        functions = [scope.function for scope in self.stack if scope.function]
        names = [name for each in functions for name in (each.owner.node.name if each.owner else "", each.name) if name]
        given = (*self.opened,), (*self.events.settings,)
        return CodePlace(site, tuple(files), tuple(names), self.step, self.node, self.guessing, *given)

    def choose(self, paths: Sequence[str]) -> str | None:
        """One of the files that the script might be given. It is run once for each of the first such list."""
        if len(paths) > 1 and self.choices in ((), paths):
            self.choices = paths
            return paths[self.choice % len(paths)]
        return paths[0] if len(paths) == 1 else None

    def settings(self, path: str) -> Value:
        self.opened[path] = None
        return self.repository.settings(path)

    def update(self, frame: Frame, changed: Frame) -> None:
        """Change a frame in place. Under a test that is not known, or after a return under one, it may stay."""
        returns = [scope.digest for scope in self.stack if scope.digest and frame in walk(scope.given)]
        is_sure = not (self.doubts or returns)
        result = changed if is_sure else merged([frame.copy(), changed], hashed(*self.conditions, *returns))
        if isinstance(result, Frame):
            frame.become(result)

    @contextmanager
    def under(self, condition: str, doubt: bool = True) -> Iterator[None]:
        self.conditions.append(condition)
        self.doubts += doubt
        self.guards += [condition] * doubt
        try:
            yield
        finally:
            self.conditions.pop()
            self.doubts -= doubt
            del self.guards[len(self.guards) - doubt :]
