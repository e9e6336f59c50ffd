"""Our query for each metric gives the figures that MetricFlow's gives, on DuckDB."""

import json
import os
import subprocess
from pathlib import Path

import duckdb
import pytest

from downwind.config.settings import ReviewSettings
from downwind.project import open_project
from downwind.project.readers.dbt.semantic.queries import query_of
from tests.support.needs import tool
from tests.support.repos import write
from tests.support.semantic import CURRENT, osi, shop

PERIODS = ("day", "month")
QUIET = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}


def figures(warehouse, sql):
    return {
        str(period)[:10]: round(float(value), 9) for period, value in warehouse.sql(sql).fetchall() if value is not None
    }


def semantics_of(form):
    return next(iter(open_project(form, ReviewSettings()).members.values())).semantic_layer.semantics


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, env=os.environ | QUIET, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_kind_of_metric_has_metricflows_figures(tmp_path):
    built = write(tmp_path / "older", shop())
    script = Path(__file__).with_name("metricflow_sql.py")
    current = write(tmp_path / "current", shop(CURRENT))
    run(built, tool("metricflow", "dbt"), "run")
    run(built, tool("metricflow", "python"), script, "theirs.json", *PERIODS)
    run(current, tool("dbt-1.12", "dbt"), "parse")
    theirs = json.loads((built / "theirs.json").read_text())
    forms = [built, current, built / "target/manifest.json", current / "target/manifest.json"]

    wrong = []
    with duckdb.connect(built / "warehouse.duckdb", config={"threads": 1}) as warehouse:
        expected = {(name, by): figures(warehouse, sql) for by in PERIODS for name, sql in theirs[by].items()}
        for form in forms:
            semantics = semantics_of(form)
            for (name, period), right in expected.items():
                query = query_of(name, semantics, "duckdb", period)
                assert (query.problem, bool(right)) == ("", True), (form, name, period)
                if figures(warehouse, query.sql("analytics.{}".format)) != pytest.approx(right):
                    wrong.append((form, name, period))
    assert len(expected) == 54
    # dbt 1.12.0 leaves the current YAML's `fill_nulls_with` out of its manifest.
    assert [each for each in wrong if each[:2] != (forms[-1], "filled")] == []


def test_open_semantic_interchange_is_read_as_dbt_reads_it(tmp_path):
    stated = {"income": "SUM(sold.price)", "rates": "COUNT(DISTINCT tax)", "burden": "(AVG(tax)) / (MAX(price))"}
    folder = write(tmp_path, shop() | {"osi/shop.json": osi(**stated)})
    run(folder, tool("dbt-1.12", "dbt"), "parse")
    ours, theirs = (semantics_of(form) for form in (folder, folder / "target/manifest.json"))
    assert ours.metrics.keys() == theirs.metrics.keys()
    assert ours.models["sold"] == theirs.models["sold"]
    for name in stated:
        query = query_of(name, ours, "duckdb")
        assert (query.problem, query.template) == ("", query_of(name, theirs, "duckdb").template)
