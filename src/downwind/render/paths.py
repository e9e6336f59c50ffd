"""The few paths worth drawing, merged into one graph."""

from collections.abc import Iterable, Sequence

from downwind.render.names import Names
from downwind.report import Hop
from downwind.support.words import count

Key = tuple[str, str | None]

_LONGEST = 12


def shortened(path: Sequence[Hop]) -> Sequence[Hop]:
    """A very long path, with one hop that stands for its middle."""
    if len(path) <= _LONGEST:
        return path
    start, end = path[: _LONGEST // 2], path[-(_LONGEST // 2 - 1) :]
    name = f"({count(len(path) - len(start) - len(end), 'more hop')})"
    return (*start, Hop(urn=f"{start[-1].urn} {end[0].urn}", name=name, type="", by="column"), *end)


class Graph:
    """A node is an asset, or one of its columns. Everything keeps the order in which it was first seen."""

    def __init__(self, paths: Iterable[Sequence[Hop]], names: Names, *, by_column: bool = True) -> None:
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
