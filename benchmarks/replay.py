"""A replay of the last 30 commits, against a review of each, which must give the same verdicts.

Each commit edits one column of 200 generated dbt models, beside a training script. Give a clone to use its commits.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.measure import DOWNWIND, Measure, compare, once, ratio
from benchmarks.review import LAYERS, TRAINING, project
from tests.support.repos import commit, repository

COMMITS, MODELS = 30, 200
CODES = {"passed": 0, "failed": 1, "error": 2, "incomplete": 3}


def history(folder: Path) -> Path:
    files, chance = project(MODELS), random.Random(0)
    repository(folder, files | {"ml/train.py": f'{TRAINING}\n\nmain(connection, "m{LAYERS - 1}_0")\n'})
    for _ in range(COMMITS):
        layer, column = chance.randrange(LAYERS), chance.randrange(1, 12)
        path = f"models/layer{layer}/m{layer}_{chance.randrange(MODELS // LAYERS)}.sql"
        files[path] = files[path].replace(f"a.c{column} + ", f"a.c{column} + 1")
        commit(folder, {path: files[path]})
    return folder


def reviews(clone: Path, replayed: Path) -> Measure:
    taken = [
        once([DOWNWIND, "review", "--base", f"{each['id']}^", "--head", each["id"]], clone, [CODES[each["outcome"]]])
        for each in json.loads(replayed.read_text())["commits"]
    ]
    seconds, cpu_seconds, megabytes = zip(*taken, strict=True)
    return Measure(sum(seconds), sum(cpu_seconds), max(megabytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", nargs="?", type=lambda path: Path(path).absolute())
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        clone, output = given.clone or history(Path(temporary, "shop")), Path(temporary, "replay.json")
        replay = [DOWNWIND, "replay", "--commits", COMMITS, "--format", "json", "--output", output]
        runs = {"replay": lambda: once(replay, clone), "reviews": lambda: reviews(clone, output)}
        ratio(compare(runs, given.repeats), "reviews", "replay")


if __name__ == "__main__":
    main()
