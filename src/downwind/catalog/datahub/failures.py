"""Every way that a request to DataHub fails, in words, and whether another try could help."""

import re
from typing import TYPE_CHECKING, Any

from downwind.errors import CatalogError
from downwind.support.nested import pluck, text, texts
from downwind.support.retry import retry_after
from downwind.support.secrets import redact

if TYPE_CHECKING:
    from requests import Response

_LONGEST_DETAIL = 300
_RIGHT_URL = "Give the URL of the metadata service, such as http://localhost:8080 or http://localhost:9002/api/gms."
_TRY_LATER = "Check the server's health and its log, and run the command again."
_FIXES = {
    401: "Set DATAHUB_GMS_TOKEN to a valid token, and DATAHUB_GMS_URL to this server.",
    403: "Give the token's user the privileges that docs/connections.md lists. For writing, run its `createPolicy`.",
    404: _RIGHT_URL,
    405: _RIGHT_URL,
    429: "Run the command again when the server is less busy.",
}
_PASSING_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class RequestError(CatalogError):
    """`detail` is the server's own explanation. A `passing` failure may be gone after `wait` seconds."""

    def __init__(
        self, message: str, hint: str, *, status: int = 0, detail: str = "", passing: bool = False, wait: float = 0
    ) -> None:
        super().__init__(redact(f"{message}: {_brief(detail)}." if detail else f"{message}."), hint)
        self.status = status
        self.detail = detail
        self.passing = passing
        self.wait = wait


class GraphQLError(RequestError):
    """The server took a query, and answered with errors."""


class InvalidQueryError(GraphQLError):
    """The query names something that this server's schema lacks."""


def check_reply(server: str, reply: "Response") -> None:
    """Raise for any reply but a successful one in JSON. The client would take a sign-in page for a stored write."""
    status = reply.status_code
    is_json = "json" in reply.headers.get("Content-Type", "")
    if 300 <= status < 400:
        target = reply.headers.get("Location", "").partition("?")[0]
        raise RequestError(f"{server} redirects to another address", _RIGHT_URL, detail=target)
    if status >= 400:
        raise RequestError(
            f"{server} answered {status} {reply.reason or ''}".strip(),
            _FIXES.get(status, _TRY_LATER),
            status=status,
            detail=_explanation(reply) if is_json else "",
            passing=status in _PASSING_STATUSES,
            wait=retry_after(reply.headers.get("Retry-After", "")) or 0,
        )
    if reply.content and not is_json:
        raise RequestError(f"{server} answered with a web page instead of data", _RIGHT_URL, passing=True)


def explain(server: str, error: Exception) -> RequestError | None:
    """Reword what the client raised. None for anything that is not the failure of a request."""
    import msgspec
    from datahub.configuration.common import ConfigurationError, GraphError, OperationalError
    from requests import JSONDecodeError

    match error:
        case RequestError():
            return error
        case OperationalError(__cause__=Exception() as cause):
            return explain(server, cause)
        case ConfigurationError():
            return RequestError(f"{server} is not DataHub's metadata service", _RIGHT_URL)
        case GraphError():
            return _failed_query(server, error.args[0])
        # The client indexes into replies without looking, so the wrong shape surfaces as one of the last three.
        case JSONDecodeError() | msgspec.ValidationError() | AttributeError() | KeyError() | TypeError():
            return RequestError(f"{server} sent a reply that is not DataHub's", _RIGHT_URL, passing=True)
        case OSError():
            return _failed_connection(server, error)
    return None


def _failed_query(server: str, errors: Any) -> RequestError:
    is_forbidden = 403 in pluck(errors, "extensions.code")
    is_invalid = "ValidationError" in texts(errors, "extensions.classification")
    return (InvalidQueryError if is_invalid else GraphQLError)(
        f"{server} could not answer a query",
        _FIXES[403] if is_forbidden else _TRY_LATER,
        detail=text(errors, "message") or "it gave no reason",
        passing=not (is_invalid or is_forbidden),
    )


def _failed_connection(server: str, error: OSError) -> RequestError:
    from requests import exceptions

    root: BaseException = error
    while deeper := root.__cause__ or root.__context__:
        root = deeper
    detail = getattr(root, "strerror", None) or str(root)
    if isinstance(root, TimeoutError):
        return RequestError(f"{server} did not answer in time", _TRY_LATER, passing=True)
    if isinstance(error, exceptions.SSLError):
        fix = "Check the URL's scheme. For a private certificate, set REQUESTS_CA_BUNDLE to its authority's file."
        return RequestError(f"Cannot connect securely to {server}", fix, detail=detail)
    if isinstance(error, exceptions.ChunkedEncodingError):
        return RequestError(f"{server} dropped the connection half-way through a reply", _TRY_LATER, passing=True)
    fix = "Check the URL, the network and that the server is running."
    passing = isinstance(error, exceptions.ConnectionError)
    return RequestError(f"Cannot reach {server}", fix, detail=detail, passing=passing)


def _explanation(reply: "Response") -> str:
    try:
        body = reply.json()
    except ValueError:
        return ""
    return ": ".join(texts(body, "error") + texts(body, "message"))


def _brief(detail: str) -> str:
    line = re.sub(r"\s+", " ", redact(detail)).strip(" .")
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:_LONGEST_DETAIL]}.."
