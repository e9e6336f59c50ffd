"""ML code in any legal form is read, and what cannot be read is a gap where the change could reach it."""

import hashlib
import json
import shutil

import pytest

from tests.support.cli import report
from tests.support.repos import commit, dbt_files, git, pull_request, repository, two_folders, write

TRIPS = "select id, km, fare, minutes, payload from raw.trips"
PROJECT = dbt_files({"models/trips.sql": TRIPS, "models/zones.sql": "select id, area from raw.zones"})
EDIT = {"models/trips.sql": TRIPS.replace(" km", " km * 2 as km")}
ELSEWHERE = {"models/zones.sql": "select id, area * 2 as area from raw.zones"}
READ = 'trips = pd.read_sql("select * from trips", engine)\n'
FIT = 'model = Ridge().fit(trips[["km"]], trips["minutes"])\n'
TRAIN = f"import pandas as pd\nfrom sklearn.linear_model import Ridge\n{READ}{FIT}"
IN_R = 'd<-dbGetQuery(con, "select * from trips")\nm<-lm(minutes~km,d)\n'
CREATE = "create or replace model eta options(input_label_cols=['minutes']) as select km, minutes from trips"
NEWER = "def first[[T]](rows): pass\n"  # of a Python that is yet to come
NESTED = 'f"select * from {"trips"}"'
POINTER = (
    f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(TRAIN.encode()).hexdigest()}\nsize 1\n"
)


def notebook(*cells, kind="code", outputs=()):
    return json.dumps({"cells": [{"cell_type": kind, "source": cell, "outputs": outputs} for cell in cells]}, indent=1)


def review(*arguments):
    got = report("review", *(arguments or ("--base", "main")))
    return [each["name"] for each in got["impacts"] if each["type"] == "mlModel"], [g["subject"] for g in got["gaps"]]


def reviewed(files, changes=EDIT):
    pull_request(".", PROJECT | files, changes)
    return review()


LEGAL = {
    "R with no spaces": ("ml/eta.R", IN_R),
    "R with more spaces": ("ml/eta.R", IN_R.replace("lm(", "\tlm (")),
    "R with colour codes": ("ml/eta.R", "\x1b[32m# trips\x1b[0m\n" + IN_R.replace("lm", "\x1b[1mlm")),
    "R with a bracket in a name": ("ml/eta.R", "x$`(km` <- 1\n" + IN_R),
    "R with a JSON path": ("ml/eta.R", IN_R.replace("*", "payload #>> '{a,b}' as p, km")),
    "R in UTF-16": ("ml/eta.R", IN_R.encode("utf-16")),
    "a statement across lines": ("ml/eta.sql", CREATE.replace(" ", "\n")),
    "a statement with CRLF": ("ml/eta.sql", CREATE.replace(" ", "\r\n")),
    "a statement with a comment": ("ml/eta.sql", CREATE.replace(" model", " -- again\nmodel")),
    "a statement in two strings": ("ml/eta.py", f'run("{CREATE}")'.replace("model", '"\n"model')),
    "a newer Python": ("ml/eta.py", "type Rows = list\n" + TRAIN.replace('"select * from trips"', NESTED)),
    "UTF-16": ("ml/eta.py", TRAIN.encode("utf-16")),
    "a coding line": ("ml/eta.py", f"# coding: latin-1\n# Größe\n{TRAIN}".encode("latin-1")),
    "a name like a test's": ("eta/ab_test.py", TRAIN),
    "a hidden folder": (".jobs/eta.py", TRAIN),
    "a shell command across lines": ("ml/eta.ipynb", notebook("!gcloud auth \\\n  --quiet\n" + TRAIN)),
    "a script that a notebook writes": ("ml/eta.ipynb", notebook("%%writefile task.py\n" + TRAIN)),
    "a scrap in a notebook": ("ml/eta.ipynb", notebook(TRAIN, "try this = later")),
}


@pytest.mark.parametrize("form", LEGAL)
def test_legal_code_is_read(form):
    assert reviewed(dict([LEGAL[form]])) == (["ab_test" if "test" in form else "eta"], [])


def test_a_large_notebook_is_read():
    assert reviewed({"ml/eta.ipynb": notebook(TRAIN, outputs=["A" * 17_000_000])}) == (["eta"], [])


@pytest.mark.parametrize(
    "files",
    [
        {"ml/eta_test.py": "import pytest\n" + TRAIN},
        {"ml/test_eta.py": TRAIN + "def test_it():\n    assert model\n"},
        {"ml/.ipynb_checkpoints/eta.py": TRAIN},
        {"ml/notes.py": "x = (\n".encode("utf-16")},
        {"dump.sql": POINTER},
    ],
)
def test_what_is_no_model_stays_quiet(files):
    assert reviewed(files) == ([], [])


LOADED = TRAIN.replace(READ, "from lib.loader import load\ntrips = load()\n")
UNREAD = {
    "lib/loader.py": {"ml/eta.py": LOADED, "lib/loader.py": f"{NEWER}def load():\n    {READ}    return trips\n"},
    "jobs/run.py": {
        "ml/eta.py": f"def train(trips):\n    {FIT}",
        "jobs/run.py": f"from ml.eta import train\n{NEWER}{READ}train(trips)\n",
    },
    "ml/cell.ipynb": {"ml/cell.ipynb": notebook(NEWER + READ, FIT)},
    "ml/kind.ipynb": {"ml/kind.ipynb": notebook(TRAIN, kind="cod")},
    "ml/open.R": {"ml/open.R": "x <- c(1, 2\n" + IN_R},
}


@pytest.mark.parametrize("path", UNREAD)
@pytest.mark.parametrize("is_reached", [True, False])
def test_unread_code_is_a_gap_where_the_change_could_reach_it(path, is_reached):
    _, gaps = reviewed(UNREAD[path], EDIT if is_reached else ELSEWHERE)
    assert (path in gaps) == is_reached


def test_the_hint_for_bad_syntax_suggests_a_newer_python():
    pull_request(".", PROJECT | {"ml/eta.py": TRAIN + NEWER}, EDIT)
    (gap,) = report("review", "--base", "main")["gaps"]
    assert "a Python newer than" in gap["hint"]


def test_unread_code_that_names_no_table_could_read_any():
    code = TRAIN.replace('"select * from trips"', "input()") + NEWER
    assert reviewed({"ml/eta.py": code}, ELSEWHERE) == ([], ["ml/eta.py"])


def test_r_with_a_quote_that_is_never_closed():
    assert reviewed({"ml/eta.R": "x <- 'oops\n" + IN_R}) == ([], ["ml/eta.R"])


def test_an_edit_to_what_unread_code_imports_is_a_gap():
    files = {"ml/eta.py": f"from lib.units import SCALE\n{TRAIN}{NEWER}", "lib/units.py": "SCALE = 1"}
    assert reviewed(files, {"lib/units.py": "SCALE = 2"}) == ([], ["ml/eta.py"])


def test_a_path_in_the_settings_that_leads_nowhere():
    assert reviewed({"ml/eta.py": TRAIN, "downwind.toml": '[code]\npaths = ["lm"]\n'}) == ([], ["lm"])


def test_a_file_in_lfs_is_read_once_it_is_fetched():
    assert reviewed({"ml/eta.py": POINTER}) == ([], ["ml/eta.py"])
    digest = hashlib.sha256(TRAIN.encode()).hexdigest()
    write(".git/lfs/objects", {f"{digest[:2]}/{digest[2:4]}/{digest}": TRAIN})
    assert review() == (["eta"], [])


@pytest.fixture
def with_submodule(tmp_path, monkeypatch):
    def make(path, changes):
        shared = repository(tmp_path / "shared", {"eta.py": TRAIN})
        monkeypatch.chdir(repository(tmp_path / "main", PROJECT))
        git(".", "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", shared, path)
        commit(".", {})
        git(".", "switch", "--quiet", "--create", "feature")
        commit(".", changes)

    return make


@pytest.mark.parametrize(
    ("path", "models", "gaps"), [("ml", ["eta"], ["ml"]), ("vendor/ml", [], []), ("site-docs", ["eta"], [])]
)
def test_a_submodule_is_read_if_it_is_checked_out(with_submodule, path, models, gaps):
    with_submodule(path, EDIT)
    assert review() == (models, [])
    git(".", "submodule", "deinit", "--force", path)
    assert review() == ([], gaps)


def test_a_submodule_that_moves_is_compared(with_submodule):
    with_submodule("ml", {})
    commit("ml", {"eta.py": TRAIN.replace("Ridge()", "Ridge(alpha=9)")})
    commit(".", {})
    assert review()[0] == ["eta"]


def test_a_folder_that_is_no_checkout(tmp_path, monkeypatch):
    base, head = two_folders(tmp_path, PROJECT | {".jobs/eta.py": TRAIN}, EDIT)
    monkeypatch.chdir(head)
    assert review("--base", str(base)) == (["eta"], [])
    shutil.rmtree(base)
    assert [model["name"] for model in report("doctor")["models"]] == ["eta"]


@pytest.mark.parametrize(("features", "models"), [('"km"', []), ('"fare"', ["eta"])])
def test_a_renamed_script_is_compared_with_its_old_self(features, models):
    changes = {"ml/eta.py": None, "jobs/arrival.py": TRAIN.replace('"km"', features)}
    assert reviewed({"ml/eta.py": TRAIN}, changes) == (models, [])


def test_another_model_is_not_taken_for_a_renamed_one():
    other = 'import xgboost\nrows = spark.table("zones").toPandas()\nxgboost.XGBRanker().fit(rows.id, rows.area)\n'
    assert reviewed({"ml/eta.py": TRAIN}, {"ml/eta.py": None, "ml/size.py": other}) == ([], [])


def test_an_edit_to_a_json_path_in_r():
    code = IN_R.replace("*", "payload #>> '{a,b}' as p, km")
    assert reviewed({"ml/eta.R": code}, {"ml/eta.R": code.replace("a,b", "a,c")}) == (["eta"], [])


def test_a_threshold_in_r():
    code = IN_R + "p <- predict(m, d)\nlate <- p > 30\n"
    assert reviewed({"ml/eta.R": code}, {"ml/eta.R": code.replace("30", "3")}) == (["eta"], [])


@pytest.mark.parametrize(("module", "gaps"), [("shop.ml.eta", ["ml/eta.py"]), ("shop.charts.eta", [])])
def test_the_settings_of_a_script_that_imports_unread_code_are_of_its_job(module, gaps):
    script = f"from {module} import train\ndef main(settings='default.yaml'): train(settings)"
    files = {"ml/eta.py": TRAIN + NEWER, "run.py": script, "default.yaml": "alpha: 1"}
    pull_request(".", {"sql/zones.sql": "select 1 as zone"} | files, {"default.yaml": "alpha: 2"})
    assert review() == ([], gaps)


UNITS = "SCALE = 1\ndef scaled(x):\n    return round(x * SCALE)\n"


@pytest.mark.parametrize(
    ("more", "is_gap"),
    [
        ("# In metres.\nimport socket\ndef host():\n    return socket.gethostname()\n", False),
        ("def scaled(x):\n    return x\n", True),
        ("from math import floor as round\n", True),
        ("from numpy import *\n", True),
        ("@register\ndef host():\n    return 1\n", True),
        ("SCALE += 1\n", True),
    ],
)
def test_an_addition_to_what_unread_code_imports_is_a_gap_if_it_may_be_used(more, is_gap):
    files = {"ml/eta.py": f"from lib.units import scaled\n{TRAIN}{NEWER}", "lib/units.py": UNITS}
    assert reviewed(files, {"lib/units.py": UNITS + more}) == ([], ["ml/eta.py"] * is_gap)


@pytest.mark.parametrize(
    ("more", "changes", "is_gap"),
    [
        ("", {}, False),
        ('joblib.dump(model, "eta.pkl")\n', {}, True),
        ('mlflow.autolog(registered_model_name="eta")\n', {}, True),
        ("from lib.units import scaled\n", {}, True),
        ("", {"run.sh": "python ml/draft.py"}, True),
        ("", {"ml/eta.py": None}, True),
        ("", EDIT, True),
    ],
)
def test_a_new_script_that_does_not_parse_is_a_gap_if_it_may_touch_anything(more, changes, is_gap):
    files = {"ml/eta.py": TRAIN, "lib/units.py": UNITS}
    _, gaps = reviewed(files, {"ml/draft.py": TRAIN + more + "x = (\n"} | changes)
    assert ("ml/draft.py" in gaps) == is_gap
