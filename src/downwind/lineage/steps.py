"""Where a difference in one column, or in a whole asset, goes next."""

from collections.abc import Collection
from typing import NamedTuple

from downwind.lineage.asset import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import ANY_COLUMN, By, ColumnEdge, Flow, Link, column_edges, overlap, own_derivations
from downwind.lineage.queries import Queries


class Node(NamedTuple):
    """A column of an asset, spelled as `asset.column` gives it; or with None, the whole asset."""

    asset: Asset
    column: str | None = None


class Step(NamedTuple):
    """`link` is None for a step that is known from a project's own SQL."""

    target: Node
    by: By
    expression: str | None = None
    link: Link | None = None


class Stepper:
    """Answers for a whole level of a walk at once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._queries = Queries(graph.assets)
        self._at_cause = True

    def __call__(self, nodes: Collection[Node]) -> dict[Node, list[Step]]:
        columns = self._columns_of(nodes)
        links, readers = self._graph.downstream(columns), self._graph.column_readers(columns)
        self._queries.prefetch([link for asset in {n.asset for n in nodes if n.column} for link in links[asset]])
        return {
            node: [
                Step(Node(link.downstream, flow.column), flow.by, flow.expression, link)
                for link in (
                    *links[node.asset],
                    *readers[node.asset],
                    *(own_derivations(node.asset) if node.column else ()),
                )
                for flow in self._flows(link, node.column)
            ]
            for node in nodes
        }

    def _columns_of(self, nodes: Collection[Node]) -> dict[Asset, list[str]]:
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
