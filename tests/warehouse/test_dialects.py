"""The SQL for warehouses that no test can start."""

from datetime import UTC, datetime

import pytest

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
    warehouse = Warehouses({platform: f"{platform}:///shop"}).get(platform)
    relation = ProbedTable(warehouse, warehouse.table("eu.shop.sales.orders", "eu"))
    probe = Probe(relation, "at", Typed("timestamps with a zone"), datetime(2026, 3, 10, 12, tzinfo=UTC))
    assert SCANS[platform] in warehouse.sql(probe.history_query())


def test_redshift_is_not_asked_for_the_mean_of_whole_numbers():
    mean = SummedColumn("is_late", "flag").aggregates()[-1].sql("redshift")
    assert (mean[:9], mean[-21:]) == ("AVG(CAST(", "AS DOUBLE PRECISION))")
