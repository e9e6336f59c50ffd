"""Reads paths off a walk without listing them all: how many there are, and the shortest few."""

from collections.abc import Iterator
from heapq import nsmallest
from typing import NamedTuple

from msgspec import Struct, field

from downwind.lineage.assets import Asset
from downwind.lineage.walk import Arrival, Position, Step, Walk
from downwind.report import Hop

SHOWN = 3
_SURE = 0.9  # the confidence from which an inferred link is stated without a "may"


class Trail(NamedTuple):
    """A path as a list linked from its end, so that paths share their beginnings."""

    doubtful: bool
    length: int
    hop: Hop
    before: "Trail | None"

    def hops(self) -> tuple[Hop, ...]:
        found: list[Hop] = []
        trail: Trail | None = self
        while trail:
            found.append(trail.hop)
            trail = trail.before
        return tuple(reversed(found))


class Paths(Struct):
    """The paths to one place. Those that are certain come first, then the shorter."""

    count: int = 0
    best: list[Trail] = field(default_factory=list)

    @property
    def certain(self) -> bool:
        return not self.best[0].doubtful

    def include(self, other: "Paths") -> None:
        self.count += other.count
        self.best = nsmallest(SHOWN, self.best + other.best, key=lambda trail: (trail.doubtful, trail.length))

    def extended(self, hop: Hop, doubtful: bool = False) -> "Paths":
        return Paths(self.count, [Trail(t.doubtful or doubtful, t.length + 1, hop, t) for t in self.best])


def paths_by_asset(walk: Walk) -> dict[Asset, dict[str | None, Paths]]:
    """The paths to each asset, jobs on the way included, by the role of the link that ends them."""
    to_position: dict[Position, Paths] = {}
    to_asset: dict[Asset, dict[str | None, Paths]] = {}
    passed: set[tuple[Position, Asset]] = set()

    def arrive(asset: Asset, role: str | None, paths: Paths) -> None:
        to_asset.setdefault(asset, {}).setdefault(role, Paths()).include(paths)

    for position in _upstream_first(walk):
        here = Paths()
        if position in walk.starts:
            here.include(Paths(1, [Trail(False, 1, _hop(position.asset, "cause", position.column), None)]))
            arrive(position.asset, None, here)
        # An arrival from a position that is not settled yet closes a cycle.
        for source, step in (arrival for arrival in walk.arrivals[position] if arrival.source in to_position):
            paths, doubtful = to_position[source], is_doubtful(source, step)
            for job in step.link.via if step.link else ():
                paths = paths.extended(_hop(job, step.by), doubtful)
                if (source, job) not in passed:
                    passed.add((source, job))
                    arrive(job, None, paths)
            paths = paths.extended(_last_hop(step), doubtful)
            here.include(paths)
            arrive(position.asset, step.link.role if step.link else None, paths)
        to_position[position] = here
    return to_asset


def is_doubtful(source: Position, step: Step) -> bool:
    inferred = step.link is not None and (step.link.confidence or 1) < _SURE
    return inferred or (step.by == "table" and source.column is not None)


def _hop(asset: Asset, by: str, column: str | None = None, **more: object) -> Hop:
    return Hop(urn=asset.urn, name=asset.name, type=asset.type, by=by, column=column, **more)  # type: ignore[arg-type]


def _last_hop(step: Step) -> Hop:
    evidence = {"evidence": step.link.evidence, "confidence": step.link.confidence} if step.link else {}
    return _hop(step.target.asset, step.by, step.target.column, expression=step.expression, **evidence)


def _upstream_first(walk: Walk) -> Iterator[Position]:
    """Tarjan's components over the arrivals. Inside a cycle the walk's order is kept, so shortest paths survive."""
    order = {position: at for at, position in enumerate(walk.arrivals)}
    index: dict[Position, int] = {}
    low: dict[Position, int] = {}  # only for positions whose component is still open
    open_positions: list[Position] = []
    trail: list[tuple[Position, Iterator[Arrival]]] = []

    def enter(position: Position) -> None:
        index[position] = low[position] = len(index)
        open_positions.append(position)
        trail.append((position, iter(walk.arrivals[position])))

    for root in order:
        if root not in index:
            enter(root)
        while trail:
            position, arrivals = trail[-1]
            if unseen := next((arrival.source for arrival in arrivals if arrival.source not in index), None):
                enter(unseen)
                continue
            trail.pop()
            low[position] = min(
                [low[position], *(low[source] for source, _ in walk.arrivals[position] if source in low)]
            )
            if low[position] == index[position]:
                component = [open_positions.pop()]
                while component[-1] != position:
                    component.append(open_positions.pop())
                for member in sorted(component, key=order.__getitem__):
                    del low[member]
                    yield member
