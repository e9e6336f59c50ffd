"""Freshness of 200 PostgreSQL tables, one of 10 million rows, against the same queries run bare.

Given the path of another release's `downwind`, it times that too.
"""

import json
import logging
import sys
import tempfile
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path

from benchmarks.measure import DOWNWIND, compare, once, ratio
from downwind import freshness
from downwind.config import Config
from tests.support.catalogs import Builder
from tests.support.databases import Database
from tests.support.postgres import postgres

CHAINS, HOPS = 50, 4
ROWS, MOST_ROWS = 20_000, 10_000_000
DAYS, STALLED_DAYS = 120, 9
NOW = "2026-03-10 12:00:00"
REPEATS = 5

BARE = """
import json, sys, threading
from concurrent.futures import ThreadPoolExecutor
import psycopg

own = threading.local()

def run(sql):
    if not hasattr(own, "connection"):
        own.connection = psycopg.connect(sys.argv[1], autocommit=True)
    return len(own.connection.execute(sql).fetchall())

with ThreadPoolExecutor(int(sys.argv[2])) as pool, open("queries.json") as queries:
    sum(pool.map(run, json.load(queries)))
"""


def build(url: str, folder: Path) -> None:
    """One chain starts with the large table, and another stalls after its first hop."""
    database, catalog = Database("postgres", url, "public"), Builder()
    for chain in range(CHAINS):
        parents: list[str] = []
        for hop in range(HOPS):
            name, rows = f"t{chain}_{hop}", MOST_ROWS if (chain, hop) == (0, 0) else ROWS
            skipped = rows * STALLED_DAYS // DAYS if chain == 1 and hop else 0
            database.execute(
                f"create unlogged table {name} as select n as id, (n % 97)::float8 as amount, 'z' || n % 50 as zone,"
                f" timestamp '{NOW}' - n * interval '{DAYS} days' / {rows} as sold_at, timestamp '{NOW}' as _loaded_at"
                f" from generate_series({rows}, {skipped}, -1) as n",
                f"analyze {name}",
            )
            columns = "id amount zone sold_at _loaded_at"
            parents = [catalog.table(f"postgres.public.{name}", columns, parents, platform="postgres")]
        catalog.model(f"model{chain}", trained_on=parents, deployed=True)
    catalog.save(folder / "catalog.db")


def record_queries(url: str, folder: Path) -> None:
    log, heard = logging.getLogger("downwind.warehouse"), BufferingHandler(sys.maxsize)
    log.setLevel(logging.DEBUG)
    log.addHandler(heard)
    report = freshness(catalog=folder / "catalog.db", config=Config(), warehouses={"postgres": url}, as_of=NOW)
    assert [found.subject for found in report.findings] == ["t1_1"]
    queries = [record.getMessage().partition(": ")[2] for record in heard.buffer]
    (folder / "queries.json").write_text(json.dumps(queries))
    print(f"{len(report.tables)} tables, {len(queries)} queries")


def main() -> None:
    with postgres() as url, tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        build(url, folder)
        record_queries(url, folder)
        check = [DOWNWIND, "freshness", "--catalog", "catalog.db", "--warehouse", f"postgres={url}", "--as-of", NOW]
        bare = [sys.executable, "-c", BARE, url, Config().freshness.concurrency]
        runs = {"freshness": lambda: once(check, folder), "its queries, bare": lambda: once(bare, folder)}
        for other in sys.argv[1:2]:
            runs["the other release"] = partial(once, [other, *check[1:]], folder)
        medians = compare(runs, REPEATS)
        for name in list(runs)[1:]:
            ratio(medians, "freshness", name)


if __name__ == "__main__":
    main()
