"""The Action, the example workflows, the GitLab template and the pre-commit hook, with their scripts really run."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import cli
from tests.support.github import WORKFLOW_TOKEN
from tests.support.needs import ROOT, program
from tests.support.repos import git, write
from tests.support.shop import consumers, incidents, trips

BIN = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


def bash(script, **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables
    command = [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def step(tmp_path):
    """Run a step of the Action as the runner would. The result also has its `outputs`."""

    def run(name, closed=False, downwind=BIN / "downwind", **inputs):
        context = {f"inputs.{key}": inputs.get(key, spec["default"]) for key, spec in ACTION["inputs"].items()} | {
            "inputs.token": WORKFLOW_TOKEN,
            "steps.python.outputs.python-path": sys.executable,
            "steps.install.outputs.program": str(downwind),
            "github.event.pull_request.state == 'closed'": str(closed).lower(),
        }
        variables = {key: context[value.strip("${} ")] for key, value in STEPS[name]["env"].items()}
        outputs = write(tmp_path, {"outputs": ""}) / "outputs"
        runner = {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": str(outputs), "RUNNER_TEMP": str(tmp_path)}
        result = bash(STEPS[name]["run"], RUNNER_OS="Linux", **runner, **variables)
        result.outputs = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
        return result

    return run


def test_actionlint_accepts_the_action_and_the_workflows(tmp_path):
    # It reads only the inputs of an action, so the steps are also given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows = {"steps.yml": yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})}
    for path in (*ROOT.glob("examples/github/*.yml"), *ROOT.glob(".github/workflows/*.yml")):
        workflows[path.name] = path.read_text().replace("YOUR-ORG/downwind@main", "./")
    write(tmp_path / ".github" / "workflows", workflows)
    write(tmp_path, {"action.yml": (ROOT / "action.yml").read_text()})
    git(tmp_path, "init", "--quiet")
    actionlint, shellcheck = (program(name, ROOT / ".tools/actionlint/bin") for name in ("actionlint", "shellcheck"))
    result = subprocess.run([actionlint, "-shellcheck", shellcheck], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_no_expression_is_pasted_into_a_script():
    assert not [name for name, found in STEPS.items() if "${{" in found.get("run", "")]


@pytest.mark.skipif(not os.environ.get("CI"), reason="it downloads the dependencies; set CI=1")
def test_the_action_installs_downwind_from_its_own_folder(step, github, repository):
    write(repository, {"venv.py": "raise SystemExit(9)", "pip.py": "raise SystemExit(9)"})
    installed = step("install", extras="")
    assert installed.returncode == 0, installed.stderr
    assert step("check", downwind=installed.outputs["program"]).returncode == 1


def test_the_action_comments_gates_and_closes(step, github, repository):
    catalog = repository / ".downwind" / "catalog.db"
    opened = step("check", write="true", notify="true")
    assert (opened.returncode, opened.outputs, incidents(catalog)) == (1, {"exit-code": "1"}, ["ACTIVE"])
    assert "Slack is not notified" in opened.stdout
    assert (step("check", write="true", closed=True).returncode, incidents(catalog)) == (0, ["RESOLVED"])
    [body] = github.bodies
    assert "is closed" in body


def test_the_action_can_build_its_catalog_first(step, github, repository):
    (repository / ".downwind" / "catalog.db").unlink()
    assert step("check", load="absent.json").outputs == {"exit-code": "2"}
    assert step("check", load=f"{consumers().save_json()}\n").outputs == {"exit-code": "1"}
    assert "fare_model" in github.bodies[0]


def test_inputs_arrive_as_arguments_and_never_as_code(step, tmp_path):
    echo = write(tmp_path, {"echo": '#!/bin/sh\nprintf "%s\\n" "$@"'}) / "echo"
    echo.chmod(0o755)
    odd = "--a b; $(touch ran) *"
    result = step("check", downwind=echo, project=odd, arguments=f"--base\n {odd}\n", **{"fail-on": odd})
    assert result.stdout.splitlines() == ["review", "--fail-on", odd, "--base", odd, "--comment", "--", odd]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("inputs", [{"check": "demo"}, {"write": "yes"}])
def test_a_wrong_input_fails_the_step(step, inputs):
    result = step("check", **inputs)
    assert (result.returncode, result.outputs) == (2, {"exit-code": "2"})
    assert "must be" in result.stdout


@pytest.mark.parametrize("check", ["drift", "freshness"])
def test_a_nightly_check_fills_the_job_summary_and_keeps_its_exit_code(step, github, repository, tmp_path, check):
    direct = cli.run(check, "--format", "markdown")
    assert step("check", check=check).returncode == direct.exit_code
    assert (tmp_path / "summary.md").read_text(encoding="utf-8")[:20] == direct.stdout[:20] != ""


def test_the_gitlab_jobs_comment_and_close(gitlab, repository):
    jobs = yaml.safe_load((ROOT / "examples/gitlab/downwind.yml").read_text())
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": git(repository, "rev-parse", "main"), "CHECK": "drift"}
    scripts = ["\n".join(jobs[f"downwind:{name}"]["script"]) for name in ("review", "closed", "nightly")]
    assert [bash(script, **variables).returncode for script in scripts] == [1, 0, 3]  # it has no glossary
    [body] = gitlab.bodies
    assert re.search("is closed.*fare_model", body, re.DOTALL)


def test_the_hook_reviews_what_is_about_to_be_committed(repository):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    _, *arguments = shlex.split(hook["entry"])
    assert cli.run(*arguments).exit_code == 0
    write(repository, trips("id"))
    assert cli.run(*arguments).exit_code == 1
