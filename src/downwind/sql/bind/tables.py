"""The columns and keys of a revision's tables, each worked out only when something asks."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from msgspec.structs import replace as altered

from downwind.sql.bind.forms import Evidence, SchemaView, counterpart, declared, form_of, scanned, unknown_table
from downwind.sql.bind.queries import Form
from downwind.sql.form.relations import Relation
from downwind.sql.form.rows.uniqueness import TableKeys, is_unique, no_keys
from downwind.sql.parse.dialects import language
from downwind.sql.parse.parser import UnreadableSqlError, parser_for
from downwind.sql.revision import Table

# How many tables up a proof of uniqueness may go.
FURTHEST_KEY = 16

# Whether a table is unique on some columns, for each time that it was asked.
KeyAnswers = dict[tuple[str, frozenset[str]], bool]


class BoundTables:
    def __init__(self, table: Callable[[str], Table | None], resolve: Callable[[tuple[str, ...]], str | None]) -> None:
        self.table = table
        self.reading = SchemaView(resolve, self.relation, no_keys)
        self.reading_with_keys = SchemaView(resolve, self.relation, self.is_unique)
        self.relations: dict[str, Relation] = {}
        self.more_keys: dict[str, list[frozenset[str]]] = {}
        self._definitions: dict[str, Relation | None] = {}
        self._untyped: dict[str, Relation | None] = {}
        self.answers: KeyAnswers = {}
        self._depth = 0

    def form(self, table: Table, evidence: Evidence, reading: SchemaView | None = None) -> Form:
        return form_of(table, parser_for(table.dialect), reading or self.reading, evidence)

    def can_read(self, table: Table) -> bool:
        try:
            self.form(table, set())
        except UnreadableSqlError:
            return False
        return True

    def relation(self, name: str) -> Relation:
        """A table as its readers see it. A parent is read only if a `*` takes columns from it."""
        pending = [name]
        waiting: dict[str, set[str]] = {}  # by table, the parents behind its stars
        while pending:
            top = pending.pop()
            if top not in self.relations:
                relation, parents = self._columns(top, waiting.get(top, ()))
                if top not in waiting and parents:
                    waiting[top] = parents
                    pending += [top, *sorted(parents - waiting.keys())]
                else:
                    self.relations[top] = relation
        return self.relations[name]

    def _columns(self, name: str, starred: Collection[str]) -> tuple[Relation, set[str]]:
        table, parents = self.table(name), set()
        if table is None:
            return unknown_table(name), set()

        def known(parent: str) -> Relation:
            parents.add(parent)
            return self.relations[parent] if parent in starred and parent in self.relations else unknown_table(parent)

        try:
            form = self.form(table, set(), SchemaView(self.reading.resolve, known, no_keys))
        except UnreadableSqlError:
            return scanned(name, declared(name, table.columns, False, language(table.dialect))), set()
        behind = {place.table for star in form.relation.stars for place in star.term.reads}
        is_unsure = table.may_have_more and bool(table.queries) and not table.columns
        columns = list(form.relation.columns)
        if is_unsure:
            columns = [altered(each, provisional=True, may_be_absent=True) for each in columns]
        return scanned(name, columns), parents & behind

    def declared_keys(self, table: Table | None) -> list[frozenset[str]]:
        return [frozenset(map(language(table.dialect).key, key)) for key in table.unique_keys if key] if table else []

    def is_unique(self, name: str, keys: frozenset[str]) -> bool:
        if (name, keys) not in self.answers:
            if self._depth >= FURTHEST_KEY:
                return False
            self._depth += 1
            try:
                self.answers[name, keys] = self._prove_unique(name, keys)
            finally:
                self._depth -= 1
        return self.answers[name, keys]

    def definition(self, name: str) -> Relation | None:
        """A table in terms of its parents; None if it has no SQL that can be read."""
        if name not in self._definitions:
            self._definitions[name] = None
            if (table := self.table(name)) and table.queries:
                with suppress(UnreadableSqlError):
                    self._definitions[name] = self.form(table, set()).relation.unexplained()
        return self._definitions[name]

    def untyped_definition(self, name: str) -> Relation | None:
        """Its `definition`, for which the parents stay unread unless a name may mean one of several columns."""
        if name not in self._untyped:
            self._untyped[name] = None
            if (table := self.table(name)) and table.queries:
                with suppress(UnreadableSqlError):
                    form = self.form(table, set(), SchemaView(self.reading.resolve, unknown_table, no_keys))
                    is_quoted = any(key and key != key.lower() for _, key in form.relation.reads)
                    is_unsure = form.guessed or form.relation.stars[1:] or is_quoted
                    self._untyped[name] = self.definition(name) if is_unsure else form.relation.unexplained()
        return self._untyped[name]

    def _prove_unique(self, name: str, keys: frozenset[str]) -> bool:
        table = self.table(name)
        if any(key <= keys for key in (*self.declared_keys(table), *self.more_keys.get(name, ()))):
            return True
        definition = self.definition(name)
        return definition is not None and is_unique_on(definition, keys, self.is_unique)


def is_unique_on(relation: Relation, keys: Iterable[str], table_keys: TableKeys) -> bool:
    columns = [counterpart(key, relation) for key in keys]
    return is_unique(relation.rows, [column.term for column in columns if column], table_keys)
