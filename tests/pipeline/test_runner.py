"""The seams: a check and a link source that the rest of downwind has never heard of."""

import re
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import click
import pytest

from downwind.cli import options
from downwind.cli.frame import Root
from downwind.config import Config, load_config
from downwind.lineage import Graph, Link, LinkSource, Note, Position
from downwind.pipeline import Cause, Check, Checked, Covered, Run, open_run, run_check
from downwind.report import Gap
from tests.support.cli import report, run
from tests.support.docs import ROOT
from tests.support.repos import dbt_files, repository, write

MODEL = '[models.eta]\ntraining_tables = ["trips"]\ncolumns = ["fare"]\nlabel = "id"\ndeployed = true\n'
FILES = dbt_files(
    {
        "models/trips.sql": "select id, km, fare from raw.trips",
        "models/long.sql": "select id from {{ ref('trips') }} where km > 10",
        "models/e.yml": "exposures: [{name: board, type: dashboard, depends_on: [\"ref('long')\"]}]",
        "downwind.toml": MODEL,
    }
)


@pytest.fixture
def documented_check(monkeypatch, tmp_path):
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text())
    Path("owners_check.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    check = import_module("owners_check").OwnersCheck

    @click.command()
    @options.common
    @options.publishing
    def command(catalog, config_file, delivery):
        with open_run(catalog, load_config(config_file), datetime.now(UTC)) as running:
            raise SystemExit(delivery.deliver(run_check(check(), running), running.config, running.catalog))

    own = Root.get_command
    monkeypatch.setattr(Root, "get_command", lambda *asked: command if asked[2] == "owners" else own(*asked))
    repository(".", FILES)


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif", "html"])
def test_the_documented_check_is_rendered(documented_check, form):
    result = run("owners", "--format", form)
    assert (result.exit_code, "trips has no owner" in result.stdout) == (1, True)


def test_the_documented_check_is_written_back_and_resolved(documented_check):
    run("catalog", "load", "--dbt", ".")
    assert "Raise the CUSTOM incident (critical): trips has no owner" in run("owners", "--write").stderr
    write(".", {"models/trips.sql": "{{ config(meta={'owner': 'ana'}) }}" + FILES["models/trips.sql"]})
    run("catalog", "load", "--dbt", ".")
    assert "Resolve the incident" in run("owners", "--write").stderr


class Says(Check):
    name = "says"

    def __init__(self, *observations):
        self.observations = observations

    def examine(self, run):
        return self.observations


def test_a_check_that_covers_nothing_is_not_clean():
    running = Run(Graph(None, Config()), datetime.now(UTC))
    assert [run_check(check, running).status for check in (Says(), Says(Covered("1 table")))] == ["incomplete", "clean"]


def test_the_links_and_doubts_of_a_new_source_reach_the_report():
    graph = Graph(None, Config())
    table = graph.assets.add("urn:li:dataset:(urn:li:dataPlatform:duckdb,trips,PROD)", {})
    chart = graph.assets.add("urn:li:chart:(sheets,budget)", {})

    class Sheets(LinkSource):
        def links(self, assets, direction):
            return [Link(table, chart)] if table in assets and direction == "downstream" else []

        def doubts(self, causes, reached):
            return [Gap("sheets", "One is private.", "Share it."), Note("Sheets were read.")]

    graph.sources.append(Sheets())
    cause = Cause(rule="r", scope="s", subject="trips", title="t", starts=[Position(table)])
    got = run_check(Says(cause, Checked("s")), Run(graph, datetime.now(UTC)))
    assert ([impact.name for impact in got.impacts], got.notes) == (["budget"], ("Sheets were read.",))
    assert ([gap.subject for gap in got.gaps], got.checked) == (["sheets"], ())


@pytest.mark.parametrize(("column", "reached"), [("km", {"long", "board"}), ("fare", {"eta"})])
def test_a_checkout_answers_as_its_loaded_catalog_does(column, reached):
    def impacts():
        return {(i["name"], i["severity"]) for i in report("impact", "trips", "--column", column)["impacts"]}

    repository(".", FILES)
    alone = impacts()
    run("catalog", "load", "--dbt", ".")
    assert ({name for name, _ in alone}, alone) == (reached, impacts())


def test_freshness_needs_no_catalog():
    run("demo", "review", "--keep", "taxi")
    write("taxi", {".downwind/catalog.db": None, "downwind.toml": '[warehouses]\nsqlite = "sqlite:///warehouse.db"'})
    got = report("freshness", "--config", "taxi/downwind.toml")
    assert [table["name"] for table in got["tables"] if table["root_cause"]] == ["staging_trips"]
    assert (got["impacts"][0]["name"], got["gaps"]) == ("demand_model", [])


def test_with_neither_a_catalog_nor_a_project_the_error_names_both():
    assert "no catalog, and no project" in run("impact", "trips").stderr
