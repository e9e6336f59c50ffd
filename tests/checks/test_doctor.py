import json
import sqlite3
import tomllib
from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.http import Reply, serve
from tests.support.ml import Stack, logged
from tests.support.repos import dbt_files, write


@pytest.fixture
def stack():
    stack = Stack()
    stack.table("fleet.marts.trips", "trip_id km stops city late")
    return stack


def doctor(stack, *options):
    return run("doctor", "--catalog", stack.save(), *options)


def pasted(output):
    return output.partition("capitals:\n")[2].rpartition("\n\n")[0]


def test_each_model_is_listed_with_how_it_is_linked(stack):
    stack.imported("eta", logged("df", "km late:boolean", table="trips"), signature="km", aliases=("champion",))
    done = doctor(stack)
    assert done.exit_code == 0
    assert done.stdout.splitlines()[3:] == [
        "Models",
        "  eta_1 (deployed: alias champion)",
        "    trained on   fleet.marts.trips: km and late",
        "                 the run's input df gives a name that fits only fleet.marts.trips, which has all its columns"
        " (confidence 0.9)",
        "    label        late",
        "",
        "1 of 1 model linked.",
    ]
    (model,) = json.loads(doctor(stack, "--format", "json").stdout)["models"]
    assert (model["linked"], model["sources"][0]["columns"]) == (True, ["km", "late"])


def test_the_lines_to_paste_link_the_model(stack):
    for number in (1, 2):
        stack.imported('eta "eu"', number=number, signature="trip_id km stops city", stage="Production")
    done = doctor(stack)
    assert (done.exit_code, done.stdout.count("NOT LINKED")) == (3, 2)
    assert tomllib.loads(pasted(done.stdout)) == {"models": {'eta "eu"': {"training_tables": ["fleet.marts.trips"]}}}
    Path("downwind.toml").write_text(pasted(done.stdout))
    done = doctor(stack)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "2 of 2 models linked.")


def test_candidates_are_listed_and_a_placeholder_left_in_is_reported(stack):
    stack.table("fleet.staging.trips")
    stack.version("eta", inputs=[stack.reference("trips")])
    done = doctor(stack)
    assert done.exit_code == 0  # it is not known to be deployed
    assert "could be fleet.marts.trips or fleet.staging.trips" in done.stdout
    Path("downwind.toml").write_text(pasted(done.stdout))
    done = doctor(stack)
    assert (done.exit_code, "DATABASE.SCHEMA.TABLE, and no table has that name" in done.stdout) == (3, True)


def test_every_connection_is_tried_though_one_fails(monkeypatch):
    sqlite3.connect("good.db").execute("create table t (a)").connection.close()
    Path("downwind.toml").write_text('[warehouses]\nsqlite = "sqlite:///good.db"\n"sqlite.eu" = "sqlite:///absent.db"')
    with serve(lambda request: Reply("no", 401)) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//ana:open-sesame@"))
        done = run("doctor", "--catalog", "absent.db", "--format", "json")
    states = {connection["name"]: connection["ok"] for connection in json.loads(done.stdout)["connections"]}
    assert states == {"catalog": False, "warehouse sqlite": True, "warehouse sqlite.eu": False, "MLflow": False}
    assert (done.exit_code, "open-sesame" in done.stdout) == (2, False)


def test_with_no_catalog_declarations_are_checked_against_the_project():
    settings = '[models.eta]\ntraining_tables = ["trips"]\ncolumns = ["km", "stop"]'
    write(".", dbt_files({"models/trips.sql": "select 1 as km, 2 as stops", "downwind.toml": settings}))
    done = run("doctor")
    assert (done.exit_code, "Did you mean stops?" in done.stdout) == (3, True)
    assert not Path(".downwind").exists()


def test_a_catalog_without_the_project_is_a_failure(stack):
    write(".", dbt_files({"models/orders.sql": "select 1 as total"}))
    done = doctor(stack)
    assert (done.exit_code, "catalog load --dbt" in done.stdout) == (2, True)


def test_a_name_cannot_drive_the_terminal(stack):
    stack.version("eta\x1b[2J\n::error::x", stage="production")
    shown = doctor(stack).stdout
    assert "\x1b" not in shown
    assert "\n::error" not in shown


def test_a_live_model_that_is_only_known_to_be_served_gets_the_lines_too(stack):
    stack.exposure("eta", [stack.table("fleet.marts.live", "km")], maturity="high")
    lines = pasted(doctor(stack).stdout).replace("DATABASE.SCHEMA.TABLE", "marts.trips")
    Path("downwind.toml").write_text(lines)
    assert (stack.usage("marts.trips"), stack.usage("marts.live")) == ({"eta": "trained"}, {"eta": "inference"})
    assert not pasted(doctor(stack).stdout)
