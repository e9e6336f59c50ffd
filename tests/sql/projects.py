"""A revision made of plain SQL, and the same revision built in DuckDB."""

import re
from dataclasses import replace

from downwind.sql.compare.analysis import analyse
from downwind.sql.revision import Column, Query, Table


class Project:
    """Tables by name: a Table, or the SQL of one. A table reads each other one whose name its SQL has."""

    frontier = None

    def __init__(self, tables, dialect="duckdb"):
        self.dialect = dialect
        self.definitions = {name: table for name, table in tables.items() if table is not None}
        self.asked = []
        self._tables = {name: self._as_table(name, table) for name, table in self.definitions.items()}
        self._readers = {}
        for name, table in self._tables.items():
            for word in table.reads.union(*(words(query.sql) for query in table.queries)):
                self._readers.setdefault(word, []).append(name)

    def _as_table(self, name, table):
        if isinstance(table, str):
            table = Table(name, (Query(table),))
        named = {word for query in table.queries for word in words(query.sql)}
        return replace(
            table, dialect=self.dialect, reads=table.reads | {word for word in named if word in self.definitions}
        )

    def table(self, name):
        self.asked.append(name)
        return self._tables.get(name)

    def resolve(self, parts):
        return parts[-1].lower() if parts[-1].lower() in self._tables else None

    def readers(self, name):
        return self._readers.get(name, ())

    def edited(self, changes):
        """The head revision. A reference to a deleted table stays a reference."""
        head = Project(self.definitions | changes, self.dialect)
        deleted = {name for name, table in changes.items() if table is None}
        for name in deleted:
            for reader in head.readers(name):
                table = head._tables[reader]
                head._tables[reader] = replace(table, reads=table.reads | {name}, missing=table.missing | {name})
        return head


def words(sql):
    return set(re.findall(r"\w+", sql.lower()))


def source(name, columns, **more):
    """`columns` is a list as in CREATE TABLE, in which types may be left out."""
    listed = [each.strip().partition(" ") for each in re.split(r",(?![^(<]*[)>])", columns)]
    return Table(name, columns=tuple(Column(n, kind or None) for n, _, kind in listed), **{"complete": True} | more)


def review(tables, changes, dialect="duckdb"):
    base = Project(tables, dialect)
    analysis = analyse(base, base.edited(changes), changes)
    assert_connected(analysis)
    return analysis


def affected(analysis):
    return {f"{table}.{column}" for table, column in analysis.affected_columns}


def assert_connected(analysis):
    """Every affected column, and every effect, goes back to an edit."""
    targets = {}
    for effect in analysis.effects:
        targets.setdefault(effect.source, []).append(effect.target)
    reached = {edit.place for edit in analysis.edits}
    stack = list(reached)
    while stack:
        new = set(targets.get(stack.pop(), ())) - reached
        reached |= new
        stack += new
    assert set(targets) <= reached, set(targets) - reached
    assert all(place in reached or (place.table, None) in reached for place in analysis.affected_columns)
    assert all((table, None) in reached for table in analysis.broken)
