"""From a URL to a DB-API connection."""

import os
import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from downwind.errors import MissingExtraError, WarehouseError
from downwind.support.extras import needs_extra
from downwind.support.secrets import remember
from downwind.warehouse.engines import Engine

DriverConnection = Any  # DB-API has no common type
Connect = Callable[[], DriverConnection]

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def read_url(written: str, key: str) -> URL:
    """Put the environment's values for each `${NAME}`. The errors never quote the URL, which may hold a password."""

    def value(variable: re.Match[str]) -> str:
        if not os.environ.get(variable[1]):
            raise WarehouseError(f"The URL of warehouse {key} needs ${variable[1]}, which is not set.", "Export it.")
        return os.environ[variable[1]]

    def escaped(credentials: re.Match[str]) -> str:
        return _VARIABLE.sub(lambda variable: quote(value(variable), safe=""), credentials[0])

    try:
        url = make_url(_VARIABLE.sub(value, _CREDENTIALS.sub(escaped, written.strip(), count=1)))
    except (ArgumentError, ValueError):
        raise WarehouseError(
            f"The URL of warehouse {key} cannot be read.",
            "Write a SQLAlchemy URL, such as postgresql://user:${PASSWORD}@host/database or sqlite:///file.db.",
        ) from None
    remember(url.password)
    if url.password is not None and any("@" in (part or "") for part in (url.host, url.database)):
        # The rest of the password was taken for the host, and a driver's error would show it.
        raise WarehouseError(f"The password of warehouse {key} has an @.", "Write it as %40, or as ${PASSWORD}.")
    return url.set(drivername=url.drivername.lower())


def connector(url: URL, engine: Engine, folder: Path) -> Connect:
    """Load the driver, and return a function that opens one connection."""
    try:
        if engine.dialect == "sqlite":
            return _sqlite(_existing_file(url, folder))
        if engine.extra is None:
            return _server(url, engine)
        with needs_extra(engine.extra, f"Reading {engine.dialect}"):
            return _duckdb(_existing_file(url, folder)) if engine.dialect == "duckdb" else _server(url, engine)
    except MissingExtraError as error:
        raise WarehouseError(error.message, error.hint) from error
    except ImportError as error:
        raise WarehouseError(
            f"No driver for {url.drivername} is installed.",
            "Check the start of the URL, or install the SQLAlchemy dialect for this database.",
        ) from error


def _existing_file(url: URL, folder: Path) -> Path:
    path = folder / Path((url.database or "").removeprefix("file:")).expanduser()
    if not path.is_file():
        scheme = url.get_backend_name()
        raise WarehouseError(
            f"There is no database file at {path}.",
            f"Write {scheme}:///relative/path or, with four slashes, {scheme}:////absolute/path.",
        )
    return path.resolve()


def _sqlite(path: Path) -> Connect:
    def connect() -> DriverConnection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        return connection

    return connect


def _duckdb(path: Path) -> Connect:
    import duckdb

    return lambda: duckdb.connect(path, read_only=True, config={"autoinstall_known_extensions": False})


def _server(url: URL, engine: Engine) -> Connect:
    if engine.scheme and "+" not in url.drivername:
        url = url.set(drivername=engine.scheme)
    try:
        pool = create_engine(url, poolclass=NullPool)
    except NoSuchModuleError as error:
        raise ImportError(url.drivername) from error

    def connect() -> DriverConnection:
        connection = pool.raw_connection()
        if url.drivername == "postgresql+psycopg":
            _tolerate_infinity(connection.driver_connection)
        return connection

    return connect


def _tolerate_infinity(connection: DriverConnection) -> None:
    """Have psycopg hand over as text the dates that Python cannot hold, where it would fail the whole query."""
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    kinds = [connection.adapters.types[name].oid for name in ("date", "timestamp", "timestamptz")]
    strict = {oid: connection.adapters.get_loader(oid, Format.TEXT) for oid in kinds}

    class Tolerant(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._load = strict[oid](oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    for oid in kinds:
        connection.adapters.register_loader(oid, Tolerant)
