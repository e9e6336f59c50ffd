import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from downwind.cli.scaffold import survey
from downwind.config import load_config
from tests.support.cli import report, run
from tests.support.fleet import ML, MODELS, mlflow
from tests.support.http import serve
from tests.support.needs import ROOT, program
from tests.support.repos import commit, dbt_files, git, repository, write

WORKFLOW = Path(".github/workflows/downwind.yml")


def start(more=(), folder="the warehouse"):
    repository(".", {f"{folder}/{name}": text for name, text in dbt_files(MODELS).items()} | dict(more))


def init(*options):
    done = run("init", *options)
    assert done.exit_code == 0, done.stderr
    return done.stderr


def last_step():
    return yaml.safe_load(WORKFLOW.read_text())["jobs"]["review"]["steps"][-1]


def test_the_settings_work_for_a_review():
    start()
    assert "Found a dbt project in the warehouse." in init()
    assert (load_config().review.project, load_config().review.dialect) == ("the warehouse", "duckdb")
    write(".", {"the warehouse/models/trips.sql": "select 2 as stops"})
    assert report("review", "--base", "main")["broken_models"] == ["live"]
    assert run("doctor").exit_code == 0


@pytest.mark.parametrize(
    ("more", "variables", "inputs"),
    [({}, {}, {"extras"}), (ML, {}, {"extras", "load"}), (ML, {"DATAHUB_GMS_URL": "http://127.0.0.1:9"}, {"write"})],
)
def test_the_workflow_fits_the_repository_and_the_action(monkeypatch, more, variables, inputs):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    start(more)
    init("--action", "acme/downwind@v1")
    assert (last_step()["uses"], set(last_step()["with"])) == ("acme/downwind@v1", inputs)

    write(".", {"action.yml": (ROOT / "action.yml").read_text()})
    WORKFLOW.write_text(WORKFLOW.read_text().replace("acme/downwind@v1", "./"))
    linted = subprocess.run([program("actionlint", ROOT / ".tools/actionlint/bin")], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_gitlab_job_builds_a_catalog_and_finds_the_model():
    start(ML | {".gitlab-ci.yml": ""})
    assert "Make .gitlab/downwind.yml the first `include`" in init()
    commit(".", {})
    git(".", "switch", "--quiet", "--create", "feature")
    commit(".", {"the warehouse/models/trips.sql": "select 1 as km"})
    _, *commands, review = yaml.safe_load(Path(".gitlab/downwind.yml").read_text())["downwind:review"]["script"]
    with serve(mlflow) as url:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {"PATH": path, "MLFLOW_TRACKING_URI": url, "CI_MERGE_REQUEST_DIFF_BASE_SHA": "main"}
        subprocess.run([program("bash"), "-ec", "\n".join(commands)], env=os.environ | variables, check=True)
    found = report(*review.split()[1:2], "--base", "main")
    assert (found["impacts"][0]["name"], found["impacts"][0]["severity"], found["gaps"]) == ("eta_1", "critical", [])


def test_nothing_is_overwritten():
    start({"downwind.toml": 'fail_on = "low"'})
    assert "Kept downwind.toml" in init("--ci", "none")
    assert (Path("downwind.toml").read_text(), WORKFLOW.exists()) == ('fail_on = "low"', False)


def test_plain_sql():
    repository(".", {"sql/trips.sql": "create table trips as select 1 as km;"})
    assert "Found SQL files in sql." in init("sql")
    assert load_config().review.dialect is None


def test_the_catalog_step_works_where_there_are_only_jobs():
    job = 'spark.table("raw").selectExpr("meters / 1000 as km", "minutes").write.parquet("lake/trips")'
    train = 'import pandas\nfrom sklearn.svm import SVR\nrows = pandas.read_parquet("lake/trips")\n'
    train += 'SVR().fit(rows[["km"]], rows.minutes)'
    repository(".", {"job.py": job, "eta.py": train, "requirements.txt": "mlflow"})
    said = init()
    assert "Found Python jobs at the root." in said
    assert "downwind catalog load --dbt . " in said
    assert run("catalog", "load", "--dbt", ".").exit_code == 0
    assert [source["name"] for source in report("doctor")["models"][0]["sources"]] == ["lake/trips"]


def test_a_schema_that_no_profile_names_is_not_shown():
    train = 'import pandas\nfrom sklearn.svm import SVR\nrows = pandas.read_sql("select * from trips", db)\n'
    files = {"dbt_project.yml": "name: fleet", "models/trips.sql": "select 1 as km, 2 as minutes"}
    repository(".", files | {"eta.py": train + 'SVR().fit(rows[["km"]], rows.minutes)'})
    assert "trained on   trips: km and minutes" in run("doctor").stdout


def test_several_projects_are_reviewed_from_the_root():
    repository(".", {"a/dbt_project.yml": "name: a", "b/dbt_project.yml": "name: b"})
    assert "Found dbt projects at the root." in init()
    assert load_config().review.project == "."


def test_with_no_project_nothing_is_written():
    repository(".", {"README.md": ""})
    done = run("init")
    assert (done.exit_code, "SQL" in done.stderr, Path("downwind.toml").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("installed", "action"),
    [
        ('{"url": "https://github.com/acme/downwind.git", "vcs_info": {"commit_id": "abc"}}', "acme/downwind@abc"),
        ('{"url": "HERE", "vcs_info": {"commit_id": "abc", "requested_revision": "main"}}', "acme/fork@abc"),
        ('{"url": "HERE", "vcs_info": {"commit_id": "abc", "requested_revision": "v9.1"}}', "acme/fork@v9.1"),
        ('{"url": "https://git.acme.test/downwind.git", "vcs_info": {"commit_id": "abc"}}', "YOUR-ORG/downwind@abc"),
        ('{"url": "HERE"}', "acme/fork@HEAD"),
        ('{"url": "HERE", "tagged": true}', "acme/fork@v9.1"),
        ('{"url": "HERE/downwind.whl"}', "YOUR-ORG/downwind@v9.1"),
        (None, "YOUR-ORG/downwind@v9.1"),
    ],
)
def test_the_action_is_where_downwind_came_from(monkeypatch, installed, action):
    class Distribution:
        version = "9.1"

        def read_text(self, _):
            return installed and installed.replace("HERE", Path.cwd().as_uri())

    monkeypatch.setattr(survey, "distribution", lambda _: Distribution())
    start()
    git(".", "remote", "add", "origin", "git@github.com:acme/fork.git")
    git(".", "tag", "v9.1" if "tagged" in str(installed) else "other")
    assert ("YOUR-ORG" in init()) == ("YOUR-ORG" in action)
    assert last_step()["uses"] == action.replace("HEAD", git(".", "rev-parse", "HEAD"))
