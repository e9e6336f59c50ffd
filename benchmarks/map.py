"""The map of a generated project of 2,000 tables and 50 ML models. With a path, the page is kept there."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, compare, once
from benchmarks.review import LAYERS, TRAINING, project
from tests.support.repos import repository

TABLES, MODELS = 2000, 50


def main() -> None:
    tables = (f"analytics.m{LAYERS - 1 - n % 3}_{n * 4}" for n in range(MODELS))
    scripts = {f"ml/model_{n}.py": TRAINING.replace("{table}", table) for n, table in enumerate(tables)}
    with tempfile.TemporaryDirectory() as temporary:
        folder = repository(Path(temporary, "shop"), project(TABLES) | scripts)
        page = Path(sys.argv[1]).absolute() if sys.argv[1:] else Path(temporary, "map.html")
        compare({"map": partial(once, [DOWNWIND, "doctor", "--format", "html", "-o", page], folder, [0])}, repeats=1)
        print(f"The page has {page.stat().st_size / 2**20:.1f} MiB.")


if __name__ == "__main__":
    main()
