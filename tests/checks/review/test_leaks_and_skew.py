"""The two rules that need no warehouse."""

import pytest

from tests.support.cli import report
from tests.support.repos import dbt_files, pull_request

TRIPS = "select id, day, km, stops, minutes from raw.trips"
READ = 'import joblib\nimport numpy as np\nimport pandas as pd\nrows = pd.read_sql("select * from trips", engine)\n'
FIT = 'joblib.dump(Ridge().fit(rows[["km", "stops"]], rows["minutes"]), "eta.joblib")\n'
SCORE = 'print(joblib.load("eta.joblib").predict(rows[["km", "stops"]]))\n'
MILES = 'rows["km"] = rows["km"] / 1.609'


def training(step="", fit=FIT):
    return {"ml/eta.py": f"from sklearn.linear_model import Ridge\n{READ}{step}\n{fit}"}


def scoring(step=""):
    return {"ml/quote.py": f"{READ}{step}\n{SCORE}"}


def trips(stops):
    return {"models/trips.sql": TRIPS.replace("stops", stops)}


def found(rule, changes, before=None):
    pull_request(".", dbt_files(trips("stops")) | training() | scoring() | (before or {}), changes)
    got = report("review", "--base", "main")
    assert not got["gaps"]
    return [finding for finding in got["findings"] if finding["rule"] == rule]


WITH_PACE = FIT.replace('"stops"]', '"stops", "pace"]')
ALL_BUT = FIT.replace('rows[["km", "stops"]]', 'rows.drop(columns=["id", "minutes"])')
DECLARED = '[models.late]\ntraining_tables = ["trips"]\ncolumns = ["km", "day"]\nlabel = "id"\n'


@pytest.mark.parametrize(
    ("changes", "before"),
    [
        (trips("minutes / 7 as stops"), {}),
        (trips("stops, minutes / km as pace") | training(fit=WITH_PACE), {}),
        (training(fit=WITH_PACE), trips("stops, minutes / km as pace")),
        (trips("stops, minutes / km as pace"), training(fit=ALL_BUT)),
        (training('rows["pace"] = np.log1p(rows.minutes / rows.km).fillna(0)', WITH_PACE), {}),
        (training("rows = rows.assign(pace=lambda r: r.minutes / r.km)", WITH_PACE), {}),
        (training(fit=FIT.replace('"stops"]', '"stops", "minutes"]')), {}),
        ({"models/trips.sql": TRIPS.replace("day", "id + 1 as day")}, {"downwind.toml": DECLARED}),
    ],
)
def test_a_feature_made_from_the_label_fails_the_check(changes, before):
    (finding,) = found("label-leak", changes, before)
    assert finding["severity"] in ("high", "critical")


@pytest.mark.parametrize(
    ("changes", "before"),
    [
        (trips("stops / km as stops"), {}),
        (trips("lag(minutes) over (order by day) as stops"), {}),
        (trips("stops, minutes / km as pace"), {}),
        (trips("minutes / 8 as stops"), trips("minutes / 7 as stops")),
        (training('rows["pace"] = rows.minutes.shift(1) / rows.km', WITH_PACE), {}),
        (training('rows["pace"] = rows.groupby("id")["minutes"].shift(1)', WITH_PACE), {}),
        (training('rows["pace"] = rows.shift(1)["minutes"]', WITH_PACE), {}),
        (training("rows = rows[rows.minutes > 0]"), {}),
        (trips("stops, minutes < 600 as sane") | training("rows = rows[rows.sane]"), {}),
    ],
)
def test_a_lag_a_filter_or_an_old_leak_is_no_new_leak(changes, before):
    assert found("label-leak", changes, before) == []


@pytest.mark.parametrize(
    ("changes", "before"),
    [
        (training(MILES), {}),
        (scoring(MILES), {}),
        (training(MILES.replace("1.609", "1.6")), training(MILES) | scoring(MILES)),
        (scoring(), training(MILES) | scoring(MILES)),
        (training("rows = rows.assign(km=np.log1p(rows.km))"), {}),
        (training('rows = rows.fillna({"km": 0})'), {}),
        (training('rows.loc[rows.km > 99, "km"] = 99'), {}),
    ],
)
def test_a_feature_that_is_edited_on_one_side_is_skew(changes, before):
    (finding,) = found("training-serving-skew", changes, before)
    assert finding["title"] == "eta is trained on one km and scores with another"


@pytest.mark.parametrize(
    ("changes", "before"),
    [
        (training(MILES) | scoring(MILES), {}),
        (scoring(MILES), training(MILES)),
        (scoring('rows["km"] = rows["km"].div(1.609)'), training(MILES)),
        (training('MILE = 1.609\nmiles = rows.km / MILE\nrows["km"] = miles'), training(MILES) | scoring(MILES)),
        (training(f"rows = rows[rows.stops > 0].dropna()\n{MILES}"), training(MILES) | scoring(MILES)),
        (training('rows["minutes"] = np.log(rows["minutes"])'), {}),
        (training('rows["km"] = rows["km"].astype(float)'), {}),
        (training(fit=FIT.replace("Ridge()", "Ridge(alpha=3)")), {}),
        (scoring('rows["day"] = rows["day"] + 1'), {}),
    ],
)
def test_a_mend_a_refactor_or_another_edit_is_no_skew(changes, before):
    assert found("training-serving-skew", changes, before) == []
