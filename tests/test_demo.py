from pathlib import Path

import pytest

from tests.support.cli import report, run


@pytest.fixture
def company(monkeypatch):
    assert run("demo", "review", "--keep", "taxi").exit_code == 0
    monkeypatch.chdir("taxi")


def test_the_demo_runs_every_check_and_leaves_nothing(monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://127.0.0.1:1")
    result = run("demo")
    commands = [line.split()[2] for line in result.stdout.splitlines() if line.startswith("$ downwind")]
    assert (result.exit_code, commands) == (0, ["catalog", "review", "freshness", "drift"])
    assert list(Path().iterdir()) == []


def test_a_folder_with_files_in_it_is_refused():
    Path("mine.txt").write_text("keep me")
    assert run("demo", "--keep", ".").exit_code == 2
    assert list(Path().iterdir()) == [Path("mine.txt")]


def test_the_pull_request(company):
    got = report("review", "--base", "main")
    assert [(change["model"], change["column"]) for change in got["changes"]] == [("staging_trips", "distance")]
    assert [(i["name"], i["usage"], i["deployed"]) for i in got["impacts"] if i["type"] == "mlModel"] == [
        ("fare_model", "trained", True),
        ("eta_model", "inference", True),
        ("demand_model", "trained", None),
        ("tip_model", "trained", False),
    ]
    assert got["notes"] == []
    paths = {impact["name"]: impact["path_count"] for impact in got["impacts"]}
    assert (paths["trip_features"], paths["surge_prices"], paths["driver_supply"], got["gaps"]) == (2, 1, 1, [])


def test_the_stall(company):
    got = report("freshness")
    tables = {table["name"]: table for table in got["tables"]}
    assert [name for name, table in tables.items() if table["root_cause"]] == ["staging_trips"]
    assert (tables["raw_trips"]["state"], tables["mart_daily_summary"]["state"]) == ("fresh", "stale")
    assert round(tables["staging_trips"]["lag_hours"] / 24) == 9
    assert len(tables["mart_daily_summary"]["empty_loads"]) == 1
    assert [(a["rule"], a["columns"]) for a in tables["trip_features"]["anomalies"]] == [("dead-column", ["distance"])]
    assert (got["impacts"][0]["name"], got["gaps"]) == ("fare_model", [])


def test_one_term_alerts_and_one_stays_quiet(company):
    assert {term["name"]: term["alert"] for term in report("drift")["terms"]} == {
        "Trip Revenue": True,
        "Trip Count": False,
    }
