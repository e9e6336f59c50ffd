"""The SQL for warehouses that no test can start."""

from datetime import UTC, datetime

import pytest
import sqlglot

from downwind.errors import WarehouseError
from downwind.warehouse import Warehouses
from downwind.warehouse.probes import Probe, ProbedTable
from downwind.warehouse.summaries import SummedColumn
from downwind.warehouse.time_formats import Typed

SCANS = {
    "snowflake": """FROM "SHOP"."SALES"."ORDERS" WHERE "at" >= '2025-12-10 00:00:00+00:00' GROUP BY""",
    "bigquery": "FROM `shop`.`sales`.`orders` WHERE `at` >= '2025-12-10 00:00:00+00:00' GROUP BY",
    "databricks": "FROM `shop`.`sales`.`orders` WHERE `at` >= '2025-12-10 00:00:00+00:00' GROUP BY",
    "trino": """WHERE "at" >= CAST('2025-12-10 00:00:00+00:00' AS TIMESTAMP(6) WITH TIME ZONE) GROUP BY""",
}


@pytest.mark.parametrize("platform", SCANS)
def test_a_scan_bounds_the_bare_column(platform):
    warehouse = warehouse_of(platform)
    relation = ProbedTable(warehouse, warehouse.table("shop.sales.orders"))
    probe = Probe(relation, "at", Typed("timestamps with a zone"), datetime(2026, 3, 10, 12, tzinfo=UTC))
    assert SCANS[platform] in warehouse.sql(probe.history_query())


def test_redshift_is_not_asked_for_the_mean_of_whole_numbers():
    mean = SummedColumn("is_late", "flag").aggregates()[-1].sql("redshift")
    assert (mean[:9], mean[-21:]) == ("AVG(CAST(", "AS DOUBLE PRECISION))")


def warehouse_of(platform):
    return Warehouses({platform: f"{platform}:///shop"}).get(platform)


def test_redshift_gets_recursion_at_the_top():
    steps = "RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s)"
    query = sqlglot.parse_one(f"with m as (with {steps} select n from s) select * from m")
    assert warehouse_of("redshift").sql(query) == f"WITH {steps}, m AS (SELECT n FROM s) SELECT * FROM m"


def test_a_time_of_day_stays_one_on_databricks():
    sql = "SELECT CAST(a AS TIME), CAST(b AS ARRAY<TIME(3)>)"
    assert warehouse_of("databricks").sql(sqlglot.parse_one(sql, "databricks")) == sql


def test_athena_keeps_the_name_of_a_catalog():
    assert warehouse_of("athena").table("federated.shop.raw").sql("athena") == '"federated"."shop"."raw"'


def test_a_query_that_is_too_long_for_athena_is_refused_before_connecting():
    with pytest.raises(WarehouseError, match="takes 262,144"):
        warehouse_of("athena").run(sqlglot.select(f"'{'é' * 140_000}'"))
