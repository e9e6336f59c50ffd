"""Real databases to put tables in: a file for SQLite and DuckDB, a fresh schema on a server for the others."""

import itertools
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine
from sqlglot import exp

from tests.support.mariadb import mariadb
from tests.support.postgres import postgres

KINDS = ("sqlite", "duckdb", "postgres", "mysql")
_TYPES = {str: "text", int: "bigint", float: "double", bool: "boolean", date: "date", datetime: "timestamp"}
_numbers = itertools.count()


@dataclass
class Database:
    """`kind` is both the platform and sqlglot's dialect. A `target` is how dbt would connect."""

    kind: str
    url: str
    schema: str = "main"
    target: dict | None = field(default=None, kw_only=True)

    def execute(self, *statements):
        with closing(self._connect()) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            connection.commit()

    def name(self, table):
        return exp.table_(table, self.schema, quoted=True).sql(self.kind)

    def reader_url(self):
        """Nothing is measured as a superuser of PostgreSQL."""
        if self.kind != "postgres":
            return self.url
        role = f"reader{next(_numbers)}"
        self.execute(f"create role {role} login in role pg_read_all_data")
        return self.url.replace("postgres@", f"{role}@")

    def create_as(self, table, query):
        self.execute(f"create table {self.name(table)} as {query}")

    def create(self, table, columns):
        """`columns` is {name: values}; the first value that is not None gives the type."""
        typed = ", ".join(f"{self._quoted(name)} {self._type(values)}" for name, values in columns.items())
        rows = ", ".join(f"({', '.join(map(self._literal, row))})" for row in zip(*columns.values(), strict=True))
        name = self.name(table)
        insert = [f"insert into {name} values {rows}"] if rows else []
        self.execute(f"drop table if exists {name}", f"create table {name} ({typed})", *insert)

    def _connect(self):
        path = self.url.partition(":///")[2]
        if self.kind == "sqlite":
            return sqlite3.connect(path)
        if self.kind == "duckdb":
            import duckdb

            return duckdb.connect(path)
        driven = self.url.replace("postgresql:", "postgresql+psycopg:").replace("mariadb:", "mysql+pymysql:")
        return create_engine(driven, poolclass=NullPool).raw_connection()

    def _quoted(self, name):
        return exp.to_identifier(name, quoted=True).sql(self.kind)

    def _type(self, values):
        first = next((value for value in values if value is not None), "")
        zoned = getattr(first, "tzinfo", None) and self.kind != "mysql"
        return exp.DataType.build("timestamptz" if zoned else _TYPES[type(first)]).sql(self.kind)

    def _literal(self, value):
        if value is None or isinstance(value, int | float):
            return "null" if value is None else str(value)
        if isinstance(value, datetime) and self.kind == "mysql" and value.tzinfo:
            value = (value - value.utcoffset()).replace(tzinfo=None)
        return "'" + str(value).replace("'", "''") + "'"


def database_file(kind="sqlite"):
    return Database(kind, f"{kind}:///{Path(f'warehouse{next(_numbers)}.{kind}').resolve()}")


@pytest.fixture(scope="session")
def postgres_url():
    with postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with mariadb() as url:
        yield url


@pytest.fixture(params=KINDS)
def database(request):
    return new_database(request)


def new_database(request):
    if request.param in ("sqlite", "duckdb"):
        return database_file(request.param)
    made = Database(request.param, request.getfixturevalue(f"{request.param}_url"), f"s{next(_numbers)}")
    made.execute(f"create schema {made.schema}")
    return made
