"""Seeded random projects, rewritten and edited, against DuckDB. DOWNWIND_TEST_SEEDS sets how many."""

import os
import random

import pytest

from tests.sql import warehouse
from tests.sql.generated import project
from tests.sql.projects import review

SEEDS = range(int(os.environ.get("DOWNWIND_TEST_SEEDS", "40")))


@pytest.fixture(scope="module")
def connection():
    return warehouse.connect(size=16)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rewrite_affects_nothing_and_an_edit_spares_no_column_that_differs(seed, connection):
    base, choices = project(seed, "base")
    before = warehouse.build(connection, base)
    assert None not in before.values()

    rewritten, _ = project(seed, "rewritten")
    analysis = review(warehouse.SOURCES | base, rewritten)
    assert (analysis.edits, analysis.affected_columns, analysis.gaps) == ((), (), ())
    warehouse.assert_sound(analysis, before, warehouse.build(connection, rewritten))

    for edit in random.Random(seed).sample(range(1, choices + 1), 4):
        edited, _ = project(seed, f"edited {edit}", edit)
        analysis = review(warehouse.SOURCES | base, edited)
        assert not analysis.gaps
        warehouse.assert_sound(analysis, before, warehouse.build(connection, edited))
