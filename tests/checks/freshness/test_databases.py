"""The same verdicts on SQLite, DuckDB, PostgreSQL and MariaDB."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup
from tests.support.databases import database_file

TOKYO = timezone(timedelta(hours=9))
STALE_STAGING = {"staging": "stale!", "mart": "stale"}
SPELLINGS = {
    "zoned": lambda t: t.replace(tzinfo=UTC),
    "epoch seconds": lambda t: int(t.replace(tzinfo=UTC).timestamp()),
    "epoch as a fraction": lambda t: t.replace(tzinfo=UTC).timestamp(),
    "epoch nanoseconds": lambda t: int(t.replace(tzinfo=UTC).timestamp()) * 10**9,
    "epoch in text": lambda t: str(int(t.replace(tzinfo=UTC).timestamp())),
    "key to the second": lambda t: int(f"{t:%Y%m%d%H%M%S}"),
    "compact text": lambda t: f"{t:%Y%m%dT%H%M%SZ}",
    "text with an offset": lambda t: t.replace(tzinfo=UTC).astimezone(TOKYO).isoformat(),
    "12-hour text": lambda t: f"{t.month}/{t.day}/{t.year} {t.hour % 12 or 12}:{t:%M %p}",
    "day-first text": lambda t: f"{t:%d.%m.%Y %H:%M}",
    "month names": lambda t: f"{t:%B} {t.day}, {t:%Y %I:%M:%S %p}",
}


def test_a_pipeline_in_step_is_clean(database):
    pipeline = Pipeline(database).chain().check(threshold="2h")
    assert pipeline.is_clean
    assert [table.lag_hours for table in pipeline.tables] == [None, 0, 0]


def test_each_stall_is_blamed_on_its_own_hop(database):
    pipeline = Pipeline(database).chain(3, 12).check('freshness.tables.staging.value_column = "AMOUNT"')
    assert pipeline.trouble == {"staging": "stale!", "mart": "stale!"}
    assert (pipeline["staging"].lag_hours, pipeline["mart"].lag_hours) == (72, 12 * 24)
    late = events(moments())["amount"][-24:]
    assert (pipeline["staging"].missing_rows, pipeline["staging"].missing_value) == (24, sum(late))
    assert pipeline["mart"].missing_rows == sum(t.date() > ago(12).date() for t in moments(3))
    titles = {found.title for found in pipeline.report.findings}
    assert titles == {"staging is 3 days behind raw", "mart is a further 9 days behind staging"}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_lag(database, spell):
    pipeline = Pipeline(database).add("raw", events(moments(days=40), "x", spell))
    pipeline.add("staging", events(moments(9, days=40), "y"), "raw").check()
    assert pipeline.trouble == {"staging": "stale!"}
    assert datetime.fromisoformat(pipeline["raw"].newest) == (NOW - timedelta(minutes=10)).replace(tzinfo=UTC)
    assert (pipeline["staging"].lag_hours, pipeline["staging"].missing_rows) == (9 * 24, 9 * 8)


def test_missing_and_zeroed_days_are_empty_loads(database):
    mart = rollup(t for t in moments() if t.date() != ago(4).date())
    mart["sales"][-8], mart["revenue"][-8] = 0, None
    pipeline = Pipeline(database).add("raw", events(moments())).add("mart", mart, "raw").check()
    assert pipeline.trouble == {"mart": "2026-03-02 2026-03-06"}
    (found,) = pipeline.report.findings
    assert found.title == "mart has no rows for 2026-03-06 and zeros for 2026-03-02, though raw has rows"
    assert found.details == ("16 rows of raw are not counted in it.",)


def test_decoys_and_future_rows_hide_nothing(database):
    decoys = {
        "a": lambda t: NOW,
        "b": lambda t: t.date().replace(year=1950 + t.toordinal() % 50, day=1),
        "c": lambda t: t.date() + timedelta(days=45),
    }
    pipeline = Pipeline(database)
    for name, behind, parents in (("raw", 0, []), ("staging", 9, ["raw"])):
        columns = events([*moments(behind), datetime(2088, 1, 24)], "d", **decoys)
        pipeline.add(name, dict(sorted(columns.items())), *parents)
    pipeline.add("mart", rollup(moments(9), period=lambda t: int(f"{t:%Y%m%d}")), "staging").check()
    assert pipeline.trouble == STALE_STAGING
    assert pipeline["staging"].column == "d"
    assert "Ignored 1 row dated in the future." in pipeline["staging"].notes


def test_a_table_that_stopped_long_ago_is_still_stale(database):
    assert Pipeline(database).chain(200, days=260, every=12).check().trouble == STALE_STAGING


def test_names_are_quoted(database):
    column = "Sold \"at\" `%s`; 'x'"
    pipeline = Pipeline(database).add("Order", events(moments(days=20), column))
    pipeline.add("select me", events(moments(5, days=20), column), "Order").check()
    assert pipeline.trouble == {"select me": "stale!"}


def test_a_missing_table_is_a_gap_and_the_rest_go_on(database):
    pipeline = Pipeline(database).add("raw", events(moments())).add("staging", None, "raw")
    pipeline.add("mart", rollup(moments(5)), "staging").check()
    assert pipeline.trouble == {"staging": "unchecked", "mart": "stale!"}
    assert [gap.subject for gap in pipeline.report.gaps] == ["staging"]
    assert "It may start in staging, which could not be checked." in pipeline.report.findings[0].details
    assert {scope.rpartition(" ")[2] for scope in pipeline.report.checked} == {pipeline.urns["raw"]}


def test_one_chain_may_cross_warehouses(database):
    other = database_file("duckdb" if database.kind == "sqlite" else "sqlite")
    pipeline = Pipeline(database).add("raw", events(moments()), database=other)
    pipeline.add("mart", rollup(moments(4)), "raw").check(f'warehouses.{other.kind} = "{other.url}"')
    assert pipeline.trouble == {"mart": "stale!"}


@pytest.mark.parametrize("database", ["postgres", "duckdb"], indirect=True)
def test_infinite_timestamps_are_ignored(database):
    pipeline = Pipeline(database).chain(9)
    database.execute(f"insert into {database.name('staging')} values (0, 'infinity', 1), (0, '-infinity', 1)")
    assert pipeline.check().trouble == STALE_STAGING
