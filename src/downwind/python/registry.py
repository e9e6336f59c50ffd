"""Where each module of `libraries` says which calls it knows, by patterns of their dotted paths.

`os.getenv` is that path alone, and `.fit` is any that ends so. A `*` stands for part of a name, and `.*.` for any
number of names. The pattern that spells out the most is asked first, and a handler that returns None passes the call
on. No two handlers share a pattern, so the order in which the modules load decides nothing.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from downwind.python.execution import Execution
from downwind.python.values.basic import Call, Func, Opaque, Text, Value
from downwind.python.values.frames import Frame
from downwind.repository.sites import Site

Handler = TypeVar("Handler")


class Inputs(NamedTuple):
    """The columns that an estimator takes from the frame that it is given. With no `features`, it takes all."""

    features: list[Text] | None
    label: list[Text]


class Registry(Generic[Handler]):
    """`on` is the kind of data whose method it is, such as `Frame`. Without it, the receiver is anything else."""

    def __init__(self) -> None:
        self._handlers: dict[tuple[str, type[Value] | None], Handler] = {}
        self._by_name: dict[str, list[tuple[str, type[Value] | None]]] = {}
        self._found: dict[tuple[str, type[Value] | None], list[Handler]] = {}

    def __call__(self, patterns: str, on: type[Value] | None = None) -> Callable[[Handler], Handler]:
        return lambda handler: self.add(handler, patterns, on)

    def add(self, handler: Handler, patterns: str, on: type[Value] | None = None) -> Handler:
        for pattern in patterns.split():
            if (pattern, on) in self._handlers:
                raise ValueError(f"Two libraries claim {pattern}. Give one of them a longer pattern.")
            self._handlers[pattern, on] = handler
            name = pattern.rpartition(".")[2]
            self._by_name.setdefault("*" if "*" in name else name, []).append((pattern, on))
        self._found.clear()
        return handler

    def matching(self, path: str, on: type[Value] | None = None) -> list[Handler]:
        if (path, on) not in self._found:
            self._found[path, on] = self._matching(path, on)
        return self._found[path, on]

    def _matching(self, path: str, on: type[Value] | None) -> list[Handler]:
        likely = (*self._by_name.get(path.rpartition(".")[2], ()), *self._by_name.get("*", ()))
        fitting = [pattern for pattern, kind in likely if kind is on and _expression(pattern).fullmatch(path)]
        fitting.sort(key=lambda pattern: (-len(re.sub(r"[*.]", "", pattern)), pattern))
        return [self._handlers[pattern, on] for pattern in fitting]


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    any_names = r"(?:.*\.)?"
    parts = [re.escape(part).replace(r"\*", "[^.]*") for part in pattern.removeprefix(".").split(".*.")]
    return re.compile(any_names * pattern.startswith(".") + rf"\.{any_names}".join(parts))


# What a call gives.
calls = Registry[Callable[[Execution, Call], Value | None]]()
# What a call gives in a run that translates, which asks these first.
translations = Registry[Callable[[Execution, Call], Value | None]]()
# The handlers of `calls` that write a table, so that code which makes such a call is a job.
storing: set[object] = set()


def stores(handler: Handler) -> Handler:
    storing.add(handler)
    return handler


# The names that `import *` takes from a module.
exports: dict[str, Iterable[str]] = {}
# What an attribute of something from outside is, given its name and where it is read.
attributes = Registry[Callable[[Execution, str, Site], Value]]()
# What a decorator does with a function that is being defined.
decorators = Registry[Callable[[Execution, Func, Opaque], None]]()
# How a framework starts a script's function of this name.
entry_points = Registry[Callable[[Execution, Func], None]]()
# Which columns an estimator of this class takes, given those that its settings name.
inputs = Registry[Callable[[Opaque, Frame, Inputs], Inputs]]()
# A file of the same name does not shadow these, and none of them changes a frame behind its caller's back.
packages: set[str] = set()
