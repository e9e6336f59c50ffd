"""Pipelines that look stalled and are not, and the other way round."""

import random
from datetime import date, datetime, timedelta

import pytest

from tests.checks.freshness.pipelines import NOW, Pipeline, ago, events, moments, rollup

MONDAY_MORNING = datetime(2026, 3, 9, 8)
PERIODS = {
    "week": lambda t: t.date() - timedelta(t.weekday()),
    "week from Sunday": lambda t: t.date() - timedelta((t.weekday() + 1) % 7),
    "week by its end": lambda t: t.date() + timedelta(6 - t.weekday()),
    "ISO week": lambda t: f"{t:%G-W%V}",
    "month": lambda t: t.date().replace(day=1),
    "month by its end": lambda t: (t.date().replace(day=1) + timedelta(32)).replace(day=1) - timedelta(1),
    "month key": lambda t: t.year * 100 + t.month,
    "month text": lambda t: f"{t:%Y-%m}",
}


def fed(columns, **shape):
    return Pipeline().add("raw", events(moments(**shape))).add("mart", columns, "raw")


def weekdays(times):
    return [t for t in times if t.weekday() < 5]


@pytest.mark.parametrize("period", PERIODS.values(), ids=PERIODS)
def test_rollups_are_compared_at_their_own_grain(period):
    assert fed(rollup(moments(days=300, every=24), "p", period)).check().is_clean
    assert fed(rollup(moments(75, days=300, every=24), "p", period)).check().trouble == {"mart": "stale!"}


def test_a_rollup_of_closed_months_is_fresh_unless_its_own_threshold_says_otherwise():
    pipeline = fed(rollup(moments(12, days=300, every=24), "p", PERIODS["month"]))
    assert pipeline.check().is_clean
    assert "may not be closed yet" in pipeline["mart"].notes[0]
    assert pipeline.check('freshness.tables.mart.threshold = "3d"').trouble == {"mart": "stale!"}


def test_a_quarterly_rollup_is_not_two_months_behind():
    quarters = rollup(moments(days=800, every=72), "p", lambda t: f"{t.year}-Q{(t.month + 2) // 3}")
    assert fed(quarters).check().is_clean


def test_a_daily_rollup_has_the_night_to_close_yesterday():
    night = datetime(2026, 3, 10, 1)
    pipeline = fed(rollup(moments(1.5, until=night)), until=night, every=1)
    assert pipeline.check(as_of=night).is_clean
    assert pipeline.check(as_of=night + timedelta(hours=6)).trouble == {"mart": "stale!"}


def test_a_nightly_copy_is_not_late_on_monday_morning():
    times = weekdays(moments(until=MONDAY_MORNING))
    pipeline = Pipeline().add("raw", events(times)).add("copy", events(times[:-3]), "raw")
    assert pipeline.check(as_of=MONDAY_MORNING).is_clean
    assert pipeline["copy"].lag_hours > 48


@pytest.mark.parametrize(("behind", "trouble"), [(0, {}), (5, {"mart": "stale!"})])
def test_a_subset_of_weekdays_rests_at_weekends(behind, trouble):
    sunday = datetime(2026, 3, 8, 23)
    assert fed(events(weekdays(moments(behind, until=sunday))), until=sunday).check(as_of=sunday).trouble == trouble


@pytest.mark.parametrize("rows_a_day", [0.1, 0.5, 1.5, 3, 6])
def test_chance_lulls_in_a_filtered_subset_raise_nothing(rows_a_day):
    times = moments(every=1)
    pipeline = Pipeline().add("raw", events(times))
    for seed in range(8):
        chance = random.Random(seed)
        pipeline.add(f"subset{seed}", events([t for t in times if chance.random() < rows_a_day / 24]), "raw")
    assert pipeline.check("", *pipeline.urns).trouble == {}


def test_a_sparse_subset_is_stale_once_its_silence_is_past_chance():
    chance = random.Random(1)
    assert fed(events([t for t in moments(25) if chance.random() < 0.1])).check().trouble == {"mart": "stale!"}


@pytest.mark.parametrize("days_ago", [[2500], [400, 200, 95, 40], [80, 51, 33, 20, 9], range(900, 930)])
def test_a_slow_dimension_is_static(days_ago):
    plans = events(sorted(ago(days, days % 5) for days in days_ago), "created_at")
    pipeline = Pipeline().add("raw_plans", plans).add("plans", plans, "raw_plans").add("raw", events(moments()))
    assert pipeline.add("mart", rollup(moments()), "raw", "plans").check(max_age="2d").is_clean
    assert (pipeline["raw_plans"].state, pipeline["plans"].state) == ("static", "static")


def test_a_dimension_drawn_from_a_feed_is_static():
    pipeline = fed(events([ago(100), ago(70, 3), ago(44, 6), ago(30)], "first_seen")).check()
    assert (pipeline["mart"].state, pipeline.report.findings) == ("static", ())


def test_a_copy_of_a_slow_dimension_must_still_get_its_rows():
    times = [ago(300), ago(170, 1), ago(60, 2), ago(10, 3)]
    pipeline = Pipeline().add("raw_plans", events(times)).add("plans", events(times[:-1]), "raw_plans")
    pipeline.add("raw", events(moments())).add("mart", rollup(moments()), "raw", "plans")
    assert pipeline.check().trouble == {"plans": "stale!"}


def test_a_calendar_does_not_make_a_late_feed_look_stalled():
    calendar = {"day": [date(2025, 1, 1) + timedelta(n) for n in range(900)]}
    pipeline = Pipeline().add("calendar", calendar).add("raw", events(moments(3)))
    assert pipeline.add("mart", rollup(moments(3)), "raw", "calendar").check(max_age="1w").is_clean


def test_a_live_dimension_does_not_either():
    pipeline = Pipeline().add("customers", events(moments(), "updated_at")).add("raw", events(moments(3)))
    assert pipeline.add("mart", rollup(moments(3)), "raw", "customers").check(max_age="1w").is_clean


def test_column_lineage_says_which_side_of_a_join_to_keep_up_with():
    pipeline = Pipeline().add("signups", events(moments(), "joined")).add("raw", events(moments(3)))
    pipeline.add("mart", rollup(moments(3)), "raw", "signups", lineage={"day": "raw.sold_at"})
    assert pipeline.check(max_age="1w").is_clean


@pytest.mark.parametrize(("mart", "trouble"), [(0, {}), (9, {"mart": "stale"}), (4, {"mart": "stale!"})])
def test_a_join_with_one_stalled_side(mart, trouble):
    pipeline = Pipeline().add("raw", events(moments())).add("raw_refunds", events(moments()))
    pipeline.add("refunds", events(moments(9)), "raw_refunds").add("mart", rollup(moments(mart)), "raw", "refunds")
    assert pipeline.check().trouble == {"refunds": "stale!"} | trouble
    assert pipeline.report.findings[0].severity == "critical"


def test_a_join_with_a_stalled_source_points_at_it():
    pipeline = Pipeline().add("raw", events(moments())).add("payments", events(moments(9)))
    pipeline.add("mart", rollup(moments(9)), "raw", "payments")
    assert "It stops where payments stops" in " ".join(pipeline.check(max_age="2w").report.findings[0].details)
    assert pipeline.check().trouble == {"payments": "stale!", "mart": "stale"}


def test_small_lags_add_up():
    pipeline = Pipeline().add("t0", events(moments(every=1)))
    for hop in (1, 2, 3):
        pipeline.add(f"t{hop}", events(moments(hop * 0.75, every=1)), f"t{hop - 1}")
    assert pipeline.check().trouble == {"t2": "stale!", "t3": "stale"}


def test_a_lag_that_one_table_is_allowed_is_not_charged_to_the_next():
    assert Pipeline().chain(4).check('freshness.tables.staging.threshold = "1w"').is_clean


def test_a_stalled_source_is_held_to_its_history_unless_it_has_a_maximum_age():
    pipeline = Pipeline().chain(until=ago(6))
    assert pipeline.check(max_age="1w").is_clean
    assert pipeline.check().trouble == {"raw": "stale!", "staging": "stale", "mart": "stale"}
    assert pipeline.report.findings[0].details == ("At its usual rate, about 48 rows would have come since.",)


def test_a_day_lost_upstream_is_reported_once():
    times = [t for t in moments() if t.date() != ago(5).date()]
    pipeline = Pipeline().add("raw", events(moments())).add("other", events(moments()))
    pipeline.add("staging", events(times), "raw").add("mart", rollup(times), "staging", "other")
    assert pipeline.check().trouble == {"staging": "2026-03-05"}


@pytest.mark.parametrize(("days", "found"), [([45], 0), ([29], 1), ([3, 11, 19], 3), (range(2, 14), 12)])
def test_empty_loads_of_the_last_30_days(days, found):
    lost = {ago(day).date() for day in days}
    assert len(fed(rollup(t for t in moments() if t.date() not in lost)).check()["mart"].empty_loads) == found


def test_a_calendar_filled_with_zeros_hides_no_stall():
    mart = rollup(moments())
    mart["sales"][-6:], mart["revenue"][-6:] = [0] * 6, [0.0] * 6
    assert len(fed(mart).check()["mart"].empty_loads) == 5


def test_one_measure_at_zero_is_no_empty_load():
    mart = rollup(moments())
    mart["revenue"][-5] = 0.0
    assert fed(mart).check().is_clean


def test_days_cut_in_another_zone_are_no_empty_loads():
    times = weekdays(moments(every=1))
    pipeline = Pipeline().add("raw", events([t + timedelta(hours=5) for t in times if t < ago(0, 5)]))
    assert pipeline.add("mart", rollup(times), "raw").check().is_clean


def test_a_cycle_ends():
    pipeline = Pipeline().add("raw", events(moments())).add("a", events(moments(5)), "raw", "b", "a")
    assert pipeline.add("b", events(moments(5)), "a").check().trouble == {"a": "stale!", "b": "stale"}


def test_a_table_without_times_is_looked_past():
    pipeline = Pipeline().add("raw", events(moments())).add("totals", {"n": [1]}, "raw")
    assert pipeline.add("mart", rollup(moments(4)), "totals").check().trouble == {"mart": "stale!"}
    assert (pipeline["totals"].state, pipeline["totals"].column_reason) == ("static", "no event-time column")


def test_the_clock_can_be_set_back():
    pipeline = Pipeline().chain(9)
    assert pipeline.check(as_of=ago(20)).is_clean
    assert pipeline.check(as_of=ago(5)).trouble == {"staging": "stale!", "mart": "stale"}


def test_a_snapshot_that_is_not_rebuilt_is_stale():
    def snapshot(taken):
        return {"customer": [1, 2, 3, 4, 5, 6], "as_of": [taken] * 6}

    assert fed(snapshot(ago(9).date())).check().trouble == {"mart": "stale!"}
    assert fed(snapshot(NOW.date())).check()["mart"].state == "static"


def test_a_thin_feed_that_died_months_ago_does_not_become_a_dimension():
    pipeline = Pipeline().add("rates", rollup(moments(150, days=300, every=24))).add("raw", events(moments()))
    assert pipeline.add("mart", rollup(moments()), "raw", "rates").check(max_age="2d").trouble == {"rates": "stale!"}


def test_a_landing_table_that_keeps_only_today_is_still_a_feed():
    pipeline = Pipeline().add("raw", events([t for t in moments(every=1) if t > ago(0, 10)]))
    assert pipeline.add("mart", rollup(moments(9)), "raw").check(max_age="1d").trouble == {"mart": "stale!"}


def test_a_pipeline_a_few_days_old_is_judged_too():
    assert Pipeline().chain(days=2).check(max_age="1d").is_clean
    assert Pipeline().chain(2, days=5).check().trouble == {"raw": "unchecked", "staging": "stale!", "mart": "stale"}


def test_a_later_empty_load_is_a_new_finding():
    def finding_id(*days):
        lost = {ago(day).date() for day in days}
        return fed(rollup(t for t in moments() if t.date() not in lost)).check().report.findings[0].id

    assert finding_id(9) == finding_id(9, 20) != finding_id(3, 9)


def beside_a_feed(times):
    pipeline = Pipeline().add("refunds", events(times)).add("raw", events(moments()))
    return pipeline.add("mart", rollup(moments()), "raw", "refunds")


@pytest.mark.parametrize(("behind", "trouble"), [(3, {}), (8, {"refunds": "stale!"})])
def test_a_sparse_source_is_held_to_the_maximum_age_once_its_silence_is_unusual(behind, trouble):
    pipeline = beside_a_feed([t for t in moments(behind) if t.weekday() in (0, 2, 4)]).check(max_age="2d")
    assert pipeline.trouble == trouble


def test_a_dimension_that_was_filled_over_some_weeks_long_ago_is_not():
    assert beside_a_feed([ago(500 + 3 * n) for n in range(12)]).check(max_age="2d").is_clean


def zeroed_for(days):
    columns = rollup(moments())
    return columns | {name: [*columns[name][:-days], *[0 * columns[name][0]] * days] for name in ("sales", "revenue")}


@pytest.mark.parametrize(
    ("columns", "days"),
    [
        (events([*moments(60), ago(hours=1)]), 30),
        (zeroed_for(60), 30),
        (events([t for t in moments() if (NOW.date() - t.date()).days not in range(1, 29, 2)]), 14),
    ],
    ids=["resumed without a backfill", "zeros on a date spine", "every other load fails"],
)
def test_a_long_outage_does_not_become_a_habit(columns, days):
    assert len(fed(columns).check()["mart"].empty_loads) == days


def test_a_rollup_that_stopped_early_in_the_last_month_is_not_waiting_for_this_one_to_close():
    stopped = rollup(moments(35, days=200), "month", PERIODS["month"])
    assert fed(stopped, days=200).check().trouble == {"mart": "stale!"}


def test_a_holiday_week_is_not_taken_for_one_that_was_cut_short():
    times = [t for t in moments(until=datetime(2026, 3, 8, 23)) if t < datetime(2026, 3, 4)]
    pipeline = Pipeline().add("raw", events([*times, *moments(days=1)]))
    assert pipeline.add("mart", rollup(times, "week", PERIODS["week"]), "raw").check().trouble == {}
