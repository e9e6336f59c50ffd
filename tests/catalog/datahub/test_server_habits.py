"""What DataHub's source shows that a server does, and its documentation does not say."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog import Proposal
from downwind.catalog.datahub import connect
from downwind.catalog.protocol import Edge
from tests.support.catalogs import Builder
from tests.support.cli import report, run
from tests.support.datahub import datahub
from tests.support.needs import ROOT
from tests.support.shop import incidents
from tests.support.writeback import Scene


def test_a_server_that_holds_an_incident_can_be_pulled(hub, catalog):
    scene = Scene(catalog)
    scene.write(scene.finding("fraud"))
    pulled = run("catalog", "pull", hub.url, "--catalog", "copy.db")
    assert pulled.exit_code == 0, pulled.stderr
    assert incidents(Path("copy.db")) == ["ACTIVE"]


@pytest.fixture
def charted(hub):
    build = Builder()
    table = build.table("raw.orders", "id")
    chart = build.chart("sales", [table])
    board = build.dashboard("board", [chart])
    hub.load(build.proposals)
    return table, chart, board


def test_a_type_that_graphql_lacks_is_not_sent_to_it(hub, catalog, charted, pauses):
    table, chart, _ = charted
    found = catalog.incoming([table, "urn:li:api:orders", "urn:li:repository:dbt"], ["Consumes"])
    assert (found, pauses) == (([Edge(chart, "Consumes", table)], frozenset()), [])


def test_a_record_that_graphql_trips_on_loses_no_edge(hub, charted):
    table, chart, board = charted
    hub.unmappable = {chart}
    found = report("impact", table, "--catalog", hub.url)
    assert ({impact["urn"] for impact in found["impacts"]}, found["gaps"]) == ({chart, board}, [])


def test_a_consumer_that_the_token_may_not_view_is_a_gap(hub, charted):
    table, chart, board = charted
    hub.hidden = {board}
    found = report("impact", table, "--catalog", hub.url)
    assert [impact["urn"] for impact in found["impacts"]] == [chart]
    assert [gap["subject"] for gap in found["gaps"]] == ["sales"]


def test_a_model_that_the_token_may_not_view_fails_the_doctor(hub):
    build = Builder()
    hub.hidden = {build.model("churn", [build.table("raw.orders", "id")], deployed=True)}
    hub.load(build.proposals)
    assert run("impact", "raw.orders", "--catalog", hub.url).exit_code in (2, 3)
    assert run("doctor", "--catalog", hub.url).exit_code == 2


def test_the_documented_policy_allows_every_write_and_a_refusal_names_it(hub, catalog):
    scene = Scene(catalog)
    hub.requests.clear()
    scene.write(scene.finding("fraud"))
    [types] = re.findall(r'field: "TYPE".*?\[(.*?)\]', (ROOT / "docs/connections.md").read_text(), re.DOTALL)
    assert {write.json["proposal"]["entityType"] for write in hub.writes} == set(re.findall(r"\w+", types))
    hub.unwritable = {"incident"}
    assert "createPolicy" in scene.write().failures[0]


@pytest.mark.parametrize(("version", "shown"), [("1.7.0", False), ("1.7.1", True)])
def test_an_incident_goes_on_a_model_only_where_the_server_shows_it_there(version, shown):
    with datahub(version) as hub, closing(connect(hub.url)) as catalog:
        scene = Scene(catalog)
        scene.write(found := scene.finding("fraud"))
        assert (scene.models["fraud"] in scene.incident(found)["entities"]) == shown


def test_a_document_stays_out_of_the_sidebar_unless_a_person_puts_it_there(catalog):
    scene = Scene(catalog)
    scene.write(found := scene.finding("fraud"))
    urn = scene.urn("document", found)
    assert scene.document(found)["source"] == {"sourceType": "NATIVE"}
    assert scene.value(urn, "documentSettings") == {"showInGlobalContext": False}
    catalog.write([Proposal(urn, "documentSettings", {"showInGlobalContext": True})])
    scene.write(scene.finding("fraud", "ltv"))
    assert scene.value(urn, "documentSettings") == {"showInGlobalContext": True}


@pytest.mark.parametrize(
    ("cloud", "core", "has_documents"), [("0.3.12", "1.1.0", False), ("1.0.2", "1.5.0", True), ("2.0.0", "1.6.0", True)]
)
def test_a_cloud_release_is_not_taken_for_cores(cloud, core, has_documents):
    with datahub(core) as hub:
        hub.cloud_version = cloud
        with closing(connect(hub.url)) as catalog:
            scene = Scene(catalog)
            assert not scene.write(found := scene.finding("fraud")).failures
            assert (bool(scene.document(found)), scene.incident(found)["entities"]) == (has_documents, [scene.table])


def test_only_public_members_of_the_client_are_used():
    sources = "".join(path.read_text() for path in ROOT.glob("src/downwind/catalog/datahub/*.py"))
    assert re.findall(r"\b(?!self\b)\w+\._[a-z]\w*", sources) == []
