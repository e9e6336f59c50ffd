"""Paths as one tree, in which a hop that several share is written once."""

from collections.abc import Iterator

from downwind.render.content.names import DisplayNames
from downwind.render.content.paths import Key, PathGraph, best_paths
from downwind.render.content.wording import headliners, hop_sql, is_model, kind, link_note, path_total
from downwind.render.terminal.page import Row, Span, span
from downwind.report import Hop, Impact

_ASSETS = 4
_MOST_STEPS = 10
_SQL = 160


def path_rows(impacts: list[Impact], names: DisplayNames) -> list[Row]:
    """The shortest paths to the first few of these assets."""
    featured, _ = headliners(impacts, _ASSETS)
    graph = PathGraph(best_paths(featured, _MOST_STEPS), names)
    tree = _Tree(graph, names, {impact.urn: impact for impact in featured})
    return [row for key, hop in graph.roots.items() for row in tree.rows(key, hop, "", "")]


class _Tree:
    def __init__(self, graph: PathGraph, names: DisplayNames, ends: dict[str, Impact]) -> None:
        self._graph = graph
        self._names = names
        self._ends = ends
        self._written: set[Key] = set()

    def rows(self, key: Key, hop: Hop, branch: str, rail: str) -> Iterator[Row]:
        """`branch` leads to this hop, and `rail` runs beside what is under it. Only a fork indents."""
        again = key in self._written
        self._written.add(key)
        yield Row(self._describe(key, hop, again), [Span(branch, "dim")], rail + "    ")
        children = [] if again else list(self._graph.children[key].items())
        for number, (child, step) in enumerate(children, 1):
            if len(children) == 1:
                yield from self.rows(child, step, rail + "→ ", rail)
            elif number < len(children):
                yield from self.rows(child, step, rail + "├→ ", rail + "│  ")
            else:
                yield from self.rows(child, step, rail + "└→ ", rail + "   ")

    def _describe(self, key: Key, hop: Hop, again: bool) -> list[Span]:
        end = self._ends.get(key[0])
        pieces = [span(self._names.of_hop(hop), "bold" if end and is_model(end) else "", limit=200)]
        is_repeat = again and hop == self._graph.nodes[key]
        if hop_sql(hop) and not is_repeat:
            pieces += [Span(" = " if hop.column else ": ", "dim"), span(hop_sql(hop), "sql", limit=_SQL)]
        notes = (
            "" if again or end or hop.type in ("dataset", "") or kind(hop.type) in hop.name else kind(hop.type),
            "" if is_repeat else link_note(hop),
            "as above" if again else path_total(end) if end and end.path_count > 1 else "",
        )
        if any(notes):
            pieces += [Span(" "), span(f"({'; '.join(filter(None, notes))})", "dim", limit=300)]
        return pieces
