"""When each write of a run takes place, relative to the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from downwind.support.graphs import reachable


@dataclass(eq=False)
class Dag:
    """It `is_whole` while every dependency that the code states between its tasks has been understood."""

    is_whole: bool = True


@dataclass(eq=False)
class Task:
    """Code that runs from top to bottom: a script, a function that something outside calls, or a task of a DAG."""

    dag: Dag | None = None
    upstream: list[Task] = field(default_factory=list)

    def waits_for(self, other: Task) -> bool:
        return other in reachable(self.upstream, lambda task: task.upstream)


@dataclass(eq=False)
class Turn:
    """One write's place in its task. It `is_pending` if it only counts after a commit, and none has come."""

    task: Task = field(default_factory=Task)
    at: int = 0
    is_pending: bool = False
    guards: frozenset[str] = frozenset()

    def may_precede(self, other: Turn) -> bool:
        """Whether it is seen to come first, or to race with the other."""
        if self.task is other.task:
            return self.at < other.at
        if self.task.waits_for(other.task):
            return False
        dag = self.task.dag
        return other.task.waits_for(self.task) or bool(dag and dag is other.task.dag and dag.is_whole)


@dataclass
class Order:
    """The state of one run."""

    task: Task = field(default_factory=Task)
    dag: Dag | None = None
    turns: list[Turn] = field(default_factory=list)
    commits: list[frozenset[str]] = field(default_factory=list)  # the guards of each

    def __post_init__(self) -> None:
        self._script = self.task

    @property
    def is_script_writing(self) -> bool:
        """Whether to run the file is enough to have something written."""
        return any(turn.task is self._script for turn in self.turns)

    @contextmanager
    def within(self, task: Task) -> Iterator[None]:
        outer, self.task = self.task, task
        try:
            yield
        finally:
            self.task = outer

    def turn(self, guards: Iterable[str], *, is_pending: bool) -> Turn:
        self.turns.append(Turn(self.task, len(self.turns), is_pending, frozenset(guards)))
        return self.turns[-1]

    def commit(self, guards: Iterable[str], until: int | None = None) -> None:
        """Commits the turns before `until`. A commit under a test that the write is not under may not happen."""
        self.commits.append(frozenset(guards))
        for turn in self.turns[:until]:
            turn.is_pending &= not (turn.task is self.task and turn.guards >= self.commits[-1])
