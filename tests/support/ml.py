"""Adds to a catalog what each ML connector, or each of downwind's own importers, would write."""

from downwind import impact
from downwind.catalog.facts import DataSource, LoggedColumn, LoggedInput, ModelFacts, ViewFacts, facts_proposal
from downwind.config import load_config
from downwind.support.urns import dataset_urn, platform_urn
from tests.support.catalogs import Builder, schema, shown


def typed(columns):
    """ "km late:boolean" as columns. A column with no type is a double."""
    return tuple(LoggedColumn(*[*column.split(":"), "double"][:2]) for column in columns.split())


def logged(name, columns="", context="training", **source):
    return LoggedInput(name, context, DataSource(**source), typed(columns))


class Stack(Builder):
    def version(self, name, /, number=1, inputs=(), platform="mlflow", stage=None, **properties):
        """A model version as a connector writes it. `inputs` are dataset URNs."""
        group = self.add(platform_urn("mlModelGroup", platform, name), mlModelGroupProperties={})
        edges = {"inputs": [], "inputEdges": [{"destinationUrn": urn} for urn in inputs]}
        run = self.add(f"urn:li:dataProcessInstance:{name}-{number}", dataProcessInstanceInput=edges)
        stated = {"groups": [group], "trainingJobs": [run], "version": {"versionTag": str(number)}} | properties
        tags = {"tags": [{"tag": f"urn:li:tag:mlflow_{stage or 'none'}"}]}
        return self.add(
            platform_urn("mlModel", platform, f"{name}_{number}"), mlModelProperties=stated, globalTags=tags
        )

    def reference(self, name, columns=""):
        """The dataset that MLflow's connector makes of a logged input."""
        fields = schema(name, "mlflow", {column.name: column.type for column in typed(columns)})
        properties = {"customProperties": {"mlflow.data.context": "training"}}
        return self.add(dataset_urn("mlflow", name), datasetProperties=properties, schemaMetadata=fields)

    def imported(self, name, *inputs, number=1, signature="", predicts="", **facts):
        """A model version as `--mlflow` writes it."""
        urn = self.version(name, number)
        outputs = (LoggedColumn("", predicts),) if predicts else ()
        known = ModelFacts(inputs=inputs, signature=typed(signature), outputs=outputs, **facts)
        self.proposals.append(facts_proposal(urn, known))
        return urn

    def view(self, name, features, source=None, **facts):
        """A Feast view: as the connector writes it given a `source` URN, and as `--feast` does given facts."""
        urns = [f"urn:li:mlFeature:(fleet.{name},{feature})" for feature in features.split()]
        for urn in urns:
            self.add(urn, mlFeatureProperties={"sources": [source] if source else []})
        table = f"urn:li:mlFeatureTable:(urn:li:dataPlatform:feast,fleet.{name})"
        self.add(table, mlFeatureTableProperties={"mlFeatures": urns})
        if facts:
            self.proposals.append(facts_proposal(table, ViewFacts(**facts)))
        return urns

    def exposure(self, name, datasets, maturity="medium", **info):
        custom = {"exposure_type": "ml", "maturity": maturity}
        owners = {"owners": [{"owner": "urn:li:corpuser:dispatch@example.com", "type": "DATAOWNER"}]}
        stated = shown(name, datasets=datasets, customProperties=custom, **info)
        return self.add(f"urn:li:dashboard:(dbt,exposure.fleet.{name})", dashboardInfo=stated, ownership=owners)

    def report(self, table, column=None):
        return impact(table, column, catalog=self.save(), config=load_config())

    def hits(self, table, column=None):
        """The impact on each model, by name."""
        return {found.name: found for found in self.report(table, column).impacts if found.type == "mlModel"}

    def usage(self, table, column=None):
        return {name: found.usage for name, found in self.hits(table, column).items()}
