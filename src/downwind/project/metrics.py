"""Metrics as tables of their project, and which edit is behind each one that now means something else."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

from downwind.project.nodes import MetricDefinition, PartLabel, Project, SemanticKind
from downwind.support.regexes import regex

_NAME = regex(r"(?:^|\.)(metric|semantic_model|saved_query):(.+)")  # after a label, in a mesh
METRIC_VALUE = "metric_value"
METRIC_TIME = "metric_time"
OWN_MEASURE = "measure_of:"  # before the name of a metric that states its own aggregate

Parts = Mapping[PartLabel, str]
_Differing = frozenset[PartLabel | str]  # or the name of the whole


class SemanticEdit(NamedTuple):
    """`names` are what it alters, the nearest first. `before` and `after` quote the parts that differ."""

    names: tuple[str, ...]
    before: str
    after: str


def definition_of(project: Project, name: str) -> MetricDefinition:
    """Empty if the project has no such thing."""
    node = project.node(name)
    return node.definition if node and node.definition else MetricDefinition({})


def by_cause(changed: Iterable[tuple[str, Parts, Parts]]) -> list[SemanticEdit]:
    """Given each name with its old and new parts. A measure that five metrics use is one edit."""
    sides = {name: (old, new) for name, old, new in changed}
    differing = {name: _differing(name, *sides[name]) for name in sides}
    groups: dict[_Differing, list[str]] = {}

    def nearness(name: str) -> tuple[object, ...]:
        """The metric with the least to it stands for the others."""
        return len(differing[name]), "metric:" not in name, sum(map(len, sides[name][1].values())), name

    for name in sorted(sides, key=nearness):
        causes = [labels for labels in groups if labels <= differing[name]]
        is_explained = differing[name] <= frozenset().union(*causes)
        for labels in causes if is_explained else [differing[name]]:
            groups.setdefault(labels, []).append(name)
    return [
        SemanticEdit(tuple(names), *(_quoted(parts, labels, sides[names[0]]) for parts in sides[names[0]]))
        for labels, names in groups.items()
    ]


def _differing(name: str, old: Parts, new: Parts) -> _Differing:
    """A part that comes or goes is named by another that changed, so it counts only where there is no such other."""
    edited = {label for label in old.keys() & new.keys() if old[label] != new[label]}
    return frozenset(edited) or frozenset({name})


def _quoted(parts: Parts, labels: _Differing, both: tuple[Parts, Parts]) -> str:
    shown = [label for label in parts if label in labels or not all(label in side for side in both)]
    # Of what is only newly named, such as a filter's dimension, the name says enough.
    shown = [label for label in shown if label in labels or label.kind == "measure"] or shown
    return "; ".join(f"{_as_written(label)}: {parts[label].replace(OWN_MEASURE, '')}" for label in shown)


def _as_written(label: PartLabel) -> PartLabel:
    """Nobody wrote the measure of a metric that states its own aggregate."""
    own = label.name.removeprefix(OWN_MEASURE)
    return label if own == label.name else PartLabel("metric", own)


def is_semantic_name(name: str) -> bool:
    return ":" in name and bool(_NAME.search(name))


def spoken(name: str) -> str:
    """`saved query weekly` for `saved_query:weekly`."""
    kind, own = kind_and_name(name)
    return f"{kind.replace('_', ' ')} {own}"


def kind_and_name(name: str) -> tuple[SemanticKind, str]:
    kind, _, own = name.partition(":")
    return cast(SemanticKind, kind.rpartition(".")[2]), own
