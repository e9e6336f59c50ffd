"""A job whose fit is inside a package that the repository does not have."""

import pytest

from tests.support.cli import report, run
from tests.support.repos import dbt_files, pull_request, repository

TRIPS = "select id, km, fare from raw.trips"
JOB = """\
import pandas as pd
from acme_ml import launch

launch(pd.read_sql("select id, km from analytics.trips", engine), depth=3)
"""
PROJECT = dbt_files({"models/trips.sql": TRIPS, "jobs/nightly.py": JOB})
DECLARED = PROJECT | {"downwind.toml": '[models.eta]\ncode = "jobs/nightly.py"\n'}
DOUBLED = {"models/trips.sql": TRIPS.replace("km", "km * 2 as km")}


def reviewed(base, edits):
    pull_request(".", base, edits)
    return report("review", "--base", "main")


def models(got):
    return {each["name"]: each["severity"] for each in got["impacts"] if each["type"] == "mlModel"}


def test_doctor_lists_the_job_until_it_is_declared():
    repository(".", PROJECT)
    assert "jobs/nightly.py:4 reads analytics.trips" in run("doctor").stdout
    repository("declared", DECLARED)
    got = report("doctor", "--config", "declared/downwind.toml")
    assert (got["jobs"], [model["code"] for model in got["models"]]) == ([], [["jobs/nightly.py:4"]])


@pytest.mark.parametrize(
    ("more", "edits", "reached"),
    [
        ({}, DOUBLED, {"eta": "medium"}),
        ({"crontab": "0 3 * * * python jobs/nightly.py"}, DOUBLED, {"eta": "critical"}),
        ({}, {"models/trips.sql": TRIPS.replace("fare", "fare * 2 as fare")}, {}),
        ({}, {"jobs/nightly.py": JOB.replace("depth=3", "depth=9")}, {"eta": "medium"}),
        ({}, {"jobs/nightly.py": "# Nightly.\n" + JOB}, {}),
        (
            {"r/fit.R": 'acme::go(dbGetQuery(con, "select km from analytics.trips"))'}
            | {"downwind.toml": '[models.eta]\ncode = "r"\n'},
            DOUBLED,
            {"eta": "medium"},
        ),
    ],
)
def test_what_the_job_reads_feeds_the_model(more, edits, reached):
    got = reviewed(DECLARED | more, edits)
    assert (models(got), got["gaps"]) == (reached, [])


def test_a_path_that_leads_nowhere_is_a_gap():
    (gap,) = reviewed(PROJECT | {"downwind.toml": '[models.eta]\ncode = "jobs/nighty.py"\n'}, DOUBLED)["gaps"]
    assert (gap["subject"], gap["hint"]) == ("jobs/nighty.py", "Correct `code` under [models.eta].")


def test_a_request_cannot_rename_a_model_to_one_that_is_ignored():
    ignoring = '[models."old_*"]\nignore = true\n'
    base = PROJECT | {"jobs/nightly.py": JOB.replace("launch(", "Ridge().fit("), "downwind.toml": ignoring}
    edits = DOUBLED | {"downwind.toml": ignoring + '[models.old_one]\ncode = "jobs/nightly.py"\n'}
    assert models(reviewed(base, edits)) == {"nightly": "medium"}


UNPARSABLE = "select km from analytics.trips where km > 11 {more} limit 5"
SETTINGS = "model_name: eta\ntarget_column: km\ntraining_table: analytics.trips\n"


@pytest.mark.parametrize(
    "files",
    [
        {"ml/trips.sql": UNPARSABLE, "downwind.toml": '[models.eta]\ncode = "ml"\n'},
        {"ml/fit.py": f'client.query(f"create model eta options(model_type=1) as {UNPARSABLE}")'},
        {"ml/score.py": f'client.query(f"select * from ml.predict(model eta, ({UNPARSABLE}))")'},
        {"ml/eta.yml": f"{SETTINGS}query: {UNPARSABLE}"},
        {"ml/eta.yml": f"{SETTINGS}from_obj: analytics.trips join analytics.zones on km > 11"},
    ],
)
def test_an_edit_counts_in_a_query_that_cannot_be_compared(files):
    edits = {path: text.replace("11", "99") for path, text in files.items() if "11" in text}
    assert list(models(reviewed(PROJECT | files, edits))) == ["eta"]


COPYING = 'rows = spark.table("analytics.trips")\n'


@pytest.mark.parametrize(
    ("job", "is_listed"),
    [
        (COPYING + '"""For the model."""\nrows.write.saveAsTable("marts.copy")', False),
        (COPYING + 'spark.sql("insert into marts.copy select * from analytics.trips")', False),
        (COPYING + 'train_rows = rows.limit(9)\ntrain_rows.write.saveAsTable("marts.features")', False),
        (COPYING + 'import acme\nacme.forecast_all(rows).write.saveAsTable("marts.copy")', True),
        (COPYING + "import acme\nacme.launch(rows)", True),
    ],
)
def test_doctor_leaves_out_the_jobs_that_only_build_tables(job, is_listed):
    training = 'df = spark.table("marts.features")\nRidge().fit(df[["km"]], df.fare)'
    repository(".", PROJECT | {"jobs/nightly.py": job, "ml/eta.py": training})
    assert bool(report("doctor")["jobs"]) is is_listed
