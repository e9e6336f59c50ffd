"""Which tables feed the models, and which of them feed which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from downwind.checks.freshness.watched.readers import add_named_values
from downwind.checks.freshness.watched.tables import Origins, WatchedTable, composed
from downwind.errors import InputError
from downwind.lineage import Asset, Graph, Link
from downwind.lineage.links import ANY_COLUMN
from downwind.lineage.ml.readings import is_table
from downwind.lineage.names import ambiguous
from downwind.report import Gap
from downwind.support.graphs import reachable
from downwind.support.words import did_you_mean, listing

_LINK_HINT = "Run `downwind doctor` for the lines that link or ignore it."


@dataclass
class WatchedTables:
    """`tables` has every table after those that feed it. `inputs` are the tables that each start reads directly."""

    tables: list[WatchedTable]
    inputs: dict[Asset, list[WatchedTable]]
    gaps: list[Gap] = field(default_factory=list)
    features: dict[Asset, list[WatchedTable]] = field(default_factory=dict)

    def behind(self, start: Asset) -> list[WatchedTable]:
        found = set(reachable(self.inputs[start], lambda table: table.parents))
        return [table for table in self.tables if table in found]


def scope_of(graph: Graph, names: Sequence[str]) -> WatchedTables:
    """With no names, every model that is or may be deployed."""
    starts, gaps = _named(graph, names) if names else _live_models(graph)
    links, cut_short = _walk_up(graph, starts)
    tables = {asset: WatchedTable(asset) for asset in links if _holds_rows(graph, asset, starts)}
    for asset, table in tables.items():
        table.parents = _nearest(asset, links, tables)
    inputs = {start: [tables[start]] if start in tables else list(_nearest(start, links, tables)) for start in starts}
    ordered = _upstream_first([table for own in inputs.values() for table in own])
    needed = _needed(starts, links, tables)
    for table in ordered:
        table.needed = None if ANY_COLUMN in needed[table.asset] else needed[table.asset]
        for parent in table.parents:
            parent.children.append(table)
    add_named_values(ordered)

    hint = "Raise max_hops under [lineage]."
    gaps += [Gap(asset.name, "The walk upstream stopped here, with more to see.", hint) for asset in cut_short]
    for start in starts:
        problems = listing(graph.models[start].problems)
        if not inputs[start]:
            gaps.append(Gap(start.name, f"It is linked to no table{problems and ': '}{problems}.", _LINK_HINT))
        elif problems:
            gaps.append(Gap(start.name, f"Not all that it reads is known: {problems}.", _LINK_HINT))
    features = {asset: list(_nearest(asset, links, tables)) for asset in links if asset.type == "mlFeature"}
    return WatchedTables(ordered, inputs, gaps, features)


def _live_models(graph: Graph) -> tuple[list[Asset], list[Gap]]:
    live = [m.asset for m in graph.models if m.deployed is not False and not (m.ignored or m.reads_no_table)]
    nothing = Gap(
        "ML models",
        "No model is known that is or may be deployed, so nothing was checked.",
        "Name the tables to check, or load your models with `downwind catalog load`.",
    )
    return live, [] if live else [nothing]


def _named(graph: Graph, names: Sequence[str]) -> tuple[list[Asset], list[Gap]]:
    starts, gaps = [], []
    for name, tables in graph.names.tables(names).items():
        if models := [model.asset for model in graph.models if graph.models.fit(model.asset, name)]:
            starts += models
        elif len(tables) > 1:
            gaps.append(ambiguous(name, tables))
        elif tables:
            starts += tables
        else:
            hint = did_you_mean(name, (model.asset.name for model in graph.models)) or graph.names.unknown(name).hint
            raise InputError(
                f"The {'catalog' if graph.assets.catalog else 'project'} has no model or table named {name}.", hint
            )
    return sorted(set(starts), key=lambda asset: asset.urn), gaps


def _walk_up(graph: Graph, starts: list[Asset]) -> tuple[dict[Asset, list[Link]], list[Asset]]:
    """A table of predictions is not held against its model's training data, so the walk does not pass a model."""
    links: dict[Asset, list[Link]] = {}
    level = starts
    for _ in range(graph.config.lineage.max_hops + 1):
        for asset, into in graph.upstream(level).items():
            links[asset] = [link for link in into if link.upstream.type != "mlModel"]
        beyond = {link.upstream: asset for asset in level for link in links[asset] if link.upstream not in links}
        if not beyond:
            break
        level = list(beyond)
    return links, list(dict.fromkeys(beyond.values()))


def _needed(
    starts: list[Asset], links: dict[Asset, list[Link]], tables: dict[Asset, WatchedTable]
) -> dict[Asset, set[str]]:
    """The columns of each asset that are on the way to a start."""
    needed = {asset: {ANY_COLUMN} if asset in starts else set() for asset in links}
    pending, seen = list(starts), set(starts)
    while pending:
        asset = pending.pop()
        keys = tables[asset].stated.keys if asset in tables else frozenset()
        for link in (link for link in links[asset] if link.upstream in needed):
            more = (_read_for(link, needed[asset]) | keys) - needed[link.upstream]
            if more or link.upstream not in seen:
                needed[link.upstream] |= more
                seen.add(link.upstream)
                pending.append(link.upstream)
    return needed


def _read_for(link: Link, wanted: set[str]) -> set[str]:
    """Column lineage is often partial, so a wanted column that it leaves out is taken to come from its namesake."""
    if link.columns is None:
        return {ANY_COLUMN}
    origins, takes_all = _origins(link), ANY_COLUMN in wanted
    if takes_all and link.downstream.type == "dataset":
        wanted = {name.lower() for name in link.downstream.columns} | origins.keys()
    whole = {name.lower() for name, flows in link.columns.items() if takes_all or any(not f.column for f in flows)}
    if link.downstream.type == "dataset":  # as in count(*), which reads no column
        whole.discard(ANY_COLUMN)
    return whole.union(*(origins.get(column, set()) - {ANY_COLUMN} or {column} for column in wanted - {ANY_COLUMN}))


def _holds_rows(graph: Graph, asset: Asset, starts: list[Asset]) -> bool:
    if asset.type != "dataset" or asset.custom_properties.get("materialization") == "ephemeral":
        return False
    return asset in starts or is_table(asset, graph.assets) or bool(graph.project and graph.project.only_reads(asset))


def _nearest(
    asset: Asset, links: dict[Asset, list[Link]], tables: dict[Asset, WatchedTable]
) -> dict[WatchedTable, Origins]:
    """The first table on each way up, past features, jobs and ephemeral models."""
    found: dict[WatchedTable, Origins] = {}
    pending = [(link, _origins(link)) for link in links[asset]]
    seen = {asset}
    while pending:
        link, origins = pending.pop()
        if link.upstream in tables and link.upstream is not asset:
            known = found.setdefault(tables[link.upstream], {})
            known |= {column: known.get(column, set()) | sources for column, sources in origins.items()}
        elif link.upstream not in seen:
            seen.add(link.upstream)
            pending += [(further, composed(origins, _origins(further))) for further in links.get(link.upstream, ())]
    return dict(sorted(found.items(), key=lambda item: item[0].asset.urn))


def _origins(link: Link) -> Origins:
    origins: Origins = {}
    for source, flows in (link.columns or {}).items():
        for column in (flow.column for flow in flows if flow.column):
            origins.setdefault(column.lower(), set()).add(source.lower())
    return origins


def _upstream_first(ends: list[WatchedTable]) -> list[WatchedTable]:
    """Cuts each cycle at the link that leads back towards the models."""
    done: dict[WatchedTable, None] = {}
    for end in ends:
        path: dict[WatchedTable, Iterator[WatchedTable]] = {} if end in done else {end: iter(list(end.parents))}
        while path:
            table = next(reversed(path))
            parent = next(path[table], None)
            if parent is None:
                done[path.popitem()[0]] = None
            elif parent in path:
                del table.parents[parent]
            elif parent not in done:
                path[parent] = iter(list(parent.parents))
    return list(done)
