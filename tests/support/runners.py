"""Runs the Action's steps and GitLab's scripts in bash, as their runners would."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.needs import ROOT, program
from tests.support.repos import write

BIN = Path(sys.executable).parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


def bash(script, **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables
    command = [program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def action_step(
    temp,
    name,
    closed=False,
    secrets="Actions",
    python=sys.executable,
    downwind=BIN / "downwind",
    variables=(),
    **inputs,
):
    """The result also has the step's `outputs`."""
    context = {f"inputs.{key}": inputs.get(key, spec["default"]) for key, spec in ACTION["inputs"].items()} | {
        "inputs.token": os.environ.get("GITHUB_TOKEN", ""),
        "steps.python.outputs.python-path": str(python),
        "steps.install.outputs.program": str(downwind),
        "github.event.pull_request.state == 'closed'": str(closed).lower(),
        "github.secret_source": secrets,
    }
    own = {key: context[value.strip("${} ")] for key, value in STEPS[name]["env"].items()}
    outputs = write(temp, {"outputs": ""}) / "outputs"
    runner = {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_OUTPUT": str(outputs), "RUNNER_TEMP": str(temp)}
    result = bash(STEPS[name]["run"], RUNNER_OS="Linux", **runner, **own, **dict(variables))
    result.outputs = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
    return result
