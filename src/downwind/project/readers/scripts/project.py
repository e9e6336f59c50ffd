"""One revision of the SQL scripts of a repository."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from downwind.project.nodes import (
    IN_SIBLING,
    FileRole,
    Node,
    Project,
    RelationName,
    submodule_gap,
)
from downwind.project.readers.scripts import exports
from downwind.project.readers.scripts.history import History
from downwind.project.readers.scripts.pipeline import Pipeline
from downwind.project.readers.scripts.revisions import Scripts
from downwind.project.readers.scripts.statements import Statement, known_parts, spelled
from downwind.project.readers.scripts.steps import ScriptStep
from downwind.project.readers.scripts.writes import not_understood
from downwind.project.templates.unknown import WORD
from downwind.report import Gap
from downwind.repository.files import Files
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.parse.tables import tables_in
from downwind.sql.revision import Table
from downwind.support import dotted_names

# A statement with none of these words reads no table, whatever else of it is not understood.
_READING = (
    *("from", "join", "using", "like", "clone", "as", "update", "references", "rename", "exchange", "swap"),
    *("stream", "copy"),
)
_OF_EXISTING = ("alter", "delete", "drop", "insert", "merge", "truncate", "update")  # which need the table to be there


class ScriptProject(Project):
    """An ALTER or a DROP in the other revision shows what a table from elsewhere had before.

    A script that is not understood counts as a table under its path, so that a change which reaches it is a gap.
    """

    kind = "SQL files"

    def __init__(
        self, name: str, platform: str | None, scripts: Scripts, files: Files, roles: Mapping[str, FileRole]
    ) -> None:
        self.name, self.platform, self.dialect = name, platform, scripts.dialect
        self._scripts, self._files, self._roles = scripts, files, roles
        self._at = list(scripts.revisions).index(files)
        self._is_head = self._at > 0
        self._tables: dict[str, Table | None] = {}
        self._nodes: dict[str, Node | None] = {}

    @cached_property
    def _own(self) -> Pipeline:
        return self._scripts.pipelines[self._at]

    @cached_property
    def _other(self) -> Pipeline:
        return self._scripts.pipelines[self._at - 1]

    def names(self) -> Collection[str]:
        return sorted(filter(self._exists, self._own.steps.keys() | self._other.steps.keys()))

    def called(self, identifier: str) -> Collection[str]:
        if not self._scripts.may_name(identifier):
            return []
        if "/" in identifier:
            files = (
                name for name in self._by_identifier if "/" in name and dotted_names.is_same_path(name, identifier)
            )
            return list(filter(self._exists, files))
        return list(filter(self._exists, self._by_identifier.get(identifier, [])))

    def role_of(self, path: str) -> FileRole | None:
        return self._roles.get(path)

    def blind_spots(self) -> Iterable[Gap]:
        return map(submodule_gap, self._files.submodules_in(""))

    def loaders(self, name: str) -> Iterable[Gap]:
        """What may load the file of this name, if a script exports one."""
        if "/" not in name:
            return ()
        exporter = self.node(name) or next(iter(self._other.statements(name)), None)
        return exports.loaders(name, exporter.path, self._files) if exporter else ()

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            table = self._folded(name) if self._scripts.may_name(name.rpartition(".")[2]) else None
            self._tables[name] = table and self._linked(table)
        return self._tables[name]

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        if "/" in parts[-1]:
            return next(iter(self.called(parts[-1].lower())), None)
        matches = self._matches(parts) if self._scripts.may_name(parts[-1].lower()) or WORD.search(parts[-1]) else []
        return matches[0] if len(matches) == 1 else None

    def readers(self, name: str) -> Collection[str]:
        return [] if IN_SIBLING in name else sorted(set(self.mentioning(name.rpartition(".")[2])) - {name})

    def mentioning(self, identifier: str) -> Collection[str]:
        return self._by_word.get(identifier, ()) if self._scripts.may_name(identifier) else ()

    def node(self, name: str) -> Node | None:
        if name not in self._nodes:
            self._nodes[name] = self._node(name)
        return self._nodes[name]

    def source_text(self, name: str) -> str | None:
        return self._own.text(node.path) if (node := self.node(name)) else None

    def _node(self, name: str) -> Node | None:
        if not (self._scripts.may_name(name.rpartition(".")[2]) and self._exists(name)):
            return None
        statement = self._defining(name)
        relation = RelationName.of(name)
        places = {"database": relation.database, "schema": relation.schema}
        guessed = frozenset(part for part, value in places.items() if value and "{" in value)
        materialized = "view" if statement.is_view else "table"
        return Node(
            name,
            "model",
            statement.path,
            replace(relation, guessed=guessed),
            materialized=materialized,
            is_named_by_file=statement.verb == "select",
        )

    def _exists(self, name: str) -> bool:
        own, others = self._own.statements(name), self._other.statements(name)
        if any(statement.path in self._own.unreadable for statement in others):
            return True  # a script that cannot be read has not stopped writing its tables
        if not own:  # unless the other revision builds it, it is a table from elsewhere that was always there
            return bool(others) and all(s.verb in _OF_EXISTING and s.name == name for s in others)
        last = own[-1]
        if last.name == name and self._own.moved_to(last):
            return False
        if last.verb != "drop" or any(s.verb == "create" and s.path == last.path for s in own):
            return True
        # A script that tears everything down has not run, or there would be nothing to review. A new one will.
        earlier = {step.essence for step in self._other.steps.get(name, []) if step.statement.verb == "drop"}
        return not self._is_head or self._own.steps[name][-1].essence in earlier

    def _folded(self, name: str) -> Table | None:
        for path in (name, *(statement.path for statement in self._other.statements(name))):
            if error := self._own.unreadable.get(path):
                return Table(name, problem=error.message, problem_hint=error.hint or "")
        if strange := self._own.strange.get(name):
            error = not_understood(min(strange, key=lambda step: step.statement.role == "header").statement)
            return Table(name, problem=error.message, problem_hint=error.hint or "")
        if not self._exists(name):
            return None
        history = History(self._own.steps.get(name, []), self._other.statements(name), self.dialect)
        return history.table(name, is_head=self._is_head)

    def _linked(self, table: Table) -> Table:
        """A name that fits two tables may be either, and SQL that does not parse may read whatever it mentions."""
        if not table.problem:
            with suppress(UnreadableSqlError):
                named = {parts: self._matches(parts) for q in table.queries for parts in tables_in(q.sql, self.dialect)}
                outside = {
                    dotted_names.parts(parts): known_parts(parts, self._own.spellings)
                    for parts in named
                    if not named[parts]
                }
                reads = frozenset(name for names in named.values() for name in names)
                # Whoever asks for `orders` may mean the `raw.orders` that `orders.sql` reads, and not that query.
                is_ambiguous = "." not in table.name and any(parts[-1].lower() == table.name for parts in named)
                is_ambiguous &= all(each.verb == "select" for each in self._own.statements(table.name))
                return replace(
                    table,
                    reads=reads - {table.name},
                    written_out=outside,
                    may_have_more=is_ambiguous or table.may_have_more,
                )
        words = self._words(table.name)
        reads = frozenset(name for word in words for name in self._by_identifier.get(word, []))
        names = {(word,) for word in words} if table.name in self._own.steps else self._names_in(table.name)
        return replace(table, reads=reads - {table.name}, written_out={parts: parts for parts in sorted(names)})

    def _names_in(self, path: str) -> set[tuple[str, ...]]:
        """Each with the schema that is spelled for it, which tells it from another project's table."""
        words, text = self._words(path), re.sub(r'["`]', "", self._own.text(path).lower())
        names = (tuple(name.split(".")) for name in re.findall(r"\w+(?:\.\w+)*", text))
        found = {parts for parts in names if parts[-1] in words}
        return found | {(word,) for word in words - {parts[-1] for parts in found}}

    def _matches(self, parts: tuple[str, ...]) -> list[str]:
        written = spelled(".".join(parts).lower(), self._own.spellings)
        candidates = self._by_identifier.get(written.rpartition(".")[2], [])
        if written in candidates:
            return [written]
        return [name for name in candidates if dotted_names.may_mean(written, name)]

    def _words(self, name: str) -> set[str]:
        if name in self._own.unreadable:
            return set(re.findall(r"\w+", self._own.text(name).lower()))
        if strange := self._own.strange.get(name):
            used = (each for step in strange for each in (step.statement, *step.needed) if each.role != "header")
            return set(re.findall(r"\w+", " ".join({word for statement in used for word in statement.words})))
        steps = self._own.steps.get(name, [])
        words = {word for step in steps for each in _with_context(step) for word in each.names}
        return set() if words.isdisjoint(_READING) else words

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
        return path in self._scripts.strange_edits

    def _defining(self, name: str) -> Statement:
        """Of the statements that write it, one that was edited, for that is where a finding should point."""
        own, others = self._own.statements(name), self._other.statements(name)
        unchanged = {statement.bare() for statement in others}
        return min(own or others, key=lambda statement: (statement.bare() in unchanged, statement.verb == "drop"))


def _with_context(step: ScriptStep) -> list[Statement]:
    return [each for statement in (step.statement, *step.context) for each in (statement, *statement.guards)]
