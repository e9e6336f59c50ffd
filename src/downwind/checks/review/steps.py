"""The steps of a review's walk: the project's own SQL inside it, and the catalog beyond."""

from collections.abc import Collection, Iterable, Mapping

from downwind.checks.review.tables import Tables
from downwind.lineage import Asset, Graph, Node, Step
from downwind.lineage.steps import Stepper
from downwind.sql.results import Effect, Place


class ReviewSteps:
    def __init__(
        self,
        places: Collection[Place],
        effects: Iterable[Effect],
        tables: Tables,
        exposures: Mapping[Asset, list[Asset]],
        graph: Graph,
    ) -> None:
        """`places` are all that the analysis accounts for: where edits are, and where their effects lead."""
        self._tables = tables
        self._inside: dict[Node, list[Step]] = {self.node(place): [] for place in places}
        for effect in effects:
            self._inside[self.node(effect.source)].append(Step(self.node(effect.target), effect.by, effect.expression))
        self._exposures = {node.asset: exposures.get(node.asset, []) for node in self._inside}
        self._catalog = Stepper(graph)
        # One batch now, or each level of the project would be a round of requests.
        self._outside = self._catalog(list(self._inside))

    def node(self, place: Place) -> Node:
        asset = self._tables[place.table]
        return Node(asset, asset.column(place.column) if place.column else None)

    def __call__(self, nodes: Collection[Node]) -> dict[Node, list[Step]]:
        return {node: [*self._inside.get(node, ()), *steps] for node, steps in self.outward(nodes).items()}

    def outward(self, nodes: Collection[Node]) -> dict[Node, list[Step]]:
        """Without the steps from one of the project's tables to another."""
        self._outside |= self._catalog([node for node in nodes if node not in self._outside])
        return {node: self._leaving(node) if node in self._inside else self._outside[node] for node in nodes}

    def _leaving(self, node: Node) -> list[Step]:
        beyond = [step for step in self._outside[node] if not self._is_inside(step.target.asset, node.asset)]
        return [*beyond, *(Step(Node(exposure), "table") for exposure in self._exposures[node.asset])]

    def _is_inside(self, reader: Asset, table: Asset) -> bool:
        return reader.type == "dataset" and (reader in self._exposures or self._tables.is_built_here(reader, table))
