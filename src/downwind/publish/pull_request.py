"""The pull request that this CI job runs for, and what has become of it since the job began."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from downwind.errors import InputError
from downwind.support.environment import variable
from downwind.support.files import read_text
from downwind.support.nested import pluck, text
from downwind.support.regexes import regex

_MAX_EVENT_BYTES = 32 * 2**20  # GitHub caps a payload at 25 MB
_PULL_REF = regex(r"refs/pull/([0-9]+)/(?:merge|head)")
_NUMBER = regex(r"[0-9]{1,12}")


class PullRequest(Struct, frozen=True, kw_only=True):
    """A pull request or a merge request.

    `base` is a git revision of the branch that it would merge into. `head` is its newest commit when the job
    was started. `repository` is the one that it would merge into, which for a fork is not the author's.
    `merged` is None where the job is not told.
    """

    forge: Literal["GitHub", "GitLab"]
    server: str
    api: str
    repository: str
    number: int
    base: str | None = None
    head: str | None = None
    merged: bool | None = None

    @property
    def origin(self) -> str:
        """A lasting name, such as `github.com/acme/dbt#12`."""
        sign = "#" if self.forge == "GitHub" else "!"
        return f"{self.server.partition('://')[2]}/{self.repository}{sign}{self.number}"


def current_request() -> PullRequest | None:
    """None outside CI, and in a job that no request started."""
    return _on_github() or _on_gitlab()


def current_base() -> str | None:
    """What the change that this job runs for will be merged into."""
    request = current_request()
    return request.base if request else text(_event(), "merge_group.base_sha")


def is_queued() -> bool:
    """Whether this job checks an entry of GitHub's merge queue or GitLab's merge train."""
    return variable("GITHUB_EVENT_NAME") == "merge_group" or variable("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"


def knows_repository() -> bool:
    return bool(_github_request(0) or _gitlab_request(0))


def request_named(origin: str) -> PullRequest | None:
    """None unless it is a request of this job's repository, the only one that its token is meant for."""
    number = re.split("[#!]", origin)[-1]
    if not _NUMBER.fullmatch(number):
        return None
    request = _github_request(int(number)) or _gitlab_request(int(number))
    return request if request and request.origin == origin else None


def _github_request(number: int) -> PullRequest | None:
    if not (repository := variable("GITHUB_REPOSITORY")):
        return None
    server = (variable("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
    usual_api = "https://api.github.com" if server == "https://github.com" else f"{server}/api/v3"
    api = variable("GITHUB_API_URL") or usual_api
    return PullRequest(forge="GitHub", server=server, api=api, repository=repository, number=number)


def _gitlab_request(number: int) -> PullRequest | None:
    if not (repository := variable("CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH")):
        return None
    server = (variable("CI_SERVER_URL") or "https://gitlab.com").rstrip("/")
    api = variable("CI_API_V4_URL") or f"{server}/api/v4"
    return PullRequest(forge="GitLab", server=server, api=api, repository=repository, number=number)


def _on_github() -> PullRequest | None:
    event = _event()
    in_ref = _PULL_REF.fullmatch(variable("GITHUB_REF") or "")
    number = str(next(iter(pluck(event, "pull_request.number")), in_ref[1] if in_ref else ""))
    if not (_NUMBER.fullmatch(number) and (request := _github_request(int(number)))):
        return None
    branch = variable("GITHUB_BASE_REF") or text(event, "pull_request.base.ref")
    return replace(
        request,
        # Not the event's `base.sha`: that can be older than the base of the merge commit that is checked out,
        # and other people's changes would be reviewed as the author's.
        base=f"origin/{branch}" if branch else None,
        head=text(event, "pull_request.head.sha"),
        merged=True in pluck(event, "pull_request.merged"),
    )


def _event() -> Any:
    path = variable("GITHUB_EVENT_PATH")
    if not path or not Path(path).is_file():  # a container may be given the variable without the file
        return {}
    try:
        return json.loads(read_text(Path(path), _MAX_EVENT_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON.", "GITHUB_EVENT_PATH must name the event of this job.") from error


def _on_gitlab() -> PullRequest | None:
    number = variable("CI_MERGE_REQUEST_IID") or ""
    if not (_NUMBER.fullmatch(number) and (request := _gitlab_request(int(number)))):
        return None
    return replace(
        request,
        # The two branch commits are set only where the job runs on the merged result, which holds the target's tip.
        base=variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        head=variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA"),
    )
