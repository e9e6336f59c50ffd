import logging
import socket
import time
from contextlib import closing, contextmanager, suppress
from email.utils import formatdate
from threading import Thread

import pytest

from downwind.errors import ServiceError
from downwind.support.http import Service, StatusError
from tests.support.http import Reply, serve

OK = Reply({"fine": True})


@contextmanager
def answering(*replies, **options):
    """A service that gives these replies in turn, and the requests that it got."""
    requests = []

    def answer(request):
        requests.append(request)
        return replies[min(len(requests), len(replies)) - 1]

    with serve(answer) as url, closing(Service("Acme", url, **options)) as service:
        yield service, requests


@pytest.mark.parametrize("failure", [Reply("", 502), Reply({"long": "x" * 99}, cut=True), Reply("", 429)])
def test_a_read_is_tried_again_after_a_passing_failure(failure, waits):
    with answering(failure, failure, OK) as (service, _):
        assert service.json("GET", "/things") == {"fine": True}
    assert waits == [0.5, 1.0]


def test_attempts_are_bounded(waits):
    with answering(Reply("", 503)) as (service, requests), pytest.raises(StatusError, match="503: Service Unavail"):
        service.request("GET")
    assert len(requests) == 3


@pytest.mark.parametrize(("repeatable", "sent"), [(False, 1), (True, 3)])
@pytest.mark.parametrize("failure", [Reply("", 502), Reply({"long": "x" * 99}, cut=True)])
def test_a_post_that_may_have_arrived_is_not_sent_twice(failure, repeatable, sent, waits):
    with answering(failure) as (service, requests), pytest.raises(ServiceError):
        service.request("POST", body={}, repeatable=repeatable)
    assert len(requests) == sent


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (lambda: Reply("", 429, {"Retry-After": 7}), 7),
        (lambda: Reply("", 429, {"Retry-After": formatdate(time.time() + 80, usegmt=True)}), 80),
        (lambda: Reply("", 403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 40}), 40),
        (lambda: Reply({"message": "You have exceeded a secondary rate limit."}, 403), 60),
        (lambda: Reply("", 429, {"Retry-After": "soon"}), 0.5),
    ],
)
def test_a_rate_limit_is_waited_out(limit, seconds, waits):
    with answering(limit(), OK) as (service, _):
        service.request("POST", body={})
    assert waits == [pytest.approx(seconds, rel=0.25)]


def test_a_wait_of_an_hour_is_refused(waits):
    with answering(Reply("", 429, {"Retry-After": 3600})) as (service, _), pytest.raises(StatusError, match="rate lim"):
        service.request("GET")
    assert waits == []


def test_a_redirect_is_not_followed():
    moved = Reply("", 301, {"Location": "/elsewhere"})
    with answering(moved) as (service, requests), pytest.raises(StatusError, match="redirects"):
        service.request("POST", body={})
    assert len(requests) == 1


def test_a_refusal_gives_its_reason_and_fix_without_the_token(monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "hunter2hunter2")
    refusal = Reply({"message": "hunter2hunter2 has\nexpired."}, 401)
    with answering(refusal, hints={401: "Renew it."}) as (service, _), pytest.raises(StatusError) as raised:
        service.request("GET")
    assert str(raised.value).endswith("answered 401: *** has expired. Renew it.")


def test_a_sign_in_page_is_not_taken_for_an_answer():
    with answering(Reply("<html>Sign in</html>")) as (service, _), pytest.raises(ServiceError, match="JSON"):
        service.json("GET")


def test_a_silent_service_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        service = Service("Acme", f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)
        with closing(service), pytest.raises(ServiceError, match="in time"):
            service.request("POST")


@pytest.mark.parametrize("url", ["", "acme.test/hook", "ftp://acme.test", "http://", "http://acme.test:port"])
def test_what_is_no_url_is_refused(url):
    with pytest.raises(ServiceError, match="not a URL"):
        Service("Acme", url)


@pytest.mark.parametrize("token", ["two\nlines", "“quoted”"])
def test_a_mangled_token_is_refused_without_showing_it(token):
    with pytest.raises(ServiceError, match="Copy it again") as raised:
        Service("Acme", "https://acme.test", headers={"Authorization": token})
    assert token not in str(raised.value)


def test_the_log_of_httpx_shows_no_secret(caplog, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "hunter2hunter2")
    with caplog.at_level(logging.INFO, "httpx"), answering(OK) as (service, _):
        service.request("GET", "/hunter2hunter2")
    assert "/***" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n"])
def test_the_timeout_bounds_a_reply_that_trickles(start):
    def trickle(server):
        with server.accept()[0] as client, suppress(OSError):
            client.sendall(start)
            for _ in range(100):
                time.sleep(0.05)
                client.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as server:
        Thread(target=trickle, args=[server], daemon=True).start()
        service = Service("it", f"http://127.0.0.1:{server.getsockname()[1]}", timeout=0.3)
        with closing(service), pytest.raises(ServiceError, match="did not answer in time"):
            service.request("POST")
