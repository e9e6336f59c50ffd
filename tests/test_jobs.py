"""Which files decide what a job writes, and which edits leave a file's logic as it was."""

import json

import pytest

from downwind.jobs import Jobs, is_same_logic
from downwind.repository.folders import Folder, checked_out
from tests.support.repos import repository, write

SAVE = "\nframe.write.saveAsTable('t')\n"
DATABRICKS = "# Databricks notebook source\n"


def notebook(*cells, outputs=(), markdown=""):
    body = [{"cell_type": "code", "outputs": outputs, "source": cell} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": markdown}, *body]})


def decided(path, files):
    """By git's search and by our own, which must agree."""
    root = repository(".", files)
    on_disk, committed = (list(Jobs(side).decided_by(path)) for side in (Folder(root), checked_out(root.resolve())))
    assert on_disk == committed
    return committed


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("j.py", "frame.writeTo('t').append()"),
        ("j.py", "(frame.write\n  .mode('overwrite')\n  .parquet(path))"),
        ("j.py", "frame.to_parquet(f'{lake}/t.parquet')"),
        ("j.py", "def f():\n  frame.to_parquet(buffer)\n  s3.put_object(Body=buffer)"),
        ("j.py", "cursor.execute(f'INSERT INTO {table} SELECT 1')"),
        ("j.py", "cursor.execute('insert into ' + table)"),
        ("j.py", "run('''with a as (select 1)\n merge into t using a on true''')"),
        ("j.py", "from pyspark import pipelines as dp\n@dp.table(name='t')\ndef t(): return x"),
        ("j.py", "import dagster as dg\n@dg.asset\ndef t(): return x"),
        ("j.py", "BigQueryOperator(sql=q, destination_dataset_table='d.t')"),
        ("j.py", "type X = = newer" + SAVE),
        ("ab_test.py", SAVE),
        ("j.py", DATABRICKS + "# MAGIC %sql\n# MAGIC create or replace table t as select 1"),
        ("j.ipynb", notebook("CREATE OR REPLACE TABLE t AS SELECT 1")),
        ("j.ipynb", notebook("%%bigquery --destination_table d.t\nselect 1")),
        ("j.ipynb", notebook("!pip install x" + SAVE)),
        ("j.R", "DBI::dbWriteTable(con, 't', frame)"),
        ("j.Rmd", "It's text.\n```{r}\nwrite.csv(frame, 't.csv')\n```\n"),
        ("J.scala", 'frame.write\n  .format("delta").save(path)'),
        ("j.sh", 'psql -c "delete from t where a > 1"'),
    ],
)
def test_code_that_writes_is_a_job(path, text):
    assert decided(path, {path: text}) == [path]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("app.py", "st.write(pd.read_sql('select * from t', c))\nst.download_button('Get', frame.to_csv(index=False))"),
        ("app.py", "frame.to_csv(buffer)\nsys.stdout.write('x')\nimage.save('a.png')"),
        ("app.py", "'''insert into t values (1)'''\n# frame.to_sql('t')\nlog('Could not insert into t')"),
        ("app.py", "button('Create table'); button('Update your data set'); button('Delete from my list')"),
        ("app.py", "spark.sql('create or replace temporary view v as select 1')"),
        ("app.R", "# dbWriteTable(con, 't', frame)\ndbGetQuery(con, 'select 1')"),
        ("tests/load.py", SAVE),
        ("test_load.py", "def test_it(): pass" + SAVE),
    ],
)
def test_code_that_only_reads_and_tests_are_no_jobs(path, text):
    assert decided(path, {path: text}) == []


@pytest.mark.parametrize(
    ("path", "job", "text", "more"),
    [
        ("src/p/units.py", "job.py", "from p import a" + SAVE, {"src/p/a.py": "from . import (\n  units,\n)"}),
        ("p/__init__.py", "p/job.py", "from . import RATE" + SAVE, {}),
        ("p/units.py", "job.py", "import_module('p.units')" + SAVE, {}),
        ("util/set up.py", "job.py", DATABRICKS + '# MAGIC %run "./util/set up"\n# COMMAND ----------' + SAVE, {}),
        ("units.ipynb", "job.ipynb", notebook("%run units.ipynb", SAVE), {}),
        ("R/units.R", "job.R", "source(here('R', 'units.R'))\nfwrite(x, 't.csv')", {}),
        ("R/units.R", "job.R", "fwrite(to.km(x), 't.csv')", {"R/units.R": "to.km <- function(x) x / 1000"}),
        ("a/U.scala", "a/Job.scala", "Units.km(x).write.parquet(p)", {"a/U.scala": "object Units {}"}),
        ("conf/job.yml", "jobs/job.py", "open(ROOT / 'conf' / 'job.yml')" + SAVE, {}),
        ("conf/prod.yml", "job.py", "open(f'conf/{env}.yml')" + SAVE, {}),
        ("conf/prod/a.yml", "job.py", "open(f'conf/{env}/a.yml')" + SAVE, {"conf/dev/a.yml": ""}),
        ("conf/db/pg.yaml", "job.py", "@hydra.main(config_path='conf')\ndef f(): pass" + SAVE, {}),
        ("rates.json", "job.py", "import settings" + SAVE, {"settings.py": "json.load(open('rates.json'))"}),
        ("q/t.sql", "job.py", "run(read('q/t.sql'))", {"q/t.sql": "insert into t select 1"}),
        ("units.py", "job.py", "import units, db\ndb.store(x)", {"db.py": "def store(x): x.to_sql('t')"}),
        ("units.py", "job.py", "import units, q\nrun(q.LOAD)", {"q.py": "LOAD = 'insert into t values (1)'"}),
        ("dag.py", "dag.py", "Bash('python load.py --days 30')", {"load.py": SAVE}),
        ("a/job.yml", "a/job.yml", "notebook_path: ../load.py\nbase_parameters:\n  days: 3", {"load.py": SAVE}),
        ("c/t/a.yml", "d/defs.yaml", "type: lib.Load\nattributes:\n  dir: ../c", {"lib.py": "def Load(): x.to_sql()"}),
        ("c/rates.csv", "job.py", "open('job.yml')" + SAVE, {"job.yml": "rates: c/rates.csv"}),
        ("includes/a.js", "includes/a.js", "", {"workflow_settings.yaml": ""}),
    ],
)
def test_what_a_job_uses_decides_it(path, job, text, more):
    assert decided(path, {path: "", job: text} | more) == [job]


@pytest.mark.parametrize(
    "path", ["app/main.py", "app/charts.py", "app/config.yml", "app/utils.py", "k8s/a.yml", "k8s/run.yml"]
)
def test_an_application_beside_a_job_decides_nothing(path):
    files = {
        "db.py": "class Db:\n  def read(self): pass\n  def store(self, x): x.to_sql('t')",
        "jobs/load.py": "import utils\nfrom db import Db\nDb().store(open('config.yml'))",
        "app/main.py": "import charts, utils\nfrom db import Db\nDb().read(open('config.yml'))",
    }
    files["k8s/run.yml"] = "command: python jobs/load.py"
    empty = ("jobs/config.yml", "jobs/utils.py", "app/charts.py", "app/config.yml", "app/utils.py", "k8s/a.yml")
    assert decided(path, files | dict.fromkeys(empty, "")) == []


def test_the_name_of_a_kind_of_file_starts_no_script():
    files = {f"sql/t{number}/view.sql": "create view v as select 1" for number in range(11)}
    assert decided("lint.py", files | {"lint.py": "KIND = 'view.sql'"}) == []


def test_a_cycle_of_imports_hides_no_write():
    files = {
        "a.py": "import b, c\ndef f(): c.store()\ndef h(): b.g()",
        "b.py": "import a\ndef g(): a.f()",
        "c.py": "def store(): x.to_sql('t')",
    }
    jobs = Jobs(Folder(repository(".", files)))
    assert [jobs.is_job(path) for path in files] == [True, True, True]


@pytest.mark.parametrize(
    ("path", "before", "after", "is_same"),
    [
        (
            "j.py",
            "import b, a\ndef f(): return g( 'x' )",
            'import a\nimport b\ndef f():\n  "Doc."\n  return g("x") # c',
            True,
        ),
        ("j.py", "from a import f\nfrom b import f", "from b import f\nfrom a import f", False),
        ("j.py", "x = 1", "x = 1\nlogger.info(f'{len(rows)} rows')", True),
        ("j.py", "def f(x):\n  x = x\n  g(x)\nrows", "def f(x):\n  g(x)", True),
        ("j.py", "print(load(1))", "print(load(2))", False),
        ("j.py", "x = '# a'", "x = '# b'", False),
        ("j.py", "x = = 1\nif a:\n  b\n  c", "x = = 1\nif a:\n  b\nc", False),
        ("j.py", DATABRICKS + "# MAGIC %md a", DATABRICKS + "# MAGIC %md b", True),
        ("j.py", DATABRICKS + "# MAGIC %sql select 1", DATABRICKS + "# MAGIC %sql select 2", False),
        ("j.py", DATABRICKS + "# MAGIC %run ./a", DATABRICKS + "# MAGIC %run ./b", False),
        ("j.ipynb", notebook("x = 1"), notebook("x=1 # c", "", outputs=["1"], markdown="Words"), True),
        ("j.ipynb", notebook("!bq load a"), notebook("!bq load b"), False),
        ("j.ipynb", notebook("select a from t -- x"), notebook("select b from t -- x"), False),
        ("j.R", "f(a, b)\ng()", "# c\nf(a,\n  b\n) # d\n\ng()\n", True),
        ("j.R", "a <- 1", "a < -1", False),
        ("J.scala", 'a.b("//x")', 'a // c\n  .b("//x") /* d */', True),
        ("J.scala", 'a("s3://x")', 'a("s3://y")', False),
        ("t.sqlx", "select a from t", "-- c\nselect a\n  from t", True),
        ("t.sqlx", "select 1 -- ${a()}", "select 1 -- ${b()}", False),
        ("c.yml", "a: [x, 1]", "# c\na:\n  - 'x'\n  - 1", True),
        ("c.yml", "a: 1", "a: '1'", False),
        ("c.json", '{"a":1}', '{\n "a": 1\n}', True),
        ("t.parquet", b"\xff\x00a", b"\xff\x00b", False),
    ],
)
def test_only_logic_counts_as_an_edit(tmp_path, path, before, after, is_same):
    write(tmp_path / "base", {path: before})
    write(tmp_path / "head", {path: after})
    assert is_same_logic(path, Folder(tmp_path / "base"), Folder(tmp_path / "head")) == is_same
