"""What every catalog must do. With DOWNWIND_TEST_GMS set, this also runs on that server, and leaves entities there."""

import time
import uuid

import pytest

from downwind.catalog import ABSENT, Proposal
from downwind.catalog.history import read_histories
from downwind.catalog.protocol import Edge
from downwind.catalog.records import read_records, record_proposal, record_urn
from downwind.catalog.relationships import RELATIONSHIPS
from downwind.errors import VersionConflictError, WriteRefusedError
from downwind.support.urns import dataset_urn, field_urn
from tests.support.catalogs import Builder
from tests.support.datahub.catalogs import kinds, opened

LINEAGE = {relationship.name for relationship in RELATIONSHIPS if relationship.name and relationship.target}


@pytest.fixture(params=kinds("1.0.0", "1.7.0"))
def kind(request):
    return request.param


@pytest.fixture
def catalog(kind, monkeypatch):
    with opened(kind, monkeypatch) as catalog:
        yield catalog


@pytest.fixture
def own():
    """A word that nothing else in the catalog has in its name."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def indexed(kind):
    """Asserts what an index answers, after waiting for a real one to catch up."""

    def check(ask, expected):
        deadline = time.monotonic() + (180 if kind == "live" else 0)
        while (answer := ask()) != expected and time.monotonic() < deadline:
            time.sleep(1)
        assert answer == expected

    return check


def definition(urn, text, **options):
    return Proposal(urn, "glossaryTermInfo", {"definition": text, "termSource": "INTERNAL"}, **options)


def stored(catalog, urn, aspect="glossaryTermInfo"):
    return catalog.read([urn], [aspect])[urn][aspect]


def test_a_write_is_read_back_at_once(catalog, own):
    proposal = definition(f"urn:li:glossaryTerm:{own}", 'Naïve "churn" \\ 解約 🌧')
    catalog.write([proposal])
    aspect = stored(catalog, proposal.urn)
    assert (aspect.value, aspect.version) == (proposal.value, 1)
    assert aspect.time > 1_600_000_000_000


@pytest.mark.parametrize("name", ["café.客户", "sum(a,b)", "with space+plus%20", "s3://bucket/a/b"])
def test_awkward_names_survive(catalog, own, name, indexed):
    urn = dataset_urn("s3", f"{own}.{name}")
    catalog.write([Proposal(urn, "status", {"removed": False})])
    assert list(catalog.read([urn], ["status"])) == [urn]
    indexed(lambda: catalog.search("dataset", "name", [f"{own}.{name}"]), [urn])


def test_only_what_exists_and_was_asked_for_is_read(catalog, own):
    build = Builder()
    table, model = build.table(own, "a"), build.model(own)
    catalog.write(build.proposals)
    absent = [dataset_urn("hive", own), f"urn:li:document:{own}", "urn:li:dataset:(unbalanced", "no urn"]
    found = catalog.read([table, model, *absent], ["schemaMetadata", "mlModelProperties", "ownership"])
    assert {urn: list(aspects) for urn, aspects in found.items()} == {
        table: ["schemaMetadata"],
        model: ["mlModelProperties"],
    }
    assert catalog.read([table], ["misspelt"]) == catalog.read([table], []) == catalog.read([]) == {}
    assert {"schemaMetadata", "datasetProperties"} <= catalog.read([table])[table].keys()


def test_each_change_is_a_version_and_a_rewrite_is_none(catalog, own):
    urn = f"urn:li:glossaryTerm:{own}"
    catalog.write([definition(urn, text) for text in ("one", "two", "two", "three")])
    history = read_histories(catalog, [urn], "glossaryTermInfo")[urn]
    assert [(v.version, v.value["definition"]) for v in history.versions] == [(1, "one"), (2, "two"), (3, "three")]
    assert not history.lost
    assert catalog.read_versions("glossaryTermInfo", {urn: 3})[urn].value["definition"] == "three"
    assert catalog.read_versions("glossaryTermInfo", {urn: 4}) == {}
    assert catalog.read_versions("glossaryTermInfo", {urn: 0}) == {}


def test_a_condition_must_name_the_current_version(catalog, own):
    urn = f"urn:li:glossaryTerm:{own}"
    catalog.write([definition(urn, "one", if_version=ABSENT)])
    catalog.write([definition(urn, "two", if_version=1)])
    for stale in (ABSENT, 1, 3):
        with pytest.raises(VersionConflictError):
            catalog.write([definition(urn, "lost", if_version=stale)])
    assert stored(catalog, urn).value["definition"] == "two"


def test_create_keeps_what_exists(catalog, own):
    urn = f"urn:li:glossaryTerm:{own}"
    catalog.write([definition(urn, "first", change_type="CREATE")])
    catalog.write([definition(urn, "second", change_type="CREATE")])
    assert stored(catalog, urn).value["definition"] == "first"


def test_a_patch_keeps_the_rest(catalog, own):
    build = Builder()
    model = build.model(own, tags=["kept"])
    operation = {"op": "add", "path": "/tags/urn:li:tag:new", "value": {"tag": "urn:li:tag:new"}}
    catalog.write([*build.proposals, Proposal(model, "globalTags", [operation], "PATCH")])
    tags = stored(catalog, model, "globalTags").value["tags"]
    assert sorted(tag["tag"] for tag in tags) == ["urn:li:tag:kept", "urn:li:tag:new"]


def test_lineage_can_be_patched_as_the_dbt_connector_does(catalog, own):
    build = Builder()
    old, new = dataset_urn("hive", f"{own}.old"), dataset_urn("hive", f"{own}.new")
    table = build.table(own, parents=[old])
    column, source = field_urn(table, "a"), field_urn(new, "a")
    operations = [
        {"op": "add", "path": f"/upstreams/{new}", "value": {"dataset": new, "type": "COPY"}},
        {"op": "add", "path": f"/fineGrainedLineages/NONE/{column}/NONE/{source}", "value": {"confidenceScore": 1.0}},
    ]
    catalog.write([*build.proposals, Proposal(table, "upstreamLineage", operations, "PATCH")])
    lineage = stored(catalog, table, "upstreamLineage").value
    assert {upstream["dataset"] for upstream in lineage["upstreams"]} == {old, new}
    assert [(e["upstreams"], e["downstreams"]) for e in lineage["fineGrainedLineages"]] == [([source], [column])]


def test_an_aspect_or_an_entity_can_be_deleted(catalog, own):
    build = Builder()
    table = build.table(own, "a")
    catalog.write([*build.proposals, Proposal(table, "schemaMetadata", change_type="DELETE")])
    assert list(catalog.read([table], ["schemaMetadata", "datasetProperties"])[table]) == ["datasetProperties"]
    catalog.write([Proposal(table, None, change_type="DELETE")])
    assert catalog.read([table]) == {}


def test_a_refusal_names_the_record(catalog, own):
    build = Builder()
    build.table(f"{own}.good")
    bad = build.table(f"{own}.bad", parents=["orders"])
    with pytest.raises(WriteRefusedError, match=f"{own}.bad"):
        catalog.write(build.proposals)
    assert catalog.read([bad], ["upstreamLineage"]) == {}


def test_the_latest_event_of_a_timeseries_is_read(catalog, own, indexed):
    urn, now = dataset_urn("hive", own), int(time.time() * 1000)
    events = [{"timestampMillis": now - ago, "lastUpdatedTimestamp": ago, "operationType": "INSERT"} for ago in (1, 9)]
    catalog.write([Proposal(urn, "operation", event) for event in events])

    def read():
        return [held["operation"].value["lastUpdatedTimestamp"] for held in catalog.read([urn], ["operation"]).values()]

    indexed(read, [1])


def test_every_kind_of_consumer_points_back(catalog, own, indexed):
    build = Builder()
    source = build.table(f"{own}.source", "a")
    child = build.table(f"{own}.child", "a", lineage={"a": [(source, "a")]})
    job, chart = build.job(own, [source], [child]), build.chart(own, [source])
    feature, dashboard = build.feature(own, source), build.dashboard(own, [chart])
    model = build.model(own, trained_on=[source], features=[feature], deployed=True)
    run, endpoint = f"urn:li:dataProcessInstance:{own}", build.proposals[-2].urn
    catalog.write(build.proposals)
    expected = [
        Edge(child, "DownstreamOf", source),
        Edge(job, "Consumes", source),
        Edge(job, "Produces", child),
        Edge(chart, "Consumes", source),
        Edge(dashboard, "Contains", chart),
        Edge(feature, "DerivedFrom", source),
        Edge(run, "Consumes", source),
        Edge(model, "Consumes", feature),
        Edge(model, "TrainedBy", run),
        Edge(model, "DeployedTo", endpoint),
    ]
    targets = [source, child, chart, feature, run, endpoint]
    indexed(lambda: catalog.incoming(targets, LINEAGE), (sorted(expected), frozenset()))
    assert catalog.incoming(targets, ["DerivedFrom"]).edges == [Edge(feature, "DerivedFrom", source)]
    assert catalog.incoming(targets, []).edges == catalog.incoming([], LINEAGE).edges == []


def test_a_reader_of_only_a_column_points_at_the_column(catalog, own, indexed):
    build = Builder()
    table = build.table(own, "a")
    chart = build.chart(own, fields=[(table, "a")])
    catalog.write(build.proposals)
    column = field_urn(table, "a")
    indexed(lambda: catalog.incoming([column], LINEAGE), ([Edge(chart, "consumesField", column)], frozenset()))


def test_edges_follow_the_aspect_and_need_no_ingested_target(catalog, own, indexed):
    old, new = dataset_urn("hive", f"{own}.old"), dataset_urn("hive", f"{own}.new")
    build = Builder()
    build.table(own, parents=[old])
    child = build.table(own, parents=[new])
    catalog.write(build.proposals)
    indexed(lambda: catalog.incoming([old, new], LINEAGE).edges, [Edge(child, "DownstreamOf", new)])


def test_a_soft_deleted_entity_is_read_but_not_found(catalog, own, indexed):
    build = Builder()
    kept, gone = build.table(f"a.{own}"), build.add(build.table(f"b.{own}"), status={"removed": True})
    catalog.write(build.proposals)
    assert stored(catalog, gone, "status").value == {"removed": True}
    indexed(lambda: catalog.search("dataset", "name", [own]), [kept])


def test_tables_are_found_by_name_property_and_column(catalog, own, indexed):
    build = Builder()
    upper = build.table(f"DB.{own.upper()}.ORDERS", f"{own}_id", dbt_unique_id=f"model.{own}")
    lower = build.table(f"db.{own}.orders", "id", platform="hive")
    build.table(f"db.other_{own}.orders")
    catalog.write(build.proposals)
    indexed(lambda: catalog.search("dataset", "name", [f"{own}.Orders"]), [lower, upper])
    indexed(lambda: catalog.search("dataset", "property", [f"dbt_unique_id=model.{own}"]), [upper])
    indexed(lambda: catalog.search("dataset", "column", [f"{own}_ID"]), [upper])
    assert catalog.search("dataset", "name", []) == []


def test_older_versions_of_a_model_are_listed(catalog, own, indexed, kind):
    build = Builder()
    models = [build.model(f"{own}_{number}") for number in (1, 2)]
    for number, model in enumerate(models, 1):
        version = {"versionSet": f"urn:li:versionSet:({own},mlModel)", "version": {"versionTag": str(number)}}
        latest = {} if kind == "live" else {"isLatest": number == 2}  # a real server works this out
        build.add(model, versionProperties={**version, "sortId": f"{number:08}", **latest})
    catalog.write(build.proposals)
    indexed(lambda: [urn for urn in catalog.search("mlModel") if own in urn], models)


def test_a_dbt_node_and_its_table_become_siblings(catalog, own, indexed):
    build = Builder()
    node = build.table(f"db.main.{own}", platform="dbt")
    table = build.table(f"db.main.{own}", parents=[node])
    catalog.write(build.proposals)

    def siblings():
        return {urn: held["siblings"].value for urn, held in catalog.read([node, table], ["siblings"]).items()}

    indexed(siblings, {node: {"siblings": [table], "primary": True}, table: {"siblings": [node], "primary": False}})


def test_records_are_kept_and_listed(catalog, own, indexed):
    catalog.write([record_proposal("test", own, {"name": "café"}, ABSENT)])
    assert read_records(catalog, "test", [own]) == {own: ({"name": "café"}, 1)}
    indexed(lambda: record_urn("test", own) in catalog.search("platformResource"), True)
