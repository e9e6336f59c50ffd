"""Reachability and order, for graphs that are given by a function or a mapping."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

T = TypeVar("T")


def closure(starts: Iterable[T], beyond: Callable[[list[T]], Iterable[T]]) -> list[T]:
    """The starts and all that they lead to, nearest first. `beyond` is given a whole level, so that it can batch."""
    found = dict.fromkeys(starts)
    level = list(found)
    while level:
        level = [item for item in dict.fromkeys(beyond(level)) if item not in found]
        found |= dict.fromkeys(level)
    return list(found)


def reachable(starts: Iterable[T], after: Callable[[T], Iterable[T]]) -> list[T]:
    """`closure`, where one item at a time is asked about."""
    return closure(starts, lambda level: (following for item in level for following in after(item)))


def inverted(successors: Mapping[T, Iterable[T]]) -> dict[T, list[T]]:
    """What leads to each item."""
    predecessors: dict[T, list[T]] = {item: [] for item in successors}
    for item, following in successors.items():
        for successor in following:
            predecessors.setdefault(successor, []).append(item)
    return predecessors


def cycle_in(successors: Mapping[T, Iterable[T]]) -> list[T]:
    """One cycle, if there is any: each item leads to the next, and the last is the first."""
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def levels(successors: Mapping[T, Iterable[T]]) -> Iterator[tuple[T, ...]]:
    """Each item after all that lead to it. Those in a cycle, and all that a cycle leads to, are in no level."""
    order: TopologicalSorter[T] = TopologicalSorter()
    for item, following in successors.items():
        order.add(item)
        for successor in following:
            order.add(successor, item)
    with suppress(CycleError):
        order.prepare()
    while level := order.get_ready():
        yield level
        order.done(*level)
