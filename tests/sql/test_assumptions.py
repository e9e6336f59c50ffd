"""What a query assumes of the tables that it reads."""

import pytest

from downwind.sql.assumptions import Origin, assumptions
from downwind.sql.parse.parser import parse


def assumed(sql, **columns):
    return assumptions(parse(sql, "duckdb"), "duckdb", lambda table: columns.get(table, "").split())


@pytest.mark.parametrize(
    ("sql", "is_outer", "whole"),
    [
        ("select * from a left join b on b.k = a.j", True, {"b"}),
        ("with c as (select k as z from b) select * from a join c on c.z = a.j", False, {"a", "b"}),
        ("select * from a left join b on b.k = a.j and a.t between b.since and b.until", True, set()),
        ("select * from a left join (select k, max(v) as v from b group by k) c on c.k = a.j", True, set()),
    ],
)
def test_a_join_is_followed_to_its_tables(sql, is_outer, whole):
    (join,) = assumed(sql).joins
    assert join == ((Origin("a", "j"),), (Origin("b", "k"),), is_outer, whole)


@pytest.mark.parametrize(
    "sql",
    [
        "select a.j from a left join b on b.k = a.j where b.k is null",
        "select j from a where not exists (select 1 from b where b.k = a.j)",
    ],
)
def test_a_join_that_looks_for_no_match_expects_none(sql):
    assert assumed(sql, a="j").joins == ()


def test_named_values_know_what_depends_on_them():
    sql = "select sum(case lower(kind) when 'x' then 1 end) as xs from a join b using (k) where region in ('n', 's')"
    assert set(assumed(sql, a="k kind", b="k region").values) == {
        (Origin("a", "kind", ("lower",)), "x", frozenset({"xs"})),
        (Origin("b", "region"), "n", frozenset()),
        (Origin("b", "region"), "s", frozenset()),
    }


@pytest.mark.parametrize(
    ("sql", "key"),
    [
        ("select day, shop, sum(v) as v from a group by 1, 2", ("day", "shop")),
        ("select k, v from a qualify row_number() over (partition by k order by t) = 1", ("k",)),
        ("select day, sum(v) as v from a group by day, shop", ()),
        ("select k from a", ()),
    ],
)
def test_a_key_is_proven(sql, key):
    assert assumed(sql).key == key


def test_a_copy_is_followed_through_a_star():
    found = assumed("with c as (select *, upper(x) as y, v + 1 as w from a) select * from c")
    assert [found.origin(name) for name in "Zyw"] == [Origin("a", "z"), Origin("a", "x", ("upper",)), None]
