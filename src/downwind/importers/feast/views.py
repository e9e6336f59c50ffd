"""Turns feature views into proposals."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from downwind.catalog import Proposal
from downwind.catalog.facts import DataSource, ViewFacts, facts_proposal
from downwind.config import Config
from downwind.importers import aspects
from downwind.importers.feast.registry import RegistryView, ServiceSpec, SourceSpec, ViewSpec, read_registry
from downwind.support.secrets import redact
from downwind.support.times import read_time
from downwind.support.urns import escape, feast_view_urn

_ByService = dict[str, tuple[str, ...]]


def read_feast(path: Path, config: Config) -> list[Proposal]:
    registry = read_registry(path)
    proposals: list[Proposal] = []
    of_features = (*registry.feature_views, *registry.stream_feature_views, *registry.on_demand_feature_views)
    for view in (*of_features, *registry.label_views):
        project = view.spec.project or registry.project
        if registry.project in ("", project):
            services = [s.spec for s in registry.feature_services if s.spec.project in ("", project)]
            proposals += _view(view.spec, project, services, view in registry.label_views, _materialized_until(view))
    return proposals


def _view(
    view: ViewSpec, project: str, services: Sequence[ServiceSpec], holds_labels: bool, until: str | None
) -> Iterator[Proposal]:
    origin, name = f"feast:{project}", escape(f"{project}.{view.name}")
    urn = feast_view_urn(f"{project}.{view.name}")
    features = {f"urn:li:mlFeature:({name},{escape(feature.name)})": feature for feature in view.features}
    owners = aspects.ownership([view.owner])
    for feature_urn, feature in features.items():
        yield from aspects.entity(feature_urn, origin, {"description": feature.description or None}, ownership=owners)
    properties = {"description": view.description or None, "mlFeatures": sorted(features)}
    yield from aspects.entity(urn, origin, properties, ownership=owners)
    served, served_as = _served(view, services)
    facts = replace(_facts(view), services=served, served_as=served_as, holds_labels=holds_labels)
    yield facts_proposal(urn, replace(facts, materialized_until=until))


def _materialized_until(view: RegistryView) -> str | None:
    """Rows that are streamed or pushed reach the online store with no materialisation."""
    ends = (read_time(interval.end_time) for interval in view.meta.materialization_intervals)
    latest = None if view.spec.stream_source else max(filter(None, ends), default=None)
    return latest.isoformat(timespec="seconds") if latest else None


def _served(view: ViewSpec, services: Sequence[ServiceSpec]) -> tuple[_ByService, _ByService]:
    """The features that each service takes, and their references where it takes the view under another name."""
    served, served_as = {}, {}
    for service in services:
        taken = {
            (projection.feature_view_name_alias or view.name, feature.name)
            for projection in service.features
            if projection.feature_view_name == view.name
            for feature in projection.feature_columns or view.features
        }
        if taken:
            served[service.name] = tuple(sorted({feature for _, feature in taken}))
        if any(name != view.name for name, _ in taken):
            served_as[service.name] = tuple(sorted(f"{name}:{feature}" for name, feature in taken))
    return served, served_as


def _facts(view: ViewSpec) -> ViewFacts:
    stream = view.stream_source or view.source
    batch = view.batch_source or (stream.batch_source if stream else None) or view.source
    # A view that is built on other views is stored in its batch source, not read from it.
    if view.source_views or batch is None:
        return ViewFacts(derived_from=dict(_parents(view)))

    column_of = {feature: column for column, feature in batch.field_mapping.items()}
    keys = [*(key.name for key in view.entity_columns), batch.timestamp_field, batch.created_timestamp_column]
    copied = () if view.feature_transformation or view.aggregations else view.features
    sources = (_source(source) for source in (batch, stream) if source)
    return ViewFacts(
        sources=tuple(dict.fromkeys(s for s in sources if s.table or s.path or s.query)),
        columns={feature.name: column_of.get(feature.name, feature.name) for feature in copied},
        keys=tuple(sorted({column_of.get(key, key) for key in keys} - {"", "__dummy_id"})),
        derived_from=dict(_parents(view)),
    )


def _parents(view: ViewSpec) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from ((parent.name, ()) for parent in view.source_views)
    if pushed := view.stream_source or view.source:
        yield from ((name, ()) for name in pushed.push_options.upstream_feature_view_names if name != view.name)
    for source in view.sources.values():
        if projection := source.feature_view_projection:
            yield projection.feature_view_name, tuple(sorted(feature.name for feature in projection.feature_columns))
        elif source.feature_view:
            yield source.feature_view.spec.name, ()


def _source(source: SourceSpec) -> DataSource:
    platform, place = source.location()
    qualified = place.table and ".".join(filter(None, (place.database, place.schema, place.table)))
    table = qualified or place.table_ref or place.topic
    path = place.uri or place.path
    query = redact(place.query) if place.query and not table else None
    return DataSource(platform, table or None, aspects.public(path) if path else None, query)
