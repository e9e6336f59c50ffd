"""The demo's review, against importing the two libraries that any review needs."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.measure import DOWNWIND, compare, once, ratio

COMMANDS = {
    "import sqlglot and jinja2": [sys.executable, "-c", "import sqlglot.optimizer.qualify, jinja2"],
    "demo review": [DOWNWIND, "demo", "review"],
    "--help": [DOWNWIND, "--help"],
}

if __name__ == "__main__":
    medians = compare({name: partial(once, command, Path()) for name, command in COMMANDS.items()}, repeats=21)
    ratio(medians, "demo review", "import sqlglot and jinja2")
