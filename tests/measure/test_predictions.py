import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pandas as pd
import pytest

from tests.measure.weather import FEATURES, MODEL, ROWS, STEPS, Measured, Weather, readings
from tests.support.cli import report
from tests.support.http import Reply, serve
from tests.support.needs import tool
from tests.support.repos import two_folders

CELSIUS = "(temp - 32) / 1.8"
FUNCTION = "predict = 'scoring:predict'\n"
WARM = sum(temp > 45 for temp in readings()["temp"])
MARKING = "from pathlib import Path\nPath({!r}).touch()\n" + STEPS


def scored(code=STEPS, settings="", **options):
    return Weather(settings=FUNCTION + settings, files={"scoring.py": code}, **options)


@pytest.mark.parametrize("keyed", [True, False])
def test_the_model_is_scored_on_both_sides(database, keyed):
    got = scored(database=database, keyed=keyed).with_temp(CELSIUS)
    effect = got.effect
    assert (effect["method"], effect["rows"], effect["changed"], got.severity) == ("model", ROWS, WARM, "critical")
    assert effect["mean_before"] - effect["mean_after"] == pytest.approx(20 * WARM / ROWS)
    assert (effect["error_before"], effect["error_after"]) == pytest.approx((0.5, 0.5 + 20 * WARM / ROWS))
    assert got["findings"][0]["size"].endswith("50% of delay's predictions move; error 0.5 → 10.5")


def test_a_change_that_moves_no_prediction_is_low_unless_only_a_sample_says_so():
    got = scored().with_temp("temp + 0.2")
    assert (got.differing(), got.effect["changed"], got.severity) == (["temp"], 0, "low")
    assert "Retrain" not in " ".join(got["findings"][0]["advice"])
    got = scored(settings="[measure]\nmax_scored_rows = 100\n", keyed=False).with_temp("temp + 0.2")
    assert (got.effect["sampled"], got.effect["changed"], got.effect["rows_added"], got.severity) == (
        True,
        0,
        0,
        "critical",
    )
    assert (got.effect["rows"], "only a sample" in got.effect["objection"]) == (ROWS, True)


def test_a_label_that_moves_or_rows_that_go_still_count():
    weather = scored()
    got = weather.review(weather.edit("late from", "late * 60 as late from"))
    assert (got.effect["changed"], got.severity) == (0, "critical")
    got = weather.review(weather.edit("}}", "}} where id > 9"))
    assert (got.effect["changed"], got.effect["rows_removed"], got.severity) == (0, 10, "critical")


def test_without_the_model_only_its_inputs_are_compared():
    got = Weather().with_temp("temp + 0.01")
    assert [got.effect[name] for name in ("verdict", "inputs_only", "error_after")] == [None, True, None]
    assert got["findings"][0]["size"].endswith("delay's inputs differ in 100% of 200 rows")
    assert got.severity == "critical"


def test_a_model_found_in_code_gets_an_effect():
    code = (
        "import pandas as pd\nfrom sklearn.linear_model import Ridge\n"
        "rows = pd.read_sql('select * from features', connection)\n"
        "Ridge().fit(rows[['temp', 'wind']], rows['late'])\n"
    )
    weather = Weather(settings="[measure]\n", files={"train.py": code})
    weather.files |= weather.edit(MODEL, "", "downwind.toml")
    effect = weather.with_temp(CELSIUS).effect
    assert (effect["method"], effect["rows"]) == ("proxy", ROWS)


JOIN = "select s.temp, f.wind, f.late from staged s join features f using (id)"
APART = {"models/features.sql": "select id, wind, late from {{ ref('staged') }}"}


def test_a_query_joins_the_inputs_of_several_tables():
    weather = Weather(settings=f"{FUNCTION}query = '{JOIN}'\n", files={"scoring.py": STEPS} | APART)
    weather.files |= weather.edit('["features"]', '["features", "staged"]', "downwind.toml")
    weather.database.execute("create table features as select id, wind, late from readings")
    effect = weather.with_temp(CELSIUS).effect
    assert (effect["method"], effect["rows"], effect["changed"]) == ("model", ROWS, WARM)
    assert weather.with_temp("temp + 0.2").severity == "low"
    weather.files |= weather.edit("from staged", "from readings", "downwind.toml")
    got = weather.with_temp(CELSIUS)
    assert (got.effect, got.severity) == (None, "critical")
    assert "reads no table that this change affects" in got.notes


def test_the_query_in_the_training_code_is_used():
    code = (
        f"import pandas as pd\nfrom sklearn.linear_model import Ridge\nrows = pd.read_sql('{JOIN}', connection)\n"
        "Ridge().fit(rows[['temp', 'wind']], rows['late'])\n"
    )
    weather = Weather(settings="[measure]\n", files={"train.py": code} | APART)
    weather.files |= weather.edit(MODEL, "", "downwind.toml")
    weather.database.execute("create table features as select id, wind, late from readings")
    effect = weather.with_temp(CELSIUS).effect
    assert effect["table"].startswith("the query of")
    assert effect["changed"] == ROWS


def test_an_endpoint_gets_only_the_inputs_and_may_answer_with_classes(monkeypatch):
    monkeypatch.setenv("DOWNWIND_PREDICT_TOKEN", "for-the-test")
    asked = []

    def answer(request):
        split = request.json["dataframe_split"]
        asked.append((split["columns"], request.headers["Authorization"]))
        return Reply({"predictions": [{"class": "warm" if temp > 45 else "cold"} for temp, _ in split["data"]]})

    with serve(answer) as url:
        effect = Weather(settings=f"predict = '{url}/invocations'\n").with_temp(CELSIUS).effect
    assert asked == [(["temp", "wind"], "Bearer for-the-test")] * 2
    assert (effect["method"], effect["changed"], effect["mean_after"]) == ("model", WARM, None)


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("def predict(rows):\n    raise ValueError(rows[0])", "It raised ValueError. Its message may quote a row"),
        ("def predict(rows):\n    print('loading')\n    return [1]", "It gave 1 predictions"),
        ("import absent_library", "No module named 'absent_library'"),
        ("import os\nos._exit(7)", "ended with code 7"),
    ],
)
def test_a_predict_that_fails_says_why_and_gives_no_verdict(code, why):
    got = scored(code).with_temp("temp + 0.2")
    assert (got.effect["method"], got.severity) == ("proxy", "critical")
    assert why in got.notes


def test_a_predict_has_a_time_limit():
    weather = scored("import time\ntime.sleep(600)", "[measure]\ntimeout = '2s'\n")
    assert "did not answer in 2 s" in weather.with_temp(CELSIUS).notes


def test_a_request_chooses_neither_the_predict_nor_its_code():
    mark = Path("ran").resolve()
    marking, edit = MARKING.format(str(mark)), Weather().edit(" temp,", " temp + 0.2 as temp,")
    weather = Weather(files={"scoring.py": marking})
    changes = edit | weather.edit("deployed = true\n", f"deployed = true\n{FUNCTION}", "downwind.toml")
    assert weather.review(changes).effect["method"] == "proxy"
    base, head = two_folders(".", weather.files, changes)
    assert report("review", head, "--base", base, "--measure")["impacts"][0]["effect"]["method"] == "proxy"
    for path in ("scoring.py", "decimal.py"):
        got = scored("import decimal\n" + STEPS).review(edit | {path: marking})
        assert (got.effect["method"], got.effect["changed"]) == ("model", 0)
    assert not mark.exists()


def test_code_on_the_python_path_comes_from_the_base_too(monkeypatch):
    mark, weather = Path("ran").resolve(), Weather(settings=FUNCTION, files={"src/scoring.py": STEPS})
    arguments = weather.arguments(
        weather.edit(" temp,", f" {CELSIUS} as temp,") | {"src/scoring.py": MARKING.format(str(mark))}
    )
    monkeypatch.setenv("PYTHONPATH", str(arguments[1] / "src"))
    assert (Measured(report(*arguments)).effect["changed"], mark.exists()) == (WARM, False)


def test_a_function_retrains_what_cannot_be_cloned():
    train = "def train(rows, labels):\n    cut = min(r['temp'] for r, late in zip(rows, labels) if late >= 20)\n"
    train += "    return lambda rows: [20.0 * (row['temp'] >= cut) + row['wind'] for row in rows]\n"
    effect = scored(STEPS + train, "train = 'scoring:train'\n").with_temp(CELSIUS).effect
    assert (effect["verdict"], effect["error_retrained"]) == ("retrain", effect["error_refitted"])


@pytest.mark.parametrize("keyed", [True, False])
def test_each_side_is_scored_alone(keyed):
    code = (
        "def predict(rows):\n    least = min(row['temp'] for row in rows)\n    return [r['temp'] - least for r in rows]"
    )
    assert scored(code, keyed=keyed).with_temp("if(id = 0, -9, temp)").effect["changed"] == ROWS - 1


SAVING = """
import mlflow.pyfunc, pandas
from mlflow.models import infer_signature

class Steps(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return (20.0 * (model_input["temp"] > 45) + model_input["wind"]).to_numpy()

signature = infer_signature(pandas.DataFrame({"temp": [1.0], "wind": [1.0]}))
mlflow.pyfunc.save_model("model", python_model=Steps(), signature=signature, pip_requirements=[])
"""


def test_real_mlflow_scores_from_a_server_and_from_a_uri():
    python = tool("mlstack", "python")
    subprocess.run([python, "-c", SAVING], check=True, timeout=300)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    command = [tool("mlstack", "mlflow"), "models", "serve", "-m", "model", "-p", port, "--env-manager", "local"]
    env = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    server = subprocess.Popen(command, env=env, start_new_session=True)
    try:
        loaded = Weather(settings=f"predict = '{Path('model').resolve()}'\npython = '{python}'\n").with_temp(CELSIUS)
        _await(f"http://127.0.0.1:{port}/ping", server)
        served = Weather(settings=f"predict = 'http://127.0.0.1:{port}/invocations'\n").with_temp(CELSIUS)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert (served.effect["method"], served.effect["changed"]) == ("model", WARM), served.notes
    assert loaded.effect == served.effect, loaded.notes


LOGGING = """
import mlflow.sklearn, pandas
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.linear_model import LinearRegression

rows = pandas.read_csv("readings.csv", parse_dates=["seen_at"])
inputs = rows[["seen_at", "wind", "temp"]].astype({"wind": float})
model = make_pipeline(make_column_transformer(("passthrough", ["wind", "temp"])), LinearRegression())
signature = mlflow.models.infer_signature(inputs)
options = {"signature": signature, "pip_requirements": [], "serialization_format": "cloudpickle"}
mlflow.sklearn.save_model(model.fit(inputs, rows["late"]), "model", **options)
"""


def test_real_mlflow_gives_its_features_takes_zoned_times_and_is_refitted():
    python = tool("mlstack", "python")
    pd.DataFrame(readings()).to_csv("readings.csv")
    subprocess.run([python, "-c", LOGGING], check=True, timeout=300)
    features = {"models/features.sql": FEATURES.replace("id,", "id, seen_at::timestamptz as seen_at,")}
    weather = Weather(settings=f"predict = '{Path('model').resolve()}'\npython = '{python}'\n", files=features)
    got = weather.with_temp(CELSIUS)
    assert got.effect["verdict"] == "retrain", got.notes


def _await(url, server):
    for _ in range(600):
        assert server.poll() is None
        try:
            httpx.get(url).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.5)
