"""Three small tables with NULLs, repeats and orphans, and what really differs when two projects are built on them."""

import random
from collections import Counter
from graphlib import TopologicalSorter

import duckdb

from tests.sql.projects import source, words

COLUMNS = {
    "orders": "id int, customer_id int, amount int, fee int, status varchar, paid boolean",
    "customers": "id int, name varchar, region varchar, score int",
    "refunds": "id int, order_id int, amount int, reason varchar",
}
SOURCES = {name: source(name, columns) for name, columns in COLUMNS.items()}


def connect(seed=0, size=40):
    rng = random.Random(seed)
    choices = {
        "int": [*range(9), "null"],
        "varchar": ["'a'", "'b'", "'A'", "'c'", "null"],
        "boolean": [True, False, "null"],
    }
    connection = duckdb.connect(config={"threads": 1})
    for name, columns in COLUMNS.items():
        kinds = [column.split()[1] for column in columns.split(",")][1:]
        count = 7 if name == "customers" else size
        rows = [", ".join(map(str, [n, *(rng.choice(choices[kind]) for kind in kinds)])) for n in range(count)]
        connection.execute(f"create table {name} ({columns}); insert into {name} values ({'), ('.join(rows)})")
    return connection


def build(connection, models):
    """Each model's columns and rows, or None if it fails."""
    models = {name: sql for name, sql in models.items() if isinstance(sql, str)}
    built = {}
    for name in TopologicalSorter({name: words(sql) & models.keys() for name, sql in models.items()}).static_order():
        try:
            connection.execute(f"create table {name} as {models[name]}")
        except duckdb.Error:
            built[name] = None
        else:
            result = connection.execute(f"from {name}")
            built[name] = ([column[0] for column in result.description], result.fetchall())
    connection.execute("".join(f"drop table if exists {name};" for name in models))
    return built


def bag(table, columns):
    names, rows = table
    positions = [names.index(column) for column in columns]
    return Counter(repr([row[position] for position in positions]) for row in rows)


def assert_sound(analysis, before, after):
    """The columns that are called unaffected hold the same rows, taken together, and what fails is called broken."""
    assert set(analysis.broken) == {name for name, table in after.items() if table is None}
    for name, table in before.items():
        spared = [column for column in table[0] if (name, column) not in analysis.affected_columns]
        if spared:
            assert set(spared) <= set(after[name][0]), name
            assert bag(table, spared) == bag(after[name], spared), (name, spared)
