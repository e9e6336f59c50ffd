"""Which models are in use, and whose they are, by the repository alone."""

import pytest

from downwind.repository.codeowners import CodeOwners
from downwind.repository.folders import Folder
from tests.mlcode.reading import models_in
from tests.support.repos import dbt_files, write

READ = 'import joblib, mlflow, pandas as pd\ndf = pd.read_sql("select * from users", con)\n'
TRAIN = READ + 'm = SVC().fit(df[["age"]], df.y)\njoblib.dump(m, "churn.pkl")\n'
REGISTER = TRAIN + 'mlflow.sklearn.log_model(m, "m", registered_model_name="churn")\n'
SCORE = READ + 'p = joblib.load("churn.pkl").predict(df[["age"]])\n'
DAG = 'from airflow import DAG\nwith DAG("d", schedule="@daily"):\n    '
CRON = 'on:\n  schedule:\n    - cron: "0 3 * * *"\njobs:\n  j:\n    steps:\n      - run: '
WORKFLOW = ".github/workflows/nightly.yml"
BUNDLE = "resources:\n  jobs:\n    j:\n      tasks:\n        - "


def uses(folder, files):
    models = models_in(folder, {"ml/churn/train.py": TRAIN} | files)
    return [str(use) for use in models["churn"].uses]


@pytest.mark.parametrize(
    ("files", "evidence"),
    [
        ({"jobs/score.py": SCORE}, "a scoring job at jobs/score.py:3"),
        ({"api/app.py": "from fastapi import FastAPI\n" + SCORE}, "a service at api/app.py:4"),
        (
            {"ml/churn/train.py": TRAIN + 'df["p"] = m.predict(df[["age"]])\ndf.to_sql("scores", con)'},
            "a scoring job at ml/churn/train.py:5",
        ),
        ({"dags/d.py": DAG + 'Bash("python /opt/ml/churn/train.py --all")'}, "an Airflow DAG at dags/d.py:3"),
        (
            {"dags/d.py": DAG + 'Bash("cd {{ var.value.home }} && python -m ml.churn.train")'},
            "an Airflow DAG at dags/d.py:3",
        ),
        ({"dags/d.py": DAG + "from ml.churn import train"}, "an Airflow DAG at dags/d.py:3"),
        (
            {"dags/d.py": DAG + 'Ssh(folder="repo/ml/churn", command="python train.py")', "ml/ltv/train.py": ""},
            "an Airflow DAG at dags/d.py:3",
        ),
        (
            {
                "flow.py": "from prefect import flow\nimport steps\n@flow\ndef f(): ...",
                "steps.py": "import ml.churn.train",
            },
            "a Prefect flow at flow.py:2",
        ),
        (
            {"ml/churn/train.py": "import dagster as dg\n@dg.asset\ndef churn(users):\n    return SVC().fit(users)"},
            "a Dagster definition at ml/churn/train.py:2",
        ),
        ({WORKFLOW: CRON + "uv run ml/churn/train.py"}, f"a CI schedule at {WORKFLOW}:7"),
        (
            {WORKFLOW: CRON + "|\n          pip install .\n          python ml/churn/train.py"},
            f"a CI schedule at {WORKFLOW}:9",
        ),
        (
            {
                WORKFLOW: CRON + "make all",
                "Makefile": "all: fit\nfit:\n\tbash bin/fit.sh\n",
                "bin/fit.sh": "python ml/churn/train.py",
            },
            f"a CI schedule at {WORKFLOW}:7",
        ),
        (
            {
                ".gitlab-ci.yml": 'fit:\n  rules:\n    - if: $CI_PIPELINE_SOURCE == "schedule"\n'
                "  script:\n    - python ml/churn/train.py"
            },
            "a CI schedule at .gitlab-ci.yml:5",
        ),
        (
            {"resources/j.yml": BUNDLE + "notebook_task:\n            notebook_path: ../ml/churn/train"},
            "a Databricks job at resources/j.yml:6",
        ),
        (
            {
                "databricks.yml": BUNDLE + "python_wheel_task:\n            entry_point: fit",
                "pyproject.toml": '[project.scripts]\nfit = "ml.churn.train:main"',
            },
            "a Databricks job at databricks.yml:6",
        ),
        (
            {
                "k8s/j.yaml": 'kind: CronJob\nspec:\n  schedule: "0 3 * * *"\n'
                '  command: ["python", "-m", "ml.churn.train"]'
            },
            "a schedule at k8s/j.yaml:4",
        ),
        *(
            ({"run.py": f"import {package}\nimport ml.churn.train\n{code}"}, f"{name} at run.py:2")
            for package, code, name in [
                ("celery", "@celery.shared_task\ndef fit(): ...", "a Celery task"),
                ("modal", '@app.function(schedule=modal.Cron("0 3 * * *"))\ndef fit(): ...', "a Modal schedule"),
                ("apscheduler", 'jobs.add_job(fit, "cron", hour=3)', "a schedule"),
                ("schedule", "schedule.every().day.do(fit)", "a schedule"),
                ("flytekit", "@flytekit.workflow\ndef fit(): ...", "a Flyte workflow"),
                ("zenml", "@zenml.pipeline\ndef fit(): ...", "a ZenML pipeline"),
            ]
        ),
        (
            {"Jenkinsfile": "triggers { cron('H 3 * * *') }\nsteps { sh 'python ml/churn/train.py' }"},
            "a CI schedule at Jenkinsfile:2",
        ),
        (
            {"ops/fit.service": "[Service]\nExecStart=/usr/bin/python3 /srv/ml/churn/train.py"},
            "a systemd unit at ops/fit.service:2",
        ),
        ({"ops/crontab": "# nightly\n0 3 * * * python /srv/ml/churn/train.py"}, "a crontab at ops/crontab:2"),
        (
            {"ml/churn/train.py": REGISTER + 'client.set_registered_model_alias("churn", "champion", 3)'},
            "alias champion at ml/churn/train.py:6",
        ),
        (
            {
                "ml/churn/train.py": REGISTER,
                "go.py": 'c.transition_model_version_stage("churn", 3, stage="Production")',
            },
            "stage Production at go.py:1",
        ),
        (
            {
                "ml/churn/train.py": REGISTER,
                "go.py": 'w.serving_endpoints.create("live", [ServedEntityInput(entity_name="a.churn")])',
            },
            "endpoint live at go.py:1",
        ),
        (
            {
                "ml/churn/train.py": REGISTER,
                "e.yml": "model_serving_endpoints:\n  e:\n    - entity_name: ${c}.ml.churn",
            },
            "an endpoint at e.yml:3",
        ),
    ],
)
def test_evidence_of_use(tmp_path, files, evidence):
    assert uses(tmp_path, files) == [evidence]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"ml/churn/train.py": TRAIN + 'joblib.load("churn.pkl").predict(df[["age"]])'},
        {"ml/churn/train.py": TRAIN + 'df["p"] = m.predict(df)\nf1_score(df.y, df.p)\ndf.to_sql("tested", con)'},
        {"jobs/score.py": SCORE + "accuracy_score(df.y, p)"},
        {"ml/churn/explain.py": SCORE},
        {"scratch/score.py": SCORE},
        {"ml/churn/train.py": REGISTER + 'client.set_registered_model_alias("churn", "challenger", 3)'},
        {"ml/churn/train.py": REGISTER + 'client.set_registered_model_alias("other", "champion", 3)'},
        {"dags/d.py": DAG + '# Bash("python ml/churn/train.py")\n    pass'},
        {"dags/d.py": DAG + 'Bash("python ml/ltv/train.py")'},
        {"dags/d.py": DAG + 'Bash("python train.py")', "ml/ltv/train.py": ""},
        {"dags/archive/d.py": DAG + 'Bash("python ml/churn/train.py")'},
        {"ml/settings.yml": "schedule: cosine\nscript: ml/churn/train.py"},
        {"Jenkinsfile": "steps { sh 'python ml/churn/train.py' }"},
        {"run.py": "import modal\nimport ml.churn.train\n@app.function(gpu='A10')\ndef fit(): ..."},
        {WORKFLOW: CRON + "ruff check ml/churn/train.py"},
        {WORKFLOW: "on: push\njobs:\n  j:\n    steps:\n      - run: python ml/churn/train.py"},
        {WORKFLOW: CRON + "make lint", "Makefile": "lint:\n\ttrue\nfit:\n\tpython ml/churn/train.py\n"},
    ],
)
def test_an_experiment_is_not_in_use(tmp_path, files):
    assert uses(tmp_path, files) == []


def test_a_model_that_dbt_builds_is_in_use_unless_it_is_disabled(tmp_path):
    model = "{{ config(materialized='model'%s) }}\nselect age, y from users"
    models = models_in(tmp_path, dbt_files({"models/a.sql": model % "", "models/b.sql": model % ", enabled=false"}))
    assert {name: [use.by for use in each.uses] for name, each in models.items()} == {"a": ["a dbt model"], "b": []}


def test_what_a_trial_scores_is_no_input_of_a_model_in_use(tmp_path):
    files = {"ml/churn.py": TRAIN, "jobs/score.py": SCORE, "scratch/try.py": SCORE.replace("users", "leads")}
    assert {read.site.path for read in models_in(tmp_path, files)["churn"].reads} == {"ml/churn.py", "jobs/score.py"}


def test_only_the_scheduled_caller_of_shared_code_is_in_use(tmp_path):
    caller = 'import pandas as pd\nfrom fitting import fit\nfit(pd.read_sql("select * from %s", con))'
    files = {
        "ml/fitting.py": "def fit(df):\n    return SVC().fit(df[['age']], df.y)",
        "ml/churn.py": caller % "users",
        "ml/idea.py": caller % "firms",
        "dags/d.py": DAG + 'Bash("python ml/churn.py")',
    }
    assert {model.scripts: bool(model.uses) for model in models_in(tmp_path, files).values()} == {
        ("ml/churn.py",): True,
        ("ml/idea.py",): False,
    }


@pytest.mark.parametrize(
    ("text", "owners"),
    [
        ("* @all\n/ml/ @acme/ml ana@acme.test # @not\n", ["@acme/ml", "ana@acme.test"]),
        ("/ml/ @ml\n*.py @python\n", ["@python"]),
        ("* @all\n/ml/churn/\n", []),
        ("* @all\nml/* @ml\n", ["@all"]),
        ("\ufeffchurn/ @ml\r\n", ["@ml"]),
        ("* @all\n^[Models][2] @ml\nml/\n[Docs] @docs\n*.md\n", ["@all", "@ml"]),
        ("[Models] @ml\nml/\n!ml/churn/\n", []),
    ],
)
def test_code_owners(tmp_path, text, owners):
    files = Folder(write(tmp_path, {".github/CODEOWNERS": text, "CODEOWNERS": "* @unread"}), "")
    assert CodeOwners(files).of("ml/churn/train.py") == owners


@pytest.mark.parametrize(
    ("dockerfile", "container", "is_used"),
    [
        ("churn_risk/Dockerfile", "image: registry.test/ml/churn-risk:1.2", True),
        ("churn_risk/Dockerfile.nightly", "image: nightly", True),
        ("churn_risk/Dockerfile", "image: other", False),
        ("churn_risk/Dockerfile", "image: churn-risk\n  command: [sleep]", False),
    ],
)
def test_a_schedule_is_followed_into_the_image_that_it_runs(tmp_path, dockerfile, container, is_used):
    files = {
        "churn_risk/fit.py": 'import pandas as pd\nSVC().fit(pd.read_sql("select * from users", con))',
        dockerfile: 'FROM python\nCOPY . .\nENTRYPOINT ["python"]\nCMD ["fit.py"]\n',
        "k8s/cron.yml": f"kind: CronJob\nschedule: 0 1 * * *\ncontainers:\n- {container}\n",
    }
    (model,) = models_in(tmp_path, files).values()
    assert [use.site.path for use in model.uses] == ["k8s/cron.yml"] * is_used
