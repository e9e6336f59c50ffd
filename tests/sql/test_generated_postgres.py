"""Seeded random projects, rewritten and edited, against PostgreSQL. DOWNWIND_TEST_SEEDS sets how many."""

import os

import psycopg
import pytest

from tests.support.databases import Database, postgres_url  # noqa: F401
from tests.support.laws import assert_laws_hold, source_tables


@pytest.fixture(scope="module")
def fetch(postgres_url):  # noqa: F811
    database = Database("postgres", postgres_url, "laws")
    database.execute("create schema laws")
    for name, columns in source_tables():
        database.create(name, columns)

    def fetch(sql):
        result = connection.execute(sql)
        return [column.name for column in result.description], result.fetchall()

    with psycopg.connect(postgres_url, autocommit=True, options="-c search_path=laws -c jit=off") as connection:
        yield fetch


@pytest.mark.parametrize("seed", range(int(os.environ.get("DOWNWIND_TEST_SEEDS", "15"))))
def test_what_is_called_unaffected_has_the_same_rows_in_postgres(seed, fetch):
    assert_laws_hold(seed, "postgres", fetch, edits=4)
