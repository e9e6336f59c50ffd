"""Steps are run in Snowpark's local testing mode, and the SQL that we make of them is run on DuckDB."""

import json
import subprocess
from collections import Counter

import duckdb
import pytest

from downwind.python.plans.plan import SNOWFLAKE
from downwind.python.translations.functions import SIGNATURES
from downwind.sql.parse.parser import parse
from downwind.sql.stars import spell_out
from tests.python.running import writes_of
from tests.support.needs import tool

TABLES = {
    "trips": [["id", "k", "a", "b"], [1, 1, 2, None], [2, 1, None, 3], [3, 2, 5, 1], [4, None, 5, 1], [5, 2, 0, 7]],
    "zones": [["k", "z"], [1, 10], [3, 30]],
}
START = """
from snowflake.snowpark import Window, functions as F
df, zones = session.table("trips"), session.table("zones")
"""
STEPS = [
    'df.with_column("a", F.col("a") + 1).with_column("c", df["id"] * 2)',
    'df.with_columns(["c", "d"], [F.coalesce("a", F.lit(9)), F.abs(F.col("id") - 4)])',
    'df.with_column("c", F.when(F.col("a") > 2, 1).when(F.col("a").is_null(), -1).otherwise(0))',
    'df.with_column("c", F.iff(F.col("b").between(1, 3), 1, 0))',
    'df.filter(F.col("a").in_([0, 5]) & ~F.col("k").is_null())',
    'df.filter(F.col("a").equal_null(F.lit(5)))',
    'df.select("id", F.col("a").as_("b"), F.greatest("id", F.lit(3)).alias("g"))',
    'df.drop("a").with_column_renamed("b", "c")',
    'df.rename(F.col("a"), "c")',
    'df.na.fill({"a": 0, "b": 9})',
    'df.fillna(7, subset=["b"])',
    'df.dropna(subset=["a", "b"])',
    'df.select("a", "b").distinct()',
    'df.sort(F.col("a").desc(), "id").limit(2)',
    'df.sort("a", "id").limit(2)',
    'df.group_by("k").agg(F.sum("a").alias("s"), F.count("b").alias("n"))',
    'df.group_by("k").count()',
    'df.group_by("k").agg(F.max("a"))',
    'df.join(zones, "k", "left")',
    'df.join(zones, ["k"], join_type="inner")',
    'df.join(zones, "k", "anti")',
    'df.select("a").union(df.select("b"))',
    'df.select("a").union_all(df.select("b"))',
    'df.select("a", "b").union_all_by_name(df.select("b", "a"))',
    'df.select("k").minus(zones.select("k"))',
    'df.with_column("c", F.lag("id", offset=2, default_value=0).over(Window.order_by("id")))',
    'df.with_column("c", F.row_number().over(Window.partition_by("k").order_by(F.col("id").desc())))',
]
RUN = """
import inspect, json, sys
from snowflake.snowpark import Session, functions
tables, programs, names = json.load(sys.stdin)
session = Session.builder.configs({"local_testing": True, "disable_local_testing_telemetry": True}).create()
for name, (columns, *rows) in tables.items():
    session.create_dataframe(rows, schema=columns).write.save_as_table(name)
results = []
for program in programs:
    exec(program, scope := {"session": session})
    rows = [[None if cell is None or cell != cell else float(cell) for cell in row] for row in scope["out"].collect()]
    results.append([[name.strip('"') for name in scope["out"].columns], rows])
json.dump([results, {name: list(inspect.signature(getattr(functions, name)).parameters) for name in names}], sys.stdout)
"""


@pytest.fixture(scope="module")
def real():
    given = [TABLES, [f"{START}out = {step}" for step in STEPS], list(SIGNATURES[SNOWFLAKE])]
    command = [tool("snowpark", "python"), "-c", RUN]
    return json.loads(
        subprocess.run(command, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def by_name(names, rows):
    """DuckDB leaves the key of a join where it was, and Snowflake puts it first."""
    return Counter(frozenset(zip(names, row, strict=True)) for row in rows)


@pytest.mark.parametrize("at", range(len(STEPS)), ids=STEPS)
def test_our_sql_gives_the_same_columns_and_rows(real, at):
    query = parse(writes_of(f"{START}{STEPS[at]}.write.save_as_table('out')")["out"].query.text, SNOWFLAKE)
    spell_out(query, lambda table: TABLES[table.name][0])
    with duckdb.connect() as connection:
        for name, (columns, *rows) in TABLES.items():
            connection.execute(f"create table {name} ({', '.join(f'{column} int' for column in columns)})")
            connection.executemany(f"insert into {name} values ({', '.join('?' * len(columns))})", rows)
        cursor = connection.execute(query.sql("duckdb"))
        ours = by_name([column[0].upper() for column in cursor.description], cursor.fetchall())
    assert ours == by_name(*real[0][at])


def test_each_keyword_that_we_take_is_in_its_real_place(real):
    """One that we call by another name is not bound, and makes its function opaque."""
    for name, signature in SIGNATURES[SNOWFLAKE].items():
        for at, parameter in enumerate(each.lstrip("'") for each in signature.parameters):
            assert parameter not in real[1][name] or real[1][name].index(parameter) == at, name
