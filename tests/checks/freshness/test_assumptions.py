"""Data against what the SQL assumes, and columns against their own steadiness."""

import random
from datetime import datetime, timedelta

import pytest

from tests.checks.freshness.pipelines import NOW, Pipeline, events, moments
from tests.checks.freshness.test_rules import LATELY, SINCE, copy, sales
from tests.support.databases import database_file

MORNING = datetime(2026, 3, 10, 6)
YESTERDAY = "sold_at >= '2026-03-09'"
KINDS = ("fruit", "bread", "soap")


def orders(a_day=40, days=50, seed=0):
    """Shop hours, up to the midnight before MORNING."""
    chance = random.Random(seed)
    start = datetime(2026, 3, 10) - timedelta(days)
    times = sorted(start + timedelta(day, hours=chance.triangular(8, 20)) for day in range(days) for _ in range(a_day))
    return {
        "id": list(range(len(times))),
        "sold_at": [moment.replace(microsecond=0) for moment in times],
        "product_id": [chance.randrange(100, 160) for _ in times],
        "region": [chance.choice(["north", "south", "east"]) for _ in times],
        "amount": [chance.uniform(20, 60) for _ in times],
    }


def shop(database=None, raw=None, **faults):
    """Each of `faults` is a statement that runs on that table, as T, before its readers are built."""
    pipeline = Pipeline(database or database_file("duckdb"))
    name = pipeline.database.name

    def damage(table):
        return [faults[table].replace(" T", f" {name(table)}")] if table in faults else []

    products = {"product_id": list(range(100, 160)), "kind": [KINDS[n % 3].upper() for n in range(60)]}
    pipeline.add("orders", raw or orders()).add("products", products)
    pipeline.database.execute("select 1", *damage("orders"), *damage("products"))
    pipeline.built("stg", f"select * from {name('orders')}", "orders", then=damage("stg"))
    lowered = f"select product_id, lower(kind) as kind from {name('products')}"
    pipeline.built("dim_products", lowered, "products", then=damage("dim_products"))
    features = (
        "select s.id, s.sold_at, s.amount, s.region, p.kind, case when p.kind = 'fruit' then 1 else 0 end as is_fruit,"
        " case when s.region in ('mars', 'north') then 1 else 0 end as is_north"
        f" from {name('stg')} s left join {name('dim_products')} p on p.product_id = s.product_id"
    )
    return pipeline.built("features", features, "stg", "dim_products").check(as_of=MORNING)


FAULTS = {
    "orders.product_id no longer matches dim_products in 100% of rows, since 2026-03-09": {
        "orders": f"update T set product_id = product_id + 1000 where {YESTERDAY}"
    },
    "products.product_id matches no row of stg": {"products": "update T set product_id = product_id + 1000"},
    "dim_products has 2 rows that repeat the product_id of another": {
        "dim_products": "insert into T select * from T where product_id < 102"
    },
    "orders has 1 row that repeats the id of another, since 2026-03-09": {
        "orders": "insert into T select * from T where id = 1999"
    },
    "products.kind is never 'fruit', which features names": {
        "products": "update T set kind = 'FRESH' where kind = 'FRUIT'"
    },
    "orders has no rows where region is 'north', since 2026-03-05": {
        "orders": f"update T set region = 'nord' where region = 'north' and {LATELY}"
    },
    "orders.amount is often NULL since 2026-03-05": {
        "orders": f"update T set amount = null where id % 20 = 0 and {LATELY}"
    },
    "orders.amount is often NULL where region is 'east', since 2026-03-05": {
        "orders": f"update T set amount = 'nan' where region = 'east' and {LATELY}"
    },
    "orders.amount is often -1 since 2026-03-09": {
        "orders": f"update T set amount = -1 where id % 4 = 0 and {YESTERDAY}"
    },
    "stg.region is often NULL since 2026-03-05": {"stg": f"update T set region = '' where id % 9 = 0 and {LATELY}"},
    "orders.sold_at is about 5 hours earlier in the day, since 2026-03-05": {
        "orders": f"update T set sold_at = sold_at - interval 5 hour where {LATELY}"
    },
}


@pytest.mark.parametrize("title", FAULTS)
def test_a_fault_is_one_certain_finding_where_it_begins(title):
    assert shop(**FAULTS[title]).found == [("critical", title)]


def test_every_database_checks_keys_and_joins_and_runs_the_queries_offered(database):
    fault = "update T set product_id = product_id + 1000, id = id - id % 2 where " + LATELY
    found = shop(database, orders=fault)["orders"].anomalies
    assert [anomaly.rule for anomaly in found] == ["repeated-key", "broken-join"]
    database.execute(*(anomaly.query for anomaly in found))


@pytest.mark.parametrize(("a_day", "seed"), [(40, 0), (3, 1), (3, 2), (1, 3)])
def test_a_healthy_shop_is_clean_however_small(a_day, seed):
    assert shop(raw=orders(a_day, 80, seed)).is_clean


def test_the_days_of_a_small_feed_are_pooled():
    found = shop(raw=orders(3, 80), orders=f"update T set amount = null where id % 2 = 0 and {LATELY}").found
    assert [(severity, title[:27]) for severity, title in found] == [("critical", "orders.amount is often NULL")]


def test_a_shift_in_the_hour_shows_on_the_first_morning_and_a_day_that_is_still_loading_does_not():
    shifted = shop(orders=f"update T set sold_at = sold_at - interval 5 hour where {YESTERDAY}")
    assert shifted.found == [("medium", "orders.sold_at is about 5 hours earlier in the day, since 2026-03-09")]
    assert shop(orders="delete from T where sold_at > '2026-03-09 13:00'").is_clean


def test_a_small_feed_shows_a_shift_over_several_days():
    found = shop(raw=orders(4, 80), orders="update T set sold_at = sold_at - interval 6 hour where id >= 280")
    assert [anomaly.rule for anomaly in found["orders"].anomalies] == ["time-shift"]


def test_one_large_row_in_a_small_feed_is_no_change_of_scale():
    assert shop(raw=orders(4, 80), orders="update T set amount = 2000 where id = 318").is_clean


def test_a_small_feed_that_a_join_fans_out_has_one_finding():
    found = shop(raw=orders(4, 80), dim_products="insert into T select * from T where product_id < 108").found
    assert [title.split()[0] for _, title in found] == ["dim_products"]


def test_a_join_is_checked_on_columns_that_the_catalog_does_not_list():
    pipeline = Pipeline(database_file("duckdb")).add("zones", {"region": ["north", "south", "east"], "tax": [1, 2, 3]})
    pipeline.database.create("raw", orders())
    pipeline.database.execute(f"update raw set region = upper(region) where {LATELY}")
    pipeline.add("raw", None)
    pipeline.catalog.add(pipeline.urns["raw"], schemaMetadata={"fields": [{"fieldPath": "id"}]})
    pipeline.built("mart", "select r.*, z.tax from raw r left join zones z on z.region = r.region", "raw", "zones")
    assert [anomaly.rule for anomaly in pipeline.check(as_of=MORNING)["raw"].anomalies] == ["broken-join"]


def test_a_value_that_the_last_rows_of_a_day_still_await_is_not_missed():
    assert shop(orders="update T set amount = null where sold_at > '2026-03-09 15:00'").is_clean


def test_a_key_that_changes_its_letter_case_is_blamed():
    raw = orders()
    raw["region"] = [
        name.upper() if at >= SINCE else name for name, at in zip(raw["region"], raw["sold_at"], strict=True)
    ]
    pipeline = (
        Pipeline().add("raw", raw).add("zones", {"region": ["Alps", "north", "south", "east"], "tax": [1, 2, 3, 4]})
    )
    pipeline.built("mart", "select r.*, z.tax from raw r left join zones z on z.region = r.region", "raw", "zones")
    title = "raw.region no longer matches zones in 100% of rows, since 2026-03-05"
    assert pipeline.check(as_of=MORNING).found == [("critical", title)]


def test_a_column_that_a_join_looks_up_stays_unique_in_a_copy():
    pipeline = Pipeline().add("raw", orders()).add("zones", {"region": ["north", "south", "east"], "tax": [1, 2, 3]})
    pipeline.built("dim", "select * from zones", "zones", then=["insert into dim values ('east', 3)"])
    pipeline.built("mart", "select r.*, z.tax from raw r left join dim z on z.region = r.region", "raw", "dim")
    assert pipeline.check(as_of=MORNING).found == [("critical", "dim has 1 row that repeats the region of another")]


def test_a_declared_key_needs_no_history():
    pipeline = Pipeline().add("raw", sales()).add("rates", {"coin": ["a", "b", "b"], "rate": [1, 2, 3]})
    pipeline.catalog.add(pipeline.urns["rates"], schemaMetadata={"fields": [], "primaryKeys": ["coin"]})
    pipeline.add("mart", sales(), "raw", "rates")
    assert pipeline.check().found == [("critical", "rates has 1 row that repeats the coin of another")]


def test_an_incremental_model_is_held_to_its_source():
    pipeline = Pipeline().add("raw", sales())
    pipeline.built(
        "mart", "select * from raw", "raw", then=[f"update mart set amount = amount - 9 where id % 2 and {LATELY}"]
    )
    pipeline.catalog.add(
        pipeline.urns["mart"],
        datasetProperties={"name": "mart", "customProperties": {"materialization": "incremental"}},
    )
    assert [title for _, title in pipeline.check().found] == ["mart.amount is unlike raw.amount since 2026-03-05"]


def test_a_break_that_has_passed_pages_nobody():
    raw = sales(lambda row: not datetime(2026, 2, 12) <= row["sold_at"] < datetime(2026, 2, 19))
    assert [severity for severity, _ in copy(raw=raw).check().found] == ["medium"]


@pytest.mark.parametrize(("busy", "findings"), [(lambda t: t.day == 5, 0), (lambda t: t.date() == SINCE.date(), 1)])
def test_a_busy_day_is_a_habit_if_each_month_has_it(busy, findings):
    times = sorted(t for t in moments(every=1) for _ in range(5 if busy(t) else 1))
    assert len(Pipeline().add("raw", events(times)).check().found) == findings


@pytest.mark.parametrize(("stamp", "findings"), [("loaded_at", 0), (None, 1)])
def test_load_stamps_show_how_late_rows_usually_are(stamp, findings):
    late = {t: t + timedelta(hours=n * 7919 % 97) for n, t in enumerate(moments(every=1))}
    times = [t for t in late for _ in range(4) if late[t] < NOW]
    raw = events(times, **({stamp: late.get} if stamp else {}))
    assert min(len(Pipeline().add("raw", raw).check().found), 1) == findings


def test_a_weekly_batch_that_comes_short():
    weeks = [datetime(2026, 3, 9) - timedelta(weeks=n) for n in range(15, -1, -1)]
    times = [week for week in weeks for _ in range(10 if week == weeks[-2] else 100)]
    found = Pipeline().add("raw", events(times)).check().found
    assert found == [("medium", "raw has 10% of its usual rows, since 2026-03-02")]


@pytest.mark.parametrize(
    ("where", "severities"), [("", ["medium"]), (" where sold_at < date_trunc('week', now())", [])]
)
def test_a_rollup_has_the_week_under_way_unless_its_sql_holds_it_back(where, severities):
    friday = NOW + timedelta(days=3)
    sql = "select date_trunc('week', sold_at) as week, sum(amount) as total from raw{} group by 1"
    pipeline = Pipeline(database_file("duckdb")).add("raw", events(moments(until=friday)))
    pipeline.built("weekly", sql.format(where), "raw", holding=sql.format(" where sold_at < '2026-03-09'"))
    assert [severity for severity, _ in pipeline.check(as_of=friday).found] == severities
