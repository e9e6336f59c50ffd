"""Which rows a query takes from which table."""

import pytest

from downwind.checks.freshness.watched.branches import branches
from downwind.sql.parse.parser import parse

COLUMNS = {"sales": ["id", "at", "amount", "shop"], "shops": ["shop", "size"], "refunds": ["id", "at", "amount"]}


def described(sql):
    """For each branch: its table, its conditions, what the output `x` is, and whether it loses or adds rows."""
    for branch in branches(parse(sql, "duckdb"), "duckdb", COLUMNS.get, "x"):
        value, marks = branch.value("x"), "-" * branch.loses + "+" * branch.adds
        yield " | ".join(
            [branch.table + marks, *(each.sql() for each in branch.conditions), value.sql() if value else "?"]
        )


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "select id as x from sales where amount between 1 and 5 and shop",
            ["sales | amount BETWEEN 1 AND 5 | shop | id"],
        ),
        (
            "with c(y) as (select amount + 1 from sales) select y * 2 as x from c where (y) > 3",
            ["sales | ((amount + 1)) > 3 | (amount + 1) * 2"],
        ),
        (
            "from (select id as x from sales where shop = 'a' union all select amount from refunds) where x > 0",
            ["refunds | amount > 0 | amount", "sales | shop = 'a' | id > 0 | id"],
        ),
        ("select id % 7 as x, sum(amount) from sales where id % 7 > 2 group by 1", ["sales-+ | id % 7 > 2 | id % 7"]),
        ("select size as x from sales left join shops using (shop)", ["sales+ | ?"]),
        (
            "select id as x from shops join sales using (shop) where size > 1 and amount > 2",
            ["sales-+ | amount > 2 | id"],
        ),
        ("select id as x from shops right join sales using (shop)", ["sales+ | id"]),
        ("select * exclude (id) from sales where id in (select id from refunds)", ["sales- | x"]),
        ("select id as x from sales where launch(id) > 0", ["sales- | id"]),
        ("select id as x from sales qualify row_number() over (partition by shop) = 1", ["sales- | id"]),
        ("select unnest([1, 2]) as x from sales", ["sales-+ | ?"]),
        ("select id as x from sales full join shops using (shop)", []),
        ("select id as x from sales union all select 1", []),
    ],
)
def test_branches(sql, expected):
    assert sorted(described(sql)) == expected


def test_layers_of_aliases_that_each_double_a_value_are_given_up():
    layers = ", ".join(f"c{n + 1} as (select x + x as x from c{n})" for n in range(40))
    assert list(described(f"with c0 as (select id as x from sales), {layers} select x from c40")) == ["sales | ?"]
