from datetime import date

import pytest

from downwind import review
from tests.measure.weather import FEATURES, ROWS, STAGED, Weather, readings
from tests.support.cli import run
from tests.support.repos import pull_request

CELSIUS = "(temp - 32) / 1.8"


def test_a_change_of_unit_is_counted_with_nothing_built(database):
    got = Weather(database).with_temp(f"case when id < 50 then {CELSIUS} when id < 60 then null else temp end")
    table, column = got.table(), got.column()
    assert (table["key"], table["rows_before"], table["rows_after"], table["rows_changed"]) == (["id"], ROWS, ROWS, 60)
    assert (got.differing(), column["changed"], column["nulls_before"], column["nulls_after"]) == (["temp"], 60, 0, 10)
    assert column["before"]["mean"] == pytest.approx(sum(readings()["temp"]) / ROWS)
    assert (sum(column["before"]["bins"]), sum(column["after"]["bins"])) == (ROWS, ROWS - 10)
    assert got["findings"][0]["size"] == "temp differs in 30% of rows; delay's inputs differ in 30% of 200 rows"
    assert got.severity == "critical"


@pytest.mark.parametrize("keyed", [True, False])
def test_noise_is_no_change_and_the_finding_is_low_but_not_clean(database, keyed):
    got = Weather(database, keyed=keyed).with_temp("temp / 7 * 7 + 0.1 + 0.2 - 0.3")
    assert (got.differing(), got.severity, got["status"]) == ([], "low", "findings")
    assert got["findings"][0]["size"].startswith("temp is the same in all 200 rows")


def test_rows_that_go_and_a_change_of_letter_case(database):
    weather = Weather(database)
    got = weather.review(
        {"models/staged.sql": STAGED.replace("airport,", "upper(airport) as airport,") + " where id >= 20"}
    )
    table = got.table("staged")
    assert (table["rows_after"], table["rows_added"], table["rows_removed"]) == (180, 0, 20)
    changed = {column["name"]: column["changed"] for column in table["columns"] if column["changed"]}
    assert changed == {"airport": 135}
    assert got.column("windy", "staged")["before"]["mean"] == pytest.approx(0.33)


def test_without_a_key_values_that_move_to_other_rows_differ(database):
    got = Weather(database, keyed=False).with_temp("20.3 + (id + 1) * 7 % 50")
    column = got.column()
    assert column["before"]["mean"] == pytest.approx(column["after"]["mean"])
    assert (column["differs"], column["changed"], got.table()["rows_added"], got.severity) == (
        True,
        None,
        None,
        "critical",
    )


def test_without_a_key_one_column_does_not_incriminate_another():
    weather = Weather(keyed=False)
    edited = STAGED.replace("airport,", "upper(airport) as airport,").replace(" temp,", " abs(temp) as temp,")
    assert weather.review({"models/staged.sql": edited}).differing() == ["airport"]


def test_a_key_is_proven_from_a_grouping_and_may_be_null():
    by_airport = "select airport, avg(temp) as temp from {{ ref('staged') }} group by airport"
    got = Weather(keyed=False, files={"models/airports.sql": by_airport}).with_temp("temp + 1")
    assert (got.table("airports")["key"], got.column("temp", "airports")["changed"]) == (["airport"], 4)


def test_a_key_that_the_head_breaks_is_dropped():
    table = Weather().review({"models/staged.sql": f"{STAGED} cross join (values (1), (2)) twice(n)"}).table()
    assert (table["key"], table["rows_after"]) == (None, 2 * ROWS)


def test_a_stale_table_is_no_change_and_an_unchanged_one_is_read():
    weather = Weather()
    weather.database.execute(
        "create table staged as from readings limit 50", "create table features as from staged limit 5"
    )
    assert weather.with_temp("coalesce(temp, 0)").differing() == []
    got = weather.review(weather.edit("wind,", "wind + 1 as wind,", "models/features.sql"))
    assert (got.table()["rows_before"], got.column("wind")["changed"]) == (50, 50)


def test_ephemeral_models_and_their_own_ctes_are_inlined():
    staged = "{{ config(materialized='ephemeral') }} with readings as (%s) select * from readings" % STAGED  # noqa: UP031
    features = (
        "with staged as (select staged.* from {{ ref('staged') }}) select id, staged.temp, wind, late from staged"
    )
    weather = Weather(files={"models/staged.sql": staged, "models/features.sql": features})
    assert (
        weather.review(weather.edit("wind,", "-wind as wind,", "models/features.sql")).column("wind")["changed"] == 177
    )


@pytest.mark.parametrize("keyed", [True, False])
def test_what_is_random_at_the_base_is_no_change_and_lowers_nothing(keyed):
    staged = STAGED.replace(" temp,", " temp + random() as temp,").replace("airport,", "uuid() as airport,")
    weather = Weather(keyed=keyed, files={"models/staged.sql": staged})
    got = weather.review(weather.edit("temp + random()", "abs(temp) + random()"))
    assert (got.differing(), got.column()["unstable"], got.severity) == ([], True, "critical")
    got = weather.review(weather.edit("wind,", "abs(wind) as wind,"))
    assert (got.differing(), got.severity) == ([], "low")


def test_randomness_that_the_head_brings_is_a_change():
    assert Weather().with_temp("temp + random()").differing() == ["temp"]


def test_both_sides_get_the_clock_of_the_review(database):
    weather = Weather(database, files={"models/staged.sql": f"{STAGED} where seen_at < current_date"})
    folder = pull_request("request", weather.files, weather.edit("current_date", "current_timestamp"))
    table = review(folder, base="main", measure=True, today=date(2026, 1, 3)).measurements[0]
    assert (table.rows_before, table.rows_after) == (48, 48)


def test_a_seed_spells_true_in_any_way_that_a_warehouse_reads():
    features = FEATURES.replace("wind,", "if(is_open, wind, 0) as wind,") + " join {{ ref('open') }} on code = airport"
    weather = Weather(
        files={
            "seeds/open.csv": "code,is_open\newr,true\njfk,no\nlga,false\n",
            "seeds/open.yml": "seeds: [{name: open, config: {column_types: {is_open: boolean}}}]",
            "models/features.sql": features,
        }
    )
    weather.database.create("staged", readings())
    got = weather.review(weather.edit("jfk,no", "jfk,yes", "seeds/open.csv"))
    assert (got.column("wind")["differs"], got.severity) == (True, "critical")
    assert "neither true nor false" in weather.review(weather.edit("jfk,no", "jfk,maybe", "seeds/open.csv")).notes


def test_an_edited_seed_is_inlined(database):
    features = FEATURES.replace("wind,", "wind * factor as wind,") + " join {{ ref('gusts') }} on code = airport"
    weather = Weather(
        database, files={"seeds/gusts.csv": "code,factor\newr,1\njfk,2.5\n", "models/features.sql": features}
    )
    database.create("staged", readings())
    assert weather.review(weather.edit("2.5", "3", "seeds/gusts.csv")).column("wind")["after"]["mean"] == pytest.approx(
        sum(n % 9 * (1, 3)[n % 4] for n in range(ROWS) if n % 4 < 2) / 100
    )


def test_an_incremental_model_is_a_full_refresh_which_cannot_vouch_for_the_rest():
    staged = "{{ config(materialized='incremental') }}" + STAGED + "{% if is_incremental() %} where id > 5 {% endif %}"
    weather = Weather(files={"models/staged.sql": staged})
    got = weather.with_temp("abs(temp)")
    assert (got.table()["rows_after"], got.severity) == (ROWS, "low")
    got = weather.review(weather.edit("id > 5", "id > 6"))
    assert (got.differing(), got.severity) == ([], "critical")
    assert "beyond the query of a full refresh" in got.notes


def test_a_sample_is_said_and_lowers_nothing(database):
    weather = Weather(database, settings="[measure]\nproxy = false\nmax_rows = 100\n")
    got = weather.with_temp("abs(temp)")
    table = got.table()
    assert (table["sampled"], table["rows_before"], table["rows_added"], got.severity) == (True, ROWS, 0, "critical")
    assert 70 < table["rows_paired"] < 130
    assert got["findings"][0]["size"].startswith("temp is the same in a sample")


def test_a_window_is_said_and_lowers_nothing():
    weather = Weather(settings="[measure.tables.staged]\ntime_column = 'seen_at'\nwindow = '2d'\n")
    folder = pull_request("request", weather.files, weather.edit(" temp,", " abs(temp) as temp,"))
    got = review(folder, base="main", measure=True, today=date(2026, 1, 10))
    assert (got.measurements[1].rows_before, got.measurements[1].sample) == (32, "the last 2d of seen_at")


def test_the_tolerance_is_a_setting():
    assert Weather(settings="[measure]\nproxy = false\ntolerance = 0.02\n").with_temp("round(temp)").severity == "low"


def test_an_empty_table_or_another_type_lowers_nothing():
    assert Weather().with_temp("cast(temp as varchar)").severity == "critical"
    weather = Weather()
    weather.database.execute("delete from readings")
    assert weather.with_temp("abs(temp)").severity == "critical"


def test_each_edit_answers_for_itself():
    weather = Weather()
    got = weather.review(weather.edit(" temp, wind,", " abs(temp) as temp, wind * 2 as wind,"))
    assert {f["subject"]: f["severity"] for f in got["findings"]} == {"staged.wind": "critical", "staged.temp": "low"}


def test_a_difference_that_dies_out_on_the_way_spares_the_model():
    weather = Weather(files={"models/features.sql": FEATURES.replace("temp,", "floor(temp) as temp,")})
    got = weather.with_temp("temp + 0.1")
    assert (got.differing("staged"), got.differing(), got.severity) == (["temp"], [], "low")


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"models/features.sql": FEATURES + " where {{ elsewhere.check('id') }}"}, "compiled manifests"),
        ({"models/features.sql": FEATURES + " where '{{ var('day') }}' > ''"}, 'vars = { day = "..." }'),
        ({"models/features.sql": FEATURES + " where id in (select id from absent)"}, "absent"),
        (
            {"models/features.sql": None, "models/features.py": "def model(dbt, s):\n    return dbt.ref('staged')"},
            "not written in SQL",
        ),
    ],
)
def test_a_model_that_cannot_be_run_keeps_its_severity_and_says_why(files, why):
    weather = Weather(files=files)
    weather.files = {name: text for name, text in weather.files.items() if text}
    got = weather.with_temp("abs(temp)")
    assert ([table["model"] for table in got["measurements"]], got.severity) == (["staged"], "critical")
    assert why in got.notes


def test_every_format_leads_with_the_size():
    weather = Weather()
    arguments = weather.arguments(weather.edit(" temp,", f" {CELSIUS} as temp,"))
    text, comment, page = (run(*arguments, "--format", form).stdout for form in ("text", "markdown", "html"))
    assert "features.temp: differs in 100% of rows · mean 44.8 → 7.11" in text
    assert comment.index("temp differs in 100% of rows") < comment.index("| Severity")
    assert page.count('<rect class="after"') == 12
    assert "mean 44.8" in page


def test_a_table_with_capitals_in_its_name(database):
    weather = Weather(database)
    database.create("Readings2", readings(20))
    for path in ("models/sources.yml", "models/staged.sql"):
        weather.files |= weather.edit("readings", "Readings2", path)
    assert weather.with_temp("Readings2.temp + 1").column()["changed"] == 20


def test_the_branch_for_production_is_run():
    weather = Weather(files={"models/staged.sql": STAGED + "{% if target.name != 'prod' %} limit 5 {% endif %}"})
    weather.files |= weather.edit("prod:", "dev:", "profiles.yml")
    assert weather.with_temp("temp + 1").table()["rows_before"] == ROWS


def test_a_folder_of_scripts():
    weather = Weather()
    script = "create table features as select id, temp, wind, late from readings;"
    weather.files = {"downwind.toml": weather.files["downwind.toml"], "features.sql": script}
    got = weather.review(weather.edit("temp,", "temp * 2 as temp,", "features.sql"))
    assert (got.differing(), got.effect["changed"]) == (["temp"], ROWS)
