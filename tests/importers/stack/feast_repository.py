"""Builds real Feast registries for a delivery company in the working folder. Runs in the `mlstack` environment."""

import json
from pathlib import Path

import pandas as pd
from feast import (
    BigQuerySource,
    Entity,
    FeatureService,
    FeatureStore,
    FeatureView,
    Field,
    FileSource,
    LabelView,
    PushSource,
    SnowflakeSource,
    ValueType,
)
from feast.infra.offline_stores.contrib.oracle_offline_store.oracle_source import OracleSource
from feast.on_demand_feature_view import on_demand_feature_view
from feast.types import Float64, Int64

courier = Entity(name="courier", join_keys=["courier_id"], value_type=ValueType.INT64)


def view(name, source, *features, **options):
    schema = [Field(name="courier_id", dtype=Int64), *(Field(name=feature, dtype=Float64) for feature in features)]
    return FeatureView(name=name, entities=[courier], schema=schema, source=source, **options)


pace_file = FileSource(
    name="pace_file",
    path="data/courier_pace.parquet",
    timestamp_field="as_of",
    field_mapping={"avg_kmh": "speed", "rider": "courier_id"},
)
pace = view("pace", PushSource(name="pace_push", batch_source=pace_file), "speed", "stops", owner="ops@example.com")
ratings = view(
    "ratings", SnowflakeSource(database="FLEET", schema="MARTS", table="RATINGS", timestamp_field="AS_OF"), "stars"
)
tips = view("tips", BigQuerySource(name="tips", query="select * from fleet.marts.tips", timestamp_field="as_of"), "tip")
shifts = view(
    "shifts", OracleSource(name="shifts", table_ref="fleet.marts.shifts", event_timestamp_column="as_of"), "hours"
)


@on_demand_feature_view(sources=[pace[["speed"]]], schema=[Field(name="minutes_per_km", dtype=Float64)])
def derived(inputs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"minutes_per_km": 60 / inputs["speed"]})


risk_file = FileSource(name="risk_file", path="data/risk.parquet", timestamp_field="as_of")
risk = view("risk", PushSource(name="risk_push", batch_source=risk_file, upstream_feature_view_names=["tips"]), "risk")
verdicts_file = FileSource(name="verdicts_file", path="data/verdicts.parquet", timestamp_field="as_of")
verdicts = LabelView(
    name="verdicts",
    entities=[courier],
    schema=[Field(name="courier_id", dtype=Int64), Field(name="late", dtype=Int64)],
    source=PushSource(name="verdicts_push", batch_source=verdicts_file),
)

service = FeatureService(name="eta_online", features=[pace[["stops"]], derived])
swap = FeatureService(name="swap", features=[risk.with_name("giver"), risk.with_name("taker"), verdicts])

for folder, registry in {
    "file": "registry.db",
    "sql": "{registry_type: sql, path: 'sqlite:///sql/registry.db'}",
}.items():
    Path(folder).mkdir()
    settings = f"project: fleet\nprovider: local\nregistry: {registry}\nentity_key_serialization_version: 3\n"
    Path(folder, "feature_store.yaml").write_text(settings)
    # Through the registry, since `apply` would connect to each warehouse.
    store = FeatureStore(folder)
    store.registry.apply_entity(courier, "fleet")
    for each in (pace, ratings, tips, shifts, derived, risk, verdicts):
        store.registry.apply_feature_view(each, "fleet")
    service.infer_features({each.name: each for each in (pace, derived)})
    store.registry.apply_feature_service(service, "fleet")
    store.registry.apply_feature_service(swap, "fleet")
    store.registry.apply_feature_view(view("elsewhere", pace_file, "speed"), "another_project")

Path("dump.json").write_text(json.dumps(FeatureStore("file").registry.to_dict("fleet"), indent=2))
Path("sql/feature_store.yaml").write_text(settings.replace("sql/registry.db", "registry.db"))
