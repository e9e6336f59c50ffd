import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
import sqlglot
from sqlalchemy.dialects import registry

from downwind.errors import WarehouseError
from downwind.warehouse import Warehouses
from downwind.warehouse.address import read_url
from downwind.warehouse.vendors import CONNECTORS

ENDLESS = "select count(*) from {0} a, {0} b, {0} c, {0} d, {0} e where a.n + b.n + c.n + d.n + e.n = a.n * e.n"


@pytest.fixture
def connect():
    opened = []

    def connect(url, seconds=30):
        opened.append(Warehouses({"w": url}, timeout=timedelta(seconds=seconds)))
        return opened[-1].get("w")

    yield connect
    for warehouses in opened:
        warehouses.close()


def test_queries_run_from_many_threads(database, connect):
    database.create("t", {"n": [1, 2, 3]})
    warehouse = connect(database.url)
    query = sqlglot.select("sum(n) as total").from_(warehouse.table(f"{database.schema}.t"))
    with ThreadPoolExecutor(4) as pool:
        assert [result[:2] for result in pool.map(warehouse.run, [query] * 12)] == [(("total",), [(6,)])] * 12


def test_the_database_itself_refuses_a_write(database, connect, monkeypatch):
    database.create("t", {"n": [1]})
    warehouse = connect(database.url)
    monkeypatch.setattr(warehouse, "sql", lambda query: f"delete from {database.name('t')}")
    with pytest.raises(WarehouseError, match=r"(?i)read.?only"):
        warehouse.run(sqlglot.select("1"), show_values=True)


def test_a_query_that_runs_too_long_is_stopped_and_the_next_one_runs(database, connect):
    database.create("t", {"n": list(range(1000))})
    warehouse = connect(database.url, seconds=1)
    with pytest.raises(WarehouseError, match="did not answer within 1 s"):
        warehouse.run(sqlglot.parse_one(ENDLESS.format(database.name("t")), database.kind))
    warehouse.ping()


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_hangs_is_waited_for_once(scheme, connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        warehouse = connect(f"{scheme}://me@127.0.0.1:{silent.getsockname()[1]}/db", seconds=0.5)
        for _ in range(3):
            with pytest.raises(WarehouseError, match=r"cannot be reached: no answer within 0\.5 s"):
                warehouse.ping()
        silent.accept()[0].close()


def test_a_server_that_drops_in_mid_reply_fails_that_query_only(postgres_url, connect):
    warehouse = connect(postgres_url)
    dropping = "select n, n = 50000 and pg_terminate_backend(pg_backend_pid()) from generate_series(1, 90000) as n"
    with pytest.raises(WarehouseError, match="failed the query"):
        warehouse.run(sqlglot.parse_one(dropping, "postgres"))
    warehouse.ping()


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_missing_permission_is_named(database, connect):
    database.create("t", {"n": [1]})
    database.execute("create role guest login")
    warehouse = connect(database.url.replace("postgres@", "guest@"))
    with pytest.raises(WarehouseError, match="permission denied"):
        warehouse.run(sqlglot.select("n").from_(warehouse.table(f"postgres.{database.schema}.t")))


@pytest.mark.parametrize("url", ["sqlite:///absent.db", "duckdb:///absent.db", "sqlite://", "duckdb:///:memory:"])
def test_a_missing_file_is_not_created(url, connect):
    with pytest.raises(WarehouseError, match="no database file"):
        connect(url).ping()
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_file_that_is_no_database_is_left_as_it_was(kind, connect):
    Path("notes.db").write_text("not a database " * 500)
    with pytest.raises(WarehouseError):
        connect(f"{kind}:///notes.db").ping()
    assert Path("notes.db").read_text() == "not a database " * 500


def test_a_missing_driver_names_its_extra(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    with pytest.raises(WarehouseError, match=r"\.\[mysql\]"):
        connect("mysql:///db").ping()
    with pytest.raises(WarehouseError, match="No driver for postgers"):
        connect("postgers:///db").ping()


def test_secrets_come_from_the_environment_whatever_they_hold(monkeypatch):
    monkeypatch.setenv("SECRET", "p@ss/w:rd#%41")
    monkeypatch.setenv("WHOLE", "postgresql://me:pw@host/db")
    assert read_url("postgresql://me:${SECRET}@host/db", "w").password == "p@ss/w:rd#%41"
    assert read_url("${WHOLE}", "w").host == "host"
    with pytest.raises(WarehouseError, match=r"needs \$UNSET"):
        read_url("postgresql://me:${UNSET}@host/db", "w")


def test_a_url_that_cannot_be_read_is_not_echoed():
    with pytest.raises(WarehouseError) as raised:
        read_url("postgresql://me:hunter2/db", "w")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("text", ["1 = 1; drop table t", "a >", "delete from t", "a) or (b", ""])
def test_a_filter_is_one_expression(text, connect):
    with pytest.raises(WarehouseError, match="not one SQL expression"):
        connect("sqlite://").expression(text)


@pytest.mark.parametrize("sql", ["delete from t", "with gone as (delete from t returning *) select * from gone"])
def test_only_reading_queries_are_sent(sql, connect):
    with pytest.raises(WarehouseError, match="Only a query that reads"):
        connect("sqlite://").run(sqlglot.parse_one(sql, "postgres"))


def test_closing_releases_a_thread_that_waits_on_a_silent_server(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        warehouse = connect(f"mysql://me@127.0.0.1:{silent.getsockname()[1]}/db", seconds=3600)
        waiting = pool.submit(warehouse.ping)
        with silent.accept()[0]:
            warehouse.close()
            assert "closed" in str(waiting.exception(30))


@pytest.mark.parametrize("password", ["x@hunter2", "x@y/hunter2"])
def test_a_password_with_an_at_sign_is_not_taken_for_the_host(password):
    with pytest.raises(WarehouseError, match="has an @") as raised:
        read_url(f"postgresql://me:{password}@host/db", "w")
    assert "hunter2" not in str(raised.value)


def test_a_variable_in_the_query_keeps_its_characters(monkeypatch):
    monkeypatch.setenv("KEY", "ab+/c==&d")
    monkeypatch.setenv("ESCAPED", "a%2Bb")
    monkeypatch.setenv("OPTIONS", "x=1&y=2")
    url = read_url("snowflake://me@acme?private_key=${KEY}&tag=${ESCAPED}&${OPTIONS}", "w")
    assert url.query == {"private_key": "ab+/c==&d", "tag": "a+b", "x": "1", "y": "2"}


def test_a_driver_that_cannot_be_loaded_is_not_blamed_on_the_credentials(connect, monkeypatch):
    Path("old_dialect.py").write_text("import sqlalchemy\nsqlalchemy.Gone")
    monkeypatch.syspath_prepend(Path.cwd())
    registry.register("old", "old_dialect", "Dialect")
    with pytest.raises(WarehouseError, match=r"driver for old is installed, but cannot be loaded: .*Gone"):
        connect("old://me@host").ping()


@pytest.mark.parametrize(("scheme", "waited"), [("databricks", "0.3"), ("trino", "0.1")])
def test_a_warehouse_that_may_be_asleep_gets_the_whole_timeout_to_wake(scheme, waited, connect, monkeypatch):
    never = threading.Event()
    monkeypatch.setattr("downwind.warehouse.connection._SECONDS_TO_CONNECT", 0.1)
    monkeypatch.setattr("downwind.warehouse.connection.connector", lambda *_: never.wait)
    with pytest.raises(WarehouseError, match=f"no answer within {waited} s") as raised:
        connect(f"{scheme}://host", seconds=0.3).ping()
    never.set()
    assert ("raise `timeout`" in raised.value.hint) == (scheme == "databricks")


@pytest.mark.parametrize(
    ("url", "dialect"),
    [
        ("postgresql://me@shop.abc.eu-west-1.redshift.amazonaws.com:5439/dev", "redshift"),
        ("postgresql://me@shop.abc.eu-west-1.rds.amazonaws.com/dev", "postgres"),
        ("clickhousedb://host", "clickhouse"),
        ("athena://athena.eu-west-1.amazonaws.com", "athena"),
    ],
)
def test_a_url_tells_which_sql_to_write(url, dialect, connect):
    assert connect(url).dialect == dialect


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_redshifts_guards_hold_on_the_database_that_it_came_from(database, connect, monkeypatch):
    database.create("t", {"n": [1]})
    with psycopg.connect(database.url, autocommit=True) as connection:
        monkeypatch.setitem(CONNECTORS, "redshift+redshift_connector", lambda *_: lambda: connection)
        warehouse = connect("redshift://host")
        assert warehouse.run(sqlglot.select("current_setting('statement_timeout')")).rows == [("31s",)]
        monkeypatch.setattr(warehouse, "sql", lambda query: f"delete from {database.name('t')}")
        with pytest.raises(WarehouseError, match="read-only"):
            warehouse.run(sqlglot.select("1"), show_values=True)


@pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
@pytest.mark.parametrize(
    "sql",
    [
        "select cast(email as int) from {t}",
        "select (select cast(min(email) as int) from {t})",
        "with c as materialized (select cast(email as int) as n from {t}) select * from c, c as d limit 0 + 1",
        "select cast(email as int) from {t} union all select 1",
    ],
)
def test_an_error_that_may_quote_a_row_is_withheld(database, connect, sql):
    database.create("t", {"email": ["a@made-up.example"]})
    warehouse, query = connect(database.url), sqlglot.parse_one(sql.format(t=database.name("t")), database.kind)
    with pytest.raises(WarehouseError, match="may quote a row") as withheld:
        warehouse.run(query)
    assert "made-up" not in "".join(traceback.format_exception(withheld.value))
    with pytest.raises(WarehouseError, match="made-up"):
        warehouse.run(query, show_values=True)


def test_an_error_about_the_sql_is_shown(database, connect):
    database.create("t", {"n": [1]})
    with pytest.raises(WarehouseError, match="absent"):
        connect(database.url).run(sqlglot.parse_one(f"select absent from {database.name('t')}", database.kind))
