"""The training rows that a model would have if a stalled table had kept up."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlglot import exp

from downwind.config.settings import ModelSettings
from downwind.errors import DownwindError, InputError
from downwind.lineage import Asset, Graph
from downwind.lineage.ml import Model
from downwind.lineage.project import ProjectLinks
from downwind.measure.models.inputs import TableInput, features_of, label_of, tables_read
from downwind.measure.models.rows import fetch, finite
from downwind.measure.tables.columns import SharedColumn, columns_of, digest_of
from downwind.measure.tables.compose import Composer, with_ctes
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.project import nearby_project
from downwind.project.nodes import Project
from downwind.support.graphs import reachable
from downwind.support.times import read_time
from downwind.support.words import listing
from downwind.warehouse import Warehouse

#: In the order of time, each with its time: the features, then the label.
TimedRows = list[tuple[datetime, tuple[Any, ...]]]

_SAMPLE_ROWS = 20_000
_COLUMN = re.compile(r"""(?:[\w"`]+\.)*[\w"`]+(?:\s+as\s+[\w"`]+)?""", re.IGNORECASE)


@dataclass(frozen=True)
class Stall:
    """`table` lacks the rows that `source` has had `since`. Rows from before `history` are not learnt from.

    `time_column` dates the rows of `table`. `sample` takes about so many rows of some `source_columns`.
    """

    table: Asset
    source: Asset
    since: datetime
    history: datetime
    now: datetime
    time_column: str
    rows_a_day: float
    warehouse: Warehouse
    source_columns: Collection[str]
    sample: Callable[[Sequence[str], int], TimedRows]


class Training(NamedTuple):
    """`features` name the values of each row. They are None unless those are just what the model takes."""

    rows: TimedRows
    features: list[str] | None = None


def training_rows(graph: Graph, model: Model, settings: ModelSettings, stall: Stall) -> Training:
    """Computed by the project's SQL where that is at hand; else taken from the source, if it has the label as it is."""
    if label_of(model) is None:
        raise InputError("Its label is not known.", _hint(model))
    reads = sorted(tables_read(graph, model), key=lambda read: not read.is_training)
    failure = None
    try:
        if project := nearby_project(graph.config):
            found = _computed(graph, project, model, settings, reads, stall)
            if found.rows:
                return found
    except DownwindError as error:
        failure = error
    try:
        return Training(_copied(graph, model, settings, reads, stall))
    except InputError as error:
        raise failure or error from None


def _computed(
    graph: Graph, project: Project, model: Model, settings: ModelSettings, reads: list[TableInput], stall: Stall
) -> Training:
    links = graph.project or ProjectLinks(project, None, graph.assets, graph.names)
    stalled = set(reachable([node.name for node in links.nodes_of(stall.table)], project.readers))

    def stored(name: str) -> tuple[str, ...] | None:
        node = project.node(name)
        return node.relation.parts if node and name not in stalled and node.materialized != "ephemeral" else None

    composer = Composer("fresh", project, stored, stall.warehouse.engine, stall.now)
    built = [(read, node) for read in reads for node in links.nodes_of(read.table) if node.name in stalled]
    for read, node in built:
        composed = composer.compose(node.name)
        warehouse = GuardedWarehouse(stall.warehouse, [composed], graph.config.measure.max_gigabytes)
        columns = columns_of(composed, warehouse)
        origins = _origins(graph, stall.table)
        own_time = stall.time_column.lower()
        times = [own_time, *(name for name in columns if origins(read.table, name)[0] == {own_time})]
        time = next((columns[name] for name in times if name in columns), None)
        features = features_of(model, settings, read, [column.name for column in columns.values()])
        wanted = [columns[name] for name in (*features.values(), label_of(model)) if name in columns]
        if time is None or label_of(model) not in columns or len(wanted) < 2:
            continue

        recent = exp.select(*(column.reference for column in (time, *wanted))).from_(composed.name)
        if time.kind == "time":
            start = exp.Literal.string(f"{stall.history:%Y-%m-%d}")
            is_typed = stall.warehouse.engine.typed_literals
            recent = recent.where(time.reference >= (exp.cast(start, "date") if is_typed else start))
        ((size,),) = warehouse.run(with_ctes(recent.select("COUNT(*)", append=False), composed)).rows
        exact = [SharedColumn(c, c).hashable(0, warehouse.dialect) for c in columns.values() if c.kind != "float"]
        drawn = fetch(warehouse, [composed], recent, digest_of(exact), _SAMPLE_ROWS / max(size, 1))
        timed = ((read_time(moment), tuple(map(finite, rest))) for _, moment, *rest in drawn)
        kept = [(moment, row) for moment, row in timed if moment and moment > stall.history]
        return Training(sorted(kept, key=itemgetter(0)), list(features) if len(wanted) > len(features) else None)
    return Training([])


def _copied(graph: Graph, model: Model, settings: ModelSettings, reads: list[TableInput], stall: Stall) -> TimedRows:
    """Any column behind a feature will do for a stand-in. The label has to be the very same, as it sets the unit."""
    spelled = {name.lower(): name for name in stall.source_columns}
    origins, label = _origins(graph, stall.source), label_of(model) or ""
    lacking = label
    for read in reads:
        behind, is_copy = origins(read.table, label)
        if not behind & spelled.keys():
            continue
        if not is_copy:
            reason = f"Its label {label} is computed on the way from {stall.source.name}, by SQL that is not at hand."
            raise InputError(reason, "Run this in the project that builds it.")
        names = features_of(model, settings, read, ()).values()
        if features := sorted({c for name in names for c in origins(read.table, name)[0] if c in spelled} - behind):
            return stall.sample([spelled[name] for name in (*features, *behind)], _SAMPLE_ROWS)
        lacking = f"its features ({listing(sorted(names)) or 'not known'})"
    raise InputError(f"{stall.source.name}, which has the fresh rows, lacks {lacking}.", _hint(model))


def _origins(graph: Graph, source: Asset) -> Callable[[Asset, str], tuple[set[str], bool]]:
    """For a column downstream, those of `source` that it is made from, and whether it is a plain copy of one.

    Where only the tables are known to be linked, a column is taken to keep its name.
    """
    entered: set[tuple[Asset, str]] = set()

    @cache
    def origins(table: Asset, column: str) -> tuple[set[str], bool]:
        if table is source:
            return {column}, True
        if (table, column) in entered:  # a cycle
            return set(), False
        entered.add((table, column))
        links = [link for link in graph.upstream([table])[table] if link.upstream.type == "dataset"]
        inputs = [
            (link.upstream, name.lower(), flow.expression)
            for link in links
            for name, flows in (link.columns or {}).items()
            for flow in flows
            if (flow.column or "").lower() == column
        ] or [(link.upstream, column, None) for link in links if link.columns is None]
        found = [(*origins(upstream, name), expression) for upstream, name, expression in inputs]
        names = {name for behind, _, _ in found for name in behind}
        are_copies = all((is_copy or not behind) and _COLUMN.fullmatch(sql or column) for behind, is_copy, sql in found)
        return names, len(names) == 1 and are_copies

    return origins


def _hint(model: Model) -> str:
    return f'Set `columns` and `label` under [models."{model.asset.name}"].'
