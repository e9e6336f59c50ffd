import pytest

from downwind.sql.lexing import names_of_tables


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("select o.id, o.fee from raw.orders o where o.fee > 1", "raw.orders"),
        ("select orders.id from raw.orders join mart.users u on u.id = orders.id", "mart.users raw.orders"),
        ("with raw as (select * from raw.orders) select 1 from raw", "raw.orders"),
        ("select 1 as raw from (select 1 where true) x, raw.orders", "raw.orders"),
        ('select 1 as raw from a join b on true, "raw"."orders"', "raw.orders"),
        ("select rows_in('raw.orders')", "raw.orders"),
    ],
)
def test_a_column_of_an_alias_is_no_table(sql, names):
    assert [".".join(name) for name in names_of_tables(sql)] == names.split()
