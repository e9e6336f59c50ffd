"""A file that starts jobs is a gap only where it gives one of them something else."""

import pytest

from tests.support.cli import report
from tests.support.repos import pull_request

FILES = {
    "etl/load.py": 'import os\nos.environ["UNIT"], os.environ["DB_PASSWORD"]\nrows.to_sql("trips", connection)\n',
    "etl/chart.py": "print(1)",
}
WORKFLOW = ".github/workflows/nightly.yml"
STEPS = "jobs:\n  load:\n    steps:\n      - uses: setup@v%s\n      - run: %s\n        env: {%s}\n"
ECHOED = ("days() {\n  echo %s\n}\npython etl/load.py $(days)", "(\n  echo %s\n) | python etl/load.py")


@pytest.mark.parametrize(
    ("path", "text", "given"),
    [
        (WORKFLOW, STEPS % (1, "python etl/load.py --unit 1000", ""), "other arguments to etl/load.py"),
        (WORKFLOW, STEPS % (1, "python -m etl.load", "UNIT: 1000"), "another UNIT to etl/load.py"),
        (WORKFLOW, STEPS % (1, "dbt build --vars '{unit: 1000}'", ""), "other variables to dbt"),
        ("Makefile", "SIZE ?= 1000\nload:\n\tpython etl/load.py \\\n\t  $(SIZE)\n", "another SIZE to etl/load.py"),
        ("Dockerfile", 'CMD ["python", "load.py", "1000"]', "other arguments to etl/load.py"),
        ("crontab", "0 3 * * * python etl/load.py 1000 >> log", "other arguments to etl/load.py"),
        (WORKFLOW, STEPS % (1, "ruff check etl/load.py --limit 1000", ""), None),
        (".env", "UNIT=1000\nOTHER=1000\n", "another UNIT to etl/load.py"),
        ("etl/settings.sh", "export UNIT=1000\nexport OTHER=1000\n", "another UNIT to etl/load.py"),
        ("etl/settings.sh", "export OTHER=1000\n", None),
        ("nightly.sh", "export UNIT=1000\npython -m etl.load\n", "another UNIT to etl/load.py"),
        ("crontab", "0 3 * * * python etl/load.py >> log.1000", None),
        (WORKFLOW, STEPS % (1000, "python etl/load.py", "UNIT: 1"), None),
        (WORKFLOW, STEPS % (1, "python etl/load.py --log-level=1000 # 1000", "OTHER: 1000, DB_PASSWORD: 1000"), None),
        (WORKFLOW, STEPS % (1, "python etl/chart.py 1000", "UNIT: 1000"), None),
    ],
)
def test_an_edit_to_what_starts_a_job(path, text, given):
    pull_request(".", FILES | {path: text}, {path: text.replace("1000", "1609")})
    reasons = [gap["reason"] for gap in report("review", "--base", "main")["gaps"]]
    assert reasons == ([f"It now gives {given}, which downwind does not follow."] if given else [])


@pytest.mark.parametrize(
    ("before", "after", "is_gap"),
    [
        (None, "cd etl\npython load.py 7", False),
        (None, "python etl/load.py\nbq load trips trips.csv", True),
        ("python etl/load.py", "echo 'Loading'\npython etl/load.py\npython etl/chart.py --all", False),
        ("python etl/load.py", "export UNIT=1609\npython etl/load.py", True),
        ("python etl/load.py", "echo 1609 > unit.txt\npython etl/load.py", True),
        ("python etl/load.py", "python etl/load.py\npython etl/load.py 7", True),
        ("python etl/load.py", "python etl/load.py\npython -m etl.load 7", True),
        ("python etl/chart.py", "python etl/chart.py\npython etl/load.py", True),
        ("python etl/load.py 'a #1'", "python etl/load.py 'a #2'", True),
        *((text % 7, text % 9, True) for text in ECHOED),
        ("python etl/load.py", "python etl/chart.py; unit=1609\npython etl/load.py", True),
        ("python etl/chart.py\npython etl/load.py", "python etl/load.py", True),
    ],
)
def test_a_shell_script_that_only_gains_steps_is_no_gap(before, after, is_gap):
    pull_request(".", FILES | ({"run.sh": before} if before else {}), {"run.sh": after})
    assert bool(report("review", "--base", "main")["gaps"]) == is_gap


def test_a_new_shell_script_is_a_gap_once_something_starts_it():
    before, after = ({WORKFLOW: STEPS % (1, command, "")} for command in ("python etl/load.py 7", "bash run.sh"))
    pull_request(".", FILES | before, after | {"run.sh": "python etl/load.py 9"})
    assert [gap["subject"] for gap in report("review", "--base", "main")["gaps"]] == ["run.sh"]


DAG = """from airflow import DAG
from airflow.operators.bash import BashOperator
with DAG("d", default_args={"owner": "a", "retries": 1}, tags=["b"]):
    BashOperator(task_id="t", bash_command="python etl/load.py 7", pool="c")
"""
BUNDLE = """tasks:
  - new_cluster: {num_workers: 2, spark_conf: {zone: UTC}}
    notebook_task:
      notebook_path: ./etl/load.py
      base_parameters: {timeout_days: 7}
    libraries: [{whl: dist/etl1.whl}]
workspace: {host: example.com, profile: team1}
environments:
  - spec: {dependencies: [pandas==3], environment_variables: {UNIT: miles}}
"""


@pytest.mark.parametrize(
    ("path", "text", "old", "status"),
    [
        *(("dags/d.py", DAG, old, "clean") for old in ('": 1', '["b', '="c')),
        ("dags/d.py", DAG, "py 7", "incomplete"),
        *(("databricks.yml", BUNDLE, old, "clean") for old in ("workers: 2", "etl1", "team1", "==3")),
        ("databricks.yml", BUNDLE, "miles", "incomplete"),
        ("databricks.yml", BUNDLE, "example", "incomplete"),
        ("databricks.yml", BUNDLE, "days: 7", "incomplete"),
        ("databricks.yml", BUNDLE, "UTC", "incomplete"),
    ],
)
def test_how_a_scheduler_runs_a_job_is_not_what_it_gives_it(path, text, old, status):
    pull_request(".", FILES | {path: text}, {path: text.replace(old, f"{old}0")})
    assert report("review", "--base", "main")["status"] == status


@pytest.mark.parametrize("scheduler", [{"dags/d.py": DAG}, {"databricks.yml": BUNDLE}])
@pytest.mark.parametrize(("before", "status"), [({}, "clean"), (FILES, "incomplete")])
def test_a_new_job_is_a_gap_only_if_it_starts_a_script_that_was_there(scheduler, before, status):
    pull_request(".", {"sql/zones.sql": "select 1 as zone"} | before, FILES | scheduler)
    assert report("review", "--base", "main")["status"] == status
