"""The steps of a review's walk: the project's own SQL inside it, and the catalog beyond."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from downwind.lineage import Asset, Graph, Position, Step
from downwind.lineage.project import ProjectLinks
from downwind.lineage.walk import Stepper
from downwind.project.nodes import Project
from downwind.report import Gap
from downwind.sql.results import Analysis, Place


class ReviewSteps:
    def __init__(
        self,
        places: Collection[Place],
        analysis: Analysis,
        tables: ProjectLinks,
        exposures: Mapping[Asset, list[Asset]],
        graph: Graph,
    ) -> None:
        """`places` are all that the analysis accounts for: where edits are, and where their effects lead."""
        self._tables, self._graph = tables, graph
        self._inside: dict[Position, list[Step]] = {self.node(place): [] for place in places}
        self._gone = {self.node(place) for place in analysis.gone if place.table in tables}
        for effect in analysis.effects:
            self._inside[self.node(effect.source)].append(Step(self.node(effect.target), effect.by, effect.expression))
        self._exposures = {node.asset: exposures.get(node.asset, []) for node in self._inside}
        self._catalog = Stepper(graph)
        # One batch now, or each level of the project would be a round of requests.
        self._outside = self._catalog([each for node in self._inside for each in self._spellings(node)])

    def node(self, place: Place) -> Position:
        asset = self._tables[place.table]
        return Position(asset, asset.column(place.column) if place.column else None)

    def __call__(self, nodes: Collection[Position]) -> dict[Position, list[Step]]:
        return {node: [*self._inside.get(node, ()), *steps] for node, steps in self.outward(nodes).items()}

    def outward(self, nodes: Collection[Position]) -> dict[Position, list[Step]]:
        """Without the steps from one of the project's tables to another."""
        self._outside |= self._catalog([node for node in nodes if node not in self._outside])
        return {node: self._leaving(node) if node in self._inside else self._outside[node] for node in nodes}

    def reentries(self, head: Project) -> Iterator[Gap]:
        """For each source that a walk came back to, where the catalog does not know the project's readers of it."""
        for asset in {node.asset for node in self._outside if node not in self._inside}:
            sources = [node.name for node in self._tables.nodes_of(asset) if asset.type == "dataset"]
            links = self._graph.downstream([asset])[asset]
            if not any(self._tables.nodes_of(link.downstream) for link in links):
                for name in (name for name in sources if _is_read_source(name, head)):
                    reason = "The change comes back into the project through this source, and was not followed further."
                    yield Gap(name, reason, "Load the project's lineage with `downwind catalog load --dbt`.")

    def _spellings(self, node: Position) -> list[Position]:
        tables = self._tables.unpaired(node.asset)
        return [node, *(Position(table, node.column and table.column(node.column)) for table in tables)]

    def _leaving(self, node: Position) -> list[Step]:
        beyond = [
            step
            for each in self._spellings(node)
            for step in self._outside[each]
            if not self._is_inside(step.target.asset, each.asset)
        ]
        if failing := self._failing(node):
            failed = {(step.target, step.link and step.link.role) for step in failing}
            beyond = [*failing, *(s for s in beyond if (s.target, s.link and s.link.role) not in failed)]
        return [*beyond, *(Step(Position(exposure), "table") for exposure in self._exposures[node.asset])]

    def _failing(self, node: Position) -> list[Step]:
        """Into each model whose code names a column that is no longer there."""
        tables = [each.asset for each in self._spellings(node)] if node in self._gone else []
        return [
            Step(Position(link.downstream), "build", link=replace(link, evidence=f"{site} reads {node.column}"))
            for table, links in self._graph.downstream(tables).items()
            for link in links
            if (site := link.required.get(table.column(node.column or "")))
        ]

    def _is_inside(self, reader: Asset, table: Asset) -> bool:
        return reader.type == "dataset" and (reader in self._exposures or self._tables.is_built_here(reader, table))


def _is_read_source(name: str, project: Project) -> bool:
    node = project.node(name)
    return node is not None and node.kind == "source" and bool(project.readers(name))
