"""The breadth-first walk from a cause to everything downstream of it, column by column where that is known."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from downwind.lineage.assets import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import ANY_COLUMN, By, ColumnEdge, Flow, Link, column_edges, overlap, own_derivations
from downwind.lineage.queries import Queries


class Position(NamedTuple):
    """A column of an asset, spelled as `asset.column` gives it; or with None, the whole asset."""

    asset: Asset
    column: str | None = None


class Step(NamedTuple):
    """`link` is None for a step that is known from a project's own SQL."""

    target: Position
    by: By
    expression: str | None = None
    link: Link | None = None


class Stepper:
    """Answers for a whole level of a walk at once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._queries = Queries(graph.assets)
        self._at_cause = True

    def __call__(self, nodes: Collection[Position]) -> dict[Position, list[Step]]:
        columns = self._columns_of(nodes)
        links, readers = self._graph.downstream(columns), self._graph.column_readers(columns)
        self._queries.prefetch([link for asset in {n.asset for n in nodes if n.column} for link in links[asset]])
        return {
            node: [
                Step(Position(link.downstream, flow.column), flow.by, flow.expression, link)
                for link in (
                    *links[node.asset],
                    *readers[node.asset],
                    *(own_derivations(node.asset) if node.column else ()),
                )
                for flow in self._flows(link, node.column)
            ]
            for node in nodes
        }

    def _columns_of(self, nodes: Collection[Position]) -> dict[Asset, list[str]]:
        """Asking a server about every column of a whole table is dear, so that is done only where a walk starts."""
        columns: dict[Asset, list[str]] = {}
        for asset, column in nodes:
            columns.setdefault(asset, []).extend([column] if column else asset.columns if self._at_cause else ())
        self._at_cause = False
        return columns

    def _flows(self, link: Link, column: str | None) -> list[Flow]:
        if column is None or link.upstream.type != "dataset":
            return [Flow(None, "table" if link.upstream.type == "dataset" else "direct")]
        columns = (link.columns or {}).items()
        wildcard = None if column in link.excluded else ANY_COLUMN
        stated = [flow for name, flows in columns if name == wildcard or overlap(name, column) for flow in flows]
        if link.upstream is link.downstream:
            return _distinct(stated)
        read = self._queries.flows(link, column)
        if read is None and link.columns is None:
            return [Flow(None, "table")]
        return _distinct([*stated, *(read or ())]) or ([] if read is not None else self._unexplained(link, column))

    def _unexplained(self, link: Link, column: str) -> list[Flow]:
        """Column lineage is often partial. A namesake downstream that it says nothing about may well be this column.

        So may any other, but most are counts and constants: raising them all would be crying wolf.
        """
        table = link.downstream
        if not link.columns or table.type != "dataset":
            return []
        unknown = table.columns.keys() - {
            table.column(edge.target.column)
            for owner in (table, *link.via)
            for edges in column_edges(owner).values()
            for edge in edges
            if edge.target and edge.target.parent in table.aspects and not _is_copy(edge, table)
        }
        if table.column(column) in unknown:
            return [Flow(table.column(column), "table")]
        if unknown:
            self._graph.untraced[table] = sorted(unknown)
        return []


def _is_copy(edge: ColumnEdge, table: Asset) -> bool:
    """From a column of one sibling to the same column of another."""
    same = edge.target is not None and table.column(edge.source.column) == table.column(edge.target.column)
    return same and edge.source.parent in table.aspects


def _distinct(flows: list[Flow]) -> list[Flow]:
    """One flow to each column: a known one before a possible one, and one with an expression if there is any."""
    best = sorted(flows, key=lambda flow: (flow.column or "", flow.by == "table", not flow.expression), reverse=True)
    return list({flow.column: flow for flow in best}.values())[::-1]


Steps = Callable[[Collection[Position]], Mapping[Position, Sequence[Step]]]


class Arrival(NamedTuple):
    source: Position
    step: Step


@dataclass
class Walk:
    """Every way into every node that was reached, in the order reached. The paths are what can be read off it.

    `cut_short` are the assets at which the hop cap stopped it with more to see.
    """

    starts: Collection[Position]
    arrivals: dict[Position, list[Arrival]]
    cut_short: set[Asset] = field(default_factory=set)


def walk(starts: Iterable[Position], steps: Steps, max_hops: int) -> Walk:
    hops = dict.fromkeys(starts, 0)
    done = Walk(frozenset(hops), {node: [] for node in hops})
    level = list(hops)
    while level:
        onward, level = steps(level), []
        for node, its_steps in onward.items():
            for step in its_steps:
                if step.target not in hops:
                    # The cap bounds work on the catalog; a project's own steps are already known.
                    distance = hops[node] + (step.link is not None)
                    if distance > max_hops:
                        done.cut_short.add(node.asset)
                        continue
                    hops[step.target] = distance
                    done.arrivals[step.target] = []
                    level.append(step.target)
                done.arrivals[step.target].append(Arrival(node, step))
    return done
