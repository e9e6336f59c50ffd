"""However a request fails, the run ends soon, says why, and prints no report."""

import socket

import pytest

from downwind.catalog.datahub import connect
from downwind.errors import CatalogError
from tests.support.catalogs import Builder
from tests.support.cli import run
from tests.support.datahub import datahub
from tests.support.http import Reply

PARTIAL = {
    "data": {"entities": [], "scrollAcrossEntities": None},
    "errors": [{"message": "Search timed out", "extensions": None}],
}
FAILURES = {
    "401": (Reply("<html>Unauthorized</html>", 401), "DATAHUB_GMS_TOKEN", 1),
    "403": (Reply({"error": "ana is unauthorized to READ entities."}, 403), "privileges", 1),
    "404": (Reply({"error": "No endpoint"}, 404), "URL of the metadata service", 1),
    "400 from a proxy": (Reply("<html>Plain HTTP was sent to an HTTPS port</html>", 400), "400", 1),
    "429": (Reply({"error": "Throttled"}, 429), "less busy", 4),
    "500": (Reply({"error": "Internal server error occurred"}, 500), "Internal server error", 4),
    "502 page": (Reply("<html>Bad gateway</html>", 502), "502", 4),
    "sign-in page": (Reply("<html>Sign in</html>"), "web page", 4),
    "redirect": (Reply("", 302, {"Location": "/login?state=1"}), "redirects", 1),
    "cut short": (Reply({"padding": "x" * 100}, cut=True), "half-way", 4),
    "empty": (Reply(""), "not DataHub's", 4),
    "wrong shape": (Reply([1]), "not DataHub's", 4),
}


@pytest.fixture
def stocked(hub):
    build = Builder()
    build.model("churn", [build.table("raw.orders", "id")], owner="ml")
    hub.load(build.proposals)
    return hub


def fail(hub, part, reply):
    """Fails each request that has `part` in its path or body. Returns those."""
    failed = []

    def interfere(request):
        if part in request.path or part.encode() in request.body:
            failed.append(request)
            return reply
        return None

    hub.interfere = interfere
    return failed


def assert_no_report(url, words):
    result = run("impact", "raw.orders", "--catalog", url)
    assert (result.exit_code, result.stdout) == (2, "")
    assert url in result.stderr
    assert words in " ".join(result.stderr.split())


@pytest.mark.parametrize("part", ["/config", "batchGet", "query Find", "query Edges"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failing_request_is_an_error(stocked, part, failure):
    reply, words, tries = FAILURES[failure]
    failed = fail(stocked, part, reply)
    assert_no_report(stocked.url, words)
    assert len(failed) == tries


@pytest.mark.parametrize(
    ("part", "body", "words"),
    [
        ("query Find", PARTIAL, "Search timed out"),
        ("query Find", {"data": None}, "not DataHub's"),
        ("query Edges", {"data": None}, "not DataHub's"),
    ],
)
def test_a_graphql_failure_inside_a_200_is_an_error(stocked, part, body, words):
    failed = fail(stocked, part, Reply(body))
    assert_no_report(stocked.url, words)
    assert len(failed) == 4


def test_one_unreadable_entity_is_an_error(stocked):
    stocked.unreadable = {"urn:li:dataProcessInstance:churn"}
    assert_no_report(stocked.url, "403")


def test_a_server_that_has_stopped(pauses):
    with datahub() as hub:
        pass
    assert_no_report(hub.url, "Cannot reach")
    assert pauses == [0.5, 1, 2]


def test_a_server_that_hangs(monkeypatch):
    monkeypatch.setattr("downwind.catalog.datahub.client.TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert_no_report(f"http://127.0.0.1:{silent.getsockname()[1]}", "did not answer in time")


def test_https_to_a_plain_server(hub):
    with pytest.raises(CatalogError, match="securely"):
        connect(hub.url.replace("http", "https"))


def test_the_web_interface_is_not_the_server(hub):
    fail(hub, "/config", Reply({"status": "ok", "config": {"application": "datahub-frontend"}}))
    assert_no_report(hub.url, "/api/gms")


@pytest.mark.parametrize(("asked", "waited"), [("7", 7), ("86400", 30), ("soon", 0.5)])
def test_a_passing_failure_is_waited_out_but_not_for_long(stocked, catalog, pauses, asked, waited):
    replies = [Reply({"error": "Throttled"}, 429, {"Retry-After": asked})]
    stocked.interfere = lambda request: replies.pop() if replies else None
    assert len(catalog.search("mlModel")) == 1
    assert pauses == [waited]


def test_no_secret_is_printed_even_if_the_server_repeats_it(hub):
    token = "eyJhbGciOi.very-secret-token"
    hub.interfere = lambda request: Reply({"error": f"Cannot parse {request.headers['Authorization']}"}, 500)
    result = run("impact", "orders", "--catalog", hub.url, "--verbose", env={"DATAHUB_GMS_TOKEN": token})
    assert "Cannot parse Bearer" in result.stderr
    assert token not in result.output

    hub.interfere = lambda request: Reply("Down", 503)
    result = run("impact", "orders", "--catalog", hub.url.replace("//", "//ana:hunter2@"), "--verbose")
    assert result.exit_code == 2
    assert "hunter2" not in result.output
