"""Work that many revisions of one repository share. Outside `remembering`, nothing is kept."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from operator import methodcaller
from typing import Any, TypeVar

from downwind.repository.files import Files, UnreadableError

T = TypeVar("T")

_RESULTS_KEPT = 2  # a commit's base is the head of the one before it

_memory: ContextVar[dict[object, Any] | None] = ContextVar("memory", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Inside, the repository and the settings are taken not to change. It may be nested."""
    outer = _memory.get()
    before = _memory.set({} if outer is None else outer)
    try:
        yield
    finally:
        _memory.reset(before)


def kept(key: object, make: Callable[[], T]) -> T:
    """One for each key while `remembering`, and otherwise a new one."""
    if (memory := _memory.get()) is None:
        return make()
    if key not in memory:
        memory[key] = make()
    found: T = memory[key]
    return found


def recent(work: Callable[..., T], *arguments: object) -> T:
    """For what is too large to keep for every revision. It is made anew unless one of the last calls was equal."""
    results = kept((recent, work), lambda: deque[tuple[object, T]](maxlen=_RESULTS_KEPT))
    for given, result in results:
        if given == arguments:
            return result
    results.appendleft((arguments, result := work(*arguments)))
    return result


def derived(key: object, files: Files, work: Callable[[Files], T]) -> T:
    """The result for an earlier revision, if this one gives the same answer to all that `work` asked of that."""
    if _memory.get() is None:
        return work(files)
    results = kept(key, lambda: deque[tuple[_Watched, T]](maxlen=_RESULTS_KEPT))
    for watched, result in results:
        if watched.agrees_with(files):
            return result
    watched = _Watched(files)
    results.appendleft((watched, result := work(watched)))
    return result


class _Watched(Files):
    """Notes each question and its answer. Reading ahead asks nothing."""

    def __init__(self, files: Files) -> None:
        super().__init__(files.prefix)
        self._files = files
        self._answers: dict[tuple[Any, ...], object] = {}
        self._read: set[str] = set()

    def agrees_with(self, files: Files) -> bool:
        return all(files.is_as_in(self._files, path) for path in self._read) and all(
            methodcaller(*question)(files) == answer for question, answer in self._answers.items()
        )

    def _asked(self, *question: Any) -> Any:
        self._answers[question] = answer = methodcaller(*question)(self._files)
        return answer

    def preload(self, paths: Iterable[str]) -> None:
        self._files.preload(paths)

    def start_matching(self, suffixes: tuple[str, ...], expression: str) -> None:
        self._files.start_matching(suffixes, expression)

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        self._read.update(paths)
        return self._files._load(paths)

    def text(self, path: str) -> str | None:
        self._read.add(path)
        return self._files.text(path)

    def has(self, path: str) -> bool:
        return bool(self._asked("has", path))

    def content(self, path: str, limit: int) -> bytes | None:
        self._read.add(path)
        return self._files.content(path, limit)

    def under(self, folder: str) -> list[str]:
        return list(self._asked("under", folder))

    def matching(self, suffixes: tuple[str, ...], expression: str) -> list[str]:
        return list(self._asked("matching", suffixes, expression))

    def hidden_folders(self) -> list[str]:
        return list(self._asked("hidden_folders"))

    def submodules_in(self, folder: str) -> list[str]:
        return list(self._asked("submodules_in", folder))

    def submodule(self, path: str) -> Files | None:
        self._read.add(path)  # its entry is the commit that is pinned
        return self._files.submodule(path)
