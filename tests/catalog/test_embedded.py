import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog import Proposal
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.history import read_histories
from downwind.catalog.protocol import Aspect
from downwind.catalog.records import read_records, record_proposal
from downwind.errors import CatalogError, VersionConflictError, WriteRefusedError
from downwind.support.urns import dataset_urn, field_urn
from tests.support.cli import run

ORDERS = dataset_urn("snowflake", "shop.public.orders")
RAW = dataset_urn("snowflake", "shop.raw.orders")
TERM = "urn:li:glossaryTerm:churn"


@pytest.fixture
def catalog():
    with closing(EmbeddedCatalog(Path("catalog.db"), create=True)) as opened:
        yield opened


def defined(text, **more):
    return Proposal(TERM, "glossaryTermInfo", {"definition": text}, **more)


def definitions(catalog):
    return [v.value["definition"] for v in read_histories(catalog, [TERM], "glossaryTermInfo")[TERM].versions]


def value(catalog, urn, aspect):
    return catalog.read([urn], [aspect])[urn][aspect].value


def upstreams(urn, *parents):
    return Proposal(urn, "upstreamLineage", {"upstreams": [{"dataset": parent} for parent in parents]})


def test_history_keeps_who_and_when(catalog):
    catalog.write([defined("a", actor="urn:li:corpuser:one", time=5), defined("b", time=7)])
    assert read_histories(catalog, [TERM], "glossaryTermInfo")[TERM] == (
        [Aspect({"definition": "a"}, 1, "urn:li:corpuser:one", 5), Aspect({"definition": "b"}, 2, None, 7)],
        False,
    )


@pytest.mark.parametrize("edits", ["a", "ab", "aba", "abcb"])
def test_the_same_load_again_adds_no_version(catalog, edits):
    for _ in range(3):
        catalog.write(map(defined, edits))
    assert definitions(catalog) == list(edits)


def test_a_new_edit_and_its_revert_are_both_kept(catalog):
    catalog.write([defined("a")])
    catalog.write([defined("b"), defined("a")])
    assert definitions(catalog) == ["a", "b", "a"]


def test_a_load_that_patches_and_replaces_adds_no_version_again(catalog):
    patch = [{"op": "add", "path": "/tags/urn:li:tag:b", "value": {"tag": "urn:li:tag:b"}}]
    load = [Proposal(ORDERS, "globalTags", patch, "PATCH"), Proposal(ORDERS, "globalTags", {"tags": [{"tag": "a"}]})]
    for proposals in (load, load[::-1]):
        catalog.write(proposals)
        count = catalog.version_count()
        catalog.write(proposals)
        assert catalog.version_count() == count


def test_history_lost_to_retention_is_said(catalog):
    catalog.restore([(TERM, "glossaryTermInfo", Aspect({"definition": text}, n)) for n, text in ((7, "a"), (8, "b"))])
    assert read_histories(catalog, [TERM], "glossaryTermInfo")[TERM].lost
    assert not read_histories(catalog, [TERM], "glossaryTermInfo", lambda _, v: v.version == 7)[TERM].lost


def test_the_newest_event_of_a_timeseries_wins_in_any_order(catalog):
    catalog.write(Proposal(ORDERS, "operation", {"timestampMillis": time}) for time in (20, 30, 10))
    assert value(catalog, ORDERS, "operation") == {"timestampMillis": 30}
    assert catalog.version_count() == 3


def test_a_failed_write_changes_nothing(catalog):
    catalog.write([defined("a")])
    with pytest.raises(WriteRefusedError, match="'orders', which is not a URN"):
        catalog.write([defined("b"), upstreams(ORDERS, "orders")])
    assert definitions(catalog) == ["a"]


def test_edges_follow_the_current_aspect(catalog):
    catalog.write([upstreams(ORDERS, RAW)])
    assert catalog.incoming([RAW], ["DownstreamOf"]).edges == [(ORDERS, "DownstreamOf", RAW)]
    catalog.write([upstreams(ORDERS)])
    assert catalog.incoming([RAW], ["DownstreamOf"]).edges == []


@pytest.mark.parametrize("aspect", [None, "datasetKey"])
def test_deleting_an_entity_removes_its_edges_and_its_name(catalog, aspect):
    catalog.write([upstreams(ORDERS, RAW), Proposal(ORDERS, aspect, change_type="DELETE")])
    assert (catalog.read([ORDERS]), catalog.search("dataset")) == ({}, [])
    assert catalog.incoming([RAW], ["DownstreamOf"]).edges == []


def test_deleting_one_aspect_keeps_the_others(catalog):
    catalog.write([upstreams(ORDERS, RAW), Proposal(ORDERS, "status", {"removed": True})])
    catalog.write([Proposal(ORDERS, "status", change_type="DELETE")])
    assert list(catalog.read([ORDERS])[ORDERS]) == ["upstreamLineage"]
    assert catalog.search("dataset") == [ORDERS]


def test_create_does_not_replace(catalog):
    catalog.write([defined("a", change_type="CREATE"), defined("b", change_type="CREATE")])
    catalog.write([Proposal(TERM, "status", {"removed": True}, "CREATE_ENTITY")])
    assert definitions(catalog) == ["a"]
    assert catalog.search("glossaryTerm") == [TERM]


@pytest.mark.parametrize(
    ("node", "paired"), [("SHOP.public.orders", True), ("eu.shop.public.orders", True), ("shop.raw.orders", False)]
)
def test_a_dbt_node_is_paired_only_with_its_own_table(catalog, node, paired):
    catalog.write([upstreams(ORDERS, dataset_urn("dbt", node))])
    assert bool(catalog.read([ORDERS], ["siblings"])) == paired


@pytest.mark.parametrize(
    ("before", "patch", "after"),
    [
        ({}, [("add", "/customProperties/a~1b", "c")], {"customProperties": {"a/b": "c"}}),
        ({"name": "a"}, [("remove", "/name", None), ("remove", "/absent/deeper", None)], {}),
        ({"tags": [{"tag": "a"}, {"tag": "b"}]}, [("remove", "/tags/a", None)], {"tags": [{"tag": "b"}]}),
        ({"tags": [{"tag": "a"}]}, [("add", "/tags/a", {"tag": "a", "x": 1})], {"tags": [{"tag": "a", "x": 1}]}),
        ({}, [("add", "/charts/urn:li:chart:c", "urn:li:chart:c")] * 2, {"charts": ["urn:li:chart:c"]}),
        ({"inputs": [{"string": "u"}]}, [("remove", "/inputs/u", None)], {"inputs": []}),
        (
            {"owners": [{"owner": "a", "type": "X"}, {"owner": "a", "type": "Y"}, {"owner": "b", "type": "X"}]},
            [("remove", "/owners/a", None)],
            {"owners": [{"owner": "b", "type": "X"}]},
        ),
        (
            {},
            [("add", "/editableSchemaFieldInfo/total/globalTags/tags/t", {"tag": "t"})],
            {"editableSchemaFieldInfo": [{"fieldPath": "total", "globalTags": {"tags": [{"tag": "t"}]}}]},
        ),
    ],
)
def test_patches_name_members_by_key(catalog, before, patch, after):
    operations = [{"op": op, "path": path, "value": given} for op, path, given in patch]
    catalog.write([Proposal(ORDERS, "some", before), Proposal(ORDERS, "some", operations, "PATCH")])
    assert value(catalog, ORDERS, "some") == after


def test_a_patch_may_declare_its_keys(catalog):
    operations = [{"op": "add", "path": "/tags//b", "value": {"tag": "b"}}, {"op": "remove", "path": "/tags//a"}]
    patch = {"arrayPrimaryKeys": {"tags": ["attribution␟source", "tag"]}, "patch": operations}
    theirs = {"tag": "a", "attribution": {"source": "scanner"}}
    catalog.write([Proposal(ORDERS, "globalTags", {"tags": [{"tag": "a"}, theirs]})])
    catalog.write([Proposal(ORDERS, "globalTags", patch, "PATCH")])
    assert value(catalog, ORDERS, "globalTags") == {"tags": [theirs, {"tag": "b"}]}


def test_column_lineage_is_patched_one_edge_at_a_time(catalog):
    total, price, tax = field_urn(ORDERS, "total"), field_urn(RAW, "price"), field_urn(RAW, "tax")

    def edges_after(op, *sources):
        paths = [f"/fineGrainedLineages/NONE/{total}/NONE/{source}" for source in sources]
        operations = [{"op": op, "path": path, "value": {"confidenceScore": 1.0}} for path in paths]
        catalog.write([Proposal(ORDERS, "upstreamLineage", operations, "PATCH")])
        return [
            (e["upstreams"], e["downstreams"]) for e in value(catalog, ORDERS, "upstreamLineage")["fineGrainedLineages"]
        ]

    assert edges_after("add", price, tax) == [([price, tax], [total])]
    assert edges_after("remove", price) == [([tax], [total])]
    assert edges_after("remove", tax) == []


def test_a_record_is_replaced_only_at_the_version_read(catalog):
    empty = read_records(catalog, "note", ["ké"])["ké"]
    catalog.write([record_proposal("note", "ké", {"said": "ünï"}, empty.version)])
    assert read_records(catalog, "note", ["ké"])["ké"] == ({"said": "ünï"}, 1)
    with pytest.raises(VersionConflictError):
        catalog.write([record_proposal("note", "ké", {}, empty.version)])


def foreign_database(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("create table theirs (a)")


def newer_catalog(path):
    with closing(EmbeddedCatalog(path, create=True)) as catalog:
        catalog.write([])
    with closing(sqlite3.connect(path)) as db:
        db.execute("pragma user_version = 99")


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (foreign_database, "not a downwind catalog"),
        (lambda path: path.write_text("[]"), "not a downwind catalog"),
        (newer_catalog, "has format 99"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(make, said):
    path = Path("other.db")
    make(path)
    before = path.read_bytes()
    Path("empty.json").write_text("[]")
    result = run("catalog", "load", "empty.json", "--catalog", path)
    assert (result.exit_code, path.read_bytes()) == (2, before)
    assert said in result.stderr


def test_only_a_load_creates_a_catalog():
    with pytest.raises(CatalogError, match="There is no catalog at"):
        EmbeddedCatalog(Path("absent.db"))
    assert run("impact", "orders").exit_code == run("catalog", "status").exit_code == 2
    assert list(Path().iterdir()) == []


def test_a_damaged_file_is_a_clear_error(catalog):
    catalog.write(Proposal(dataset_urn("x", f"t{n}"), "status", {"removed": False}) for n in range(500))
    path = Path("cut.db")
    path.write_bytes(Path("catalog.db").read_bytes()[:9000])
    result = run("catalog", "status", "--catalog", path)
    assert result.exit_code == 2
    assert "Cannot use the catalog cut.db" in result.stderr


def test_export_then_load_gives_the_same_catalog_with_its_history(catalog):
    stamp = {"actor": "urn:li:corpuser:one", "time": 5}
    catalog.write([defined("a", **stamp), defined("é", **stamp), Proposal(ORDERS, "neverHeardOf", {}, **stamp)])
    assert run("catalog", "export", "--catalog", "catalog.db", "--output", "out.json").exit_code == 0
    assert run("catalog", "load", "out.json", "--catalog", "copy.db").exit_code == 0
    with closing(EmbeddedCatalog(Path("copy.db"))) as copy:
        assert list(copy.every_version()) == list(catalog.every_version())
    status = json.loads(run("catalog", "status", "--catalog", "copy.db", "--format", "json").stdout)
    assert (status["entities"], status["aspect_versions"]) == ({"dataset": 1, "glossaryTerm": 1}, 3)
    assert sorted(run("catalog", "status", "--catalog", "copy.db").stdout.splitlines()[1:]) == [
        "  1 dataset",
        "  1 term",
    ]
