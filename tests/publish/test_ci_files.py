"""The scripts of the Action and of the GitLab template, in bash. test_runners.py has the runners themselves."""

import json
import re
import subprocess
from functools import partial
from unittest.mock import ANY

import pytest
import yaml

from tests.support import cli
from tests.support.needs import ROOT, program
from tests.support.repos import git, write
from tests.support.runners import ACTION, STEPS, action_step, bash
from tests.support.shop import consumers, incidents


@pytest.fixture
def step(tmp_path):
    return partial(action_step, tmp_path)


def test_actionlint_accepts_the_action_and_the_workflows(tmp_path):
    # It reads only the inputs of an action, so the steps are also given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    workflows = {"steps.yml": yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})}
    for path in (*ROOT.glob("examples/github/*.yml"), *ROOT.glob(".github/workflows/*.yml")):
        workflows[path.name] = re.sub(r"YOUR-ORG/downwind@\S+", "./", path.read_text())
    write(tmp_path / ".github" / "workflows", workflows)
    write(tmp_path, {"action.yml": (ROOT / "action.yml").read_text()})
    git(tmp_path, "init", "--quiet")
    actionlint, shellcheck = (program(name, ROOT / ".tools/actionlint/bin") for name in ("actionlint", "shellcheck"))
    result = subprocess.run([actionlint, "-shellcheck", shellcheck], capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_no_expression_is_pasted_into_a_script():
    assert not [name for name, found in STEPS.items() if "${{" in found.get("run", "")]


def test_the_action_comments_gates_and_closes(step, github, repository):
    catalog = repository / ".downwind" / "catalog.db"
    opened = step("check", write="true", notify="true")
    assert (opened.returncode, incidents(catalog)) == (1, ["ACTIVE"])
    assert opened.outputs == {"exit-code": "1", "select": "trips", "full_refresh": ""}
    assert "Slack is not notified" in opened.stdout
    assert (step("check", write="true", closed=True).returncode, incidents(catalog)) == (0, ["RESOLVED"])
    [body] = github.bodies
    assert "is closed" in body


def test_the_action_can_build_its_catalog_first(step, github, repository):
    (repository / ".downwind" / "catalog.db").unlink()
    assert step("check", load="absent.json").outputs == {"exit-code": "2"}
    assert step("check", load=f"{consumers().save_json()}\n").outputs["exit-code"] == "1"
    assert "fare_model" in github.bodies[0]


def test_inputs_arrive_as_arguments_and_never_as_code(step, tmp_path):
    echo = write(tmp_path, {"echo": '#!/bin/sh\nprintf "%s\\n" "$@"'}) / "echo"
    echo.chmod(0o755)
    odd = "--a b; $(touch ran) *"
    result = step("check", downwind=echo, project=odd, arguments=f"--base\n {odd}\n", **{"fail-on": odd})
    expected = ["review", "--fail-on", odd, "--base", odd, "--rebuild-output", ANY, "--comment", "--", odd]
    assert result.stdout.splitlines() == expected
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


def test_a_format_among_the_arguments_is_kept(step, github, repository, tmp_path):
    step("check", check="drift", arguments="--format=sarif\n--output=x.sarif")
    assert json.loads((repository / "x.sarif").read_text())["version"] == "2.1.0"


@pytest.mark.parametrize("name", ["install", "check"])
def test_python_finds_its_library_outside_githubs_own_tool_cache(step, github, tmp_path, name):
    """This Python fails as setup-python's build does there, and otherwise exits 7."""
    script = f'#!/bin/sh\n[ "$LD_LIBRARY_PATH" = "{tmp_path}/x64/lib:/own" ] && exit 7\nexit 127'
    python = write(tmp_path, {"x64/bin/python": script}) / "x64/bin/python"
    python.chmod(0o755)
    assert step(name, python=python, downwind=python, variables={"LD_LIBRARY_PATH": "/own"}).returncode == 7


def test_a_scheduled_action_clears_a_request_that_was_closed_unheard(step, github, repository, export, tmp_path):
    step("check", write="true")
    github.state = "abandoned"
    export(github.event(tmp_path, "schedule"))
    moved = (repository / ".downwind" / "catalog.db").rename(tmp_path / "moved.db")
    assert step("check", write="true", arguments=f"--narrate\n--catalog\n{moved}").outputs == {"exit-code": "0"}
    assert incidents(moved) == ["RESOLVED"]
    assert step("check", arguments=f"--base=main\n--catalog={moved}").outputs["exit-code"] == "1"


def test_the_gitlab_jobs_comment_and_close(gitlab, repository):
    jobs = yaml.safe_load((ROOT / "examples/gitlab/downwind.yml").read_text())
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": git(repository, "rev-parse", "main"), "CHECK": "drift"}
    scripts = ["\n".join(jobs[f"downwind:{name}"]["script"]) for name in ("review", "closed", "sweep", "nightly")]
    assert [bash(script, **variables).returncode for script in scripts] == [1, 0, 0, 3]  # it has no glossary
    [body] = gitlab.bodies
    assert re.search("is closed.*fare_model", body, re.DOTALL)
