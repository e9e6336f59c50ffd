"""The canonical form of a query: a set of rows, and columns that are terms over it.

Rows are the product of some members, cut down by some predicates. Both are sets, so neither the order of inner
joins nor the place of a filter leaves a trace. A member is a table, or something that a filter cannot move
through freely: a grouping, a union, a limit, the optional side of a join.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.form.terms import REST, Term, pick, unordered
from downwind.sql.results import Place


class SourceSpan(Struct, eq=False):
    """The piece of SQL that a term came from, and the pieces that it builds on. Only explanations use it."""

    node: exp.Expr | str
    term: Term
    uses: Sequence[SourceSpan] = ()


class Attribute(Struct, frozen=True):
    """A column of a relation. `key` is its name as the dialect compares names.

    With the key REST it stands for the unlisted columns of `origin`, none of which is called as in `without`.
    `loose` says that the name was declared outside SQL, where its letter case means little.
    `provisional` says that it may have another name, or others beside it: it came through stars from a list that may
    be out of date, or the warehouse names it. It `may_be_absent` if its table may be another of the same name.
    `table` is the name that qualifies it in a FROM clause; a `qualified_only` one was merged by USING.
    `is_range_variable` marks the alias of an UNNEST in BigQuery, which hides any column of its name.
    """

    key: str
    name: str
    term: Term
    note: SourceSpan | None = None
    table: tuple[str, ...] = ()
    qualified_only: bool = False
    loose: bool = False
    provisional: bool = False
    may_be_absent: bool = False
    is_range_variable: bool = False
    origin: str = ""
    without: frozenset[str] = frozenset()

    @property
    def is_star(self) -> bool:
        return self.key == REST

    @property
    def content(self) -> Term:
        """Its term, and for a star, what is left out."""
        return Term("without", (self.term,), repr(sorted(self.without))) if self.is_star else self.term

    def handed_on(self) -> Attribute:
        """As it is outside the FROM clause that it came from."""
        return altered(self, table=(), qualified_only=False, is_range_variable=False)

    def picked(self, key: str) -> Attribute:
        return altered(self, key=key, name=key, term=pick(self.term, key), without=frozenset())


class Rows(Struct, frozen=True, dict=True):
    """With no members and no predicates, exactly one row."""

    members: frozenset[Term] = frozenset()
    predicates: frozenset[Term] = frozenset()

    @classmethod
    def of(cls, member: Term) -> Rows:
        return cls(frozenset({member}))

    @classmethod
    def from_term(cls, term: Term) -> Rows:
        return cls(*(frozenset(part.args) for part in term.args))

    @cached_property
    def term(self) -> Term:
        return Term("rows", (unordered(self.members), unordered(self.predicates)))

    @property
    def is_single(self) -> bool:
        return not self.members and not self.predicates


class Relation(Struct, frozen=True, dict=True):
    """`order` is that of an ORDER BY, which matters only to what comes after it. `notes` explain the rows."""

    rows: Rows
    columns: tuple[Attribute, ...]
    notes: tuple[SourceSpan, ...] = ()
    order: Term | None = None

    @cached_property
    def stars(self) -> list[Attribute]:
        return [column for column in self.columns if column.is_star]

    @cached_property
    def reads(self) -> frozenset[Place]:
        return self.rows.term.reads.union(*(column.term.reads for column in self.columns))

    @cached_property
    def column_terms(self) -> set[Term]:
        return {column.term for column in self.columns}

    @cached_property
    def qualifiers(self) -> set[tuple[str, ...]]:
        return {column.table for column in self.columns}

    @cached_property
    def _by_folded_key(self) -> dict[str, list[Attribute]]:
        index: dict[str, list[Attribute]] = {}
        for column in self.columns:
            index.setdefault(column.key.lower(), []).append(column)
        return index

    def named(self, key: str) -> list[Attribute]:
        """The listed columns of exactly this name, or else the declared ones that differ from it only in case."""
        alike = self._by_folded_key.get(key.lower(), ())
        return [column for column in alike if column.key == key] or [column for column in alike if column.loose]

    def with_columns(self, columns: Iterable[Attribute]) -> Relation:
        return Relation(self.rows, tuple(columns), self.notes, self.order)

    def mapped(self, change: Callable[[Term], Term]) -> tuple[Attribute, ...]:
        return tuple(altered(column, term=change(column.term)) for column in self.columns)

    def unexplained(self) -> Relation:
        """Without the notes, which keep whole syntax trees in memory."""
        return Relation(self.rows, tuple(altered(column, note=None) for column in self.columns), order=self.order)

    def noted(self, note: SourceSpan) -> Relation:
        # Nested, so that a long chain of CTEs does not copy ever longer lists.
        return altered(self, notes=(SourceSpan("", note.term, (*self.notes, note)),))


def explained_by(columns: Iterable[Attribute], notes: Sequence[SourceSpan]) -> tuple[Attribute, ...]:
    """For columns whose values depend on clauses that have no say in the rows of the result."""

    def extended(note: SourceSpan | None, term: Term) -> SourceSpan:
        return SourceSpan(note.node, note.term, (*note.uses, *notes)) if note else SourceSpan("", term, notes)

    return tuple(altered(column, note=extended(column.note, column.term)) for column in columns)
