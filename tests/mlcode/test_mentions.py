import json

import pytest

from tests.mlcode.reading import models_in, places
from tests.support.repos import dbt_files

FIT = "m <- lm(y ~ x, read.csv('rows.csv'))"


def mentioned(folder, files, name="churn"):
    return models_in(folder, {"jobs/churn/train.R": FIT} | files)[name].mentions


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.py", 'q = f"select u.orders from {db}.Mart.Users u join plans using (id)"', ["mart.users", "plans"]),
        ("a.py", 'TABLE = "users"\nkind = "orders"', ["users"]),
        ("a.py", 'TABLES = ["users", "orders"]', ["orders", "users"]),
        ("a.py", 'table: str = "users"', ["users"]),
        ("a.py", 'rows = spark.table("users")', ["users"]),
        ("a.py", 'p = {"table_name": Param(\n default="users")}', ["users"]),
        ("a.py", 'add_argument("--input-table", default="users")', ["users"]),
        ("a.py", 'reflect_tables(\n  env("URL"),\n  ["users", "orders"],\n)', ["orders", "users"]),
        ("a.py", 'rows.pivot_table("price", "day")\nread_table(path, encoding="latin")', []),
        ("a.py", 'load("daily_users")', ["daily_users"]),
        ("a.py", 'kind = "click"\nq = f"select * from events_{kind}"', ["events_click"]),
        ("a.py", '# select * from mart.users\n"""select * from mart.users"""', []),
        ("a.py", 'print("Reading from users")\nopen("daily_users.csv")', []),
        ("a.py", 'table = "data"\nq = "select * from features"\nx = "self.model"', []),
        ("a.py", 'table = "ml.features"', ["ml.features"]),
        ("a.py", 'output_table = "ml.scores"\npassword = "my_secret"', []),
        ("a.sql", "with t as (select extract(day from at) from a.bb) select * from t, cc -- from dd", ["a.bb", "cc"]),
        ("a.sql", "insert into ml.scores select * from `p.d.events_*`", ["p.d.events"]),
        ("a.yml", "data:\n  table: users  # or old_users\n  kind: orders", ["users"]),
        ("a.toml", '[data]\ntables = ["users", "orders"]', ["orders", "users"]),
        ("a.sh", "python a.py --table users --output-table ml.scores", ["users"]),
        ("a.py", "# MAGIC %sql\n# MAGIC select * from users", ["users"]),
    ],
)
def test_what_is_a_mention(tmp_path, file, text, expected):
    handing_on = "\n\nsave(rows)" if file.endswith(".py") else ""
    assert list(mentioned(tmp_path, {f"jobs/churn/{file}": text + handing_on})) == expected


def test_a_notebook_gives_its_code_on_the_files_lines(tmp_path):
    cells = [
        {"cell_type": "markdown", "source": ["select * from prose"]},
        {
            "cell_type": "code",
            "outputs": [{"text": ["select * from shown"]}],
            "source": ["save()\n", "table = 'users'"],
        },
    ]
    text = json.dumps({"cells": cells}, indent=1)
    line = text[: text.index("'users'")].count("\n") + 1
    assert places(mentioned(tmp_path, {"jobs/churn/a.ipynb": text})) == {"users": f"jobs/churn/a.ipynb:{line}"}


def test_the_surest_place_is_shown(tmp_path):
    files = {"jobs/churn/a.py": 'x = "mart.users"', "jobs/churn/b.sql": "select *\nfrom mart.users"}
    assert places(mentioned(tmp_path, files)) == {"mart.users": "jobs/churn/b.sql:2"}


def test_a_dag_that_names_the_job_is_part_of_it_with_its_sql(tmp_path):
    files = {
        "dags/churn.py": 'import airflow\nDIR = "repo/jobs/churn"\n\nkind = "click"\nsql = f"export_{split}_rows.sql"',
        "dags/sql/export_train_rows.sql": "select * from events_{{ params.kind }}",
        "dags/other.py": 'import airflow\n# unlike jobs/churn\nDIR = "jobs/churn_report"\ntable = "other"',
    }
    assert list(mentioned(tmp_path, files)) == ["events_click"]


def test_jobs_are_kept_apart(tmp_path):
    files = {
        "jobs/requirements.txt": "",
        "jobs/fraud/train.R": FIT,
        "jobs/fraud/config.yml": "table: payments",
        "jobs/churn/open.py": "open('config.yml')",
        "run.sh": "Rscript jobs/churn/train.R --table users\n\nRscript jobs/fraud/train.R --table cards",
    }
    assert list(mentioned(tmp_path, files)) == ["users"]
    assert list(mentioned(tmp_path, files, "fraud")) == ["cards", "payments"]


def test_in_a_shared_folder_only_related_files_count(tmp_path):
    files = {
        "scripts/churn.R": FIT,
        "scripts/export.py": 'save("select * from users", "rows.csv")',
        "scripts/report.py": 'show("select * from orders")',
    }
    assert list(models_in(tmp_path, files)["churn"].mentions) == ["users"]


def test_a_dbt_project_is_no_part_of_a_job(tmp_path):
    files = dbt_files({"churn.R": FIT + "\nopen('orders.sql')", "models/orders.sql": "select * from raw.orders"})
    assert models_in(tmp_path, files)["churn"].mentions == {}


@pytest.mark.parametrize(("query", "expected"), [("query", ["churn/load.py:1"]), ("'select * from users'", [])])
def test_a_job_that_reads_a_database_and_names_no_table(tmp_path, query, expected):
    load = f"pd.read_sql({query}, con).to_csv(path)"
    model = models_in(tmp_path, {"churn/train.R": FIT, "churn/load.py": load})["churn"]
    assert list(map(str, model.unnamed)) == expected


def test_tables_of_a_bystander_and_those_that_the_model_writes_are_not_its_data(tmp_path):
    files = {
        "risk/2_train.py": "import lake, names\nRidge().fit(lake.x(), lake.y())\nlake.fit_log().to_sql(names.LOG, db)",
        "risk/names.py": 'SOURCE = "mart.loan_facts"\nLOG = "mart.fit_log"',
        "risk/1_pull.py": 'lake.save(run("select * from mart.loan_terms"))',
        "risk/3_publish.py": 'lake.save(run("select * from mart.later_table"))',
        "risk/letters.py": 'run(open("letters.sql").read()).to_csv("letters.csv")',
        "risk/letters.sql": "select * from mart.branch_offices",
    }
    (model,) = models_in(tmp_path, files).values()
    assert list(model.mentions) == ["mart.loan_facts", "mart.loan_terms"]
