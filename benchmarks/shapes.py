"""Reviews of three generated projects, each with a shape that made a real one slow.

- Scripts: 2,000 BigQuery files, each named by its folder. A few are very long, some are templates, and many define a
  function. One query gains a column.
- A cycle: 750 dbt models of 100 columns in ten layers. The model that they all follow gains a dedupe, and mentions
  one of the last layer by name.
- Shared readers: 200 dbt models are each edited in their own way, and the same 200 models read them all.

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


SHAPES = {
    "scripts": (scripts, ["--dialect", "bigquery"]),
    "cycle": (cycle, []),
    "shared-readers": (shared_readers, []),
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
