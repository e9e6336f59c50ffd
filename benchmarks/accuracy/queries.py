"""The SQL comparison alone, on the written cases of the tests and on seeded random projects."""

import random
import re
from collections.abc import Iterator

from benchmarks.accuracy import Figure
from tests.sql import warehouse
from tests.sql.generated import project
from tests.sql.projects import review
from tests.sql.test_cases import parse, read_cases

SEEDS, EDITS = range(1000, 1100), 4  # the tests start at seed 0


def written() -> Iterator[Figure]:
    breaking, harmless = [], []
    for case in read_cases():
        title, lines = case.values
        base, head, labels = parse(lines)
        changes = {name: head.get(name) for name in {*base, *head} if base.get(name) != head.get(name)}
        analysis = review(warehouse.SOURCES | base, changes, *re.findall(r"\[(\w+)]", title)[:1])
        flagged = bool(analysis.affected_columns or analysis.broken)
        (breaking if labels.keys() & {"affected", "broken"} else harmless).append(flagged)
    yield Figure("Breaking changes caught", breaking)
    yield Figure("Harmless changes flagged", harmless)


def is_sound(analysis, before, after) -> bool:
    try:
        warehouse.assert_sound(analysis, before, after)
    except AssertionError:
        return False
    return True


def generated() -> Iterator[Figure]:
    connection, breaking, harmless = warehouse.connect(size=16), [], []
    for seed in SEEDS:
        base, choices = project(seed, "base")
        before = warehouse.build(connection, base)
        harmless.append(bool(review(warehouse.SOURCES | base, project(seed, "rewritten")[0]).affected_columns))
        for edit in random.Random(seed).sample(range(1, choices + 1), EDITS):
            edited, _ = project(seed, f"edited {edit}", edit)
            after = warehouse.build(connection, edited)
            # An edit that this data does not show is neither breaking nor known to be harmless.
            if not is_sound(review(warehouse.SOURCES | base, {}), before, after):
                breaking.append(is_sound(review(warehouse.SOURCES | base, edited), before, after))
    yield Figure("Edits that changed the data, with every changed column named", breaking)
    yield Figure("Rewrites flagged", harmless)
