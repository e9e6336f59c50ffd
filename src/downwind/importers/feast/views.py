"""Turns feature views into proposals."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from downwind.catalog import Proposal
from downwind.config import Config
from downwind.importers import aspects
from downwind.importers.facts import Source, ViewFacts, facts_proposal
from downwind.importers.feast.registry import DataSource, ServiceSpec, ViewSpec, read_registry
from downwind.support.secrets import redact
from downwind.support.urns import escape


def read_feast(path: Path, config: Config) -> list[Proposal]:
    registry = read_registry(path)
    proposals: list[Proposal] = []
    for view in (*registry.feature_views, *registry.stream_feature_views, *registry.on_demand_feature_views):
        project = view.spec.project or registry.project
        if registry.project in ("", project):
            services = [s.spec for s in registry.feature_services if s.spec.project in ("", project)]
            proposals += _view(view.spec, project, services)
    return proposals


def _view(view: ViewSpec, project: str, services: Sequence[ServiceSpec]) -> Iterator[Proposal]:
    origin, name = f"feast:{project}", escape(f"{project}.{view.name}")
    urn = f"urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,{name})"
    features = {f"urn:li:mlFeature:({name},{escape(feature.name)})": feature for feature in view.features}
    owners = aspects.ownership([view.owner])
    for feature_urn, feature in features.items():
        yield from aspects.entity(feature_urn, origin, {"description": feature.description or None}, ownership=owners)
    properties = {"description": view.description or None, "mlFeatures": sorted(features)}
    yield from aspects.entity(urn, origin, properties, ownership=owners)
    yield facts_proposal(urn, _facts(view, services))


def _facts(view: ViewSpec, services: Sequence[ServiceSpec]) -> ViewFacts:
    served: dict[str, tuple[str, ...]] = {}
    for service in services:
        for projection in service.features:
            if projection.feature_view_name == view.name:
                names = {feature.name for feature in projection.feature_columns or view.features}
                served[service.name] = tuple(sorted(names.union(served.get(service.name, ()))))

    # A view that is built on other views is stored in its batch source, not read from it.
    batch = view.batch_source or (view.stream_source.batch_source if view.stream_source else None)
    if view.source_views or batch is None:
        return ViewFacts(derived_from=dict(_parents(view)), services=served)

    column_of = {feature: column for column, feature in batch.field_mapping.items()}
    keys = [*(key.name for key in view.entity_columns), batch.timestamp_field, batch.created_timestamp_column]
    copied = () if view.feature_transformation or view.aggregations else view.features
    sources = (_source(source) for source in (batch, view.stream_source) if source)
    return ViewFacts(
        sources=tuple(dict.fromkeys(s for s in sources if s.table or s.path or s.query)),
        columns={feature.name: column_of.get(feature.name, feature.name) for feature in copied},
        keys=tuple(sorted({column_of.get(key, key) for key in keys} - {"", "__dummy_id"})),
        services=served,
    )


def _parents(view: ViewSpec) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield from ((parent.name, ()) for parent in view.source_views)
    for source in view.sources.values():
        if projection := source.feature_view_projection:
            yield projection.feature_view_name, tuple(sorted(feature.name for feature in projection.feature_columns))
        elif source.feature_view:
            yield source.feature_view.spec.name, ()


def _source(source: DataSource) -> Source:
    platform, place = source.location()
    qualified = place.table and ".".join(filter(None, (place.database, place.schema, place.table)))
    table = qualified or place.table_ref or place.topic
    path = place.uri or place.path
    query = redact(place.query) if place.query and not table else None
    return Source(platform, table or None, aspects.public(path) if path else None, query)
