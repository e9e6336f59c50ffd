"""A metric's old and new figures by period, in a review and in a reconciliation."""

import duckdb
import pytest

import downwind
from tests.checks.drift.checkout import UNTAXED, layer
from tests.support.cli import report, run
from tests.support.repos import write

WAREHOUSE = "duckdb:///warehouse.duckdb"
AVERAGED = [("2024-01-01", 33, 16.5), ("2024-02-01", 44, 44)]
WITHOUT_TAX = [("2024-01-01", 33, 30), ("2024-02-01", 44, 40)]


@pytest.fixture(autouse=True)
def built(shop):
    shop.commit(layer(), days_ago=90)
    with duckdb.connect("warehouse.duckdb", config={"threads": 1}) as warehouse:
        warehouse.execute("""
            create schema raw; create schema analytics;
            create table raw.orders as from (values (1, date '2024-01-05', 10, 1, 'paid'),
                (2, '2024-01-20', 20, 2, 'paid'), (3, '2024-02-01', 40, 4, 'open')) t(id, placed_on, price, tax, state);
            create table analytics.orders as select id, placed_on, price + tax as total, state from raw.orders""")


@pytest.mark.parametrize(
    ("edit", "figures"), [(layer("average"), AVERAGED), ({"models/staged.sql": UNTAXED}, WITHOUT_TAX)]
)
def test_figures_by_month(shop, edit, figures):
    write(shop.folder, edit)
    review = downwind.review(base="main", measure=True, warehouses={"duckdb": WAREHOUSE})
    measured = {each.metric: [(f.period, f.old, f.new) for f in each.figures] for each in review.metric_figures}
    assert (measured["metric:revenue"], len(measured)) == (figures, 2)
    assert any(f"2024-01: 33 → {figures[0][2]}" in line for line in review.findings[0].details)

    shop.commit({})
    assert run("drift", "--ack").exit_code == 0
    found = report("drift", "--reconcile", "revenue", "--warehouse", f"duckdb={WAREHOUSE}")
    assert [(each["period"], each["old"], each["new"]) for each in found["figures"]] == figures


def test_another_period_and_no_warehouse(shop):
    assert "has changed in that time" in run("drift", "--reconcile", "revenue").stderr
    shop.commit(layer("max"))
    shown = run("drift", "--reconcile", "revenue", "--period", "year", "--warehouse", f"duckdb={WAREHOUSE}").stdout
    assert "2024-01-01 77 44 -33 -42.9%" in " ".join(shown.split())
    assert [gap["subject"] for gap in report("drift", "--reconcile", "revenue")["gaps"]] == ["figures"]
