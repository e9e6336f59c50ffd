"""Python code in, models out."""

import json
import logging
import re
import tracemalloc
from pathlib import Path
from textwrap import dedent

import pytest

from downwind.mlcode.readers.python import read_python
from downwind.mlcode.records import Code, CodeModel
from downwind.python.source import parsing
from downwind.python.source.triggers import TRIGGERS
from downwind.repository.folders import Folder
from downwind.repository.sites import Site

IMPORTS = "import os, json, yaml, joblib, mlflow, numpy as np, pandas as pd; from pathlib import Path\n"
USERS = 'df = pd.read_sql("select * from users", con)\n'
FIT = 'm.fit(df[["age"]], df.y)\n'


@pytest.fixture
def trace(tmp_path_factory):
    def trace(files: str | dict[str, str]) -> Code:
        root: Path = tmp_path_factory.mktemp("repository")
        files = {"churn/train.py": files} if isinstance(files, str) else files
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            plain = path.endswith(".py") and not text.startswith("# Databricks")
            (root / path).write_text((IMPORTS if plain else "") + dedent(text))
        candidates = [path for path in files if path.endswith((".py", ".ipynb")) and re.search(TRIGGERS, files[path])]
        return read_python(Folder(root, ""), candidates, sorted(files))

    return trace


def only(code: Code) -> CodeModel:
    [model] = code.models
    assert not code.unread
    return model


def reads(model: CodeModel, role: str = "training") -> dict[str, str]:
    """Each table or query with its columns, where `* -id` is all but id."""
    return {
        read.table or " ".join(read.query.split()): (
            " ".join(read.columns) if read.columns is not None else " -".join(["*", *read.excluded])
        )
        for read in model.reads
        if read.role == role
    }


def notebook(*cells: str) -> str:
    listed = [{"cell_type": "code", "outputs": [], "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": listed}, indent=1)


@pytest.mark.parametrize(
    ("code", "columns"),
    [
        (FIT, "age y"),
        ('m.fit(df.drop(columns=["id", "y"]), df.y)', "* -id"),
        ('y = df.pop("y"); del df["id"]; m.fit(df, y)', "* -id"),
        ('df.drop("id", axis=1, inplace=True); m.fit(df.drop("y", axis=1), df.y)', "* -id"),
        ('if flag: df.drop("id", axis=1, inplace=True)\nm.fit(df, df.y)', "*"),
        ('m.fit(df[[c for c in df.columns if c not in ("id", "y")]], df.y)', "* -id"),
        ('m.fit(df[df.columns.difference(["id", "y"])], df.y)', "* -id"),
        ('m.fit(df.rename(columns={"day": "ds", "n": "y"})[["ds", "y"]])', "day n"),
        ('A = ["age"]; B = ["plan"]; m.fit(df[A + B], df.y)', "age plan y"),
        ('A = ["age"]\nif flag: A.append("plan")\nm.fit(df[A], df.y)', "age plan y"),
        ('m.fit(df[[f"lag_{n}" for n in (1, 2)]], df.y)', "lag_1 lag_2 y"),
        ("m.fit(df[df.columns[2:]], df.y)", "*"),
        ("m.fit(df.iloc[:, :-1], df.iloc[:, -1])", "*"),
        ('m.fit(df[[other, "age"]], df.y)', "*"),
        ('df["log_km"] = np.log(df.km + 1); m.fit(df[["log_km"]].values, df.y)', "km y"),
        ('df = df.assign(r=lambda d: d.a / d["b"]); m.fit(df[["r"]], df.y)', "a b y"),
        ('df["r"] = df.apply(lambda r: 1 if r.a > 2 else r["b"], axis=1); m.fit(df[["r"]], df.y)', "a b y"),
        ('df["r"] = 0; df.loc[df.a > 1, "r"] = 1; m.fit(df[["r"]], df.y)', "a y"),
        ("df = df[df.active & (df.n > 3)]\n" + FIT, "active age n y"),
        ("df = df.query(\"plan == 'pro' and n > @least\")\n" + FIT, "age n plan y"),
        ('df = df.dropna(subset=["plan"]).fillna(df.median())\n' + FIT, "age plan y"),
        ("RETRAIN = False\nif RETRAIN: " + FIT, "age y"),
        ("def job():\n  def inner(): " + FIT + "  schedule(inner)", "age y"),
        ('df["age"].fillna(df.guess, inplace=True)\n' + FIT, "age guess y"),
        ('df = df.withColumn("age", col("born").cast("int"))\n' + FIT, "born y"),
        ("df = df.dropna()\n" + FIT, "*"),
        ("df.columns = [c.lower() for c in df.columns]\n" + FIT, "age y"),
        ("df.columns = df.columns.str.lower()\n" + FIT, "age y"),
        ('g = df.groupby("shop").agg(n=("id", "count"), y=("paid", "sum")); m.fit(g[["n"]], g.y)', "id paid shop"),
        ('g = df.groupby("day")["n"].sum().reset_index(name="y"); m.fit(g[["day"]], g.y)', "day n"),
        ("from inhouse import clean\ndf = clean(df)\n" + FIT, "*"),
        ("from inhouse import clean\nclean(df)\n" + FIT, "*"),
        ('print(df.describe()); df.plot(); df["other"].hist()\n' + FIT, "age y"),
        ('m.fit(pd.get_dummies(df[["age", "plan"]]), df.y)', "age plan y"),
        ('a, b, c, d = train_test_split(df[["age"]], df.y, stratify=df.plan); m.fit(a, c)', "age plan y"),
        ('X = df[["age"]]\nfor a, b in folds.split(X): m.fit(X.iloc[a], df.y.iloc[a])', "age y"),
        ('m.fit(StandardScaler().fit_transform(df[["age"]]), df.y)', "age y"),
        (
            'pre = ColumnTransformer([("n", StandardScaler(), ["age"]), ("c", OneHotEncoder(), ["plan"])])\n'
            'GridSearchCV(Pipeline([("pre", pre), ("m", Ridge())]), {}).fit(df, df.y)',
            "age plan y",
        ),
        ('import statsmodels.formula.api as smf\nsmf.ols("y ~ np.log(a) + C(b)", data=df).fit()', "a b y"),
        ('import statsmodels.api as sm\nprint(sm.OLS(df.y, sm.add_constant(df[["a"]])).fit().summary())', "a y"),
        ('import xgboost as xgb\nxgb.train({}, xgb.DMatrix(df[["a"]], label=df.y))', "a y"),
        ("from pmdarima import auto_arima\nauto_arima(df.sales)", "sales"),
        ("from scipy.optimize import curve_fit\ncurve_fit(f, df.x, df.y)", "x y"),
        ('df["cluster"] = KMeans(3).fit_predict(df[["a", "b"]])', "a b"),
        ('p = Prophet(); p.add_regressor("rain"); p.fit(df.rename(columns={"day": "ds", "n": "y"}))', "day n rain"),
        (
            """
import torch
class Net(torch.nn.Module):
    def forward(self, x): return x
net = Net().to("cpu")
data = torch.utils.data.TensorDataset(torch.tensor(df[["a"]].values), torch.tensor(df.y.values))
for epoch in range(3):
    for x, y in torch.utils.data.DataLoader(data):
        torch.nn.MSELoss()(net(x), y).backward()
""",
            "a y",
        ),
    ],
)
def test_columns(trace, code, columns):
    assert reads(only(trace(USERS + code))) == {"select * from users": columns}


@pytest.mark.parametrize(
    ("code", "source"),
    [
        ('df = pd.read_sql_table("users", con, schema="mart")', "mart.users"),
        ('df = pd.read_sql("users", con)', "users"),
        ('df = spark.table(f"{catalog}.gold.users").toPandas()', "gold.users"),
        ('df = spark.read.format("bigquery").option("table", "mart.users").load().toPandas()', "mart.users"),
        ('df = ibis.connect(url).table("users").execute()', "users"),
        ('import duckdb\ndf = duckdb.sql("select age, y from users").pl()', "select age, y from users"),
        ('df = pd.read_sql(sqlalchemy.text("select * from t where a = :a"), con)', "select * from t where a = :a"),
        ('cur = con.cursor(); cur.execute("select * from t"); df = cur.fetch_pandas_all()', "select * from t"),
        ('df = warehouse.frame("use x; select * from t -- all\\n;")', "select * from t"),
        ('df = pd.read_sql("select * from t where a = %(a)s", con)', "select * from t where a = :a"),
        ('df = pd.read_sql("select * from {}".format("t"), con)', "select * from t"),
        ('df = pd.read_sql("select * from %s" % "t", con)', "select * from t"),
        ('df = pd.read_sql(Template("select * from {{ t }}").render(t="u"), con)', "select * from u"),
        ("df = pd.read_sql(f\"select {', '.join(['age', 'y'])} from t\", con)", "select age, y from t"),
        (
            "df = client.query(f\"select * from `{os.getenv('P')}.mart.t` where d > '{d}' limit {n}\").to_dataframe()",
            "select * from `mart.t` where d > '?' limit :value",
        ),
        ('df = spark.table(os.getenv("TABLE", "users"))', "users"),
        ('dbutils.widgets.text("t", "users"); df = spark.table(dbutils.widgets.get("t"))', "users"),
        ('p = ArgumentParser(); p.add_argument("--t", default="users"); df = spark.table(p.parse_args().t)', "users"),
        (
            """
@dataclass
class Spec:
    table: str
    def query(self): return f"select * from {self.table}"
df = pd.read_sql(Spec(table="users").query(), con)""",
            "select * from users",
        ),
    ],
)
def test_reads(trace, code, source):
    model = only(trace(f"{code}\n{FIT}"))
    assert (reads(model), model.unnamed, model.label) == ({source: "age y"}, (), "y")


def test_a_hole_that_could_be_a_clause_leaves_every_column_open(trace):
    assert reads(only(trace('df = pd.read_sql(f"select age, y from users {where}", con)\n' + FIT))) == {"users": "*"}


@pytest.mark.parametrize(
    "read", ["spark.table(name)", 'pd.read_sql(f"select * from mart.{t}", c)', 'pd.read_sql(metrics.get("a").sql, c)']
)
def test_a_table_that_is_left_open(trace, read):
    model = only(trace(f"df = {read}\n{FIT}"))
    assert (model.reads, model.unnamed) == ((), (Site("churn/train.py", 2),))


@pytest.mark.parametrize("data", ['pd.read_csv("users.csv")', "load_iris().frame"])
def test_a_model_on_a_file_has_no_reads(trace, data):
    model = only(trace(f"df = {data}\n{FIT}"))
    assert (model.name, model.reads, model.unnamed) == ("churn", (), ())


@pytest.mark.parametrize(
    "code",
    [
        "from sklearn.preprocessing import LabelEncoder\nLabelEncoder().fit(df.plan)",
        "make_pipeline(SimpleImputer(), StandardScaler()).fit(df)",
        "def prepare(scaler): scaler.fit(df)",
        "from PIL import ImageOps\nImageOps.fit(image, size)",
        "net.train()",
    ],
)
def test_what_is_no_model(trace, code):
    assert trace(USERS + code) == Code()


def test_named_columns_are_those_that_the_job_fails_without(trace):
    code = """\
        df = pd.read_sql("select * from users", con)
        FEATURES = ["age",
                    "plan"]
        df = df.drop(columns=["id"]).drop(columns=["tmp"], errors="ignore").rename(columns={"n": "y", "a": "b"})
        extra = [c for c in ["bonus"] if c in df.columns]
        df["made"] = 1
        m.fit(df[FEATURES + extra + ["made"]], df.y)
    """
    [read] = only(trace(code)).reads
    assert {column: site.line for column, site in read.named.items()} == {"age": 3, "plan": 4, "id": 5, "n": 5}
    assert read.columns == ("age", "bonus", "n", "plan")


def test_a_join_counts_its_keys_and_proves_no_other_column(trace):
    model = only(trace('df = spark.table("a").toPandas().merge(spark.table("b").toPandas(), on="id")\n' + FIT))
    assert reads(model) == {"a": "age id y", "b": "age id y"}
    assert [list(read.named) for read in model.reads] == [["id"], ["id"]]


def test_spark_ml(trace):
    code = """
        from pyspark.ml import Pipeline, classification, feature
        from pyspark.sql import functions as F
        df = spark.table("users").filter(F.col("active")).withColumn("r", F.log("a") / F.col("b"))
        stages = [feature.VectorAssembler(inputCols=["r", "c"], outputCol="features"),
                  classification.GBTClassifier(labelCol="y")]
        train, test = df.randomSplit([0.8, 0.2])
        fitted = Pipeline(stages=stages).fit(train)
        fitted.transform(spark.table("today").withColumn("r", F.col("d"))).write.mode("append").saveAsTable("ml.scores")
    """
    model = only(trace(code))
    assert (reads(model), reads(model, "serving")) == ({"users": "a active b c y"}, {"today": "c d"})
    assert (model.label, list(model.outputs)) == ("y", ["ml.scores"])


def test_polars(trace):
    code = """
        import polars as pl
        df = pl.read_database("select * from t", con).filter(pl.col("ok"))
        df = df.with_columns((pl.col("a") / pl.col("b")).alias("r"), pl.col("c").log())
        m.fit(df.select("r", "c").to_numpy(), df["y"])
    """
    assert reads(only(trace(code))) == {"select * from t": "a b c ok y"}


def test_package_with_settings_a_query_file_and_a_command(trace):
    model = only(
        trace(
            {
                "jobs/churn/settings.yml": "table: users\nfeatures:\n  - age\n  - plan\n",
                "jobs/churn/sql/train.sql": "select * from mart.{table}",
                "jobs/churn/lib/data.py": """
                    def load(table):
                        query = (Path(__file__).parents[1] / "sql" / "train.sql").read_text()
                        return pd.read_sql(query.format(table=table), con)
                """,
                "jobs/churn/lib/model.py": """
                    class Trainer:
                        def __init__(self, cfg): self.features = cfg["features"]
                        def learn(self, df): Ridge().fit(df[self.features], df.y)
                """,
                "jobs/churn/main.py": """
                    import click
                    from lib import data
                    from lib.model import Trainer
                    @click.command()
                    @click.option("--config", "-c", default="settings.yml")
                    def main(config):
                        with open(config) as file:
                            cfg = yaml.safe_load(file)
                        Trainer(cfg).learn(data.load(cfg["table"]))
                    if __name__ == "__main__":
                        main()
                """,
            }
        )
    )
    assert (model.name, reads(model)) == ("churn", {"select * from mart.users": "age plan y"})
    assert model.reads[0].named["plan"] == Site("jobs/churn/settings.yml", 4)
    assert {"jobs/churn/main.py", "jobs/churn/lib/model.py", "jobs/churn/lib/data.py"} <= set(model.files)


@pytest.mark.parametrize("path", ['f"configs/{sys.argv[1]}.yaml"', "sys.argv[1]", 'os.getenv("C", "configs/b2c.yaml")'])
def test_a_model_for_each_settings_file(trace, path):
    script = f'df = spark.table(yaml.safe_load(open({path}))["table"])\n{FIT}'
    code = trace({"train.py": script, "configs/b2c.yaml": "table: users", "configs/b2b.yaml": "table: firms"})
    assert {model.name: list(reads(model)) for model in code.models} == {"b2c": ["users"], "b2b": ["firms"]}


def test_a_file_hands_data_from_one_script_to_another(trace):
    export = USERS + 'df[df.active].rename(columns={"years": "age"}).to_parquet(f"{out}/u.pq")'
    model = only(trace({"etl/export.py": export, "churn/train.py": 'df = pd.read_parquet("data/u.pq")\n' + FIT}))
    assert reads(model) == {"select * from users": "active y years"}


def test_search_and_refit_are_one_model_and_its_test_is_no_serving(trace):
    code = """
        from sklearn.metrics import f1_score
        df, test = spark.table("users"), spark.table("held_out")
        search = GridSearchCV(SVC(), grid).fit(df[["age"]], df.y)
        final = SVC(**search.best_params_).fit(df[["age"]], df.y)
        f1_score(test.y, final.predict(test[["age"]]))
    """
    model = only(trace(code))
    assert (reads(model), reads(model, "serving")) == ({"users": "age y"}, {})


def test_two_labels_are_two_models(trace):
    code = trace(USERS + 'for label in ["churned", "spend"]: Ridge().fit(df[["age"]], df[label])')
    assert [model.name for model in code.models] == ["churn_churned", "churn_spend"]


@pytest.mark.parametrize(
    ("save", "load", "name"),
    [
        ('joblib.dump(m, "out/m.pkl")', 'joblib.load(f"{folder}/m.pkl")', "churn"),
        ('mlflow.sklearn.log_model(m, registered_model_name="c")', 'mlflow.pyfunc.load_model("models:/c@live")', "c"),
        ('mlflow.register_model(uri, "c")', 'mlflow.sklearn.load_model(f"models:/c/{version}")', "c"),
    ],
)
def test_scoring_joins_its_model(trace, save, load, name):
    score = f"""
        df = spark.table("today").toPandas()
        df["p"] = {load}.predict(df[["age"]])
        df[["id", "p"]].to_sql("scores", con, schema="ml")
    """
    model = only(trace({"churn/train.py": USERS + FIT + save, "batch/score.py": score}))
    assert (model.name, model.registered, reads(model, "serving")) == (name, name == "c", {"today": "age"})
    assert model.outputs == {"ml.scores": Site("batch/score.py", 5)}


def test_scoring_alone(trace):
    model = only(trace('joblib.load("eta.pkl").predict(pd.read_sql("select * from today", c))'))
    assert (model.name, model.fits, reads(model, "serving")) == ("eta", False, {"select * from today": "*"})


def test_dbt_python_model(trace):
    code = """
        def model(dbt, session):
            df = dbt.ref("users").to_pandas().merge(dbt.source("raw", "plans").to_pandas()[["id"]], on="id")
            m = Ridge().fit(df[["age"]], df.y)
            df["p"] = m.predict(df[["age"]])
            return df
    """
    model = only(trace({"models/churn_scores.py": code}))
    assert (model.name, model.node, list(model.outputs)) == ("churn_scores", "churn_scores", ["churn_scores"])
    assert reads(model) == {"users": "age id y", "raw.plans": "id"}


def test_dagster_assets(trace):
    code = """
        from dagster import asset, AssetIn
        @asset(ins={"df": AssetIn(key=["mart", "users"])})
        def churn(context, df): return Ridge().fit(df[["age"]], df.y)
        @asset
        def scores(churn, today): return today.assign(p=churn.predict(today[["age"]]))
    """
    model = only(trace({"assets.py": code}))
    assert (model.name, reads(model), reads(model, "serving")) == ("churn", {"users": "age y"}, {"today": "age"})
    assert list(model.outputs) == ["scores"]


def test_a_fit_that_an_asset_and_a_script_both_run_is_one_model(trace):
    code = """
        from dagster import asset
        def fit():
            df = pd.read_sql("select * from users", con)
            return Ridge().fit(df[["age"]], df.y)
        @asset
        def churn(): return fit()
        if __name__ == "__main__": fit()
    """
    model = only(trace({"assets.py": code}))
    assert (model.name, reads(model)) == ("churn", {"select * from users": "age y"})


def test_kedro_pipeline(trace):
    files = {
        "conf/base/catalog.yml": "raw:\n  type: pandas.SQLTableDataset\n  table_name: users\n",
        "conf/base/parameters.yml": "options:\n  features: [age]\n",
        "src/p/churn/nodes.py": """
            def split(df, options): return df[options["features"]], df.y
            def train(X, y): return Ridge().fit(X, y)
        """,
        "src/p/churn/pipeline.py": """
            from kedro.pipeline import Pipeline, node
            from .nodes import split, train
            def create_pipeline():
                return Pipeline([node(split, ["raw", "params:options"], ["X", "y"]), node(train, ["X", "y"], "m")])
        """,
    }
    assert reads(model := only(trace(files))) == {"users": "age y"}
    files["conf/base/catalog.yml"] += "  load_args: {parse_dates: [age]}\n"
    assert only(trace(files)).digest != model.digest


def test_notebook_lines_are_those_of_the_file(trace):
    text = notebook("%run ./settings\n!pip install x", "what is this?!", 'df = spark.table(f"{db}.users")\n' + FIT)
    model = only(trace({"churn.ipynb": text, "settings.ipynb": notebook('db = "gold"')}))
    assert reads(model) == {"gold.users": "age y"}
    assert "m.fit" in text.splitlines()[model.site.line - 1]


def test_sql_cells(trace):
    cells = ["# Databricks notebook source", "# MAGIC %md\n# MAGIC Hi", "# MAGIC %sql\n# MAGIC select * from users"]
    text = "\n\n# COMMAND ----------\n\n".join([*cells, "df = _sqldf.toPandas()\n" + FIT])
    model = only(trace({"churn.py": text}))
    assert (reads(model), model.site.line) == ({"select * from users": "age y"}, 16)
    model = only(trace({"churn.ipynb": notebook("%%bigquery df\nselect * from users", FIT)}))
    assert (reads(model), model.reads[0].dialect) == ({"select * from users": "age y"}, "bigquery")


def test_a_notebooks_copy_is_the_scripts_model(trace):
    model = only(trace({"a/explore.ipynb": notebook(USERS, FIT), "churn/train.py": USERS + FIT}))
    assert (model.name, model.files) == ("churn", ("a/explore.ipynb", "churn/train.py"))


JOB = """
DEPTH = 3
def scale(x):
    return x / 10
def main():
    df = pd.read_sql("select * from users", con)
    df = df[df.n > 5]
    df["age"] = df.age.map(scale)
    if balance:
        df = df.sample(frac=0.5)
    m = Forest(max_depth=DEPTH)
    m.set_params(trees=10)
    m.fit(df[["age"]], df.y)
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("DEPTH = 3", "DEPTH = 4", True),
        ("x / 10", "x / 100", True),
        ("n > 5", "n >= 5", True),
        ("if balance", "if not balance", True),
        ("trees=10", "trees=20", True),
        ("Forest", "Boost", True),
        ('[["age"]]', '[["age", "n"]]', True),
        ("DEPTH = 3", "# deep enough\n\nDEPTH = (3)", False),
        ("    return x", '    """Tenths."""\n    print(x)\n    return x', False),
        ("    m.fit", '    logger.info(f"{len(df)} rows")\n    mlflow.log_param("a", 1)\n    m.fit', False),
        ("select *", "select age, y, n", False),
        ("df", "frame", False),
    ],
)
def test_digest(trace, old, new, changes):
    assert (only(trace(JOB)).digest != only(trace(JOB.replace(old, new))).digest) == changes


def test_unreadable_candidates_are_reported_without_their_text(trace, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_CODE_CHARACTERS", 500)
    with_output = notebook(FIT).replace('"outputs": []', f'"outputs": ["{"x" * 1000}"]')
    code = trace({"a.py": "m.fit(hunter2", "b.ipynb": "{m.fit(", "c.py": FIT * 50, "d.ipynb": with_output})
    assert [(each.path, each.reason) for each in code.unread] == [
        ("a.py", "does not parse as Python"),
        ("b.ipynb", "does not parse as a notebook"),
        ("c.py", "has more than 500 characters of code"),
    ]
    assert [model.site.path for model in code.models] == ["d.ipynb"]


def test_no_other_string_reaches_a_record(trace):
    code = """
        con = create_engine("postgresql://me:hunter2@db/x")
        df = pd.read_sql("select * from users -- hunter2", con).fillna("hunter2").query("a == 'hunter2'")
        other = pd.read_sql("postgresql://me:hunter2@db/x", con)
        m.fit(df, other.y, token="hunter2")
    """
    assert "hunter2" not in repr(only(trace(code)))


@pytest.mark.parametrize(
    "code",
    [
        "def f(x): return f(x) + f(x)\nf(1)",
        "a = [1]\n" + "a = [a, a, *a]\n" * 200 + "g(a)",
        's = "ab"\n' + "s = s + s\n" * 100 + "g(s)",
        "a = {}; a['a'] = a; g(a)\nwhile True: pass",
        "class A(A): pass\nA().x()",
        "x = " + "-" * 900 + "1",
        "a = [1, 2, 3, 4, 5, 6, 7, 8, 9] + [0]\n[0 for b in a for c in a for d in a for e in a for f in a for g in a]",
    ],
)
def test_odd_code_ends_with_a_model_or_a_gap(trace, code):
    found = trace(f"{USERS}{code}\n{FIT}")
    assert len(found.models) + len(found.unread) == 1


DOUBLING = {
    "expressions": "from pyspark.sql.functions import col\ne = col('a')\n" + "e = e + e\ne = e.otherwise(e)\n" * 100,
    "texts": 's = "ab"\n' + "s = s + s\n" * 16 + "a = [s]\n" + "a = a + a\n" * 11 + 'g("".join(a[:1400]))',
    "templates": 's = "{0}"\n' + "s = s + s\n" * 10 + 't = "ab"\n' + "t = t + t\n" * 16 + "s.format(t)",
    "paths": 's = "a/"\n' + "s = s + s\n" * 14 + "Path(s).parents",
    "branches": "".join(f"{v} = {n}\n" + f"{v} = [{f'{v}, ' * 90}]\n" * 3 for n, v in enumerate("ab"))
    + "a if x else b",
    "selections": "a = ['age']\n" + "a = [a, a]\n" * 60 + "df[a]",
    "merge keys": 'yaml.safe_load(open("merges.yml"))',
    "interpolation": 'yaml.safe_load(open("holes.yml"))',
}
SETTINGS = {
    "merges.yml": "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)),
    "holes.yml": f"a: {'x' * 50_000}\nb: {'${a}' * 5000}",
}


@pytest.mark.parametrize("kind", DOUBLING)
def test_nothing_doubles_without_end(trace, kind):
    tracemalloc.start()
    try:
        found = trace({"train.py": f"{USERS}{DOUBLING[kind]}\n{FIT}", **SETTINGS})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(found.models) + len(found.unread) == 1
    assert peak < 50 * 2**20


@pytest.mark.parametrize(
    ("training", "far"),
    [
        (f"def train(df): {FIT}", f"from churn.train import train\n{USERS}train(df)"),
        (f'df = pd.read_parquet("signups.parquet")\n{FIT}', f'{USERS}df.to_parquet("signups.parquet")'),
    ],
)
def test_a_caller_or_a_hand_off_is_found_however_far_away(trace, training, far):
    crowd = {f"churn/m{n}.py": "" for n in range(160)}
    assert reads(only(trace({"churn/train.py": training, "jobs/daily/run.py": far, **crowd}))) == {
        "select * from users": "age y"
    }


def test_settings_past_those_that_are_tried_are_unread(trace):
    settings = {f"churn/conf/{n:02}.yml": f"table: users_{n}" for n in range(13)}
    code = f'df = spark.table(yaml.safe_load(open(input()))["table"])\n{FIT}'
    found = trace({"churn/train.py": code, **settings})
    assert (len(found.models), [file.path for file in found.unread]) == (12, ["churn/conf/12.yml"])


def test_a_fit_that_is_never_reached_is_not_hidden_by_another(trace):
    slow = f"[0{' for a in N' * 11}]"
    found = trace(f"{USERS}{FIT}N = [1, 2, 3]\ndef other():\n    {slow}\n    {FIT}")
    assert (len(found.models), [file.path for file in found.unread]) == (1, ["churn/train.py"])


def test_a_bug_of_the_reader_is_a_gap_for_users_and_a_failure_in_tests(trace, monkeypatch, caplog):
    monkeypatch.setattr("downwind.python.calls.call", lambda *_: {}["hunter2"])
    with pytest.raises(pytest.fail.Exception, match="KeyError"):
        trace(FIT)
    monkeypatch.setattr(logging.getLogger("downwind.python"), "handlers", [])
    assert [file.reason for file in trace(FIT).unread] == ["met a bug in downwind"]
    assert "KeyError" in caplog.text
    assert "hunter2" not in caplog.text


def test_what_is_too_deep_to_follow_is_a_table_that_is_not_named(trace):
    chain = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(20)) + 'def f20(): return spark.table("plans")\n'
    model = only(trace(f"{chain}{USERS}df = df.merge(f0())\n{FIT}"))
    assert model.unnamed


@pytest.mark.parametrize(
    ("use", "changes"),
    [
        ("return model.predict(df)[0] > 30", True),
        ("return 3 < float(model.predict([[km]])[0]) < 30", True),
        ('if model.predict_proba(df)[:, 1].max() >= 30: page("late")', True),
        ('return [{"late": p > 30} for p in model.predict(df)]', True),
        ('df["p"] = model.predict(df); df[df.p.gt(30)].to_csv("late.csv")', True),
        ('df["p"] = model.predict(df); return df.query("p > 30")', True),
        ('df["p"] = model.predict(df); return df.p.map(lambda p: p > 30)', True),
        ('df["p"] = model.predict(df); return df.filter(col("p") > 30)', True),
        ("return pd.cut(model.predict(df), [0, 30, 60])", True),
        ('df["p"] = model.predict(df); df[df.km > 30].plot()', False),
        ("return reply(model.predict(df), timeout=30)", False),
    ],
)
@pytest.mark.parametrize("origin", ['joblib.load("eta.pkl")', "Ridge().fit(df, df.y)"])
def test_a_threshold_on_predictions_is_part_of_the_model(trace, origin, use, changes):
    code = f"{USERS}model = {origin}\ndef serve(km):\n    {use}\n"
    assert (only(trace(code)).scoring_digest != only(trace(code.replace("30", "40"))).scoring_digest) == changes


def test_a_model_for_each_group_keeps_its_columns(trace):
    code = USERS + 'for shop, rows in df.groupby("shop"): ARIMA(rows.set_index("day")["sales"]).fit()'
    assert reads(only(trace(code))) == {"select * from users": "day sales shop"}


def test_feature_lookups(trace):
    code = """
        lookup = FeatureLookup(table_name="store.users", feature_names=["age"], lookup_key="id")
        df = fe.create_training_set(df=spark.table("labels"), feature_lookups=[lookup], label="y").load_df()
        m.fit(df, df.y)
    """
    assert reads(only(trace(code))) == {"labels": "*", "store.users": "age id"}


def test_a_loaded_network_scores_when_it_is_called(trace):
    code = 'import torch\nnet = Net(); net.load_state_dict(torch.load("eta.pt")); net(spark.table("today")[["km"]])'
    model = only(trace(code))
    assert (model.name, reads(model, "serving")) == ("eta", {"today": "km"})
