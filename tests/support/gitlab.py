"""A stand-in for the notes of one GitLab merge request, written from GitLab's REST documentation."""

from contextlib import contextmanager
from itertools import count

from tests.support.http import Reply, serve

TOKEN, BOT = "glpat-project-token", "project_7_bot"
_REQUEST = "/api/v4/projects/acme%2Fdata%2Fdbt/merge_requests/12"
_STATES = {"open": "opened", "merged": "merged", "abandoned": "closed"}


class GitLab:
    """`intercept(request)` may answer in its place."""

    origin = "git.acme.test/acme/data/dbt!12"

    def __init__(self):
        self.comments, self.requests, self.head = [], [], "a" * 40
        self.state = "open"  # or merged, or abandoned
        self.intercept = lambda request: None
        self._ids = count(1001)

    @property
    def bodies(self):
        return [note["body"] for note in self.comments]

    @property
    def writes(self):
        return [request.method for request in self.requests if request.method != "GET"]

    def add(self, body, person=None):
        self.comments.append({"id": next(self._ids), "body": body.strip(), "author": {"username": person or BOT}})

    def environment(self, folder, head=None):
        """The variables of a merge request pipeline."""
        return {
            "CI_API_V4_URL": f"{self.url}/api/v4",
            "CI_COMMIT_SHA": head or self.head,
            "CI_JOB_TOKEN": "glcbt-job-token",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": "b" * 40,
            "CI_MERGE_REQUEST_IID": "12",
            "CI_MERGE_REQUEST_PROJECT_PATH": "acme/data/dbt",
            "CI_SERVER_URL": "https://git.acme.test",
            "GITLAB_TOKEN": TOKEN,
        }

    def answer(self, request):
        self.requests.append(request)
        if reply := self.intercept(request):
            return reply
        if request.headers.get("PRIVATE-TOKEN") != TOKEN:
            return Reply({"message": "401 Unauthorized"}, 401)
        if request.path == "/api/v4/user":
            return Reply({"username": BOT})
        if request.path == _REQUEST:
            return Reply({"sha": self.head, "state": _STATES[self.state]})
        if request.path == f"{_REQUEST}/notes":
            return self._page(request) if request.method == "GET" else self._create(request)
        return self._change(request)

    def _page(self, request):
        page, size = int(request.query.get("page", 1)), min(100, int(request.query.get("per_page", 20)))
        following = page + 1 if len(self.comments) > page * size else ""
        return Reply(self.comments[::-1][(page - 1) * size : page * size], headers={"X-Next-Page": following})

    def _create(self, request):
        self.add(request.json["body"])
        return Reply(self.comments[-1], 201)

    def _change(self, request):
        note = next((note for note in self.comments if request.path == f"{_REQUEST}/notes/{note['id']}"), None)
        if not note or request.method not in ("PUT", "DELETE"):
            return Reply({"message": "404 Not found"}, 404)
        if note["author"]["username"] != BOT:
            return Reply({"message": "403 Forbidden"}, 403)
        if request.method == "DELETE":
            self.comments.remove(note)
            return Reply("", 204)
        note["body"] = request.json["body"].strip()
        return Reply(note)


@contextmanager
def gitlab():
    stand_in = GitLab()
    with serve(stand_in.answer) as stand_in.url:
        yield stand_in
