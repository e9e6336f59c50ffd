"""Reviews of repositories whose ML models are known only from their code."""

import pytest

from downwind.catalog.code import StoredModel, StoredRead
from downwind.mlcode import CodeModel, Read
from tests.support.cli import report, run
from tests.support.ml import Stack
from tests.support.repos import dbt_files, pull_request, repository, write

TRIPS = "select id, driver_id, km, fare, minutes, note, is_test from raw.trips"
TRAIN = """\
import mlflow
import pandas as pd
from sklearn.linear_model import Ridge

trips = pd.read_sql("select * from analytics.trips where not is_test", engine)
model = Ridge(alpha=1).fit(trips[["km", "fare"]], trips["minutes"])
mlflow.sklearn.log_model(model, "model", registered_model_name="eta")
"""
SCORE = """\
import mlflow
import pandas as pd

open_trips = pd.read_sql("select id, km, fare from analytics.open_trips", engine)
open_trips["eta"] = mlflow.pyfunc.load_model("models:/eta@champion").predict(open_trips[["km", "fare"]])
open_trips[["id", "eta"]].to_sql("eta_scores", engine, schema="raw")
"""
FILES = dbt_files(
    {
        "models/trips.sql": TRIPS,
        "models/open_trips.sql": "select id, km, fare from raw.open_trips",
        "ml/train.py": TRAIN,
        "ml/score.py": SCORE,
        ".gitignore": ".downwind\n",
    }
)
NOT_IN_USE = {"downwind.toml": "[models.eta]\ndeployed = false\n"}


def reviewed(path, old, new, more=None):
    files = FILES | (more or {})
    assert old in files[path]
    pull_request(".", files, {path: files[path].replace(old, new)})
    return report("review", "--base", "main")


def models(got):
    return {i["name"]: (i["severity"], i["usage"]) for i in got["impacts"] if i["type"] == "mlModel"}


@pytest.mark.parametrize("column", ["km", "minutes", "is_test"])
def test_a_feature_a_label_and_a_filter_reach_the_model(column):
    got = reviewed("models/trips.sql", f" {column}", f" f({column}) as {column}")
    assert (models(got), got["gaps"]) == ({"eta": ("critical", "trained")}, [])
    assert got["impacts"][0]["paths"][0][-1]["evidence"] == "ml/train.py:5 reads it"


def test_a_column_that_the_code_does_not_take_reaches_no_model():
    assert models(reviewed("models/trips.sql", " note", " upper(note) as note")) == {}


def test_scoring_code_gives_inference():
    assert models(reviewed("models/open_trips.sql", " km", " km * 2 as km")) == {"eta": ("high", "inference")}


@pytest.mark.parametrize("replacement", ["", " km as distance,"])
def test_losing_a_column_that_the_code_names_breaks_the_job(replacement):
    got = reviewed("models/trips.sql", " km,", replacement, NOT_IN_USE)
    assert models(got) == {"eta": ("high", "trained")}
    assert "The job of eta will fail: ml/train.py:6 reads km." in got["findings"][0]["details"]


def test_a_rename_that_the_code_follows_breaks_nothing():
    edits = {"models/trips.sql": TRIPS.replace(" km,", " km as metres,"), "ml/train.py": TRAIN.replace("km", "metres")}
    pull_request(".", FILES | NOT_IN_USE, edits)
    assert {finding["severity"] for finding in report("review", "--base", "main")["findings"]} == {"medium"}


@pytest.mark.parametrize(
    ("score", "severity"),
    [
        (SCORE.replace("km", "metres"), "medium"),
        (SCORE, "critical"),
        (SCORE.replace("id, km, fare", "*").replace('open_trips[["km", "fare"]]', "open_trips"), "critical"),
    ],
)
def test_a_rename_is_an_edit_to_a_deployed_model_only_if_all_its_code_follows(score, severity):
    scoring = score.replace("analytics.open_trips", "analytics.trips")
    edits = {"models/trips.sql": TRIPS.replace(" km,", " km as metres,"), "ml/train.py": TRAIN.replace("km", "metres")}
    pull_request(".", FILES | {"ml/score.py": scoring.replace("metres", "km")}, edits | {"ml/score.py": scoring})
    assert models(report("review", "--base", "main"))["eta"][0] == severity


def test_deleting_the_script_does_not_hide_the_model():
    edits = {"models/trips.sql": TRIPS.replace(" km", " km * 2 as km"), "ml/train.py": None, "ml/score.py": None}
    pull_request(".", FILES, edits)
    assert models(report("review", "--base", "main")) == {"eta": ("critical", "trained")}


ALL_BUT = {"ml/train.py": TRAIN.replace('trips[["km", "fare"]]', 'trips.drop(columns=["id", "minutes"])')}


@pytest.mark.parametrize(
    ("old", "new", "hit"),
    [
        (" id,", " id + 1 as id,", {}),
        (" id,", "", {"eta": "high"}),
        (" note", " upper(note) as note", {"eta": "medium"}),
    ],
)
def test_all_columns_but_some(old, new, hit):
    got = reviewed("models/trips.sql", old, new, ALL_BUT | NOT_IN_USE)
    assert {name: severity for name, (severity, _) in models(got).items()} == hit
    assert all(impact["certain"] for impact in got["impacts"])


def test_the_settings_say_that_a_model_in_the_code_is_deployed():
    more = {"downwind.toml": "[models.eta]\ndeployed = true\n", "ml/score.py": ""}
    got = reviewed("models/trips.sql", " km", " km * 2 as km", more)
    assert models(got) == {"eta": ("critical", "trained")}


@pytest.mark.parametrize("settings", ["paths = []", 'exclude = ["ml"]', 'paths = ["models"]'])
def test_the_reader_can_be_kept_from_the_code(settings):
    assert (
        models(reviewed("models/trips.sql", " km", " km * 2 as km", {"downwind.toml": f"[code]\n{settings}\n"})) == {}
    )


def test_predictions_carry_the_cause_to_the_next_model():
    second = TRAIN.replace("analytics.trips where not is_test", "raw.eta_scores").replace('"eta"', '"surge"')
    got = reviewed("models/trips.sql", " km", " km * 2 as km", {"pricing/train.py": second})
    assert set(models(got)) == {"eta", "surge"}


def test_a_declared_table_of_predictions_carries_it_too():
    settings = '[models.eta]\noutput_tables = ["open_trips"]\n[models.surge]\ntraining_tables = ["open_trips"]\n'
    assert "surge" in models(reviewed("models/trips.sql", " km", " km * 2 as km", {"downwind.toml": settings}))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("model = ", "# A plain baseline.\nprint(len(trips))\nmodel = "),
        ("select * from analytics.trips where not is_test", "SELECT t.* FROM analytics.trips t WHERE NOT t.is_test"),
    ],
)
def test_comments_logging_and_a_tidier_query_are_nothing(old, new):
    assert reviewed("ml/train.py", old, new)["status"] == "clean"


@pytest.mark.parametrize(("old", "new"), [("alpha=1", "alpha=9"), ("not is_test", "km > 1"), ('"km", "fare"', '"km"')])
def test_an_edit_to_what_feeds_the_fit_is_a_finding_on_the_model(old, new):
    (finding,) = reviewed("ml/train.py", old, new)["findings"]
    assert (finding["rule"], finding["subject"], finding["severity"]) == ("ml-code-changed", "eta", "medium")


def test_a_scoring_query_that_departs_from_the_training_query():
    (finding,) = reviewed("ml/score.py", "id, km,", "id, km / 1.609 as km,")["findings"]
    assert (finding["rule"], finding["after"]) == ("training-serving-skew", "km / 1.609")
    assert finding["location"] == {"file": "ml/score.py", "line": 4}


UNNAMED = {
    "ml/score.py": "",
    "ml/train.py": TRAIN.replace('"select * from analytics.trips where not is_test"', "input()"),
}


def test_a_table_that_the_code_does_not_name_is_one_gap():
    (gap,) = reviewed("models/trips.sql", " km", " km * 2 as km", UNNAMED)["gaps"]
    assert "eta (ml/train.py:5)" in gap["reason"]
    assert '[models."eta"]' in gap["hint"]


@pytest.mark.parametrize("answer", ["ignore = true", 'training_tables = ["open_trips"]'])
def test_the_lines_that_the_gap_gives_remove_it(answer):
    settings = {"downwind.toml": f'[models."eta"]\n{answer}\n'}
    assert reviewed("models/trips.sql", " km", " km * 2 as km", UNNAMED | settings)["gaps"] == []


def test_a_refactor_needs_no_named_table():
    assert reviewed("models/trips.sql", "select", "SELECT", UNNAMED)["status"] == "clean"


@pytest.mark.parametrize(("table", "gaps"), [("trips", ["ml/train.py"]), ("open_trips", [])])
def test_code_that_does_not_parse_is_a_gap_where_the_change_could_reach_it(table, gaps):
    got = reviewed(f"models/{table}.sql", " km", " km * 2 as km", {"ml/train.py": TRAIN + "def (", "ml/score.py": ""})
    assert [gap["subject"] for gap in got["gaps"]] == gaps


@pytest.mark.parametrize("way", ["settings", "catalog"])
def test_code_in_another_repository(tmp_path, monkeypatch, way):
    repository(tmp_path / "training", {"train.py": TRAIN + 'PASSWORD = "hunter2_secret"\n'})
    files = {path: text for path, text in FILES.items() if not path.startswith("ml/")}
    files["downwind.toml"] = '[code]\npaths = ["../training"]\n' if way == "settings" else ""
    monkeypatch.chdir(repository(tmp_path / "dbt", files))
    if way == "catalog":
        assert run("catalog", "load", "--dbt", ".", "--code", "../training").exit_code == 0
        assert "no change" in run("catalog", "load", "--code", "../training").stderr
        assert "hunter2" not in run("catalog", "export").stdout
    write(".", {"models/trips.sql": TRIPS.replace(" km,", "")})
    got = report("review", "--base", "main")
    assert "The job of eta will fail: training/train.py:6 reads km." in got["findings"][0]["details"]


def test_a_base_that_is_a_folder(tmp_path, monkeypatch):
    project = {path: text for path, text in FILES.items() if not path.startswith("ml/")}
    write(tmp_path / "base", project)
    monkeypatch.chdir(repository(tmp_path / "head", {f"dbt/{p}": t for p, t in project.items()} | {"train.py": TRAIN}))
    write("dbt", {"models/trips.sql": TRIPS.replace(" km", " km * 2 as km")})
    assert models(report("review", "dbt", "--base", "../base")) == {"eta": ("medium", "trained")}


def test_init_and_doctor_show_what_was_found():
    repository(".", FILES)
    assert "Found 1 ML model in the code: eta (ml/train.py:6)." in run("init", "--ci", "none").stderr
    (model,) = report("doctor")["models"]
    assert [(source["role"], source["columns"]) for source in model["sources"]] == [
        ("training", ["fare", "is_test", "km", "minutes"]),
        ("serving", ["fare", "km"]),
    ]
    assert (model["code"], model["outputs"], model["label"]) == (["ml/train.py:6"], ["raw.eta_scores"], ["minutes"])


@pytest.mark.parametrize("features", ['["id", "minutes"]', '"minutes"'])
def test_a_new_column_becomes_a_feature_of_a_model_that_takes_all_but_some(features):
    script = {"ml/train.py": TRAIN.replace('trips[["km", "fare"]]', f"trips.drop(columns={features})")}
    got = reviewed("models/trips.sql", " note,", " note, tip,", script)
    (finding,) = got["findings"]
    assert (finding["rule"], finding["subject"]) == ("column-added", "trips.tip")
    assert models(got) == {"eta": ("medium", "trained")}


def test_a_new_column_is_nothing_to_a_model_that_lists_its_features():
    assert reviewed("models/trips.sql", " note,", " note, tip,")["status"] == "clean"


def test_a_new_column_that_the_code_drops_at_once_is_no_feature():
    script = ALL_BUT["ml/train.py"].replace('"id",', '"id", "tip",')
    pull_request(".", FILES | ALL_BUT, {"models/trips.sql": TRIPS.replace(" km,", " km, tip,"), "ml/train.py": script})
    assert "column-added" not in [finding["rule"] for finding in report("review", "--base", "main")["findings"]]


def test_an_edit_to_what_feeds_the_predictions():
    (finding,) = reviewed("ml/score.py", '[["km", "fare"]])', '[["km", "fare"]].dropna())')["findings"]
    assert (finding["title"], finding["location"]["file"]) == ("The scoring data of eta changes", "ml/score.py")


def test_a_threshold_on_the_predictions_is_part_of_the_scoring():
    late = SCORE.replace('open_trips[["id", "eta"]]', 'open_trips["late"] = open_trips["eta"] > 30\nopen_trips')
    (finding,) = reviewed("ml/score.py", "> 30", "> 45", {"ml/score.py": late})["findings"]
    assert (finding["rule"], finding["location"]["file"]) == ("ml-code-changed", "ml/score.py")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("select id, km, fare from", "SELECT fare, km, id FROM", "clean"),  # what it writes is not compared
        ('open_trips[["id"', 'print("done")\nopen_trips[["id"', "clean"),
    ],
)
def test_tidying_the_code_that_writes_predictions_is_no_finding(old, new, status):
    assert reviewed("ml/score.py", old, new)["status"] == status


def test_logging_in_scoring_code_is_nothing():
    assert reviewed("ml/score.py", 'open_trips["eta"]', 'print(open_trips)\nopen_trips["eta"]')["status"] == "clean"


@pytest.mark.parametrize(("argument", "hit", "gaps"), [('"open_trips"', {"eta"}, 0), ("", set(), 1)])
def test_data_from_an_unknown_loader_is_no_all_clear(argument, hit, gaps):
    joined = f'import acme\ntrips = trips.merge(acme.load({argument}), on="id")\nmodel = '
    more = {"ml/train.py": TRAIN.replace("model = ", joined), "ml/score.py": ""}
    got = reviewed("models/open_trips.sql", " km", " km * 2 as km", more)
    assert (set(models(got)), len(got["gaps"])) == (hit, gaps)


@pytest.mark.parametrize(("path", "hit"), [("ml/trips.sql", 1), ("other/trips.sql", 0)])
def test_a_query_file_reaches_the_model_only_if_the_code_opens_that_one(path, hit):
    query = "select * from analytics.trips where not is_test"
    script = TRAIN.replace(f'"{query}"', 'open("ml/trips.sql").read()')
    got = reviewed(
        path, "not is_test", "km > 1", {"ml/train.py": script, "ml/trips.sql": query, "other/trips.sql": query}
    )
    assert (len(models(got)), got["gaps"]) == (hit, [])


def registered(name, **facts):
    """What `doctor` knows of the models, with one version in a catalog as `--mlflow` writes it."""
    repository(".", FILES | {"other/train.py": TRAIN.replace('"eta"', '"surge"')})
    stack = Stack()
    stack.table("analytics.trips", "km fare minutes is_test")
    stack.imported(name, **facts)
    return {model["name"]: model["code"] for model in report("doctor", "--catalog", str(stack.save()))["models"]}


@pytest.mark.parametrize("name", ["eta", "ETA", "main.ml.eta"])
def test_a_model_in_mlflow_is_the_one_of_that_name_in_the_code(name):
    assert registered(name) == {f"{name}_1": ["ml/train.py:6"], "surge": ["other/train.py:6"]}


@pytest.mark.parametrize("script", ["/srv/jobs/ml/train.py", "C:\\jobs\\ml\\train.py"])
def test_a_model_in_mlflow_is_the_one_whose_script_its_run_recorded(script):
    assert registered("arrival", script=script) == {
        "arrival_1": ["ml/train.py:6"],
        "surge": ["other/train.py:6"],
    }


def test_a_script_that_could_be_either_models_joins_neither():
    assert registered("arrival", script="train.py")["arrival_1"] == []


def test_what_a_change_elsewhere_can_meet_in_the_code_is_stored():
    """The rest serves only to compare two revisions of the code itself."""
    assert set(Read.__struct_fields__) - set(StoredRead.__struct_fields__) == {"is_current", "roles"}
    left_out = set(CodeModel.__struct_fields__) - set(StoredModel.__struct_fields__)
    assert left_out == {"handed_over", "prepared", "scripts", "settings"}


@pytest.mark.parametrize(
    ("before", "changes", "named"),
    [
        ({}, {}, []),
        ({}, {"ml/train.py": TRAIN.replace("alpha=1", "alpha=2")}, ["eta"]),
        ({"ml/score.py": "print(1)"}, {}, ["eta"]),
        ({"ml/old.py": "print(1)"}, {"ml/old.py": None}, ["eta"]),
        ({"ml/other.py": SCORE.replace("analytics.open_trips", "analytics.trips")}, {}, ["eta"]),
    ],
)
def test_a_first_scoring_job_in_a_new_file_changes_no_model(before, changes, named):
    files = {path: text for path, text in FILES.items() if path != "ml/score.py"}
    pull_request(".", files | before, {"ml/score.py": SCORE} | changes)
    assert list(models(report("review", "--base", "main"))) == named


def test_a_further_scoring_job_that_writes_no_table_changes_no_model():
    service = "\n".join(line for line in SCORE.splitlines() if "to_sql" not in line)
    pull_request(".", FILES, {"api/serve.py": service.replace("analytics.open_trips", "analytics.trips")})
    assert not models(report("review", "--base", "main"))


def test_a_scoring_job_that_is_started_in_place_of_another_changes_its_model():
    service = "\n".join(line for line in SCORE.splitlines() if "to_sql" not in line)
    changes = {"ml/new.py": service.replace("analytics.open_trips", "analytics.trips"), "Makefile": "python ml/new.py"}
    pull_request(".", FILES | {"Makefile": "python ml/score.py"}, changes)
    assert list(models(report("review", "--base", "main"))) == ["eta"]


def test_a_model_that_gains_its_catalog_and_schema_is_still_one():
    moved = SCORE.replace("models:/eta", "models:/main.ml.eta").replace("analytics.open_trips", "analytics.trips")
    pull_request(".", FILES, {"ml/train.py": None, "ml/score.py": None, "jobs/apply.py": moved})
    findings = report("review", "--base", "main")["findings"]
    assert [each["title"] for each in findings if each["rule"] == "ml-code-changed"] == ["The scoring of eta changes"]
