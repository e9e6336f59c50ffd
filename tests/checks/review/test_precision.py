"""What did not change is never said to have, a guess does not fail the check, and a certainty does."""

import random

import pytest

from downwind import review
from tests.support.repos import dbt_files, pull_request

LOANS = "select id, income, debt, defaulted from raw.loans"
TRAIN = """\
import joblib
import lightgbm as lgb
import pandas as pd

loans = pd.read_sql("select * from analytics.loans", connection)
joblib.dump(lgb.LGBMClassifier().fit(loans.drop(columns=["id", "defaulted"]), loans["defaulted"]), "risk.pkl")
"""
SCORE = """\
import joblib
import pandas as pd

loans = pd.read_sql("select * from analytics.loans", connection)
loans["risk"] = joblib.load("risk.pkl").predict(loans.drop(columns=["id", "defaulted"]))
loans.to_sql("risks", connection)
"""
ALL_BUT = 'loans.drop(columns=["id", "defaulted"])'
BY_NAME = 'loans[["income", "debt"]]'


def reviewed(files, path, old, new, **options):
    files = dbt_files({"models/loans.sql": LOANS} | files)
    assert old in files[path]
    pull_request(".", files, {path: files[path].replace(old, new)})
    return review(base="main", **{"dialect": "duckdb"} | options)


def hit(report, kind="mlModel"):
    return [impact.severity for impact in report.impacts if impact.type == kind]


@pytest.mark.parametrize(("features", "is_hit"), [(ALL_BUT, True), (BY_NAME, False), ("loans[load_names()]", False)])
def test_the_order_of_columns_matters_to_a_saved_model_that_takes_them_as_they_come(features, is_hit):
    files = {"ml/train.py": TRAIN.replace(ALL_BUT, features), "ml/score.py": SCORE.replace(ALL_BUT, features)}
    report = reviewed(files, "models/loans.sql", "income, debt", "debt, income")
    assert [finding.rule for finding in report.findings] == ["columns-moved"] * is_hit


def test_the_order_of_columns_that_are_dropped_does_not_matter():
    files = {"ml/train.py": TRAIN, "ml/score.py": SCORE}
    assert not reviewed(files, "models/loans.sql", "id, income", "income, id").findings


def test_columns_move_through_a_star():
    files = {"ml/train.py": TRAIN, "ml/score.py": SCORE, "models/staged.sql": LOANS}
    files["models/loans.sql"] = "select * from {{ ref('staged') }}"
    assert hit(reviewed(files, "models/staged.sql", "income, debt", "debt, income"))


def test_columns_move_in_the_scoring_query():
    files = {"ml/train.py": TRAIN, "ml/score.py": SCORE.replace("*", "id, income, debt, defaulted")}
    assert hit(reviewed(files, "ml/score.py", "income, debt", "debt, income"))


@pytest.mark.parametrize(
    ("data", "is_hit"),
    [
        ("loans.iloc[:, 1:-1], loans.iloc[:, -1]", True),
        (f"{BY_NAME}, loans[loans.columns[-1]]", True),
        ("loans.iloc[:, 1:3], loans.iloc[:, 3]", False),
    ],
)
def test_a_new_column_matters_if_it_takes_a_place_that_the_code_reads(data, is_hit):
    files = {"ml/train.py": TRAIN.replace(f'{ALL_BUT}, loans["defaulted"]', data)}
    assert bool(hit(reviewed(files, "models/loans.sql", "defaulted", "defaulted, branch"))) == is_hit


@pytest.mark.parametrize(
    ("dialect", "step", "expected"),
    [("duckdb", "", ["high"]), ("postgres", "", []), ("duckdb", "loans.columns = loans.columns.str.lower()\n", [])],
)
def test_letter_case_matters_where_the_warehouse_and_the_code_keep_it(dialect, step, expected):
    files = {"ml/train.py": TRAIN.replace(ALL_BUT, BY_NAME).replace("joblib.dump", f"{step}joblib.dump")}
    assert hit(reviewed(files, "models/loans.sql", "income", "income as Income", dialect=dialect)) == expected


@pytest.mark.parametrize(
    "edit", [("ml/lag.py", "by id", "by id desc"), ("models/loans.sql", "select id", "select -id as id")]
)
@pytest.mark.parametrize(
    ("lag", "is_hit"),
    [("loans.debt.shift(1)", True), ("loans.debt", False), ("loans.sort_values('debt').debt.diff()", False)],
)
def test_the_order_of_rows_matters_to_a_lag(edit, lag, is_hit):
    code = f"""import pandas as pd
loans = pd.read_sql("select debt from analytics.loans order by id", connection)
loans["earlier"] = {lag}
Ridge().fit(loans[["earlier"]], loans["debt"])
"""
    assert bool(hit(reviewed({"ml/lag.py": code}, *edit))) == is_hit


@pytest.mark.parametrize(
    ("path", "code", "fails"),
    [
        ("export.py", 'rows = run(f"select debt from {db}.analytics.loans where id > {last}")', True),
        ("export.py", 'rows = run(f"select {more}, l.debt from loans l join elsewhere using (id)")', True),
        ("export.R", 'rows <- dbGetQuery(con, paste0("select debt from analytics.loans where id > ", last))', True),
        ("export.py", 'rows = run("select * from analytics.loans")', False),
        ("export.py", 'rows = run("select debt from raw.loans")', False),
        ("export.py", 'rows = run("select debt, borrower from loans")', False),
        ("export.py", '# run("select debt from analytics.loans")', False),
        ("tests/export.py", 'rows = run("select debt from analytics.loans")', False),
    ],
)
def test_a_query_in_any_code_that_names_a_dropped_column_fails_the_check(path, code, fails):
    report = reviewed({path: code}, "models/loans.sql", "debt, ", "")
    assert hit(report, "dataJob") == ["high"] * fails
    assert any(f"{path}:1 reads debt" in line for finding in report.findings for line in finding.details) == fails


def test_a_mention_does_not_fail_the_check_even_for_a_deployed_model():
    files = {
        "risk/train.py": 'import lake\nTABLE = "analytics.loans"\nRidge().fit(lake.features(), lake.labels())\n',
        "downwind.toml": "[models.risk]\ndeployed = true\n",
    }
    (impact,) = reviewed(files, "models/loans.sql", "debt", "debt * 2 as debt").impacts
    assert (impact.name, impact.severity) == ("risk", "medium")
    assert "only mentions" in impact.reasons[-1]


EVENTS = """{{ config(materialized='incremental') }}
select id, debt from {{ ref('loans') }} where id > 0 and
{% if is_incremental() %} income > 0 {% else %} defaulted = {% endif %}"""


@pytest.mark.parametrize(
    ("edit", "gaps", "affected"),
    [
        (("models/events.sql", "id, debt", "id, debt, 1 as one"), [], ()),
        (("models/events.sql", "id, debt", "id, -debt as debt"), [], ("events.debt",)),
        (("models/loans.sql", "debt", "-debt as debt"), [], ("events.debt", "loans.debt")),
        (("models/events.sql", "defaulted =", "defaulted >"), ["events"], None),
        (("models/loans.sql", "defaulted", "not defaulted as defaulted"), ["events"], None),
    ],
)
def test_a_form_that_never_parses_is_a_gap_only_for_what_it_alone_says(edit, gaps, affected):
    report = reviewed({"models/events.sql": EVENTS}, *edit)
    assert [gap.subject for gap in report.gaps] == gaps
    assert affected in (None, report.affected_columns)


@pytest.mark.parametrize(
    ("columns", "edit", "is_gap"),
    [
        ("id", ("models/loans.sql", "debt", "-debt as debt"), False),
        ("debt", ("models/loans.sql", "debt", "-debt as debt"), True),
        ("*", ("models/loans.sql", "debt", "-debt as debt"), True),
        ("*", ("models/loans.sql", "debt", "debt, branch"), False),
        ("distinct *", ("models/loans.sql", "debt", "debt, branch"), True),
        ("id", ("models/loans.sql", "raw.loans", "raw.loans where id > 1"), True),
        ("id", ("models/odd.sql", "select", "-- Odd.\nselect"), False),
    ],
)
def test_sql_that_does_not_parse_is_a_gap_only_if_the_change_can_pass_through_it(columns, edit, is_gap):
    odd = f"select {columns} from {{{{ ref('loans') }}}} where where"
    assert bool(reviewed({"models/odd.sql": odd}, *edit).gaps) == is_gap


@pytest.mark.parametrize(
    ("sql", "is_gap"),
    [
        ("select top 10 * from LOANS", True),
        ("select distinct on (id) * from LOANS", True),
        ("select id, hash(*) as h from LOANS", True),
        ("select as struct * from LOANS", True),
        ("from LOANS", True),
        ("with other as (select 1) from LOANS", True),
        ("select format('%t', l) as text from LOANS as l", True),
        ("select md5(loans::text) as text from LOANS", True),
        ("select l.id * 2 as twice, count(*) as n, extract(year from l.day) as year from LOANS l", False),
        ("select id from table(scored(table LOANS))", True),
        ("select loans.id from LOANS", False),
        ("select id from LOANS, table(flatten(tags))", False),
    ],
)
def test_sql_that_does_not_parse_may_take_a_column_without_naming_it(sql, is_gap):
    odd = sql.replace("LOANS", "{{ ref('loans') }}") + " where where"
    assert bool(reviewed({"models/odd.sql": odd}, "models/loans.sql", "debt", "-debt as debt").gaps) == is_gap


def test_a_macro_in_a_double_quoted_string_is_no_column():
    recent = """select id from {{ ref('loans') }} where id > length("{{ outside.today() }}")"""
    report = reviewed({"models/recent.sql": recent}, "models/loans.sql", "debt", "-debt as debt", dialect="bigquery")
    assert report.affected_columns == ("loans.debt",)


def test_a_field_of_the_newest_row_depends_on_no_other_field():
    newest = "with l as (select * from {{ ref('loans') }}) select unnest(arg_max(l, income)) from l group by id"
    report = reviewed({"models/newest.sql": newest}, "models/loans.sql", "debt", "-debt as debt")
    assert report.affected_columns == ("loans.debt", "newest.debt")


NAMINGS = [
    "",
    "{% macro generate_alias_name(custom, node) %}{{ custom or node.name.split('__')[-1] }}{% endmacro %}",
    "{% macro generate_schema_name(custom, node) %}{{ env_var('SCHEMA') }}_{{ custom }}{% endmacro %}",
]
CONFIGS = ["", "{{ config(alias=model.name ~ '_v') }}", "{{ config(schema='other', materialized='incremental') }}"]
SHAPES = [
    "select * from {0}",
    "select id, a + 1 as a, b from {0} where b > 0",
    "select x.id, x.a, y.b from {0} x left join {1} y on x.id = y.id",
    "select id, sum(a) as a, cast(max(b) as text) as b from {0} group by id",
    "select id, a, b from {0} union all select id, a, b from {1}",
    "with w as (select * from {0}) select id, lag(a) over (order by id) as a, {{{{ outside.f('b') }}}} as b from w",
    "select * from {0} {{% if is_incremental() %}} where id not in (select id from {{{{ this }}}}) {{% endif %}}",
]


@pytest.mark.parametrize("seed", range(12))
def test_a_comment_or_an_unread_column_affects_no_existing_column(seed):
    chance, models = random.Random(seed), {"m__t0": "select id, a, b from raw.events"}
    for number in range(1, 8):
        parents = [f"{{{{ ref('{name}') }}}}" for name in chance.choices(list(models), k=2)]
        models[f"m__t{number}"] = chance.choice(CONFIGS) + chance.choice(SHAPES).format(*parents)
    files = {f"models/{name}.sql": sql for name, sql in models.items()} | {"macros/names.sql": NAMINGS[seed % 3]}
    head = {path: f"-- Why.\n{{# And how. #}}{files[path]}" for path in chance.sample(sorted(files)[1:], 3)}
    head["models/m__t0.sql"] = "select id, a, b, unread from raw.events"
    pull_request(".", dbt_files(files), head)
    report = review(base="main")
    assert [(change.model, change.kind) for change in report.changes] == [("m__t0", "added")]
    assert (report.affected_columns, report.findings, report.gaps) == ((), (), ())


@pytest.mark.parametrize(
    "launcher",
    [
        {"deploy.yml": "python_file: file://ml/train.py\nparameters: ['--conf-file', 'file:fuse://setup/a/risk.yml']"},
        {"deploy.yml": "args:\n  - ml/train.py\n  - --config\n  - ${workspace}/setup/a/risk.yml"},
        {"Makefile": "a:\n\tpython x.py --cfg setup/b.yml\nb:\n\tpython -m ml.train --config=setup/a/risk.yml"},
    ],
)
def test_the_settings_that_a_command_line_gives_are_a_part_of_the_model(launcher):
    train = "import sys, yaml\n" + TRAIN.replace("Classifier()", "Classifier(**yaml.safe_load(open(sys.argv[2])))")
    files = {"ml/train.py": train, "setup/a/risk.yml": "max_depth: 4", "setup/b.yml": "max_depth: 4"} | launcher
    assert hit(reviewed(files, "setup/a/risk.yml", "4", "8")) == ["medium"]


def test_a_saved_model_that_is_replaced_is_named():
    report = reviewed({"ml/score.py": SCORE, "risk.pkl": "weights"}, "risk.pkl", "weights", "others")
    assert [finding.title for finding in report.findings] == ["The file that risk is saved in changes"]
    assert not report.gaps


@pytest.mark.parametrize(
    ("step", "is_hit"),
    [
        ('assign("df", df[df$debt < 1000, ])', True),
        ("trim <- function() { df <<- df[df$debt < 1000, ] }\ntrim()", True),
        ('assign("other", df[df$debt < 1000, ])', False),
        ("shown <- function() { df <- df[df$debt < 1000, ] }", False),
    ],
)
def test_r_may_alter_its_data_by_name_or_from_inside_a_function(step, is_hit):
    code = f'df <- DBI::dbGetQuery(con, "select * from analytics.loans")\n{step}\nm <- lm(income ~ debt, data = df)\n'
    assert bool(hit(reviewed({"ml/fit.R": code}, "ml/fit.R", "1000", "10"))) == is_hit
