"""Reviews of generated projects, each with a shape that made a real one slow.

- Scripts: 2,000 BigQuery files, each named by its folder. A few are very long, some are templates, and many define a
  function. One query gains a column.
- A cycle: 750 dbt models of 100 columns in ten layers. The model that they all follow gains a dedupe, and mentions
  one of the last layer by name.
- Shared readers: 200 dbt models are each edited in their own way, and the same 200 models read them all.
- A filter: 200 dbt models are built on the rows of one that gains a filter. Each looks up three wide tables of its own.
- Beside jobs: 400 dbt models are named by a macro, and 40 Python jobs that share a helper load their sources. One
  column changes.

With `--beside PROGRAM`, another downwind, such as an earlier release, reviews each project too.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import Change, compare, ratio, review
from tests.support.repos import dbt_files, pull_request


def scripts(tables: int = 1000) -> Change:
    files = {}
    for n in range(tables):
        columns = ",\n  ".join(f"SUM(IF(kind = 'k{c}', c{c}, 0)) AS c{c}" for c in range(50 if n % 100 else 5000))
        source = f"derived.t{n - 1}_v1" if n % 5 else "raw.events"
        function = "" if n % 4 else f"CREATE TEMP FUNCTION twice(x INT64) AS (x * {n});\n"
        day = "@day" if n % 10 else "'{{ ds }}'"
        query = f"SELECT day, kind,\n  {columns}\nFROM `shop.{source}`\nWHERE day = {day}\nGROUP BY day, kind\n"
        files[f"shop/derived/t{n}_v1/query.sql"] = function + query
        view = f"CREATE OR REPLACE VIEW `shop.public.t{n}` AS SELECT * FROM `shop.derived.t{n}_v1`\n"
        files[f"shop/public/t{n}/view.sql"] = view
    path = "shop/derived/t1_v1/query.sql"
    return files, {path: files[path].replace("kind,\n", "kind, COUNT(*) AS events,\n")}


def cycle(layers: int = 10, width: int = 75, columns: int = 100) -> Change:
    values = [f"c{n}" for n in range(columns - 1)]
    files = {"models/start.sql": f"select id, {', '.join(values)} from raw.events -- see analytics.m{layers - 1}_0"}
    for layer in range(layers):
        for n in range(width):
            left, right = (f"m{layer - 1}_{k % width}" if layer else "start" for k in (n, n + 1))
            selected = ",\n    ".join(f"a.{c}" if i % 5 else f"coalesce(b.{c}, 0) as {c}" for i, c in enumerate(values))
            files[f"models/m{layer}_{n}.sql"] = (
                f"with a as (select * from {{{{ ref('{left}') }}}}),\nb as (select * from {{{{ ref('{right}') }}}})\n"
                f"select\n    a.id,\n    {selected}\nfrom a\nleft join b on a.id = b.id\nwhere a.id > {n}\n"
            )
    dedupe = "\nqualify row_number() over (partition by id order by c0) = 1"
    return dbt_files(files), {"models/start.sql": files["models/start.sql"] + dedupe}


def shared_readers(size: int = 200) -> Change:
    def staging(n: int, factor: int) -> str:
        return f"select id, amount * {factor} as amount from raw.t{n}"

    files = {f"models/s{n}.sql": staging(n, 1000) for n in range(size)}
    files["models/everything.sql"] = " union all ".join(f"select * from {{{{ ref('s{n}') }}}}\n" for n in range(size))
    for n in range(size):
        files[f"models/r{n}.sql"] = f"select id, amount + {n} as amount from {{{{ ref('everything') }}}}"
    return dbt_files(files), {f"models/s{n}.sql": staging(n, n + 2) for n in range(size)}


def wide_filter(readers: int = 200, columns: int = 40) -> Change:
    files = {"models/start.sql": "select id, amount from raw.events"}
    totals = ", ".join(f"max(c{c}) as c{c}" for c in range(columns))
    for n in range(readers):
        joins = "".join(f"\nleft join {{{{ ref('d{n}_{k}') }}}} d{k} on d{k}.id = s.id" for k in range(3))
        parent = f"r{n // 4 - 1}" if n >= 4 else "start"
        files[f"models/r{n}.sql"] = f"select s.id, d0.c0, d1.c1, d2.c2 from {{{{ ref('{parent}') }}}} s{joins}"
        files |= {f"models/d{n}_{k}.sql": f"select id, {totals} from raw.t{n}_{k} group by id" for k in range(3)}
    return dbt_files(files), {"models/start.sql": files["models/start.sql"] + " where amount > 0"}


def beside_jobs(models: int = 400, jobs: int = 40) -> Change:
    steps = "".join(f"    rows = rows.withColumn('c{n}', F.col('c{n}') + {n})\n" for n in range(30))
    alias = "{% macro generate_alias_name(custom, node) %}{{ node.name.split('__')[-1] }}{% endmacro %}"
    tables = "".join(f"      - name: feed{n}\n" for n in range(jobs))
    files = {
        "jobs/cleaning.py": f"from pyspark.sql import functions as F\n\n\ndef cleaned(rows):\n{steps}    return rows\n",
        "macros/alias.sql": alias,
        "models/sources.yml": f"sources:\n  - name: raw\n    tables:\n{tables}",
    }
    for n in range(jobs):
        load = f"cleaned(spark.table('lake.t{n}')).write.saveAsTable('raw.feed{n}')"
        files[f"jobs/load{n}.py"] = f"from cleaning import cleaned\n\n{load}\n"
    for n in range(models):
        parent = f"{{{{ ref('mart__m{n // 2 - 1}') }}}}" if n > 1 else "raw.events"
        files[f"models/mart__m{n}.sql"] = (
            "{{ config(materialized='table') }}\n"
            "select p.id, p.amount + 1 as amount{% for c in range(20) %}, s.c{{ c }}{% endfor %}\n"
            f"from {parent} p join {{{{ source('raw', 'feed{n % jobs}') }}}} s on s.id = p.id\n"
        )
    return dbt_files(files), {"models/mart__m6.sql": files["models/mart__m6.sql"].replace("+ 1", "+ 2")}


SHAPES = {
    "scripts": (scripts, ["--dialect", "bigquery"]),
    "cycle": (cycle, []),
    "shared-readers": (shared_readers, []),
    "filter": (wide_filter, []),
    "beside-jobs": (beside_jobs, []),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--beside", type=lambda path: Path(path).absolute())
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for shape in given.shapes:
            change, arguments = SHAPES[shape]
            runs = {shape: partial(review, pull_request(Path(work, shape), *change()), *arguments)}
            if given.beside:
                runs[f"{shape}, beside"] = partial(runs[shape], program=given.beside)
            medians = compare(runs, given.repeats)
            if given.beside:
                ratio(medians, *reversed(runs))


if __name__ == "__main__":
    main()
