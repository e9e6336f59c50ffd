"""The verdict on a saved gradient-boosted model, against running dbt and the training script on both sides."""

import argparse
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.measure import DOWNWIND, Measure, compare, once, ratio
from benchmarks.measuring import own_megabytes
from downwind import review
from tests.support.repos import git, pull_request

NUMBERS = [f"x{n}" for n in range(10)]
FEATURES = f"select id, {', '.join(NUMBERS)}, minutes from trips"
# One thread, as several wait for each other on a busy machine, and that would count as work.
TRAINING = f"""import duckdb, joblib
from lightgbm import LGBMRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

rows = duckdb.connect("warehouse.duckdb", read_only=True).sql("select * from features").df()
train, test = train_test_split(rows, test_size=0.2, random_state=0)
model = LGBMRegressor(n_estimators=300, n_jobs=1, verbose=-1).fit(train[{NUMBERS}], train["minutes"])
print(mean_absolute_error(test["minutes"], model.predict(test[{NUMBERS}])))
joblib.dump(model, "model.joblib")
"""
FILES = {
    "dbt_project.yml": "name: taxi\nprofile: taxi\nmodels: {taxi: {+materialized: table}}\n",
    "profiles.yml": "taxi:\n  target: prod\n  outputs:\n    prod: {type: duckdb, path: warehouse.duckdb}\n",
    "models/features.sql": FEATURES,
    "models/features.yml": "models: [{name: features, columns: [{name: id, data_tests: [unique]}]}]\n",
    "eta.py": TRAINING,
    "downwind.toml": '[warehouses]\nduckdb = "dbt:prod"\n[models.eta]\npredict = "model.joblib"\n',
    ".gitignore": "target/\nlogs/\n*.duckdb\n*.joblib\n.user.yml\n",
}


def company(folder: Path, rows: int) -> Path:
    pull_request(folder, FILES, {"models/features.sql": FEATURES.replace("x0,", "x0 * 1.609 as x0,")})
    numbers = ", ".join(f"hash(i * 16 + {n}) % 10000 / 100 as {name}" for n, name in enumerate([*NUMBERS, "noise"]))
    with duckdb.connect(folder / "warehouse.duckdb") as db:
        label = "3 * x0 + x1 * x2 / 50 + x3 + noise as minutes"
        db.execute(f"create table trips as select i as id, {numbers}, {label} from range({rows}) t(i)")
        db.execute(f"create table features as {FEATURES}")
    once([sys.executable, "eta.py"], folder, [0])
    return folder


def judged(folder: Path) -> Measure:
    taken = once([DOWNWIND, "review", "--base", "main", "--measure", "--format", "json", "--output", "../out"], folder)
    found = json.loads((folder.parent / "out").read_text())
    assert [each["effect"]["verdict"] for each in found["impacts"] if each["effect"]] == ["retrain"], found["notes"]
    return taken


def rebuilt(folder: Path, dbt: Path) -> Measure:
    """It ends on the base, so that the saved model is the base's again."""
    steps = []
    for branch in ("feature", "main"):
        git(folder, "switch", "--quiet", branch)
        steps += [once([dbt, "run"], folder, [0]), once([sys.executable, "eta.py"], folder, [0])]
    git(folder, "switch", "--quiet", "feature")
    seconds, cpu_seconds, megabytes = zip(*steps, strict=True)
    return Measure(sum(seconds), sum(cpu_seconds), max(megabytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dbt", type=lambda path: Path(path).absolute(), default=".tools/dbt/bin/dbt")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        small, large = (company(Path(temporary, str(rows)), rows) for rows in (50_000, 1_000_000))
        runs = {"verdict": partial(judged, large), "dbt and training": partial(rebuilt, large, given.dbt)}
        ratio(compare(runs, given.repeats), "dbt and training", "verdict")
        review(small, base="main", measure=True)  # so that imports are not counted
        print(f"  own memory: {own_megabytes(small):.1f} MB at 50,000 rows, {own_megabytes(large):.1f} MB at 1,000,000")


if __name__ == "__main__":
    main()
