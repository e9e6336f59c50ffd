"""The ways by which a table gets to a model: exports to files, and the tasks of orchestrators."""

import pytest

from downwind import review
from tests.support.repos import dbt_files, pull_request

LOANS = "select id, income, debt, note, defaulted from raw.loans"
FIT = 'XGBClassifier(n_jobs=4).fit(df[["income", "debt"]], df["defaulted"])'
IMPORTS = "import joblib\nimport pandas as pd\nfrom xgboost import XGBClassifier\n"
QUERY = "select * from analytics.loans"
EXPORT = f"export data options(uri='gs://b/risk_set/part-*.csv', format='CSV') as {QUERY}"


def training(path):
    return {"ml/train.py": f'{IMPORTS}df = pd.read_csv("{path}")\njoblib.dump({FIT}, "risk.pkl")\n'}


def named(files, path, old, new):
    files = dbt_files({"models/loans.sql": LOANS}) | files
    assert old in files[path]
    pull_request(".", files, {path: files[path].replace(old, new)})
    return [each.name for each in review(base="main", dialect="duckdb").impacts if each.type == "mlModel"]


@pytest.fixture(params=[("income", ["risk"]), ("note", [])], ids=["a feature", "another column"])
def check_link(request):
    column, expected = request.param

    def check(files):
        assert named(files, "models/loans.sql", f"{column},", f"{column} * 2 as {column},") == expected

    return check


@pytest.mark.parametrize(
    ("path", "text", "read"),
    [
        ("sql/export.sql", EXPORT, "gs://b/risk_set/"),
        ("sql/export.sql", f"unload ('{QUERY} where id > ''0''') to 's3://b/risk_set/part_'", "s3://b/risk_set/"),
        ("sql/export.sql", f"UNLOAD ({QUERY}) TO 's3://b/risk_set/'", "s3://b/risk_set/0000_part_00"),
        ("sql/export.sql", "copy into @stage/risk_set/ from analytics.loans", "s3://b/risk_set"),
        ("sql/export.sql", "COPY analytics.loans (income, debt, defaulted)\nTO '/d/risk_set.csv'", "risk_set.csv"),
        ("export.sh", f'psql -c "copy ({QUERY}) to stdout csv" > "$DATA/risk_set.csv"', "risk_set.csv"),
        ("export.sh", "bq extract --destination_format CSV \\\n  p:analytics.loans gs://$B/risk.csv", "risk.csv"),
        ("Makefile", f"data:\n\tbq query --format=csv '{QUERY}' > data/risk_set.csv", "risk_set.csv"),
        ("jobs/export.py", f'client.query("{EXPORT}")', "gs://b/risk_set/"),
        ("jobs/export.py", f'cur.copy_expert("copy ({QUERY}) to stdout", open("risk.csv", "w"))', "risk.csv"),
        ("jobs/export.py", 'subprocess.run(["bq", "extract", "analytics.loans", "gs://b/risk.csv"])', "risk.csv"),
    ],
)
def test_an_export_is_followed_to_the_model_that_reads_it(check_link, path, text, read):
    check_link(training(read) | {path: text})


@pytest.mark.parametrize(
    "config", ["post_hook=\"copy {{ this }} to 'risk.csv'\"", "materialized='external', location='risk.csv'"]
)
def test_a_dbt_model_exports_itself(check_link, config):
    check_link(training("risk.csv") | {"models/loans.sql": f"{{{{ config({config}) }}}}\n{LOANS}"})


@pytest.mark.parametrize(
    "text",
    [
        "copy analytics.loans from 'risk.csv'",
        "copy into analytics.loans from @stage/risk.csv",
        "-- copy analytics.loans to 'risk.csv'",
        "copy analytics.loans to 'other.csv'",
    ],
)
def test_what_does_not_export_the_file_is_no_link(text):
    files = training("risk.csv") | {"sql/load.sql": text}
    assert not named(files, "models/loans.sql", "income,", "income * 2 as income,")


@pytest.mark.parametrize(("path", "text"), [("export.sql", EXPORT), ("export.py", f'client.query("{EXPORT}")')])
@pytest.mark.parametrize(("new", "expected"), [("select * replace (0 as debt)", ["risk"]), ("SELECT  *", [])])
def test_the_query_of_an_export_is_compared(path, text, new, expected):
    assert named(training("gs://b/risk_set/") | {path: text}, path, "select *", new) == expected


@pytest.mark.parametrize(("path", "form"), [("export.sql", "{};\n"), ("export.py", 'cursor.execute("{}")\n')])
def test_exports_of_one_name_are_told_apart_by_their_folders(check_link, path, form):
    statements = (f"copy analytics.{table} to '{table}/train.csv'" for table in ("cards", "loans", "users"))
    check_link(training("data/loans/train.csv") | {path: "".join(map(form.format, statements))})


TASKS = f"""{IMPORTS}from prefect import flow, task

@task(retries=2)
def extract(table):
    return pd.read_sql(f"select * from {{table}}", connection)

@flow
def risk():
    df = START
    {FIT}
"""
FLOW = f"""{IMPORTS}from metaflow import FlowSpec, Parameter, schedule, step

@schedule(daily=True)
class risk(FlowSpec):
    table = Parameter("table", default="analytics.loans")

    @step
    def start(self):
        df = pd.read_sql(f"select * from {{self.table}}", connection)
        self.df = df

    @step
    def train(self):
        df = self.df
        self.model = {FIT.replace("n_jobs=4", "n_jobs=4, max_depth=self.input")}
"""
LAUNCH = f"""import pandas as pd
from sagemaker.xgboost import XGBoost

pd.read_sql("{QUERY}", connection).to_csv("train.csv")
job = XGBoost(entry_point="train.py", instance_type="ml.m5.large", hyperparameters={{"depth": 3}})
job.fit({{"train": "s3://b/risk"}})
"""
NODE = f"""{IMPORTS}
def model(dbt, session):
    df = dbt.ref("loans").to_pandas()
    df["risk"] = {FIT.replace("n_jobs=4", 'max_depth=dbt.config.get("depth")')}.predict(df[["income", "debt"]])
    return df
"""
PREFECT = {"ml/flow.py": TASKS.replace("START", 'extract.submit("analytics.loans").result()')}
OVERRIDDEN = {"ml/flow.py": TASKS.replace("START", 'extract.with_options(name="e")("analytics.loans")')}
METAFLOW = {"ml/flow.py": FLOW}
SAGEMAKER = training("/opt/ml/input/data/train/train.csv") | {"ml/launch.py": LAUNCH}
DBT = {
    "models/risk.py": NODE,
    "models/risk.yml": "models:\n  - name: risk\n    description: Old\n    config:\n      depth: 3\n",
}


@pytest.mark.parametrize("files", [PREFECT, OVERRIDDEN, METAFLOW, SAGEMAKER])
def test_data_is_followed_through_an_orchestrator(check_link, files):
    check_link(files)


@pytest.mark.parametrize(
    ("files", "edit", "expected"),
    [
        (PREFECT, ("ml/flow.py", "retries=2", "retries=5"), []),
        (PREFECT, ("ml/flow.py", "n_jobs=4", "n_jobs=8, verbosity=0"), []),
        (PREFECT, ("ml/flow.py", "n_jobs=4", "n_jobs=4, max_depth=2"), ["risk"]),
        (METAFLOW, ("ml/flow.py", "daily", "weekly"), []),
        (METAFLOW, ("ml/flow.py", "@step", "@resources(cpu=4)\n    @step"), []),
        (SAGEMAKER, ("ml/launch.py", "m5.large", "m5.xlarge"), []),
        (SAGEMAKER, ("ml/launch.py", '"depth": 3', '"depth": 4'), ["risk"]),
        (DBT, ("models/risk.yml", "depth: 3", "depth: 4"), ["risk"]),
        (DBT, ("models/risk.yml", "Old", "New"), []),
    ],
)
def test_what_a_model_learns_counts_and_how_it_is_run_does_not(files, edit, expected):
    assert named(files, *edit) == expected
