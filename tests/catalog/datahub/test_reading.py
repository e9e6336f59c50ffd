"""The server's awkward habits, and how many requests a walk takes."""

from contextlib import closing

import pytest

from downwind.catalog import Proposal
from downwind.catalog.datahub import connect
from downwind.catalog.history import read_histories
from downwind.catalog.protocol import Edge
from downwind.errors import CatalogError
from downwind.support.urns import dataset_urn
from tests.support.catalogs import Builder
from tests.support.cli import report, run
from tests.support.datahub import datahub
from tests.support.http import Reply

TERM = "urn:li:glossaryTerm:churn"


def fan(hub, size, name="source"):
    build = Builder()
    source = build.table(name)
    children = [build.table(f"child_{number:02}", parents=[source]) for number in range(size)]
    hub.load(build.proposals)
    return source, children


def edit(hub, *texts):
    hub.load(Proposal(TERM, "glossaryTermInfo", {"definition": text, "termSource": "INTERNAL"}) for text in texts)


def test_a_walk_over_1000_assets_in_6_levels_takes_at_most_60_requests(hub):
    build = Builder()
    level = [build.table("raw.source", "id amount")]
    for depth, size in enumerate((10, 90, 250, 300)):
        parents = [level[number % len(level)] for number in range(size)]
        level = [
            build.table(f"level_{depth}.t{number}", "id amount", lineage={"amount": [(parent, "amount")]})
            for number, parent in enumerate(parents)
        ]
    features = [build.feature(f"f{number}", level[number], "amount") for number in range(100)]
    charts = [build.chart(f"c{number}", [level[number]]) for number in range(100)]
    for number in range(50):
        build.dashboard(f"d{number}", [charts[number]])
        build.model(f"m{number}", [level[number]], [features[number]], deployed=True, owner=f"team{number % 5}")
    hub.load(build.proposals)
    for column in ([], ["--column", "amount"]):
        hub.requests.clear()
        found = report("impact", "raw.source", *column, "--catalog", hub.url)
        assert (len(found["impacts"]), found["gaps"]) == (1000, [])
        assert len(hub.requests) <= 60


@pytest.mark.parametrize("page_size", [3, 4, 5])
def test_a_search_pages_to_the_end(hub, catalog, page_size):
    source, children = fan(hub, 11)
    tags = [f"urn:li:tag:{number:02}" for number in range(12)]
    hub.load(Proposal(urn, "tagProperties", {"name": urn}) for urn in tags)
    hub.page_size = page_size
    assert catalog.search("dataset") == [*children, source]
    assert catalog.search("tag") == tags


def test_a_cursor_that_never_advances_is_an_error(hub, catalog):
    page = {"nextScrollId": "same", "searchResults": [{"entity": {"urn": dataset_urn("hive", "a")}}]}
    hub.interfere = lambda request: Reply({"data": {"scrollAcrossEntities": page}})
    with pytest.raises(CatalogError, match="again and again"):
        catalog.search("dataset")


@pytest.fixture
def short_pages(hub, monkeypatch):
    monkeypatch.setattr("downwind.catalog.datahub.edges.PAGE_SIZE", 4)
    monkeypatch.setattr("downwind.catalog.datahub.edges.LONGEST_LIST", 12)
    hub.offset_limit = 12


@pytest.mark.usefixtures("short_pages")
@pytest.mark.parametrize("size", [4, 5, 12, 13, 30])
def test_edges_page_to_the_end_even_past_the_offset_limit(hub, catalog, size):
    source, children = fan(hub, size)
    edges = [Edge(child, "DownstreamOf", source) for child in children]
    assert catalog.incoming([source, *children], ["DownstreamOf"]) == (edges, frozenset())


@pytest.mark.parametrize("null", ["source", "child_01"])
def test_a_null_in_a_reply_is_no_missing_edge(hub, catalog, null):
    source, children = fan(hub, 3)
    hub.null_slots = {dataset_urn("snowflake", null)}
    assert [edge.source for edge in catalog.incoming([source], ["DownstreamOf"]).edges] == children


@pytest.mark.usefixtures("short_pages")
def test_edges_that_cannot_be_listed_are_a_gap(hub):
    source, _ = fan(hub, 13, name="bucket/source")
    result = run("impact", source, "--catalog", hub.url)
    assert result.exit_code == 3
    assert len(report("impact", source, "--catalog", hub.url)["gaps"]) == 1


def test_history_that_retention_removed_is_known_to_be_lost(hub, catalog):
    edit(hub, *(f"text {number}" for number in range(1, 26)))
    history = read_histories(catalog, [TERM], "glossaryTermInfo")[TERM]
    assert [version.version for version in history.versions] == list(range(6, 26))
    assert history.lost


def test_an_edit_has_the_time_of_its_audit_stamp(hub, catalog):
    info = {"definition": "x", "termSource": "INTERNAL"}
    hub.load([Proposal(TERM, "glossaryTermInfo", info, actor="urn:li:corpuser:ana", time=1234)])
    aspect = catalog.read([TERM])[TERM]["glossaryTermInfo"]
    assert (aspect.actor, aspect.time) == ("urn:li:corpuser:ana", 1234)


def test_the_current_version_is_never_taken_for_an_old_one(hub, catalog):
    edit(hub, "old", "new")
    current = catalog.read([TERM])[TERM]["glossaryTermInfo"].value
    envelope = {"value": current, "systemMetadata": {"version": "2"}}
    hub.interfere = lambda request: Reply([{"urn": TERM, "glossaryTermInfo": envelope}])
    assert catalog.read_versions("glossaryTermInfo", {TERM: 1}) == {}


def test_an_edge_that_the_index_has_not_yet_dropped_is_no_impact(hub):
    source, children = fan(hub, 2)
    with hub.index.lagging():
        hub.load([Proposal(children[0], "upstreamLineage", {"upstreams": []})])
        assert [impact["urn"] for impact in report("impact", source, "--catalog", hub.url)["impacts"]] == children[1:]


@pytest.mark.parametrize("version", ["1.0.0", "1.5.0.6", "1.7.0"])
def test_every_release_gives_the_embedded_catalogs_report(version):
    build = Builder()
    table = build.table("raw.orders", "id amount")
    mart = build.table("mart.revenue", "total")
    build.job("load", [table], [mart], {"total": [(table, "amount")]})
    build.dashboard("board", [build.chart("by_column", fields=[(mart, "total")])])
    build.add(build.table("mart.gone", parents=[table]), status={"removed": True})
    build.model("churn", [mart], deployed=True, owner="ml")
    question = ("impact", "raw.orders", "--column", "amount", "--format", "json", "--catalog")
    with datahub(version) as hub:
        hub.load(build.proposals)
        live = run(*question, hub.url).stdout
    assert live == run(*question, build.save()).stdout
    assert all(name in live for name in ("by_column", "board", "churn"))


@pytest.mark.parametrize(("version", "release"), [("v1.5.0.6", (1, 5)), ("v1.7.0rc2", (1, 7)), ("null", (1, 0))])
def test_the_release_is_read_from_the_server(hub, version, release):
    hub.interfere = lambda request: Reply({"noCode": "true", "versions": {"acryldata/datahub": {"version": version}}})
    with closing(connect(hub.url)) as catalog:
        assert catalog.release == release


def test_a_release_before_1_is_refused():
    with datahub("0.14.1") as hub, pytest.raises(CatalogError, match=r"release 0\.14"):
        connect(hub.url)
