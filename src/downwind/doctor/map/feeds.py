"""All that feeds the models: table by table for the pictures, and column by column for the script."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from downwind.doctor.coverage import Coverage
from downwind.lineage import Asset, Graph, Link, Position
from downwind.lineage.links import ANY_COLUMN
from downwind.lineage.paths import is_doubtful
from downwind.lineage.walk import Step, Stepper
from downwind.render.content.safety import one_line
from downwind.render.content.wording import kind
from downwind.render.html.picture import DrawnNode, Picture, draw
from downwind.support.graphs import closure, inverted, reachable
from downwind.support.progress import progress
from downwind.support.urns import name_of

_DRAWN = 30  # tables in the picture of one model: more cannot be followed by eye


class Feeds:
    """`inputs` has the links into every asset that leads to a model, and `steps` the ways on from its columns."""

    def __init__(self, graph: Graph, models: Sequence[Coverage]) -> None:
        self._graph = graph
        self._models = {graph.assets[model.urn]: model for model in models}
        self.inputs: dict[Asset, list[Link]] = {}
        with progress("Following lineage"):
            closure(self._models, self._feeding)
            places = list(self._places())
            self._numbers = {place: number for number, place in enumerate(places)}
            self.steps = {
                place: [step for step in steps if isinstance(step, Step) and step.target in self._numbers]
                for place, steps in Stepper(graph)(places).items()
            }
        namesakes = Counter(asset.name for asset in self.inputs)
        self._nodes = {asset: self._node(asset, namesakes[asset.name] > 1) for asset in self.inputs}

    def number(self, urn: str, column: str | None = None) -> int | None:
        """By which the page selects an asset, or a column of it."""
        return self._numbers.get(Position(self._graph.assets[urn], column))

    @cached_property
    def tables(self) -> list[Asset]:
        return [asset for asset in self.inputs if asset.type == "dataset"]

    def pictures(self) -> list[Picture]:
        """Of every model with the tables that it reads, then of each one with what lies further up."""
        readers = {model: self._drawn_inputs[model] for model in self._models}
        return [self._picture("All models", readers), *map(self._picture_of, self._models)]

    def untraced(self, urn: str) -> list[str]:
        """The tables on the way to a model of which it is not known which columns they take."""
        above = reachable([self._graph.assets[urn]], self._drawn_inputs.__getitem__)
        return [self._nodes[table].name for table in above if table in self._untraced]

    def data(self) -> dict[str, object]:
        """A place is its asset's number, its column, and for each step its target, whether it is in doubt, and why."""
        places = [
            (
                self._nodes[place.asset].number,
                place.column and one_line(place.column),
                [(self._numbers[step.target], int(is_doubtful(place, step)), _note(step)) for step in steps],
            )
            for place, steps in self.steps.items()
        ]
        project = self._graph.project
        drawn = {node.name for table in self.tables for node in project.nodes_of(table)} if project else set()
        return {
            "names": {node.number: one_line(node.name) for node in self._nodes.values()},
            "models": [self._nodes[model].number for model in self._models],
            "places": places,
            "others": [one_line(name) for name in project.table_names() if name not in drawn] if project else [],
        }

    def _feeding(self, level: list[Asset]) -> Iterator[Asset]:
        self.inputs |= self._graph.upstream(level)
        return (link.upstream for asset in level for link in self.inputs[asset])

    def _places(self) -> Iterator[Position]:
        """A table with no known schema has the columns that are asked of it, also through a `*`, and any other."""
        named = (
            Position(link.upstream, column)
            for links in self.inputs.values()
            for link in links
            for column in (*link.upstream.columns, *(link.columns or ()), *link.excluded, *link.required)
            if link.upstream.type == "dataset"
        )

        def handed_on(place: Position) -> Iterator[Position]:
            unknown = (link.upstream for link in self.inputs[place.asset] if link.columns is None)
            return (Position(table, place.column) for table in unknown if _is_open(table))

        yield from map(Position, self.inputs)
        yield from reachable(
            [*named, *(Position(table, ANY_COLUMN) for table in filter(_is_open, self.inputs))], handed_on
        )

    @cached_property
    def _untraced(self) -> set[Asset]:
        steps = (step for place, own in self.steps.items() if place.column for step in own)
        return {step.target.asset for step in steps if step.by == "table" and step.target.asset.type == "dataset"}

    @cached_property
    def _drawn_inputs(self) -> dict[Asset, dict[Asset, bool]]:
        """With whether each is only a guess. Features are passed over, since a model may have hundreds."""

        def past_features(link: Link) -> list[Link]:
            return [] if _is_drawn(link.upstream) else self.inputs[link.upstream]

        found: dict[Asset, dict[Asset, bool]] = {asset: {} for asset in self.inputs}
        for asset, links in self.inputs.items():
            for link in reachable(links, past_features):
                if _is_drawn(link.upstream) and link.upstream is not asset:
                    found[asset][link.upstream] = link.is_mention and found[asset].get(link.upstream, True)
        return found

    def _picture_of(self, model: Asset) -> Picture:
        above = reachable([model], self._drawn_inputs.__getitem__)
        nearest = above[: _DRAWN + 1]
        inputs = {asset: {a: d for a, d in self._drawn_inputs[asset].items() if a in nearest} for asset in nearest}
        part = f"The nearest {_DRAWN} of the {len(above) - 1:,} tables that feed" if above != nearest else "What feeds"
        return self._picture(f"{part} {self._nodes[model].name}", inputs)

    def _picture(self, title: str, inputs: dict[Asset, dict[Asset, bool]]) -> Picture:
        readers = inverted(inputs)
        children = {
            self._nodes[asset]: {self._nodes[reader]: inputs[reader][asset] for reader in own}
            for asset, own in readers.items()
        }
        # Depth first, so that the tables of one reader lie together.
        order: dict[Asset, None] = {}
        pending = list(inputs)[::-1]
        while pending:
            if (asset := pending.pop()) not in order:
                order[asset] = None
                pending += reversed(inputs.get(asset, {}))
        return draw(title, map(self._nodes.__getitem__, order), children)

    def _node(self, asset: Asset, has_namesake: bool) -> DrawnNode:
        number, name = self._numbers[Position(asset)], name_of(asset.urn) if has_namesake else asset.name
        if model := self._models.get(asset):
            caption, tone = ("deployed ML model", "deployed") if model.deployed else ("ML model", "unused")
            return DrawnNode(number, name, caption, tone, is_model=True)
        if not _is_drawn(asset):
            name += f" ({kind(asset.kind)})"
        return DrawnNode(number, name, kind(asset.kind), "via", is_model=False)


def _is_drawn(asset: Asset) -> bool:
    return asset.type in ("dataset", "mlModel")


def _is_open(table: Asset) -> bool:
    return table.type == "dataset" and not table.columns


def _note(step: Step) -> str:
    evidence = step.link.evidence if step.link else None
    return one_line(evidence or ("decides its rows" if step.by == "rows" else ""))
