"""One model is one entry, under the name that its team uses."""

import json

import pytest

from tests.mlcode.reading import models_in

IMPORTS = "import joblib, mlflow, os, pickle, pandas as pd\nfrom pathlib import Path\nfrom sklearn.svm import SVC\n"
USERS = IMPORTS + 'df = pd.read_sql("select * from users", con)\n'
FIT = USERS + 'm = SVC().fit(df[["age"]], df.y)\n'


@pytest.mark.parametrize(
    ("saving", "paths"),
    [
        ('joblib.dump(m, "out/churn.joblib")', ("out/churn.joblib",)),
        ('pickle.dump(m, open(Path(__file__).parent / "churn.pkl", "wb"))', ("ml/churn.pkl",)),
        ('joblib.dump(m, "../kept/old.pkl")', ("kept/old.pkl",)),
        ('joblib.dump(m, os.environ["OUT"] + "/old.pkl")', ("kept/old.pkl",)),
        ('joblib.dump(m, "s3://bucket/churn.pkl")', ()),
        ('joblib.dump(m, f"churn_{day}.pkl")', ()),
    ],
)
def test_the_files_that_a_model_is_saved_to(tmp_path, saving, paths):
    (model,) = models_in(tmp_path, {"ml/train.py": FIT + saving, "kept/old.pkl": ""}).values()
    assert model.artifacts == paths


def scoring(model, applied='m.predict(df[["age"]])'):
    return USERS + f'm = {model}\ndf["p"] = {applied}\ndf.to_sql("scores", con)\n'


def summary(models):
    return {name: (model.fits, sorted({read.role for read in model.reads})) for name, model in models.items()}


BOTH = (True, ["serving", "training"])
BY_NAME = 'mlflow.pyfunc.load_model("models:/churn@champion")'


@pytest.mark.parametrize(
    ("training", "loading"),
    [
        ('import mlflow\nmlflow.autolog(registered_model_name="churn")\n' + FIT, BY_NAME),
        (
            'import mlflow\nmlflow.sklearn.autolog(registered_model_name="x")\n'
            + FIT
            + 'mlflow.register_model(uri, "churn")',
            BY_NAME,
        ),
        (
            FIT + 'mlflow.sklearn.log_model(m, "m", registered_model_name="churn")',
            'mlflow.sklearn.load_model(mlflow.MlflowClient().get_model_version_by_alias("churn", "live").source)',
        ),
        (FIT + 'import bentoml\nbentoml.sklearn.save_model("churn", m)', 'bentoml.sklearn.load_model("churn:latest")'),
        (FIT + 'Registry(s).log_model(m, model_name="churn")', 'Registry(s).get_model("CHURN").default'),
        (FIT + 'from google.cloud import aiplatform\naiplatform.Model.upload(display_name="churn")', BY_NAME),
    ],
)
def test_training_and_scoring_meet_in_a_registry(tmp_path, training, loading):
    files = {"lab/fit_svm.py": training, "jobs/nightly.py": scoring(loading)}
    assert summary(models_in(tmp_path, files)) == {"churn": BOTH}


def test_a_script_of_its_own_registers_the_model(tmp_path):
    files = {
        "ml/train.py": FIT + 'mlflow.sklearn.log_model(m, "model")',
        "ml/register.py": 'import mlflow\nmlflow.register_model(f"runs:/{run}/model", "churn")',
        "jobs/nightly.py": scoring(BY_NAME),
    }
    assert summary(models_in(tmp_path, files)) == {"churn": BOTH}


@pytest.mark.parametrize(
    ("saving", "loading"),
    [
        ('pd.Series({"model": m}).to_pickle("../out/churn.pkl")', 'pd.read_pickle("out/churn.pkl")["model"]'),
        ('joblib.dump({"model": m}, "churn.pkl")', 'joblib.load("/srv/churn.pkl")["model"]'),
        ('joblib.dump(m, "churn.pkl")', 'joblib.load(os.getenv("MODEL", "churn.pkl"))'),
    ],
)
def test_training_and_scoring_meet_in_a_file(tmp_path, saving, loading):
    files = {"ml/train.py": FIT + saving, "jobs/nightly.py": scoring(loading)}
    assert summary(models_in(tmp_path, files)) == {"churn": BOTH}


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    files = {
        "ml/churn.py": FIT + 'joblib.dump(m, "out/churn/model.pkl")',
        "ml/spend.py": FIT.replace("df.y", "df.spend") + 'joblib.dump(m, "out/spend/model.pkl")',
        "ml/score.py": scoring('joblib.load("/srv/out/spend/model.pkl")'),
    }
    assert summary(models_in(tmp_path, files)) == {"churn": (True, ["training"]), "spend": BOTH}


@pytest.mark.parametrize(
    ("function", "name"),
    [("run_fit_and_log", "retention"), ("train_and_save_churn", "churn"), ("sales_and_tax", "sales_and_tax")],
)
def test_the_verbs_of_a_function_are_no_name(tmp_path, function, name):
    code = USERS + f'def {function}(df):\n    SVC().fit(df[["age"]], df.y)\n{function}(df)'
    assert list(models_in(tmp_path, {"retention/train.py": code})) == [name]


PIPELINE = 'pipeline("text-classification", model="acme/topics")'


@pytest.mark.parametrize(
    ("model", "applied"),
    [
        (PIPELINE, 'm(df["body"].tolist())'),
        (PIPELINE, 'df["body"].apply(lambda text: m(text)[0]["label"])'),
        (PIPELINE, 'df["body"].map(lambda text: m(text)[0]["label"])'),
        (PIPELINE, 'df["body"].apply(m)'),
        (PIPELINE, '[m(text) for text in df["body"]]'),
        ('SentenceTransformer("acme/topics")', 'm.encode(df["body"])'),
        ('AutoModel.from_pretrained("acme/topics").eval()', 'm(**AutoTokenizer.from_pretrained("t")(df["body"]))'),
        ('boto3.client("sagemaker-runtime")', 'm.invoke_endpoint(EndpointName="topics", Body=df[["body"]].to_csv())'),
        ("WorkspaceClient()", 'm.serving_endpoints.query("topics", dataframe_records=df[["body"]].to_dict())'),
        ('mlflow.deployments.get_deploy_client("databricks")', 'm.predict(endpoint="topics", inputs=df[["body"]])'),
        ("None", 'requests.post(f"{host}/serving-endpoints/topics/invocations", json=df[["body"]].to_dict()).json()'),
    ],
)
def test_a_pretrained_model_only_scores(tmp_path, model, applied):
    imports = "from transformers import AutoModel, AutoTokenizer, pipeline\n"
    imports += "from sentence_transformers import SentenceTransformer\nimport requests\n"
    models = models_in(tmp_path, {"ml/churn.py": FIT, "ml/label.py": imports + scoring(model, applied)})
    assert summary(models) == {"churn": (True, ["training"]), "topics": (False, ["serving"])}
    assert models["topics"].reads[0].columns == ("body",)
    assert "a scoring job" in [use.by for use in models["topics"].uses]


def test_two_fine_tunings_of_one_model_are_two(tmp_path):
    tuning = (
        USERS + "from transformers import AutoModel, Trainer, pipeline\n"
        'm = AutoModel.from_pretrained("bert-base")\ntrainer = Trainer(model=m, train_dataset=df)\ntrainer.train()\n'
    )
    files = {
        "topics/train.py": tuning + 'trainer.save_model("out/topics")',
        "mood/train.py": tuning,
        "jobs/nightly.py": "from transformers import pipeline\n"
        + scoring('pipeline(model="out/topics")', "m(df.body)"),
    }
    assert summary(models_in(tmp_path, files)) == {"mood": (True, ["training"]), "topics": BOTH}


LINKING = (
    USERS
    + """\
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
settings = SettingsCreator(
    link_type="dedupe_only",
    comparisons=[cl.NameComparison("surname"), cl.ExactMatch("city").configure(term_frequency_adjustments=True)],
    blocking_rules_to_generate_predictions=["l.born = r.born and substr(l.zip, 1, 2) = substr(r.zip, 1, 2)"],
)
linker = Linker(df, settings, db_api=DuckDBAPI())
linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
linker.training.estimate_parameters_using_expectation_maximisation(block_on("email"))
linker.inference.predict(threshold_match_probability=0.9).as_pandas_dataframe().to_sql("matches", con)
"""
)


@pytest.mark.parametrize("given", ["df", '"users"', "[df]"])
def test_a_record_linker_reads_what_its_rules_compare(tmp_path, given):
    (model,) = models_in(tmp_path, {"people/link.py": LINKING.replace("Linker(df", f"Linker({given}")}).values()
    trained = {column for read in model.reads if read.role == "training" for column in read.columns}
    assert (trained, list(model.outputs)) == ({"born", "city", "email", "surname", "unique_id", "zip"}, ["matches"])


def test_a_record_linker_whose_rules_are_elsewhere_reads_any_column(tmp_path):
    (model,) = models_in(tmp_path, {"people/link.py": LINKING.replace("df, settings", 'df, "m.json"')}).values()
    assert {read.columns for read in model.reads} == {None}


def test_an_endpoint_is_the_model_that_it_serves(tmp_path):
    files = {
        "ml/train.py": FIT + 'mlflow.sklearn.log_model(m, "m", registered_model_name="churn")',
        "ops/serve.py": 'w.serving_endpoints.create("live", config={"served_entities": [{"entity_name": "churn"}]})',
        "jobs/nightly.py": scoring("WorkspaceClient()", 'm.serving_endpoints.query("live", inputs=df[["age"]])'),
    }
    assert summary(models_in(tmp_path, files)) == {"churn": BOTH}


def test_text_that_is_put_together_for_a_pretrained_model(tmp_path):
    code = f"""from transformers import pipeline
def label(rows):
    m = {PIPELINE}
    for row in rows:
        yield m(f"{{row.title}}: {{row.body}}")
spark.table("tickets").select("title", "body").rdd.mapPartitions(label)"""
    (read,) = models_in(tmp_path, {"label.py": code})["topics"].reads
    assert (read.table, read.columns) == ("tickets", ("body", "title"))


def test_a_pretrained_model_that_makes_features_is_no_entry(tmp_path):
    code = USERS + 'from sentence_transformers import SentenceTransformer as S\nSVC().fit(S("e5").encode(df.bio), df.y)'
    (model,) = models_in(tmp_path, {"ml/churn.py": code}).values()
    assert model.reads[0].columns == ("bio", "y")


def test_sql_that_calls_an_endpoint_scores_with_the_model_of_that_name(tmp_path):
    files = {
        "ml/train.py": FIT + 'mlflow.sklearn.log_model(m, "m", registered_model_name="main.ml.churn")',
        "sql/risks.sql": "create table risks as select id, ai_query('churn', struct(age)) as risk from users",
    }
    models = models_in(tmp_path, files)
    assert summary(models) == {"main.ml.churn": BOTH}
    assert [str(use) for use in models["main.ml.churn"].uses] == ["a scoring job at sql/risks.sql:1"]


def test_an_endpoint_whose_name_is_filled_in_goes_by_its_file(tmp_path):
    code = """spark.sql(f"create table risks as select ai_query('{name}', struct(age)) as risk from users")"""
    assert list(models_in(tmp_path, {"jobs/risk.py": code})) == ["risk"]


LOGGED = FIT + 'mlflow.sklearn.log_model(m, "model")'


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({}, ["churn"]),
        ({"svm/train.py": FIT}, ["churn", "svm"]),
        ({"svm/train.py": "", "lab/train.py": LOGGED}, ["churn", "lab"]),
        ({"svm/other.py": scoring(BY_NAME.replace("churn", "fraud"))}, ["churn", "fraud", "svm"]),
    ],
)
def test_a_name_given_in_the_registry_itself_goes_to_the_one_model_logged_beside_its_use(tmp_path, files, names):
    models = models_in(tmp_path, {"svm/train.py": LOGGED, "svm/score.py": scoring(BY_NAME)} | files)
    assert sorted(models) == names
    assert models["churn"].fits is (not files)


def test_a_package_that_is_run_goes_by_its_folder(tmp_path):
    assert list(models_in(tmp_path, {"model/training/__main__.py": FIT})) == ["training"]


SERVICE = USERS + "def score(name):\n    {0} = registry.fetch(name)\n    return {0}.predict(df)\n"


def test_a_model_that_only_a_run_identifies_goes_by_the_variable_that_holds_it(tmp_path):
    files = {
        "ml/train_churn.py": FIT,
        "api/daily.py": SERVICE.format("churn_pipeline"),
        "api/weekly.py": SERVICE.format("rating_model"),
        "api/monthly.py": SERVICE.format("loaded_rating_clf"),
    }
    found = models_in(tmp_path, files)
    assert {name: {site.path for site in model.sites} for name, model in found.items()} == {
        "churn": {"ml/train_churn.py", "api/daily.py"},
        "rating": {"api/weekly.py", "api/monthly.py"},
    }


def test_shared_settings_that_name_a_table_of_predictions_are_no_mention_of_it(tmp_path):
    start = IMPORTS + "import yaml, inhouse\nc = yaml.safe_load(open('settings.yml'))\ndf = inhouse.load(c)\n"
    files = {
        "settings.yml": "source: user_facts\nkept_in: churn_scores\n",
        "train_rating.py": start + "joblib.dump(SVC().fit(df, y), 'rating.pkl')",
        "score.py": start + "joblib.load('churn.pkl').predict(df).to_sql(c['kept_in'], con)",
    }
    found = models_in(tmp_path, files)
    assert set(found["churn"].outputs) == {"churn_scores"}
    assert set(found["rating"].mentions) == {"user_facts"}


def test_a_notebook_that_fits_again_with_one_more_table_has_one_model(tmp_path):
    cells = [
        USERS + "def attempt(rows):\n    return SVC().fit(rows.drop(columns='y'), rows.y)",
        "attempt(df)",
        'attempt(df.merge(pd.read_sql("select * from visits", con)))',
    ]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})
    (model,) = models_in(tmp_path, {"churn.ipynb": notebook}).values()
    assert {read.query for read in model.reads} == {"select * from users", "select * from visits"}


SAVED = FIT + 'joblib.dump(m, f"out/churn_{day}.pkl")'
SPEND = FIT.replace("df.y", "df.spend")


@pytest.mark.parametrize(
    ("saving", "loading"),
    [
        (SAVED, 'joblib.load(os.environ["MODEL"])'),
        (SAVED, 'joblib.load(pd.read_sql("select path from runs", con).iloc[0, 0])'),
        (SAVED, 'joblib.load(f"/srv/models/{name}.pkl")'),
        (SAVED, 'joblib.load("churn_latest.pkl")'),
        (LOGGED, 'mlflow.pyfunc.load_model(f"runs:/{run}/model")'),
        (LOGGED, 'mlflow.pyfunc.load_model(f"models:/{name}/Production")'),
        (
            USERS + "import keras\nkeep = keras.callbacks.ModelCheckpoint(path)\n"
            "keras.Sequential().fit(df, df.y, callbacks=[keep])",
            'keras.models.load_model(f"{folder}/saved_model")',
        ),
    ],
)
def test_a_name_that_a_run_completes_is_that_of_the_one_saved_model(tmp_path, saving, loading):
    files = {"churn/train.py": saving, "jobs/nightly.py": scoring(loading).replace("users", "visitors")}
    assert summary(models_in(tmp_path, files)) == {"churn": BOTH}


@pytest.mark.parametrize(
    "files",
    [
        {"jobs/nightly.py": scoring('joblib.load(f"fraud_{day}.pkl")')},
        {"jobs/nightly.py": scoring('joblib.load(f"models/fraud/{day}.pkl")')},
        {"jobs/nightly.py": scoring('mlflow.pyfunc.load_model(f"models:/fraud_{env}/1")')},
        {"jobs/nightly.py": scoring("vendor.client()")},
        {"jobs/score_fraud.py": scoring("joblib.load(path)")},
        {"jobs/nightly.py": USERS + "fraud_model = joblib.load(path)\nfraud_model.predict(df)"},
        {"jobs/nightly.py": scoring("joblib.load(path)"), "spend/train.py": SPEND + "joblib.dump(m, path)"},
        {"jobs/nightly.py": scoring("joblib.load(path)"), "churn/train.py": FIT},
    ],
)
def test_a_loaded_model_that_may_be_another_stays_apart(tmp_path, files):
    assert summary(models_in(tmp_path, {"churn/train.py": SAVED} | files))["churn"] == (True, ["training"])


SEARCH = USERS + "def objective(trial):\n    SVC().fit(df[['age']], df.y)\nstudy.optimize(objective)\n"


@pytest.mark.parametrize(
    ("trial", "count"),
    [
        (SEARCH, 1),
        (USERS + "cross_val_score(SVC(), df[['age']], df.y)", 1),
        (USERS + "GridSearchCV(SVC(), grid).fit(df[['age']], df.y)", 1),
        (USERS + "joblib.dump(GridSearchCV(SVC(), grid).fit(df[['age']], df.y), 'rival.pkl')", 2),
        (USERS + "GridSearchCV(SVC(), grid).fit(df[['age']], df.y).predict(df).to_sql('scores', con)", 2),
        (SEARCH.replace("df.y", "df.spend"), 2),
        (SEARCH.replace("users", "visitors"), 2),
    ],
)
def test_a_search_is_part_of_the_model_that_it_tunes(tmp_path, trial, count):
    models = models_in(tmp_path, {"lab/depths.py": trial, "ml/churn.py": SAVED})
    assert (len(models), models["churn"].site.path) == (count, "ml/churn.py")


@pytest.mark.parametrize(
    ("label", "saving", "count"),
    [
        ("y", "", 1),
        ("spend", "joblib.dump(Stack(base, top), 'churn.pkl')", 1),
        ("spend", "joblib.dump(base, 'spend.pkl')\njoblib.dump(top, 'churn.pkl')", 2),
        ("y", "mlflow.sklearn.log_model(base, registered_model_name='visits')", 2),
    ],
)
def test_a_base_learner_is_part_of_the_stacked_model(tmp_path, label, saving, count):
    code = f"""{USERS}visits = pd.read_sql("select * from visits", con)
base = SVC().fit(visits[["pages"]], visits.{label})
top = SVC().fit(np.column_stack([base.predict(df[["pages"]]), df.age]), df.y)
{saving}"""
    models = models_in(tmp_path, {"ml/churn.py": code}).values()
    assert (len(models), "y" in {model.label for model in models}) == (count, True)


@pytest.mark.parametrize(
    ("helper", "count"),
    [
        ("def stability(model, X, y):\n    return model.fit(X, y)", 1),
        ("class Calibrated:\n    def fit(self, X, y):\n        self.inner = SVC().fit(X, y)", 1),
        ("def segments(X):\n    return KMeans().fit(X)", 2),
        ("def spend(model, X, y):\n    joblib.dump(model.fit(X, y), 'spend.pkl')", 2),
    ],
)
def test_a_helper_with_no_data_and_no_estimator_is_no_model(tmp_path, helper, count):
    assert len(models_in(tmp_path, {"ml/churn.py": FIT, "ml/extras.py": IMPORTS + helper})) == count


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (FIT + 'm.save("out/churn/saved_model")', "churn"),
        (FIT + 'mlflow.sklearn.log_model(m, registered_model_name=f"churn_{city}")', "churn"),
        (USERS + 'def perform_grid_search():\n    joblib.dump(SVC().fit(df, df.y), "churn.pkl")', "churn"),
    ],
)
def test_how_a_model_is_made_or_kept_is_no_name(tmp_path, code, name):
    assert list(models_in(tmp_path, {"airflow/train.py": code})) == [name]


@pytest.mark.parametrize(("features", "count"), [("age", 1), ("visits", 2)])
def test_a_notebook_that_repeats_a_step_is_that_model(tmp_path, features, count):
    step = "from dagster import asset\n@asset\ndef churn(users):\n    return SVC().fit(users[['age']], users.y)"
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": FIT.replace("age", features)}]})
    assert len(models_in(tmp_path, {"assets.py": step, "lab/trying.ipynb": notebook})) == count


@pytest.mark.parametrize(
    ("table", "expected"),
    [("users", {"churn": BOTH}), ("orders", {"churn": (False, ["serving"]), "fitting": (True, ["training"])})],
)
def test_a_name_from_a_later_stage_goes_to_the_logged_model_of_the_same_tables(tmp_path, table, expected):
    files = {"train/fitting.py": FIT + "mlflow.autolog()", "predict/job.py": scoring(BY_NAME).replace("users", table)}
    assert summary(models_in(tmp_path, files)) == expected


def test_an_unknown_model_is_the_one_that_its_own_file_fits(tmp_path):
    scores = "def score(store, rows):\n    return store.fetch().predict(rows * 2)\n"
    files = {"dags/churn.py": FIT + scores, "dags/fraud.py": FIT.replace("users", "orders")}
    assert {name: bool(model.scored_at) for name, model in models_in(tmp_path, files).items()} == {
        "churn": True,
        "fraud": False,
    }


FLOW = (
    IMPORTS
    + """from metaflow import FlowSpec, S3
class Churn(FlowSpec):
    def start(self):
        self.note = 1
    def score(self):
        m = joblib.load(S3(run=self).get("churn.pkl").path)
        m.predict(pd.read_sql("select * from users", con)[["age"]]).to_sql("scores", con)
"""
)
POST = (
    USERS
    + """import requests
host = os.environ["HOST"]
requests.post(f"{host}/serving-endpoints/churn/invocations", headers={"token": a}, json=df[["age"]].to_dict())
"""
)


@pytest.mark.parametrize(
    ("code", "old", "new", "differs"),
    [
        (FLOW, "note = 1", "note = 2", False),
        (FLOW, "churn.pkl", "other.pkl", True),
        (FLOW, "run=self", 'run=self, prefix="old"', True),
        (FLOW, '[["age"]]', '[["age"]] * 2', True),
        (POST, '"HOST"]', '"HOST"]\nif "." not in host:\n    host += ".com"', False),
        (POST, '"token": a', '"token": b', False),
        (POST, "/churn/", "/fraud/", True),
        (POST, '[["age"]]', '[["age"]].abs()', True),
        (POST.replace("{host}", "https://prod"), "//prod", "//dev", True),
    ],
)
def test_how_a_model_is_reached_is_no_part_of_its_scoring(tmp_path, code, old, new, differs):
    (before,), (after,) = (models_in(tmp_path, {"a.py": text}).values() for text in (code, code.replace(old, new)))
    assert (before.scoring_digest != after.scoring_digest) == differs


@pytest.mark.parametrize(("root", "is_followed"), [("src", True), ("vendor_kit", False)])
def test_a_package_in_src_is_imported_whether_or_not_that_has_an_init(tmp_path, root, is_followed):
    files = {
        f"{root}/__init__.py": "",
        f"{root}/shop/data.py": USERS,
        "jobs/churn.py": IMPORTS + 'from shop.data import df\nSVC().fit(df[["age"]], df.y)',
    }
    assert bool(models_in(tmp_path, files)["churn"].reads) == is_followed
