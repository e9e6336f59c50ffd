"""The breadth-first walk from a cause to everything downstream of it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from downwind.lineage.asset import Asset
from downwind.lineage.steps import Node, Step

Steps = Callable[[Collection[Node]], Mapping[Node, Sequence[Step]]]


class Arrival(NamedTuple):
    source: Node
    step: Step


@dataclass
class Walk:
    """Every way into every node that was reached, in the order reached. The paths are what can be read off it.

    `cut_short` are the assets at which the hop cap stopped it with more to see.
    """

    starts: Collection[Node]
    arrivals: dict[Node, list[Arrival]]
    cut_short: set[Asset] = field(default_factory=set)


def walk(starts: Iterable[Node], steps: Steps, max_hops: int) -> Walk:
    hops = dict.fromkeys(starts, 0)
    done = Walk(frozenset(hops), {node: [] for node in hops})
    level = list(hops)
    while level:
        onward, level = steps(level), []
        for node, its_steps in onward.items():
            for step in its_steps:
                if step.target not in hops:
                    # The cap bounds work on the catalog; a project's own steps are already known.
                    distance = hops[node] + (step.link is not None)
                    if distance > max_hops:
                        done.cut_short.add(node.asset)
                        continue
                    hops[step.target] = distance
                    done.arrivals[step.target] = []
                    level.append(step.target)
                done.arrivals[step.target].append(Arrival(node, step))
    return done
