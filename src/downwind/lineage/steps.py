"""Where a difference in one column, or in a whole asset, goes next."""

from collections.abc import Collection
from typing import NamedTuple

from downwind.lineage.asset import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import By, Flow, Link, column_edges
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
                for link in (*links[node.asset], *readers[node.asset])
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
        stated = None if link.columns is None else _stated(link, column)
        read = self._queries.flows(link, column)
        if stated is None and read is None:
            return [Flow(None, "table")]
        return _distinct([*(stated or ()), *(read or ())]) or ([] if read is not None else _unexplained(link, column))


def _stated(link: Link, column: str) -> list[Flow]:
    """A struct and a field inside it differ together."""
    return [
        flow
        for name, flows in (link.columns or {}).items()
        if name == column or name.startswith(f"{column}.") or column.startswith(f"{name}.")
        for flow in flows
    ]


def _unexplained(link: Link, column: str) -> list[Flow]:
    """Column lineage is often partial. A namesake downstream that it says nothing about may well be this column."""
    namesake = link.downstream.column(column)
    if namesake not in link.downstream.columns or not link.columns:
        return []
    explained = {
        link.downstream.column(edge.target.column)
        for owner in (link.downstream, *link.via)
        for parent, edges in column_edges(owner).items()
        for edge in edges
        if edge.target and edge.target.parent in link.downstream.aspects and parent not in link.downstream.aspects
    }
    return [] if namesake in explained else [Flow(namesake, "table")]


def _distinct(flows: list[Flow]) -> list[Flow]:
    """One flow to each column: a known one before a possible one, and one with an expression if there is any."""
    best = sorted(flows, key=lambda flow: (flow.column or "", flow.by == "table", not flow.expression), reverse=True)
    return list({flow.column: flow for flow in best}.values())[::-1]
