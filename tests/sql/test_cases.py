"""Replays cases/*.txt. A case is a title, with any dialect but DuckDB in brackets, and then lines:

    = name: SQL      a table on both sides; `-` is the base only and `+` the head only; the name may be left out for `m`
    = name (a, b)    a source with these columns, or `(*)` if they are not known
    affected: m.a    the affected columns, where `m.*` is all; nothing if left out
    edits: m.a renamed; m rows
    broken: m

DuckDB cases are also run, so what they call unaffected is shown to be.
"""

import re
from pathlib import Path

import pytest

from downwind.sql.revision import Table
from tests.sql import warehouse
from tests.sql.projects import affected, review, source


def read_cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        for block in path.read_text(encoding="utf-8").split("## ")[1:]:
            title, *lines = re.sub(r"\n +", " ", block).strip().split("\n")
            yield pytest.param(title, lines, id=f"{path.stem}: {title}")


def parse(lines):
    base, head, expected = {}, {}, {}
    for line in lines:
        if declared := re.fullmatch(r"(.) (\w+) \((.*)\)", line) if not line[2:].startswith("select") else None:
            sign, name, columns = declared.groups()
            table = Table(name) if columns == "*" else source(name, columns)
        elif query := re.fullmatch(r"([-+=]) (?:(\w+): )?(.*)", line):
            sign, name, table = query[1], query[2] or "m", query[3]
        else:
            key, value = line.split(": ")
            expected[key] = value
            continue
        for side in {"-": [base], "+": [head], "=": [base, head]}[sign]:
            side[name] = table
    return base, head, expected


@pytest.fixture(scope="module")
def connection():
    return warehouse.connect()


@pytest.mark.parametrize(("title", "lines"), list(read_cases()))
def test_case(title, lines, connection):
    dialect = (re.findall(r"\[(\w+)]", title) or ["duckdb"])[0]
    base, head, expected = parse(lines)
    changes = {name: head.get(name) for name in {*base, *head} if base.get(name) != head.get(name)}

    analysis = review(warehouse.SOURCES | base, changes, dialect)

    wanted = set(expected.get("affected", "").split())
    wholly = {effect.target for effect in analysis.effects} | {edit.place for edit in analysis.edits}
    found = {f"{t}.*" if (t, None) in wholly else f"{t}.{c}" for t, c in (a.split(".") for a in affected(analysis))}
    assert found == wanted
    assert set(analysis.broken) == set(expected.get("broken", "").split())
    assert {gap.subject for gap in analysis.gaps} == set(expected.get("gaps", "").split())
    if "edits" in expected or not wanted:
        edits = [f"{'.'.join(filter(None, edit.place))} {edit.kind}" for edit in analysis.edits]
        assert "; ".join(edits) == expected.get("edits", "")
    if dialect == "duckdb" and all(isinstance(table, str) for table in (*base.values(), *head.values())):
        before, after = warehouse.build(connection, base), warehouse.build(connection, head)
        assert None not in before.values()
        warehouse.assert_sound(analysis, before, after)
        assert not wanted or before != after or "type" in title
