"""Every engine that we can run, each started once. `make test-engines` installs them and runs these tests."""

import itertools
import socket
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import pytest
from sqlalchemy import make_url
from sqlglot import exp

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import CONNECTORS
from tests.support import emulators
from tests.support.databases import KINDS, Database, mysql_url, new_database, postgres_url  # noqa: F401
from tests.support.needs import library
from tests.support.spark import spark
from tests.support.trino import trino

OTHERS = ("trino", "databricks", "clickhouse", "bigquery", "snowflake")
_numbers = itertools.count()


@dataclass
class EngineDatabase(Database):
    """These engines want each value cast, and spell their types in their own ways."""

    connection: Any = None

    def execute(self, *statements):
        for statement in statements:
            (cursor := self.connection.cursor()).execute(statement)
            cursor.fetchmany(1)

    def name(self, table):
        return f"{self._quoted(self.schema)}.{self._quoted(table)}"

    def create_as(self, table, query):
        storage = "engine = Memory " if self.kind == "clickhouse" else ""
        self.execute(f"create table {self.name(table)} {storage}as {query}")

    def create(self, table, columns):
        places = [f"c{place + 1}" for place in range(len(columns))]
        casts = ", ".join(
            f"{self._cast(place, values)} as {self._quoted(name)}"
            for place, (name, values) in zip(places, columns.items(), strict=True)
        )
        self.create_as(table, f"select {casts} from {self._rows(columns, places)}")

    def _rows(self, columns, places):
        if self.kind in ("bigquery", "snowflake"):
            rows = [tuple(map(_text, row)) for row in zip(*columns.values(), strict=True)]
            return exp.select("*").from_(exp.values(rows, "t", places)).subquery().sql(self.kind)
        # One text for each column, since planning a long VALUES takes the others seconds.
        texts = [exp.Literal.string("|".join(map(_text, values))).sql(self.kind) for values in columns.values()]
        split, rows = _UNPACKING[self.kind]
        lists = [split.format(text) for text in texts]
        named = ", ".join(f"{each} as {place}" for each, place in zip(lists, places, strict=True))
        return rows.format(lists=", ".join(lists), places=", ".join(places), named=named)

    def _quoted(self, name):
        """Snowflake keeps in capitals a name that was not quoted."""
        return super()._quoted(name.upper() if self.kind == "snowflake" and name.islower() else name)

    def _cast(self, place, values):
        first = next((value for value in values if value is not None), "")
        kind = "zoned" if getattr(first, "tzinfo", None) else type(first)
        spelled = dict(zip(OTHERS, _TYPES[kind], strict=True))
        return f"cast(nullif({place}, 'None') as {spelled[self.kind]})"


def _text(value):
    return str(value.astimezone(UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value)


_UNPACKING = {
    "trino": ("split({}, '|')", "unnest({lists}) as t ({places})"),
    "databricks": ("split({}, '[|]')", "inline(arrays_zip({lists})) as t ({places})"),
    "clickhouse": ("splitByChar('|', {})", "system.one array join {named}"),
}
_TYPES = {
    str: ("varchar", "string", "Nullable(String)", "string", "varchar"),
    int: ("bigint", "bigint", "Nullable(Int64)", "int64", "bigint"),
    float: ("double", "double", "Nullable(Float64)", "float64", "double"),
    bool: ("boolean", "boolean", "Nullable(Bool)", "bool", "boolean"),
    date: ("date", "date", "Nullable(Date32)", "date", "date"),
    datetime: ("timestamp(6)", "timestamp_ntz", "Nullable(DateTime('UTC'))", "datetime", "timestamp_ntz"),
    "zoned": (
        "timestamp(6) with time zone",
        "timestamp",
        "Nullable(DateTime64(6, 'UTC'))",
        "timestamp",
        "timestamp_tz",
    ),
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


@pytest.fixture(scope="session")
def zetasql_url():
    with emulators.zetasql() as url:
        yield url


@pytest.fixture(scope="session")
def fakesnow_port():
    with emulators.fakesnow() as port:
        yield port


@pytest.fixture(params=[*KINDS, *OTHERS])
def database(request):
    """Each is reached through its own driver, but Spark, which stands for Databricks."""
    if request.param in KINDS:
        return new_database(request)
    made = request.getfixturevalue(f"{request.param}_database")
    if made.kind != "bigquery":
        made.execute(f"create {'database' if made.kind == 'clickhouse' else 'schema'} {made.schema}")
    return made


@pytest.fixture
def schema():
    return f"s{next(_numbers)}"


@pytest.fixture
def trino_database(trino_port, schema):
    connection = library("trino").dbapi.connect("127.0.0.1", trino_port, "test", catalog="memory", timezone="UTC")
    target = {"host": "127.0.0.1", "port": trino_port, "user": "test", "database": "memory"}
    return EngineDatabase("trino", f"trino://test@127.0.0.1:{trino_port}/memory", schema, connection, target=target)


@pytest.fixture
def databricks_database(spark_connection, schema, monkeypatch):
    monkeypatch.setitem(CONNECTORS, "databricks", lambda *_: spark_connection.cursor)
    target = {"catalog": "spark_catalog", "host": "127.0.0.1", "http_path": "/", "token": "unused"}
    return EngineDatabase("databricks", "databricks://", schema, spark_connection, target=target)


@pytest.fixture
def clickhouse_database(clickhouse_connection, schema):
    return EngineDatabase("clickhouse", "clickhouse://?interface=chdb", schema, clickhouse_connection)


@pytest.fixture
def bigquery_database(zetasql_url, schema):
    url = f"bigquery://shop?token=unused&api_endpoint={zetasql_url}"
    connection = CONNECTORS["bigquery"](Address(make_url(url)), 60)()
    target = {"method": "oauth-secrets", "token": "unused", "project": "shop", "api_endpoint": zetasql_url}
    return EngineDatabase("bigquery", url, schema, connection, target=target)


@pytest.fixture
def snowflake_database(fakesnow_port, schema, monkeypatch):
    """A URL cannot name a host, so the driver is told it."""
    driver = library("snowflake.connector")
    server = {"host": "127.0.0.1", "port": fakesnow_port, "protocol": "http"}
    quiet = {"session_parameters": {"CLIENT_TELEMETRY_ENABLED": False}, "platform_detection_timeout_seconds": 0.0}
    connect = driver.connect
    monkeypatch.setattr(driver, "connect", lambda **given: connect(**given | server))
    target = {"account": "acme", "user": "ci", "password": "unused", "database": "shop"}
    with driver.connect(**target, **quiet) as connection:
        yield EngineDatabase("snowflake", "snowflake://ci:unused@acme/shop", schema, connection, target=target | server)
