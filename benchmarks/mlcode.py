"""What reading ML code adds to the review of one column in 200 dbt models, beside 5,000 Python files.

The baseline is the same repository with `[code] paths = []`. Half of the 20 models name their table where they fit,
and half only in their job's settings.
"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import compare, ratio, review
from benchmarks.review import TRAINING, one_column, project
from tests.support.repos import git, pull_request

FILES, MODELS = 5000, 20
FUNCTION = '''

def total_{n}(orders, region="north"):
    """Add up the orders of one region."""
    chosen = [order for order in orders if order.region == region and order.amount > {n}]
    log.info("Found %d orders", len(chosen))
    return sum(order.amount for order in chosen)
'''


def application() -> dict[str, str]:
    """Each file has about 100 lines."""
    return {
        f"app/package{n // 50}/module{n}.py": "import logging\n\nlog = logging.getLogger(__name__)\n"
        + "".join(FUNCTION.format(n=n + k) for k in range(14))
        for n in range(FILES)
    }


def jobs() -> dict[str, str]:
    files = {}
    for n in range(MODELS):
        table = f"analytics.m9_{n}"
        files[f"ml/job{n}/train.py"] = TRAINING if n % 2 else TRAINING.replace("{table}", table)
        files[f"ml/job{n}/settings.yml"] = f"table: {table}\n"
    return files


def main() -> None:
    models = project(200)
    beside = {"no ML code": application(), f"{MODELS} models": application() | jobs()}
    with tempfile.TemporaryDirectory() as temporary:
        runs = {}
        for name, code in beside.items():
            for reader, settings in (("off", "[code]\npaths = []\n"), ("on", "")):
                files = models | code | {"downwind.toml": settings}
                folder = pull_request(Path(temporary, name, reader), files, one_column(models))
                git(folder, "gc", "--quiet")  # as a clone is packed
                runs[f"{name}, reader {reader}"] = partial(review, folder)
        medians = compare(runs, repeats=3)
    for name in beside:
        ratio(medians, f"{name}, reader on", f"{name}, reader off")


if __name__ == "__main__":
    main()
