"""What a name means at some point in a query."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct, field
from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.scalars.algebra import from_outside
from downwind.sql.form.terms import Term, anything_in, unordered
from downwind.sql.parse.dialects import DialectRules

NO_TABLES = Relation(Rows(), ())


class Tables(Protocol):
    """The world outside one query. `second_pass` asks for the laws that only a second comparison can use.

    In that comparison, both sides share `spellings`, so that they spell equal conditionals alike.
    """

    second_pass: bool
    spellings: dict[Term, Term]

    def scan(self, parts: tuple[str, ...]) -> Relation: ...

    def is_unique(self, table: str, keys: frozenset[str]) -> bool: ...


class Fault(NamedTuple):
    """A reason that the warehouse would refuse a query, and the column that it is about."""

    reason: str
    key: str = ""
    is_certain: bool = True


class Binding(Struct):
    """What is gathered while one query is turned into a relation.

    `evidence` holds the unlisted columns that tables turn out to have, since the query names them. With more of
    it, a name that was `guessed` may be placed for certain. So may a union's columns, once its stars are known.
    """

    language: DialectRules
    tables: Tables
    query: Callable[[exp.Expr, Context], Relation]
    expression: Callable[[exp.Expr, Scope], Term]
    evidence: set[tuple[str, str]]
    has_settings: bool = False
    guessed: bool = False
    faults: list[Fault] = field(default_factory=list)
    mentioned: list[Term] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    volatile_calls: Counter[str] = field(default_factory=Counter)


class Cte(NamedTuple):
    relation: Relation
    faults: Sequence[Fault] = ()


class Context(NamedTuple):
    """Where a query stands. When only the existence of its rows matters, their repetition does not."""

    binding: Binding
    ctes: Mapping[str, Cte]
    outer: Scope | None = None
    existence_only: bool = False

    @property
    def sees_columns(self) -> bool:
        """Whether a name here may mean a column of an enclosing query."""
        return self.outer is not None and (bool(self.outer.relation.columns) or self.outer.context.sees_columns)


class Scope(Struct):
    """The names in reach of the expressions of one clause.

    `prefers` says what wins when an alias of the select list has the name of an input column.
    `used` gathers the notes of the columns that were read, and `generators` the calls that multiply rows.
    `in_macro` is set among the arguments of an opaque macro, where a name need not be a column.
    """

    context: Context
    relation: Relation = NO_TABLES
    aliases: Mapping[str, Attribute] = field(default_factory=dict)
    prefers: Literal["column", "alias", "either"] = "column"
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    parameters: dict[str, Term] = field(default_factory=dict)
    used: list[SourceSpan] = field(default_factory=list)
    generators: list[Term] = field(default_factory=list)
    is_correlated: bool = False
    in_macro: bool = False

    @property
    def language(self) -> DialectRules:
        return self.context.binding.language

    def bind(self, node: exp.Expr) -> Term:
        return self.context.binding.expression(node, self)

    def bind_all(self, nodes: Sequence[exp.Expr] | None) -> list[Term]:
        return [self.bind(node) for node in nodes or ()]

    def inside(self, *, existence_only: bool = False) -> Context:
        """The context of a subquery."""
        return Context(self.context.binding, self.context.ctes, self, existence_only)

    def fault(self, reason: str, key: str = "") -> None:
        self.context.binding.faults.append(Fault(reason, key))

    def lacks(self, reason: str, key: str) -> None:
        """A column is not there, as far as is known."""
        is_certain = not any(column.provisional for column in self.in_reach())
        self.context.binding.faults.append(Fault(reason, key, is_certain))

    def in_reach(self) -> list[Attribute]:
        """The columns of this query, and then those of the enclosing ones."""
        return [*self.relation.columns, *(self.context.outer.in_reach() if self.context.outer else ())]

    def note(self, node: exp.Expr | str, term: Term) -> SourceSpan:
        """Account for the columns read since the last note."""
        note = SourceSpan(node, term, tuple(self.used))
        self.used.clear()
        return note

    def columns_of(self, table: tuple[str, ...]) -> list[Attribute]:
        return [column for column in self.relation.columns if _is_name_of(table, column.table)]

    def has_table(self, table: tuple[str, ...]) -> bool:
        qualifiers = self.relation.qualifiers
        if (table and table in qualifiers) or any(_is_name_of(table, qualifier) for qualifier in qualifiers):
            return True
        return self.context.outer is not None and self.context.outer.has_table(table)

    def find(self, key: str, table: tuple[str, ...] = (), *, guess: bool = True) -> Attribute | None:
        """The column that a name means, here or in an enclosing query. `guess` lets it be an unlisted one."""
        found = self._find_here(key, table, guess)
        if found is None and not (table and self.columns_of(table)):
            found = self._find_outside(key, table, guess)
        if found:
            self.context.binding.mentioned.append(found.term)
            if found.note:
                self.used.append(found.note)
        return found

    def unresolved(self, name: str) -> Term:
        """A name that means nothing that we know of may mean anything that the query reads."""
        tables = {place.table for place in self.relation.rows.term.reads}
        return Term("unknown", (unordered(map(anything_in, tables)),), name)

    def _find_here(self, key: str, table: tuple[str, ...], guess: bool) -> Attribute | None:
        alias = None if table else self.aliases.get(key)
        if alias and self.prefers == "alias":
            return alias
        named = self.relation.named(key)
        hiding = [] if table else [column for column in named if column.is_range_variable]
        listed = hiding or [column for column in named if _is_visible(column, table)]
        if table and len(listed) > 1:
            listed = [column for column in listed if not column.is_range_variable] or listed
        # Some warehouses let a subquery hand on one value twice under one name.
        if len(listed) > 1 and not alias and not self.in_macro and len({(c.table, c.term) for c in listed}) > 1:
            is_certain = sum(not column.may_be_absent for column in listed) > 1
            self.context.binding.faults.append(
                Fault(f"the column name `{listed[0].name}` is ambiguous", key, is_certain)
            )
        if listed:
            self.context.binding.listed.add(key)
            if alias and len(listed) > 1:
                return alias
            return one_of([*listed, alias] if alias and self.prefers == "either" else listed)
        stars = [star for star in self.relation.stars if _is_visible(star, table) and key not in star.without]
        return self._find_unlisted(key, stars, alias, bool(table)) if stars and guess else alias

    def _find_unlisted(self, key: str, stars: list[Attribute], alias: Attribute | None, qualified: bool) -> Attribute:
        binding = self.context.binding
        if proven := [star for star in stars if (star.origin, key) in binding.evidence]:
            return one_of([star.picked(key) for star in proven])
        outside = None if qualified or alias else self._find_outside(key, (), guess=False)
        if len(stars) == 1 and not alias and not outside and not self.in_macro:
            binding.evidence.add((stars[0].origin, key))
        else:
            binding.guessed = True
        return alias or one_of([star.picked(key) for star in stars] + ([outside] if outside else []))

    def _find_outside(self, key: str, table: tuple[str, ...], guess: bool) -> Attribute | None:
        outer = self.context.outer
        found = outer.find(key, table, guess=guess) if outer else None
        if outer is None or found is None:
            return None
        outer.is_correlated = True
        return altered(found, term=from_outside(found.term))


def _is_name_of(table: tuple[str, ...], qualifier: tuple[str, ...]) -> bool:
    if len(table) == 1:  # as nearly all are
        return qualifier[-1:] == table
    shared = min(len(table), len(qualifier))
    return shared > 0 and qualifier[-shared:] == table[-shared:] and (len(table) == shared or shared > 1)


def _is_visible(column: Attribute, table: tuple[str, ...]) -> bool:
    return _is_name_of(table, column.table) if table else not column.qualified_only


def one_of(candidates: Sequence[Attribute]) -> Attribute:
    terms = unordered(candidate.term for candidate in candidates) if len(candidates) > 1 else None
    if terms is None or len(terms.args) == 1:
        return candidates[0]
    return altered(candidates[0], term=Term("either", (terms,)))
