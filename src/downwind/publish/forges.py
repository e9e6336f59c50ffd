"""The comments of one pull request, through the REST API of GitHub or GitLab."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, NamedTuple
from urllib.parse import quote

from downwind.errors import ServiceError
from downwind.publish.pull_request import PullRequest
from downwind.support.environment import variable
from downwind.support.http import Service, StatusError
from downwind.support.nested import pluck, text

_PAGE_SIZE = 100
_MAX_PAGES = 100  # GitLab allows 5,000 comments on a request


class Comment(NamedTuple):
    id: int
    body: str
    author: str | None
    by_app: bool


class Standing(NamedTuple):
    """A request as it is now. `head` is its newest commit."""

    head: str
    merged: bool
    abandoned: bool


class Forge(ABC):
    """A subclass says how its API differs. Every method raises ServiceError when it fails."""

    token_variables: ClassVar[tuple[str, ...]]
    token_hint: ClassVar[str]
    edit_method: ClassVar[str]
    # Where the JSON of the token's user, of a comment and of the request keeps what is read from it.
    user_field: ClassVar[str]
    author_field: ClassVar[str]
    head_field: ClassVar[str]

    def __init__(self, request: PullRequest) -> None:
        token = variable(*self.token_variables)
        if not token:
            raise ServiceError(f"{self.token_variables[0]} is not set.", self.token_hint)
        self._request = request
        hints = dict.fromkeys((401, 403, 404), self.token_hint)
        self._api = Service(request.forge, request.api, headers=self._headers(token), hints=hints)

    @abstractmethod
    def _headers(self, token: str) -> dict[str, str]: ...

    @abstractmethod
    def _request_path(self) -> str: ...

    @abstractmethod
    def _comments_path(self) -> str: ...

    @abstractmethod
    def _comment_path(self, comment: Comment) -> str: ...

    def ours(self, marker: str) -> list[Comment]:
        """Oldest first. Anyone can paste the marker, so the author must also be an app or the token's user."""
        marked = sorted(comment for comment in self._comments().values() if comment.body.startswith(marker))
        return [comment for comment in marked if comment.by_app or (comment.author and comment.author == self._user)]

    def standing(self) -> Standing:
        request = self._api.json("GET", self._request_path())
        head, state = text(request, self.head_field), text(request, "state")
        if not (head and state):
            raise ServiceError(f"{self._request.forge} did not answer with a request.", "Check the URL of its API.")
        # GitHub calls a merged request closed. GitLab locks one while it is being merged.
        merged = state in ("merged", "locked") or True in pluck(request, "merged")
        return Standing(head, merged, abandoned=state == "closed" and not merged)

    def post(self, body: str) -> None:
        self._api.request("POST", self._comments_path(), body={"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._api.request(self.edit_method, self._comment_path(comment), body={"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.request("DELETE", self._comment_path(comment))

    def close(self) -> None:
        self._api.close()

    @cached_property
    def _user(self) -> str | None:
        try:
            return text(self._api.json("GET", "/user"), self.user_field)
        except StatusError as error:
            if error.status == 403 and not error.rate_limited:  # the token of an app, such as a workflow's
                return None
            raise

    def _comments(self) -> dict[int, Comment]:
        # By id, since a comment that is added meanwhile can move another onto a second page.
        comments: dict[int, Comment] = {}
        for page in range(1, _MAX_PAGES + 1):
            response = self._api.request("GET", self._comments_path(), params={"per_page": _PAGE_SIZE, "page": page})
            listed = self._api.decode(response)
            comments |= {comment.id: comment for comment in self._read(listed)}
            if len(listed) < _PAGE_SIZE and "next" not in response.links and not response.headers.get("x-next-page"):
                return comments
        raise ServiceError(f"The request has more than {_PAGE_SIZE * _MAX_PAGES:,} comments.", "Open a new one.")

    def _read(self, listed: Any) -> list[Comment]:
        if not isinstance(listed, list) or not all(isinstance(c, dict) and type(c.get("id")) is int for c in listed):
            raise ServiceError(f"{self._request.forge} did not answer with comments.", "Check the URL of its API.")
        return [
            Comment(c["id"], text(c, "body") or "", text(c, self.author_field), text(c, "user.type") == "Bot")
            for c in listed
        ]


class GitHub(Forge):
    token_variables = ("GITHUB_TOKEN", "GH_TOKEN")
    token_hint = "It takes a token with `pull-requests: write`, which a fork and Dependabot never get."
    edit_method = "PATCH"
    user_field, author_field, head_field = "login", "user.login", "head.sha"

    def _headers(self, token: str) -> dict[str, str]:
        # No API version is named: each Enterprise Server has its own, and these calls are the same in all.
        return {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}

    def _request_path(self) -> str:
        return f"/repos/{self._request.repository}/pulls/{self._request.number}"

    def _comments_path(self) -> str:
        return f"/repos/{self._request.repository}/issues/{self._request.number}/comments"

    def _comment_path(self, comment: Comment) -> str:
        return f"/repos/{self._request.repository}/issues/comments/{comment.id}"


class GitLab(Forge):
    token_variables = ("GITLAB_TOKEN",)
    token_hint = (
        "It takes an access token with the `api` scope in GITLAB_TOKEN, masked and not protected. "
        "CI_JOB_TOKEN cannot write notes, and a fork's pipeline gets none of the project's variables."
    )
    edit_method = "PUT"
    user_field, author_field, head_field = "username", "author.username", "sha"

    def _headers(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    def _request_path(self) -> str:
        return f"/projects/{quote(self._request.repository, safe='')}/merge_requests/{self._request.number}"

    def _comments_path(self) -> str:
        return f"{self._request_path()}/notes"

    def _comment_path(self, comment: Comment) -> str:
        return f"{self._comments_path()}/{comment.id}"


def connect(request: PullRequest) -> Forge:
    return GitHub(request) if request.forge == "GitHub" else GitLab(request)
