"""One revision of a folder of SQL scripts."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from downwind.project.files import UnreadableError
from downwind.project.nodes import DataTest, Exposure, FileRole, Metric, Node, RelationName, submodule_gap
from downwind.project.scripts import alters
from downwind.project.scripts.pipeline import Pipeline
from downwind.project.scripts.statements import Statement, spelled
from downwind.project.scripts.tables import Folding
from downwind.project.scripts.writes import not_understood, tables_in
from downwind.report import Gap
from downwind.sql.revision import Table
from downwind.support.dotted_names import ends_with


class ScriptProject:
    """`other` is the other revision. An ALTER or a DROP there shows what a table from elsewhere had before.

    A script that is not understood counts as a table under its path, so that a change which reaches it is a gap.
    """

    is_dbt = False
    exposures: Sequence[Exposure] = ()
    metrics: Sequence[Metric] = ()

    def __init__(self, name: str, platform: str | None, own: Pipeline, other: Pipeline, is_head: bool = False) -> None:
        self.name, self.platform, self.dialect = name, platform, own.dialect
        self._own, self._other, self._is_head = own, other, is_head
        self._tables: dict[str, Table | None] = {}
        self._nodes: dict[str, Node | None] = {}

    def names(self) -> Collection[str]:
        return sorted(filter(self._exists, self._own.steps.keys() | self._other.steps.keys()))

    def called(self, identifier: str) -> Collection[str]:
        return list(filter(self._exists, self._by_identifier.get(identifier, [])))

    def role_of(self, path: str) -> FileRole | None:
        return self._own.roles.get(path)

    def blind_spots(self) -> Iterable[Gap]:
        return map(submodule_gap, self._own.files.submodules_in(""))

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterable[DataTest]:
        return ()

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            table = self._folded(name)
            self._tables[name] = table and replace(table, reads=self._reads(table) - {name})
        return self._tables[name]

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        matches = self._matches(parts)
        return matches[0] if len(matches) == 1 else None

    def readers(self, name: str) -> Collection[str]:
        return sorted(self._by_word.get(name.rpartition(".")[2], set()) - {name})

    def node(self, name: str) -> Node | None:
        if name not in self._nodes:
            self._nodes[name] = self._node(name)
        return self._nodes[name]

    def source_text(self, name: str) -> str | None:
        return self._own.text(node.path) if (node := self.node(name)) else None

    def _node(self, name: str) -> Node | None:
        if not self._exists(name):
            return None
        statement = self._defining(name)
        identifier, schema, database, *_ = [*reversed(name.split(".")), "", ""]
        guessed = frozenset(part for part, value in (("database", database), ("schema", schema)) if "{" in value)
        materialized = "view" if "view" in statement.words[: statement.name_at.start] else "table"
        relation = RelationName(database or None, schema or None, identifier, guessed)
        return Node(name, "model", statement.path, relation, materialized=materialized)

    def _exists(self, name: str) -> bool:
        own, others = self._own.statements(name), self._other.statements(name)
        if any(statement.path in self._own.unreadable for statement in others):
            return True  # a script that cannot be read has not stopped writing its tables
        if not own:  # unless the other revision builds it, it is a table from elsewhere that was always there
            return bool(others) and all(s.verb in ("alter", "drop") and s.name == name for s in others)
        last = own[-1]
        if last.name == name and self._own.moved_to(last):
            return False
        if last.verb != "drop" or any(s.verb == "create" and s.path == last.path for s in own):
            return True
        # A script that tears everything down has not run, or there would be nothing to review. A new one will.
        return not self._is_head or last.bare() in {statement.bare() for statement in others}

    def _folded(self, name: str) -> Table | None:
        for path in (name, *(statement.path for statement in self._other.statements(name))):
            if error := self._own.unreadable.get(path):
                return Table(name, problem=error.message)
        if strange := self._own.strange.get(name):
            return Table(name, problem=not_understood(strange[0]).message)
        if not self._exists(name):
            return None
        existing = {column for side in (self._own, self._other) for column in self._altered(side.statements(name))}
        return Folding(name, self.dialect, existing).table(self._own.steps.get(name, []))

    def _altered(self, statements: Iterable[Statement]) -> set[str]:
        """The columns that these drop, rename or retype without having added them."""
        altered: set[str] = set()
        added: set[str | None] = set()
        for statement in statements:
            with suppress(UnreadableError):
                for change in alters.alterations(statement, self.dialect) if statement.verb == "alter" else ():
                    if change.action not in ("add", "move") and change.column not in added:
                        altered.add(change.column)
                    added.add(change.to if change.action == "rename" else change.column)
        return altered

    def _reads(self, table: Table) -> frozenset[str]:
        """A name that fits two tables may be either, and SQL that does not parse may read whatever it mentions."""
        if not table.problem:
            with suppress(UnreadableError):
                named = [parts for query in table.queries for parts in tables_in(query.sql, self.dialect)]
                return frozenset(name for parts in named for name in self._matches(parts))
        return frozenset(name for word in self._words(table.name) for name in self._by_identifier.get(word, []))

    def _matches(self, parts: tuple[str, ...]) -> list[str]:
        """A name may leave out the database or schema, but `raw.orders` is never a plain `orders`."""
        written = spelled(".".join(parts).lower(), self._own.spellings)
        candidates = self._by_identifier.get(written.rpartition(".")[2], [])
        if written in candidates:
            return [written]
        return [n for n in candidates if ends_with(n, written) or ("." in n and ends_with(written, n))]

    def _words(self, name: str) -> set[str]:
        if name in self._own.unreadable:
            return set(re.findall(r"\w+", self._own.text(name).lower()))
        if strange := self._own.strange.get(name):
            return set(re.findall(r"\w+", " ".join({word for statement in strange for word in statement.words})))
        steps = self._own.steps.get(name, [])
        return {word for step in steps for statement in (step.statement, *step.context) for word in statement.names}

    @cached_property
    def _by_identifier(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in sorted(self._own.steps.keys() | self._other.steps.keys()):
            index.setdefault(name.rpartition(".")[2], []).append(name)
        return index

    @cached_property
    def _by_word(self) -> dict[str, set[str]]:
        index: dict[str, set[str]] = {}
        unread = (*self._own.unreadable, *self._own.strange)
        for name in (*self.names(), *(path for path in unread if not self._is_gap_already(path))):
            for word in self._words(name):
                index.setdefault(word, set()).add(name)
        return index

    def _is_gap_already(self, path: str) -> bool:
        """The part that cannot be read is itself a change."""
        if path in self._own.unreadable:
            return self._own.text(path) != self._other.text(path)
        strange = self._own.strange[path]
        if strange == self._other.strange.get(path):
            return False
        return any(statement.bare() not in self._other.strange_texts for statement in strange)

    def _defining(self, name: str) -> Statement:
        """Of the statements that write it, one that was edited, for that is where a finding should point."""
        own, others = self._own.statements(name), self._other.statements(name)
        unchanged = {statement.bare() for statement in others}
        return min(own or others, key=lambda statement: (statement.bare() in unchanged, statement.verb == "drop"))
