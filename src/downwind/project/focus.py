"""Keeps a question to the tables that it can reach, in the parts whose tables are costly to find."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import starmap

from downwind.project.graph import ProjectGraph
from downwind.project.parts import Part
from downwind.support.graphs import reachable


def focus_on(identifiers: Collection[str], parts: Sequence[Part]) -> None:
    """For a question about what lies downstream of the tables whose names end so, in the repository or outside it."""

    def starts(graph: ProjectGraph) -> Iterator[str]:
        for identifier in identifiers:
            yield from graph.called(identifier)
            for label, member in graph.members.items():
                yield from (graph.name_of(label, name) for name in member.mentioning(identifier))

    _focus(parts, lambda graph: reachable(sorted(starts(graph)), graph.readers))


def focus_on_change(base: ProjectGraph, head: ProjectGraph, parts: Sequence[Part]) -> None:
    """On the edited tables and their readers, with a frontier to go on from there, or else on all that they lead to."""
    if any(part.focus for part in parts):
        head.frontier = _Frontier(base, head, parts)
        # The edits to a part that is not reviewed count if they lie downstream, however far.
        if any(part.revisions.edited and not part.is_reviewed for part in parts):
            head.frontier.abandon()


class _Frontier:
    """It cannot advance to a table that another part names, since that would change how the parts are joined."""

    def __init__(self, base: ProjectGraph, head: ProjectGraph, parts: Sequence[Part]) -> None:
        self._base, self._head, self._parts = base, head, parts
        self._costly = {part.label for part in parts if part.focus}
        self._near = _focus(parts, lambda graph: _with_readers(self._edited(graph), graph))
        self._found = [(part.label, name) for part in parts if part.focus for name in sorted(part.revisions.edited)]

    def readers(self, name: str) -> Collection[str]:
        found = filter(None, map(self._head.table, starmap(self._head.name_of, self._found)))
        costly = (table.name for table in found if name in table.reads)
        return [*self._head.readers(name, outside=self._costly), *costly]

    def advance(self, names: Collection[str]) -> bool:
        places = list(map(self._head.locate, names))
        if any(place not in self._near and self._is_named_elsewhere(*place) for place in places):
            return False
        for label, name in places:
            self._base.members[label].reach([name])
            self._head.members[label].reach([name])
        self._found += places
        return True

    def abandon(self) -> None:
        _focus(self._parts, lambda graph: reachable(self._edited(graph), graph.readers))
        self._head.frontier = None
        self._head.forget_joins()
        self._base.forget_joins()

    def _edited(self, graph: ProjectGraph) -> list[str]:
        return sorted(graph.name_of(part.label, name) for part in self._parts for name in part.revisions.edited)

    def _is_named_elsewhere(self, home: str, name: str) -> bool:
        return any(
            member.called(identifier) or member.mentioning(identifier)
            for graph in (self._base, self._head)
            for identifier in graph.members[home].identifiers(name)
            for label, member in graph.members.items()
            if label != home
        )


def _with_readers(names: Collection[str], graph: ProjectGraph) -> list[str]:
    return [*names, *(reader for name in names for reader in graph.readers(name))]


def _focus(parts: Sequence[Part], find: Callable[[ProjectGraph], Iterable[str]]) -> list[tuple[str, str]]:
    """On the tables that are found in a graph with no focus. It gives those of the costly parts, with their labels."""
    if not (focuses := {part.label: part.focus for part in parts if part.focus}):
        return []
    for focus in focuses.values():
        focus(None)
    graph = ProjectGraph(parts, "head")
    found = [(label, name) for label, name in map(graph.locate, find(graph)) if label in focuses]
    for label, focus in focuses.items():
        focus([name for home, name in found if home == label])
    return found
