"""`catalog load --dbt`, and how every importer shares a catalog with connectors and people."""

from contextlib import closing
from pathlib import Path

import pytest

from downwind.catalog import Proposal, open_catalog
from downwind.catalog.embedded import EmbeddedCatalog
from downwind.catalog.facts import TableFacts, read_facts
from downwind.catalog.records import record_proposal
from downwind.config import Config
from downwind.errors import CatalogError
from downwind.support.urns import dataset_urn
from tests.support.catalogs import Builder
from tests.support.cli import report, run
from tests.support.datahub import datahub
from tests.support.ml import Stack, logged
from tests.support.repos import dbt_files, write

PROPERTIES = """
sources:
  - name: raw
    config: {loaded_at_field: synced_at, freshness: {warn_after: {count: 90, period: minute}, filter: km > 0}}
    tables: [{name: rides, description: Every ride.}]
models:
  - name: trips
    description: Finished rides.
    config: {tags: [Tier1], meta: {owner: dispatch@example.com}}
    columns: [{name: metres, description: Door to door.}]
exposures:
  - {name: eta, type: ml, maturity: high, owner: {email: ml@example.com}, depends_on: ["ref('trips')"]}
"""
FILES = {
    "models/finished.sql": "{{ config(materialized='ephemeral') }} select km, tip from {{ source('raw', 'rides') }} "
    "where state = 'done'",
    "models/trips.sql": "select km * 1000 as metres from {{ ref('finished') }}",
    "models/properties.yml": PROPERTIES,
}
TRIPS, RIDES = dataset_urn("dbt", "warehouse.analytics.trips"), dataset_urn("dbt", "warehouse.raw.rides")
DEFAULT = Path(".downwind/catalog.db")


@pytest.fixture(autouse=True)
def project(isolated):
    write("shop", dbt_files(FILES))


def load(*options):
    done = run("catalog", "load", "--dbt", "shop", *options)
    assert done.exit_code == 0, done.stderr
    return done.stderr


def stored(urn, catalog=DEFAULT):
    with open_catalog(catalog, Config()) as opened:
        return {name: aspect.value for name, aspect in opened.read([urn]).get(urn, {}).items()}


def edit(*proposals, catalog=DEFAULT):
    with open_catalog(catalog, Config()) as opened:
        opened.write(proposals)


def reached(table, column, *options):
    return {i["name"]: i["columns"] for i in report("impact", table, "--column", column, *options)["impacts"]}


def test_columns_are_followed_to_exposures():
    assert "Read 3 tables and 1 exposure" in load()
    assert reached("raw.rides", "km") == {"finished": ["km"], "trips": ["metres"], "eta": []}
    assert reached("raw.rides", "tip") == {"finished": ["tip"]}
    assert reached("raw.rides", "state") == {"finished": [], "trips": [], "eta": []}


def test_what_is_said_of_each_table():
    load()
    trips, rides = stored(TRIPS), stored(RIDES)
    assert trips["datasetProperties"]["description"] == "Finished rides."
    assert trips["datasetProperties"]["customProperties"].items() >= {
        ("dbt_unique_id", "model.shop.trips"),
        ("dbt_file_path", "models/trips.sql"),
        ("materialization", "view"),
    }
    assert trips["schemaMetadata"]["fields"][0]["description"] == "Door to door."
    assert trips["viewProperties"]["viewLogic"] == "select km * 1000 as metres from warehouse.analytics.finished"
    assert trips["siblings"]["siblings"] == [dataset_urn("duckdb", "warehouse.analytics.trips")]
    assert [owner["owner"] for owner in trips["ownership"]["owners"]] == ["urn:li:corpuser:dispatch@example.com"]
    assert [tag["tag"] for tag in trips["globalTags"]["tags"]] == ["urn:li:tag:dbt:Tier1"]
    assert rides["datasetProperties"]["customProperties"].items() >= {
        ("loaded_at_field", "synced_at"),
        ("freshness_warn_after", "90m"),
        ("freshness_filter", "km > 0"),
    }


def test_columns_that_no_file_names_pass_through_a_star():
    star = "select *, km * 2 as there_and_back from {{ source('raw', 'rides') }}"
    trips = "select tip as metres from {{ ref('again') }}"
    models = {"finished": star, "again": "select * from {{ ref('finished') }}", "trips": trips}
    write("shop", {f"models/{name}.sql": sql for name, sql in models.items()})
    load()
    assert reached("raw.rides", "tip") == {"finished": ["tip"], "again": ["tip"], "trips": ["metres"], "eta": []}
    assert reached("raw.rides", "km") == {"finished": ["km", "there_and_back"], "again": ["km", "there_and_back"]}


def test_a_model_that_cannot_be_read_is_linked_by_table_and_reported():
    write("shop", {"models/trips.sql": "select from where {{ ref('finished') }} ("})
    assert "1 model linked by table only: trips" in load()
    assert "eta" in reached("raw.rides", "tip")


def test_with_no_profile_a_model_is_still_found_by_the_end_of_its_name():
    write("shop", {"profiles.yml": None})
    assert load().count("are guesses") == 1
    stack = Stack()
    stack.imported("lateness", logged("df", table="prod.marts.trips"))
    stack.save(DEFAULT)
    write(".", {"downwind.toml": '[models.demand]\ntraining_tables = ["marts.trips"]'})
    assert reached("raw.rides", "km").keys() >= {"lateness_1", "demand"}


def test_loading_again_adds_no_version():
    load()
    before = run("catalog", "status").stdout
    assert "no change" in load()
    assert run("catalog", "status").stdout == before


def test_what_the_project_loses_is_removed_and_can_return():
    load()
    write("shop", {"models/trips.sql": None, "models/properties.yml": PROPERTIES.partition("models:")[0]})
    assert "2 that the source no longer has" in load()
    assert reached("raw.rides", "km") == {"finished": ["km"]}
    write("shop", FILES)
    load()
    assert "eta" in reached("raw.rides", "km")


def test_owners_and_tags_that_others_added_are_kept():
    load()
    tags = stored(TRIPS)["globalTags"]["tags"]
    edit(Proposal(TRIPS, "globalTags", {"tags": [*tags, {"tag": "urn:li:tag:pii"}]}))
    assert "no change" in load()
    write("shop", {"models/properties.yml": PROPERTIES.replace("tags: [Tier1], ", "")})
    load()
    assert stored(TRIPS)["globalTags"] == {"tags": [{"tag": "urn:li:tag:pii"}]}


def test_a_connectors_node_is_left_alone_whatever_its_name():
    connector = Builder()
    urn = connector.table("prod.ingest.rides", "km state", platform="dbt", dbt_unique_id="source.shop.raw.rides")
    connector.save(DEFAULT)
    before = stored(urn)
    assert "1 of them came from a connector" in load()
    assert (stored(urn), stored(RIDES)) == (before, {})
    assert "eta" in reached("ingest.rides", "km")


def test_one_projects_source_does_not_replace_anothers_model():
    sources = "sources: [{name: analytics, database: warehouse, tables: [{name: trips}]}]"
    files = {"models/s.yml": sources, "models/bills.sql": "select metres from {{ source('analytics', 'trips') }}"}
    write("billing", dbt_files(files) | {"dbt_project.yml": "name: billing\nprofile: shop"})
    load("--dbt", "billing")
    assert load("--dbt", "billing").count("no change") == 2
    assert reached("raw.rides", "km")["bills"] == ["metres"]


def test_nothing_is_written_unless_every_source_can_be_read():
    done = run("catalog", "load", "--dbt", "shop", "--feast", "absent")
    assert (done.exit_code, DEFAULT.exists()) == (2, False)


def test_datahub_is_written_only_on_request_and_ingestion_erases_nothing():
    with datahub() as hub:
        refused = run("catalog", "load", "--dbt", "shop", "--catalog", hub.url)
        assert (refused.exit_code, "--write" in refused.stderr, stored(TRIPS, hub.url)) == (2, True, {})

        load("--catalog", hub.url, "--write")
        assert "no change" in load("--catalog", hub.url, "--write")
        assert "eta" in reached("raw.rides", "km", "--catalog", hub.url)

        ingested = {"name": "rides", "customProperties": {"dbt_unique_id": "source.shop.raw.rides"}}
        edit(Proposal(RIDES, "datasetProperties", ingested), catalog=hub.url)
        assert "no change" in load("--catalog", hub.url, "--write")
        with open_catalog(hub.url, Config()) as catalog:
            assert read_facts(catalog, TableFacts, [RIDES])[RIDES].properties["loaded_at_field"] == "synced_at"


@pytest.mark.parametrize(("value", "said"), [({"format": 2}, "newer"), ({"format": 1, "properties": 7}, "damaged")])
def test_a_record_that_cannot_be_understood_is_an_error(value, said):
    with closing(EmbeddedCatalog(DEFAULT, create=True)) as catalog:
        catalog.write([record_proposal("table", RIDES, value)])
        with pytest.raises(CatalogError, match=said):
            read_facts(catalog, TableFacts, [RIDES])


def test_fields_that_a_later_release_adds_are_passed_over():
    with closing(EmbeddedCatalog(DEFAULT, create=True)) as catalog:
        catalog.write([record_proposal("table", RIDES, {"format": 1, "properties": {"a": "b"}, "later": []})])
        assert read_facts(catalog, TableFacts, [RIDES]) == {RIDES: TableFacts({"a": "b"})}
