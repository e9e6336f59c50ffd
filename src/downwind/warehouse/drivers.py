"""From an address to a DB-API connection."""

import sqlite3
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from downwind.errors import WarehouseError
from downwind.support.extras import install_hint
from downwind.warehouse.address import Address
from downwind.warehouse.engines import Engine
from downwind.warehouse.vendors import CONNECTORS, generic
from downwind.warehouse.vendors.generic import Connect, DriverConnection


def connector(address: Address, engine: Engine, seconds: int) -> Connect:
    """Load the driver, and return a function that opens one connection."""
    try:
        if engine.dialect == "sqlite":
            return _sqlite(_existing_file(address))
        if engine.dialect == "duckdb":
            return _duckdb(_existing_file(address))
        return _server(address, engine, seconds)
    except ImportError as error:
        raise _unloadable(address.url.drivername, engine, error) from error


def _unloadable(scheme: str, engine: Engine, error: ImportError) -> WarehouseError:
    hint = "Check the start of the URL, or install the SQLAlchemy dialect for this database."
    if not isinstance(error, ModuleNotFoundError):
        reason = str(error).partition("\n")[0].rstrip(".")
        message = f"The driver for {scheme} is installed, but cannot be loaded: {reason}."
    elif engine.extra:
        message = f"Reading {engine.dialect} needs the `{engine.extra}` extra, which is not installed."
    else:
        message = f"No driver for {scheme} is installed."
    return WarehouseError(message, install_hint(engine.extra) if engine.extra else hint)


def _existing_file(address: Address) -> Path:
    scheme = address.url.get_backend_name()
    if address.arguments:
        raise WarehouseError(f"A {scheme} file takes no `arguments`.", "Remove them. It is always opened read-only.")
    path = address.file
    if not path.is_file():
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


def _server(address: Address, engine: Engine, seconds: int) -> Connect:
    """A URL that names no driver gets the extra's. Without the extra, SQLAlchemy's own choice may be installed."""
    written = address.url
    url = written.set(drivername=engine.scheme) if engine.scheme and "+" not in written.drivername else written
    try:
        if vendor := CONNECTORS.get(url.drivername):
            return vendor(replace(address, url=url), seconds)
        return generic.connector(url, address.arguments)
    except ModuleNotFoundError:
        if url != written:
            with suppress(ImportError):
                return generic.connector(written, address.arguments)
        raise
