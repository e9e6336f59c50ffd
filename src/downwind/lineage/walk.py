"""The breadth-first walk from a cause to everything downstream of it, column by column where that is known.

downwind walks downstream one level at a time. It skips entities that are marked as deleted, and it stops when it comes
round a cycle. If it reaches `max_hops` with more to see, the report has a gap. So it has where a path ends at a deleted
dbt model whose warehouse table is still read.

Sometimes one column changes, and all that is known of the next table is that it reads this one. It might not use that
column. The report then says that the table may be affected, and the JSON has `certain: false`. The severity is the
same, because not knowing does not make a change safe.

DataHub's column lineage leaves out filters and joins, so downwind also reads the SQL that the catalog holds for a view,
a query or a job. If that SQL cannot be parsed, any column that it mentions may reach the table. When the column lineage
says nothing about a downstream column, a changed column of the same name may reach it. The other such columns are taken
to be unaffected, since most are counts and constants, and a note names them.

A report shows up to three paths to each asset, with certain paths first and then the shortest. `path_count` says how
many there are in all, leaving out those that go round a cycle. A training run appears in a path, but it is not an
impact.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from downwind.lineage.assets import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import ANY_COLUMN, By, ColumnEdge, Flow, Link, column_edges, overlap, own_derivations
from downwind.lineage.ml.joins import is_key
from downwind.lineage.queries import Queries
from downwind.lineage.sources import LinkSource
from downwind.support.graphs import reachable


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


class Untraced(NamedTuple):
    """A table that is left out on the word of its column lineage, and its columns which that does not cover."""

    table: Asset
    columns: tuple[str, ...]


class Stepper:
    """Answers for a whole level of a walk at once, by the links of every source but the one in `without`."""

    def __init__(self, graph: Graph, causes: Collection[Position] = (), without: LinkSource | None = None) -> None:
        self._graph, self._causes, self._without = graph, set(causes), without
        self._queries = Queries(graph.assets)

    def __call__(self, positions: Collection[Position]) -> dict[Position, list[Step | Untraced]]:
        columns = self._columns_of(positions)
        links = self._graph.downstream(columns, self._without)
        readers = self._graph.column_readers(columns, links)
        self._queries.prefetch([link for asset in {at.asset for at in positions if at.column} for link in links[asset]])
        return {
            at: [
                flow
                if isinstance(flow, Untraced)
                else Step(Position(link.downstream, flow.column), flow.by, flow.expression, link)
                for link in (*links[at.asset], *readers[at.asset], *(own_derivations(at.asset) if at.column else ()))
                for flow in self._flows(link, at.column)
            ]
            for at in positions
        }

    def _columns_of(self, positions: Collection[Position]) -> dict[Asset, list[str]]:
        """Asking a server about every column of a whole table is dear, so that is done only at a cause."""
        columns: dict[Asset, list[str]] = {}
        for at in positions:
            wanted = [at.column] if at.column else at.asset.columns if at in self._causes else ()
            columns.setdefault(at.asset, []).extend(wanted)
        return columns

    def _flows(self, link: Link, column: str | None) -> Sequence[Flow | Untraced]:
        if column is None or link.upstream.type != "dataset":
            return [Flow(None, "table" if link.upstream.type == "dataset" else "direct")]
        columns = (link.columns or {}).items()
        wildcard = None if column in link.excluded else ANY_COLUMN
        stated = [flow for name, flows in columns if name == wildcard or overlap(name, column) for flow in flows]
        if link.is_traced or link.upstream is link.downstream:
            return _distinct(stated)
        read = self._queries.flows(link, column)
        if read is None and link.columns is None:
            return [Flow(None, "table")]
        return _distinct([*stated, *(read or ())]) or ([] if read is not None else self._unexplained(link, column))

    def _unexplained(self, link: Link, column: str) -> Sequence[Flow | Untraced]:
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
        if self._may_join_on(link, column):
            return [Flow(None, "table")]
        return [Untraced(table, tuple(sorted(unknown)))] if unknown else []

    def _may_join_on(self, link: Link, column: str) -> bool:
        """Column lineage leaves out join keys. This looks like one if another input of the same table has it too."""
        if not is_key(column):
            return False
        inputs = self._graph.assets.live(
            urn for owner in (link.downstream, *link.via) for urn in owner.neighbours("upstream")
        )
        others = (other for other in inputs if other not in (link.upstream, link.downstream))
        return any(other.column(column) in other.columns for other in others)


def _is_copy(edge: ColumnEdge, table: Asset) -> bool:
    """From a column of one sibling to the same column of another."""
    same = edge.target is not None and table.column(edge.source.column) == table.column(edge.target.column)
    return same and edge.source.parent in table.aspects


def _distinct(flows: list[Flow]) -> list[Flow]:
    """One flow to each column: a known one before a possible one, and one with an expression if there is any."""
    best = sorted(flows, key=lambda flow: (flow.column or "", flow.by == "table", not flow.expression), reverse=True)
    return list({flow.column: flow for flow in best}.values())[::-1]


Steps = Callable[[Collection[Position]], Mapping[Position, Sequence[Step | Untraced]]]


class Arrival(NamedTuple):
    source: Position
    step: Step


class Walk(Struct):
    """Every way into every position that was reached, in the order reached. The paths are what can be read off it.

    `cut_short` are the assets at which the hop cap stopped it with more to see.
    """

    starts: Collection[Position]
    arrivals: dict[Position, list[Arrival]]
    cut_short: set[Asset] = field(default_factory=set)
    untraced: set[Untraced] = field(default_factory=set)


def walk(starts: Iterable[Position], steps: Steps, max_hops: int) -> Walk:
    """Past a model's predictions a change is followed by whole tables, so a mention there is a guess on a guess."""
    starts = list(starts)
    done = _breadth_first(starts, steps, max_hops)
    arrivals = [arrival for each in done.arrivals.values() for arrival in each]
    if not (guessed := {source for source, step in arrivals if _is_mention(step)}):
        return done
    onward: dict[Position, list[Position]] = {}
    for source, step in (each for each in arrivals if each.source.asset.type != "mlModel"):
        onward.setdefault(source, []).append(step.target)
    predicted = (step.target for source, step in arrivals if source.asset.type == "mlModel")
    far = guessed.difference(reachable(starts, lambda at: onward.get(at, ())), predicted)

    def surer(level: Collection[Position]) -> dict[Position, list[Step | Untraced]]:
        return {at: [it for it in its if not (at in far and _is_mention(it))] for at, its in steps(level).items()}

    return _breadth_first(starts, surer, max_hops) if far else done


def _is_mention(step: Step | Untraced) -> bool:
    return isinstance(step, Step) and step.link is not None and step.link.is_mention


def _breadth_first(starts: Iterable[Position], steps: Steps, max_hops: int) -> Walk:
    hops = dict.fromkeys(starts, 0)
    done = Walk(frozenset(hops), {position: [] for position in hops})
    level = list(hops)
    while level:
        onward, level = steps(level), []
        for position, its_steps in onward.items():
            for step in its_steps:
                if isinstance(step, Untraced):
                    done.untraced.add(step)
                    continue
                if step.target not in hops:
                    # The cap bounds work on the catalog; a project's own steps are already known.
                    distance = hops[position] + (step.link is not None)
                    if distance > max_hops:
                        done.cut_short.add(position.asset)
                        continue
                    hops[step.target] = distance
                    done.arrivals[step.target] = []
                    level.append(step.target)
                done.arrivals[step.target].append(Arrival(position, step))
    return done
