import re
from itertools import permutations

import pytest

from downwind.python import libraries
from downwind.python.registry import Registry, calls, storing
from downwind.python.source.triggers import WRITE_TRIGGERS
from downwind.python.values.frames import Frame


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        ("os.getenv", ["os.getenv"], ["my.os.getenv", "getenv"]),
        (".fit", ["fit", ".fit", "a.b.fit"], ["a.refit", "a.fit.b"]),
        (".predict_*", ["m.predict_proba"], ["m.predict", "m.predict_proba.sum"]),
        ("xgboost.*.train", ["xgboost.train", "xgboost.dask.train"], ["xgboost2.train", "my.xgboost.train"]),
    ],
)
def test_patterns(pattern, fitting, other):
    registry = Registry()
    registry.add("handler", pattern)
    assert [path for path in (*fitting, *other) if registry.matching(path)] == fitting


def test_the_order_of_registering_decides_nothing():
    expected = ["pandas.read_table", ".read_table", ".read_*", ".*"]
    for order in permutations(expected):
        registry = Registry()
        for pattern in order:
            registry.add(pattern, pattern)
        assert registry.matching("pandas.read_table") == expected


def test_a_pattern_has_one_owner_for_each_kind_of_receiver():
    registry = Registry()
    registry.add("of a model", ".save")
    registry.add("of a frame", ".save", on=Frame)
    with pytest.raises(ValueError, match=r"Two libraries claim \.save"):
        registry.add("another", ".save")


def test_the_search_for_jobs_finds_each_call_that_writes():
    libraries.load()
    patterns = [pattern for (pattern, _), it in calls._handlers.items() if getattr(it, "func", it) in storing]
    assert patterns
    assert [pattern for pattern in patterns if not re.search(WRITE_TRIGGERS, pattern)] == []
