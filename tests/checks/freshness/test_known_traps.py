"""Faults that users have reported against other freshness checks."""

import logging
import time
from datetime import date, datetime

import pytest

from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup


def source(*values, column="loaded_at"):
    return Pipeline().add("raw", {column: list(values)})


def test_a_zoneless_column_is_read_in_its_declared_zone(monkeypatch):
    pipeline = source("2026-03-10 18:00")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        pipeline.check('freshness.timezone = "Asia/Tokyo"', max_age="2h")
    time.tzset()
    assert (pipeline["raw"].state, pipeline["raw"].lag_hours) == ("stale", 3)
    (gap,) = pipeline.check(max_age="2h").report.gaps
    assert "future" in gap.reason
    assert "timezone" in gap.hint


def test_a_date_is_in_step_with_any_time_on_that_day():
    pipeline = source(datetime(2026, 3, 10, 11, 30), column="at").add("mart", {"day": [date(2026, 3, 10)]}, "raw")
    assert pipeline.check(threshold="2h", max_age="1d").is_clean
    assert pipeline["mart"].lag_hours == 0


def test_text_is_parsed_before_the_newest_is_taken():
    pipeline = source("2026-03-10T09:00:00+09:00", "2026-03-10T01:00:00Z").check(max_age="1d")
    assert (pipeline["raw"].newest, pipeline["raw"].lag_hours) == ("2026-03-10T01:00:00+00:00", 11)


def test_the_unit_of_an_epoch_is_inferred_and_stated():
    pipeline = source(1773140400, column="t").add("next", {"t": [1773140400000]}, "raw")
    assert pipeline.add("last", {"t": [20260310]}, "next").check(max_age="1d").is_clean
    assert [table.newest for table in pipeline.tables] == ["2026-03-10T11:00:00+00:00"] * 2 + ["2026-03-10"]
    units = [table.column_reason.rpartition("read as ")[2] for table in pipeline.tables]
    assert units == ["epoch seconds", "epoch milliseconds", "date keys"]


def test_an_empty_table_has_no_invented_age_and_may_be_allowed():
    pipeline = Pipeline().add("raw", events(moments())).add("mart", {"day": []}, "raw").add("end", {"n": []}, "mart")
    assert pipeline.check().trouble == {"mart": "empty!", "end": "empty"}
    assert (pipeline["mart"].lag_hours, pipeline.report.findings[0].title) == (None, "mart is empty")
    assert pipeline.check('freshness.tables."*".allow_empty = true', max_age="1d").is_clean


def test_only_nulls_are_neither_empty_nor_fresh():
    pipeline = source(None, None, None).check(max_age="1d")
    assert pipeline.trouble == {"raw": "unchecked"}
    assert pipeline.report.gaps[0].reason == "It has rows, but no values in loaded_at."
    assert source(None, ago(0, 1), None).check(max_age="1d").is_clean


def test_a_future_value_is_reported_and_clock_skew_is_not():
    pipeline = source("2026-03-01", "2099-01-01").check(max_age="1d")
    assert (pipeline["raw"].state, pipeline["raw"].newest) == ("stale", "2026-03-01")
    assert pipeline["raw"].notes == ("Ignored 1 row dated in the future.",)
    skewed = source("2026-03-10 12:03:00").check(max_age="1d")
    assert (skewed["raw"].lag_hours, skewed["raw"].notes) == (0, ())


def test_nothing_within_the_partition_filter_is_stale_and_not_empty(caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    pipeline = (
        Pipeline()
        .chain(0, 9)
        .check("""freshness.tables."*".filter = "id >= 0 or id < 0"
        freshness.tables.mart.filter = "day >= '2026-03-07'" """)
    )
    assert pipeline.trouble == {"mart": "stale!"}
    assert pipeline.report.findings[0].title == "mart has no rows where day >= '2026-03-07'"
    assert all("id >= 0 OR id < 0" in sql or "day >= '2026-03-07'" in sql for sql in caplog.messages)


def test_the_catalogs_time_is_shown_beside_the_rows_and_decides_nothing():
    pipeline = Pipeline().add("raw", events(moments())).add("recent", None, "raw")
    pipeline.database.execute("create view recent as select * from raw")
    pipeline.add("mart", rollup(moments(7)), "recent")
    pipeline.catalog.add(
        pipeline.urns["recent"], datasetProperties={"name": "recent", "created": {"time": 17 * 10**11}}
    )
    pipeline.catalog.add(pipeline.urns["mart"], operation={"timestampMillis": 1, "lastUpdatedTimestamp": 1773143700000})
    assert pipeline.check().trouble == {"mart": "stale!"}
    assert (pipeline["mart"].catalog_updated, pipeline["mart"].newest) == ("2026-03-10T11:55:00+00:00", "2026-03-03")


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_a_shared_table_is_scanned_once_on_its_bare_column(database, caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    pipeline = Pipeline(database).add("raw", events(moments()))
    for number in range(5):
        pipeline.catalog.model(f"m{number}", trained_on=[pipeline.urns["raw"]], deployed=True)
    assert pipeline.check('freshness.timezone = "Asia/Tokyo"', max_age="1d").is_clean
    sample, scan, key = caplog.messages
    assert """COUNT(DISTINCT "id")""" in key
    assert """WHERE "sold_at" >= '2026-02-08 00:00:00'""" in key
    assert sample.endswith("LIMIT 100")
    assert 'MAX("sold_at")' in scan
    assert """WHERE "sold_at" >= '2025-12-10 00:00:00' GROUP""" in scan


def test_a_weekend_is_late_only_by_a_limit_of_the_tables_own():
    monday = datetime(2026, 3, 9, 8)
    times = [t for t in moments(until=datetime(2026, 3, 6, 18, 10)) if t.weekday() < 5]
    pipeline = Pipeline().add("raw", events(times)).add("mart", rollup(times), "raw")
    assert pipeline.check(as_of=monday).is_clean
    assert pipeline.check(as_of=monday, max_age="1d").is_clean
    own = '[freshness.tables.raw]\nmax_age = "1d"\n'
    assert pipeline.check(own, as_of=monday)["raw"].lag_hours == 62
    assert pipeline.trouble == {"raw": "stale!", "mart": "stale"}
    assert pipeline.check(own + 'idle_days = ["sat", "sun"]', as_of=monday).is_clean


def test_siblings_and_ephemeral_models_are_no_hops():
    pipeline = Pipeline().add("raw", events(moments()))
    middle = pipeline.catalog.table(
        "main.mid", "f", [pipeline.urns["raw"]], platform="dbt", materialization="ephemeral"
    )
    node = pipeline.catalog.table("main.mart", "day", [middle], platform="dbt")
    pipeline.urns["node"] = node
    pipeline.add("mart", rollup(moments(4)), "node")
    pipeline.catalog.add(node, siblings={"siblings": [pipeline.urns["mart"]], "primary": True})
    assert [table.name for table in pipeline.check().tables] == ["raw", "mart"]
    assert pipeline.report.findings[0].title == "mart is 4 days behind raw"
    assert pipeline.report.as_of == f"{NOW.isoformat()}+00:00"
