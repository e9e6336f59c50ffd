"""The few paths worth drawing, merged into one graph."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec.structs import replace

from downwind.render.content.names import DisplayNames
from downwind.report import Hop, Impact
from downwind.support.words import count

Key = tuple[str, str | None]

_LONGEST = 12


def clarified(path: Sequence[Hop]) -> Sequence[Hop]:
    """The path with `table` kept only for links in doubt: when a whole table is hit, no column is in question."""
    onward = (
        replace(hop, by="direct") if hop.by == "table" and not previous.column else hop
        for previous, hop in pairwise(path)
    )
    return (*path[:1], *onward)


def shortened(path: Sequence[Hop]) -> Sequence[Hop]:
    """The clarified path. In a very long one, a single hop stands for the middle."""
    path = clarified(path)
    if len(path) <= _LONGEST:
        return path
    start, end = path[: _LONGEST // 2], path[-(_LONGEST // 2 - 1) :]
    name = f"({count(len(path) - len(start) - len(end), 'more hop')})"
    return (*start, Hop(urn=f"{start[-1].urn} {end[0].urn}", name=name, type="", by="column"), *end)


def best_paths(impacts: Sequence[Impact], most_steps: int) -> list[Sequence[Hop]]:
    """Paths to these assets, with few distinct steps in all."""
    firsts = (impact.paths[0] for impact in impacts if impact.paths)
    chosen: list[Sequence[Hop]] = []
    steps: set[tuple[Key, Key]] = set()
    for path in map(shortened, firsts):
        with_it = steps.union(pairwise((hop.urn, hop.column) for hop in path))
        if len(with_it) <= most_steps or not chosen:
            chosen.append(path)
            steps = with_it
    return chosen


class PathGraph:
    """A node is an asset, or one of its columns. Everything keeps the order in which it was first seen."""

    def __init__(self, paths: Iterable[Sequence[Hop]], names: DisplayNames, *, by_column: bool = True) -> None:
        self.nodes: dict[Key, Hop] = {}
        self.roots: dict[Key, Hop] = {}
        self.children: dict[Key, dict[Key, Hop]] = {}
        for path in paths:
            previous = None
            for hop in path:
                key = (names.identity(hop.urn), hop.column if by_column else None)
                self.nodes.setdefault(key, hop)
                self.children.setdefault(key, {})
                if previous is None:
                    self.roots.setdefault(key, hop)
                elif previous != key:  # a step to a sibling stays on the same asset
                    self.children[previous].setdefault(key, hop)
                previous = key
