"""Seeded DataFrame programs and edits to them, run in PySpark beside the SQL that we make of them.

DOWNWIND_TEST_SEEDS sets how many.
"""

import inspect
import os
import random
import re
from collections import Counter

import pytest

import downwind
from downwind.python.plans.plan import SPARK
from downwind.python.translations.functions import SIGNATURES
from downwind.sql.parse.parser import parse
from downwind.sql.revision import Query, Table
from downwind.sql.stars import spell_out
from tests.python.running import writes_of
from tests.sql.projects import review, source
from tests.support.needs import library
from tests.support.repos import two_folders

TABLES = {"trips": "id k a b c", "zones": "k a z"}
START = """
import operator
from functools import reduce
from pyspark.sql import DataFrame, Window, functions as F
df = spark.table("trips")
zones = spark.table("zones")
"""
# Each keeps the columns id, k, a, b and c. X and Y are two of the last three, N is a number, and «one→other» a choice.
STEPS = [
    'df = df.withColumn("X", F.col("Y") «+→-» N)',
    'df = df.withColumn("extra", df.X * df["Y"] % (N + «1→2»))',
    'df = df.withColumns({"X": F.col("Y"), "Y": F.coalesce("X", F.lit(«N→7»))})',
    'df = df.withColumn("X", F.when(F.col("Y") «>→>=» N, F.col("X")).when(df.k.isNull(), -1)«.otherwise(0)→»)',
    'df = df.withColumn("X", F.expr("case when Y in (1, «N→4») then X else -X end"))',
    'df = df.withColumn("X", F.«greatest→least»(*sorted(["Y", "X", "k"])).cast("int"))',
    'df = df.withColumn("X", reduce(operator.«add→mul», map(F.col, ["Y", "k"]), F.lit(N)))',
    "df = df.filter((df.X «<→<=» N + 3) | df.Y.isNull())",
    'df = df.where(~F.col("X").«eqNullSafe→isin»(N))',
    'df = df.where("X between «0→1» and 9 or id % 2 = 0")',
    'df = df.fillna(«N→9», subset=["X"])',
    'df = df.na.fill({"X": N, "Y": «1→2»})',
    'df = df.dropna(how="«all→any»", subset=["X", "Y"])',
    'df = df.withColumn("X", F.«sum→max»("Y").over(Window.partitionBy("k")))',
    'df = df.withColumn("X", F.lag("Y", «1→2», 0).over(Window.partitionBy("k").orderBy(F.desc("id"), "Y")))',
    'w = Window.orderBy("id", "X").rowsBetween(«-1→Window.unboundedPreceding», 0)\n'
    'df = df.withColumn("X", F.count("X").over(w))',
    'df = df.withColumn("r", F.rank().over(Window.partitionBy("k").orderBy(df.X.«asc→asc_nulls_last»())))\n'
    'df = df.filter("r < 4").drop("r", "missing")',
    'df = df.withColumnRenamed("X", "t").withColumnRenamed("Y", "X").withColumnRenamed("t", "Y")',
    'df = df.select("id", "k", F.col("b").alias("a"), F.col("«a→c»").alias("b"), "c")',
    'df = df.selectExpr("id", "k", "a + «N→5» as a", "b", "a - c AS c")',
    'df = df.withColumn("t", df.X + 1).select("id", "k", "a", "b", "c").filter(F.col("t") != «N→2»)',
    'old = df\ndf = df.withColumn("X", F.lit(1)).filter(«old→df».X.isNotNull())',
    'for at, name in enumerate(«→reversed»(["X", "Y"]), N):\n    df = df.withColumn(name, F.col(name) + at)',
    'df = df.groupBy("id", "k").agg(*[F.«sum→min»(name).alias(name) for name in "abc"])',
    'df = df.groupBy("id", "k", "a").«max→count»(«"b"→»).withColumnRenamed("«max(b)→count»", "b")\n'
    'df = df.withColumn("c", F.lit(N))',
    'df = df.groupBy("id", "k").pivot("a", [1, 2, «3→0»]).agg(F.count("b")).toDF("id", "k", "a", "b", "c")',
    'z = spark.table("zones")\ndf = df.join(z, df.k == z.k, "«left→inner»").withColumn("b", df.a + z.a)\n'
    'df = df.drop(z.k).drop(z.a).drop("z")',
    'df = df.alias("l").join(zones.alias("r"), "k", "«left→full»").select("id", "k", "«r→l».a", "l.b", "c")',
    'df = df.alias("l").join(zones.alias("r"), F.expr("l.X = r.k")).where("r.a «>→<» 1").select("l.*")',
    'df = df.join(zones, "k", "«left_semi→left_anti»")',
    'most = df.groupBy("k").agg(F.«max→min»("X").alias("most"))\n'
    'df = df.join(F.broadcast(most), ["k"], "left").withColumn("Y", F.col("most")).drop("most")',
    'df = df.unionByName(df.filter(df.X > N).drop("«Y→X»"), allowMissingColumns=True)',
    'df = df.select("id", "k", "a", "b", "c")\ndf = df.«union→exceptAll»(df.select("id", "k", "b", "a", "c"))',
    "df = df«.distinct()→»",
    'df = df.orderBy(["id", "k", "a", "b", "c"], ascending=«True→False»).limit(20).drop("extra")',
    'df = df.withColumn("X", F.«explode→explode_outer»(F.filter(F.array("X", "Y"), lambda each: each > 1)))',
    'df.createOrReplaceTempView("so_far")\ndf = spark.sql("select id, k, a «+→*» b as a, b, c from so_far")',
]
SEEDS = 12  # each takes Spark some seconds
_CHOICE = re.compile(r"«(.*?)→(.*?)»")


@pytest.fixture(scope="module")
def spark(spark_connection):
    numbers = random.Random(0)
    for name, size in (("trips", 24), ("zones", 4)):
        columns = TABLES[name].split()
        cells = [[at if c == "id" else numbers.choice([*range(5), "null"]) for c in columns] for at in range(size)]
        rows = ", ".join(f"({', '.join(map(str, row))})" for row in cells)
        spark_connection.cursor().execute(
            f"create or replace temporary view {name} as values {rows} as t ({', '.join(columns)})"
        )
    return library("pyspark.sql").SparkSession.getActiveSession()


def programs(seed):
    """A job, and the same with one step edited. The first seeds share out all the steps."""
    numbers = random.Random(seed)
    steps = STEPS[seed::SEEDS] if seed < SEEDS else numbers.sample(STEPS, 4)
    edited = numbers.randrange(len(steps))
    sides = [], []
    for at, step in enumerate(steps):
        words = dict(zip("XYN", [*numbers.sample("abc", 2), str(numbers.randrange(4))], strict=True))
        text, choice = re.sub(r"\b[XYN]\b", lambda word, words=words: words[word[0]], step), numbers.randrange(2)
        for side, lines in enumerate(sides):
            lines.append(_CHOICE.sub(rf"\{1 + (side if at == edited else choice)}", text))
    return [START + "\n".join(lines) for lines in sides]


def run(spark, code):
    exec(code, names := {"spark": spark})
    return names["df"].columns, names["df"].collect()


def sql_of(code):
    return writes_of(f"{code}\ndf.write.saveAsTable('out')")["out"].query.text


def run_sql(spark, sql):
    spell_out(query := parse(sql, SPARK), lambda table: TABLES[table.name].split())
    frame = spark.sql(query.sql(SPARK))
    return frame.columns, frame.collect()


def values(result, names):
    return Counter(tuple(row[name] for name in names) for row in result[1])


@pytest.mark.parametrize("seed", range(int(os.environ.get("DOWNWIND_TEST_SEEDS", str(SEEDS)))))
def test_our_sql_gives_the_same_rows_and_every_column_that_differs_is_named(seed, spark):
    base, head = programs(seed)
    before, after = run(spark, base), run(spark, head)
    ours = run_sql(spark, sql_of(head))
    assert sorted(ours[0]) == sorted(after[0]), head
    assert values(ours, after[0]) == values(after, after[0]), head

    sources = {name: source(name, columns.replace(" ", ", ")) for name, columns in TABLES.items()}
    tables = [Table("out", (Query(sql_of(code)),)) for code in (base, head)]
    analysis = review(sources | {"out": tables[0]}, {"out": tables[1]}, SPARK)
    assert not analysis.gaps, head
    assert not analysis.broken, head
    same = [name for name in before[0] if ("out", name) not in analysis.affected_columns]
    assert set(same) <= set(after[0]), head
    assert not same or values(before, same) == values(after, same), head


def test_each_function_has_the_parameters_that_we_take_it_to_have():
    functions = library("pyspark.sql.functions")
    for name, signature in SIGNATURES[SPARK].items():
        real = list(inspect.signature(getattr(functions, name)).parameters)
        ours = [each.lstrip("'*") for each in signature.parameters]
        assert ours == real[: len(ours)], name


@pytest.mark.parametrize("database", ["databricks"], indirect=True)
def test_a_job_is_measured_on_spark(database, tmp_path):
    database.create("trips", {"id": [1, 2, 3], "km": [1, 5, 9], "note": ["a", "b", "c"]})
    job = f"""
from pyspark.sql import functions as F
trips = spark.table("{database.name("trips")}").withColumn("km", F.least("km", F.lit(8))).drop("note", "missing")
trips.withColumn("far", F.col("km") > 2).write.saveAsTable("marts.rides")
"""
    base, head = two_folders(tmp_path, {"downwind.toml": "", "job.py": job}, {"job.py": job.replace("(8)", "(4)")})
    report = downwind.review(head, base=str(base), measure=True, warehouses={"databricks": database.url})
    assert not report.gaps
    (table,) = report.measurements
    assert (table.rows_after, [column.name for column in table.columns]) == (3, ["km", "far"])
