"""Trino. Its driver fails a whole query on one date that Python cannot hold, so values are converted here."""

import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import generic
from downwind.warehouse.vendors.generic import Connect, DriverConnection

_TLS_ONLY = ("access_token", "cert", "externalAuthentication")


def connector(address: Address, seconds: int) -> Connect:
    url = address.url
    signs_in = url.password or any(name in url.query for name in _TLS_ONLY)
    # The driver would choose plain HTTP on any port but 443, and then refuse to sign in.
    scheme = {"http_scheme": "https"} if signs_in and "allow_insecure_auth" not in url.query else {}
    connect = generic.connector(url, {"timezone": "UTC", **scheme, **address.arguments, "legacy_primitive_types": True})
    return lambda: _Connection(connect())


def decimal_literal(node: exp.Expr) -> exp.Expr:
    """sqlglot reads DECIMAL '1.50' as a cast, and Trino would round that to a whole number."""
    is_bare = isinstance(node, exp.Cast) and node.to.is_type("decimal") and not node.to.expressions
    if is_bare and node.this.is_string and re.fullmatch(r"[-+]?[\d.]+", node.this.name):
        return exp.var(f"DECIMAL '{node.this.name}'")
    return node


class _Connection:
    def __init__(self, connection: DriverConnection) -> None:
        self._connection = connection
        self.close = connection.close

    def cursor(self) -> "_Cursor":
        return _Cursor(self._connection.cursor())


class _Cursor:
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    def fetchmany(self, size: int) -> list[list[Any]]:
        rows = self._cursor.fetchmany(size)
        kinds = [re.split(r"\W", column[1])[0] for column in self._cursor.description]
        return [list(map(_converted, kinds, row)) for row in rows]


def _converted(kind: str, value: Any) -> Any:
    if kind in _READERS and value is not None:
        with suppress(ValueError, LookupError):  # it stays text
            return _READERS[kind](value)
    return value


def _timestamp(text: str) -> datetime:
    day, clock, *zones = text.split(" ")
    zone = "".join(zones)
    if not zone or zone.startswith(("+", "-")):
        return datetime.fromisoformat(f"{day} {clock}{zone}")
    return datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=ZoneInfo(zone))


_READERS: dict[str, Callable[[Any], Any]] = {
    "date": date.fromisoformat,
    "decimal": Decimal,
    "double": float,
    "real": float,
    "timestamp": _timestamp,
    "varbinary": b64decode,
}
