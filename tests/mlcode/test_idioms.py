"""Settings, frameworks and libraries, each from its files to the tables and columns of its model."""

import json
from textwrap import dedent

import pytest

from downwind.mlcode import find_models
from downwind.python import interpreter, tracing
from downwind.python.events import Read
from downwind.python.values.frames import read, stacked
from downwind.repository.folders import Folder
from downwind.repository.sites import Site
from tests.mlcode.reading import models_in, reads
from tests.support.repos import write

USERS = 'import pandas as pd\ndf = pd.read_sql_table("users", con)\n'
FIT = 'm.fit(df[["age"]], df.y)\n'


def model_of(folder, code, more=None):
    (model,) = models_in(folder, {"churn/train.py": dedent(code)} | (more or {})).values()
    return model


def columns(model):
    return {(read.role, read.table): read.columns and " ".join(read.columns) for read in model.reads}


@pytest.mark.parametrize(
    ("load", "path", "text"),
    [
        ('import json; c = json.load(open("job.json"))', "job.json", '{"data": {"table": "users", "feature": "age"}}'),
        ('import tomllib; c = tomllib.load(open("job.toml"))', "job.toml", '[data]\ntable = "users"\nfeature = "age"'),
        (
            'import configparser; c = configparser.ConfigParser(); c.read("job.ini")',
            "job.ini",
            "[data]\ntable = users\nfeature = age",
        ),
    ],
)
def test_settings_files(tmp_path, load, path, text):
    code = f'{load}\ndf = spark.table(c["data"]["table"])\nm.fit(df[[c["data"]["feature"]]], df.y)'
    model = model_of(tmp_path, code, {path: text})
    assert (columns(model), model.files) == ({("training", "users"): "age y"}, ("churn/train.py", path))


HYDRA = """
    import hydra
    @hydra.main(config_path="conf", config_name="job")
    def main(cfg):
        df = spark.table(cfg.data.table)
        m.fit(df[cfg.features], df.y)
    main()
"""
TYPER = """
    import typer
    def main(table: str = typer.Option("users"), feature: str = "age"):
        df = spark.table(table)
        m.fit(df[[feature]], df.y)
    typer.run(main)
"""
TASKFLOW = """
    from airflow.decorators import dag, task
    @dag(schedule="@daily")
    def weekly():
        @task
        def extract():
            return spark.table("users")
        @task
        def train(df):
            m.fit(df[["age"]], df.y)
        train(extract())
    weekly()
"""


@pytest.mark.parametrize(
    "code",
    [
        HYDRA,
        TYPER,
        TASKFLOW,
        USERS + f'df.createOrReplaceTempView("v"); df = spark.table("v"); {FIT}',
        USERS + f'df.createOrReplaceTempView("v"); df = spark.sql("select * from v"); {FIT}',
        USERS + 'import catboost; catboost.CatBoostClassifier().fit(catboost.Pool(df[["age"]], label=df.y))',
        USERS + 'from databricks import automl; automl.classify(df.select("age", "y"), target_col="y")',
        USERS + "from snowflake.ml.modeling.xgboost import XGBClassifier as X\n"
        'X(input_cols=["AGE"], label_cols=["Y"]).fit(df)',
        USERS
        + 'import keras; m = keras.Sequential(); m.compile(loss="mse"); m.fit(df[["age"]].values, df.y, epochs=3)',
    ],
)
def test_frameworks_and_libraries(tmp_path, code):
    settings = {
        "churn/conf/job.yaml": "defaults:\n- data: all\nfeatures: [age]",
        "churn/conf/data/all.yaml": "table: users",
    }
    assert columns(model_of(tmp_path, code, settings)) == {("training", "users"): "age y"}


def test_a_temporary_view_made_in_sql_leads_to_its_query(tmp_path):
    code = f'spark.sql("create temp view v as select age, y from users"); df = spark.table("v"); {FIT}'
    assert reads(model_of(tmp_path, code)) == [("training", "select age, y from users")]


@pytest.mark.parametrize(
    ("step", "is_unnamed"),
    [
        ('df = df.merge(more, on="id")', True),
        ('df = more[more.n > 1].merge(df, on="id")', True),
        ("df = pd.concat([df, more])", True),
        ('m.fit(df[["age"]], more["y"])', True),
        ('df["age"] = more["age"]', False),
        ('df["age"] = df.id.map(more.set_index("id").age)', False),
        ('df = acme.enrich(df, "app_events")', False),
        (f"{FIT}m.predict(more)", False),
    ],
)
def test_what_an_unknown_package_loads_is_not_forgotten(tmp_path, step, is_unnamed):
    model = model_of(tmp_path, f'{USERS}import acme; more = acme.Client().load("app_events")\n{step}\n{FIT}')
    assert "app_events" in model.mentions
    assert model.unnamed == ((Site("churn/train.py", 3),) if is_unnamed else ())


@pytest.mark.parametrize(
    "step", ["df = pd.concat([pd.DataFrame(), df])", "m = Ridge(**acme.settings())", "acme.ping()"]
)
def test_an_unknown_package_that_gives_no_data_leaves_the_reads_complete(tmp_path, step):
    model = model_of(tmp_path, f'{USERS}import acme; log = "app_events"\n{step}\n{FIT}')
    assert (model.mentions, model.unnamed) == ({}, ())


def test_a_prediction_on_a_models_own_table_is_no_second_model(tmp_path):
    files = {f"ml/{name}.py": USERS.replace("users", name) + FIT for name in ("users", "shops")}
    found = models_in(tmp_path, files | {"ml/plots.py": USERS + "def diagnose(model): model.predict(df[['age']])"})
    assert {name: [read.role for read in model.reads] for name, model in found.items()} == {
        "shops": ["training"],
        "users": ["training", "serving"],
    }


def test_a_model_that_python_registers_and_sql_scores_under_an_alias(tmp_path):
    code = USERS + FIT + 'registry.log_model(m, model_name="CHURN")'
    model = model_of(
        tmp_path, code, {"score.sql": "with mv as model churn version v1 select mv!predict(age) from today"}
    )
    assert (model.name, [read.role for read in model.reads]) == ("CHURN", ["training", "serving"])


def test_code_that_settings_fill_in_is_no_model_of_its_own(tmp_path):
    code = 'def fit(name, training_table): run(f"CREATE MODEL `{name}` AS SELECT * FROM `{training_table}`")'
    settings = "segments:\n  vertex_model_name: segments\n  training_table: mart.users\n"
    model = model_of(tmp_path, code, {"jobs.yaml": settings})
    assert (model.name, model.unnamed, model.files) == ("segments", (), ("jobs.yaml", "churn/train.py"))


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"pipeline/01-train.R": "lm(y ~ x, d)", "valuation.Rproj": ""}, "valuation"),
        ({"src/train.py": FIT, "pyproject.toml": '[project]\nname = "eta"'}, "eta"),
        ({"src/train.py": FIT, "pyproject.toml": '[project]\nname = "shop"', "dbt_project.yml": "name: shop"}, "train"),
        ({"notebooks/02_train_demand.py": FIT}, "demand"),
    ],
)
def test_names(tmp_path, files, name):
    assert list(models_in(tmp_path, files)) == [name]


def test_predictions_go_to_a_table_whose_schema_is_one_of_several(tmp_path):
    code = USERS + FIT + 'm.predict(df).write.saveAsTable(("dev" if x else "prod") + ".scores")'
    assert set(model_of(tmp_path, code).outputs) == {"dev.scores", "prod.scores"}


def test_branches_that_drop_columns_leave_one_origin_for_each_source():
    frame = read(Read(Site("a.py", 1), "users"), "").without(["id"])
    for column in "abcdef":
        frame = stacked([frame, frame.without([column])], "")
    assert [origin.but for origin in frame.rest] == [{"id"}]


def test_long_winded_loops_cost_the_columns_and_not_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_EFFORT", 2000)
    loops = f"n = {list(range(20))}\nfor a in n:\n for b in n:\n  for c in n: df[f'x{{a}}{{b}}{{c}}'] = df.age\n"
    assert reads(model_of(tmp_path, USERS + loops + FIT)) == [("training", "users")]


def test_one_script_has_one_budget_however_many_functions_it_has(tmp_path, monkeypatch):
    monkeypatch.setattr(tracing, "MAX_SCRIPT_EFFORT", 20)
    code = USERS + "".join(f"def model_{n}(): m.fit(df[['age']], df.y{n})\n" for n in range(30))
    assert 0 < len(models_in(tmp_path, {"train.py": code})) < 5


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.R", 'm <- lm(y ~ x, dbReadTable(con, "app_users"))\n'),
        ("a.sql", "select * from ml.predict(model m, table app_users);\n"),
        ("a.yml", "- train_table: app_users\n"),
    ],
)
def test_a_crowded_file_is_unread_and_keeps_its_mentions(tmp_path, path, line):
    code = find_models(Folder(write(tmp_path, {path: line * 301}), ""))
    assert (code.models, [(file.path, list(file.mentions)) for file in code.unread]) == ((), [(path, ["app_users"])])


@pytest.mark.parametrize("indent", [None, 1])
def test_a_notebook_with_a_merge_conflict_is_unread_and_keeps_its_mentions(tmp_path, indent):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": (USERS + FIT).splitlines(True)}]}, indent=indent)
    code = find_models(Folder(write(tmp_path, {"a.ipynb": f"<<<<<<< HEAD\n{notebook}"}), ""))
    assert [(file.path, list(file.mentions)) for file in code.unread] == [("a.ipynb", ["users"])]


def test_a_sql_cell_of_a_snowflake_notebook_scores(tmp_path):
    cell = {"cell_type": "code", "metadata": {"language": "sql"}, "source": "select churn!predict(age) from today"}
    model = models_in(tmp_path, {"a.ipynb": json.dumps({"cells": [cell]})})["churn"]
    assert reads(model) == [("serving", "select churn!predict(age) from today")]


def test_a_suffix_in_capitals(tmp_path):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": USERS.replace("users", "shops") + FIT}]})
    assert list(models_in(tmp_path, {"a/users.PY": USERS + FIT, "b/shops.IPYNB": notebook})) == ["shops", "users"]


@pytest.mark.parametrize(
    ("target", "label"), [("(df.idle.to_numpy() > 90).astype(int)", None), ("(df.spend > 90).astype(int)", "spend")]
)
def test_a_feature_that_the_target_is_made_from_is_no_label(tmp_path, target, label):
    assert model_of(tmp_path, f'{USERS}m.fit(scale(df[["age", "idle"]]), {target})').label == label
