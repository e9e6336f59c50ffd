"""Jobs are followed only as far as a change gets, with the answer that following them all would give."""

import random

import pytest

from downwind import review
from downwind.project import focus
from downwind.project.readers.jobs import runs
from tests.project.helpers import scratch
from tests.support.catalogs import Builder
from tests.support.repos import dbt_files, two_folders

TRAIN = """import pandas as pd
from sklearn.svm import SVC
rows = pd.read_sql("select a, b from analytics.{}", connection)
SVC().fit(rows[["a"]], rows["b"])
"""


def job(name, sql):
    return {f"jobs/{name}.py": f"spark.sql({sql!r}).write.saveAsTable('analytics.{name}')"}


def script(name, sql):
    return {f"sql/{name}.sql": f"create table analytics.{name} as {sql}"}


def dbt_model(name, sql):
    """It reads every table as a source, since any tool may build that."""
    tables = sorted({word.partition(".")[2] for word in sql.split() if word.startswith("analytics.")})
    for table in tables:
        sql = sql.replace(f"analytics.{table} ", f"{{{{ source('for_{name}', '{table}') }}}} ")
    listed = ", ".join(f"{{name: {table}}}" for table in tables)
    sources = f"sources: [{{name: for_{name}, schema: analytics, tables: [{listed}]}}]"
    return {f"dbt/models/{name}.sql": sql, f"dbt/models/{name}.yml": sources}


def pipeline(seed):
    """Ten tables, mostly of jobs, that each read two earlier ones; and edits to some of them."""
    chance = random.Random(seed)
    others = chance.choice([[], [script], [dbt_model]])
    files = {f"dbt/{path}": text for path, text in dbt_files({}).items()} if dbt_model in others else {}
    changes = {}
    edited = {0, *chance.sample(range(10), chance.randrange(3))}
    for n in range(10):
        left, right = (f"step{chance.randrange(max(0, n - 4), n)}" if n else "raw" for _ in "lr")
        a, b = (chance.choice(["l.a", "l.b", "r.a", "r.b", "l.a + r.b"]) for _ in "ab")
        sql = f"select l.id, {a} as a, {b} as b from analytics.{left} l join analytics.{right} r on l.id = r.id"
        edit = chance.choice(
            [(" as a", " * 2 as a"), (" as b", " * 2 as b"), (" as b", " as c"), ("join", "left join")]
        )
        tool = chance.choice([job, job, job, *others])
        files |= tool(f"step{n}", sql)
        changes |= tool(f"step{n}", sql.replace(*edit)) if n in edited else {}
    return files | {"downwind.toml": "", "train.py": TRAIN.format("step9")}, changes


@pytest.mark.parametrize("seed", range(16))
def test_the_report_is_that_of_following_every_job_downstream(monkeypatch, seed):
    base, head = two_folders(scratch(), *pipeline(seed))
    lazily = review(head, base=str(base))
    monkeypatch.setattr(focus._Frontier, "advance", lambda self, names: False)

    assert lazily.changes
    assert lazily == review(head, base=str(base))


def test_the_jobs_beyond_the_end_of_a_change_are_not_followed(monkeypatch):
    first = "select id, a, b from raw.events"
    files = job("step0", first) | job("step1", "select id, a, b from analytics.step0")
    for n in range(2, 6):
        files |= job(f"step{n}", f"select id, a from analytics.step{n - 1}")
    base, head = two_folders(scratch(), files, job("step0", first.replace(", b", ", b * 2 as b")))
    traced, trace_job = set(), runs.trace_job
    monkeypatch.setattr(runs, "trace_job", lambda code, path, *rest: traced.add(path) or trace_job(code, path, *rest))

    assert review(head, base=str(base)).affected_columns == ("analytics.step0.b", "analytics.step1.b")
    assert traced.isdisjoint({"jobs/step4.py", "jobs/step5.py"})


def test_a_catalog_may_lead_back_to_a_job_beyond_the_end_of_a_change():
    first = "select id, a, b from raw.events"
    files = job("step0", first) | {"downwind.toml": "", "train.py": TRAIN.format("step5")}
    for n in range(1, 6):
        files |= job(f"step{n}", f"select id, a, a as b from analytics.step{n - 1}")
    catalog = Builder()
    outside = catalog.table("analytics.outside", parents=[catalog.table("analytics.step0")])
    catalog.table("analytics.step4", parents=[outside])
    base, head = two_folders(scratch(), files, job("step0", first.replace(", b", ", b * 2 as b")))

    (finding,) = review(head, base=str(base), catalog=catalog.save()).findings
    assert "analytics.step5" in {impact.name for impact in finding.impacts}
