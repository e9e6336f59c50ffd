"""The settings and the CI job for a repository, and what is left for a person to do."""

import json
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from downwind.cli.scaffold.survey import RepositorySurvey

GITHUB_FILE = ".github/workflows/downwind.yml"
GITLAB_FILE = ".gitlab/downwind.yml"
ANY_ACTION = "YOUR-ORG/downwind@main"

# The catalog is loaded from the base, since it must describe the tables as they are before the change.
_BASE = PurePosixPath(".downwind/base")

_GITHUB_START = """\
name: downwind
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
permissions:
  contents: read
  pull-requests: write
concurrency: downwind-${{ github.event.pull_request.number }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0"""

_GITLAB_START = """\
downwind:review:
  image: python:3.12
  needs: []
  variables:
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:"""


def settings(found: RepositorySurvey) -> str:
    dialect = f"dialect = {_quoted(found.platform or found.dialect or 'postgres')}"
    return _text(
        "# The lowest severity that fails a run: low, medium, high, critical or never.",
        'fail_on = "high"',
        "",
        "[review]",
        f"project = {_quoted(found.project)}",
        dialect if found.platform else f"# {dialect}  # a guess; set it, since no dbt profile says",
        "",
        "# For `downwind freshness`. ${NAME} is read from the environment.",
        "# [warehouses]",
        f'# {found.platform or "postgres"} = "${{WAREHOUSE_URL}}"',
        "",
        "# What no catalog knows of a model. `downwind doctor` prints these lines for each that needs them.",
        "# [models.NAME]",
        '# training_tables = ["SCHEMA.TABLE"]',
        '# serving_tables = ["SCHEMA.TABLE"]',
        "# deployed = true",
    )


def github_workflow(found: RepositorySurvey, action: str) -> str:
    lines = [_GITHUB_START]
    if _builds_catalog(found):
        lines += [
            "      - uses: actions/checkout@v6",
            "        with:",
            "          ref: ${{ github.event.pull_request.base.sha }}",
            f"          path: {_BASE}",
        ]
    lines += [f"      - uses: {action}", "        with:"]
    if found.uses_datahub:
        lines += ["          write: true", *_secrets("DATAHUB_GMS_URL", "DATAHUB_GMS_TOKEN")]
    else:
        lines.append('          extras: ""')
    if _builds_catalog(found):
        lines += [
            *(f"          # Where the job can reach its registry, add: --feast={folder}" for folder in found.feast),
            "          load: |",
            f"            --dbt={_BASE / found.project}",
            "            --mlflow=${{ vars.MLFLOW_TRACKING_URI }}",
            *_secrets("MLFLOW_TRACKING_TOKEN", "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"),
        ]
    return _text(*lines)


def gitlab_job(found: RepositorySurvey) -> str:
    extras = "[datahub]" if found.uses_datahub else ""
    commands = [f'pip install --quiet "downwind{extras} @ ${{DOWNWIND_SOURCE:?Set it to your copy of downwind}}"']
    if _builds_catalog(found):
        commands += [
            f'git worktree add --force --detach {_BASE} "$CI_MERGE_REQUEST_DIFF_BASE_SHA"',
            f'downwind catalog load --dbt {shlex.quote(str(_BASE / found.project))} --mlflow "$MLFLOW_TRACKING_URI"',
        ]
    commands.append("downwind review --comment")
    return _text(_GITLAB_START, *(f"    - {_yaml(command)}" for command in commands))


def next_steps(found: RepositorySurvey, ci: str, action: str) -> Iterator[str]:
    if ci == "github" and action == ANY_ACTION:
        yield f"In {GITHUB_FILE}, replace YOUR-ORG with the owner of your copy of downwind."
    if ci == "gitlab":
        yield f"Add `include: {GITLAB_FILE}` to .gitlab-ci.yml, and set DOWNWIND_SOURCE and GITLAB_TOKEN in CI."
    if ci != "none" and found.uses_datahub:
        yield "Set the secrets DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN in CI."
    elif ci != "none" and _builds_catalog(found):
        yield "Set the variable MLFLOW_TRACKING_URI in CI, and MLflow's credentials as secrets if it needs any."
    sources = [f"--feast {shlex.quote(folder)}" for folder in found.feast]
    if found.uses_mlflow:
        sources.append('--mlflow "$MLFLOW_TRACKING_URI"')
    if sources:
        rest = [*sources, "--write"] if found.uses_datahub else sources
        yield f"Load your models: downwind catalog load --dbt {shlex.quote(found.project)} {' '.join(rest)}"
    yield "See what is covered: downwind doctor"


def _builds_catalog(found: RepositorySurvey) -> bool:
    return found.uses_mlflow and not found.uses_datahub


def _secrets(*names: str) -> list[str]:
    return ["        env:", *(f"          {name}: ${{{{ secrets.{name} }}}}" for name in names)]


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _yaml(command: str) -> str:
    return _quoted(command) if ": " in command or " #" in command else command


def _text(*lines: str) -> str:
    return "\n".join(lines) + "\n"
