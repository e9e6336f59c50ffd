"""From a cause to its impacts: the walk, then the severity table. Every check goes through here."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from downwind.lineage import Asset, Graph, Position
from downwind.lineage.assets import RUN
from downwind.lineage.paths import Paths, paths_by_asset
from downwind.lineage.walk import Stepper, Steps, Walk, walk
from downwind.pipeline.severity import Circumstances, judge
from downwind.report import Gap, Impact, Usage, rank
from downwind.support import urns

_TYPE_ORDER = ("mlModel", "dashboard", "chart", "mlFeatureTable", "dataset")


class Reach(NamedTuple):
    impacts: tuple[Impact, ...]
    gaps: tuple[Gap, ...]
    failing: Mapping[Asset, str]  # each ML model whose job will fail, and why


def reach(
    graph: Graph,
    starts: Iterable[Position],
    *,
    meaning_changed: bool = False,
    including: Collection[Asset] = (),
    broken: Collection[Asset] = (),
    edited: Collection[Asset] = (),
    steps: Steps | None = None,
) -> Reach:
    """All that is downstream of the starts, worst first. A start's own asset counts only if it is in `including`."""
    done = walk(starts, steps or Stepper(graph), graph.config.lineage.max_hops)
    causes = {node.asset for node in done.starts}.difference(including)
    reached = {a: paths for a, paths in paths_by_asset(done).items() if a not in causes and not _is_a_way(a)}
    answerable = {asset: [asset, *graph.models[asset].owned_through] for asset in reached}
    labels = graph.assets.labels({u for own in answerable.values() for a in own for u in (*a.owner_urns, *a.tag_urns)})
    gaps = _gaps(graph, done)
    columns: dict[Asset, list[str | None]] = {}
    for node in done.arrivals:
        columns.setdefault(node.asset, []).append(node.column)

    failing = _failing_jobs(done)
    impacts = []
    for asset, by_role in reached.items():
        model = graph.models[asset] if asset.type == "mlModel" else None
        usage = _usage(by_role, model.training_known and not gaps) if model else None
        deployed = model.deployed if model else None
        tags = [name for urn in asset.tag_urns for name in (urns.name_of(urn), labels.get(urn, ""))]
        fails = asset in broken or asset in failing
        facts = Circumstances(asset.type, usage, deployed, fails, meaning_changed, tags, asset in edited)
        severity, reasons = judge(facts, graph.config.severity)
        paths = _together(by_role)
        hit = columns.get(asset, [None])
        impacts.append(
            Impact(
                urn=asset.urn,
                siblings=asset.urns[1:],
                type=asset.type,
                name=asset.name,
                platform=asset.platform,
                owners=owners_of(graph, answerable[asset]),
                severity=severity,
                reasons=reasons,
                columns=() if None in hit else tuple(sorted(filter(None, hit))),
                certain=by_role.get("training", paths).certain,
                paths=tuple(trail.hops() for trail in paths.best),
                path_count=paths.count,
                usage=usage,
                deployed=deployed,
                deployments=tuple(model.deployments) if model else (),
            )
        )
    return Reach(tuple(sorted(impacts, key=worst_first)), (*gaps, *graph.models.gaps), failing)


def owners_of(graph: Graph, assets: Collection[Asset]) -> tuple[str, ...]:
    owners = {urn for asset in assets for urn in asset.owner_urns}
    labels = graph.assets.labels(owners)
    return tuple(sorted({labels.get(urn) or urns.name_of(urn) for urn in owners}))


def worst_first(impact: Impact) -> tuple[object, ...]:
    kind = _TYPE_ORDER.index(impact.type) if impact.type in _TYPE_ORDER else len(_TYPE_ORDER)
    return -rank(impact.severity), kind, impact.usage != "trained", not impact.certain, impact.name, impact.urn


def _failing_jobs(done: Walk) -> dict[Asset, str]:
    steps = (step for ways in done.arrivals.values() for _, step in ways if step.by == "build")
    return {step.target.asset: step.link.evidence or "" for step in reversed(list(steps)) if step.link}


def _is_a_way(asset: Asset) -> bool:
    """A run is a past event, and an `ml` exposure stands for its model. Both appear in paths and are no impacts."""
    return asset.type == RUN or asset.custom_properties.get("exposure_type") == "ml"


def _usage(by_role: dict[str | None, Paths], training_known: bool) -> Usage:
    if "training" in by_role:
        return "trained"
    return "inference" if training_known and set(by_role) == {"serving"} else "unknown"


def _together(by_role: dict[str | None, Paths]) -> Paths:
    """A model that was trained on the cause shows a training path first, since that is what its verdict rests on."""
    paths = Paths()
    for some in by_role.values():
        paths.include(some)
    if training := by_role.get("training"):
        first = training.best[0]
        paths.best = [first, *(trail for trail in paths.best if trail is not first)][: len(paths.best)]
    return paths


def _gaps(graph: Graph, done: Walk) -> tuple[Gap, ...]:
    cap = graph.config.lineage.max_hops
    capped = [
        Gap(asset.name, f"The walk stopped here, {cap} hops from the cause.", "Raise max_hops under [lineage].")
        for asset in done.cut_short
    ]
    seen = {node.asset for node in done.arrivals}
    seen.update(job for ways in done.arrivals.values() for _, step in ways if step.link for job in step.link.via)
    crowded = [
        Gap(
            asset.name,
            "The catalog does not list all of its consumers.",
            "In a pulled copy, pull around this asset too. On a server, remove old runs that name it.",
        )
        for asset in seen
        if graph.assets.truncated.intersection(asset.urns)
    ]
    return tuple(sorted(capped + crowded + graph.models.doubts(seen)))
