import pytest

from tests.mlcode.reading import models_in, places, reads
from tests.support.repos import dbt_files

CHURN = """-- The churn model
CREATE OR REPLACE MODEL `{{ project }}.ml.churn`
TRANSFORM(ML.STANDARD_SCALER(age) OVER () AS age, churned)
OPTIONS(model_type = 'logistic_reg', input_label_cols = ['churned']) AS
SELECT age, churned FROM `{{ project }}.mart.users` WHERE day > {{ since }};
"""


def test_bigquery_fits_and_scores(tmp_path):
    score = """create table `p.ml.scores` as
    with other as (select 1 from logs), recent as (select age from mart.today)
    select predicted_churned from ml.predict(model `p.ml.churn`, table recent)"""
    (model,) = models_in(tmp_path, {"fit.sql": CHURN, "score.sql": score}).values()

    assert (model.name, str(model.site), model.label) == ("churn", "fit.sql:2", "churned")
    assert reads(model) == [
        ("training", "SELECT age, churned FROM `mart.users` WHERE day > :value"),
        ("serving", "with recent as (select age from mart.today) select * from recent"),
    ]
    assert places(model.outputs) == {"p.ml.scores": "score.sql:3"}
    assert (model.files, model.mentions, model.unnamed) == (("fit.sql", "score.sql"), {}, ())


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("p.sql", "create procedure p() begin create model m options(a=1) as (select * from d.t); end", "d.t"),
        ("p.sql", 'execute immediate format("""create model m options(a=1) as select * from `%s.d.t`""", p)', "d.t"),
        ("p.py", 'client.query("create model m options(a=1) "\n f"as select * from `{p}.d.t`")', "d.t"),
        ("p.py", 'q = "create model m options(a=1) as select * from " + project + ".d.t"', "d.t"),
        ("p.sql", "create model m options(a=1) as select {{ columns }} from d.t", "d.t"),
        ("p.sql", "create model m options(a=1) as select a from d.t where {{ filter }}", "d.t"),
        ("p.sqlx", "create model m options(a=1) as select * from ${ref('t')}", "t"),
        ("p.sql", "create model m from d.t target y function f iam_role default", "d.t"),
        ("p.sql", "create snowflake.ml.forecast m(input_data => table(d.t), target_colname => 'y')", "d.t"),
        ("p.sql", "create snowflake.ml.classification m(input_data => system$reference('view', 'd.t'))", "d.t"),
        (
            "p.sql",
            "create snowflake.ml.forecast m(input_data => system$query_reference('select a from t where b = ''x'''))",
            "select a from t where b = 'x'",
        ),
    ],
)
def test_ways_to_create_a_model(tmp_path, path, text, expected):
    assert reads(models_in(tmp_path, {path: text})["m"]) == [("training", expected)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.sql", "-- create model m options(a=1) as select * from t\nselect 1"),
        ("a.sql", "create model m remote with connection c options(endpoint='x')"),
        ("a.sql", "create or replace model {{ relation }} {{ options }} as ({{ sql }})"),
        ("a.py", 'def f():\n    """create model m options(a=1) as select * from t"""'),
        ("a.py", 'log("Could not create model directory as it exists")'),
    ],
)
def test_what_fits_nothing(tmp_path, path, text):
    assert models_in(tmp_path, {path: text}) == {}


def test_redshift_scores_through_a_function(tmp_path):
    files = {
        "fit.sql": "create model m from (select a, y from t) target y function will_go iam_role 'arn:secret'",
        "use.sql": "insert into scores select will_go(a) from today",
    }
    model = models_in(tmp_path, files)["m"]
    assert reads(model) == [("training", "select a, y from t"), ("serving", "select will_go(a) from today")]
    assert (model.label, list(model.outputs)) == ("y", ["scores"])
    assert "secret" not in repr(model)


def test_a_model_that_is_only_scored(tmp_path):
    model = models_in(tmp_path, {"a.sql": "select m!predict(input_data => object_construct(*)) from today"})["m"]
    assert not model.fits
    assert [role for role, _ in reads(model)] == ["serving"]


def test_an_open_table_is_unnamed(tmp_path):
    model = models_in(tmp_path, {"a.sql": "create model m options(a=1) as select a from {{ table }}"})["m"]
    assert (model.reads, list(map(str, model.unnamed))) == ((), ["a.sql:1"])


@pytest.mark.parametrize(
    ("config", "described", "settings"),
    [
        ("{{ config(materialized='model', ml_config={'input_label_cols': ['y']}) }}", "", ""),
        ("", "models:\n- name: churn\n  config: {materialized: model, ml_config: {input_label_cols: [y]}}", ""),
        ("", "", "models:\n  shop:\n    ml:\n      +materialized: model\n      +ml_config: {input_label_cols: [y]}"),
    ],
)
def test_dbt_models(tmp_path, config, described, settings):
    files = {
        "models/ml/churn.sql": config
        + "\nselect a, y from {{ ref('users') }} join {{ source('raw', 'b') }} using (id)",
        "models/ml/view.sql": "{{ config(materialized='view') }} select 1",
        "models/ml/schema.yml": described,
        "models/scores.sql": "select * from {{ dbt_ml.predict(ref('churn'), ref('today')) }}",
    }
    (model,) = models_in(tmp_path, dbt_files(files, settings=settings)).values()
    assert (model.name, model.node, model.label, str(model.site)) == ("churn", "churn", "y", "models/ml/churn.sql:2")
    assert reads(model) == [("training", "select a, y from users join raw.b using (id)"), ("serving", "today")]
    assert places(model.outputs) == {"scores": "models/scores.sql:1"}


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("model_type = ", "\n  /* why */ MODEL_TYPE=", True),
        ("SELECT age,", "SELECT age + 1 as age,", True),
        ("logistic_reg", "dnn_classifier", False),
        ("STANDARD_SCALER", "MIN_MAX_SCALER", False),
    ],
)
def test_the_digest_is_of_all_but_the_query(tmp_path, old, new, same):
    before, after = (models_in(tmp_path, {"a.sql": sql})["churn"] for sql in (CHURN, CHURN.replace(old, new)))
    assert (before.digest == after.digest) is same


def test_a_model_that_is_fitted_on_anothers_predictions(tmp_path):
    config = "{{ config(materialized='model') }}\n"
    files = {
        "models/pca.sql": config + "select a from {{ ref('users') }}",
        "models/churn.sql": config + "select component_1 from {{ dbt_ml.predict(ref('pca'), ref('users')) }}",
    }
    models = models_in(tmp_path, dbt_files(files))
    assert (reads(models["churn"]), models["churn"].unnamed) == ([("training", "users")], ())
    assert list(models["pca"].outputs) == ["churn"]
