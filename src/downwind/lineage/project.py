"""A dbt project or a folder of SQL as a source of links: its tables, what they read, and its exposures.

Inside the project, downwind follows a change through the SQL of the pull request itself, which is more exact than any
catalog. From each affected column it then goes on through the catalog, if there is one.

A model that is renamed and keeps its table, through an `alias`, is the same model, and goes by its old name in the
report.

A model is found in the catalog by its `dbt_unique_id`, else by the name that it is built under. An affected model that
the catalog lacks, or that fits two tables, is a gap. With no catalog at all, the review covers the project's models,
its exposures, the ML models in the code and those declared in `downwind.toml`. The report says so in a note.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from downwind.catalog import Json
from downwind.errors import InputError
from downwind.importers.aspects import ownership
from downwind.importers.dbt.exposures import exposure_aspects, exposure_urn
from downwind.importers.dbt.tables import custom_properties, definition
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.links import Columns, Flow, Link
from downwind.lineage.names import Names, ambiguous, prefer
from downwind.lineage.sources import Direction, LinkSource
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import Exposure, Node, Project
from downwind.project.templates.unknown import WORD
from downwind.report import Gap
from downwind.sql.results import Trace
from downwind.support import dotted_names, urns
from downwind.support.regexes import regex
from downwind.support.words import count, listing

if TYPE_CHECKING:
    from downwind.sql.tracing import Tracer

_UNIQUE_ID = "dbt_unique_id"
_PLAIN_NAME = regex(r"[\w.$-]+")  # and so no path, and no pattern


class ProjectLinks(LinkSource):
    """Each table is the catalog's asset, or else one that is made here. Only those that are asked about are read.

    A review gives its `head` too. Tables are then known by the base, as the catalog knows them, and linked by the
    head; and those that are made here get no schema, since the review has read their SQL already.
    """

    def __init__(self, project: Project, head: Project | None, assets: Assets, names: Names) -> None:
        self._base, self._head, self._assets, self._names = project, head or project, assets, names
        self._is_review = head is not None
        self._tables: dict[str, Asset] = {}
        self._made: dict[Asset, Node] = {}
        self._outside: dict[Asset, str] = {}
        self._predicted: dict[Asset, str] = {}
        self._candidates: dict[str, list[Asset]] = {}
        self._unpaired: dict[Asset, list[Asset]] = {}
        self._shown: dict[str, Asset | None] = {}
        self._traces: dict[str, Trace | None] = {}

    def __getitem__(self, name: str) -> Asset:
        self.include([name])
        return self._tables[name]

    def include(self, names: Iterable[str]) -> None:
        """Find the assets of these tables, in one batch."""
        if not (wanted := sorted({name for name in names if name not in self._tables})):
            return
        nodes = [node for name in wanted if (node := self._base.node(name) or self._head.node(name))]
        if self._assets.catalog:
            # A table that the pull request adds has no readers yet, whatever has its name in the catalog.
            self._candidates |= self._look_up([node for node in nodes if self._base.node(node.name)])
        self._tables |= {node.name: self._matched(node.name) or self._make(node) for node in nodes}
        for name in (name for name in wanted if name not in self._tables):
            self._tables[name] = self._assets.add(urns.dataset_urn(self._base.platform or "sql", name), {})
            self._outside[self._tables[name]] = name

    def written_out(self, name: str) -> list[Asset]:
        """The tables outside the project that its SQL names so."""
        return [self[table] for table in self._read_like(name) if dotted_names.ends_with(table, name)]

    def _read_like(self, name: str) -> list[str]:
        read = {table for reader in self._head.mentioning(dotted_names.tail(name)) for table in self._reads(reader)}
        return [table for table in sorted(read) if dotted_names.agree(table, name)]

    def expect_predictions(self, names: Collection[str]) -> None:
        """A change gets to these tables through a model, which the project's own SQL does not show."""
        self._head.reach(names)

    def holds_predictions(self, asset: Asset, name: str) -> None:
        """Where the project does not have that table, those that write out its name read it."""
        self._predicted[asset] = name

    def called(self, tails: Collection[str]) -> dict[str, list[Asset]]:
        """The tables that have each name, in the project or in the warehouse."""
        named = {tail: self._base.called(tail) or self._head.called(tail) for tail in tails}
        self.include(name for names in named.values() for name in names)
        return {tail: list(dict.fromkeys(self._tables[name] for name in names)) for tail, names in named.items()}

    def builds(self, asset: Asset) -> bool:
        return any(node.kind != "source" for node in self.nodes_of(asset))

    def table_names(self) -> Collection[str]:
        return self._base.names()

    def add_ml_exposures(self) -> None:
        """They are no links of ours: `Models` finds them among the assets, and ties each to its model."""
        self._add_exposures([exposure for exposure in self._exposures if exposure.type == "ml"])

    def links(self, assets: Collection[Asset], direction: Direction) -> Iterator[Link]:
        ours = [(asset, node.name) for asset in assets if asset.type == "dataset" for node in self.nodes_of(asset)]
        if direction == "downstream" and not self._is_review:  # which follows the project's SQL itself
            ours += [(asset, self._outside[asset]) for asset in assets if asset in self._outside]
        if direction == "downstream":
            loose = [asset for asset in assets if asset in self._predicted and not self.nodes_of(asset)]
            read = ((asset, name) for asset in loose for name in self._read_like(self._predicted[asset]))
            ours += [pair for pair in read if pair not in ours and not self._head.node(pair[1])]
        beyond = {name: self._readers(name) if direction == "downstream" else self._reads(name) for _, name in ours}
        self.include(other for others in beyond.values() for other in others)
        for asset, name in ours:
            for other in beyond[name]:
                if direction == "downstream":
                    yield from self._link(asset, name, self[other], other)
                else:
                    yield from self._link(self[other], other, asset, name)
        if direction == "downstream":
            shown = self.dashboards([name for _, name in ours])
            yield from (Link(asset, dashboard) for asset, name in ours for dashboard in shown.get(name, ()))

    def dashboards(self, names: Collection[str]) -> dict[str, list[Asset]]:
        """The exposures on each of these tables that the catalog does not have, but for those of type `ml`."""
        wanted = set(names)
        exposures = [e for e in self._exposures if e.type != "ml" and not wanted.isdisjoint(e.depends_on)]
        self._add_exposures(exposures)
        shown: dict[str, list[Asset]] = {}
        for exposure in exposures:
            if dashboard := self._shown[exposure_urn(exposure, self._head.name)]:
                for name in exposure.depends_on:
                    shown.setdefault(name, []).append(dashboard)
        return shown

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterable[Gap]:
        return self._head.blind_spots()

    def unmatched(self, names: Collection[str]) -> Iterator[Gap]:
        """For those of these tables whose readers outside the project cannot be found in the catalog."""
        absent = []
        for name in sorted(self._candidates.keys() & names):
            node, candidates = self._base.node(name), self._candidates[name]
            if len(candidates) > 1:
                yield ambiguous(name, candidates)
            elif not candidates and node and node.materialized != "ephemeral":
                absent.append(".".join(node.relation.certain_parts))
        if absent:
            yield Gap(
                absent[0] if len(absent) == 1 else count(len(absent), "table"),
                f"The catalog lacks {listing(absent, 10)}, so readers outside the project are unknown.",
                "Load the project with `downwind catalog load --dbt`, or set target under [review] to production's.",
            )

    def in_catalog(self, names: Collection[str]) -> list[str]:
        return [asset.urn for name in names if (asset := self._matched(name))]

    def unpaired(self, asset: Asset) -> list[Asset]:
        """The warehouse table of a dbt node, where the catalog has both and has not made them siblings."""
        return self._unpaired.get(asset, [])

    def only_reads(self, asset: Asset) -> bool:
        """Whether the project's SQL names this table in full, though nothing here builds or declares it."""
        name = self._outside.get(asset, "")
        return bool(_PLAIN_NAME.fullmatch(name)) and not WORD.search(name)

    def is_built_here(self, asset: Asset, beside: Asset) -> bool:
        """Whether the project defines this reader of its table `beside`, and so knows best what the reader uses."""
        return any(
            node.kind != "source" and asset in (own := self._tables.get(node.name, asset), *self.unpaired(own))
            for node in self.nodes_of(asset)
            # A replica on another platform has the same name.
            if _UNIQUE_ID in asset.custom_properties or asset.platform == beside.platform
        )

    def nodes_of(self, asset: Asset) -> list[Node]:
        """The project's tables that an asset can be."""
        if asset in self._made:
            return [self._made[asset]]
        if unique_id := asset.custom_properties.get(_UNIQUE_ID):
            kind, package, *name = f"{unique_id}.".split(".")
            own = ("." if kind == "source" else "_").join(name[:-1])
            nodes = map(self._base.node, (own, f"{package}.{own}"))
            return [node for node in nodes if node and node.unique_id == unique_id][:1]
        return list(self._nodes_named_as(asset))

    def _reads(self, name: str) -> list[str]:
        """With the tables outside the project, whose names its SQL writes out."""
        table, trace = self._head.table(name), self._trace(name)
        return sorted({*(table.reads if table else ()), *(trace.tables if trace else ())} - {name})

    def _readers(self, name: str) -> list[str]:
        if not (self._base.node(name) or self._head.node(name)):
            return [reader for reader in self._head.mentioning(dotted_names.tail(name)) if name in self._reads(reader)]
        tables = filter(None, map(self._head.table, self._head.readers(name)))
        return [table.name for table in tables if name in table.reads or table.problem]

    def _link(self, upstream: Asset, source: str, downstream: Asset, reader: str) -> Iterator[Link]:
        is_in_catalog = any(urn in upstream.aspects for urn in downstream.neighbours("upstream"))
        if not is_in_catalog and upstream is not downstream:
            trace = self._trace(reader)
            flows = _flows(trace, source, upstream, downstream) if trace else None
            yield Link(upstream, downstream, (), flows, is_traced=flows is not None)

    def _trace(self, name: str) -> Trace | None:
        if name not in self._traces:
            self._traces[name] = None
            with suppress(InputError):  # it is then linked by table only
                table = self._head.table(name)
                self._traces[name] = self._tracer.trace(name) if table and table.queries else None
        return self._traces[name]

    @cached_property
    def _tracer(self) -> "Tracer":
        from downwind.sql.tracing import Tracer

        return Tracer(self._head)

    @cached_property
    def _exposures(self) -> list[Exposure]:
        """Of both revisions: an edit of the YAML does not move a dashboard, which still queries the old table."""
        found = {(exposure.project, exposure.name): exposure for exposure in self._head.exposures}
        for old in self._base.exposures if self._is_review else ():
            new = found.get((old.project, old.name), old)
            found[old.project, old.name] = replace(new, depends_on=tuple(sorted({*old.depends_on, *new.depends_on})))
        return list(found.values())

    def _add_exposures(self, exposures: list[Exposure]) -> None:
        new = {urn: e for e in exposures if (urn := exposure_urn(e, self._head.name)) not in self._shown}
        self.include(name for exposure in new.values() for name in exposure.depends_on)
        for urn, known in self._assets.get(new).items():
            # DataHub's connector does not link an exposure to its metrics.
            self._shown[urn] = known if any(map(is_semantic_name, new[urn].depends_on)) else None
            if not known.ingested or known.removed:
                exposure = new[urn]
                aspects = exposure_aspects(exposure, self._head.name, [self[name].urn for name in exposure.depends_on])
                aspects["dashboardInfo"]["title"] = exposure.label or exposure.name
                self._shown[urn] = self._assets.add(urn, aspects)

    def _matched(self, name: str) -> Asset | None:
        candidates = self._candidates.get(name, [])
        return candidates[0] if len(candidates) == 1 else None

    def _look_up(self, nodes: list[Node]) -> dict[str, list[Asset]]:
        by_id = self._by_unique_id([node.unique_id for node in nodes if node.unique_id])
        found = {node.name: by_id.get(node.unique_id, []) for node in nodes}
        unsettled = [node for node in nodes if len(found[node.name]) != 1 or found[node.name][0].platform == "dbt"]
        written = {node.name: ".".join(node.relation.certain_parts) for node in unsettled}
        by_name = self._names.in_catalog(set(written.values()))
        for node in unsettled:
            named = [asset for asset in by_name[written[node.name]] if self._may_be(node, asset)]
            tables = prefer([asset for asset in named if asset.platform != "dbt"], self._is_on_our_platform)
            found[node.name] = prefer(found[node.name], named.__contains__) or prefer(named, self._is_on_our_platform)
            if len(found[node.name]) == len(tables) == 1 and found[node.name][0].platform == "dbt":
                self._unpaired[found[node.name][0]] = tables
        return found

    def _is_on_our_platform(self, asset: Asset) -> bool:
        return asset.platform == self._base.platform

    def _by_unique_id(self, unique_ids: list[str]) -> dict[str, list[Asset]]:
        catalog, found = self._assets.catalog, dict[str, list[Asset]]()
        if catalog and unique_ids:
            hits = catalog.search("dataset", "property", [f"{_UNIQUE_ID}={unique_id}" for unique_id in unique_ids])
            for asset in self._names.narrow(self._assets.live(hits)):
                for unique_id in set(asset.texts("datasetProperties", f"customProperties.{_UNIQUE_ID}")):
                    found.setdefault(unique_id, []).append(asset)
        return found

    def _may_be(self, node: Node, asset: Asset) -> bool:
        """With its schema unknown, a model's name may also fit the source that it is made from."""
        return node.materialized != "ephemeral" and all(
            other.name == node.name for other in self._nodes_named_as(asset)
        )

    def _nodes_named_as(self, asset: Asset) -> Iterator[Node]:
        for urn in asset.urns:
            name = self._base.resolve(dotted_names.parts(urns.name_of(urn))[-3:])
            if name and (node := self._base.node(name)):
                yield node

    def _make(self, node: Node) -> Asset:
        name, platform = ".".join(node.relation.parts), self._base.platform
        properties = {"name": node.name, "tags": list(node.tags), "customProperties": custom_properties(node)}
        aspects: dict[str, Json] = {"datasetProperties": properties, "ownership": ownership(node.owners)}
        siblings = []
        if not self._is_review and (table := self._base.table(node.name)):
            aspects |= definition(node, table, self._trace(node.name))
            siblings = [urns.dataset_urn(platform, name)] if platform and node.unique_id else []
        asset = self._assets.add(
            urns.dataset_urn("dbt" if node.unique_id else platform or "sql", name), aspects, siblings
        )
        self._made[asset] = node
        self._names.add(asset)
        return asset


def _flows(trace: Trace, source: str, upstream: Asset, downstream: Asset) -> Columns | None:
    """None where unknown columns pass through a `*`: some of the lineage would be taken for all of it."""
    if source in trace.stars or source not in trace.tables:
        return None
    flows: dict[str, list[Flow]] = {}
    for output in trace.outputs:
        for column in sorted(column for table, column in output.inputs if table == source and column):
            flow = Flow(downstream.column(output.name), "column", output.expression)
            flows.setdefault(upstream.column(column), []).append(flow)
    for column in sorted(column for table, column in trace.row_inputs if table == source and column):
        flows.setdefault(upstream.column(column), []).append(Flow(None, "rows"))
    return flows
