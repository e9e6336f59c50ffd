"""Builds small catalogs in a few lines. Each method adds an entity and returns its URN."""

import json
from pathlib import Path

from downwind.catalog import Proposal
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.support.urns import dataset_urn, field_urn, platform_urn, type_of

STAMP = {"time": 0, "actor": "urn:li:corpuser:unknown"}


class Builder:
    def __init__(self):
        self.proposals = []

    def add(self, urn, **aspects):
        self.proposals += [Proposal(urn, name, value) for name, value in aspects.items()]
        return urn

    def table(self, name, columns="", parents=(), lineage=None, sql=None, platform="snowflake", env="PROD", **props):
        """`columns` is "a b c" or {name: native type}; `lineage` is {column: [(parent URN, column), ...]}."""
        urn = dataset_urn(platform, name, env)
        self.add(urn, datasetProperties={"name": name.rpartition(".")[2], "customProperties": props})
        if columns:
            typed = dict.fromkeys(columns.split(), "TEXT") if isinstance(columns, str) else columns
            self.add(urn, schemaMetadata=schema(name, platform, typed))
        if parents or lineage:
            parents = parents or sorted({parent for sources in lineage.values() for parent, _ in sources})
            upstreams = [{"dataset": parent, "type": "TRANSFORMED"} for parent in parents]
            self.add(urn, upstreamLineage={"upstreams": upstreams, "fineGrainedLineages": fine(urn, lineage or {})})
        if sql:
            self.add(urn, viewProperties={"materialized": False, "viewLanguage": "SQL", "viewLogic": sql})
        return urn

    def job(self, name, inputs=(), outputs=(), lineage=None, after=()):
        """`lineage` is for the first output."""
        flow = {"inputDatasets": list(inputs), "outputDatasets": list(outputs), "inputDatajobs": list(after)}
        flow["fineGrainedLineages"] = fine(outputs[0], lineage) if lineage else []
        return self.add(f"urn:li:dataJob:(urn:li:dataFlow:(airflow,etl,prod),{name})", dataJobInputOutput=flow)

    def feature(self, name, source, column=None, table="features"):
        properties = {"sources": [source], "customProperties": {"source_column": column} if column else {}}
        return self.add(f"urn:li:mlFeature:({table},{name})", mlFeatureProperties=properties)

    def model(self, name, trained_on=(), features=(), deployed=False, owner=None, tags=()):
        properties = {"name": name, "mlFeatures": list(features)}
        if trained_on:
            run = self.add(f"urn:li:dataProcessInstance:{name}", dataProcessInstanceInput={"inputs": list(trained_on)})
            properties["trainingJobs"] = [run]
        if deployed:
            endpoint = platform_urn("mlModelDeployment", "sagemaker", f"{name}-prod")
            properties["deployments"] = [self.add(endpoint, mlModelDeploymentProperties={"status": "IN_SERVICE"})]
        urn = self.add(platform_urn("mlModel", "mlflow", name), mlModelProperties=properties)
        if owner:
            self.add(urn, ownership={"owners": [{"owner": f"urn:li:corpGroup:{owner}", "type": "TECHNICAL_OWNER"}]})
        if tags:
            self.add(urn, globalTags={"tags": [{"tag": f"urn:li:tag:{tag}"} for tag in tags]})
        return urn

    def chart(self, name, inputs=(), fields=()):
        """`fields` is [(dataset URN, column), ...]."""
        urn = self.add(f"urn:li:chart:(looker,{name})", chartInfo=shown(name, inputs=[{"string": i} for i in inputs]))
        if fields:
            self.add(urn, inputFields={"fields": [{"schemaFieldUrn": field_urn(*field)} for field in fields]})
        return urn

    def dashboard(self, name, charts=(), datasets=()):
        info = shown(name, charts=list(charts), datasets=list(datasets))
        return self.add(f"urn:li:dashboard:(looker,{name})", dashboardInfo=info)

    def save(self, path="catalog.db"):
        """Write to an embedded catalog, and return its path."""
        catalog = EmbeddedCatalog(Path(path), create=True)
        catalog.write(self.proposals)
        catalog.close()
        return Path(path).resolve()

    def save_json(self, path="metadata.json"):
        Path(path).write_text(json.dumps([record(p.urn, p.aspect, p.value) for p in self.proposals], indent=1))
        return Path(path).resolve()


def record(urn, aspect, value, change="UPSERT", **more):
    body = {"entityType": type_of(urn), "entityUrn": urn, "changeType": change, "aspectName": aspect}
    return body | {"aspect": {"json": value}} | more


def schema(name, platform, columns):
    text = {"type": {"com.linkedin.schema.StringType": {}}}
    return {
        "schemaName": name,
        "platform": f"urn:li:dataPlatform:{platform}",
        "version": 0,
        "hash": "",
        "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
        "fields": [{"fieldPath": path, "nativeDataType": native, "type": text} for path, native in columns.items()],
    }


def fine(urn, lineage):
    return [
        {
            "upstreamType": "FIELD_SET",
            "downstreamType": "FIELD",
            "upstreams": [field_urn(*source) for source in sources],
            "downstreams": [field_urn(urn, column)],
        }
        for column, sources in lineage.items()
    ]


def shown(title, **more):
    return {"title": title, "description": "", "lastModified": {"created": STAMP, "lastModified": STAMP}} | more
