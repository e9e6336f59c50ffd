"""The settings and the CI job for a repository, and what is left for a person to do."""

import json
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from downwind.cli.scaffold.gitlab import GITLAB_FILE, MAIN_FILE, GitLabPipeline
from downwind.cli.scaffold.survey import ANY_REPOSITORY, RepositorySurvey
from downwind.config import CONFIG_NAME
from downwind.measure.models.saved import proposal
from downwind.sql.parse.platforms import platform_of
from downwind.support.words import listing

GITHUB_FILE = ".github/workflows/downwind.yml"

# The catalog is loaded from the base, since it must describe the tables as they are before the change.
_BASE = PurePosixPath(".downwind/base")

_OPT_IN = "# Loading a saved model runs code from it. If you trust this file, uncomment the line to get a verdict."

_GITHUB_EVENTS = """\
name: downwind
on:
  pull_request:
    types: [opened, synchronize, reopened, closed]
  merge_group:"""

_GITHUB_SCHEDULE = """\
  schedule: # clears the findings of requests that were closed with a conflict
    - cron: "43 4 * * *\""""

_GITHUB_JOB = """\
permissions:
  contents: read
  pull-requests: write
concurrency: downwind-${{ github.event.pull_request.number || github.ref }}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0"""

_GITLAB_WORKFLOW = """\
# GitLab's "Pipelines must succeed" looks only at a request's own pipeline, once it has one. These rules put your
# jobs that have no rules into it, beside downwind's. A `workflow` in .gitlab-ci.yml takes their place.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - when: always
"""

_GITLAB_JOB = """\
downwind:review:
  stage: {stage}
  image: python:3.15
  needs: []
  inherit:
    default: [tags]
  variables:
    GIT_DEPTH: "0"
    DOWNWIND_SOURCE: {source}
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script: # a shell runner has no image, and its Python may hold another sqlglot
    - own=$(mktemp -d) && python3 -I -m venv "$own" && export PATH="$own/bin:$PATH"
  script:"""


def settings(found: RepositorySurvey) -> str:
    dialect = f"dialect = {_quoted(found.platform or found.dialect or 'postgres')}"
    by_url = f'{found.platform or platform_of(found.dialect or "postgres")} = "${{WAREHOUSE_URL}}"'
    warehouse = "[warehouses]", found.warehouse.line if found.warehouse else by_url
    return _text(
        "# The lowest severity that fails a run: low, medium, high, critical or never.",
        'fail_on = "high"',
        "",
        "[review]",
        f"project = {_quoted(found.project)}",
        dialect if found.platform else f"# {dialect}  # a guess; set it, since no dbt profile says",
        "",
        '# For `freshness` and `review --measure`: a URL, with ${NAME} from the environment, or "dbt:TARGET".',
        *(line if found.warehouse and found.warehouse.is_ready else f"# {line}" for line in warehouse),
        *(line for heading, predict in _saved_models(found) for line in ("", _OPT_IN, heading, f"# {predict}")),
        "",
        "# What no catalog knows of a model. `downwind doctor` prints these lines for each that needs them.",
        "# [models.NAME]",
        '# training_tables = ["SCHEMA.TABLE"]',
        '# serving_tables = ["SCHEMA.TABLE"]',
        "# deployed = true",
    )


def github_workflow(found: RepositorySurvey, action: str) -> str:
    lines = [_GITHUB_EVENTS, *([_GITHUB_SCHEDULE] if found.uses_datahub else []), _GITHUB_JOB]
    if _builds_catalog(found):
        lines += [
            "      - uses: actions/checkout@v6",
            "        with:",
            "          ref: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}",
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


def gitlab_job(found: RepositorySurvey, action: str) -> str:
    extras = "[datahub]" if found.uses_datahub else ""
    commands = [f'pip install --quiet "downwind{extras} @ $DOWNWIND_SOURCE"']
    if _builds_catalog(found):
        commands += [
            f'git worktree add --force --detach {_BASE} "$CI_MERGE_REQUEST_DIFF_BASE_SHA"',
            """test -n "$MLFLOW_TRACKING_URI" || echo "MLflow's models are not checked, as its URI is empty.\"""",
            f"downwind catalog load --dbt {shlex.quote(str(_BASE / found.project))} "
            '${MLFLOW_TRACKING_URI:+--mlflow "$MLFLOW_TRACKING_URI"}',
        ]
    commands.append("downwind review --comment")
    # In the file, since a fork's pipeline has none of the project's variables.
    path, _, revision = action.partition("@")
    source = f"git+https://{'HOST' if path == ANY_REPOSITORY else 'github.com'}/{path}.git@{revision}"
    job = _GITLAB_JOB.format(stage=_quoted(found.pipeline.stage), source=source)
    workflow = [] if found.pipeline.has_workflow else [_GITLAB_WORKFLOW]
    return _text(*workflow, job, *(f"    - {_yaml(command)}" for command in commands))


def next_steps(found: RepositorySurvey, ci: str, action: str) -> Iterator[str]:
    if ci == "github" and action.startswith(ANY_REPOSITORY):
        yield f"In {GITHUB_FILE}, replace YOUR-ORG with the owner of your copy of downwind."
    if ci == "gitlab":
        yield from _gitlab_steps(found.pipeline, action)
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
    if _saved_models(found):
        if not (found.warehouse and found.warehouse.is_ready):
            yield f"Name your warehouse{'' if found.platform else ' and its dialect'} in {CONFIG_NAME}."
        yield "For a verdict on a saved model, uncomment its `predict`, and run: downwind review --base main --measure"
    yield "See what the check would have stopped in your last commits: downwind replay"
    yield "See what is covered: downwind doctor"


def _gitlab_steps(pipeline: GitLabPipeline, action: str) -> Iterator[str]:
    if action.startswith(ANY_REPOSITORY):
        yield f"In {GITLAB_FILE}, replace HOST and YOUR-ORG with where your copy of downwind is."
    yield f"Make {GITLAB_FILE} the first `include` of {MAIN_FILE}."
    if not pipeline.has_workflow:
        yield "Its `workflow` runs your jobs that have no rules in each request's pipeline too, so they still gate it."
    if not pipeline.runs_for_requests:
        yield 'Add `- if: $CI_PIPELINE_SOURCE == "merge_request_event"` to your `workflow: rules`, or it never runs.'
    if pipeline.left_out:
        yield f"Let {listing(pipeline.left_out)} run in merge request pipelines, or they will no longer gate a merge."
    if not pipeline.is_whole:
        yield (
            f"Not all of your pipeline could be read. Check that it has the stage {pipeline.stage}, "
            "and that the jobs that gate a merge run in merge request pipelines."
        )
    yield "Set GITLAB_TOKEN in CI. Every variable must be not protected, or no request gets it; mask the secret ones."


def _saved_models(found: RepositorySurvey) -> list[tuple[str, str]]:
    linked = (model for model in found.models if model.reads)
    return [lines for model in linked if (lines := proposal(model.name, model, found.root, found.root))]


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
