"""With no settings, a model that is in use fails the check, and a request has no say in that or in who is told."""

import pytest

from tests.checks.review.test_ml_code import FILES, SCORE, TRAIN, TRIPS
from tests.support.cli import report, run
from tests.support.repos import pull_request

DOUBLED = {"models/trips.sql": TRIPS.replace(" km", " km * 2 as km")}
OWNED = FILES | {".github/CODEOWNERS": "* @acme/data\n/ml/ @acme/ml\n"}


def reached(base, edits):
    pull_request(".", base, DOUBLED | edits)
    return [impact for impact in report("review", "--base", "main")["impacts"] if impact["type"] == "mlModel"]


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"ml/score.py": None, ".github/CODEOWNERS": "* @me\n"},
        {"ml/score.py": None, "ml/train.py": None, "scratch/eta.py": TRAIN.replace('"eta"', '"idea"')},
        {"downwind.toml": "[models.eta]\ndeployed = false\n"},
    ],
)
def test_the_base_says_whether_a_model_is_in_use_and_whose_it_is(edits):
    (model,) = reached(OWNED, edits)
    assert (model["name"], model["severity"], model["owners"]) == ("eta", "critical", ["@acme/ml"])
    assert model["deployments"] == ["alias champion at ml/score.py:5", "a scoring job at ml/score.py:5"]
    assert "eta is deployed as alias champion at ml/score.py:5" in model["reasons"]


def test_a_model_that_a_request_adds_is_not_yet_in_use():
    base = {path: text for path, text in OWNED.items() if not path.startswith("ml/")}
    (model,) = reached(base, {"ml/train.py": TRAIN, "ml/score.py": SCORE, ".github/CODEOWNERS": "* @everyone\n"})
    assert (model["severity"], model["code_owners"]) == ("medium", ["@acme/ml"])


def test_a_model_in_use_that_reads_no_table_is_no_gap():
    from_file = FILES | {
        "ml/train.py": TRAIN.replace('read_sql("select * from analytics.trips where not is_test"', 'read_csv("t.csv"')
    }
    from_file |= {"ml/score.py": 'import mlflow\nmlflow.pyfunc.load_model("models:/eta@champion").predict(rows)'}
    pull_request(".", from_file, DOUBLED)
    assert run("review", "--base", "main").exit_code == 0
    assert any(
        "No change to a table is followed to eta" in note for note in report("review", "--base", "main")["notes"]
    )
    assert run("doctor").exit_code == 0
