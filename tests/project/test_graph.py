"""dbt projects and SQL scripts of one repository, as one graph."""

import sys
from types import ModuleType

import pytest

from downwind.project.nodes import Node, Project, RelationName, Revisions
from downwind.project.parts import Part, Reading
from downwind.project.readers import READERS
from downwind.sql.revision import Query, Table
from tests.support.cli import report
from tests.support.repos import dbt_files, pull_request, repository, write

TRIPS = "select id, meters / 1000 as km, stops, minutes from raw.trips"
MILES = TRIPS.replace("1000", "1609")
FEATURES = "create table ml.features as select km, minutes from {};"
TRAIN = """import pandas as pd
from sklearn.linear_model import Ridge

rows = pd.read_sql("select * from {}", engine)
Ridge().fit(rows[["km"]], rows["minutes"])
"""
SOURCE = "sources: [{name: staged, tables: [{name: trips}]}]"


def under(folder, files):
    return {f"{folder}{path}": text for path, text in files.items()}


def reviewed(files, changes, *arguments):
    pull_request(".", files, changes)
    return report("review", *arguments, "--base", "main")


def models(got):
    return [impact["name"] for impact in got["impacts"] if impact["type"] == "mlModel"]


def dbt_then_script(written="analytics.trips", adapter="duckdb", folder=""):
    project = under(folder, dbt_files({"models/trips.sql": TRIPS}, adapter=adapter))
    return project | {"sql/features.sql": FEATURES.format(written), "ml/eta.py": TRAIN.format("ml.features")}


def script_then_dbt(written="staged.trips"):
    project = dbt_files(
        {"models/features.sql": "select km, minutes from {{ source('staged', 'trips') }}", "models/s.yml": SOURCE}
    )
    return project | {"sql/trips.sql": f"create table {written} as {TRIPS};", "ml/eta.py": TRAIN.format("features")}


@pytest.mark.parametrize("folder", ["", "transform/"])
@pytest.mark.parametrize(
    ("written", "adapter"),
    [
        ("analytics.trips", "duckdb"),
        ("warehouse.analytics.trips", "duckdb"),
        ("trips", "duckdb"),
        ("{{ params.schema }}.trips", "duckdb"),
        ("prod.trips", None),
    ],
)
def test_a_dbt_model_reaches_a_model_through_a_script(folder, written, adapter):
    got = reviewed(dbt_then_script(written, adapter, folder), {f"{folder}models/trips.sql": MILES})
    assert (got["affected_columns"], models(got), got["gaps"]) == (["ml.features.km", "trips.km"], ["eta"], [])
    assert got["rebuild"]["select"] == ["trips"]


@pytest.mark.parametrize("arguments", [(), ("sql",)])
def test_a_script_reaches_a_model_through_dbt(arguments):
    files = script_then_dbt() if not arguments else under("dbt/", script_then_dbt())
    files = {path.replace("dbt/sql/", "sql/"): text for path, text in files.items()}
    got = reviewed(files, {"sql/trips.sql": f"create table staged.trips as {MILES};"}, *arguments)
    assert (len(got["affected_columns"]), models(got), got["gaps"]) == (2, ["eta"], [])


def test_a_column_that_the_script_does_not_read_stops_there():
    got = reviewed(dbt_then_script(), {"models/trips.sql": TRIPS.replace("stops", "stops + 1 as stops")})
    assert (got["affected_columns"], models(got)) == (["trips.stops"], [])


def test_a_namesake_in_another_schema_is_another_table():
    got = reviewed(dbt_then_script("legacy.trips"), {"models/trips.sql": MILES})
    assert (got["affected_columns"], models(got)) == (["trips.km"], [])


@pytest.mark.parametrize("change", [TRIPS.replace("meters / 1000 as km, ", ""), None], ids=["column", "model"])
def test_a_script_breaks_with_what_it_reads(change):
    assert reviewed(dbt_then_script(), {"models/trips.sql": change})["broken_models"] == ["ml.features"]


def test_each_part_is_read_in_its_own_dialect():
    script = "create table ml.features as select safe_cast(km as float64) as km, minutes from `analytics.trips`;"
    got = reviewed(dbt_then_script(adapter="postgres") | {"sql/features.sql": script}, {"models/trips.sql": MILES})
    assert (models(got), got["gaps"]) == (["eta"], [])


def test_a_script_that_cannot_be_read_is_a_gap_only_if_the_change_reaches_it():
    unread = {"sql/a.sql": "call refresh('trips');", "sql/b.sql": "call refresh('zones');"}
    got = reviewed(dbt_then_script() | unread, {"models/trips.sql": MILES})
    assert [gap["subject"] for gap in got["gaps"]] == ["sql/a.sql"]


def test_a_source_that_may_be_the_scripts_table_is_a_gap():
    got = reviewed(script_then_dbt("trips"), {"sql/trips.sql": f"create table trips as {MILES};"})
    assert ["may be this table" in gap["reason"] for gap in got["gaps"]] == [True]


def test_a_table_that_dbt_builds_too_is_a_gap():
    files = dbt_then_script() | {"sql/old.sql": f"create table analytics.trips as {TRIPS};"}
    got = reviewed(files, {"sql/old.sql": f"create table analytics.trips as {MILES};"})
    assert ["same table as trips" in gap["reason"] for gap in got["gaps"]] == [True]


def test_a_script_that_becomes_a_dbt_model_changes_nothing():
    files = dbt_files({"models/zones.sql": "select 1 as zone", "sql/features.sql": FEATURES.format("analytics.trips")})
    files["sql/trips.sql"] = f"create table analytics.trips as {TRIPS};"
    assert reviewed(files, {"sql/trips.sql": None, "models/trips.sql": TRIPS})["status"] == "clean"


def test_a_query_that_is_named_like_a_model_leaves_that_name_to_the_model():
    files = dbt_files(
        {"models/trips.sql": TRIPS, "adhoc/trips.sql": "select 1 as n", "ml/eta.py": TRAIN.format("trips")}
    )
    got = reviewed(files, {"models/trips.sql": MILES})
    assert (models(got), got["gaps"]) == (["eta"], [])


def test_a_script_that_may_read_a_model_or_a_query_of_its_name_is_a_gap():
    files = dbt_then_script("trips") | {"adhoc/trips.sql": TRIPS}
    got = reviewed(files, {"models/trips.sql": MILES})
    assert ["ml.features" in gap["reason"] for gap in got["gaps"]] == [True]


@pytest.mark.parametrize(("reader", "gaps"), [({}, 0), ({"features.sql": FEATURES.format("trips")}, 1)])
def test_a_query_that_is_named_like_a_jobs_table_is_a_gap_only_if_sql_reads_it(reader, gaps):
    job = "spark.sql({!r}).write.saveAsTable('trips')"
    files = {"trips.sql": "select 1 as km, 2 as minutes", "job.py": job.format(TRIPS), "eta.py": TRAIN.format("trips")}
    got = reviewed(files | reader, {"job.py": job.format(MILES)})
    assert (models(got), len(got["gaps"])) == (["eta"], gaps)


@pytest.mark.parametrize(("arguments", "settings"), [((".",), ""), ((), "[review]\nproject = '.'")])
def test_naming_the_whole_repository_leaves_no_script_out(arguments, settings):
    files = dbt_then_script(folder="transform/") | {"downwind.toml": settings}
    change = FEATURES.format("analytics.trips").replace("km", "km * 2 as km")
    assert models(reviewed(files, {"sql/features.sql": change}, *arguments)) == ["eta"]


def test_a_folder_of_scripts_may_be_called_target():
    files = dbt_then_script()
    files["sql/target/features.sql"] = script = files.pop("sql/features.sql")
    assert models(reviewed(files, {"sql/target/features.sql": script.replace("km", "km * 2 as km")})) == ["eta"]


@pytest.mark.parametrize("edit", [("t.*, z.*", "t.*"), ("z.*", "z.* exclude (km)"), ("* from", "* exclude (km) from")])
def test_a_union_by_name_keeps_every_star(edit):
    joined = "select t.*, z.* from raw.trips t, raw.zones z"
    script = f"create table ml.features as {joined} union all by name select * from raw.old;"
    files = {"features.sql": script, "eta.py": TRAIN.format("ml.features")}
    assert models(reviewed(files, {"features.sql": script.replace(*edit)})) == ["eta"]


@pytest.mark.parametrize(("files", "table"), [(dbt_then_script(), "trips"), (script_then_dbt(), "staged.trips")])
def test_impact_sees_the_same_graph(files, table):
    repository(".", files)
    assert models(report("impact", table, "--column", "km")) == ["eta"]


def test_doctor_links_a_model_to_plain_sql():
    repository(".", {"features.sql": FEATURES.format("raw.trips"), "eta.py": TRAIN.format("ml.features")})
    (model,) = report("doctor")["models"]
    assert "ml.features" in str(model)


class Views(Project):
    """Each file `NAME.view` holds a query that reads one table."""

    name, kind, dialect = "views", "views", "duckdb"

    def __init__(self, files):
        self.queries = {path[:-5]: files.text(path) for path in files.under("") if path.endswith(".view")}

    def names(self):
        return self.queries

    def node(self, name):
        return (
            Node(name, "model", f"{name}.view", RelationName(None, *name.split("."))) if name in self.queries else None
        )

    def table(self, name):
        if sql := self.queries.get(name):
            read = tuple(sql.split()[-1].split("."))
            return Table(name, (Query(sql),), written_out={read: read})
        return None

    def role_of(self, path):
        return "read" if path.endswith(".view") else None


def test_a_new_kind_of_pipeline_is_one_module_and_one_line(monkeypatch):
    def read(scope):
        base, head = Views(scope.checkout.base), Views(scope.checkout.head)
        edited = frozenset(name for name in {*base.names(), *head.names()} if base.table(name) != head.table(name))
        return Reading([Part("views", Revisions(base, head, edited))])

    monkeypatch.setitem(sys.modules, "views", module := ModuleType("views"))
    module.read = read
    monkeypatch.setattr("downwind.project.opening.READERS", [*READERS, "views:read"])
    files = dbt_then_script("mart.rides") | {"mart.rides.view": "select km, minutes from analytics.trips"}
    assert models(reviewed(files, {"models/trips.sql": MILES})) == ["eta"]


def test_a_copy_of_the_repository_shows_edits_outside_the_project(tmp_path, monkeypatch):
    files = dbt_then_script(folder="transform/")
    base = write(tmp_path / "old", files)
    monkeypatch.chdir(repository(tmp_path / "new", files))
    write(".", {"sql/features.sql": files["sql/features.sql"].replace("select km", "select km * 2 as km")})
    assert models(report("review", "--base", base)) == ["eta"]
