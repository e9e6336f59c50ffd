"""The comment's life on a real server, through the code for GitHub."""

import json
import os

import httpx
import pytest

from tests.support import cli
from tests.support.gitea import gitea, until
from tests.support.repos import commit, git
from tests.support.shop import incidents, trips

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="it starts a server; set CI=1")


def test_one_comment_and_one_incident_follow_a_request(repository, export, tmp_path):
    with gitea("author", "robot") as (url, tokens):

        def api(method, path, body=None):
            headers = {"Authorization": f"token {tokens['author']}"}
            reply = httpx.request(method, f"{url}/api/v1{path}", json=body, headers=headers, timeout=60)
            return reply.raise_for_status().json()

        def push():
            remote = url.replace("//", f"//author:{tokens['author']}@") + "/author/dbt.git"
            git(repository, "push", "--quiet", remote, "main", "feature")

        def job(*options):
            head = git(repository, "rev-parse", "HEAD")
            until(lambda: api("GET", request)["head"]["sha"] == head)
            (tmp_path / "event.json").write_text(json.dumps({"pull_request": api("GET", request)}))
            result = cli.run("review", "--comment", "--write", *options)
            return result.exit_code, result.stderr.splitlines()[-1].partition(" on ")[0], incidents(catalog)

        def comments():
            return [(one["user"]["login"], one["body"]) for one in api("GET", thread)]

        catalog = repository / ".downwind/catalog.db"
        request, thread = "/repos/author/dbt/pulls/1", "/repos/author/dbt/issues/1/comments"
        api("POST", "/user/repos", {"name": "dbt"})
        push()
        until(lambda: not api("GET", "/repos/author/dbt")["empty"])
        api("POST", "/repos/author/dbt/pulls", {"title": "Drop miles", "base": "main", "head": "feature"})
        export({"GITHUB_SERVER_URL": url, "GITHUB_API_URL": f"{url}/api/v1", "GITHUB_REPOSITORY": "author/dbt"})
        export({"GITHUB_TOKEN": tokens["robot"], "GITHUB_EVENT_PATH": str(tmp_path / "event.json")})

        assert job() == (1, "Commented", ["ACTIVE"])
        [(writer, first)] = comments()
        assert (writer, "fare_model" in first) == ("robot", True)
        api("POST", thread, {"body": first})
        assert job() == (1, "The comment is up to date", ["ACTIVE"])

        commit(repository, trips("id, miles, fare"))
        push()
        assert job() == (0, "Updated the comment", ["RESOLVED"])
        assert "fare_model" not in comments()[0][1]

        commit(repository, trips("id, fare"))
        push()
        assert job() == (1, "Updated the comment", ["ACTIVE"])

        api("PATCH", request, {"state": "closed"})
        assert (cli.run("findings", "sweep").exit_code, incidents(catalog)) == (0, ["RESOLVED"])
        assert job("--closed") == (0, "Marked the comment as closed", ["RESOLVED"])
        ours, copy = comments()
        assert ("is closed" in ours[1], copy) == (True, ("author", first))
