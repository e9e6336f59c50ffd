"""The Action under act, the GitLab jobs under gitlab-ci-local and the hook under pre-commit.

Each installs downwind as it would for a user, from the wheels that `make runners` keeps.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import cli, repos
from tests.support.github import WORKFLOW_TOKEN
from tests.support.needs import ROOT, tool
from tests.support.repos import commit, git, write
from tests.support.shop import trips

MODEL = '[models.fare_model]\ntraining_tables = ["analytics.trips"]\ndeployed = true\n'
# A request's own files must not be taken for these modules.
IMPOSTORS = dict.fromkeys(("venv.py", "pip.py"), "raise SystemExit(9)")
# The real one would download a Python. This one has only the newest, as a runner's cache might.
SETUP_PYTHON = """
name: setup-python
description: A stand-in.
inputs: {python-version: {}, update-environment: {}}
outputs: {python-path: {value: "${{ steps.find.outputs.path }}"}}
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: path=$(command -v python${{ inputs.python-version }}) && echo "path=$path" >> "$GITHUB_OUTPUT"
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of what downwind is installed from."""
    folder = tmp_path_factory.mktemp("downwind")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    return repos.repository(folder, {})


@pytest.fixture
def run(tmp_path):
    """With none of the variables that the stand-ins export, so that a job has only what its runner gives it."""
    programs = tool("runners", "act").parent
    environment = {
        "PATH": os.pathsep.join([str(programs), str(Path(shutil.which("git")).parent), os.defpath]),
        "HOME": os.environ["HOME"],
        "TMPDIR": str(tmp_path),
        "ACT_DISABLE_VERSION_CHECK": "1",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(ROOT / ".tools/wheels"),
        "PIP_NO_COMPILE": "0",  # which, by a quirk of pip's, means that it compiles nothing
        "VIRTUALENV_NO_PERIODIC_UPDATE": "1",
    }

    def run(*command):
        done = subprocess.run(
            list(map(str, command)),
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        return done.returncode, done.stdout + done.stderr

    return run


@pytest.fixture
def request_to(repository):
    """The branch drops a column that a deployed model was trained on. Its base has what `init` wrote."""

    def request_to(ci, files=()):
        shutil.rmtree(".downwind")
        git(".", "switch", "--quiet", "main")
        git(".", "remote", "add", "origin", "https://git.acme.test/acme/dbt.git")
        assert cli.run("init", "--ci", ci, "--action", "acme/downwind@v1").exit_code == 0
        commit(".", {"downwind.toml": Path("downwind.toml").read_text() + MODEL} | IMPOSTORS | dict(files))
        git(".", "update-ref", "refs/remotes/origin/main", "main")
        git(".", "switch", "--quiet", "feature")
        git(".", "rebase", "--quiet", "main")
        return git(".", "rev-parse", "main")

    return request_to


def test_the_workflow_that_init_writes_comments_and_gates(run, github, request_to, source, tmp_path):
    request_to("github")
    setup_python = write(tmp_path / "setup-python", {"action.yml": SETUP_PYTHON})
    code, log = run(
        *("act", "pull_request", "--eventpath", tmp_path / "event.json", "--platform", "ubuntu-latest=-self-hosted"),
        *("--container-daemon-socket", "-", "--no-cache-server", "--action-offline-mode"),
        *("--github-instance", "git.acme.test", "--secret", f"GITHUB_TOKEN={WORKFLOW_TOKEN}"),
        *("--env", f"GITHUB_API_URL={github.url}/api/v3"),
        *("--local-repository", f"acme/downwind@v1={source}"),
        *("--local-repository", f"actions/setup-python@v6={setup_python}"),
    )
    assert (code, "exit-code=1" in log, "select=trips" in log) == (1, True, True), log
    [body] = github.bodies
    assert re.search("Critical.*fare_model", body, re.DOTALL)


@pytest.fixture
def pipeline(run, gitlab, source, tmp_path):
    def pipeline(base, *arguments):
        variables = gitlab.environment(tmp_path) | {
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
            "DOWNWIND_SOURCE": f"git+{source.as_uri()}",
        }
        given = (f"--variable={name}={value}" for name, value in variables.items())
        return run("gitlab-ci-local", "--force-shell-executor", *given, *arguments)

    return pipeline


def test_the_job_that_init_writes_comments_gates_and_holds_up_no_other(pipeline, gitlab, request_to):
    own = {"stages": ["build", "verify"], "unit": {"stage": "verify", "script": "echo $((6 * 7)) tests pass"}}
    write(".", {".gitlab-ci.yml": yaml.safe_dump(own)})
    base = request_to("gitlab", {".gitlab-ci.yml": yaml.safe_dump(own | {"include": ".gitlab/downwind.yml"})})
    code, log = pipeline(base)
    assert (code, "42 tests pass" in log, len(gitlab.bodies)) == (1, True, 1), log
    assert re.search("Critical.*fare_model", gitlab.bodies[0], re.DOTALL)


def test_the_gitlab_template_is_valid_and_has_the_right_jobs_for_a_request(pipeline, request_to):
    base = request_to("none", {".gitlab-ci.yml": (ROOT / "examples/gitlab/downwind.yml").read_text()})
    code, log = pipeline(base, "--list-json")
    assert code == 0, log
    jobs, _ = json.JSONDecoder().raw_decode(log, log.index("[\n"))
    when = {job["name"].removeprefix("downwind:"): job["when"] for job in jobs if job["when"] != "never"}
    assert when == {"review": "on_success", "opened": "on_success", "closed": "manual"}


def test_the_hook_reviews_what_is_staged_and_nothing_else(run, request_to, source):
    hooks = {"repo": str(source), "rev": git(source, "rev-parse", "HEAD"), "hooks": [{"id": "downwind"}]}
    request_to("none", {".pre-commit-config.yaml": yaml.safe_dump({"repos": [hooks]})})
    write(".", dict.fromkeys(IMPOSTORS))  # pre-commit's own business
    assert run(tool("newest", "pre-commit"), "install")[0] == 0
    committing = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message", "Edit")

    write(".", {"README.md": "Trips.", "models/draft.sql": "select from where"} | trips("id"))
    git(".", "add", "README.md", *IMPOSTORS)
    code, log = run(*committing)
    assert (code, "Passed" in log) == (0, True), log

    code, log = run(*committing, "--all")
    assert (code, "exit code: 1" in log, "draft" in log) == (1, True, False), log
