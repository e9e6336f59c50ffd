"""Edits to jobs, and the columns that the analysis of their SQL says they change."""

import re
from pathlib import Path

import pytest

from downwind.sql.results import Place
from downwind.sql.revision import Query, Table
from tests.python.running import writes_of
from tests.sql.projects import review, source

SPARK = """
import functools, operator, sys
from functools import reduce
from pyspark.sql import DataFrame, Window, functions as F
from pyspark.sql.types import *
df = spark.table("trips")
zones = spark.table("zones")
"""
SNOWPARK = """
from snowflake.snowpark import Window
from snowflake.snowpark.functions import *
df = session.table("trips")
zones = session.table("zones")
"""
PANDAS = """
import numpy as np, pandas as pd
df = pd.read_sql_table("trips", connection)
"""
START = {"spark": SPARK, "snowpark": SNOWPARK, "pandas": PANDAS}
END = {"spark": "df.write.saveAsTable('out')", "snowpark": "df.write.save_as_table('out')"}
END["pandas"] = "df.to_sql('out', connection)"
SOURCES = {"trips": source("trips", "id, zone, km, fare, tip"), "zones": source("zones", "zone, id, city")}
_EDIT = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)


def table_of(code, library):
    write = writes_of("\n".join([START[library], code, END[library] * ('"out"' not in code)]))["out"]
    settings = {"mode": write.mode, **write.settings}
    return Table("out", (Query(write.query.text),), settings=settings), write.query.dialect


def changed(analysis):
    assert not analysis.gaps
    if Place("out", None) in {*(edit.place for edit in analysis.edits), *(each.target for each in analysis.effects)}:
        return {"all"}
    return {column.lower() for table, column in analysis.affected_columns if table == "out"}


def cases():
    text = Path(__file__).with_name("edits.txt").read_text()
    for case in re.split(r"(?m)^== ", text)[1:]:
        head, _, code = case.partition("\n")
        library, name, expected = re.fullmatch(r"(\w+): (.*) => (.*)", head).groups()
        yield pytest.param(library, code, expected, id=f"{library}: {name}")


@pytest.mark.parametrize(("library", "code", "expected"), list(cases()))
def test_an_edit_changes_these_columns(library, code, expected):
    (base, dialect), (head, _) = (table_of(_EDIT.sub(rf"\{side}", code), library) for side in (1, 2))
    if upstream := re.fullmatch(r"after (\w+)\.(\w+): (.*)", expected):
        table, column, expected = upstream.groups()
        names = [each.name for each in SOURCES[table].columns]
        before, after = (
            f"select {', '.join(f'{name}{edit * (name == column)} as {name}' for name in names)} from raw"
            for edit in ("", " + 1")
        )
        analysis = review(SOURCES | {table: before, "out": base}, {table: after}, dialect)
    else:
        analysis = review(SOURCES | {"out": base}, {"out": head}, dialect)
    assert changed(analysis) == set(expected.split()) - {"nothing"}, head.queries[0].sql
