"""Requests through the official client. Each is tried a few times, and has its reply checked for shape."""

import logging
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from downwind.catalog.datahub.client import official_client, service_url
from downwind.catalog.datahub.failures import InvalidQueryError, RequestError, check_reply, explain
from downwind.catalog.protocol import Json
from downwind.errors import CatalogError
from downwind.support.retry import retry
from downwind.support.secrets import redact

T = TypeVar("T")

LONGEST_PAUSE = 30.0  # seconds

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, settings: Json) -> None:
        self.location = redact(settings["server"])
        self.name = f"DataHub at {self.location}"
        self.client = official_client(settings)
        self.url = service_url(self.client)
        self.client.session.hooks["response"].append(lambda reply, **_: check_reply(self.name, reply))

    def release(self) -> tuple[int, int] | None:
        """The server's major and minor version. A build from source has none, and Cloud's is not Core's."""
        config = self.persist(lambda: self.client.server_config)
        version = self.persist(lambda: None if config.is_datahub_cloud else config.service_version)
        numbers = re.match(r"v?(\d+)\.(\d+)", str(version))
        return (int(numbers[1]), int(numbers[2])) if numbers else None

    def get(self, path: str, parameters: Json, shape: type[T]) -> T:
        get = self.client.session.get
        return self.persist(lambda: msgspec.convert(get(self.url + path, params=parameters).json(), shape))

    def post(self, path: str, body: Any, decode: Callable[[object], T]) -> T:
        return self.persist(lambda: decode(self.client.session.post(self.url + path, json=body).json()))

    def query(self, query: str, variables: Json, shape: type[T]) -> T:
        run = self.client.execute_graphql
        return self.persist(lambda: msgspec.convert(run(query, variables, format_exception=False), shape))

    def has(self, field: str, selection: str = "__typename") -> bool:
        """Whether the schema has this. A skipped field is validated and not run, and needs no introspection."""
        try:
            self.query(f'query Has {{ __typename {field}(urn: "") @skip(if: true) {{ {selection} }} }}', {}, dict)
        except InvalidQueryError:
            return False
        return True

    def scroll(self, page_after: Callable[[str | None], tuple[list[T], str | None]]) -> set[T]:
        """Follow a cursor to the end. Pages may overlap, and the last may be empty and still have a cursor."""
        found: set[T] = set()
        cursor, followed = None, set()
        while True:
            items, cursor = page_after(cursor)
            found.update(items)
            if not (items and cursor):
                return found
            if cursor in followed:
                message = f"{self.name} sends the same page of a list again and again."
                raise CatalogError(message, "Check for a cache between downwind and the server.")
            followed.add(cursor)

    def persist(self, request: Callable[[], T], final_status: int | None = None) -> T:
        """Make a request until it succeeds or is not worth repeating, as after the `final_status`."""

        def wait_after(failure: RequestError, backoff: float) -> float | None:
            if not failure.passing or failure.status == final_status:
                return None
            log.info("%s Trying again.", failure.message)
            return min(max(backoff, failure.wait), LONGEST_PAUSE)

        return retry(lambda: self._attempt(request), RequestError, wait_after)

    def _attempt(self, request: Callable[[], T]) -> T:
        try:
            return request()
        except Exception as error:
            # Without its cause, since the client's messages quote URLs and headers.
            raise explain(self.name, error) or error from None
