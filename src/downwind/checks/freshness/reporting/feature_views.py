"""A Feast view whose online store has not been given its source's newest rows."""

from collections.abc import Iterator, Mapping

from downwind.catalog.facts import ViewFacts, read_facts
from downwind.checks.freshness.baselines.thresholds import NIGHTLY_RUN
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.watched.tables import WatchedTable
from downwind.checks.freshness.wording import length
from downwind.lineage import Asset, Position
from downwind.pipeline import Cause, Checked, Run
from downwind.support.times import read_time
from downwind.support.urns import feast_view_urn, parts_of, unescape


def stale_views(
    features: Mapping[Asset, list[WatchedTable]], verdicts: Mapping[WatchedTable, TableVerdict], run: Run
) -> Iterator[Cause | Checked]:
    """`features` has the tables behind each feature. A view that was never materialised is only used offline."""
    if not (run.catalog and features):
        return
    by_view: dict[str, list[Asset]] = {}
    for feature in features:
        by_view.setdefault(unescape(parts_of(feature.urn)[0]), []).append(feature)
    names = {feast_view_urn(name): name for name in by_view}
    for urn, facts in read_facts(run.catalog, ViewFacts, names).items():
        name, until = names[urn], read_time(facts.materialized_until)
        sources = {verdicts[table]: None for feature in by_view[name] for table in features[feature]}
        newest = {source: source.timeline.newest for source in sources if source.timeline}
        if not (until and newest):
            continue
        yield Checked(urn)
        source = max(newest, key=newest.__getitem__)
        lag, settings = newest[source] - until, source.table.rule("stale-features")
        if settings.enabled and lag > source.measurement.threshold + NIGHTLY_RUN:
            yield Cause(
                rule="stale-features",
                scope=urn,
                subject=name,
                title=f"The online store of {name} is {length(lag)} behind {source.table.name}",
                details=[
                    f"Feast last materialised it up to {until:%Y-%m-%d %H:%M} UTC, by the registry as it was loaded.",
                    f"{source.table.name} has rows up to {newest[source]:%Y-%m-%d %H:%M %Z}.",
                ],
                advice=[
                    "Load the registry again with `downwind catalog load --feast`, in case that copy is old.",
                    "If this stays, check the job that runs `feast materialize-incremental`. Training is not affected.",
                ],
                starts=[Position(feature) for feature in by_view[name]],
                datasets=[source.table.asset.urn],
                incident_type="FRESHNESS",
                at_most=settings.at_most or "medium",
            )
