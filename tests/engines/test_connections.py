"""Limits and values, through the real drivers of Trino and ClickHouse."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlglot

from downwind.errors import WarehouseError
from downwind.warehouse import Warehouses
from tests.support.needs import library

on_trino = pytest.mark.parametrize("database", ["trino"], indirect=True)
on_clickhouse = pytest.mark.parametrize("database", ["clickhouse"], indirect=True)


@pytest.fixture
def warehouse(database):
    with Warehouses({"w": database.url}, timeout=timedelta(hours=1)) as warehouses:
        yield warehouses.get("w")


def rows(database, sql):
    return database.connection.cursor().execute(sql).fetchall()


@on_trino
def test_trinos_values_are_those_that_its_driver_would_make(database, warehouse):
    sql = """select date '2026-03-10', timestamp '2026-03-10 13:05:00.123456', decimal '1.50', infinity(), real '0.5',
        cast('2026-03-10 13:05:00 America/New_York' as timestamp with time zone), cast(null as date), true, 'a', 1,
        cast('2026-03-10 13:05:00.5 -03:30' as timestamp with time zone)"""
    assert warehouse.run(sqlglot.parse_one(sql, "trino")).rows == [tuple(rows(database, sql)[0])]


@on_trino
def test_closing_cancels_the_query_on_trino(database, warehouse):
    def state_after(*earlier):
        for _ in range(300):
            found = rows(
                database, "select state, error_code from system.runtime.queries where query like 'SELECT MAX%'"
            )
            if found and found[0][0] not in earlier:
                return found[0]
            time.sleep(0.2)
        raise TimeoutError

    numbers = ", ".join(f"unnest(sequence(1, 9000)) as {name} (n)" for name in "abc")
    endless = sqlglot.parse_one(f"select max(a.n + b.n + c.n) from {numbers}", "trino")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(warehouse.run, endless)
        state_after("QUEUED", "WAITING_FOR_RESOURCES", "DISPATCHING", "PLANNING", "STARTING")
        warehouse.close()
        assert "closed" in str(running.exception(30))
    assert state_after("RUNNING") == ["FAILED", "USER_CANCELED"]


@on_clickhouse
def test_clickhouse_has_a_time_limit_and_refuses_a_write(database, warehouse, monkeypatch):
    assert warehouse.run(sqlglot.parse_one("select getSetting('max_execution_time')", "clickhouse")).rows == [(3601,)]
    database.create("t", {"n": [1]})
    monkeypatch.setattr(warehouse, "sql", lambda query: f"drop table {database.name('t')}")
    with pytest.raises(WarehouseError, match="readonly"):
        warehouse.ping()


@on_clickhouse
def test_a_clickhouse_user_who_may_change_no_setting_can_connect(warehouse, monkeypatch):
    driver = library("clickhouse_connect.dbapi")

    def as_a_reader(**arguments):
        """chdb has no users. The driver reads the server's settings as it signs in, so they are read again."""
        client = (connection := driver.Connection(**arguments, readonly=1)).client
        for name, fixed in client.query("select name, readonly from system.settings").result_rows:
            client.server_settings[name] = SimpleNamespace(value="", readonly=fixed)
        return connection

    monkeypatch.setattr(driver, "connect", as_a_reader)
    assert warehouse.run(sqlglot.select("1")).rows == [(1,)]
