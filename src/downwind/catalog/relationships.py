"""Which fields of which aspects point at other entities, and which way data flows along each.

The embedded catalog builds its edge index from this table, and lineage decodes aspects with it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from downwind.catalog.protocol import Json
from downwind.support.nested import pluck


class Relationship(NamedTuple):
    """`name` is the server's name for the edge, if it makes one. `target` places the target in the data flow."""

    aspect: str
    path: str
    name: str | None
    target: Literal["upstream", "downstream"] | None = None


_TERMS = "glossaryTerms.terms.urn"

RELATIONSHIPS = tuple(
    Relationship(*row)
    for row in (
        ("upstreamLineage", "upstreams.dataset", "DownstreamOf", "upstream"),
        ("upstreamLineage", "fineGrainedLineages.upstreams", "DownstreamOf", "upstream"),
        ("dataJobInputOutput", "inputDatasets", "Consumes", "upstream"),
        ("dataJobInputOutput", "inputDatasetEdges.destinationUrn", "Consumes", "upstream"),
        ("dataJobInputOutput", "inputDatasetFields", "Consumes", "upstream"),
        ("dataJobInputOutput", "inputDatajobs", "DownstreamOf", "upstream"),
        ("dataJobInputOutput", "inputDatajobEdges.destinationUrn", "DownstreamOf", "upstream"),
        ("dataJobInputOutput", "outputDatasets", "Produces", "downstream"),
        ("dataJobInputOutput", "outputDatasetEdges.destinationUrn", "Produces", "downstream"),
        ("dataJobInputOutput", "outputDatasetFields", "Produces", "downstream"),
        ("dataJobInputOutput", "fineGrainedLineages.upstreams", None, "upstream"),
        ("dataJobInputOutput", "fineGrainedLineages.downstreams", None, "downstream"),
        ("dataProcessInstanceInput", "inputs", "Consumes", "upstream"),
        ("dataProcessInstanceInput", "inputEdges.destinationUrn", "DataProcessInstanceConsumes", "upstream"),
        ("dataProcessInstanceOutput", "outputs", "Produces", "downstream"),
        ("dataProcessInstanceOutput", "outputEdges.destinationUrn", "DataProcessInstanceProduces", "downstream"),
        ("dataProcessInstanceRelationships", "upstreamInstances", "UpstreamOf", "upstream"),
        ("dataProcessInstanceRelationships", "parentTemplate", "InstanceOf"),
        ("chartInfo", "inputs.string", "Consumes", "upstream"),
        ("chartInfo", "inputEdges.destinationUrn", "Consumes", "upstream"),
        ("inputFields", "fields.schemaFieldUrn", "consumesField", "upstream"),
        ("dashboardInfo", "charts", "Contains", "upstream"),
        ("dashboardInfo", "chartEdges.destinationUrn", "Contains", "upstream"),
        ("dashboardInfo", "datasets", "Consumes", "upstream"),
        ("dashboardInfo", "datasetEdges.destinationUrn", "Consumes", "upstream"),
        ("dashboardInfo", "dashboards.destinationUrn", "DashboardContainsDashboard", "upstream"),
        ("mlFeatureProperties", "sources", "DerivedFrom", "upstream"),
        ("mlPrimaryKeyProperties", "sources", "DerivedFrom", "upstream"),
        ("mlFeatureTableProperties", "mlFeatures", "Contains", "upstream"),
        ("mlFeatureTableProperties", "mlPrimaryKeys", "KeyedBy", "upstream"),
        ("mlModelProperties", "mlFeatures", "Consumes", "upstream"),
        ("mlModelProperties", "trainingJobs", "TrainedBy", "upstream"),
        ("mlModelProperties", "downstreamJobs", "UsedBy", "downstream"),
        ("mlModelProperties", "groups", "MemberOf", "downstream"),
        ("mlModelProperties", "deployments", "DeployedTo", "downstream"),
        ("mlModelGroupProperties", "trainingJobs", "TrainedBy", "upstream"),
        ("mlModelGroupProperties", "downstreamJobs", "UsedBy", "downstream"),
        ("mlModelTrainingData", "trainingData.dataset", None, "upstream"),
        ("mlModelEvaluationData", "evaluationData.dataset", None, "upstream"),
        # From DataHub 1.7.
        ("metricUpstreams", "datasetUpstreams.destinationUrn", "Consumes", "upstream"),
        ("metricRelationships", "derivedFrom.destinationUrn", "DerivedFrom", "upstream"),
        ("upstreamMetrics", "metrics.destinationUrn", "ConsumesMetric", "upstream"),
        ("applicationLineage", "inputEdges.destinationUrn", "Consumes", "upstream"),
        ("applicationLineage", "outputEdges.destinationUrn", "Produces", "downstream"),
        ("apiSignature", "inputDatasetEdges.destinationUrn", "Consumes", "upstream"),
        ("apiSignature", "outputDatasetEdges.destinationUrn", "Produces", "downstream"),
        ("repositoryLineage", "inputEdges.destinationUrn", "RepositoryConsumes", "upstream"),
        ("repositoryLineage", "outputEdges.destinationUrn", "RepositoryProduces", "downstream"),
        # No data flows along the rest.
        ("siblings", "siblings", "SiblingOf"),
        ("glossaryTerms", "terms.urn", "TermedWith"),
        ("schemaMetadata", f"fields.{_TERMS}", "SchemaFieldWithGlossaryTerm"),
        ("inputFields", f"fields.schemaField.{_TERMS}", "SchemaFieldWithGlossaryTerm"),
        ("editableSchemaMetadata", f"editableSchemaFieldInfo.{_TERMS}", "EditableSchemaFieldWithGlossaryTerm"),
        ("glossaryRelatedTerms", "isRelatedTerms", "IsA"),
        ("glossaryRelatedTerms", "hasRelatedTerms", "HasA"),
        ("assertionInfo", "customAssertion.entity", "Asserts"),
        ("dataContractProperties", "entity", "ContractFor"),
        ("documentInfo", "relatedAssets.asset", "RelatedAsset"),
        ("incidentInfo", "entities", "IncidentOn"),
    )
)

_BY_ASPECT: dict[str, list[Relationship]] = defaultdict(list)
for _relationship in RELATIONSHIPS:
    _BY_ASPECT[_relationship.aspect].append(_relationship)


def references(aspect: str, value: Json) -> Iterator[tuple[Relationship, object]]:
    """Each reference that this aspect makes. In a well-formed aspect, every target is a URN."""
    for relationship in _BY_ASPECT.get(aspect, ()):
        for target in pluck(value, relationship.path):
            yield relationship, target
