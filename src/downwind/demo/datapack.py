"""The company's catalog as a datapack, which `catalog load` and DataHub's own client both read."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from downwind.demo.company import DASHBOARDS, FEATURES, MODELS, TABLES, TERMS, DemoModel, DemoTable, DemoTerm
from downwind.support.files import replace_text
from downwind.support.urns import dataset_urn, field_urn, platform_urn, type_of

Json = dict[str, Any]

_FILE = "taxi.json"
_FIELD_TYPES = {"DATE": "DateType", "TIMESTAMP": "TimeType", "INTEGER": "NumberType", "REAL": "NumberType"}
_EDITOR = "urn:li:corpuser:finance-steward"


class _Entity(NamedTuple):
    urn: str
    aspects: dict[str, Json]
    edited: Json | None = None


def write_datapack(folder: Path, now: datetime) -> None:
    entities = [
        *(entity for table in TABLES for entity in _table(table, now)),
        *_features(),
        *(entity for model in MODELS for entity in _model(model, now)),
        *_dashboards(now),
        *(entity for term in TERMS for entity in _term(term, now)),
    ]
    records = [
        {"entityType": type_of(urn), "entityUrn": urn, "changeType": "UPSERT", "aspectName": name}
        | {"aspect": {"json": value}}
        | ({"systemMetadata": {"aspectModified": edited}} if edited else {})
        for urn, aspects, edited in entities
        for name, value in aspects.items()
    ]
    replace_text(folder / _FILE, ["[\n", ",\n".join(map(json.dumps, records)), "\n]\n"])
    replace_text(folder / "index.json", [json.dumps({"version": "1", "files": [_FILE]})])


def _table(table: DemoTable, now: datetime) -> Iterator[_Entity]:
    urn, loaded = _table_urn(table.name), _stamp(now)["time"]
    yield _Entity(
        urn,
        {
            "datasetProperties": {"name": table.name},
            "schemaMetadata": _schema(table),
            "ownership": _owned_by("data-platform"),
            # Every job reports success, the stalled ones too.
            "operation": {"timestampMillis": loaded, "lastUpdatedTimestamp": loaded, "operationType": "INSERT"},
            **_terms_on_columns(table, now),
        },
    )
    if not table.dbt:
        yield _Entity(urn, {"upstreamLineage": _lineage(urn, table)} if table.lineage else {})
        return
    node = dataset_urn("dbt", f"main.{table.name}")
    properties = {"name": table.name, "customProperties": {"dbt_unique_id": f"model.taxi.{table.name}"}}
    yield _Entity(node, {"datasetProperties": properties, "upstreamLineage": _lineage(node, table)})
    yield _Entity(node, {"siblings": {"siblings": [urn], "primary": True}})
    yield _Entity(urn, {"siblings": {"siblings": [node], "primary": False}})
    yield _Entity(urn, {"upstreamLineage": {"upstreams": [{"dataset": node, "type": "COPY"}]}})


def _schema(table: DemoTable) -> Json:
    fields = {
        name: {"nativeDataType": native, "type": {"type": {f"com.linkedin.schema.{_FIELD_TYPES[native]}": {}}}}
        for name, native in table.columns.items()
    }
    return {
        "schemaName": table.name,
        "platform": "urn:li:dataPlatform:sqlite",
        "version": 0,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
        "fields": [{"fieldPath": name} | field for name, field in fields.items()],
    }


def _lineage(urn: str, table: DemoTable) -> Json:
    parents = sorted({source.partition(".")[0] for sources in table.lineage.values() for source in sources.split()})
    return {
        "upstreams": [{"dataset": _table_urn(parent), "type": "TRANSFORMED"} for parent in parents],
        "fineGrainedLineages": [
            {
                "upstreamType": "FIELD_SET",
                "downstreamType": "FIELD",
                "upstreams": [_column_urn(source) for source in sources.split()],
                "downstreams": [field_urn(urn, column)],
            }
            for column, sources in table.lineage.items()
        ],
    }


def _features() -> Iterator[_Entity]:
    for name, source in FEATURES.items():
        table, _, column = source.partition(".")
        properties = {"sources": [_table_urn(table)], "customProperties": {"source_column": column}}
        yield _Entity(_feature_urn(name), {"mlFeatureProperties": properties})
    members = {"mlFeatures": [_feature_urn(name) for name in FEATURES]}
    yield _Entity("urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,rides)", {"mlFeatureTableProperties": members})


def _model(model: DemoModel, now: datetime) -> Iterator[_Entity]:
    run = f"urn:li:dataProcessInstance:train-{model.name}"
    endpoint = platform_urn("mlModelDeployment", "sagemaker", f"{model.name}-endpoint")
    properties = {
        "name": model.name,
        "trainingJobs": [run],
        "mlFeatures": [_feature_urn(name) for name in model.features],
        "deployments": [endpoint] if model.deployed else [],
    }
    yield _Entity(
        run,
        {
            "dataProcessInstanceProperties": {
                "name": f"{model.name} training run",
                "created": _stamp(now - timedelta(days=1)),
            },
            "dataProcessInstanceInput": {"inputs": [_table_urn(table) for table in model.trained_on]},
        },
    )
    urn = platform_urn("mlModel", "mlflow", model.name)
    if model.deployed:
        yield _Entity(endpoint, {"mlModelDeploymentProperties": {"status": "IN_SERVICE"}})
    else:
        yield _Entity(urn, {"globalTags": {"tags": [{"tag": "urn:li:tag:mlflow_archived"}]}})
    yield _Entity(urn, {"mlModelProperties": properties, "ownership": _owned_by(model.owner)})


def _dashboards(now: datetime) -> Iterator[_Entity]:
    created = _stamp(now - timedelta(days=200))
    common = {"description": "", "lastModified": {"created": created, "lastModified": created}}
    for title, owner, charts in DASHBOARDS:
        urns = {chart: f"urn:li:chart:(superset,{_slug(chart)})" for chart in charts}
        for chart, column in charts.items():
            info = common | {"title": chart, "inputs": [{"string": _table_urn(column.partition(".")[0])}]}
            fields = {"fields": [{"schemaFieldUrn": _column_urn(column)}]}
            yield _Entity(urns[chart], {"chartInfo": info, "inputFields": fields})
        aspects = {"dashboardInfo": common | {"title": title, "charts": list(urns.values())}}
        yield _Entity(f"urn:li:dashboard:(superset,{_slug(title)})", aspects | {"ownership": _owned_by(owner)})


def _term(term: DemoTerm, now: datetime) -> Iterator[_Entity]:
    for days_ago, definition in zip((200, 3), term.definitions, strict=True):
        info = {"name": term.name, "definition": definition, "termSource": "INTERNAL"}
        yield _Entity(_term_urn(term), {"glossaryTermInfo": info}, _stamp(now - timedelta(days=days_ago), _EDITOR))


def _terms_on_columns(table: DemoTable, now: datetime) -> dict[str, Json]:
    fields = [
        {"fieldPath": column, "glossaryTerms": {"terms": [{"urn": _term_urn(term)}], "auditStamp": _stamp(now)}}
        for term in TERMS
        for column in table.columns
        if term.column == f"{table.name}.{column}"
    ]
    return {"editableSchemaMetadata": {"editableSchemaFieldInfo": fields}} if fields else {}


def _term_urn(term: DemoTerm) -> str:
    return f"urn:li:glossaryTerm:{_slug(term.name)}"


def _table_urn(name: str) -> str:
    return dataset_urn("sqlite", f"main.{name}")


def _column_urn(dotted: str) -> str:
    table, _, column = dotted.partition(".")
    return field_urn(_table_urn(table), column)


def _feature_urn(name: str) -> str:
    return f"urn:li:mlFeature:(rides,{name})"


def _owned_by(team: str) -> Json:
    return {"owners": [{"owner": f"urn:li:corpGroup:{team}", "type": "TECHNICAL_OWNER"}]}


def _stamp(time: datetime, actor: str = "urn:li:corpuser:datahub") -> Json:
    return {"time": int(time.timestamp() * 1000), "actor": actor}


def _slug(title: str) -> str:
    return title.lower().replace(" ", "-")
