"""A severity is lowered only on evidence. DOWNWIND_TEST_SEEDS sets how many random requests are held to real builds."""

import math
import os
import random
from types import SimpleNamespace

import duckdb
import pytest
from sqlglot import exp

from downwind.measure.tables.columns import SharedColumn, columns_of
from downwind.measure.tables.compose import Composed
from downwind.warehouse import Result
from tests.measure.weather import FEATURES, MODEL, ROWS, STAGED, STEPS, Weather
from tests.support.http import Reply, serve

PREDICT = "predict = 'scoring:predict'\n"
NUMERIC_EDITS = ["v + 1", "v + 1000", "v * 100", "-v", "abs(v)", "v + 0", "coalesce(v, 0)", "v + coalesce(w, 0)"]
TEXT_EDITS = ["upper(v)", "lower(v)", "trim(v)", "v || ' '", "strip_accents(v)", "v || ''", "coalesce(v, '')"]
ANY_EDITS = [
    "coalesce(v, w)",
    "coalesce(w, v)",
    "if(id % 9 = 0, null, v)",
    "if(id < 9, w, v)",
    "lag(v) over (order by id)",
]
#: Each type, its value in row n, and the edits that suit it.
TYPES = {
    "integer": ("n - 3", [*NUMERIC_EDITS, "v + 0::bigint"]),
    "bigint": ("1700000000000 + n", NUMERIC_EDITS),
    "decimal(38, 0)": ("6170000000000000000 + n", NUMERIC_EDITS),
    "decimal(30, 12)": ("1000000.5 + n", [*NUMERIC_EDITS, "v + 0.000000000001"]),
    "float": ("n + 0.5", [*NUMERIC_EDITS, "coalesce(v, 0::double)"]),
    "double": ("1700000000000 + n", [*NUMERIC_EDITS, "v / (id % 9)"]),
    "varchar collate nocase": ("'Tier' || n", TEXT_EDITS),
    "varchar collate noaccent": ("'café' || n", TEXT_EDITS),
    "boolean": ("n % 2 = 0", ["not v", "v and true", "coalesce(v, false)"]),
    "date": ("date '2026-01-01' + n::integer", ["v + 1", "v + 0", "v + interval 0 day"]),
    "timestamp": ("timestamp '2026-01-01' + to_seconds(n)", ["v + interval 1 microsecond", "date_trunc('second', v)"]),
    "integer[]": ("[n, 1]", ["list_reverse(v)", "v[:2]"]),
}
#: The rows of the table, the value that they hold, and the rows of the table that is joined to it.
SHAPES = {
    "plain": (40, "{}", 40),
    "some NULLs": (40, "if(n % 7 = 0, null, {})", 40),
    "all NULL": (40, "null", 40),
    "one value": (40, "first({}) over (order by n)", 40),
    "one row": (1, "{}", 40),
    "no rows": (0, "{}", 40),
    "an empty join": (40, "{}", 0),
}
SOUND = ("plain", "some NULLs")


def built(connection, sql):
    rows = connection.execute(f"{sql} order by id")
    kind = str(rows.description[1][1])
    return kind.partition(",")[2] if kind.startswith("DECIMAL") else kind, [repr(row) for row in rows.fetchall()]


def two_sides(weather, old, new, rest="from feed left join extra using (id)", label="id"):
    """The model's input `temp` goes from one expression to another."""
    old, new = (f"select id, {value} as temp, id as wind, {label} as late {rest}" for value in (old, new))
    weather.files["models/features.sql"] = old
    return old, new, weather.review({"models/features.sql": new})


@pytest.mark.parametrize("seed", range(int(os.environ.get("DOWNWIND_TEST_SEEDS", "4"))))
@pytest.mark.parametrize("kind", TYPES)
def test_a_finding_is_lowered_just_when_real_builds_agree_on_rows_that_could_show_a_difference(kind, seed):
    draw = random.Random(f"{kind} {seed}")
    value, edits = TYPES[kind]
    shape, edit = draw.choice([*SHAPES, *SOUND * 3]), draw.choice([*edits, *edits, *ANY_EDITS])
    rows, held, joined = SHAPES[shape]
    weather = Weather(settings=draw.choice(["", "[measure.tables.features]\nkey = ['id']\n"]), rows=1)
    weather.database.execute(
        f"create table feed (id integer, v {kind})",
        f"insert into feed select n, {held.format(value)} from range({rows}) t(n)",
        f"create table extra (id integer, w {kind})",
        f"insert into extra select n, {value} from range({joined}) t(n)",
    )
    old, new, got = two_sides(weather, "v", edit, label="0")  # or an edit that reads `id` would leak it
    with duckdb.connect(weather.database.url.partition(":///")[2]) as connection:
        agree = built(connection, old) == built(connection, new)
    is_passed = not got["findings"] or got.severity == "low"
    assert agree or not is_passed, (shape, edit)
    if got["findings"]:
        assert is_passed == (agree and shape in SOUND), (shape, edit, got.notes)


def test_decimals_and_text_are_compared_exactly_on_each_database(database):
    blind = {
        "duckdb": "nocase",
        "sqlite": "nocase",
        "mysql": "utf8mb4_general_ci",
        "postgres": f"{database.schema}.blind",
    }
    weather, feed = Weather(database), database.name("feed")
    if database.kind == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.execute(f"create collation {blind['postgres']} ({options})")
    database.execute(
        f"create table {feed} (id integer, cell decimal(19, 0), tier varchar(9) collate {blind[database.kind]})",
        f"insert into {feed} values " + ", ".join(f"({n}, {6170 * 10**15 + n}, 'Tier{n}')" for n in range(9)),
    )
    for old, new, severity in [
        ("cell", "cell + 1000", "critical"),
        ("cell", "abs(cell)", "low"),
        ("tier", "lower(tier)", "critical"),
        ("tier", "trim(tier)", "low"),
    ]:
        got = two_sides(weather, old, new, f"from {feed}")[2]
        assert (got.column()["differs"], got.severity) == (severity != "low", severity), (new, got.notes)


@pytest.mark.parametrize(
    ("fees", "why"),
    [
        ("1.5::double from readings limit 0", "fees is empty"),
        ("null::double from readings", "fees.fee has no two values that differ"),
        ("'nan'::double from readings", "fees.fee has no two values that differ"),
    ],
)
def test_an_input_with_nothing_in_it_clears_nothing_further_down(fees, why):
    fee = "temp + if(isfinite(fee), fee * 1, 0) as temp,"
    weather = Weather(files={"models/staged.sql": STAGED.replace("temp,", fee) + " left join fees using (id)"})
    weather.database.execute(f"create table fees (id, fee) as select id, {fees}")
    got = weather.review(weather.edit("fee * 1", "fee * 100"))
    assert (got.differing(), got.severity) == ([], "critical")
    assert why in got.notes


@pytest.mark.parametrize(
    "sql",
    [
        "select id, case when wind > {} then temp + 0 else temp end as temp, wind, late from readings",
        "with t as (select id, case wind when {} then temp + 0 else temp end as temp, wind, late "
        "from readings) select * from t",
        "select id, sum(case when wind > {} then temp + 0 else temp end) as temp, id as wind, id as late "
        "from readings group by id",
        "select id, case when max(wind) > {} then sum(temp + 0) else sum(temp) end as temp, id as wind, id as late "
        "from readings group by id",
        "select r.id, coalesce(o.temp + 0, r.temp) as temp, r.wind, r.late "
        "from readings r left join readings o on o.id = r.id and o.wind > {}",
    ],
)
def test_a_branch_that_no_row_takes_or_a_join_that_matches_nothing_clears_nothing(sql):
    weather = Weather()
    for bound, edit, severity in [(99, "* 100", "critical"), (4, "+ ascii('')", "low")]:
        old = weather.files["models/features.sql"] = sql.format(bound)
        got = weather.review({"models/features.sql": old.replace("+ 0", edit)})
        assert (got.differing(), got.severity) == ([], severity), got.notes


def test_noise_inside_a_list_is_no_change():
    weather = Weather()
    assert two_sides(weather, "[temp * 0.1 * 3]", "[temp * 0.3]", "from readings")[2].differing() == []
    assert two_sides(weather, "[temp]", "[temp + 1e-7]", "from readings")[2].differing() == ["temp"]


def test_what_is_made_of_a_cleared_column_needs_no_evidence_of_its_own():
    total = "select 1 as id, sum(temp) as temp, 2 as wind, 3 as late from {{ ref('staged') }}"
    assert Weather(files={"models/features.sql": total}).with_temp("abs(temp)").severity == "low"


@pytest.mark.parametrize("scale", ["var('scale', 1)", "env_var('SCALE', 1)"])
def test_a_default_stands_for_no_value(scale):
    got = Weather().with_temp(f"temp * {{{{ {scale} }}}}")
    assert (got.differing(), got.severity) == ([], "critical")
    assert "which may be another in a real build" in got.notes


@pytest.mark.parametrize(
    ("hook", "severity"), [("delete from {{ this }} where temp > 45.35", "critical"), ("analyze", "low")]
)
def test_a_hook_that_changes_values_was_not_run(hook, severity):
    files = {
        "models/staged.sql": f'{{{{ config(post_hook="{hook}") }}}}{STAGED}',
        "models/features.sql": FEATURES.replace("temp,", "floor(temp) as temp,"),
    }
    weather = Weather(files=files)
    assert weather.review(weather.edit(" temp, wind", " temp + 0.1 as temp, wind")).severity == severity


def test_without_a_key_values_that_are_combined_anew_differ_beside_a_column_that_moves():
    rows = "select id % 2 as a, {} % 2 as b, {} as c from readings"
    weather = Weather(files={"models/features.sql": rows.format("id", "upper(airport)")})
    weather.files |= weather.edit('["temp", "wind"]\nlabel = "late"', '["a", "b"]', "downwind.toml")
    head = rows.format("(id + 1)", "airport").replace("id % 2 as a", "abs(id) % 2 as a")
    got = weather.review({"models/features.sql": head})
    assert (got.differing(), got.severity) == (["b", "c"], "critical")


@pytest.mark.parametrize(
    ("answer", "why"),
    [("float('nan')", "not finite"), ("None if row['wind'] else 1", "missing"), ("0.5", "one answer for every row")],
)
def test_a_model_has_to_give_real_answers(answer, why):
    code = f"def predict(rows):\n    return [{answer} for row in rows]\n"
    got = Weather(settings=PREDICT, files={"scoring.py": code}).with_temp("temp * 100")
    assert (got.effect["changed"], got.severity) == (0, "critical")
    assert why in got.effect["objection"]


@pytest.mark.parametrize(("step", "weights"), [("rows = rows[rows['temp'] < 45.4]", "None"), ("", "rows['temp']")])
def test_unmoved_predictions_do_not_clear_what_filters_or_weights_the_training_rows(step, weights):
    code = (
        "import pandas as pd\nfrom sklearn.linear_model import Ridge\n"
        f"rows = pd.read_sql('select * from features', connection)\n{step}\n"
        f"Ridge().fit(rows[['temp', 'wind']], rows['late'], sample_weight={weights})\n"
    )
    got = Weather(settings=PREDICT, files={"scoring.py": STEPS, "delay.py": code}).with_temp("temp + 0.2")
    assert (got.effect["method"], got.effect["changed"], got.severity) == ("model", 0, "critical")
    assert "filter or weight" in got.effect["objection"]


def test_a_column_that_nothing_calls_a_feature_is_not_cleared_by_predictions():
    weather = Weather(settings=PREDICT, files={"scoring.py": STEPS})
    weather.files |= weather.edit(MODEL, MODEL.replace('columns = ["temp", "wind"]\n', ""), "downwind.toml")
    got = weather.with_temp("temp + 0.2")
    assert (got.effect["changed"], got.severity) == (0, "critical")


def test_infinity_is_no_missing_value():
    code = "def predict(rows):\n    return [min(row['temp'] or 0, 99) for row in rows]\n"
    sides = "temp / nullif(wind, 0)", "temp / wind", "from readings"
    got = two_sides(Weather(settings=PREDICT, files={"scoring.py": code}), *sides)[2]
    assert (got.effect["method"], got.effect["changed"], got.severity) == ("model", math.ceil(ROWS / 9), "critical")
    with serve(lambda request: Reply({"predictions": [0] * ROWS})) as url:
        got = two_sides(Weather(settings=f"predict = '{url}'\n[measure]\n"), *sides)[2]
    assert (got.effect["method"], got.severity) == ("proxy", "critical")
    assert "An input is infinite" in got.notes


def test_the_figures_of_one_row_are_its_values_and_are_withheld():
    weather = Weather(settings=PREDICT, files={"scoring.py": STEPS}, rows=1)
    figures = ("mean_before", "mean_after", "error_before", "error_after")
    hidden, shown = (weather.with_temp("temp + 50", *options).effect for options in ((), ("--show-values",)))
    assert [hidden[name] for name in figures] == [None] * 4
    assert [shown[name] for name in figures] == [0, 20, 0, 20]


def described(dialect, code, scale=None):
    """A column as that warehouse's driver describes it."""
    warehouse = SimpleNamespace(dialect=dialect, describe=lambda query: Result(("v",), [], (code,), (scale,)))
    model = Composed((exp.CTE(this=exp.select("1"), alias=exp.TableAlias(this=exp.to_identifier("model"))),))
    return columns_of(model, warehouse)["v"]


def test_on_snowflake_only_the_scale_tells_an_integer_from_a_decimal():
    whole, cents, real = described("snowflake", 0, 0), described("snowflake", 0, 2), described("snowflake", 1)
    assert (whole.kind, cents.kind, real.kind) == ("integer", "decimal", "float")
    assert SharedColumn(whole, cents).is_retyped


@pytest.mark.parametrize(
    ("dialect", "code", "sql"),
    [
        ("bigquery", "STRING", "TO_HEX(MD5(CASE WHEN NOT `v` IS NULL THEN TO_JSON_STRING(`v`) END))"),
        ("redshift", 4000, 'MD5(JSON_SERIALIZE("v"))'),
        ("redshift", 1043, 'MD5(CAST("v" AS VARCHAR(MAX)))'),
        ("snowflake", 2, 'MD5(CAST("v" AS VARCHAR))'),
    ],
)
def test_text_keeps_its_nulls_and_its_contents_on_warehouses_that_cannot_run_here(dialect, code, sql):
    column = described(dialect, code)
    assert SharedColumn(column, column).comparable(0, dialect).sql(dialect) == sql
