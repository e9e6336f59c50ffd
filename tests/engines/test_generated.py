"""Seeded random projects, rewritten and edited, against Spark. DOWNWIND_TEST_SEEDS sets how many."""

import os

import pytest

from tests.support.laws import assert_laws_hold, source_tables


@pytest.fixture(scope="module")
def fetch(spark_connection):
    cursor = spark_connection.cursor()
    for name, columns in source_tables():
        rows = ", ".join(str(row).replace("None", "null") for row in zip(*columns.values(), strict=True))
        cursor.execute(f"create temporary view {name} as values {rows} as t ({', '.join(columns)})")

    def fetch(sql):
        cursor.execute(sql)
        return [name for name, *_ in cursor.description], cursor.fetchmany(10**6)

    return fetch


@pytest.mark.parametrize("seed", range(int(os.environ.get("DOWNWIND_TEST_SEEDS", "3"))))
def test_what_is_called_unaffected_has_the_same_rows_in_spark(seed, fetch):
    assert_laws_hold(seed, "spark", fetch, edits=2)
