"""Which new metric is an old one under another name."""

from collections.abc import Callable

from downwind.project.readers.dbt.semantic.records import MetricSpec, Semantics

_Trait = Callable[[MetricSpec, Semantics], object]


def _measured(metric: MetricSpec, layer: Semantics) -> list[tuple[str, str]]:
    measures = (layer.measures.get(each.name) for each in metric.inputs if each.is_measure)
    return [(measure.semantic_model, measure.expr) for measure in measures if measure]


# What may survive a rename, the most telling first.
_TRAITS: tuple[_Trait, ...] = (
    lambda metric, _: metric.words,
    lambda metric, _: metric.label,
    lambda metric, _: metric.description,
    lambda metric, _: [each.name for each in metric.inputs],
    _measured,
)


def renamed_metrics(before: Semantics, after: Semantics) -> dict[str, str]:
    """The old name of each, by its new one. A trait pairs two only if it fits no other that came or went."""
    gone = [metric for name, metric in before.metrics.items() if name not in after.metrics]
    added = [metric for name, metric in after.metrics.items() if name not in before.metrics]
    found: dict[str, str] = {}

    def shares(trait: _Trait) -> Callable[[MetricSpec, MetricSpec], bool]:
        return lambda old, new: bool(had := trait(old, before)) and had == trait(new, after)

    for is_alike in (*map(shares, _TRAITS), _is_named_alike, _is_in_place):
        left = [(old, new) for old in gone for new in added if new.name not in found and old.name not in found.values()]
        pairs = [(old.name, new.name) for old, new in left if is_alike(old, new)]
        found |= {new: old for old, new in pairs if sum(old == one or new == other for one, other in pairs) == 1}
    return found


def _is_named_alike(old: MetricSpec, new: MetricSpec) -> bool:
    was, now = (set(metric.name.lower().split("_")) for metric in (old, new))
    return was <= now or now <= was


def _is_in_place(old: MetricSpec, new: MetricSpec) -> bool:
    return (old.path, old.type) == (new.path, new.type) and not set(old.name.split("_")).isdisjoint(new.name.split("_"))
