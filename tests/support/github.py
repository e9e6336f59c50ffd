"""A stand-in for the comments of one GitHub pull request, written from GitHub's REST documentation."""

import json
import re
from contextlib import contextmanager
from itertools import count

from tests.support.http import Reply, serve

WORKFLOW_TOKEN, FORK_TOKEN, PERSONAL_TOKEN = "ghs_workflow_token", "ghs_read_only_token", "ghp_personal_token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
_USERS = {WORKFLOW_TOKEN: BOT, FORK_TOKEN: BOT, PERSONAL_TOKEN: {"login": "robot", "type": "User"}}
_FORBIDDEN = Reply({"message": "Resource not accessible by integration"}, 403)
_NOT_FOUND = Reply({"message": "Not Found"}, 404)


class GitHub:
    """`intercept(request)` may answer in its place. The API is under /api/v3, as on an Enterprise Server."""

    origin = "git.acme.test/acme/dbt#12"

    def __init__(self):
        self.comments, self.requests, self.head = [], [], "a" * 40
        self.state = "open"  # or merged, or abandoned
        self.intercept = lambda request: None
        self._ids = count(1001)

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    @property
    def writes(self):
        return [request.method for request in self.requests if request.method != "GET"]

    def add(self, body, person=None):
        user = {"login": person, "type": "User"} if person else BOT
        self.comments.append({"id": next(self._ids), "body": body, "user": user})

    def environment(self, folder, action="synchronize", head=None):
        """The variables of a job that this pull request started."""
        request = {"number": 12, "base": {"ref": "main", "sha": "b" * 40}, "head": {"sha": head or self.head}}
        request |= self._standing()
        (folder / "event.json").write_text(json.dumps({"action": action, "pull_request": request}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_BASE_REF": "main",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": "acme/dbt",
            "GITHUB_SERVER_URL": "https://git.acme.test",
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
            "GITHUB_TOKEN": WORKFLOW_TOKEN,
        }

    def event(self, folder, name, **payload):
        """The variables of a job that something other than a pull request started."""
        variables = self.environment(folder) | {"GITHUB_EVENT_NAME": name, "GITHUB_BASE_REF": ""}
        (folder / "event.json").write_text(json.dumps(payload))
        return variables

    def answer(self, request):
        self.requests.append(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if reply := self.intercept(request):
            return reply
        if token not in _USERS:
            return Reply({"message": "Bad credentials"}, 401)
        if request.method != "GET" and token == FORK_TOKEN:
            return _FORBIDDEN
        if request.method in ("POST", "PATCH") and len(request.json["body"]) > 65_536:
            return Reply({"message": "Validation Failed"}, 422)
        return self._route(request, _USERS[token])

    def _route(self, request, user):
        path = request.path.removeprefix("/api/v3")
        one = re.fullmatch(r"/repos/acme/dbt/issues/comments/(\d+)", path)
        comment = next((comment for comment in self.comments if one and comment["id"] == int(one[1])), None)
        match request.method, path:
            case "GET", "/user":
                return _FORBIDDEN if user is BOT else Reply(user)
            case "GET", "/repos/acme/dbt/pulls/12":
                return Reply({"head": {"sha": self.head}} | self._standing())
            case "GET", "/repos/acme/dbt/issues/12/comments":
                return self._page(request)
            case "POST", "/repos/acme/dbt/issues/12/comments":
                self.add(request.json["body"], None if user is BOT else user["login"])
                return Reply(self.comments[-1], 201)
            case "PATCH", _ if comment:
                comment["body"] = request.json["body"]
                return Reply(comment)
            case "DELETE", _ if comment:
                self.comments.remove(comment)
                return Reply("", 204)
        return _NOT_FOUND

    def _standing(self):
        return {"state": "open" if self.state == "open" else "closed", "merged": self.state == "merged"}

    def _page(self, request):
        page, size = int(request.query.get("page", 1)), min(100, int(request.query.get("per_page", 30)))
        following = {"Link": f'<{self.url}{request.path}?page={page + 1}&per_page={size}>; rel="next"'}
        more = len(self.comments) > page * size
        return Reply(self.comments[(page - 1) * size : page * size], headers=following if more else {})


@contextmanager
def github():
    stand_in = GitHub()
    with serve(stand_in.answer) as stand_in.url:
        yield stand_in
