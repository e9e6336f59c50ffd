"""The MLflow reader: on a real server, and on a stand-in for paging, credentials and failures."""

import base64
import os
import signal
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.facts import DataSource, LoggedColumn, ModelFacts, read_facts
from downwind.config import Config
from downwind.errors import ConfigError, ServiceError
from downwind.importers.mlflow import client, read_mlflow, runs
from downwind.importers.mlflow.client import Dataset, DatasetInput
from downwind.support.urns import name_of
from tests.support.cli import report, run
from tests.support.datahub import datahub
from tests.support.http import Reply, serve
from tests.support.ml import Stack
from tests.support.needs import tool


@pytest.fixture
def real_server(tmp_path):
    store = f"sqlite:///{tmp_path}/mlflow.db"
    env = os.environ | {"MLFLOW_TRACKING_URI": store, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    script = Path(__file__).parent / "stack" / "mlflow_models.py"
    subprocess.run([tool("mlstack", "python"), script], env=env, check=True, timeout=300)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--backend-store-uri", store]
    server = subprocess.Popen([tool("mlstack", "mlflow"), "server", *options], env=env, start_new_session=True)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 180
        while not healthy(url):
            assert server.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.25)
        yield url
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def healthy(url):
    try:
        return httpx.get(f"{url}/health").is_success
    except httpx.TransportError:
        return False


def models(url):
    with closing(EmbeddedCatalog(Path("catalog.db"), create=True)) as catalog:
        catalog.write(read_mlflow(url, Config()))
        return {
            name_of(urn): facts for urn, facts in read_facts(catalog, ModelFacts, catalog.search("mlModel")).items()
        }


def test_a_real_server(real_server, monkeypatch):
    whole = read_mlflow(real_server, Config())
    monkeypatch.setattr(client, "_PAGE_SIZE", 1)
    assert read_mlflow(real_server, Config()) == whole
    assert "hunter2" not in repr(whole)
    assert "urn:li:corpuser:dispatch@example.com" in repr(whole)

    found = models(real_server)
    assert sorted(found) == ["bought in (v2)_1", "lateness_1", "lateness_2"]
    first, second = found["lateness_1"], found["lateness_2"]
    assert (first.stage, first.aliases, first.hints) == ("Archived", (), {"label_column": "late"})
    assert (first.signature, first.outputs) == ((LoggedColumn("km", "double"),), (LoggedColumn("", "bool"),))
    assert [(i.name, i.context, i.source.path) for i in first.inputs] == [("trips", "training", "fleet.marts.trips")]
    assert [column.name for column in first.inputs[0].columns] == ["city", "km", "stops", "late"]
    assert (second.stage, second.aliases, second.feast_features) == (None, ("champion",), ("pace:stops",))
    assert {logged.context: logged.source for logged in second.inputs} == {
        "training": DataSource("spark", table="fleet.marts.trips"),
        "eval": DataSource("spark", table="fleet.marts.audit"),
    }
    assert second.hints == {"label": "late"}
    assert Path(second.script).name == "mlflow_models.py"


def registry(requests, **replies):
    """One model with one version and run. `replies` replaces the answer for the last part of a path."""
    usual = {
        "registered-models/search": {"registered_models": [{"name": "eta"}]},
        "model-versions/search": {"model_versions": [{"name": "eta", "version": "1", "run_id": "r1"}]},
        "runs/get": {"run": {"info": {"run_id": "r1"}}},
        "model-versions/get-artifact": """signature: {inputs: '[{"name": "km", "type": "double"}]'}""",
    }

    def answer(request):
        requests.append(request)
        path = "/".join(request.path.split("/")[-2:])
        return replies.get(path.rpartition("/")[2].replace("-", "_")) or Reply(usual[path])

    return serve(answer)


def test_the_only_file_fetched_is_mlmodel():
    with registry(requests := []) as url:
        assert models(url)["eta_1"].signature == (LoggedColumn("km", "double"),)
    assert [request.query["path"] for request in requests if "path" in request.query] == ["MLmodel"]


RUN = "a1" * 16


@pytest.mark.parametrize("source", [f"runs:/{RUN}/model", f"mlflow-artifacts:/0/{RUN}/artifacts/model"])
def test_a_run_that_only_the_source_names_gives_its_script_and_commit(source):
    tags = {"mlflow.source.name": "https://me:pw@host/ml.git#train.py", "mlflow.source.git.commit": "c0ffee"}
    replies = {
        "registered-models/search": {"registered_models": [{"name": "eta"}]},
        "model-versions/search": {"model_versions": [{"name": "eta", "version": "1", "source": source}]},
        "runs/get": {"run": {"info": {"run_id": RUN}, "data": {"tags": [{"key": k, "value": tags[k]} for k in tags]}}},
    }
    with serve(lambda request: Reply(replies.get("/".join(request.path.split("/")[-2:]), {}))) as url:
        assert models(url) == {"eta_1": ModelFacts(script="https://host/ml.git#train.py", commit="c0ffee")}


def test_runs_have_the_urns_of_the_connector():
    from datahub.api.entities.dataprocess.dataprocess_instance import DataProcessInstance

    with registry([]) as url:
        urns = {proposal.urn for proposal in read_mlflow(url, Config())}
    assert str(DataProcessInstance(id="r1", orchestrator="mlflow").urn) in urns


BASIC = "Basic " + base64.b64encode(b"ana:open-sesame").decode()


@pytest.mark.parametrize(
    ("variables", "saved", "user", "header"),
    [
        ({"TOKEN": "a-long-token"}, "", "", "Bearer a-long-token"),
        ({"USERNAME": "ana", "PASSWORD": "open-sesame", "TOKEN": "a-long-token"}, "", "", BASIC),
        ({}, "[mlflow]\nmlflow_tracking_username = ana\nmlflow_tracking_password = open-sesame", "", BASIC),
        ({}, "", "ana:open-sesame@", BASIC),
    ],
)
def test_credentials_are_sent_and_not_stored(monkeypatch, variables, saved, user, header):
    for name, value in variables.items():
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", value)
    (Path.home() / ".mlflow").mkdir()
    (Path.home() / ".mlflow" / "credentials").write_text(saved)
    with registry(requests := []) as url:
        stored = repr(read_mlflow(url.replace("//", f"//{user}"), Config()))
    assert {request.headers["Authorization"] for request in requests} == {header}
    assert "ana:" not in stored


def test_a_lost_run_or_file_leaves_the_model_known_and_is_reported(caplog):
    gone = Reply({"message": "Run r1 not found"}, 404)
    with registry([], get=gone, get_artifact=Reply("{[", 200)) as url:
        assert models(url) == {"eta_1": ModelFacts()}
    assert "Run r1 not found" in caplog.text
    assert "No signature for eta version 1" in caplog.text


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply("no", 401), "MLFLOW_TRACKING_TOKEN"),
        (Reply("<html>Sign in</html>"), "did not answer with JSON"),
        (Reply({"status": "ok"}), "not MLflow's"),
        (Reply({"registered_models": [{"name": 7}]}), "not MLflow's"),
        (Reply({"registered_models": [], "next_page_token": "again"}), "circle"),
    ],
)
def test_a_bad_answer_is_an_error_not_an_empty_registry(reply, said):
    with registry([], search=reply) as url, pytest.raises(ServiceError, match=said):
        read_mlflow(url, Config())


@pytest.mark.parametrize(
    ("uri", "host"),
    [
        ("databricks", "Databricks"),
        ("databricks-uc://prod", "Databricks"),
        ("arn:aws:sagemaker:eu-west-1:000000000000:mlflow-tracking-server/fleet", "SageMaker"),
    ],
)
def test_a_managed_server_is_said_to_be_unsupported(uri, host):
    with pytest.raises(ConfigError, match=f"managed by {host}.*not supported") as raised:
        read_mlflow(uri, Config())
    assert "mlflow server" not in str(raised.value)


def test_a_store_is_not_a_server():
    with pytest.raises(ConfigError, match="mlflow server --backend-store-uri"):
        read_mlflow("sqlite:///mlflow.db", Config())


@pytest.mark.parametrize(
    ("written", "source"),
    [
        ('{"delta_table_name": "main.ml.trips", "path": "dbfs:/x"}', DataSource("kind", table="main.ml.trips")),
        ('{"database": "fleet", "schema": "marts", "table": "trips"}', DataSource("kind", table="fleet.marts.trips")),
        ('{"database": "fleet", "table": "marts.trips"}', DataSource("kind", table="fleet.marts.trips")),
        ('{"schema": "marts", "table": "marts.trips"}', DataSource("kind", table="marts.trips")),
        ('{"uri": "SELECT km FROM trips"}', DataSource("kind", query="SELECT km FROM trips")),
        ('{"url": "https://me:pw@host/trips.csv?sig=abc"}', DataSource("kind", path="https://host/trips.csv")),
        ('{"tags": {"mlflow.user": "me"}}', DataSource("kind")),
        ("not json", DataSource("kind")),
    ],
)
def test_sources(written, source):
    assert runs.logged_input(DatasetInput(Dataset("trips", "Kind", written))).source == source


def test_a_cut_off_list_of_feast_features_falls_back_to_their_views():
    tags = {"feast.feature_refs": "pace:speed,ratings:st...", "feast.feature_views": "pace,ratings"}
    assert runs.feast_features(tags) == ("pace:*", "ratings:*")


def test_what_is_written_to_datahub_survives_the_connector():
    source = {"name": "df", "source_type": "local", "source": '{"uri": "fleet.marts.trips"}'}
    trained = Reply({"run": {"info": {"run_id": "r1"}, "inputs": {"dataset_inputs": [{"dataset": source}]}}})
    connector = Stack()
    connector.table("fleet.marts.trips", "km")
    connector.version("eta", inputs=[connector.reference("df")])
    with registry([], get=trained) as url, datahub() as hub:
        assert run("catalog", "load", "--mlflow", url, "--catalog", hub.url, "--write").exit_code == 0
        hub.load(connector.proposals)
        (model, *_) = report("impact", "trips", "--column", "km", "--catalog", hub.url)["impacts"]
        assert (model["name"], model["usage"]) == ("eta_1", "trained")
        assert "no change" in run("catalog", "load", "--mlflow", url, "--catalog", hub.url, "--write").stderr
