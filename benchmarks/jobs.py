"""Reviews of generated PySpark jobs: ten layers, in which each job joins two tables and takes 50 steps.

One line of one job changes. That is set beside a change to one column of as many dbt models, beside ten times the
jobs, and beside one job of many more steps.
"""

import random
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import review as dbt
from benchmarks.measure import compare, ratio, review
from tests.support.repos import pull_request

LAYERS, COLUMNS = 10, 20
FIRST = "jobs/layer0/m0_0.py"


def job(name: str, left: str, right: str, steps: int) -> str:
    lines = [
        "from pyspark.sql import SparkSession, functions as F",
        "spark = SparkSession.builder.getOrCreate()",
        f'other = spark.table("lake.{right}").select("id", F.col("c1").alias("other"))',
        f'df = spark.table("lake.{left}").join(other, "id", "left")',
        *(f'df = df.withColumn("c{n % COLUMNS}", F.col("c{n % COLUMNS}") + {n + 1})' for n in range(steps)),
        f'df.drop("other").write.mode("overwrite").saveAsTable("lake.{name}")',
    ]
    return "\n".join(lines)


def project(jobs: int) -> dict[str, str]:
    chance, width, files = random.Random(0), jobs // LAYERS, {}
    for layer in range(LAYERS):
        for n in range(width):
            left, right = (f"m{layer - 1}_{k}" if layer else "raw" for k in (n, chance.randrange(width)))
            files[f"jobs/layer{layer}/m{layer}_{n}.py"] = job(f"m{layer}_{n}", left, right, 50)
    return files | {"ml/train.py": dbt.TRAINING.replace("{table}", "lake.m9_0")}


def one_line(files: dict[str, str]) -> dict[str, str]:
    return {FIRST: files[FIRST].replace('F.col("c3") + 4)', 'F.col("c3") + 5)')}


def main() -> None:
    models = dbt.project(200) | {"ml/train.py": dbt.TRAINING.replace("{table}", "analytics.m9_0")}
    shapes = {f"{size} jobs": project(size) for size in (200, 2000)}
    shapes |= {f"{steps} steps": {FIRST: job("m0_0", "raw", "raw", steps)} for steps in (250, 1000)}
    changes = {name: (files, one_line(files)) for name, files in shapes.items()}
    changes["200 dbt models"] = models, dbt.one_column(models)
    with tempfile.TemporaryDirectory() as work:
        folders = {name: pull_request(Path(work, name), *change) for name, change in changes.items()}
        medians = compare({name: partial(review, folder) for name, folder in folders.items()}, repeats=3)
    ratio(medians, "200 jobs", "200 dbt models")
    ratio(medians, "2000 jobs", "200 jobs")
    ratio(medians, "1000 steps", "250 steps")


if __name__ == "__main__":
    main()
