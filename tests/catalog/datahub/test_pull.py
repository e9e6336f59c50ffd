"""A pulled copy answers as the server does, or says where it cannot."""

from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog import Proposal
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.history import read_histories
from downwind.catalog.records import read_records, record_proposal
from downwind.support.urns import dataset_urn
from tests.support.catalogs import STAMP, Builder
from tests.support.cli import report, run
from tests.support.http import Reply

TERM = "urn:li:glossaryTerm:revenue"
ANA = "urn:li:corpuser:ana"
MODEL = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)"


@pytest.fixture
def shop(hub):
    build = Builder()
    orders, customers = build.table("raw.orders", "id amount"), build.table("raw.customers", "id")
    node = build.table("mart.sales", "total", platform="dbt", parents=[orders, customers])
    sales = build.table("mart.sales", "total", parents=[node])
    build.add(sales, glossaryTerms={"terms": [{"urn": TERM}], "auditStamp": STAMP})
    build.add(sales, ownership={"owners": [{"owner": ANA, "type": "TECHNICAL_OWNER"}]})
    build.add(ANA, corpUserInfo={"active": True, "displayName": "Ana"})
    build.add(ANA, corpUserCredentials={"salt": "pepper", "hashedPassword": "0123"})
    build.dashboard("board", [build.chart("by_column", fields=[(sales, "total")])])
    build.add(build.table("mart.gone", parents=[orders]), status={"removed": True})
    build.model("churn", [sales], [build.feature("spend", sales, "total")], deployed=True, owner="ml", tags=["Tier1"])
    build.table("mart.mailing", parents=[customers])
    build.table("hr.payroll", parents=[build.table("hr.staff")])
    for days in (30, 60, 90):
        build.add(TERM, glossaryTermInfo={"definition": f"Sales of the last {days} days", "termSource": "INTERNAL"})
    hub.load([*build.proposals, record_proposal("test", "key", {"kept": True})])
    return hub


def pulled(hub, *options):
    result = run("catalog", "pull", hub.url, "--catalog", "copy.db", *options)
    assert result.exit_code == 0, result.stderr
    return closing(EmbeddedCatalog(Path("copy.db")))


def assert_same(hub, *question):
    live, copied = (run(*question, "--catalog", catalog) for catalog in (hub.url, "copy.db"))
    assert live.exit_code == copied.exit_code == 1, live.stderr
    assert live.stdout_bytes == copied.stdout_bytes


@pytest.mark.parametrize("part", [[], ["--around", "raw.orders"], ["--around", MODEL], ["--around", TERM]])
def test_reports_from_the_copy_are_byte_identical(shop, part):
    with pulled(shop, *part):
        for form in ("json", "markdown"):
            assert_same(shop, "impact", "raw.orders", "--format", form)
        assert_same(shop, "impact", "mart.sales", "--column", "total", "--format", "json")


@pytest.mark.parametrize("part", [[], ["--around", "raw.orders"]])
def test_history_and_records_come_too(shop, catalog, part):
    shop.storage.rows[TERM]["glossaryTermInfo"].pop(0)
    with pulled(shop, *part) as copy:
        histories = read_histories(copy, [TERM], "glossaryTermInfo")
        assert histories == read_histories(catalog, [TERM], "glossaryTermInfo")
        assert ([version.version for version in histories[TERM].versions], histories[TERM].lost) == ([2, 3], True)
        assert read_records(copy, "test", ["key"])["key"].value == {"kept": True}


def test_no_password_hash_is_copied(shop):
    with pulled(shop) as copy:
        assert list(copy.read([ANA])[ANA]) == ["corpUserInfo"]


def test_a_part_leaves_out_the_rest_and_has_a_gap_at_its_edge(shop):
    with pulled(shop, "--around", "raw.orders") as copy:
        assert not {dataset_urn("snowflake", name) for name in ("hr.staff", "mart.mailing")} & {*copy.search("dataset")}
    assert len(report("impact", "raw.customers", "--catalog", "copy.db")["gaps"]) == 1
    assert run("impact", "hr.staff", "--catalog", "copy.db").exit_code == 2


def test_a_second_pull_replaces_the_first(shop):
    payroll = dataset_urn("snowflake", "hr.payroll")
    with pulled(shop) as copy:
        assert copy.read([payroll])
    shop.storage.delete(payroll)
    with pulled(shop) as copy:
        assert not copy.read([payroll])


def test_a_pull_that_fails_leaves_the_earlier_copy(shop, tmp_path):
    with pulled(shop):
        before = Path("copy.db").read_bytes()
    shop.interfere = lambda request: Reply("Down", 503) if "corpuser" in request.path else None
    assert run("catalog", "pull", shop.url, "--catalog", "copy.db").exit_code == 2
    assert Path("copy.db").read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["copy.db"]


def test_a_file_that_is_no_copy_is_left_alone(shop):
    build = Builder()
    build.proposals.append(Proposal(TERM, "status", {"removed": False}))
    Path("notes.txt").write_text("mine")
    for path in (build.save(), Path("notes.txt")):
        before = path.read_bytes()
        result = run("catalog", "pull", shop.url, "--catalog", path)
        assert (result.exit_code, path.read_bytes()) == (2, before)
        assert "untouched" in result.stderr


@pytest.mark.parametrize("setting", ["variable", "file"])
def test_the_server_and_the_file_have_defaults(shop, setting):
    if setting == "file":
        Path("downwind.toml").write_text(f'catalog = "{shop.url}"')
    result = run("catalog", "pull", env={"DATAHUB_GMS_URL": shop.url} if setting == "variable" else {})
    assert "Pulled" in result.stderr
    assert Path(".downwind/catalog.db").exists()


def test_mistakes_are_explained(shop):
    assert "DATAHUB_GMS_URL" in run("catalog", "pull").stderr
    assert "file to write" in run("catalog", "pull", "--catalog", shop.url).stderr
    assert "Did you mean raw.orders" in run("catalog", "pull", shop.url, "--around", "raw.ordres").stderr
    assert not Path(".downwind").exists()


def test_a_part_has_the_assertions_that_hold_its_freshness_limits(shop):
    limits, about = (
        "urn:li:assertion:limits",
        {"type": "dbt Freshness", "entity": dataset_urn("snowflake", "raw.orders")},
    )
    shop.load([Proposal(limits, "assertionInfo", {"type": "CUSTOM", "customAssertion": about})])
    with pulled(shop, "--around", "raw.orders") as copy:
        assert copy.incoming([about["entity"]], ["Asserts"]) == ([(limits, "Asserts", about["entity"])], frozenset())
