"""From a cause to its impacts: the walk, then the severity table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from downwind.lineage import Asset, Graph, Note
from downwind.lineage.assets import RUN
from downwind.lineage.paths import Paths, paths_by_asset
from downwind.lineage.walk import Position, Stepper, Walk, walk
from downwind.pipeline.check import Cause, Reach
from downwind.pipeline.severity import Circumstances, judge
from downwind.project.nodes import Node
from downwind.report import Gap, Impact, Usage, rank
from downwind.support import urns
from downwind.support.graphs import reachable
from downwind.support.words import listing

_TYPE_ORDER = ("mlModel", "dashboard", "chart", "metric", "mlFeatureTable", "dataset")


def prefetch(graph: Graph, causes: Sequence[Cause]) -> None:
    """One walk from all the causes fetches, a level at a time, what the walk from each will need."""
    if len(plain := [cause for cause in causes if not cause.steps]) > 1:
        starts = [start for cause in plain for start in cause.starts]
        reach(graph, replace(plain[0], starts=starts, including={start.asset for start in starts}))


def reach(graph: Graph, cause: Cause) -> Reach:
    if not cause.starts:
        return Reach((), (), {})
    done = walk(cause.starts, cause.steps or Stepper(graph, cause.starts), graph.config.lineage.max_hops)
    at_cause = {start.asset for start in done.starts}
    causes = at_cause.difference(cause.including)
    reached = {a: paths for a, paths in paths_by_asset(done).items() if a not in causes and not _is_a_way(a)}
    answerable = {asset: [asset, *graph.models[asset].owned_through] for asset in reached}
    labels = graph.assets.labels({u for own in answerable.values() for a in own for u in (*a.owner_urns, *a.tag_urns)})
    seen = {position.asset for position in done.arrivals}
    seen.update(job for ways in done.arrivals.values() for _, step in ways if step.link for job in step.link.via)
    is_whole = not done.cut_short and not any(map(graph.assets.is_truncated, seen))
    columns: dict[Asset, list[str | None]] = {}
    for position in done.arrivals:
        columns.setdefault(position.asset, []).append(position.column)

    failing, guessed = _failing_jobs(done), _guessed(done)
    impacts = []
    for asset, by_role in reached.items():
        model = graph.models[asset] if asset.type == "mlModel" else None
        usage = _usage(by_role, model.training_known and is_whole) if model else None
        deployed = model.deployed if model else None
        tags = [name for urn in asset.tag_urns for name in (urns.name_of(urn), labels.get(urn, ""))]
        fails = asset in cause.broken or asset in failing
        facts = Circumstances(
            asset.kind,
            usage,
            deployed,
            fails,
            cause.meaning_changed,
            tags,
            edited=asset in cause.edited and not fails,
            node=_node_of(asset, graph),
            altered=cause.alters_tables,
            reshaped=asset in cause.reshaped,
            unread=asset in cause.unread,
            guessed=asset in guessed,
        )
        severity, reasons = judge(facts, graph.config.severity)
        if model and deployed and not model.needs_links:  # nobody has said so, and so the report says why
            reasons += (f"{asset.name} is deployed as {model.deployments[0]}",)
        paths = _together(by_role)
        hit = columns.get(asset, [None])
        impacts.append(
            Impact(
                urn=asset.urn,
                siblings=asset.urns[1:],
                type=asset.kind,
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
                code_owners=model.code_owners if model else (),
            )
        )
    return Reach(
        tuple(sorted(impacts, key=worst_first)), (*_doubts(graph, done), *graph.doubts(at_cause, seen)), failing
    )


def owners_of(graph: Graph, assets: Collection[Asset]) -> tuple[str, ...]:
    owners = {urn for asset in assets for urn in asset.owner_urns}
    labels = graph.assets.labels(owners)
    of_code = {owner for asset in assets if asset.type == "mlModel" for owner in graph.models[asset].code_owners}
    return tuple(sorted({labels.get(urn) or urns.name_of(urn) for urn in owners} | of_code))


def worst_first(impact: Impact) -> tuple[object, ...]:
    kind = _TYPE_ORDER.index(impact.type) if impact.type in _TYPE_ORDER else len(_TYPE_ORDER)
    return -rank(impact.severity), kind, impact.usage != "trained", not impact.certain, impact.name, impact.urn


def _node_of(asset: Asset, graph: Graph) -> Node | None:
    return next(iter(graph.project.nodes_of(asset)), None) if graph.project and asset.type == "dataset" else None


def _guessed(done: Walk) -> set[Asset]:
    """What the walk gets to only by way of a table's name that some job mentions."""
    onward: dict[Position, list[Position]] = {}
    for position, ways in done.arrivals.items():
        for source, step in ways:
            if not (step.link and step.link.is_mention):
                onward.setdefault(source, []).append(position)
    known = reachable(done.starts, lambda position: onward.get(position, ()))
    return {position.asset for position in done.arrivals} - {position.asset for position in known}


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


def _doubts(graph: Graph, done: Walk) -> Iterator[Gap | Note]:
    cap = graph.config.lineage.max_hops
    for asset in done.cut_short:
        yield Gap(
            asset.name,
            f"Lineage was not followed past here, {cap} steps from the cause.",
            "Raise max_hops under [lineage].",
        )
    if untraced := sorted(f"{table.name}.{name}" for table, names in done.untraced for name in names):
        yield Note(f"The catalog has no column lineage for {listing(untraced)}, which is taken to be unaffected.")
