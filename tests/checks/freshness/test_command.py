import logging
from pathlib import Path

import pytest

from downwind.catalog.embedded import EmbeddedCatalog
from tests.checks.freshness.pipelines import NOW, Pipeline, events, moments, rollup
from tests.support.cli import report, run
from tests.support.datahub import datahub
from tests.support.repos import write

MODEL = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,forecast,PROD)"


def recorded(path):
    """The incidents as (type, table, state), and the model's tags."""
    catalog = EmbeddedCatalog(path)
    infos = [found["incidentInfo"].value for found in catalog.read(catalog.search("incident")).values()]
    tags = catalog.read([MODEL])[MODEL].get("globalTags")
    catalog.close()
    incidents = [(info["type"], info["entities"][0], info["status"]["state"]) for info in infos]
    return incidents, [tag["tag"] for tag in tags.value["tags"]] if tags else []


def test_raise_rerun_recover_clear():
    pipeline = Pipeline().chain(9)
    arguments = ["freshness", *pipeline.arguments(), "--write"]
    catalog, staging = arguments[2], pipeline.urns["staging"]

    assert run(*arguments).exit_code == 1
    incidents, tags = raised = recorded(catalog)
    assert (incidents, len(tags)) == ([("FRESHNESS", staging, "ACTIVE")], 1)

    assert "up to date" in run(*arguments).stderr
    assert recorded(catalog) == raised

    pipeline.database.execute("drop table staging")  # not knowing is not recovering
    run(*arguments)
    assert ("FRESHNESS", staging, "ACTIVE") in recorded(catalog)[0]

    pipeline.database.create("staging", events(moments()))
    pipeline.database.create("mart", rollup(moments()))
    assert run(*arguments).exit_code == 0
    incidents, tags = recorded(catalog)
    assert ({state for _, _, state in incidents}, tags) == ({"RESOLVED"}, [])


def test_a_datahub_server_gives_the_same_report():
    pipeline = Pipeline().chain(9)
    _, catalog, *rest = pipeline.arguments()
    with datahub() as hub:
        hub.load(pipeline.catalog.proposals)
        assert report("freshness", "--catalog", hub.url, *rest) == report("freshness", "--catalog", catalog, *rest)


def test_explain_prints_the_scans_and_runs_none(caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    result = run("freshness", *Pipeline().chain(9).arguments(), "--explain")
    assert (result.exit_code, result.stdout.count("GROUP BY")) == (0, 3)
    assert [sql.endswith("LIMIT 100") for sql in caplog.messages] == [True] * 3


def test_a_file_in_the_settings_is_found_from_their_folder():
    pipeline = Pipeline().chain()
    Path("team").mkdir()
    Path(pipeline.database.url.removeprefix("sqlite:///")).rename("team/w.db")
    Path("team/downwind.toml").write_text('[warehouses]\nsqlite = "sqlite:///w.db"')
    got = report("freshness", "--catalog", pipeline.save(), "--config", "team/downwind.toml", "--as-of", NOW)
    assert got["status"] == "clean"


def test_a_plain_url_is_for_the_platform_of_its_database():
    pipeline = Pipeline().chain(9)
    got = report("freshness", "--catalog", pipeline.save(), "--warehouse", pipeline.database.url, "--as-of", NOW)
    assert [each["title"] for each in got["findings"]] == ["staging is 9 days behind raw"]


def test_a_plain_url_is_not_asked_about_the_tables_of_another_platform():
    got = report("freshness", "--catalog", Pipeline().chain().save(), "--warehouse", "duckdb:///w.duckdb")
    assert {gap["reason"] for gap in got["gaps"]} == {"No warehouse is given for platform sqlite, only for duckdb."}


@pytest.mark.parametrize(
    ("path", "code"), [("job.py", 'import sqlite3\nsqlite3.connect("w.db").execute("{}")'), ("staging.sql", "{}")]
)
def test_what_jobs_and_scripts_read_and_write_is_in_the_only_warehouse(path, code):
    pipeline = Pipeline().chain(9)
    job = code.format("create table staging as select * from raw")
    model = (
        'import pandas as pd\nrows = pd.read_sql("select * from staging", db)\nRidge().fit(rows[["id"]], rows.amount)'
    )
    write(".", {"downwind.toml": "", path: job, "train.py": f"from sklearn.linear_model import Ridge\n{model}"})
    got = report("freshness", "--warehouse", pipeline.database.url, "--as-of", NOW)
    assert ([each["title"] for each in got["findings"]], got["gaps"]) == (["staging is 9 days behind raw"], [])


def test_a_file_that_a_job_reads_is_not_looked_for_in_the_warehouse():
    job = 'spark.read.parquet("s3://lake/raw").write.saveAsTable("staging")'
    write(".", {"downwind.toml": "", "job.py": job})
    got = report("freshness", "staging", "--warehouse", Pipeline().chain().database.url, "--as-of", NOW)
    assert ([table["name"] for table in got["tables"]], got["gaps"]) == (["staging"], [])


@pytest.mark.parametrize("given", [["me hunter2"], ["sqlite:///hunter2.db", "duckdb:///hunter2.db"]])
def test_a_warehouse_that_cannot_be_placed_is_refused_and_not_echoed(given):
    result = run("freshness", *(f"--warehouse={each}" for each in given))
    assert result.exit_code == 2
    assert "PLATFORM=URL" in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('threshold = "soon"', "not a duration"),
        ('timeout = "0s"', "cannot be zero"),
        ('tables.raw.timezone = "Tokyo"', "IANA"),
        ('tables.raw.idle_days = ["caturday"]', "sat"),
    ],
)
def test_bad_settings_are_explained(setting, words):
    Path("downwind.toml").write_text(f"[freshness]\n{setting}")
    result = run("freshness")
    assert result.exit_code == 2
    assert words in result.stderr


def states(catalog):
    return sorted(state for _, _, state in recorded(catalog)[0])


def test_a_source_that_is_no_longer_held_against_the_clock_has_not_recovered():
    pipeline = Pipeline().add("raw", events(moments(6))).add("mart", rollup(moments(6)), "raw")
    arguments = ["freshness", *pipeline.arguments(), "--write"]
    run(*arguments, "--max-age", "2d")
    run(*arguments)
    assert states(arguments[2]) == ["ACTIVE"]
    pipeline.database.create("raw", events(moments()))
    pipeline.database.create("mart", rollup(moments()))
    run(*arguments)
    assert states(arguments[2]) == ["RESOLVED"]


@pytest.mark.parametrize("emptied", ["raw", "staging"])
def test_a_stall_is_not_over_when_either_end_of_it_is_emptied(emptied):
    pipeline = Pipeline().chain(9)
    arguments = ["freshness", *pipeline.arguments(), "--write"]
    run(*arguments)
    pipeline.database.execute(f"delete from {emptied}")
    run(*arguments)
    assert "RESOLVED" not in states(arguments[2])


def test_an_emptied_dimension_recovers_with_rows_of_any_age():
    plans = events(moments(900, days=901)[:2])
    pipeline = Pipeline().add("plans", plans).add("raw", events(moments()))
    arguments = ["freshness", *pipeline.add("mart", rollup(moments()), "raw", "plans").arguments(), "--write"]
    pipeline.database.execute("delete from plans")
    run(*arguments)
    pipeline.database.create("plans", plans)
    run(*arguments)
    assert states(arguments[2]) == ["RESOLVED"]
