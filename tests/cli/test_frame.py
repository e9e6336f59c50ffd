import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.catalogs import Builder
from tests.support.cli import run
from tests.support.databases import database_file
from tests.support.repos import dbt_files, pull_request

DOWNWIND = [sys.executable, "-m", "downwind"]
HEAVY = {"datahub", "httpx", "jinja2", "msgspec", "rich", "sqlalchemy", "sqlglot", "sqlite3", "yaml"}


@pytest.fixture
def question():
    built = Builder()
    built.model("模型", trained_on=[built.table("trips")], deployed=True)
    return ["impact", "trips", "--catalog", str(built.save())]


@pytest.mark.parametrize("command", [[], ["catalog"]])
def test_help_imports_no_heavy_library(command):
    done = subprocess.run([sys.executable, "-X", "importtime", *DOWNWIND[1:], *command, "--help"], capture_output=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.decode().splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & HEAVY


def test_a_question_to_a_catalog_loads_no_reader_of_sql_or_templates(question):
    done = subprocess.run([sys.executable, "-X", "importtime", *DOWNWIND[1:], *question], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"jinja2", "sqlglot"}


def test_a_review_that_sends_nothing_loads_no_http_client():
    pull_request(".", dbt_files({"models/a.sql": "select 1 as n"}), {"models/a.sql": "select 2 as n"})
    command = [sys.executable, "-X", "importtime", *DOWNWIND[1:], "review", "--base", "main"]
    imported = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "sqlglot" in imported
    assert not imported & {"httpx", "sqlalchemy"}


def test_the_shell_completes_commands_and_choices():
    def completed(words):
        asked = {"_DOWNWIND_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return subprocess.run(DOWNWIND, env=os.environ | asked, capture_output=True, text=True).stdout.split()

    assert completed("downwind fr") == ["plain,freshness"]
    assert completed("downwind review --format sa") == ["plain,sarif"]


def test_a_closed_pipe_keeps_the_verdict_and_is_quiet(question):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*DOWNWIND, *question], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_full_disk_under_the_report_is_no_verdict(question):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*DOWNWIND, *question], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: Cannot write the output: No space left")


def test_a_console_that_is_not_utf8(question):
    def shown(*more):
        return subprocess.run(
            [*DOWNWIND, *question, *more], env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
        )

    assert (shown().returncode, shown().stdout.isascii(), shown().stderr) == (1, True, b"")
    assert json.loads(shown("--format", "json").stdout)["impacts"][0]["name"] == "模型"


def test_output_goes_to_a_file_alone(question):
    result = run(*question, "--format", "json", "--output", "new/report.json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert json.loads(Path("new/report.json").read_bytes())["status"] == "findings"
    assert [path.name for path in Path("new").iterdir()] == ["report.json"]


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_output_never_replaces_a_warehouse(question, kind):
    database = database_file(kind)
    database.create("t", {"n": [1]})
    file = Path(database.url.partition(":///")[2])
    before = file.read_bytes()
    assert (run(*question, "--output", file).exit_code, file.read_bytes()) == (2, before)


def test_output_follows_a_link(question):
    Path("latest.json").symlink_to("report.json")
    run(*question, "--format", "json", "--output", "latest.json")
    assert Path("latest.json").is_symlink()
    assert json.loads(Path("report.json").read_text())["impacts"]


def test_output_never_replaces_a_catalog(question):
    before = Path("catalog.db").read_bytes()
    assert (run(*question, "--output", "catalog.db").exit_code, Path("catalog.db").read_bytes()) == (2, before)


@pytest.mark.parametrize("verbose", [[], ["--verbose"]])
def test_a_fault_of_our_own_is_no_verdict_and_shows_no_secret(question, monkeypatch, verbose):
    def fail(*_, **__):
        raise RuntimeError(f"at postgresql://me:{'hunter2' * 2}@db with {os.environ['SOME_TOKEN']}")

    monkeypatch.setenv("SOME_TOKEN", "s3cr3t-t0k3n")
    monkeypatch.setattr("downwind.pipeline.runner.reach", fail)
    result = run(*question, *verbose)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "there is no verdict" in result.stderr
    assert ("Traceback" in result.stderr) == bool(verbose)
    assert "hunter2hunter2" not in result.stderr
    assert "s3cr3t" not in result.stderr


UNNEEDED = re.compile(
    r"sqlite3|duckdb|downwind\.(jobs|measure|meaning|warehouse|python\.translat|mlcode\.readers\.(r|statements)$)"
    r"|downwind\.project\.readers\.(jobs|scripts|sqlmesh)\.(project|pipeline)"
)
TRAINING = "import pandas, sklearn\nb = pandas.read_sql('select x, y from b', db)\nsklearn.Ridge().fit(b.x, b.y)"


@pytest.mark.parametrize("code", [{}, {"ml/train.py": TRAINING}], ids=["alone", "beside a model"])
def test_a_review_of_dbt_loads_only_what_the_repository_calls_for(tmp_path, code):
    models = {"models/a.sql": "select 1 as x, 2 as y", "models/b.sql": "select * from {{ ref('a') }}"}
    pull_request(tmp_path, dbt_files(models | code), {"models/a.sql": "select 3 as x, 2 as y"})
    script = "import sys, downwind; assert downwind.review(base='main').changes; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert list(filter(UNNEEDED.match, loaded)) == []
    assert ("downwind.python.interpreter" in loaded) == bool(code)
