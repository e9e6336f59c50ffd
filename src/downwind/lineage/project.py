"""Matches the project's tables with the catalog's, and stands in for those that it lacks."""

from collections.abc import Collection, Iterator

from downwind.importers.aspects import GUESSED, ownership
from downwind.lineage import Asset, Graph
from downwind.lineage.names import ambiguous, prefer
from downwind.project.nodes import Node, Revisions
from downwind.report import Gap
from downwind.support import dotted_names, urns
from downwind.support.words import count, listing

_UNIQUE_ID = "dbt_unique_id"


class ProjectLinks:
    """An asset for each of the named tables."""

    def __init__(self, names: Collection[str], revisions: Revisions, graph: Graph) -> None:
        self._base, self._graph = revisions.base, graph
        nodes = [node for name in sorted(names) if (node := revisions.base.node(name) or revisions.head.node(name))]
        # A table that the pull request adds has no readers yet, whatever has its name in the catalog.
        existing = [node for node in nodes if revisions.base.node(node.name)]
        self._unpaired: dict[Asset, list[Asset]] = {}
        self._candidates = self._look_up(existing) if graph.assets.catalog else {}
        self._assets = {node.name: self._matched(node.name) or self._stand_in(node) for node in nodes}
        self._assets |= {name: self._outside(name) for name in names if name not in self._assets}
        for node in nodes:
            graph.names.alias(node.name, self._assets[node.name])

    def __getitem__(self, name: str) -> Asset:
        return self._assets[name]

    def __contains__(self, name: str) -> bool:
        return name in self._assets

    def in_catalog(self, names: Collection[str]) -> list[str]:
        return [asset.urn for name in names if (asset := self._matched(name))]

    def unpaired(self, asset: Asset) -> list[Asset]:
        """The warehouse table of a dbt node, where the catalog has both and has not made them siblings."""
        return self._unpaired.get(asset, [])

    def is_built_here(self, asset: Asset, beside: Asset) -> bool:
        """Whether the project defines this reader of its table `beside`, and so knows best what the reader uses."""
        return any(
            node.kind != "source" and asset in (own := self._assets.get(node.name, asset), *self.unpaired(own))
            for node in self.nodes_of(asset)
            # A replica on another platform has the same name.
            if _UNIQUE_ID in asset.custom_properties or asset.platform == beside.platform
        )

    def nodes_of(self, asset: Asset) -> list[Node]:
        """The project's tables that a catalog's table can be."""
        if unique_id := asset.custom_properties.get(_UNIQUE_ID):
            kind, _, *name = f"{unique_id}.".split(".")
            node = self._base.node(("." if kind == "source" else "_").join(name[:-1]))
            return [node] if node and node.unique_id == unique_id else []
        return list(self._nodes_named_as(asset))

    def gaps(self, affected: Collection[str]) -> Iterator[Gap]:
        """For each affected table whose readers outside the project cannot be found."""
        absent = []
        for name in sorted(self._candidates.keys() & affected):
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

    def _matched(self, name: str) -> Asset | None:
        candidates = self._candidates.get(name, [])
        return candidates[0] if len(candidates) == 1 else None

    def _look_up(self, nodes: list[Node]) -> dict[str, list[Asset]]:
        by_id = self._by_unique_id([node.unique_id for node in nodes if node.unique_id])
        found = {node.name: by_id.get(node.unique_id, []) for node in nodes}
        unsettled = [node for node in nodes if len(found[node.name]) != 1 or found[node.name][0].platform == "dbt"]
        written = {node.name: ".".join(node.relation.certain_parts) for node in unsettled}
        by_name = self._graph.names.tables(set(written.values()))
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
        catalog, found = self._graph.assets.catalog, dict[str, list[Asset]]()
        if catalog and unique_ids:
            hits = catalog.search("dataset", "property", [f"{_UNIQUE_ID}={unique_id}" for unique_id in unique_ids])
            for asset in self._graph.names.narrow(self._graph.assets.live(hits)):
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

    def _stand_in(self, node: Node) -> Asset:
        urn = urns.dataset_urn("dbt" if node.unique_id else self._base.platform or "sql", ".".join(node.relation.parts))
        custom = {"node_type": node.kind, GUESSED: ",".join(sorted(node.relation.guessed))}
        asset = self._graph.assets.add(
            urn,
            {
                "datasetProperties": {"name": node.name, "tags": list(node.tags), "customProperties": custom},
                "ownership": ownership(node.owners),
            },
        )
        self._graph.names.add(asset)
        return asset

    def _outside(self, name: str) -> Asset:
        return self._graph.assets.add(urns.dataset_urn(self._base.platform or "sql", name), {})
