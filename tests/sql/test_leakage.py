"""Which columns give away the column `y`."""

import pytest

from downwind.sql.bind.tables import BoundTables
from downwind.sql.leakage import Leakage
from downwind.sql.revision import Query, Table


class Tables(dict):
    def table(self, name):
        return Table(name, (Query(self[name]),), dialect="duckdb") if name in self else None

    def resolve(self, parts):
        return parts[-1] if parts[-1] in self else None


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select km as a, minutes / km as b, minutes as y from trips", "b"),
        ("select km as a, minutes as b, minutes > 30 as y from trips", "b"),
        ("select started as a, ended as b, ended - started as y from trips", "ab"),
        ("select started as a, km as b, ended - started as y from trips", ""),
        ("select km as a, lag(minutes) over (order by day) as b, minutes as y from trips", ""),
        ("select km as a, lead(minutes) over (order by day) as b, minutes as y from trips", "b"),
        ("select km as a, lead(minutes) over (order by day desc) as b, minutes as y from trips", ""),
        ("select km as a, minutes as b, lead(minutes) over (order by day) as y from trips", ""),
        *(
            (f"select km as a, avg(minutes) over (order by day {rest}) as b, minutes as y from trips", expected)
            for rest, expected in [
                ("", "b"),
                ("rows 6 preceding", "b"),
                ("rows between 1 following and 7 following", "b"),
                ("rows between 7 preceding and 1 preceding", ""),
                ("rows between 7 preceding and current row exclude current row", ""),
                ("range between 7 preceding and current row exclude group", ""),
                ("desc rows between 1 following and 7 following", ""),
                ("desc rows between current row and 7 following", "b"),
            ]
        ),
        ("select km as a, avg(minutes) over (partition by zone) as b, minutes as y from trips", ""),
        ("select t.km as a, u.minutes as b, t.minutes as y from trips t join trips u on u.day = t.day - 1", ""),
        ("select t.km as a, u.minutes as b, t.minutes as y from trips t left join trips u on u.day = t.day - 1", ""),
        ("select t.km as a, u.minutes * 2 as b, u.minutes as y from trips t left join trips u using (id)", "b"),
        ("select count(*) as a, sum(paid) / count(*) as b, sum(paid) as y from trips group by zone", "b"),
        ("select 1 as a, sum(paid) filter (day < 9) as b, sum(paid) filter (day >= 9) as y from trips", ""),
        ("select km as a, pace * 2 as b, minutes as y from staged", "b"),
        ("select km as a, earlier as b, minutes as y from staged", ""),
        ("select s.km as a, t.pace as b, s.minutes as y from staged s join staged t on t.day = s.day - 1", ""),
        ("select s.km as a, t.pace as b, t.minutes as y from trips s left join staged t using (id)", "b"),
        ("select km + random() as a, lead(minutes) over () as b, minutes as y from trips", ""),
        ("select km as a, minutes as b, 1 as y from trips", ""),
    ],
)
def test_a_feature_gives_the_label_away_only_from_its_own_row_or_a_later_one(sql, expected):
    staged = "select *, minutes / km as pace, lag(minutes) over (order by day) as earlier from trips"
    tables = Tables(staged=staged)
    leakage = Leakage(BoundTables(tables.table, tables.resolve))
    assert leakage.giving_away(leakage.of_query(sql, "duckdb", {}), ["y"], ["a", "b"]) == set(expected)


def test_a_union_of_a_star_and_a_list_pairs_its_columns_by_position():
    tables = Tables(staged="select km as a, stops as b, minutes as y from trips")
    tables["merged"] = "select a, b, y from staged union all select * from staged"
    leakage = Leakage(BoundTables(tables.table, tables.resolve))
    assert not leakage.giving_away(leakage.of_table("merged"), ["y"], ["a", "b"])
