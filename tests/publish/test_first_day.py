"""What `init` writes, run as GitHub and GitLab document: for the request that adds it, a fork and a merge queue."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support import cli
from tests.support.fleet import ML, MODELS, mlflow
from tests.support.github import FORK_TOKEN
from tests.support.http import Reply, serve
from tests.support.repos import commit, dbt_files, git, repository
from tests.support.runners import action_step, bash

PASSWORD = "mlflow-password"


@pytest.fixture
def registry():
    with serve(lambda request: mlflow(request) if request.headers.get("Authorization") else Reply({}, 401)) as url:
        yield url


@pytest.fixture
def base(tmp_path, monkeypatch):
    """The first request adds downwind's files, and redefines what a deployed model was trained on."""
    monkeypatch.chdir(repository(tmp_path / "clone", dbt_files(MODELS) | ML))
    git(".", "update-ref", "refs/remotes/origin/main", "main")
    git(".", "switch", "--quiet", "--detach")
    for ci in ("github", "gitlab"):
        assert cli.run("init", "--ci", ci, "--action", "acme/downwind@v1").exit_code == 0
    commit(".", {"models/trips.sql": "select 1 as km, 3 as stops"})
    return git(".", "rev-parse", "main")


def run_workflow(temp, event, context, **runner):
    """An expression is the first of its alternatives that `context` has, and otherwise empty."""

    def evaluate(expression):
        return next(filter(None, (context.get(name.strip()) for name in expression[1].split("||"))), "")

    written = Path(".github/workflows/downwind.yml").read_text()
    workflow = yaml.load(re.sub(r"\$\{\{(.*?)\}\}", evaluate, written), yaml.BaseLoader)
    assert event in workflow["on"]
    assert workflow["concurrency"] != "downwind-"
    _, second, action = workflow["jobs"]["review"]["steps"]
    git(".", "clone", "--quiet", ".", second["with"]["path"])
    git(second["with"]["path"], "switch", "--quiet", "--detach", second["with"]["ref"])
    return action_step(temp, "check", variables=action["env"], **runner, **action["with"])


def of_a_request(base):
    return {"github.event.pull_request.number": "12", "github.event.pull_request.base.sha": base}


def test_github_reviews_the_first_request(github, base, registry, tmp_path):
    settings = {"vars.MLFLOW_TRACKING_URI": registry, "secrets.MLFLOW_TRACKING_TOKEN": PASSWORD}
    done = run_workflow(tmp_path, "pull_request", of_a_request(base) | settings)
    assert done.returncode == 1, done.stderr
    assert "eta_1" in github.bodies[0]
    assert ".downwind/base" not in github.bodies[0]


@pytest.mark.parametrize("has_uri", [False, True])
def test_github_reviews_a_fork_without_mlflow_and_says_so(github, base, registry, tmp_path, export, has_uri):
    export({"GITHUB_TOKEN": FORK_TOKEN})
    settings = {"vars.MLFLOW_TRACKING_URI": registry} if has_uri else {}
    done = run_workflow(tmp_path, "pull_request", of_a_request(base) | settings, secrets="None")
    assert (done.returncode, github.bodies) == (0, []), done.stderr
    assert re.search("MLflow's models are not checked.*stops", (tmp_path / "summary.md").read_text(), re.DOTALL)


def test_github_fails_when_its_own_secrets_are_refused(github, base, registry, tmp_path):
    done = run_workflow(tmp_path, "pull_request", of_a_request(base) | {"vars.MLFLOW_TRACKING_URI": registry})
    assert (done.returncode, "401" in done.stderr) == (2, True)


def test_github_gates_a_merge_queue_and_records_nothing(github, base, registry, tmp_path, export):
    export(github.event(tmp_path, "merge_group", merge_group={"base_sha": base}))
    context = {"github.ref": "refs/heads/gh-readonly-queue/main/pr-12", "github.event.merge_group.base_sha": base}
    context |= {"vars.MLFLOW_TRACKING_URI": registry, "secrets.MLFLOW_TRACKING_TOKEN": PASSWORD}
    done = run_workflow(tmp_path, "merge_group", context, write="true")
    assert (done.returncode, github.requests) == (1, []), done.stderr
    assert "eta_1" in (tmp_path / "summary.md").read_text()
    assert cli.report("findings")["findings"] == []


def run_job(base, **variables):
    job = yaml.safe_load(Path(".gitlab/downwind.yml").read_text())["downwind:review"]
    assert job["variables"]["DOWNWIND_SOURCE"] == "git+https://github.com/acme/downwind.git@v1"
    _, *script = job["script"]  # test_runners.py installs
    shutil.rmtree(".downwind", ignore_errors=True)
    return bash("\n".join(script), CI_MERGE_REQUEST_DIFF_BASE_SHA=base, **variables)


def test_gitlab_reviews_a_fork_then_a_merge_train_then_a_request(gitlab, base, registry):
    fork = run_job(base, GITLAB_TOKEN="")
    assert (fork.returncode, "not protected" in fork.stderr) == (0, True), fork.stderr
    assert re.search("MLflow's models are not checked.*stops", fork.stdout, re.DOTALL)

    settings = {"MLFLOW_TRACKING_URI": registry, "MLFLOW_TRACKING_TOKEN": PASSWORD}
    train = run_job(
        base, CI_MERGE_REQUEST_EVENT_TYPE="merge_train", CI_MERGE_REQUEST_TARGET_BRANCH_SHA=base, **settings
    )
    assert (train.returncode, gitlab.bodies) == (1, [])

    assert run_job(base, **settings).returncode == 1
    assert "eta_1" in gitlab.bodies[0]


def init_beside(files):
    repository(".", dbt_files(MODELS) | files)
    said = cli.run("init", "--ci", "gitlab").stderr
    return said, yaml.safe_load(Path(".gitlab/downwind.yml").read_text())


@pytest.mark.parametrize(
    ("main", "stage"),
    [
        ("", "test"),
        ("stages: [build, test]", "test"),
        ("\ufeffstages: [.pre, build, 'on', .post]\r\n", "on"),
        ("include: [{local: /ci/*.yml}]\nunit: {script: !reference [.a, script]}", "verify"),
        ("spec: {inputs: {}}\n---\ninclude: ci/stages.yml\nstages: [own]", "own"),
    ],
)
def test_the_gitlab_job_is_in_a_stage_that_exists(main, stage):
    said, written = init_beside({".gitlab-ci.yml": main, "ci/stages.yml": "stages: [verify]\ninclude: .gitlab-ci.yml"})
    assert (written["downwind:review"]["stage"], "could be read" in said) == (stage, False)


@pytest.mark.parametrize("main", ["include: [{project: a/b, file: c.yml}]", "include: absent.yml", "[", "- a"])
def test_a_pipeline_that_cannot_be_read_is_owned_up_to(main):
    assert "Not all of your pipeline could be read" in init_beside({".gitlab-ci.yml": main})[0]


JOBS = """
.branches: {rules: [{if: $CI_COMMIT_BRANCH}]}
plain: {script: x}
unit: {extends: .branches, script: x}
old: {only: [branches], script: x}
both: {rules: [{if: $CI_MERGE_REQUEST_IID}, {if: $CI_COMMIT_BRANCH}], script: x}
deploy: {rules: [{if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH}], script: x}
"""


def test_the_projects_own_jobs_keep_gating_a_merge():
    said, written = init_beside({".gitlab-ci.yml": JOBS})
    assert written["workflow"]["rules"] == [{"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}, {"when": "always"}]
    assert "Let unit and old run in merge request pipelines" in said
    assert "not protected" in said


@pytest.mark.parametrize(
    ("rules", "never_runs"),
    [
        ("[{if: $CI_COMMIT_BRANCH}]", True),
        ("""[{if: '$CI_PIPELINE_SOURCE == "merge_request_event"', when: never}, {when: always}]""", True),
        ("[{if: $CI_MERGE_REQUEST_TITLE =~ /Draft/, when: never}, {if: $CI_MERGE_REQUEST_IID}]", False),
    ],
)
def test_a_projects_own_workflow_is_left_alone(rules, never_runs):
    said, written = init_beside({".gitlab-ci.yml": f"workflow: {{rules: {rules}}}"})
    assert ("workflow" in written, "never runs" in said) == (False, never_runs)
