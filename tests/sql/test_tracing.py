import pytest

from downwind.errors import InputError
from downwind.sql.tracing import Tracer, trace
from tests.sql.projects import Project, source

COLUMNS = {
    "shops": ["city", "zip"],
    "users": ["id", "plan", "seen_at", "email"],
    "blocked": ["email"],
    "carts": ["id", "items"],
    "pay": ["shop", "amt", "kind"],
    "wide": ["shop", "q1", "q2"],
    "zones": ["ZoneId"],
}
PICKED = "select r.* from (select array_agg(u order by seen_at desc limit 1)[offset(0)] as r from users u group by id)"


def names(places):
    return " ".join(sorted(f"{table}.{column}" for table, column in places))


def traced(sql, dialect):
    return trace(sql, dialect, lambda parts: COLUMNS.get(parts[-1]))


@pytest.mark.parametrize(
    ("dialect", "sql", "output", "inputs", "row_inputs"),
    [
        ("bigquery", "select a.c from (select struct(city as c, zip as z) as a from shops)", "c", "shops.city", ""),
        ("bigquery", PICKED, "plan", "users.plan", "users.id users.seen_at"),
        (
            "snowflake",
            "select f.value:sku::string as sku from db.raw.carts c join table(flatten(c.items)) f",
            "sku",
            "db.raw.carts.items",
            "db.raw.carts.items",
        ),
        (
            "snowflake",
            "select * from pay pivot(sum(amt) for kind in ('card' as card))",
            "card",
            "pay.amt pay.kind",
            "pay.shop",
        ),
        (
            "duckdb",
            "select shop, amt from wide unpivot(amt for q in (columns(* exclude (shop))))",
            "amt",
            "wide.q1 wide.q2",
            "wide.q1 wide.q2",
        ),
        ("snowflake", "select zoneid from zones", "zoneid", "zones.ZoneId", ""),
        (
            "postgres",
            "select id from users where email not in (select email from blocked)",
            "id",
            "users.id",
            "blocked.email users.email",
        ),
        ("postgres", "create view v (town) as select upper(city) from shops", "town", "shops.city", ""),
        ("spark", "insert into t (a) select x from unknown where y > 1", "a", "unknown.x", "unknown.y"),
        (
            "trino",
            "select total from users left join (select shop, sum(amt) total from pay group by 1) p on shop = id",
            "total",
            "pay.amt pay.shop users.id",
            "",
        ),
    ],
)
def test_inputs(dialect, sql, output, inputs, row_inputs):
    found = traced(sql, dialect)

    assert {each.name: names(each.inputs) for each in found.outputs}[output] == inputs
    assert names(found.row_inputs) == row_inputs


def test_a_star_over_unknown_columns_stays_symbolic():
    found = traced(
        "with t as (select *, b as dead from raw.events) select * exclude (dead), a + 1 as n from t", "duckdb"
    )

    assert found.stars == {"raw.events"}
    assert [(each.name, each.expression) for each in found.outputs] == [("n", "a + 1")]
    assert names(found.mentioned) == "raw.events.a raw.events.b"


def test_of_two_arrays_a_field_comes_from_the_one_that_has_it():
    carts = source("carts", "items array<struct<sku string>>, coupons array<struct<code string>>")
    sql = "select sku from carts cross join unnest(items) cross join unnest(coupons)"

    found = Tracer(Project({"carts": carts, "m": sql}, "bigquery")).trace("m")

    assert names(found.outputs[0].inputs) == "carts.items"
    assert names(found.row_inputs) == "carts.coupons carts.items"


@pytest.mark.parametrize("sql", ["select (", "create table t (a int)", "delete from t"])
def test_what_is_no_query_is_refused(sql):
    with pytest.raises(InputError, match="The SQL"):
        traced(sql, "duckdb")
