"""SageMaker, Vertex AI and Unity Catalog, in the shapes that their connectors' source gives, and what is deployed."""

import json
from contextlib import closing

import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.pull import pull
from downwind.support.urns import dataset_urn, platform_urn
from tests.support.ml import Stack, logged

TRIPS = dataset_urn("snowflake", "fleet.marts.trips")


@pytest.fixture
def stack():
    stack = Stack()
    stack.table("fleet.marts.trips", {"trip_id": "NUMBER", "city": "TEXT", "km": "FLOAT", "late": "BOOLEAN"})
    return stack


def deployed(stack):
    (model,) = stack.hits("marts.trips").values()
    return model.deployed


def endpoint(stack, platform, name, **properties):
    return stack.add(platform_urn("mlModelDeployment", platform, name), mlModelDeploymentProperties=properties)


def sagemaker(stack, **properties):
    data = stack.add(dataset_urn("s3", "lake/trips/train_csv"), datasetProperties={})
    stated = {"trainingJobs": [stack.job("training:eta", [data])], **properties}
    stack.add(platform_urn("mlModel", "sagemaker", "eta"), mlModelProperties=stated)


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["IN_SERVICE"], True),
        (["FAILED", "UPDATING"], True),
        (["ROLLING_BACK"], True),
        (["OUT_OF_SERVICE", "FAILED"], False),
        (["UNKNOWN"], None),
        ([], None),
    ],
)
def test_sagemaker_goes_by_the_status_of_endpoints(stack, statuses, expected):
    sagemaker(stack, deployments=[endpoint(stack, "sagemaker", status, status=status) for status in statuses])
    assert deployed(stack) is expected


@pytest.mark.parametrize(
    ("status", "region", "expected"),
    [("IN_SERVICE", "eu-west-1", True), ("OUT_OF_SERVICE", "eu-west-1", False), ("OUT_OF_SERVICE", "us-east-1", True)],
)
def test_sagemaker_lists_an_endpoint_by_arn_and_stores_it_by_name(stack, status, region, expected):
    arn = "arn:aws:sagemaker:{}:000000000000:endpoint/live"
    endpoint(stack, "sagemaker", "live", status=status, customProperties={"EndpointArn": arn.format(region)})
    sagemaker(stack, deployments=[platform_urn("mlModelDeployment", "sagemaker", arn.format("eu-west-1"))])
    assert deployed(stack) is expected


def test_a_pulled_copy_has_the_endpoint_that_is_stored_by_name(stack, tmp_path):
    stored = endpoint(stack, "sagemaker", "live", status="OUT_OF_SERVICE")
    arn = "arn:aws:sagemaker:eu-west-1:000000000000:endpoint/live"
    sagemaker(stack, deployments=[platform_urn("mlModelDeployment", "sagemaker", arn)])
    with closing(EmbeddedCatalog(stack.save())) as catalog:
        pull(catalog, tmp_path / "copy.db")
    with closing(EmbeddedCatalog(tmp_path / "copy.db")) as copy:
        assert copy.read([stored])[stored]["mlModelDeploymentProperties"].value == {"status": "OUT_OF_SERVICE"}


def test_a_batch_transform_serves_the_model(stack):
    stack.table("fleet.marts.bookings", "km")
    transform = stack.job("transform:eta", [dataset_urn("s3", "lake/bookings_csv")])
    sagemaker(stack, downstreamJobs=[transform], deployments=[endpoint(stack, "sagemaker", "old", status="FAILED")])
    assert (stack.usage("trips"), stack.usage("bookings")) == ({"eta": "trained"}, {"eta": "inference"})
    assert deployed(stack) is None


def test_a_training_step_works_on_what_the_step_before_it_read(stack):
    train = stack.job("train", after=[stack.job("prepare", after=[stack.job("extract", [TRIPS])])])
    stack.add(platform_urn("mlModel", "sagemaker", "eta"), mlModelProperties={"trainingJobs": [train]})
    assert stack.usage("trips", "km") == {"eta": "trained"}


@pytest.mark.parametrize(
    ("name", "custom", "expected"),
    [("p.endpoint.1", {"displayName": "eta"}, True), ("p.model_evaluation.1", {"evaluationId": "1"}, None)],
)
def test_vertex_counts_endpoints_and_not_evaluations(stack, name, custom, expected):
    deployments = [endpoint(stack, "vertexai", name, customProperties=custom)]
    model = stack.version("p.model.9", platform="vertexai", deployments=deployments)
    stack.add(model, mlModelTrainingData={"trainingData": [{"dataset": TRIPS}]})
    assert deployed(stack) is expected


def test_a_vertex_dataset_goes_by_its_display_name(stack):
    dataset = stack.add(dataset_urn("vertexai", "p.dataset.123"), datasetProperties={"name": "trips"})
    stack.version("p.model.9", inputs=[dataset], platform="vertexai", name="eta_1")
    assert stack.usage("marts.trips") == {"eta_1": "trained"}


def test_unity_catalog_has_only_a_signature_parameters_and_aliases(stack):
    custom = {
        "signature.inputs": json.dumps([{"name": "km", "type": "double"}]),
        "signature.outputs": json.dumps([{"type": "boolean"}]),
    }
    parameters = [{"name": "training_table", "value": "fleet.marts.trips"}, {"name": "output_table", "value": "scores"}]
    stack.table("fleet.marts.scores", "km")
    model = stack.version("main.ml.eta", platform="databricks", customProperties=custom, hyperParams=parameters)
    assert deployed(stack) is None
    stack.add(model, versionProperties={"aliases": [{"versionTag": "Champion"}]})
    assert deployed(stack) is True
    assert [bool(stack.hits("trips", column)) for column in ("km", "late", "city")] == [True, True, False]
    assert stack.hits("scores") == {}


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"aliases": ("champion",)}, True),
        ({"aliases": ("eu-live", "staging")}, True),
        ({"aliases": ("challenger", "previous_champion")}, None),
        ({"aliases": ("rejected", "unvalidated", "anas-favourite", "not-live", "preProd")}, None),
        ({"aliases": ("ProdEU",)}, True),
        ({"stage": "Production"}, True),
        ({"stage": "Staging"}, None),
        ({"stage": "Archived"}, False),
        ({}, None),
    ],
)
def test_mlflow_goes_by_alias_and_stage(stack, facts, expected):
    stack.imported("eta", logged("df", table="trips"), **facts)
    assert deployed(stack) is expected
