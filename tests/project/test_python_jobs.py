"""Pull requests to jobs whose SQL stands in Python, and to jobs that cannot be followed."""

import json
import re

import duckdb
import pytest

from downwind import impact, review
from downwind.project.readers.jobs import runs
from tests.project.helpers import scratch
from tests.support.repos import dbt_files, two_folders, write

TRAIN = """import pandas as pd
from sklearn.svm import SVC
rows = pd.read_sql("select km, fare from marts.trips", connection)
SVC().fit(rows[["km"]], rows["fare"])
"""
SELECT = "select id, meters / 1000 as km, cents / 100 as tip, fare from raw.trips"
CREATE = f"create or replace table marts.trips as {SELECT}"


def notebook(*cells, language="python", about=None):
    listed = [{"cell_type": "code", "metadata": about or {}, "source": cell} for cell in cells]
    return json.dumps({"cells": listed, "metadata": {"kernelspec": {"language": language}}}, indent=1)


def databricks(*cells):
    return "# Databricks notebook source\n" + "\n\n# COMMAND ----------\n\n".join(cells)


def reviewed(files, old, new, **options):
    changes = {path: text.replace(old, new) for path, text in files.items() if old in text and path != "train.py"}
    assert changes
    base, head = two_folders(scratch(), {"downwind.toml": "", "train.py": TRAIN} | files, changes)
    return review(head, base=str(base), **options)


def models(report):
    return [impact.name for impact in report.impacts if impact.type == "mlModel"]


JOBS = {
    "spark": {"job.py": f"spark.sql({CREATE!r})"},
    "query": {"job.py": f"spark.sql({SELECT!r}).write.saveAsTable('marts.trips')"},
    "cursor": {"job.py": f"def load(cursor):\n    cursor.execute('insert into marts.trips {SELECT}')"},
    "open catalog": {"job.py": f"import sys\nspark.sql(f'create table {{sys.argv[1]}}.marts.trips as {SELECT}')"},
    "temporary table": {
        "job.py": f"c.execute('create temp table t as {SELECT}')\n"
        "c.execute('create table marts.trips as select * from t')"
    },
    "view of a frame": {
        "job.py": f"spark.sql({SELECT!r}).createOrReplaceTempView('t')\n"
        "spark.sql('insert overwrite marts.trips select * from t')"
    },
    "bigquery": {
        "job.py": "from google.cloud import bigquery\n"
        "settings = bigquery.QueryJobConfig(destination='marts.trips', write_disposition='WRITE_TRUNCATE')\n"
        f"bigquery.Client().query({SELECT!r}, job_config=settings)"
    },
    "operator": {"dag.py": f"SQLExecuteQueryOperator(task_id='a', sql={CREATE + ' where day = {{ ds }}'!r})"},
    "destination": {
        "dag.py": f"BigQueryOperator(task_id='a', sql={SELECT!r}, destination_dataset_table='marts.trips')"
    },
    "configuration": {
        "dag.py": f"BigQueryInsertJobOperator(task_id='a', configuration={{'query': {{'query': {SELECT!r}, "
        "'destinationTable': {'projectId': project, 'datasetId': 'marts', 'tableId': 'trips'}}})"
    },
    "callable": {
        "dag.py": f"def load(table):\n    PostgresHook().run(f'create table {{table}} as {SELECT}')\n"
        "PythonOperator(task_id='a', python_callable=load, op_kwargs={'table': 'marts.trips'})"
    },
    "imported": {"job.py": "from queries import SQL\nspark.sql(SQL)", "queries.py": f"SQL = {CREATE!r}"},
    "jupyter": {"job.ipynb": notebook(f"%%sql\n{CREATE}")},
    "snowflake": {"job.ipynb": notebook(CREATE, about={"name": "cell1", "language": "sql"})},
    "databricks": {"job.py": databricks("x = 1", f"# MAGIC %sql\n# MAGIC {CREATE}")},
    "sql notebook": {"job.ipynb": notebook("use catalog main", CREATE, language="sql")},
}


@pytest.mark.parametrize("files", JOBS.values(), ids=JOBS)
def test_sql_in_code_is_compared_by_column(files):
    harmful, aside = reviewed(files, "/ 1000", "/ 1609"), reviewed(files, "/ 100 as", "/ 10 as")
    assert (harmful.affected_columns, len(models(harmful)), harmful.gaps) == (("marts.trips.km",), 1, ())
    assert (aside.affected_columns, models(aside)) == (("marts.trips.tip",), [])
    assert reviewed(files, "meters / 1000 as", "(METERS / 1000) AS").status == "clean"


FRAME = "df = spark.table('raw.trips')", "df = df.withColumn('km', df.m / 1000)", "df.write.saveAsTable('marts.trips')"


@pytest.mark.parametrize(
    ("job", "old", "new"),
    [
        (JOBS["databricks"]["job.py"], " ", "\xa0"),
        (JOBS["databricks"]["job.py"], " (?=MAGIC)", "\xa0"),
        (JOBS["databricks"]["job.py"], ".+", "\x1b[32m\\g<0>\x1b[0m"),
        (JOBS["databricks"]["job.py"], "create", "\x1b[32mcreate\x1b[0m"),
        (JOBS["spark"]["job.py"], "[a-z]+", "\x1b[32m\\g<0>\x1b[0m"),
        (databricks(*FRAME), "df.*", "\x1b[32m\\g<0>\x1b[0m"),
        (databricks(*FRAME), "df = df.*", "\x1b[32m\\g<0>\x1b[0m"),
    ],
)
def test_a_job_that_was_garbled_by_copying_is_a_gap(job, old, new):
    assert [gap.subject for gap in reviewed({"job.py": re.sub(old, new, job)}, "1000", "1609").gaps] == ["job.py"]


def test_a_non_breaking_space_in_a_notebooks_prose_is_no_gap():
    job = databricks("# MAGIC %md\n# MAGIC In\xa0km", f"# MAGIC %sql\n# MAGIC {CREATE}")
    assert reviewed({"job.py": job}, "1000", "1609").gaps == ()


def test_a_parameter_of_a_task_fills_its_template():
    sql = CREATE.replace("1000", "{{ params.unit }}")
    dag = {"dag.py": f"SnowflakeOperator(task_id='a', sql={sql!r}, params={{'unit': 1000}})"}
    assert reviewed(dag, "1000", "1609").affected_columns == ("marts.trips.km",)


@pytest.mark.parametrize(("file", "table"), [("rides", "'marts.trips'"), ("trips", "f'{dataset}.trips'")])
def test_a_file_of_sql_fills_the_destination_of_its_task(file, table):
    dag = f"BigQueryOperator(task_id='a', sql='sql/{file}.sql', destination_dataset_table={table})"
    report = reviewed({"dag.py": dag, f"sql/{file}.sql": SELECT}, "/ 1000", "/ 1609")
    assert (len(models(report)), report.gaps) == (1, ())


@pytest.mark.parametrize("name", ["{catalog}.{schema}.trips", "`{catalog}.{schema}.trips`", "`{a}`.`{b}_x`.trips"])
def test_a_table_is_known_by_its_last_name_however_many_parts_are_open(name):
    report = reviewed({"job.py": f"spark.sql(f'create table {name} as {SELECT}')"}, "/ 1000", "/ 1609")
    assert (report.affected_columns, len(models(report)), report.gaps) == (("trips.km",), 1, ())


def test_a_file_of_sql_whose_task_hides_its_destination_is_a_gap():
    dag = "BigQueryOperator(task_id='a', sql='sql/rides.sql', destination_dataset_table=place())"
    assert reviewed({"dag.py": dag, "sql/rides.sql": SELECT}, "/ 1000", "/ 1609").gaps


@pytest.mark.parametrize(("old", "is_harmful"), [("2", True), ("FLOAT", True), ("rides", True), ("load", False)])
def test_a_task_that_loads_files_from_a_bucket(old, is_harmful):
    dag = (
        "GCSToBigQueryOperator(task_id='load', bucket='lake', source_objects=['rides.csv'], skip_leading_rows=2,"
        " schema_object='columns.json', destination_project_dataset_table='marts.trips')"
    )
    report = reviewed({"dag.py": dag, "columns.json": '[{"name": "km", "type": "FLOAT"}]'}, old, f"{old}0")
    assert (bool(models(report)), report.gaps) == (is_harmful, ())


@pytest.mark.parametrize(("old", "is_harmful"), [("2", True), ("3", False)])
def test_a_load_takes_options_from_its_dag(old, is_harmful):
    dag = (
        "from airflow import DAG\nwith DAG('d', default_args={'skip_leading_rows': 2, 'start_date': day(3)}):\n"
        "    GCSToBigQueryOperator(task_id='load', bucket='lake', source_objects=['rides.csv'],"
        " destination_project_dataset_table='marts.trips')"
    )
    assert bool(models(reviewed({"dag.py": dag}, old, f"{old}0"))) == is_harmful


def test_a_value_that_python_fills_in_may_change_the_table():
    job = f"since = today() - days(7)\nspark.sql(f\"{CREATE} where day > '{{since}}'\")"
    assert models(reviewed({"job.py": job}, "days(7)", "days(30)"))
    assert reviewed({"job.py": job}, "since", "start").status == "clean"


LOADERS = {
    "records": "client.load_table_from_json(rows, 'marts.trips', job_config=config)",
    "unknown frame": "client.load_table_from_dataframe(rows, 'marts.trips', job_config=config)",
    "file": "client.load_table_from_file(rows, destination='marts.trips', job_config=config)",
    "bucket": "client.load_table_from_uri('gs://lake/trips/1.csv', 'marts.trips', job_config=config)",
    "stream": "client.insert_rows_json('marts.trips', rows, row_ids=config)",
}


@pytest.mark.parametrize("load", LOADERS)
@pytest.mark.parametrize("edit", [("1", "2"), ("APPEND", "TRUNCATE"), ("','", "';'")])
def test_a_load_of_rows_that_are_no_frame_changes_its_table(load, edit):
    rows = "" if load == "bucket" else "rows = fetch()\nclean(rows, 1)\n"
    config = "config = bigquery.LoadJobConfig(write_disposition='WRITE_APPEND')\nconfig.field_delimiter = ','\n"
    job = {"job.py": f"from google.cloud import bigquery\n{rows}{config}{LOADERS[load]}"}
    report = reviewed(job, *edit)
    assert (len(models(report)), report.gaps) == (1, ())
    assert reviewed(job, "config =", "config  =").status == "clean"


IMPORT = (
    "GCSToBigQueryOperator(task_id='b', bucket='lake', source_objects=['a.csv'],"
    " destination_project_dataset_table='marts.trips')"
)


@pytest.mark.parametrize(
    "job",
    [
        f"blob.upload_from_string(fetch(1000))\n{LOADERS['bucket']}",
        f"from bucket import put\nput(1000)\n{LOADERS['bucket']}",
        f"hook.upload('lake', 'a.csv', data=fetch(1000))\n{IMPORT}",
        f"PostgresToGCSOperator(task_id='a', sql='select m / 1000 from t', filename='a.csv') >> {IMPORT}",
        "client.insert_rows(client.dataset('marts').table('trips'), fetch(1000))",
        "rows = pd.read_sql('select * from t', db).to_dict('records')\n"
        "client.insert_rows_json('marts.trips', [row for row in rows if row['km'] > 1000])",
    ],
)
def test_an_edit_to_the_rows_of_a_load_is_never_clean(job):
    files = {"job.py": f"import pandas as pd\n{job}", "bucket.py": "def put(n): blob.upload_from_string(fetch(n))"}
    report = reviewed(files, "1000", "1609")
    assert models(report) or report.gaps


def test_rows_that_python_makes_may_change_with_any_edit():
    job = "rows = fetch()\nclean(rows, 1)\ncursor.executemany('insert into marts.trips values (%s, %s)', rows)"
    report = reviewed({"job.py": job}, "rows, 1", "rows, 2")
    assert (len(models(report)), report.gaps) == (1, ())


def test_a_change_to_dbt_goes_through_a_job():
    job = f"spark.sql({CREATE.replace('raw.trips', 'analytics.rides')!r})"
    files = dbt_files({"models/rides.sql": "select id, m * 1 as meters, cents, fare from raw.t", "job.py": job})
    assert models(reviewed(files, "m * 1", "m * 2"))
    assert reviewed(files, "meters, cents, fare from", "meters, fare from").broken_models == ("marts.trips",)


def test_a_job_that_names_a_dropped_column_fails():
    later = "spark.sql('create table marts.tips as select id, tip from marts.trips')"
    assert reviewed(JOBS["spark"] | {"later.py": later}, "cents / 100 as tip, ", "").broken_models == ("marts.tips",)


HIDDEN = {"job.py": f"import sys\nspark.sql({SELECT!r}).write.saveAsTable(sys.argv[1])"}


def test_a_hidden_table_is_a_gap_whose_hint_mends_it():
    [gap] = reviewed(HIDDEN, "/ 1000", "/ 1609").gaps
    assert '[jobs."job.py"] with reads = ["raw.trips"]' in gap.hint
    mended = reviewed(HIDDEN | {"downwind.toml": '[jobs."job.py"]\nwrites = ["marts.trips"]'}, "/ 1000", "/ 1609")
    assert (mended.affected_columns, len(models(mended)), mended.gaps) == (("marts.trips.km",), 1, ())


def test_a_refactor_of_a_job_with_a_hidden_table_is_clean():
    assert reviewed(HIDDEN, "import sys\n", "import sys\nunused = 1\n").status == "clean"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"Job.scala": 'df.withColumn("km", m / 1000).write.saveAsTable("marts.trips")'}, "Scala"),
        ({"workflow_settings.yaml": "", "definitions/a.js": "publish('a').query('select m / 1000')"}, "Dataform"),
        ({"job.py": "upload(m / 1000)\nclient.bulk_load(uri, table)"}, "job.py:2 was not followed"),
        ({"job.py": f"spark.sql({CREATE!r})\ndef broken(:"}, "does not parse"),
    ],
)
def test_a_gap_says_what_was_not_followed(files, words):
    [gap] = reviewed(files, "/ 1000", "/ 1609").gaps
    assert words in gap.reason


def test_the_settings_give_a_scala_job_its_tables():
    files = {"Job.scala": "df.select(m / 1000).write.saveAsTable(name)"}
    report = reviewed(files | {"downwind.toml": '[jobs."Job.scala"]\nwrites = ["marts.trips"]'}, "/ 1000", "/ 1609")
    assert (len(models(report)), report.gaps) == (1, ())


def test_a_name_that_becomes_hidden_deletes_no_table():
    report = reviewed(JOBS["query"], "'marts.trips'", "name()")
    assert (report.deleted_models, len(report.gaps)) == ((), 1)


def test_a_model_that_reads_a_path_is_reached_by_column():
    train = TRAIN.replace(
        'read_sql("select km, fare from marts.trips", connection)', 'read_parquet(f"{root}/gold/trips")'
    )
    files = {"job.py": f"spark.sql({SELECT!r}).write.parquet('s3://lake/gold/trips')", "train.py": train}
    harmful = reviewed(files, "/ 1000", "/ 1609")
    assert (harmful.affected_columns, len(harmful.findings), len(models(harmful))) == (("lake/gold/trips.km",), 1, 1)
    assert not models(reviewed(files, "/ 100 as", "/ 10 as"))


def test_a_sqlx_file_outside_dataform_is_a_script():
    procedure = {"sql/trips.sqlx": CREATE.replace("marts.trips", "`{{project}}.marts.trips`")}
    assert models(reviewed(procedure, "/ 1000", "/ 1609"))


@pytest.mark.parametrize(("adapter", "library"), [("databricks", "pyspark.sql"), ("snowflake", "snowflake.snowpark")])
def test_a_dbt_model_in_python_is_compared_by_column(adapter, library):
    model = f"""from {library} import functions as F
def model(dbt, session):
    dbt.config(materialized="table")
    rides = dbt.ref("rides")
    return rides.select("fare", (F.col("meters") / 1000).alias("km"))
"""
    rides = "select m * 1 as meters, fare, 1 as one from raw.t"
    files = dbt_files({"models/rides.sql": rides, "models/trips.py": model}, adapter=adapter)

    def affected(old, new):
        return [name.lower() for name in reviewed(files, old, new).affected_columns]

    assert affected("/ 1000", "/ 1609") == ["trips.km"]
    assert affected("m * 1", "m * 2") == ["rides.meters", "trips.km"]
    assert affected('F.col("meters")', 'rides["meters"]') == []


def test_a_query_and_the_table_of_its_name_that_a_job_fills_are_one():
    job = "import pandas as pd\npd.read_sql(open('trips.sql').read(), a).to_sql('trips', b)"
    files = {"trips.sql": SELECT, "job.py": job, "tips.sql": "select tip from trips"}
    report = reviewed(files, "/ 100 as", "/ 10 as")
    assert (report.affected_columns, len(report.findings), report.gaps) == (("tips.tip", "trips.tip"), 1, ())
    assert models(reviewed(files, ".to_sql", ".dropna().to_sql"))


def test_impact_knows_a_jobs_table():
    write(".", {"downwind.toml": "", "train.py": TRAIN} | JOBS["query"])
    assert models(impact("marts.trips", column="km"))
    assert not models(impact("marts.trips", column="tip"))


SOURCES = "sources: [{name: raw, tables: [{name: trips}]}, {name: marts, tables: [{name: scores}, {name: ranks}]}]"
AROUND_DBT = {
    "models/sources.yml": SOURCES,
    "models/rides.sql": "select km, fare from {{ source('raw', 'trips') }}",
    "models/scored.sql": "select fare from {{ source('marts', 'scores') }}",
    "models/ranked.sql": "select fare from {{ source('marts', 'ranks') }}",
    "load.py": "spark.sql('create table raw.trips as select * from lake.landed')",
    "rank.py": "spark.sql('create table marts.ranks as select * from analytics.scored')",
    "train.py": TRAIN.replace("marts.trips", "analytics.rides").replace("SVC().fit", "model = SVC().fit")
    + "rows['guess'] = model.predict(rows[['km']])\nrows.to_sql('scores', connection, schema='marts')",
}


RANKS = "create table marts.ranks as select km, fare from marts.scores"


@pytest.mark.parametrize(
    ("between", "read"),
    [
        ({"rank.py": f"spark.sql({RANKS!r})"}, "marts.ranks"),
        (
            {"rank.py": "spark.table('marts.scores').filter('km > 0').write.saveAsTable('marts.ranks')"},
            "marts.ranks",
        ),
        ({"rank.sql": RANKS}, "marts.ranks"),
        ({"rank.py": f"spark.sql({RANKS!r})", "top.sql": "create table m.top as select * from marts.ranks"}, "m.top"),
    ],
)
def test_a_review_goes_on_from_predictions_to_the_next_model(between, read):
    first = AROUND_DBT["train.py"].replace("analytics.rides", "marts.trips")
    files = {"trips.sql": CREATE, "train.py": first, "second.py": TRAIN.replace("marts.trips", read)}
    assert sorted(models(reviewed(files | between, "/ 1000", "/ 1609"))) == ["second", "train"]
    assert models(reviewed(files | between, "/ 100 as", "/ 10 as")) == []


@pytest.mark.parametrize(
    ("named", "reached"),
    [("marts.ranks", ["train"]), ("marts.scores", ["second", "train"]), ("marts.trips", ["second", "train"])],
)
def test_a_review_does_not_go_on_from_predictions_to_a_mere_mention(named, reached):
    first = AROUND_DBT["train.py"].replace("analytics.rides", "marts.trips")
    second = f'import lake\nTABLE = "{named}"\nRidge().fit(lake.features(), lake.labels())\n'
    files = {"trips.sql": CREATE, "train.py": first, "rank.sql": RANKS, "second/fit.py": second}
    assert sorted(models(reviewed(files, "/ 1000", "/ 1609"))) == reached


def test_a_review_goes_on_from_predictions_through_dbt_and_a_job():
    files = dbt_files(AROUND_DBT | {"second.py": TRAIN.replace("km, fare from marts.trips", "* from analytics.ranked")})
    assert sorted(models(reviewed(files, "select km, fare from {", "select 2 * km as km, fare from {"))) == [
        "second",
        "train",
    ]


def test_impact_goes_on_from_predictions_through_a_job():
    write(".", dbt_files(AROUND_DBT))
    assert {"scored", "ranked"} <= {each.name for each in impact("rides").impacts}


def test_no_job_is_followed_for_writing_what_lies_upstream(monkeypatch):
    followed, trace_job = set(), runs.trace_job
    monkeypatch.setattr(runs, "trace_job", lambda *given: followed.add(given[1]) or trace_job(*given))
    write(".", files := dbt_files(AROUND_DBT))
    assert models(impact("rides"))
    assert models(reviewed(files, "select km,", "select km + 1 as km,"))
    assert "load.py" not in followed


def test_a_job_that_is_exact_sql_is_measured(tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        connection.execute("create schema raw; create table raw.trips as select 1 id, 5000 meters, 1 cents, 2 fare")
    job = {"job.py": f"import duckdb\nduckdb.connect(path).execute({CREATE!r})"}
    options = {"measure": True, "warehouses": {"duckdb": f"duckdb:///{tmp_path}/w.duckdb"}}
    report = reviewed(job, "/ 1000", "/ 1609", **options)
    assert ([each.model for each in report.measurements], report.gaps) == (["marts.trips"], ())


SETTINGS = {
    "variable": 'unit = int(os.getenv("UNIT", "1000"))',
    "or": 'unit = os.environ.get("UNIT") or "1000"',
    "widget": 'dbutils.widgets.text("UNIT", "1000")\nunit = dbutils.widgets.get("UNIT")',
    "conf": 'unit = spark.conf.get("UNIT", "1000")',
    "pydantic": "class Settings(pydantic.BaseSettings):\n    UNIT: int = 1000\nunit = Settings().UNIT",
}


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_a_setting_with_another_name_may_have_another_value(setting):
    job = f"""import os, pydantic
logging.basicConfig(level=os.getenv("LEVEL", "INFO"))
{setting}
spark.table("raw.trips").withColumn("km", col("meters") / lit(unit)).write.saveAsTable("marts.trips")
"""
    report = reviewed({"job.py": job}, "UNIT", "DIVISOR")
    assert (report.affected_columns, len(models(report))) == (("marts.trips.km",), 1)
    assert reviewed({"job.py": job}, "LEVEL", "LOG_LEVEL").status == "clean"


def test_a_constant_that_becomes_a_setting_is_no_change():
    job = {"job.py": f"import os\nunit = '1000'\nspark.sql(f{CREATE.replace('1000', '{unit}')!r})"}
    assert reviewed(job, "'1000'", "os.getenv('UNIT', '1000')").status == "clean"


def test_a_model_that_asks_for_another_setting_may_be_trained_differently():
    fit = TRAIN.replace("SVC()", "import os\nlog(os.getenv('LEVEL', 'INFO'))\nSVC(C=float(os.getenv('COST', '1')))")
    files = {"train.py": "", "fit.py": fit, "a.sql": "select 1"}
    assert [each.rule for each in reviewed(files, "COST", "PENALTY").findings] == ["ml-code-changed"]
    assert reviewed(files, "LEVEL", "LOG_LEVEL").status == "clean"


DECLARED = {
    "ddl/trips.sql": "create table marts.trips (id int, km double, tip double, fare double)",
    "tips.sql": "create table marts.tips as select tip from marts.trips",
}
FILLERS = {
    "insert": f"spark.sql('insert into marts.trips {SELECT}')",
    "append": f"spark.sql({SELECT!r}).write.mode('append').saveAsTable('marts.trips')",
    "overwrite": f"spark.sql({SELECT!r}).write.mode('overwrite').saveAsTable('marts.trips')",
}


@pytest.mark.parametrize("job", FILLERS.values(), ids=FILLERS)
def test_a_table_that_a_script_declares_and_a_job_fills_is_one(job):
    def told(old, new):
        report = reviewed(DECLARED | {"job.py": job}, old, new)
        assert not report.gaps
        return report.affected_columns, len(models(report)), [each.location.file for each in report.findings]

    assert told("/ 1000", "/ 1609") == (("marts.trips.km",), 1, ["job.py"])
    assert told("/ 100 as", "/ 10 as") == (("marts.tips.tip", "marts.trips.tip"), 0, ["job.py"])
    assert told("km double", "km int") == (("marts.trips.km",), 1, ["ddl/trips.sql"])
    assert told("meters / 1000", "(meters / 1000)") == ((), 0, [])


def test_a_declared_table_may_lose_a_column_gain_one_or_lose_its_job():
    files = DECLARED | {"job.py": FILLERS["append"]}
    assert reviewed(files, " tip double,", "").broken_models == ("marts.tips",)
    grown = files | {"job.py": FILLERS["append"].replace("select id,", "select id, 1 as extra,")}
    assert reviewed(grown, "1 as extra", "2 as extra").affected_columns == ("marts.trips.extra",)
    stopped = reviewed(files, FILLERS["append"], "pass")
    assert (len(models(stopped)), stopped.deleted_models, stopped.gaps) == (1, (), ())


PANDAS = (
    "import pandas as pd\ndf = pd.read_sql('select id, meters, fare from raw.trips', c)\ndf['km'] = df.meters / 1000\n"
)


def reading(path):
    return TRAIN.replace('read_sql("select km, fare from marts.trips", connection)', f"read_parquet({path})")


@pytest.mark.parametrize(
    "files",
    [
        {"job.py": PANDAS + "df.groupby('id').agg({'km': 'sum', 'fare': 'max'}).to_sql('trips', c, schema='marts')"},
        {"job.py": PANDAS + "df.to_parquet('data/trips.parquet')", "train.py": reading("'data/trips.parquet'")},
    ],
)
def test_one_edit_to_pandas_is_one_finding(files):
    report = reviewed(files, "/ 1000", "/ 1609")
    assert (len(report.findings), len(models(report))) == (1, 1)


@pytest.mark.parametrize("path", ["f'{root}/dataset'", "'lake/rides/dataset'"])
def test_a_vague_path_is_that_of_the_likeliest_writer(path):
    job = f"spark.sql({SELECT!r}).write.parquet({{}})"
    files = {"eta/job.py": job.format(path), "eta/fit.py": reading(path), "train.py": ""}
    files["fraud/job.py"] = job.format("f'{out}/dataset'").replace("/ 1000", "/ 7")
    assert not models(reviewed(files, "/ 7", "/ 8"))
    assert models(reviewed(files, "/ 1000", "/ 1609"))


def test_a_folder_may_name_its_table_as_a_partition_would():
    folder = "s3://{bucket}/domain=rides/dataset=features_{model}/"
    files = {"job.py": PANDAS + f"df.to_parquet(f'{folder}file.parquet')", "train.py": reading(f"f'{folder}'")}
    assert models(reviewed(files, "/ 1000", "/ 1609"))


def test_a_table_goes_through_an_export_to_a_training_task():
    dag = f"""{JOBS["destination"]["dag.py"]}
BigQueryToGCSOperator(
    task_id="b", source_project_dataset_table="marts.trips", destination_cloud_storage_uris=[f"{{root}}/eta/rows-*.csv"]
)
MLEngineStartTrainingJobOperator(task_id="c", training_args=["--data", f"{{root}}/eta/*.csv"])
"""
    assert len(models(reviewed({"eta.py": dag, "train.py": ""}, "/ 1000", "/ 1609"))) == 1


@pytest.mark.parametrize(
    "call", ["df.to_table('marts.trips')", "wr.redshift.copy(df=df, table='trips', schema='marts')"]
)
def test_a_call_that_a_library_knows_to_write_makes_a_job(call):
    assert models(reviewed({"job.py": f"import awswrangler as wr\n{PANDAS}{call}"}, "/ 1000", "/ 1609"))


def test_a_damaged_notebook_that_writes_is_a_gap():
    [gap] = reviewed({"job.ipynb": JOBS["snowflake"]["job.ipynb"] + ","}, "/ 1000", "/ 1609").gaps
    assert "does not parse" in gap.reason


@pytest.mark.parametrize(("measure", "changed"), [("count(*)", ()), ("avg(m)", ("marts.trips.km",))])
def test_fillna_is_coalesce_only_on_what_an_earlier_job_shows_to_be_integers(measure, changed):
    first = f"spark.sql('create table clean.rides as select id, {measure} as km from raw.t group by id')"
    second = "spark.table('clean.rides').fillna(0, subset=['km']).write.saveAsTable('marts.trips')"
    files = {"a.py": first, "b.py": f"from pyspark.sql.functions import *\n{second}"}
    assert (
        reviewed(files, "fillna(0, subset=['km'])", "withColumn('km', coalesce('km', lit(0)))").affected_columns
        == changed
    )


STORE = """\
import logging
class Store:
    def __init__(self):
        self.level = getattr(logging, LEVEL)
    def rows(self):
        return [self.row(each) for each in fetch()]
    def row(self, found):
        return found["km"] * 2, found["fare"]
    def report(self):
        return fetch().count() + 1
"""
FILL = "import pandas as pd\nfrom store import Store\n{}\npd.DataFrame(rows).to_sql('trips', con, schema='marts')\n"


@pytest.mark.parametrize(
    ("use", "old", "is_reached"),
    [
        ("rows = Store().rows()", "* 2", True),
        ("rows = Store().rows()", "+ 1", False),
        ("rows = getattr(Store(), 'rows')()", "* 2", True),
        ("rows = getattr(Store(), 'rows')()", "+ 1", False),
        ("rows = getattr(Store(), wanted)()", "+ 1", True),
        ("def start(kind):\n    return vendor.run(kind)\nrows = start(Store)", "+ 1", True),
        ("def start(store):\n    return store.rows()\nrows = start(Store())", "+ 1", False),
        ("rows = reduce(getattr, wanted, Store())()", "+ 1", True),
        ("class Task(Store, vendor.Task): pass\nrows = Task().start()", "+ 1", True),
    ],
)
def test_an_edit_to_a_method_counts_only_for_a_job_that_may_call_it(use, old, is_reached):
    report = reviewed({"store.py": STORE, "job.py": FILL.format(use)}, old, "- 3")
    assert bool(models(report) or report.gaps) == is_reached


@pytest.mark.parametrize("new", ["both['km'] = both.km * 2", "both = pd.concat([both, other])"])
def test_frames_that_pandas_puts_together_have_one_column_of_each_name(new):
    job = (
        "import pandas as pd\ndf = pd.read_sql('select id, meters, fare from raw.trips', c)\n"
        "df['km'] = df.meters / 1000\nother = df.sort_values('id')\nother['km'] = other.km.shift()\n"
        "both = df.assign(tip=1)\npass\nboth.to_sql('trips', c, schema='marts')"
    )
    starred = job.replace("id, meters, fare", "*")
    for each in (job, starred, starred.replace("df.assign(tip=1)", "pd.concat([df, other]).assign(tip=1)")):
        report = reviewed({"job.py": each}, "pass", new)
        assert models(report)
        assert not report.broken_models
        assert "km_1" not in [change.column for change in report.changes]


def test_files_that_awswrangler_writes_are_a_table_and_a_list_of_packages_decides_none():
    job = (
        "import awswrangler as wr\nsubprocess.run('pip install -r requirements.txt')\n"
        f"rows = wr.athena.read_sql_query({SELECT!r})\nwr.s3.to_parquet(df=rows, path=f's3://lake/trips/{{run}}.parquet')"
    )
    files = {"job.py": job, "requirements.txt": "awswrangler==3.1"}
    report = reviewed(files, "/ 1000", "/ 1609")
    assert ([finding.subject for finding in report.findings], report.gaps) == (["lake/trips.km"], ())
    assert reviewed(files, "==3.1", "==3.2").status == "clean"


@pytest.mark.parametrize("start", ["create table if not exists {} as", "create view {} as", "insert overwrite {}"])
def test_a_table_that_only_a_run_names_is_a_gap_however_the_statement_starts(start):
    report = reviewed({"job.py": f"import sys\nspark.sql('{start} {SELECT}'.format(sys.argv[1]))"}, "/ 1000", "/ 1609")
    assert not report.findings
    assert "does not say which table" in report.gaps[0].reason


LOADS = """import os, yaml
def settings(name):
    return yaml.safe_load(open(f"{{home()}}/conf/{{name}}.yml"))
spark.table("raw.trips").where(settings({})["wanted"]).write.saveAsTable("marts.trips")
"""


@pytest.mark.parametrize(("name", "is_passed"), [("'daily'", True), ("os.getenv('KIND', 'daily')", False)])
def test_settings_that_a_job_could_load_count_unless_it_was_seen_to_take_others(name, is_passed):
    files = {"job.py": LOADS.format(name), "conf/daily.yml": "wanted: km > 0", "conf/other.yml": "depth: 4"}
    assert (reviewed(files, "depth: 4", "depth: 8").status == "clean") == is_passed


def test_data_that_a_job_reads_may_change_its_tables():
    job = "import pandas as pd\npd.read_csv('data/trips.csv').to_sql('trips', c, schema='marts')"
    report = reviewed({"job.py": job, "data/trips.csv": "km,fare\n1,2\n"}, "1,2", "1,3")
    assert (models(report), report.gaps) == (["train"], ())


@pytest.mark.parametrize(
    "settings",
    [
        "cluster: {instance_pool_id: old}\ntask: {python_file: jobs/job.py, parameters: [--days, 7]}",
        "services:\n  job:\n    command: python jobs/job.py\n    build:\n      args:\n        EXTRAS: old",
    ],
)
def test_where_a_job_runs_and_how_its_image_is_built_decide_no_table(settings):
    assert reviewed({"jobs/job.py": f"spark.sql({CREATE!r})", "run.yml": settings}, "old", "new").status == "clean"


def test_a_file_that_a_job_reads_itself_counts_whatever_it_is_called():
    job = "spark.table('raw.trips').where(open('requirements.txt').read()).write.saveAsTable('marts.trips')"
    assert reviewed({"job.py": job, "requirements.txt": "km < 1000"}, "< 1000", "< 10").status != "clean"
