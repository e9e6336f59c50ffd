"""One revision of a folder of SQL scripts."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from downwind.config.review import ReviewSettings
from downwind.errors import ProjectError
from downwind.project.files import Files, Folder, UnreadableError, stem, suffix
from downwind.project.nodes import Exposure, Metric, Node, Relation, Revisions
from downwind.project.scripts import alters
from downwind.project.scripts.airflow import expand
from downwind.project.scripts.statements import Statement, spelled, statements_of
from downwind.project.scripts.tables import Folding
from downwind.project.scripts.writes import not_understood, tables_in
from downwind.project.warehouses import chosen_dialect, guess_dialect, guess_note, platform_of
from downwind.report import Gap
from downwind.sql.revision import Table
from downwind.support.progress import progress

_SUFFIXES = ("sql", "hql", "ddl")
# Scripts that undo a migration, and code that is someone else's.
_SKIPPED = re.compile(r"[._/]down\.sql$|(?:^|/)U\d[\d._]*__|(?:^|/)(?:node_modules|site-packages)/")
Step = tuple[Statement, Sequence[Statement]]


class ScriptProject:
    """`other` is the other revision. An ALTER or a DROP there shows what a table from elsewhere had before."""

    exposures: Sequence[Exposure] = ()
    metrics: Sequence[Metric] = ()

    def __init__(self, files: Files, name: str, settings: ReviewSettings, dialect: str) -> None:
        self.name, self.dialect, self.files = name, dialect, files
        self.platform = platform_of(settings.dialect) if settings.dialect else None
        self.other, self.is_head = self, False
        self.unreadable: dict[str, UnreadableError] = {}
        self.scripts: dict[str, list[Statement]] = {}
        self.strange: dict[str, list[Statement]] = {}
        self.steps: dict[str, list[Step]] = {}
        self._tables: dict[str, Table] = {}
        self._spellings: dict[str, str] = {}
        paths = _paths(files)
        with progress("Reading SQL", len(paths)) as advance:
            for path in paths:
                self._read(path, settings)
                advance(1)

    def _read(self, path: str, settings: ReviewSettings) -> None:
        try:
            scripts = expand(self.files.text(path) or "", settings.vars, self.dialect)
        except UnreadableError as error:
            self.unreadable[self.files.shown(path)] = error
            return
        known = self.scripts[path] = []
        for script in scripts:
            self._spellings |= script.spellings
            statements = _with_bare_query(list(statements_of(script, self.files.shown(path), self.dialect)), path)
            temporary = {statement.name for statement in statements if statement.is_temporary}
            seen = {statement.bare() for statement in known}
            for at, statement in enumerate(statements):
                if statement.target and statement.name not in temporary and not (seen and statement.bare() in seen):
                    self._add((statement, statements[:at]))
            known += statements
        self.strange[path] = [statement for statement in known if not statement.target and not statement.is_harmless]

    def _add(self, step: Step) -> None:
        statement = step[0]
        self.steps.setdefault(statement.name, []).append(step)
        if new_name := self._moved_to(statement):
            self.steps[new_name] = self.steps[statement.name][:-1] or [step]

    def _moved_to(self, statement: Statement) -> str | None:
        if statement.verb == "alter" and "rename" in statement.words:
            with suppress(UnreadableError):
                for change in alters.alterations(statement, self.dialect):
                    if change.action == "move" and change.to:
                        return change.to if "." in change.to else ".".join([*statement.name.split(".")[:-1], change.to])
        return None

    def names(self) -> Collection[str]:
        return sorted(name for name in self.steps.keys() | self.other.steps.keys() if self._exists(name))

    def _statements(self, name: str) -> list[Statement]:
        return [statement for statement, _ in self.steps.get(name, [])]

    def _exists(self, name: str) -> bool:
        own, others = self._statements(name), self.other._statements(name)
        if self._problem(name):
            return True
        if not own:  # unless the other revision builds it, it is a table from elsewhere that was always there
            return bool(others) and all(s.verb in ("alter", "drop") and s.name == name for s in others)
        last = own[-1]
        if self._moved_to(last) and last.name == name:
            return False
        # A script that tears everything down has not run, or there would be nothing to review. A new one will.
        is_new = self.is_head and last.bare() not in {statement.bare() for statement in others}
        return not (last.verb == "drop" and is_new and not any(s.path == last.path for s in own if s.verb == "create"))

    def _problem(self, name: str) -> str | None:
        """A script that cannot be read has not stopped writing its tables."""
        errors = (self.unreadable.get(statement.path) for statement in self.other._statements(name))
        return next((error.message for error in errors if error), None)

    def table(self, name: str) -> Table | None:
        if problem := self._problem(name):
            return Table(name, problem=problem)
        if name not in self._tables and self._exists(name):
            folding = Folding(name, self.dialect, self._existing_columns(name))
            table = folding.table(self.steps.get(name, []))
            self._tables[name] = replace(table, reads=self._reads(table) - {name})
        return self._tables.get(name)

    def _reads(self, table: Table) -> frozenset[str]:
        try:
            names = [name for query in table.queries for name in tables_in(query.sql, self.dialect)]
        except UnreadableError as error:
            table = replace(table, problem=error.message)
        if table.problem:  # it may read whatever its scripts mention
            words = {
                word for statement, before in self.steps[table.name] for s in (statement, *before) for word in s.names
            }
            return frozenset(name for word in words for name in self._by_identifier.get(word, []))
        return frozenset(filter(None, map(self.resolve, names)))

    def _existing_columns(self, name: str) -> set[str]:
        existing = set()
        for project in (self, self.other):
            added: set[str | None] = set()
            for statement in project._statements(name):
                with suppress(UnreadableError):
                    for change in alters.alterations(statement, self.dialect) if statement.verb == "alter" else ():
                        if change.action not in ("add", "move") and change.column not in added:
                            existing.add(change.column)
                        added.add(change.to if change.action == "rename" else change.column)
        return existing

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        """A name may leave out the database or schema, but `raw.orders` is never a plain `orders`."""
        written = spelled(".".join(parts).lower(), self._spellings)
        candidates = self._by_identifier.get(written.rpartition(".")[2], [])
        if written in candidates:
            return written
        matches = [n for n in candidates if n.endswith(f".{written}") or ("." in n and written.endswith(f".{n}"))]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _by_identifier(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in sorted(self.steps.keys() | self.other.steps.keys()):
            index.setdefault(name.rpartition(".")[2], []).append(name)
        return index

    def readers(self, name: str) -> Collection[str]:
        return sorted(
            reader for reader in self._by_word.get(name.rpartition(".")[2], set()) - {name} if self._exists(reader)
        )

    @cached_property
    def _by_word(self) -> dict[str, set[str]]:
        index: dict[str, set[str]] = {}
        for statements in self.scripts.values():
            written = {statement.name for statement in statements} & self.steps.keys()
            for word in {word for statement in statements for word in statement.names}:
                index.setdefault(word, set()).update(written)
        return index

    def node(self, name: str) -> Node | None:
        if not self._exists(name):
            return None
        statement = self._defining(name)
        schema, database, *_ = [*reversed(name.split(".")[:-1]), None, None]
        guessed = frozenset(
            part for part, value in (("database", database), ("schema", schema)) if value and "{" in value
        )
        materialized = "view" if "view" in statement.words[: statement.name_at.start] else "table"
        relation = Relation(database, schema, name.rpartition(".")[2], guessed)
        return Node(name, "model", statement.path, relation, materialized=materialized)

    def _defining(self, name: str) -> Statement:
        """Of the scripts that write it, the one that was edited, for that is where a finding should point."""
        own, others = self._statements(name), self.other._statements(name)
        unchanged = {statement.bare() for statement in others}
        return min(own or others, key=lambda statement: (statement.bare() in unchanged, statement.verb == "drop"))

    def source_text(self, name: str) -> str | None:
        return (
            self.files.legible(self._defining(name).path.removeprefix(f"{self.files.prefix}/"))
            if self._exists(name)
            else None
        )


def _paths(files: Files) -> list[str]:
    """In the order that migrations run in, where 9 comes before 10."""
    paths = [path for path in files.under("") if suffix(path) in _SUFFIXES and not _SKIPPED.search(path)]
    files.preload(paths)
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path))


def _with_bare_query(statements: list[Statement], path: str) -> list[Statement]:
    """A file whose only result is a query fills the table of its name, as operators that take a destination do."""
    queries = [statement for statement in statements if statement.verb == "select"]
    if not queries or any(statement.target and not statement.is_temporary for statement in statements):
        return statements
    return [replace(s, target=(stem(path).lower(),)) if s is queries[-1] else s for s in statements]


def open_scripts(disk: Folder, settings: ReviewSettings) -> ScriptProject:
    return ScriptProject(disk, disk.path.name, settings, _dialect([disk], disk, settings))


def compare_scripts(before: Files, after: Files, disk: Folder, settings: ReviewSettings) -> Revisions:
    dialect = _dialect([after, before], disk, settings)
    base, head = (ScriptProject(files, disk.path.name, settings, dialect) for files in (before, after))
    base.other, head.other, head.is_head = head, base, True
    changed = [path for path in sorted({*_paths(before), *_paths(after)}) if not before.same(path, after, path)]
    shown = {files.shown(path) for path in changed for files in (before, after)}
    edited = {name for p in (base, head) for name, steps in p.steps.items() if any(s.path in shown for s, _ in steps)}
    edited = {name for name in edited if base.table(name) != head.table(name)}
    notes = () if settings.dialect else (guess_note(dialect),)
    return Revisions(base, head, frozenset(edited), tuple(_unread(base, head, changed)), notes)


def _dialect(revisions: list[Files], disk: Folder, settings: ReviewSettings) -> str:
    texts = [files.legible(path) for files in revisions for path in _paths(files)]
    if not texts:
        raise ProjectError(f"{disk.path} holds no dbt_project.yml and no SQL files.", "Give the project's folder.")
    return chosen_dialect(settings.dialect) if settings.dialect else guess_dialect(texts)


def _unread(base: ScriptProject, head: ScriptProject, changed: list[str]) -> Iterator[Gap]:
    for path in changed:
        errors = [project.unreadable.get(project.files.shown(path)) for project in (head, base)]
        for project in (head, base):
            untouched = {statement.bare() for other in changed for statement in project.other.strange.get(other, [])}
            errors += [not_understood(s) for s in project.strange.get(path, []) if s.bare() not in untouched]
        if error := next(filter(None, errors), None):
            yield Gap(head.files.shown(path), error.message, error.hint)
