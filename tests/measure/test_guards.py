import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from downwind.errors import WarehouseError
from downwind.measure.tables.guards import GuardedWarehouse
from tests.measure.weather import STAGED, Weather
from tests.support.cli import report, run
from tests.support.repos import two_folders


def test_nothing_is_run_unless_asked_or_under_explain():
    weather = Weather()
    arguments = weather.arguments(weather.edit(" temp,", " temp * 2 as temp,"))
    assert report(*arguments[:-1])["measurements"] == []
    Path(weather.database.url.partition(":///")[2]).unlink()
    explained = run(*arguments, "--explain")
    assert (explained.exit_code, explained.stdout.count("temp * 2"), explained.stdout.count("-- features at")) == (
        0,
        2,
        2,
    )


def test_with_no_secrets_the_static_review_stands():
    weather = Weather()
    got = weather.with_temp("abs(temp)", "--warehouse", "duckdb=duckdb:///${UNSET_SECRET}")
    assert (got["measurements"], got["gaps"], got.severity) == ([], [], "critical")
    assert "UNSET_SECRET" in got.notes


@pytest.mark.parametrize(
    "sql",
    [f"{STAGED}; delete from readings", f"with gone as (delete from readings returning id) {STAGED} where id > 3"],
)
def test_only_one_select_is_run(sql):
    weather = Weather()
    assert weather.review({"models/staged.sql": sql})["measurements"] == []
    assert weather.with_temp("abs(temp)").table()["rows_before"] == 200


@pytest.mark.parametrize("reading", ["read_csv('{}')", "'{}'"])
def test_duckdb_reads_only_the_files_that_the_base_does(reading):
    known, other = Path("known.csv").resolve(), Path("other.csv").resolve()
    known.write_text("n\n1\n2\n")
    other.write_text("n\n1\n2\n3\n")
    weather = Weather(files={"models/staged.sql": f"{STAGED} where id in (select n from {reading.format(known)})"})
    assert weather.with_temp("temp + 1").table()["rows_after"] == 2
    got = weather.review(weather.edit("known.csv", "other.csv"))
    assert got["measurements"] == []
    assert "Not measured" in got.notes


def test_a_stored_view_may_read_its_files():
    weather = Weather()
    weather.database.execute(
        f"copy readings to '{Path.cwd()}/part1.parquet'",
        "drop table readings",
        f"create view readings as from read_parquet('{Path.cwd()}/part*.parquet')",
    )
    assert weather.with_temp("temp + 1").column()["changed"] == 200


def test_a_function_that_reaches_outside_is_refused():
    assert "It calls getenv" in Weather().with_temp("temp + length(getenv('LANG'))").notes


def test_a_slow_query_is_stopped():
    weather = Weather(settings="[measure]\ntimeout = '0.5s'\n", files={"models/features.sql": "select 1 as id"})
    got = weather.with_temp("temp + (select max(hash(range)) from range(1000000000000))")
    assert got["measurements"] == []
    assert "under [measure]" in got.notes


def test_no_value_of_a_row_is_shown_unless_asked_for():
    weather = Weather()
    for changes in (
        weather.edit("airport,", "airport || '!' as airport,"),
        weather.edit(" temp,", " airport::int as temp,"),
    ):
        arguments = [*weather.arguments(changes), "--format", "json"]
        assert "ewr" not in run(*arguments).stdout
        assert "ewr" in run(*arguments, "--show-values").stdout
    assert Weather(rows=2).with_temp("temp + 1").column()["before"]["mean"] is None


def test_the_warehouse_comes_from_the_base():
    weather, other = Weather(), Weather(rows=10)
    changes = weather.edit(" temp,", " temp + 1 as temp,") | {"downwind.toml": other.files["downwind.toml"]}
    assert weather.review(changes).table()["rows_before"] == 200
    base, head = two_folders(".", weather.files, changes)
    assert report("review", head, "--base", base, "--measure")["measurements"][0]["rows_before"] == 200


@pytest.mark.parametrize(("own_cap", "cap"), [(None, 2_000_000_000), (1_500_000_000, 1_500_000_000)])
def test_bigquery_gets_a_dry_run_and_a_cap(monkeypatch, own_cap, cap):
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery", SimpleNamespace(QueryJobConfig=SimpleNamespace))
    client = SimpleNamespace(
        default_query_job_config=SimpleNamespace(maximum_bytes_billed=own_cap),
        query=lambda sql, job_config: job_config.dry_run and SimpleNamespace(total_bytes_processed=int(sql)),
    )
    warehouse = SimpleNamespace(
        dialect="bigquery",
        trust=None,
        file=None,
        run=lambda sql, before, _: before(SimpleNamespace(_client=client), sql),
    )
    guarded = GuardedWarehouse(warehouse, [], max_gigabytes=2)
    assert guarded.run("1000")["job_config"].maximum_bytes_billed == cap
    with pytest.raises(WarehouseError, match=r"would read 3\.0 GB"):
        guarded.run("3000000000")


@pytest.mark.parametrize(("on", "said"), [("airport::int", "with ConversionException"), ("airport", "rows_after")])
def test_a_pivot_shows_no_row(on, said):
    weather = Weather(files={"models/features.sql": "select id, temp, wind, late from main.readings"})
    pivoted = f"pivot main.readings on {on} using count(*) group by id"
    sql = f"with p as ({pivoted}) select p.*, 1 as temp, 2 as wind, 3 as late from p"
    got = str(weather.review({"models/features.sql": sql}))
    assert (said in got, "ewr" in got) == (True, False)
