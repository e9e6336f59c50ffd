"""Faults in rows and columns: each is found once, at the first table where it shows."""

import logging
import random
from datetime import date, datetime, timedelta

import pytest

from downwind.checks.freshness.wording import shown
from downwind.warehouse import engines
from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup
from tests.support.cli import run

SINCE = datetime(2026, 3, 5)
LATELY = "sold_at >= '2026-03-05'"
REGIONS = ("north", "south", "east", "west")


def sales(keep=lambda row: True, days=60, until=NOW, **altered):
    """A row an hour. Each of `altered` gives a column's values from SINCE on."""
    chance = random.Random(0)
    rows = [
        {"id": n, "sold_at": t, "region": REGIONS[n % 4], "amount": chance.uniform(20, 60), "weight": chance.random()}
        for n, t in enumerate(moments(days=days, every=1, until=until))
    ]
    for row in (row for row in rows if row["sold_at"] >= SINCE):
        row.update({name: value(row[name]) for name, value in altered.items()})
    rows = list(filter(keep, rows))
    return {name: [row[name] for row in rows] for name in rows[0]}


def copy(*then, raw=None, database=None):
    pipeline = Pipeline(database).add("raw", raw or sales())
    table = pipeline.database.name
    statements = (statement.replace("mart", table("mart")) for statement in then)
    return pipeline.built("mart", f"select * from {table('raw')}", "raw", then=statements)


HOPS = {
    "mart has 25% of the rows that it should get from raw, since": f"delete from mart where id % 16 > 3 and {LATELY}",
    "mart lacks the rows where region is 'east', since": f"delete from mart where region = 'east' and {LATELY}",
    "mart has 2 times the rows that it should get from raw": f"insert into mart select * from mart where {LATELY}",
    "mart.amount is NULL since 2026-03-05": f"update mart set amount = null where {LATELY}",
    "mart.amount is always 7 since 2026-03-05": f"update mart set amount = 7 where {LATELY}",
    "mart.amount is on another scale since 2026-03-05": f"update mart set amount = amount * 1.6 where {LATELY}",
    "mart.weight is NULL since 2026-01-": "update mart set weight = null",
}


@pytest.mark.parametrize("title", HOPS)
def test_a_copy_is_held_to_its_original(title):
    ((severity, found),) = copy(HOPS[title]).check().found
    assert (severity, found.replace("27%", "25%")[: len(title)]) == ("critical", title)


def test_every_database_finds_a_segment_and_a_column_and_runs_the_queries_offered(database):
    flagged = sales() | {"is_big": [amount > 40 for amount in sales()["amount"]]}
    lost = "delete from mart where region = 'east' and sold_at between '2026-02-20' and '2026-02-23'"
    pipeline = copy(lost, f"update mart set is_big = null where {LATELY}", raw=flagged, database=database).check()
    assert [(each.rule, each.since) for each in pipeline["mart"].anomalies] == [
        ("row-count", "2026-02-20"),
        ("dead-column", "2026-03-05"),
    ]
    assert {finding.incident_type for finding in pipeline.report.findings} == {"VOLUME", "FIELD"}
    database.execute(*(anomaly.query for anomaly in pipeline["mart"].anomalies))


def test_rows_that_came_late_upstream_are_no_partial_load():
    assert copy("delete from mart where id % 7 = 0 and sold_at >= '2026-03-08'").check().is_clean


def test_without_sql_the_rate_is_learned():
    half = sales(lambda row: row["id"] % (2 if row["sold_at"] < SINCE else 12) == 0)
    pipeline = Pipeline().add("raw", sales()).add("mart", half, "raw").check()
    (anomaly,) = pipeline["mart"].anomalies
    assert (anomaly.rule, anomaly.since, anomaly.expected, anomaly.seen) == ("row-count", "2026-03-05", 12, 2)


def test_the_branch_of_a_union_is_named():
    pipeline = Pipeline().add("web", sales()).add("till", sales(lambda row: row["id"] % 3 == 0))
    sql = "select * from web union all select * from till"
    pipeline.built("mart", sql, "web", "till", holding=f"{sql} where not {LATELY}")
    assert pipeline.check().found == [("critical", "mart lacks the rows from till, since 2026-03-05")]


@pytest.mark.parametrize(("cutoff", "trouble"), [("2026-02-08", {}), ("2026-02-02", {"mart": "stale!"})])
def test_a_lag_that_the_sql_states_is_expected_and_no_more(cutoff, trouble):
    sql = "with s as (select id, sold_at as at from raw) select * from s where at < date('now', '-30 days')"
    holding = f"select id, sold_at as at from raw where sold_at < '{cutoff}'"
    assert Pipeline().add("raw", sales()).built("mart", sql, "raw", holding=holding).check().trouble == trouble


def test_a_subset_out_of_season_pages_nobody():
    pipeline = Pipeline().add("raw", sales(lambda row: row["region"] != "east" or row["sold_at"] < SINCE))
    pipeline.built("mart", "select * from raw where region = 'east'", "raw").check()
    assert pipeline.found == [("medium", "raw has no rows where region is 'east', since 2026-03-05")]
    assert pipeline["mart"].notes == ("No row of raw after 2026-03-04 passes its own filter.",)


def test_a_condition_with_an_unknown_function_is_not_run(caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    sql = "select * from raw where stop_the_server(id) and amount > 0"
    assert Pipeline().add("raw", sales()).built("mart", sql, "raw", holding="select * from raw").check().is_clean
    assert [any(word in query for query in caplog.messages) for word in ('"amount" > 0', "SERVER")] == [True, False]


@pytest.mark.parametrize(("last", "trouble"), [(4, {}), (11, {"mart": "stale!"})])
def test_a_weekly_batch_is_late_only_when_a_run_is_missed(last, trouble):
    def batch(moment):
        return ago(last + (ago(last) - moment).days // 7 * 7)

    pipeline = Pipeline().add("raw", events(moments())).add("mart", events(moments(last), _loaded_at=batch), "raw")
    assert pipeline.check().trouble == trouble


@pytest.mark.parametrize(
    ("damage", "titles"),
    [
        ("select 1", []),
        ("delete from plans where plan > 29", ["plans has 30 rows, where its SQL takes 90 from raw_plans"]),
        ("update plans set price = null", ["plans.price is NULL throughout"]),
    ],
)
def test_a_dimension_is_held_to_its_sql(damage, titles):
    pipeline = Pipeline().add("raw_plans", {"plan": list(range(100)), "price": [n / 2 for n in range(100)]})
    pipeline.built("plans", "select * from raw_plans where plan < 90", "raw_plans", then=[damage])
    pipeline.add("raw", events(moments())).add("mart", rollup(moments()), "raw", "plans")
    assert [title for _, title in pipeline.check().found] == titles


def lost(when):
    return lambda: sales(lambda row: not when(row))


SOURCES = {
    "raw has had no new rows for 5.5 days; it usually gains some every day": (
        "critical",
        lost(lambda r: r["sold_at"] >= SINCE),
    ),
    "raw has no rows for 2026-02-20": ("medium", lost(lambda r: r["sold_at"].date() == date(2026, 2, 20))),
    "raw has 33% of its usual rows, since 2026-03-05": (
        "medium",
        lost(lambda r: r["sold_at"] >= SINCE and r["id"] % 3),
    ),
    "raw has no rows where region is 'west', since 2026-03-05": (
        "medium",
        lost(lambda r: r["sold_at"] >= SINCE and r["region"] == "west"),
    ),
    "raw.amount is NULL since 2026-03-05": ("critical", lambda: sales(amount=lambda _: None)),
    "raw.amount is always -1 since 2026-03-05": ("critical", lambda: sales(amount=lambda _: -1.0)),
    "raw.amount is on another scale since 2026-03-05": ("medium", lambda: sales(amount=lambda old: old * 3)),
}


@pytest.mark.parametrize("title", SOURCES)
def test_a_fault_at_a_source_is_one_finding_whatever_hides_it_further_down(title):
    severity, raw = SOURCES[title]
    pipeline = Pipeline().add("raw", raw())
    pipeline.built("staging", "select id, sold_at, region, coalesce(amount, 0) as amount from raw", "raw")
    pipeline.built(
        "mart", "select date(sold_at) as day, region, sum(amount) as total from staging group by 1, 2", "staging"
    )
    assert pipeline.check().found == [(severity, title)]


def test_a_shortfall_and_a_surplus_on_the_next_day_do_not_cancel_out():
    rows = {ago(day).date(): 100 for day in range(50)} | {date(2026, 3, 6): 20, date(2026, 3, 7): 180}
    times = sorted(
        datetime(day.year, day.month, day.day) + timedelta(hours=23.9 * (n + 1) / many)
        for day, many in rows.items()
        for n in range(many)
    )
    raw = events([t for t in times if t < NOW])
    raw["region"] = [REGIONS[n % 2] for n in raw["id"]]
    assert sorted(Pipeline().add("raw", raw).check().found) == [
        ("medium", "raw has 1.8 times its usual rows, on 2026-03-07"),
        ("medium", "raw has 20% of its usual rows, on 2026-03-06"),
    ]


def test_nulls_from_a_join_to_a_stalled_table_are_not_a_second_finding():
    pipeline = Pipeline().add("raw", sales()).add("readings", sales())
    pipeline.built("sensors", "select * from readings", "readings", then=[f"delete from sensors where {LATELY}"])
    sql = "select r.id, r.sold_at, s.weight from raw r left join sensors s on s.id = r.id"
    pipeline.built("mart", sql, "raw", "sensors")
    assert [finding.subject for finding in pipeline.check().report.findings] == ["sensors"]


def test_growth_and_an_outcome_that_takes_days_to_be_known_are_healthy():
    chance = random.Random(0)
    times = sorted(ago(day + chance.random()) for day in range(60) for _ in range(round(200 * 0.97**day)))
    raw = events(times, rating=lambda t: chance.random() if chance.random() < (NOW - t).days / 10 - 0.2 else None)
    assert Pipeline().add("raw", raw).check().is_clean


def test_a_value_that_has_had_its_spells_before_pages_nobody():
    def snow(moment):
        days = (NOW - moment).days
        return 0.0 if days < 15 or days in (40, 41, 60) else 1.0 + days % 5

    found = Pipeline().add("raw", events(moments(every=24), snow=snow)).check().found
    assert found == [("medium", "raw.snow is always 0 since 2026-02-24")]


def test_a_holiday_calendar_excuses_a_day():
    pipeline = Pipeline().add("raw", sales(lambda row: row["sold_at"].date() != date(2026, 2, 16)))
    assert pipeline.check().found == [("medium", "raw has no rows for 2026-02-16")]
    assert pipeline.check('freshness.holidays = "US"').is_clean
    assert pipeline.check('freshness.window = "2w"').is_clean


def test_a_dead_column_reaches_only_those_who_read_it_and_only_their_run_clears_it(caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    pipeline = Pipeline().add("raw", sales(amount=lambda _: None))
    pipeline.catalog.model("shipping", trained_on=[pipeline.urns["raw"]], deployed=True)
    settings = 'models.forecast.columns = ["amount"]\nmodels.shipping.columns = ["weight"]'
    (finding,) = pipeline.check(settings).report.findings
    assert [impact.name for impact in finding.impacts if impact.type == "mlModel"] == ["forecast"]
    assert finding.scope in pipeline.report.checked
    assert not any("region" in query for query in caplog.messages)
    assert pipeline.check(settings, "shipping").is_clean
    assert finding.scope not in pipeline.report.checked


@pytest.mark.parametrize(
    ("setting", "severities"),
    [("false", []), ('{ ignore = ["AMOUNT"] }', []), ('{ at_most = "low" }', ["low"]), ("true", ["critical"])],
)
def test_a_rule_is_tuned_by_table(setting, severities):
    pipeline = copy(raw=sales(amount=lambda _: None)).check(f"freshness.tables.raw.rules.dead-column = {setting}")
    assert [severity for severity, _ in pipeline.found] == severities


def test_a_tolerance_replaces_the_default():
    pipeline = copy(f"delete from mart where region = 'east' and {LATELY}")
    assert pipeline.check("freshness.tables.mart.rules.row-count.tolerance = 0.3").is_clean


def test_a_finding_shows_its_days_and_its_query():
    arguments = ["freshness", *copy(f"update mart set amount = null where {LATELY}").arguments()]
    assert "▁▁██████ 2026-03-10" in run(*arguments).stdout
    assert run(*arguments, "--format", "html").stdout.count('<g class="unusual">') == 6
    assert 'MIN(CASE WHEN "amount"' in run(*arguments, "--format", "markdown").stdout


def test_where_columns_cost_money_no_row_is_read_with_a_star(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    monkeypatch.setitem(engines._ENGINES, "sqlite", engines.Engine("sqlite", bills_columns=True))
    pipeline = copy(f"delete from mart where {LATELY}")
    assert pipeline.check().trouble == {"mart": "stale!"}
    assert {query.rpartition('" ')[2] for query in caplog.messages if "SELECT *" in query} == {"LIMIT 0"}


def test_a_source_that_stops_for_a_long_weekend_pages_nobody():
    wednesday = datetime(2026, 3, 11, 20)
    times = [t for t in moments(until=wednesday - timedelta(days=3)) if t.weekday() < 5]
    assert [severity for severity, _ in Pipeline().add("raw", events(times)).check(as_of=wednesday).found] == ["medium"]


def test_a_missing_segment_that_is_an_address_is_withheld():
    columns = lost(lambda row: row["sold_at"] >= SINCE and row["region"] == "west")()
    columns["region"] = [f"{region}@made-up.example" for region in columns["region"]]
    got = Pipeline().add("raw", columns).check()
    assert got.found == [("medium", "raw has no rows where region is (withheld), since 2026-03-05")]
    assert "made-up" not in repr(got.report)


@pytest.mark.parametrize("value", ["west", "São Paulo", "us-east-1", "B2", "in_store", "N/A", "18-24", "1970-01-01", 7])
def test_a_label_is_shown(value):
    assert str(value) in shown(value, "email_status")


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *(("source", text) for text in ("a@b.example", "10.0.0.7", "+1 555 0100", "555-0100", "12 Elm Street")),
        *(("source", text) for text in ("https://b.example/x", "sk_4eC39HqLyjWD", "123-45-6789")),
        ("customerName", "Ann Lee"),
        ("phone_number", 5550100),
    ],
)
def test_what_may_name_a_person_is_withheld(column, value):
    assert shown(value, column) == "(withheld)"
