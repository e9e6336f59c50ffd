"""Which column is taken for event time."""

import logging
from datetime import timedelta

import pytest

from downwind.warehouse import engines
from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup
from tests.support.databases import database_file

DECOYS = {
    "rewritten": lambda t: NOW,
    "rewritten slowly": lambda t: NOW - timedelta(seconds=t.toordinal() % 900),
    "rewritten as a date": lambda t: NOW.date(),
    "restamped for the last three weeks": lambda t: NOW if t > ago(30) else t + timedelta(minutes=5),
    "due in a month": lambda t: t + timedelta(days=30),
    "sign-up": lambda t: t - timedelta(days=t.toordinal() * t.hour % 700),
    "no longer filled": lambda t: t if t < ago(40) else None,
    "an id like an epoch": lambda t: 1_700_000_000 + t.toordinal() % 5000,
    "a phone number": lambda t: str(2_125_550_000 + t.toordinal() * 7919 % 10**6),
}


@pytest.mark.parametrize("decoy", DECOYS.values(), ids=DECOYS)
def test_values_tell_event_time_from_a_decoy_whatever_the_names(decoy):
    pipeline = Pipeline()
    for name, behind, parents in (("raw", 0, []), ("staging", 9, ["raw"])):
        pipeline.add(name, dict(sorted(events(moments(behind), "z", created_at=decoy).items())), *parents)
    assert pipeline.check().trouble == {"staging": "stale!"}
    assert (pipeline["staging"].column, pipeline["staging"].lag_hours) == ("z", 216)


def test_each_table_says_which_column_and_why():
    pipeline = Pipeline().add("a", events(moments(), "x"), loaded_at_field="cast(X as timestamp)")
    pipeline.add("b", events(moments(), "x", lambda t: int(f"{t:%Y%m%d}")), "a").add("c", events(moments()), "b")
    pipeline.add("d", events(moments(), "p", q=lambda t: t), "c", lineage={"q": "c.sold_at"})
    pipeline.add("e", events(moments(), due_at=lambda t: t), "d").check('freshness.tables.e.column = "due_at"')
    assert [(table.column, table.column_reason) for table in pipeline.tables] == [
        ("x", "dbt's loaded_at_field"),
        ("x", "by its values, read as date keys"),
        ("sold_at", "by column lineage"),
        ("q", "from c.sold_at"),
        ("due_at", "set in downwind.toml"),
    ]


def test_events_are_not_held_against_a_load_time():
    raw = events(moments(3), _synced=lambda t: t + timedelta(days=3))
    pipeline = Pipeline().add("raw", raw, loaded_at_field="_synced").add("mart", rollup(moments(3)), "raw")
    assert pipeline.check().is_clean


def test_each_reader_is_compared_by_the_column_that_it_follows():
    raw = events(moments(), shipped=lambda t: t - timedelta(days=4))
    pipeline = Pipeline().add("raw", raw).add("ships", rollup(moments(4)), "raw", lineage={"day": "raw.shipped"})
    pipeline.add("sales", rollup(moments(4)), "raw", lineage={"day": "raw.sold_at"})
    assert pipeline.check("", "ships", "sales").trouble == {"sales": "stale!"}


def test_a_column_added_later_is_found_past_the_sample():
    late = events(moments(5), "sold_at", lambda t: t if t > ago(60) else None)
    assert Pipeline().add("raw", events(moments())).add("mart", late, "raw").check().trouble == {"mart": "stale!"}


def test_an_ambiguous_day_and_month_is_a_gap_that_names_the_setting():
    raw = events(moments(days=8), spell=lambda t: f"{t:%d/%m/%Y %H:%M}")
    pipeline = Pipeline().add("raw", raw).add("mart", rollup(moments(days=8)), "raw")
    assert "date_order" in pipeline.check().report.gaps[0].hint
    assert pipeline.report.checked == ()
    assert pipeline.check('freshness.tables.raw.date_order = "day_first"').is_clean


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (str, lambda t: f"{t:%m/%d/%Y %H:%M}"),
        (lambda t: int(t.timestamp()), lambda t: int(t.timestamp()) * 1000),
        (lambda t: int(t.timestamp()) * 1000, lambda t: int(t.timestamp())),
    ],
)
def test_a_feed_that_changed_its_spelling_is_still_read(before, after):
    raw = events(moments(), spell=lambda t: before(t) if t < ago(20) else after(t))
    pipeline = Pipeline().add("raw", raw).add("mart", rollup(moments(20)), "raw")
    assert pipeline.check().trouble == {"mart": "stale!"}


def test_junk_is_ignored_and_counted():
    raw = events(moments(), spell=str)
    raw["sold_at"][5:9] = [None, "", "n/a", "0000-00-00 00:00:00"]
    pipeline = Pipeline().add("raw", raw).add("mart", rollup(moments()), "raw")
    assert pipeline.check().is_clean
    assert pipeline["raw"].notes == ("Ignored 3 rows whose sold_at is not a time.",)


def test_a_time_column_that_cannot_be_read_is_a_gap_and_a_mere_name_is_not():
    pipeline = Pipeline().add("odd", {"sold_at": ["2026*069*11*00"]})
    pipeline.add("hours", {"day": ["Monday"], "lead_time": [3], "opens_at": ["09:00"], "updated_at": [None]})
    pipeline.add("raw", events(moments())).add("mart", rollup(moments()), "raw", "odd", "hours")
    assert pipeline.check().trouble == {"odd": "unchecked"}
    assert pipeline.check("freshness.tables.odd.static = true").is_clean


def test_a_setting_that_names_no_column_is_a_gap():
    (gap,) = Pipeline().chain().check('freshness.tables.mart.column = "days"').report.gaps
    assert gap.hint.startswith("Did you mean day?")


def test_a_dimension_with_values_that_only_look_like_times_is_static():
    shops = {"phone": [2_125_550_101, 3_105_550_102], "app": ["1.2.26", "3.4.25"], "lease_end": ["2031-01-01"] * 2}
    pipeline = Pipeline().add("shops", shops).add("raw", events(moments()))
    assert pipeline.add("mart", rollup(moments()), "raw", "shops").check().is_clean


def test_a_table_that_lost_its_event_times_is_not_taken_for_static():
    pipeline = Pipeline().add("raw", events(moments()))
    pipeline.add("staging", events(moments(), spell=lambda t: None, _loaded_at=lambda t: NOW), "raw")
    assert pipeline.add("mart", rollup(moments()), "staging").check().trouble == {"staging": "unchecked"}


def test_where_columns_cost_money_only_likely_ones_are_read(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "downwind.warehouse")
    monkeypatch.setitem(engines._ENGINES, "sqlite", engines.Engine("sqlite", bills_columns=True))
    assert Pipeline().chain(9).check().trouble == {"staging": "stale!", "mart": "stale"}
    assert 'sqlite: SELECT "sold_at" FROM "main"."raw" LIMIT 100' in caplog.messages


@pytest.mark.parametrize(("pattern", "state"), [("%m/%d/%Y %I:%M %p", "stale!"), ("%a %b %d %X %Y", "unchecked")])
def test_where_columns_cost_money_an_oddly_named_time_is_not_taken_for_static(monkeypatch, pattern, state):
    monkeypatch.setitem(engines._ENGINES, "sqlite", engines.Engine("sqlite", bills_columns=True))
    odd = events(moments(9), "x", lambda t: t.strftime(pattern))
    pipeline = Pipeline().add("raw", events(moments())).add("odd", odd, "raw")
    assert pipeline.add("mart", rollup(moments(9)), "odd").check().trouble["odd"] == state


@pytest.mark.parametrize("behind", [9, 120])
def test_a_table_that_is_only_updated_goes_by_its_updates(behind):
    def accounts(behind):
        return events(moments(behind, days=200), "updated_at", created_at=lambda t: ago(400 + t.toordinal() % 50))

    pipeline = Pipeline().add("raw", accounts(0)).add("copy", accounts(behind), "raw")
    assert (pipeline.check().trouble, pipeline["copy"].column) == ({"copy": "stale!"}, "updated_at")


@pytest.mark.parametrize("pattern", ["%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M:%S EST", "%d/%b/%Y:%H:%M:%S +0000"])
def test_times_in_an_unknown_spelling_are_a_gap_whatever_they_are_called(pattern):
    odd = events(moments(9), "happened", lambda t: t.strftime(pattern))
    assert Pipeline().chain().add("odd", odd, "staging").check().trouble == {"odd": "unchecked"}


def test_text_that_ends_at_the_hour():
    hourly = events(moments(9), "dt", lambda t: f"{t:%Y-%m-%dT%H}")
    assert Pipeline().chain().add("hourly", hourly, "staging").check().trouble == {"hourly": "stale!"}


def test_the_lowest_integer_in_a_measure_fails_no_query():
    pipeline = Pipeline().add("raw", events(moments(), wait=lambda _: -(2**63)))
    assert pipeline.add("mart", rollup(moments()), "raw").check().is_clean


@pytest.mark.parametrize(
    ("columns", "place"),
    [
        ("2025 as year, 3 as month, 9 as day", "split over year and month"),
        ("2025 as sale_year, 3 as sale_month", "split over sale_year and sale_month"),
        ("{'source': {'seen_at': timestamp '2025-03-09'}} as meta", "nested in meta"),
        ("1990 as birth_year, 3 as birth_month, {'born_on': date '1990-03-09'} as person", None),
        ("2025 as model_year", None),
    ],
)
def test_a_time_that_is_split_or_nested_is_a_gap(columns, place):
    pipeline = Pipeline(database_file("duckdb"))
    pipeline.database.execute(f"create table raw as select range as id, {columns} from range(50)")
    reasons = [gap.reason for gap in pipeline.add("raw", None).check().report.gaps]
    assert [r for r in reasons if "only time" in r] == (
        [f"Its only time is {place}, so its age is not known."] if place else []
    )
