"""Reviews of generated dbt projects: ten layers of models, each with 20 columns and two parents.

Beside the project is a training script on a table that the change reaches, so the reader of ML code has work to do.
With `--parrant PATH --dbt PATH`, the 200-model change is also given to `parrant impact`. The time that dbt
takes to build the manifests and catalogs that Parrant needs is not counted. With `--dbt2 PATH`, both changes of one
column are also given to `dbt ls --select state:modified+` of dbt 2, and the parse of the base is not counted.
With `--beside PROGRAM`, another downwind reviews each change too.
"""

import argparse
import random
import shutil
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.measure import Measure, compare, once, ratio, review
from tests.support.repos import dbt_files, git, pull_request

LAYERS, COLUMNS = 10, 20
MACRO = "{% macro scaled(value) %}{{ value }} * 100{% endmacro %}"
TRAINING = """import pandas as pd
from sklearn.linear_model import LinearRegression


def main(connection, table):
    rows = pd.read_sql(f"select c1, c2, c3, score from {table}", connection)
    return LinearRegression().fit(rows[["c1", "c2", "c3"]], rows["score"])
"""


def project(models: int) -> dict[str, str]:
    chance, width = random.Random(0), models // LAYERS
    values = [f"c{n}" for n in range(1, COLUMNS - 1)]
    files = {"macros/scaled.sql": MACRO, ".gitignore": "target/\nlogs/\n*.duckdb\n.user.yml\n"}
    files["seeds/raw.csv"] = ",".join(["id", *values]) + "\n" + ",".join(["1"] * (COLUMNS - 1)) + "\n"
    for layer in range(LAYERS):
        for n in range(width):
            left, right = (f"m{layer - 1}_{k}" if layer else "raw" for k in (n, chance.randrange(width)))
            columns = [f"a.{c} + 1 as {c}" if i < 12 else f"coalesce(b.{c}, 0) as {c}" for i, c in enumerate(values)]
            files[f"models/layer{layer}/m{layer}_{n}.sql"] = (
                f"with a as (select * from {{{{ ref('{left}') }}}}),\nb as (select * from {{{{ ref('{right}') }}}})\n"
                "select\n    a.id,\n    " + ",\n    ".join(columns) + ",\n    {{ scaled('a.c1') }} as score\n"
                f"from a\nleft join b on a.id = b.id\nwhere a.id > -{n + 1}\n"
            )
            described = "".join(f"      - {{name: {c}, description: A measure.}}\n" for c in values)
            schema = files.get(path := f"models/layer{layer}/group{n // 10}.yml", "models:\n")
            files[path] = f"{schema}  - name: m{layer}_{n}\n    columns:\n{described}"
    return dbt_files(files)


def one_column(files: dict[str, str]) -> dict[str, str]:
    path = "models/layer0/m0_0.sql"
    return {path: files[path].replace("a.c3 + 1", "a.c3 + 2")}


def with_parrant(folder: Path, parrant: Path, dbt: Path) -> partial[Measure]:
    built = shutil.copytree(folder, folder.with_name("built"))
    for branch in ("main", "feature"):
        git(built, "switch", "--quiet", branch)
        once([dbt, "build", "--target-path", f"target/{branch}"], built, [0])
        once([dbt, "docs", "generate", "--target-path", f"target/{branch}"], built, [0])
    artifacts = [
        f"--{side}{kind}=target/{branch}/{kind}.json"
        for side, branch in (("base-", "main"), ("", "feature"))
        for kind in ("manifest", "catalog")
    ]
    return partial(once, [parrant, "impact", *artifacts, "--format", "json"], built, [0])


def with_dbt2(folder: Path, dbt: Path) -> partial[Measure]:
    parsed = shutil.copytree(folder, folder.with_name(f"{folder.name}-parsed"))
    git(parsed, "switch", "--quiet", "main")
    once([dbt, "parse", "--profiles-dir", ".", "--target-path", "target/main"], parsed, [0])
    git(parsed, "switch", "--quiet", "feature")
    selection = ["--select", "state:modified+", "--state", "target/main", "--output", "name"]
    return partial(once, [dbt, "ls", "--profiles-dir", ".", *selection], parsed, [0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", default=["column", "macro"], help="column, macro")
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 2000])
    for program in ("--parrant", "--dbt", "--dbt2", "--beside"):
        parser.add_argument(program, type=lambda path: Path(path).absolute())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for change, size in product(given.changes, given.sizes):
            files = project(size) | {"ml/train.py": TRAINING.replace("{table}", "analytics.m9_0")}
            edits = one_column(files) if change == "column" else {"macros/scaled.sql": MACRO.replace("100", "1000")}
            folder, name = pull_request(Path(work, f"{change}{size}"), files, edits), f"{change}, {size}"
            runs = {name: partial(review, folder)}
            if given.beside:
                runs[f"{name}, beside"] = partial(review, folder, program=given.beside)
            if given.dbt2 and change == "column":
                runs[f"{name}, dbt 2"] = with_dbt2(folder, given.dbt2)
            if given.parrant and (change, size) == ("column", 200):
                runs[f"{name}, parrant"] = with_parrant(folder, given.parrant, given.dbt)
            medians = compare(runs, repeats=5 if change == "column" else 1)
            for other in list(runs)[1:]:
                ratio(medians, other, name)


if __name__ == "__main__":
    main()
