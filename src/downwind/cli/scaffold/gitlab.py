"""What a project's own GitLab configuration means for a job that is added to it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from downwind.errors import InputError
from downwind.support.files import read_text

MAIN_FILE = ".gitlab-ci.yml"
GITLAB_FILE = ".gitlab/downwind.yml"

_KEYWORDS = frozenset({"cache", "default", "image", "include", "services", "spec", "variables", "workflow"})
_OF_A_REQUEST = re.compile(r"merge_request_event|CI_MERGE_REQUEST_")
_DEEPEST_EXTENDS = 11  # GitLab's own limit


@dataclass(frozen=True)
class GitLabPipeline:
    """`left_out` are the jobs that run for a branch and not for its request. Unless it `is_whole`, more may exist."""

    stage: str = "test"
    has_workflow: bool = False
    runs_for_requests: bool = True
    left_out: tuple[str, ...] = ()
    is_whole: bool = True


def read_pipeline(root: Path) -> GitLabPipeline:
    if not (root / MAIN_FILE).is_file():
        return GitLabPipeline()
    files = list(_with_includes(root, root / MAIN_FILE, {root / GITLAB_FILE}))
    merged = {name: value for file in files for name, value in (file or {}).items()}
    stages = [stage for stage in _flat(merged.get("stages")) if isinstance(stage, str) and not stage.startswith(".")]
    rules = _setting(merged, merged.get("workflow"), "rules")
    jobs = {n: job for n, job in merged.items() if isinstance(job, dict) and n not in _KEYWORDS and n[:1] != "."}
    return GitLabPipeline(
        # The job starts at once in any stage, and a finding holds up those after it.
        stage="test" if "test" in stages or not stages else stages[-1],
        has_workflow=rules is not None,
        runs_for_requests=rules is None or _admit_requests(rules),
        left_out=tuple(name for name, job in jobs.items() if _is_for_branches_only(merged, job)),
        is_whole=None not in files,
    )


def _with_includes(root: Path, path: Path, seen: set[Path]) -> Iterator[dict[str, Any] | None]:
    """Each file after those that it includes, as GitLab merges them. None for one that cannot be read here."""
    if path in seen:
        return
    seen.add(path)
    file: Any = None
    with suppress(InputError, yaml.YAMLError, RecursionError):
        # This loader takes GitLab's own tags, and leaves every scalar as text.
        file = [{}, *yaml.load_all(read_text(path), yaml.BaseLoader)][-1]
    if not isinstance(file, dict):
        yield None
        return
    for included in _flat(file.get("include")):
        name = included.get("local") if isinstance(included, dict) else included
        pattern = name.lstrip("/") if isinstance(name, str) and "://" not in name and ".." not in name else ""
        matches = sorted(root.glob(re.sub(r"\*\*(?!/)", "**/*", pattern))) if re.fullmatch(r"[\w.].*", pattern) else []
        if not matches and pattern != GITLAB_FILE:
            yield None
        for match in matches:
            yield from _with_includes(root, match, seen)
    yield file


def _is_for_branches_only(merged: dict[str, Any], job: dict[str, Any]) -> bool:
    if (rules := _setting(merged, job, "rules")) is not None:
        return not _admit_requests(rules) and any(map(_is_for_any_branch, _flat(rules)))
    only = _setting(merged, job, "only")
    refs = _flat(only.get("refs") if isinstance(only, dict) else only)
    return ("branches" in refs or "pushes" in refs) and "merge_requests" not in refs


def _is_for_any_branch(rule: Any) -> bool:
    """Unlike a job that deploys from one branch, which was never part of a request's gate."""
    if not isinstance(rule, dict) or rule.get("when") == "never":
        return False
    return "if" not in rule or bool(re.search(r"""CI_COMMIT_BRANCH\s*(?:$|&&|!=)|==\s*["']push""", str(rule["if"])))


def _admit_requests(rules: Any) -> bool:
    """By the first rule that names requests or has no condition. One from a `!reference` is taken on trust."""
    for rule in _flat(rules):
        if not isinstance(rule, dict):
            return True
        condition = str(rule.get("if", ""))
        if not condition or _OF_A_REQUEST.search(condition):
            # A refusal with a further condition, as for drafts, leaves the other requests to later rules.
            if rule.get("when") != "never":
                return True
            if re.fullmatch(r"""\s*(\$CI_MERGE_REQUEST_I?ID|\$CI_PIPELINE_SOURCE\s*==\s*\S+)?\s*""", condition):
                return False
    return False


def _setting(merged: dict[str, Any], job: Any, key: str, depth: int = _DEEPEST_EXTENDS) -> Any:
    """A job's own value, else that of an anchor that it merges, else that of the last job that it extends."""
    if not isinstance(job, dict) or not depth:
        return None
    if key in job:
        return job[key]
    parents = [*_flat(job.get("<<")), *(merged.get(str(name)) for name in reversed(_flat(job.get("extends"))))]
    inherited = (_setting(merged, parent, key, depth - 1) for parent in parents)
    return next((value for value in inherited if value is not None), None)


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [member for inner in value for member in _flat(inner)]
    return [value] if value else []
