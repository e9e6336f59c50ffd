"""The two revisions side by side. The head is the base, except where a change has been found to reach."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from msgspec import Struct, field

from downwind.report import Gap
from downwind.sql.bind.forms import Evidence, SchemaView
from downwind.sql.bind.queries import Form
from downwind.sql.bind.tables import FURTHEST_KEY, BoundTables, KeyAnswers, is_unique_on
from downwind.sql.form.relations import Relation
from downwind.sql.form.rows.uniqueness import no_keys
from downwind.sql.form.terms import ANY
from downwind.sql.results import Edit, Effect, Failure, Layout, Place
from downwind.sql.revision import Column, Revision, Table


class Outcome(Struct):
    """What became of a table, as far as its readers care. Columns go by their keys in the base.

    `affected` are the columns that are gone or differ. Of those, `changed` have other values or none, `widened`
    only a wider type, and the rest only another name. `added` has the edit that each new column goes back to.
    `is_reshaped` says that a reader's SQL may mean something else over it. For proofs of uniqueness, `keys` are the
    declared ones that still hold, and `head_keys` gives each column's key in the head, if that can be read.
    """

    relation: Relation
    rows: bool = False
    affected: dict[str, Place] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    widened: set[str] = field(default_factory=set)
    added: dict[str, Place] = field(default_factory=dict)
    failure: Failure | None = None
    is_deleted: bool = False
    keys: list[frozenset[str]] = field(default_factory=list)
    head_keys: dict[str, str] | None = None
    is_reshaped: bool = True
    layout: Layout | None = None

    @property
    def gone(self) -> list[Place]:
        return [place for key, place in self.affected.items() if self.is_deleted or not self.relation.named(key)]

    def harm(self, name: str) -> list[Place]:
        """The places that stand for all that is affected. A deleted table is the sum of its dropped columns."""
        is_whole = self.rows and not (self.is_deleted and not self.relation.stars)
        return [Place(name, None)] if is_whole else list(self.affected.values())


class TableComparison(Struct):
    """With no outcome, the change stops here."""

    outcome: Outcome | None = None
    edits: list[Edit] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


class WorkerResult(NamedTuple):
    """What judging a table leaves behind for its readers, in a form that can pass between processes."""

    tables: tuple[Table | None, Table | None]
    is_source_of_one_side: bool
    base_relation: Relation | None
    more_keys: list[frozenset[str]]
    answers: tuple[KeyAnswers, KeyAnswers]


class RevisionPair:
    def __init__(self, base: Revision, head: Revision, edited: Collection[str]) -> None:
        self.outcomes: dict[str, Outcome] = {}
        # By table: the edited tables, and the changed columns, that its rows differ through.
        self.row_origins: dict[str, set[Place]] = {}
        self._revisions = base, head
        self._tables: dict[str, tuple[Table | None, Table | None]] = {}
        self._sources_of_one_side: set[str] = set()
        self._unique_depth = self._proofs_given_up = 0
        self.base = BoundTables(lambda name: self.tables(name)[0], self._resolve_in_base)
        self.head = SchemaView(self._resolve_in_head, self._head_relation, no_keys)
        self.head_with_keys = SchemaView(self._resolve_in_head, self._head_relation, self._is_unique_in_head)
        self._head_definitions: dict[str, Relation] = {}
        self._head_answers: KeyAnswers = {}
        self._answers_shared = 0, 0
        self.edited = set(edited)

    def tables(self, name: str) -> tuple[Table | None, Table | None]:
        """A table in the base and in the head. One that is not edited is rendered once."""
        if name not in self._tables:
            base, head = self._revisions
            after = head.table(name)
            before = base.table(name) if name in self.edited else after
            if (before is None or after is None) and (only := before or after) and only.is_source:
                # Declaring a source, or ceasing to, does nothing to the table.
                self._sources_of_one_side.add(name)
                before = after = before or after
            self._tables[name] = _reconciled(before, after) if before and after else (before, after)
        return self._tables[name]

    def narrow(self, name: str, before: Table, after: Table) -> None:
        """From now on, a table is only those of its forms that can be read."""
        self._tables[name] = before, after

    def differs(self, name: str) -> bool:
        before, after = self.tables(name)
        if before is None or after is None:
            return before is not after
        return name in self.edited and (bool(after.problem) or _essence(before) != _essence(after))

    def settle(self, name: str, outcome: Outcome, effects: Iterable[Effect]) -> None:
        whole = Place(name, None)
        sources = (effect.source for effect in effects if effect.target == whole)
        behind = ({each} if each.column else self.row_origins.get(each.table, {each}) for each in sources)
        origins = set[Place]().union(*behind)
        self.row_origins[name] = origins | {whole} if self.differs(name) or not origins else origins
        self.outcomes[name] = outcome

    def learned(self, name: str) -> WorkerResult:
        relation, keys = self.base.relations.get(name), self.base.more_keys.get(name, [])
        return WorkerResult(self.tables(name), name in self._sources_of_one_side, relation, keys, self._new_answers())

    def _new_answers(self) -> tuple[KeyAnswers, KeyAnswers]:
        """Without them, each level's workers would bind all the ancestors again."""
        both, shared = (self.base.answers, self._head_answers), self._answers_shared
        self._answers_shared = len(self.base.answers), len(self._head_answers)
        base, head = (dict(islice(answers.items(), start, None)) for answers, start in zip(both, shared, strict=True))
        return base, head

    def learn(self, name: str, learned: WorkerResult) -> None:
        self._tables[name] = learned.tables
        self.base.more_keys[name] = learned.more_keys
        self.base.answers |= learned.answers[0]
        self._head_answers |= learned.answers[1]
        self._answers_shared = len(self.base.answers), len(self._head_answers)
        if learned.is_source_of_one_side:
            self._sources_of_one_side.add(name)
        if learned.base_relation:
            self.base.relations[name] = learned.base_relation

    def forget_head_answers(self) -> None:
        """For when a table is judged after one of its readers, as in a cycle."""
        self._head_answers.clear()

    def sources(self, reads: Iterable[Place], *, renames: bool = False) -> set[Place]:
        """The affected places behind what a term reads. A renamed column still holds the same values."""
        found: set[Place] = set()
        for table, key in reads:
            if outcome := self.outcomes.get(table):
                if outcome.rows or key == ANY:
                    found.update(outcome.harm(table))
                elif key is not None and key in (outcome.affected if renames else outcome.changed):
                    found.add(outcome.affected[key])
        return found

    def widened(self, relation: Relation) -> set[Place]:
        """What a relation reads that has only been given a wider type."""
        tables = {place.table for place in relation.reads}
        return {Place(name, key) for name in tables if name in self.outcomes for key in self.outcomes[name].widened}

    def places(self, reads: Iterable[Place]) -> set[Place]:
        """Affected columns by their names, not their keys."""
        return {self.outcomes[table].affected[key] for table, key in reads if key}

    def layout_causes(self, reads: Iterable[Place]) -> set[Place]:
        """The edits behind those of these columns that came, went or changed upstream."""
        known = [(self.outcomes[table], key) for table, key in reads if key and table in self.outcomes]
        return {place for outcome, key in known if (place := outcome.added.get(key) or outcome.affected.get(key))}

    def _resolve_in_base(self, parts: tuple[str, ...]) -> str | None:
        base, head = self._revisions
        if name := base.resolve(parts):
            return name
        name = head.resolve(parts)
        return name if name in self._sources_of_one_side else None

    def _resolve_in_head(self, parts: tuple[str, ...]) -> str | None:
        base, head = self._revisions
        name = head.resolve(parts)
        return (base.resolve(parts) or name) if name is None or name in self._sources_of_one_side else name

    def _head_relation(self, name: str) -> Relation:
        return self.outcomes[name].relation if name in self.outcomes else self.base.relation(name)

    def _is_unique_in_head(self, name: str, keys: frozenset[str]) -> bool:
        outcome = self.outcomes.get(name)
        if outcome is None:
            return self.base.is_unique(name, keys)
        if (name, keys) not in self._head_answers:
            given_up = self._proofs_given_up
            answer = self._prove_unique_in_head(name, keys, outcome)
            if not answer and self._proofs_given_up > given_up:  # it may yet be proved for a nearer reader
                return False
            self._head_answers[name, keys] = answer
        return self._head_answers[name, keys]

    def _prove_unique_in_head(self, name: str, keys: frozenset[str], outcome: Outcome) -> bool:
        if any(key <= keys for key in outcome.keys):
            return True
        if not outcome.rows and self.tables(name)[0] and self.base.is_unique(name, keys - outcome.changed):
            return True
        after = self.tables(name)[1]
        if after is None or outcome.head_keys is None:
            return False
        if self._unique_depth >= FURTHEST_KEY:
            self._proofs_given_up += 1
            return False
        if name not in self._head_definitions:
            self._head_definitions[name] = self._head_definition(after)
        in_head = [outcome.head_keys.get(key, key) for key in keys]
        self._unique_depth += 1
        try:
            return is_unique_on(self._head_definitions[name], in_head, self._is_unique_in_head)
        finally:
            self._unique_depth -= 1

    def _head_definition(self, table: Table) -> Relation:
        if self.binds_alike(table) and (definition := self.base.definition(table.name)):
            return definition
        return self.base.form(table, set(), self.head).relation.unexplained()

    def binds_alike(self, table: Table) -> bool:
        """Whether its SQL, and the columns of its parents, are the same in both revisions."""
        return not self.differs(table.name) and not any(map(self.is_reshaped, table.reads - {table.name}))

    def is_reshaped(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name].is_reshaped


class HeadTables(BoundTables):
    """The head's tables by its own names, once the change has been followed. What is alike is bound only once."""

    def __init__(self, sides: RevisionPair) -> None:
        super().__init__(lambda name: sides.tables(name)[1], sides.head.resolve)
        self._sides = sides

    def form(self, table: Table, evidence: Evidence, reading: SchemaView | None = None) -> Form:
        return self._sides.base.form(table, evidence, reading or self.reading)

    def relation(self, name: str) -> Relation:
        return super().relation(name) if self._sides.is_reshaped(name) else self._sides.base.relation(name)

    def definition(self, name: str) -> Relation | None:
        is_alike = (table := self.table(name)) and self._sides.binds_alike(table)
        return self._sides.base.definition(name) if is_alike else super().definition(name)


def _essence(table: Table) -> Table:
    queries = tuple(replace(query, source_lines=(), has_settings=False) for query in table.queries)
    return replace(table, queries=queries, unique_keys=())


def _reconciled(before: Table, after: Table) -> tuple[Table, Table]:
    """Where a list of columns is only documentation, both sides get all that either knows."""
    if before is after or (before.complete and after.complete):
        return before, after
    if any(not query.variant for query in (*before.queries, *after.queries)):
        # The side with a query has its own columns, which a list from the other would only blur.
        return _undeclared(before), _undeclared(after)
    if before.complete or after.complete:
        known: tuple[Column, ...] = before.columns if before.complete else after.columns
    else:
        known = tuple({column.name.lower(): column for column in (*before.columns, *after.columns)}.values())
    complete = before.complete or after.complete
    more = before.may_have_more or after.may_have_more
    before, after = (replace(each, columns=known, complete=complete, may_have_more=more) for each in (before, after))
    return before, after


def _undeclared(table: Table) -> Table:
    """A contract that comes or goes keeps its columns, for those whose values it rounds."""
    return (
        replace(table, columns=table.columns if table.has_contract else (), complete=False) if table.queries else table
    )
