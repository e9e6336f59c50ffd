"""Each law of laws.txt is proved. Bent in any one place, it is either flagged or still true in DuckDB."""

import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.sql import warehouse
from tests.sql.projects import review, source

ROUNDS = max(2, int(os.environ.get("DOWNWIND_TEST_SEEDS", "0")) // 25)
TESTS = "(fee > 3)|(amount <= 4)|(fee = 2)|(amount is null)|(fee < amount)|(fee in (1, 5))|(customer_id <> 2)"
# A law holds for what comes before a `;`, and need not for what comes after.
HOLES = {
    "col": "customer_id|amount|fee",
    "key": "order_id|amount",
    "when": "day|moment",
    "day": "date '2024-03-01'|date '2024-02-29'|date '2024-03-02'|date '2024-04-01'",
    "unit": "day|month|quarter|year",
    "n": "1|2|3",
    "m": "1|2|4",
    "op": "=|<>|<|<=|>|>=",
    "eq": "=|<",
    "in": "in|not in",
    "test": TESTS,
    "other": TESTS,
    "total": "sum|min|max;count",
    "extreme": "min|max;sum|count",
    "strict": "v|abs(v)|v + id;coalesce(v, 0)|id",
    "inner": "inner;left",
    "distinct": "distinct;all",
    "union": "union;union all",
    "not_null": "id is not null|id > 2;true|id is null or fee > 1",
    "side": "o.amount;r.amount",
}
SOURCES = warehouse.SOURCES | {
    "visits": source("visits", "id int, day date, moment timestamp"),
    "untyped": source("untyped", "k"),
    "keyed": source("keyed", warehouse.COLUMNS["orders"], unique_keys=(frozenset({"id"}),)),
}
MORE_TABLES = """
    create table visits as select n::int as id, date '2024-02-20' + (n // 2)::int as day,
        timestamp '2024-02-20' + interval (n * 12) hour as moment from range(100) t(n) union all select 100, null, null;
    create table untyped as select amount::double as k from refunds;
    create table keyed as select * replace (if(id > 20, null, id) as id) from orders;
"""


def read_laws():
    for block in Path(__file__).with_name("laws.txt").read_text(encoding="utf-8").split("## ")[1:]:
        title, before, after = block.strip().split("\n")
        yield pytest.param(before, after, id=title)


@pytest.fixture(scope="module")
def connection():
    return warehouse.connect().execute(MORE_TABLES)


def is_proved(before, after):
    analysis = review(SOURCES | {"m": before}, {"m": after})
    assert not analysis.gaps, after
    return not analysis.edits


def result(connection, sql):
    rows = connection.execute(sql)
    return [column[:2] for column in rows.description], Counter(rows.fetchall())


@pytest.mark.parametrize(("before", "after"), list(read_laws()))
def test_law(before, after, connection):
    rng = random.Random(before)
    for _ in range(ROUNDS):
        filling = {hole: rng.choice(options.split(";")[0].split("|")) for hole, options in HOLES.items()}
        pairs = [(before.format(**filling), after.format(**filling))]
        assert is_proved(*pairs[0]), pairs[0]
        for hole in re.finditer(r"{(\w+)}", after):
            other = rng.choice([each for each in re.split("[|;]", HOLES[hole[1]]) if each != filling[hole[1]]])
            bent = after[: hole.start()] + other + after[hole.end() :]
            pairs.append((pairs[0][0], bent.format(**filling)))
            pairs.append((before.format(**filling | {hole[1]: other}), after.format(**filling | {hole[1]: other})))
        for old, new in pairs:
            if is_proved(old, new):
                assert result(connection, old) == result(connection, new), (old, new)
