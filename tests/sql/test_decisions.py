"""Of many random conditionals, those that are given one spelling have one value in every row."""

import os
import random
from collections import defaultdict

import duckdb
import pytest
import sqlglot

from downwind.sql.bind.forms import SchemaView, declared, scanned
from downwind.sql.bind.queries import canonical
from downwind.sql.form.rows.uniqueness import no_keys
from downwind.sql.parse.dialects import language
from downwind.sql.revision import Column

VALUES = {
    "n int": "0, 1, 2, 3, -1",
    "x double": "0, 0.5, 1, 1.5, 2, 3, -1",
    "s varchar": "'a', 'A', 'b', ''",
    "f boolean": "true, false",
}
FORMS = {
    "test": [
        "f|f = true|f <> false|s = 'a'|lower(s) = 'a'|s < 'b'|s is null|n is null|x is null|n = x|n < x|true|false",
        "{number} > 1|{number} >= 2|{number} <= 1|{number} = 0|{number} <> 1|{number} > -1|{number} < 1.5"
        "|{number} is null|not {test}|{test} and {test}|{test} or {test}|{test} is true|{test} is not false"
        "|{test} is null|coalesce({test}, {test})|if({test}, {test}, {test})|{test} = false",
    ],
    "number": [
        "n|x|0|1",
        "if({test}, {number}, {number})|case when {test} then {number} end|coalesce({number}, {number})"
        "|nullif({number}, 0)|cast({test} as int)|abs({number})",
    ],
}


def expression(kind, depth, rng):
    form = rng.choice(FORMS[kind][depth > 0].split("|"))
    for inner in FORMS:
        while f"{{{inner}}}" in form:
            form = form.replace(f"{{{inner}}}", expression(inner, rng.randrange(depth), rng), 1)
    return f"({form})"


@pytest.mark.parametrize("seed", range(max(1, int(os.environ.get("DOWNWIND_TEST_SEEDS", "0")) // 25)))
def test_conditionals_that_are_spelled_alike_are_alike(seed):
    rng, duck = random.Random(seed), language("duckdb")
    table = scanned("t", declared("t", [Column(*each.split()) for each in VALUES], True, duck))
    reading = SchemaView(lambda parts: "t", lambda name: table, no_keys, second_pass=True)
    alike = defaultdict(set)
    for _ in range(800):
        sql = expression(rng.choice(list(FORMS)), 3, rng)
        form = canonical(sqlglot.parse_one(f"select {sql} from t", "duckdb"), duck, reading, set())
        alike[form.relation.columns[0].term].add(sql)

    connection = duckdb.connect(config={"threads": 1})
    lists = ", ".join(f"unnest([{values}, null]) t{n}" for n, values in enumerate(VALUES.values()))
    connection.execute(f"create table t ({', '.join(VALUES)}); insert into t select * from {lists}")
    groups = [sorted(group) for group in alike.values() if len(group) > 1]
    assert len(groups) > 20
    for group in groups:
        result = connection.execute(f"select {', '.join(group)} from t")
        assert len({str(column[1]) for column in result.description}) == 1, group
        assert all(len(set(row)) == 1 for row in result.fetchall()), group
