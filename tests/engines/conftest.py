"""Trino, Spark and ClickHouse, each started once. `make test-engines` installs them and runs these tests."""

import itertools
import socket
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import pytest
from sqlglot import exp

from downwind.warehouse.vendors import CONNECTORS
from tests.support.databases import Database
from tests.support.needs import library
from tests.support.spark import spark
from tests.support.trino import trino

_numbers = itertools.count()


@dataclass
class EngineDatabase(Database):
    """These engines want each value cast, and spell their types in their own ways."""

    connection: Any = None

    def execute(self, *statements):
        for statement in statements:
            (cursor := self.connection.cursor()).execute(statement)
            cursor.fetchmany(1)

    def create(self, table, columns):
        places = [f"c{place + 1}" for place in range(len(columns))]
        casts = ", ".join(
            f"{self._cast(place, values)} as {self._quoted(name)}"
            for place, (name, values) in zip(places, columns.items(), strict=True)
        )
        # One text for each column, since planning a long VALUES takes these engines seconds.
        texts = [exp.Literal.string("|".join(map(_text, values))).sql(self.kind) for values in columns.values()]
        split, rows = _UNPACKING[self.kind]
        lists = [split.format(text) for text in texts]
        named = ", ".join(f"{each} as {place}" for each, place in zip(lists, places, strict=True))
        source = rows.format(lists=", ".join(lists), places=", ".join(places), named=named)
        storage = "engine = Memory" if self.kind == "clickhouse" else ""
        self.execute(f"create table {self.name(table)} {storage} as select {casts} from {source}")

    def _cast(self, place, values):
        first = next((value for value in values if value is not None), "")
        kind = "zoned" if getattr(first, "tzinfo", None) else type(first)
        spelled = dict(zip(_UNPACKING, _TYPES[kind], strict=True))
        return f"cast(nullif({place}, 'None') as {spelled[self.kind]})"


def _text(value):
    return str(value.astimezone(UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value)


_UNPACKING = {
    "trino": ("split({}, '|')", "unnest({lists}) as t ({places})"),
    "databricks": ("split({}, '[|]')", "inline(arrays_zip({lists})) as t ({places})"),
    "clickhouse": ("splitByChar('|', {})", "system.one array join {named}"),
}
_TYPES = {
    str: ("varchar", "string", "Nullable(String)"),
    int: ("bigint", "bigint", "Nullable(Int64)"),
    float: ("double", "double", "Nullable(Float64)"),
    bool: ("boolean", "boolean", "Nullable(Bool)"),
    date: ("date", "date", "Nullable(Date32)"),
    datetime: ("timestamp(6)", "timestamp_ntz", "Nullable(DateTime('UTC'))"),
    "zoned": ("timestamp(6) with time zone", "timestamp", "Nullable(DateTime64(6, 'UTC'))"),
}


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No driver may reach a cloud, or its metadata service."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), f"{host} is not on loopback"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")


@pytest.fixture(scope="session")
def trino_port():
    library("trino")
    with trino() as port:
        yield port


@pytest.fixture(scope="session")
def spark_connection():
    with spark() as connection:
        yield connection


@pytest.fixture(scope="session")
def clickhouse_connection():
    """It keeps the data alive, which all of a process's connections to chdb share."""
    library("chdb")
    connection = library("clickhouse_connect.dbapi").connect(interface="chdb")
    yield connection
    connection.close()


@pytest.fixture(params=["trino", "spark", "clickhouse"])
def database(request, monkeypatch):
    """Trino and ClickHouse are reached through their own drivers."""
    schema = f"s{next(_numbers)}"
    if request.param == "trino":
        port = request.getfixturevalue("trino_port")
        connection = library("trino").dbapi.connect("127.0.0.1", port, "test", catalog="memory", timezone="UTC")
        made = EngineDatabase("trino", f"trino://test@127.0.0.1:{port}/memory", schema, connection)
    elif request.param == "spark":
        connection = request.getfixturevalue("spark_connection")
        monkeypatch.setitem(CONNECTORS, "databricks", lambda *_: connection.cursor)
        made = EngineDatabase("databricks", "databricks://", schema, connection)
    else:
        connection = request.getfixturevalue("clickhouse_connection")
        made = EngineDatabase("clickhouse", "clickhouse://?interface=chdb", schema, connection)
    made.execute(f"create {'database' if made.kind == 'clickhouse' else 'schema'} {schema}")
    return made
