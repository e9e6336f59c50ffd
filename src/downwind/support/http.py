"""The one way that downwind calls an HTTP service: with a timeout, a few retries, and errors that hide secrets."""

import logging
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx

from downwind.errors import ServiceError
from downwind.support.nested import text
from downwind.support.retry import retry, retry_after
from downwind.support.secrets import redact
from downwind.support.threads import started

_LONGEST_WAIT = 90.0  # seconds; a service that asks for more is not waited for
_UNSTATED_WAIT = 60.0  # what GitHub asks of a client that it limits without naming a time
_TRANSIENT = frozenset({408, 500, 502, 503, 504})
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_GRACE = 0.25  # seconds, so that httpx can first say that it never connected, and a POST can be sent again
_LONGEST_QUOTE = 200


class StatusError(ServiceError):
    """The service answered, and not with success. `detail` is the reason that it gave."""

    def __init__(self, message: str, hint: str, status: int, detail: str, rate_limited: bool) -> None:
        super().__init__(message, hint)
        self.status = status
        self.detail = detail
        self.rate_limited = rate_limited


class Service:
    """A connection to one service; use it with `contextlib.closing`.

    `name` is what errors call it. `hints` gives the fix for an HTTP status. Redirects are not followed, since
    they would turn a write into a read, or carry a token to another host. `timeout` bounds each whole reply.
    """

    def __init__(
        self,
        name: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        hints: Mapping[int, str] | None = None,
        verify: ssl.SSLContext | bool = True,
        timeout: float = 30.0,
        attempts: int = 3,
    ) -> None:
        self._name, self._url, self._hints, self._attempts = name, url.strip(), hints or {}, attempts
        self._timeout = timeout
        sent = {"User-Agent": "downwind", **(headers or {})}
        if not all(value.isascii() and value.isprintable() for value in sent.values()):
            raise ServiceError(f"The token for {name} holds a character that no token has.", "Copy it again.")
        self._host = _host(name, self._url)
        logging.getLogger("httpx").addFilter(_redact_log)
        try:
            self._client = httpx.Client(headers=sent, verify=verify, timeout=timeout)
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            hint = "Check the proxy and certificate variables, such as HTTPS_PROXY and SSL_CERT_FILE."
            raise ServiceError(redact(f"Cannot set up a connection to {name}: {error}."), hint) from None

    def close(self) -> None:
        self._client.close()

    def json(self, method: str, path: str = "", **options: Any) -> Any:
        """`request`, for the JSON that it answers."""
        return self.decode(self.request(method, path, **options))

    def decode(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except (ValueError, RecursionError):
            message = f"{self._name} at {self._host} did not answer with JSON."
            raise ServiceError(message, "Check the URL; a proxy or a sign-in page may be in the way.") from None

    def request(
        self,
        method: str,
        path: str = "",
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        repeatable: bool = False,
    ) -> httpx.Response:
        """A successful response, else ServiceError.

        A POST that may have arrived is sent again only if it is `repeatable`, as a search is.
        """
        repeatable = repeatable or method != "POST"
        url = self._url.rstrip("/") + path if path else self._url

        def attempt() -> httpx.Response:
            try:
                response = self._whole_reply(self._client.build_request(method, url, params=params, json=body))
            except httpx.RequestError as error:
                raise _Failure(self._unreachable(error), error) from None
            if not response.is_success:
                raise _Failure(self._refusal(response), response)
            return response

        try:
            return retry(attempt, _Failure, lambda failure, backoff: failure.wait(backoff, repeatable), self._attempts)
        except _Failure as failure:
            raise failure.error from None

    def _whole_reply(self, request: httpx.Request) -> httpx.Response:
        """httpx limits each read, which a service that trickles never exceeds. `close` ends what is left behind."""
        try:
            return started(lambda: self._client.send(request)).result(self._timeout + _GRACE)
        except TimeoutError:
            raise httpx.ReadTimeout("", request=request) from None

    def _unreachable(self, error: httpx.RequestError) -> ServiceError:
        cause = "it did not answer in time" if isinstance(error, httpx.TimeoutException) else str(error).rstrip(".")
        message = f"Cannot reach {self._name} at {self._host}: {cause or 'the connection was lost'}."
        return ServiceError(redact(message), "Check the URL and the network.")

    def _refusal(self, response: httpx.Response) -> StatusError:
        status, detail, limited = response.status_code, _detail(response), _is_rate_limit(response)
        if limited:
            hint = "Its rate limit was reached; try again later."
        elif response.is_redirect:
            hint = "Give the URL that it redirects to."
        else:
            hint = self._hints.get(status, "Try again later." if status in _TRANSIENT else "")
        return StatusError(f"{self._name} at {self._host} answered {status}: {detail}.", hint, status, detail, limited)


class _Failure(Exception):  # noqa: N818
    """One try that failed: the error to give if it is the last, and what the service did."""

    def __init__(self, error: ServiceError, cause: httpx.RequestError | httpx.Response) -> None:
        self.error, self._cause = error, cause

    def wait(self, backoff: float, repeatable: bool) -> float | None:
        if isinstance(self._cause, httpx.RequestError):
            return backoff if repeatable or isinstance(self._cause, _NEVER_SENT) else None
        wait = _wait(self._cause, backoff, repeatable)
        return None if wait is None or wait > _LONGEST_WAIT else wait


def _host(name: str, url: str) -> str:
    """All of a URL that errors show: the rest may be a credential, as a webhook's path is."""
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.netloc.decode()
    raise ServiceError(f"The address of {name} is not a URL.", "Give one that starts with https:// or http://.")


def _redact_log(record: logging.LogRecord) -> bool:
    # httpx logs each URL, and a host program such as the DataHub Actions runner prints that log.
    record.msg, record.args = redact(record.getMessage()), ()
    return True


def _detail(response: httpx.Response) -> str:
    said: str | None = response.text
    with suppress(ValueError, RecursionError):
        answer = response.json()
        said = text(answer, "message") or text(answer, "error.message") or said
    if not said or said.lstrip().startswith("<"):
        said = response.reason_phrase
    return " ".join(redact(said).split())[:_LONGEST_QUOTE].rstrip(".") or "no reason given"


def _is_rate_limit(response: httpx.Response) -> bool:
    # GitHub answers 403 both for a limit and for a missing permission.
    return response.status_code == 429 or (
        response.status_code == 403
        and (
            "retry-after" in response.headers
            or response.headers.get("x-ratelimit-remaining") == "0"
            or "rate limit" in response.text.lower()
        )
    )


def _wait(response: httpx.Response, backoff: float, repeatable: bool) -> float | None:
    """Seconds until it is worth asking again; None if it never is."""
    stated = _stated_wait(response.headers)
    if _is_rate_limit(response):
        return stated if stated is not None else _UNSTATED_WAIT if response.status_code == 403 else backoff
    if repeatable and response.status_code in _TRANSIENT:
        return stated if stated is not None else backoff
    return None


def _stated_wait(headers: httpx.Headers) -> float | None:
    if (stated := retry_after(headers.get("retry-after", ""))) is not None:
        return stated
    if headers.get("x-ratelimit-remaining") == "0":
        with suppress(ValueError):
            return max(0.0, float(headers.get("x-ratelimit-reset", "")) - time.time())
    return None
