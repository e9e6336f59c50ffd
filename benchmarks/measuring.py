"""`review --measure` against building the changed model and its descendants with dbt, and comparing the tables.

The project has 200 tables in DuckDB, in five families of 40 over one source. Each family has a staging model, three
intermediate models of as many rows, and 36 rollups. The change is to one of the staging model's eight measures.
"""

import argparse
import json
import re
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.measure import DOWNWIND, Measure, compare, once, ratio
from downwind import review
from tests.support.repos import git, pull_request

FAMILIES, MEASURES = 5, [f"m{n}" for n in range(8)]
GROUPS = ("customer", "product", "day", "region")
PROFILE = """shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: warehouse.duckdb, schema: main}
    ci: {type: duckdb, path: warehouse.duckdb, schema: ci, threads: 4}
"""
COMPARING = """
import duckdb
with duckdb.connect("warehouse.duckdb") as db:
    for (name,) in db.sql("select table_name from duckdb_tables() where schema_name = 'ci'").fetchall():
        db.sql(f"select count(*) from (from ci.{name} except all from main.{name})").fetchall()
    db.sql("drop schema ci cascade")
"""


def models() -> dict[str, str]:
    found, kept = {}, ", ".join(["id", *GROUPS])
    for family in range(FAMILIES):
        parent = f"staging_{family}"
        scaled = ", ".join(f"{measure} / 100 as {measure}" for measure in MEASURES)
        found[parent] = f"select {kept}, {scaled} from {{{{ source('raw', 'events') }}}}"
        for step in range(3):
            name, derived = f"step_{family}_{step}", ", ".join(f"{m} * 1.5 + {step} as {m}" for m in MEASURES)
            found[name], parent = f"select {kept}, {derived} from {{{{ ref('{parent}') }}}}", name
            for n in range(12):
                group, summed, averaged = GROUPS[n % 4], MEASURES[(n + step) % 8], MEASURES[(n + step + 3) % 8]
                found[f"rollup_{family}_{step}_{n}"] = (
                    f"select {group}, count(*) as events, sum({summed}) as total, avg({averaged}) as mean "
                    f"from {{{{ ref('{name}') }}}} group by {group}"
                )
    return found


def company(folder: Path, rows: int) -> Path:
    """Only the changed family is built, as nothing reads the others."""
    events = {"name": "events", "columns": [{"name": "id", "data_tests": ["unique"]}]}
    files = {f"models/{name}.sql": sql for name, sql in models().items()} | {
        "models/sources.yml": json.dumps({"sources": [{"name": "raw", "schema": "main", "tables": [events]}]}),
        "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {shop: {+materialized: table}}\n",
        "profiles.yml": PROFILE,
        "downwind.toml": '[warehouses]\nduckdb = "duckdb:///warehouse.duckdb"\n',
        ".gitignore": "target/\nstate/\nlogs/\n*.duckdb\n.user.yml\n",
    }
    path = "models/staging_0.sql"
    pull_request(folder, files, {path: files[path].replace("m3 / 100", "m3 / 1000")})
    measures = ", ".join(f"(hash(i, {n}) % 10000)::double as {name}" for n, name in enumerate(MEASURES))
    groups = (
        "i % 5000 as customer, i % 300 as product, date '2026-01-01' + (i % 365)::int as day, 'r' || i % 7 as region"
    )
    with duckdb.connect(folder / "warehouse.duckdb") as db:
        db.execute(f"create table events as select i as id, {groups}, {measures} from range({rows}) t(i)")
        for name, sql in list(models().items())[: 200 // FAMILIES]:
            db.execute(f"create table {name} as " + re.sub(r"\{\{.*'(\w+)'\) \}\}", r"\1", sql))
    return folder


def measured(folder: Path) -> Measure:
    taken = once([DOWNWIND, "review", "--base", "main", "--measure", "--format", "json", "--output", "../out"], folder)
    found = json.loads((folder.parent / "out").read_text())
    affected = {column.partition(".")[0] for column in found["affected_columns"]}
    assert affected == {table["model"] for table in found["measurements"] if table["rows_changed"]}, found["notes"]
    return taken


def built(folder: Path, dbt: Path) -> Measure:
    building = once(
        [dbt, "run", "--target", "ci", "--select", "staging_0+", "--defer", "--state", "state"], folder, [0]
    )
    comparing = once([sys.executable, "-c", COMPARING], folder, [0])
    return Measure(*map(sum, zip(building[:2], comparing[:2], strict=True)), max(building[2], comparing[2]))


def own_megabytes(folder: Path) -> float:
    """The peak of Python's heap, which leaves out DuckDB's engine in the same process."""
    tracemalloc.start()
    review(folder, base="main", measure=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dbt", type=lambda path: Path(path).absolute(), default=".tools/dbt/bin/dbt")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        small, large = (company(Path(temporary, str(rows)), rows) for rows in (10_000, 1_000_000))
        git(large, "switch", "--quiet", "main")
        once([given.dbt, "parse", "--target-path", "state"], large, [0])
        git(large, "switch", "--quiet", "feature")
        runs = {
            "measure, 10,000 rows": partial(measured, small),
            "measure, 1,000,000 rows": partial(measured, large),
            "dbt and compare, 1,000,000 rows": partial(built, large, given.dbt),
        }
        medians = compare(runs, given.repeats)
        review(small, base="main", measure=True)  # so that imports are not counted
        print(f"  own memory: {own_megabytes(small):.1f} MB at 10,000 rows, {own_megabytes(large):.1f} MB at 1,000,000")
    ratio(medians, "dbt and compare, 1,000,000 rows", "measure, 1,000,000 rows")


if __name__ == "__main__":
    main()
