"""Models as teams save them, made by the real libraries."""

import json
import pickle
import shutil
from pathlib import Path

import duckdb
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from downwind.checks.review.measured.base_copy import base_files
from downwind.config import Config
from downwind.measure.models import refitting, worker
from downwind.measure.models.metrics import Answer, Judged
from tests.measure.weather import Measured
from tests.support.cli import report, run
from tests.support.databases import database_file
from tests.support.repos import git, pull_request, write

ROWS = 3000
FEATURES = ["Km", "kilos", "depot"]
NUMBERS = FEATURES[:2]
SQL = "models/parcels.sql"


def parcels():
    draw = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(ROWS), "Km": draw.uniform(1, 40, ROWS), "kilos": draw.uniform(1, 9, ROWS)})
    rows["depot"] = draw.choice(["east", "north", "west"], ROWS)
    rows["minutes"] = 3 * rows["Km"] + rows["kilos"] + 9 * (rows["depot"] == "west") + draw.normal(0, 5, ROWS)
    rows["late"] = rows["minutes"] + draw.normal(0, 25, ROWS) > 80
    rows["band"] = (rows["minutes"] // 45).clip(0, 2).astype(int)
    rows["pace"] = rows["band"].map({0: "Fast", 1: "Ordinary", 2: "Slow"})
    return rows


PARCELS = parcels()
CATEGORIES = PARCELS[FEATURES].astype({"depot": "category"})


def pipeline(estimator, label):
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), ["depot"]))
    return make_pipeline(prepare, estimator).fit(PARCELS[FEATURES], PARCELS[label])


def select(rest="", **columns):
    return f"select {', '.join(f'{columns.get(name, name)} as {name}' for name in PARCELS)} from feed {rest}"


class Team:
    """The saved model is outside git, unless it is put among the `files`."""

    def __init__(self, save, label="minutes", settings="", predict="model.bin"):
        database = database_file("duckdb")
        PARCELS.to_csv("feed.csv", index=False)
        database.execute("create table feed as from 'feed.csv'")
        save("saved")
        self.files = {
            "dbt_project.yml": "name: post\nprofile: post\n",
            "profiles.yml": "post:\n  outputs:\n    prod: {type: duckdb, schema: main}\n",
            SQL: select(),
            "models/parcels.yml": "models: [{name: parcels, columns: [{name: id, data_tests: [unique]}]}]",
            "downwind.toml": f"[warehouses]\nduckdb = '{database.url}'\n[models.transit]\ndeployed = true\n"
            f"training_tables = ['parcels']\nlabel = '{label}'\npredict = '{predict}'\n{settings}",
        }

    def request(self, sql, files=None):
        shutil.rmtree("repo", ignore_errors=True)
        root = pull_request(Path("repo").resolve(), self.files, {SQL: sql} | (files or {}))
        if not (root / "model.bin").exists():
            shutil.copy("saved", root / "model.bin")
        return ["review", root, "--base", "main", "--measure"]

    def review(self, sql, files=None):
        return Measured(report(*self.request(sql, files)))


def regression(**options):
    return Team(lambda path: joblib.dump(pipeline(Ridge(), "minutes"), path), **options)


@pytest.mark.parametrize(
    ("sql", "verdict", "severity"),
    [
        (select(Km="abs(Km)"), "same", "low"),
        (select(Km="if(id = 7, Km + 20, Km)"), "within-budget", "medium"),
        (select(Km="Km / 1.609"), "retrain", "critical"),
        (select(minutes="minutes / 60"), "retrain", "critical"),
        (select(Km="round(Km / 20) * 20"), "worse", "critical"),
        (select("where depot <> 'west'"), "worse", "critical"),
        (select(kilos="if(id < 5, null, kilos)"), "fails", "critical"),
        (select(kilos="minutes / 10"), "leak", "critical"),
    ],
)
def test_each_verdict(sql, verdict, severity):
    got = regression().review(sql)
    assert (got.effect["verdict"], got.severity) == (verdict, severity), (got.notes, got.effect)


def test_a_leak_too_small_to_measure_is_still_a_leak():
    got = regression(settings=f"columns = {FEATURES}").review(select(kilos="kilos + minutes / 1e6"))
    assert (got.effect["verdict"], got.severity) == ("leak", "high")


def test_every_format_leads_with_the_verdict_and_the_line_that_it_gives_accepts_the_finding():
    team, sql = regression(), select(Km="Km * if(depot = 'east', 2, 1)")
    arguments, line = team.request(sql), "-- downwind: accept Km: REASON"
    for form in ("text", "markdown", "html"):
        text = " ".join(run(*arguments, "--format", form).stdout.lower().split())
        assert text.index("retrain") < text.index("hurt most where depot is east") < text.index(line.lower())
    assert run(*team.request(f"{sql}\n{line}")).exit_code == 0


@pytest.mark.parametrize("name", ["Km per trip", "trip.Km"])
def test_a_column_that_no_comment_can_name_is_accepted_in_the_settings(name):
    team = regression()
    team.files[SQL] = f'select *, Km as "{name}" from feed'
    team.files["models/transit.sql"] = select(Km=f'"{name}"').replace("feed", "{{ ref('parcels') }}")
    team.files["downwind.toml"] = team.files["downwind.toml"].replace("['parcels']", "['transit']")
    text = run(*team.request(f'select *, Km * 2 as "{name}" from feed')).stdout
    assert "To accept it, add to downwind.toml" in text


def test_a_classifier_has_an_auc_and_decisions_that_flip():
    model = pipeline(LogisticRegression(), "late")
    effect = Team(lambda path: Path(path).write_bytes(pickle.dumps(model)), "late").review(select(Km="Km / 2")).effect
    sides = PARCELS[FEATURES], PARCELS[FEATURES].assign(Km=PARCELS["Km"] / 2)
    errors = [1 - roc_auc_score(PARCELS["late"], model.predict_proba(rows)[:, 1]) for rows in sides]
    assert (effect["verdict"], effect["metric"]) == ("retrain", "1 - AUC")
    assert [effect["error_before"], effect["error_after"]] == pytest.approx(errors)
    assert effect["moved"] == sum(model.predict(sides[0]) != model.predict(sides[1]))


def test_a_forest_with_no_seed_passes_a_small_change():
    team = Team(lambda path: joblib.dump(pipeline(RandomForestClassifier(20), "late"), path), "late")
    assert team.review(select(Km="if(id = 7, Km + 20, Km)")).effect["verdict"] == "within-budget"


def calibrated():
    return CalibratedClassifierCV(FrozenEstimator(pipeline(LogisticRegression(), "late"))).fit(
        CATEGORIES, PARCELS["late"]
    )


def by_dtype():
    words = make_column_selector(dtype_include="category")
    prepare = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(), words))
    return make_pipeline(prepare, GridSearchCV(Ridge(), {"alpha": [1, 2]})).fit(CATEGORIES, PARCELS["minutes"])


def with_notes():
    return {"model": make_pipeline(lgbm(lightgbm.LGBMRegressor, "minutes")), "features": FEATURES}


@pytest.mark.parametrize(
    ("fit", "label", "edit", "metric", "verdict"),
    [
        (calibrated, "late", {"Km": "Km * 9"}, "1 - AUC", "retrain"),
        (by_dtype, "minutes", {"depot": "'east'"}, "mean absolute error", "worse"),
        (with_notes, "minutes", {"Km": "Km * 2"}, "mean absolute error", "retrain"),
        (lambda: pipeline(RidgeClassifier(), "band"), "band", {"Km": "Km * 2"}, "error rate", "retrain"),
        # Its code numbers the words of the label, and it is so good that one row adds 5% to its error.
        (
            lambda: pipeline(LogisticRegression(), "band"),
            "pace",
            {"Km": "if(id = 7, Km + 20, Km)"},
            "1 - AUC",
            "within-budget",
        ),
    ],
)
def test_estimators_of_other_kinds(fit, label, edit, metric, verdict):
    got = Team(lambda path: joblib.dump(fit(), path), label).review(select(**edit))
    assert [got.effect[name] for name in ("metric", "verdict", "failure")] == [metric, verdict, None], got.notes


@pytest.mark.parametrize(("rises", "is_worse"), [((0.4, 0), False), ((0.2, 0.2), True)])
def test_a_rise_that_one_half_alone_shows_is_in_doubt(rises, is_worse):
    def half(rise):
        return [Judged(Answer(label + 1 + rise), label) for label in range(20)]

    refits = refitting.compared("mean absolute error", [half(0), half(0)], list(map(half, rises)))
    assert (refits.is_worse(0.01), refits.may_be_worse(0.01)) == (is_worse, True)


def test_the_trees_of_xgboost_show_its_depth_and_learning_rate():
    model = xgboost.XGBRegressor(n_estimators=5, max_depth=4, learning_rate=0.07, n_jobs=1)
    saved = json.loads(model.fit(PARCELS[NUMBERS], PARCELS["minutes"]).get_booster().save_raw("json"))
    trees = saved["learner"]["gradient_booster"]["model"]["trees"]
    assert (worker.depth(trees[0]), worker.learning_rate(trees)) == (4, pytest.approx(0.07, rel=1e-3))


def lgbm(kind, label):
    return kind(n_estimators=30, verbose=-1, n_jobs=1).fit(CATEGORIES, PARCELS[label])


def xgb(kind, label):
    return kind(n_estimators=20, max_depth=3, enable_categorical=True, n_jobs=1).fit(CATEGORIES, PARCELS[label])


@pytest.mark.parametrize(
    ("fit", "kind", "label", "save", "verdict"),
    [
        (lgbm, lightgbm.LGBMRegressor, "minutes", joblib.dump, "retrain"),
        (lgbm, lightgbm.LGBMClassifier, "late", lambda model, path: model.booster_.save_model(path), "retrain"),
        (xgb, xgboost.XGBClassifier, "late", joblib.dump, "retrain"),
        (
            xgb,
            xgboost.XGBRegressor,
            "minutes",
            lambda it, path: Path(path).write_bytes(it.get_booster().save_raw()),
            "retrain",
        ),
    ],
)
def test_boosted_trees_get_their_categories(fit, kind, label, save, verdict):
    model = fit(kind, label)
    got = Team(lambda path: save(model, path), label).review(select(Km="Km * 2"))
    answers = model.predict_proba(CATEGORIES)[:, 1] if label == "late" else model.predict(CATEGORIES)
    assert got.effect["verdict"] == verdict, (got.notes, got.effect)
    assert got.effect["mean_before"] == pytest.approx(answers.mean(), rel=1e-5)


def test_one_corrected_row_is_seen_beyond_the_sample_and_is_small():
    team = regression(settings="[measure]\nmax_scored_rows = 200\n")
    got = team.review(select(Km="if(id = 7, Km + 5, Km)"))
    assert [got.effect[name] for name in ("verdict", "rows", "changed", "sampled")] == ["within-budget", ROWS, 1, True]
    assert got.severity == "medium"


def test_the_budget_and_retraining_are_settings():
    sql = select(Km="Km * 1.05")
    assert regression(settings="retrain = false").review(sql).effect["verdict"] == "moves"
    assert regression(settings="budget = { error = 0.5, moved = 1 }").review(sql).severity == "medium"


def test_a_new_category_and_a_key_that_repeats_are_named():
    team = regression()
    effect = team.review(select(depot="replace(depot, 'west', 'West')")).effect
    west = int((PARCELS["depot"] == "west").sum())
    assert (effect["verdict"], effect["new_categories"]) == (
        "fails",
        [{"column": "depot", "value": "West", "rows": west}],
    )
    got = team.review(select("join (values (1), (2)) t(n) on n = 1 or id < 300"))
    assert (got.effect["repeated_key"], got.effect["rows_added"], got.severity) == (["id"], 300, "critical")


TRAINING = """import duckdb, joblib
from sklearn.linear_model import Ridge
rows = duckdb.connect("wh.duckdb").sql("select * from parcels").df()
joblib.dump(Ridge().fit(rows[["Km", "kilos"]], rows["minutes"]), "model.bin")
"""
FIT = 'Ridge().fit(rows[["Km", "kilos"]], rows["minutes"])'


def test_from_init_it_takes_one_line_which_doctor_proposes_and_then_tries(monkeypatch):
    files = regression().files | {"transit.py": TRAINING, ".gitignore": "*.duckdb\n*.bin\n"}
    files["profiles.yml"] = "post:\n  outputs:\n    prod: {type: duckdb, path: wh.duckdb}\n"
    del files["downwind.toml"]
    root = pull_request(Path("repo").resolve(), files, {SQL: select(Km="Km * 2")})
    with duckdb.connect(root / "wh.duckdb") as warehouse:
        warehouse.execute("create table feed as from 'feed.csv'; create table parcels as from feed")
    shutil.copy("saved", root / "model.bin")
    monkeypatch.chdir(root)
    assert run("init", "--ci", "none").exit_code == 0
    assert '# Under [models.transit]:\npredict = "model.bin"' in run("doctor").stdout
    settings = Path("downwind.toml")
    settings.write_text(settings.read_text().replace("# predict", "predict"))
    assert "predict of transit: answers for a row of parcels, and can be refitted" in run("doctor").stdout
    assert Measured(report("review", "--base", "main", "--measure")).effect["verdict"] == "retrain"


def test_a_function_gets_no_column_that_only_splits_the_rows():
    team = regression(predict="scoring:answers")
    team.files["scoring.py"] = "def answers(rows):\n    return [km + kilos for km, kilos in map(dict.values, rows)]\n"
    team.files["transit.py"] = TRAINING.replace(".df()", ".df()\nrows = rows[rows['id'] > 9]")
    team.files["downwind.toml"] = team.files["downwind.toml"].replace("training_tables = ['parcels']", "")
    assert team.review(select(Km="Km * 2")).effect["verdict"] == "moves"


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        (".df()", ".df().query('id > 9')", "medium"),
        (".df()", ".df().dropna()", "medium"),
        (".df()", ".df()\nrows = rows[rows['Km'] < 30]", "critical"),
        ('* from parcels").df()', '*, Km * 2 as trip from parcels").df().query("trip < 60")', "critical"),
        ("* from parcels", "* from parcels where Km < 30", "critical"),
        ('"select * from parcels").df()', 'input()).df().query("Km < 30")', "critical"),
        ('["minutes"]', '["minutes"], sample_weight=1 / rows["Km"]', "critical"),
        ('["minutes"]', '["minutes"], rows["Km"]', "critical"),
        (FIT, 'lightgbm.train({}, lightgbm.Dataset(rows[["Km"]], rows["minutes"], weight=rows["Km"]))', "critical"),
    ],
)
def test_a_feature_that_also_filters_or_weights_the_training_rows_does_not_pass(old, new, severity):
    team = regression()
    team.files["transit.py"] = TRAINING.replace("joblib\n", "joblib, lightgbm\n").replace(old, new)
    got = team.review(select(Km="if(id = 7, Km + 20, Km)"))
    assert (got.effect["verdict"], got.severity) == ("within-budget", severity), (got.notes, got.effect)


def test_new_nulls_do_not_pass_where_the_script_drops_their_rows():
    team = Team(lambda path: joblib.dump(lgbm(lightgbm.LGBMRegressor, "minutes"), path))
    team.files["transit.py"] = TRAINING.replace(".df()", ".df().dropna()")
    got = team.review(select(kilos="if(id < 5, null, kilos)"))
    assert (got.effect["verdict"], got.severity) == ("within-budget", "critical")


@pytest.mark.parametrize(("lacking", "severity"), [("id < 2", "medium"), ("id in (2, 3)", "critical")])
def test_nor_do_as_many_nulls_in_other_rows(lacking, severity):
    team = Team(lambda path: joblib.dump(lgbm(lightgbm.LGBMRegressor, "minutes"), path))
    team.files["transit.py"] = TRAINING.replace(".df()", ".df().dropna()")
    team.files[SQL] = select(kilos="if(id < 2, null, kilos)")
    got = team.review(select(kilos=f"if({lacking}, null, if(id = 70, kilos + 5, kilos))"))
    assert (got.effect["verdict"], got.severity) == ("within-budget", severity)


@pytest.mark.parametrize(("served", "severity"), [([], "medium"), (["parcels"], "critical")])
def test_rows_that_training_can_spare_still_need_their_predictions(served, severity):
    got = regression(settings=f"serving_tables = {served}\ncolumns = {FEATURES}").review(select("where id % 2 = 0"))
    assert (got.effect["verdict"], got.severity) == ("within-budget", severity)


def test_advice_notices_code_that_follows_a_new_name():
    team, sql = regression(), select().replace("as Km", "as route")
    team.files["transit.py"] = TRAINING
    got = team.review(sql, {"transit.py": TRAINING.replace("Km", "route")})
    advice = " ".join(line for finding in got["findings"] for line in finding["advice"])
    assert ("The code of transit follows" in advice, "Update the training code" in advice) == (True, False)


def test_with_only_manifests_the_default_branch_is_the_base():
    root = regression().request(select(), {"scoring.py": "print()"})[1]
    with base_files(Config(folder=root), "") as files:
        assert {"model.bin", "models", "scoring.py"} - {path.name for path in files().copy.iterdir()} == {"scoring.py"}


class Marking:
    def __reduce__(self):
        return Path.touch, (Path("ran").resolve(),)


def test_a_file_that_the_request_adds_or_edits_is_not_unpickled():
    team = regression()
    arguments = team.request(select(Km="Km * 2"))
    root = arguments[1]

    def commit(content):
        (root / "model.bin").write_bytes(content)
        git(root, "add", "model.bin")
        git(root, "commit", "--message", "Save the model")

    commit(pickle.dumps(Marking()))
    assert "There is no model.bin" in Measured(report(*arguments)).notes
    git(root, "switch", "main")
    commit(Path("saved").read_bytes())
    git(root, "switch", "--create", "second")
    write(root, {SQL: select(Km="Km * 2")})
    commit(pickle.dumps(Marking()))
    assert Measured(report(*arguments)).effect["verdict"] == "retrain"
    assert not Path("ran").exists()
