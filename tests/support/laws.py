"""The random projects of tests/sql, written in another dialect and run by that engine."""

import random
from functools import cache

import sqlglot

from tests.sql import warehouse
from tests.sql.generated import project
from tests.sql.projects import review


def source_tables():
    """By name, each column's values."""
    connection = warehouse.connect(size=16)
    for name in warehouse.COLUMNS:
        result = connection.execute(f"from {name}")
        names = [column[0] for column in result.description]
        yield name, dict(zip(names, map(list, zip(*result.fetchall(), strict=True)), strict=True))


def assert_laws_hold(seed, dialect, fetch, edits):
    """`fetch` runs a query on the source tables, and returns its columns and rows."""
    fetch = cache(fetch)

    def written(style, edit=None):
        models, choices = project(seed, style, edit)
        return {name: sqlglot.transpile(sql, "duckdb", dialect)[0] for name, sql in models.items()}, choices

    def built(models):
        first = f"with first_model as ({models['first_model']}) select * from"
        return {
            "first_model": fetch(f"{first} first_model"),
            "second_model": fetch(f"{first} ({models['second_model']}) as second_model"),
        }

    base, choices = written("base")
    for edit in (None, *random.Random(seed).sample(range(1, choices + 1), edits)):
        head, _ = written(f"style {edit}", edit)
        analysis = review(warehouse.SOURCES | base, head, dialect)
        assert not analysis.gaps
        assert edit or (analysis.edits, analysis.affected_columns) == ((), ())
        warehouse.assert_sound(analysis, built(base), built(head))
