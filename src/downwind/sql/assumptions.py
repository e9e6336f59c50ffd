"""What a query assumes of the tables that it reads: that joins match, and that the values which it names occur.

It is read off the canonical form, so aliases, CTEs and subqueries make no difference. Names are in lower case.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from downwind.sql.bind.expressions import bind
from downwind.sql.bind.forms import SchemaView, declared, scanned
from downwind.sql.bind.queries import canonical
from downwind.sql.bind.scope import Scope
from downwind.sql.form.relations import Relation, Rows
from downwind.sql.form.rows.uniqueness import is_unique, no_keys
from downwind.sql.form.terms import REST, Term, pick, walk
from downwind.sql.parse.dialects import language
from downwind.sql.revision import Column

#: Functions that change how a text is spelled, and not what it stands for.
RESPELLINGS: Mapping[str, type[exp.Func]] = {"lower": exp.Lower, "upper": exp.Upper, "trim": exp.Trim}


class Origin(NamedTuple):
    """A column of a table that is read, and the RESPELLINGS that it goes through, innermost first."""

    table: str
    column: str
    respellings: tuple[str, ...] = ()


class Join(NamedTuple):
    """Rows of the left table look for those of the right with equal keys. Unless it `is_outer`, either may be left.

    `whole` has the tables whose rows are joined as they are, with no grouping and no further condition.
    """

    left: tuple[Origin, ...]
    right: tuple[Origin, ...]
    is_outer: bool
    whole: frozenset[str]


class NamedValue(NamedTuple):
    """A value that a column is compared with. `outputs` depend on the answer; with none, only the rows do."""

    origin: Origin
    value: str | int
    outputs: frozenset[str]


@dataclass(frozen=True)
class Assumptions:
    """`key` has the outputs on which the result is proven unique, if there are any."""

    joins: tuple[Join, ...] = ()
    values: tuple[NamedValue, ...] = ()
    key: tuple[str, ...] = ()
    outputs: Mapping[str, Term] = field(default_factory=dict)

    def origin(self, output: str) -> Origin | None:
        """The column of which an output is a copy."""
        name = output.lower()
        if name in self.outputs:
            return _origin(self.outputs[name])
        return _origin(pick(self.outputs[REST], name)) if REST in self.outputs else None


def bound(
    query: exp.Expr,
    dialect: str,
    columns_of: Callable[[str], Collection[str]],
    expression: Callable[[exp.Expr, Scope], Term] = bind,
) -> Relation:
    """`columns_of` gives the columns that a table is known to have, which may not be all. Raises UnreadableSqlError."""
    rules = language(dialect)

    def table(name: str) -> Relation:
        return scanned(name, declared(name, [Column(each) for each in columns_of(name)], False, rules))

    tables = SchemaView(lambda parts: ".".join(parts).lower(), table, no_keys)
    return canonical(query, rules, tables, set(), expression=expression).relation


def assumptions(query: exp.Expr, dialect: str, columns_of: Callable[[str], Collection[str]]) -> Assumptions:
    """The arguments are those of `bound`."""
    relation = bound(query, dialect, columns_of)
    outputs = {column.key.lower(): column.term for column in relation.columns}
    if len(relation.stars) > 1:  # an unlisted column may come from any of them
        del outputs[REST]
    terms = list(walk([relation.rows.term, *outputs.values()]))
    tested = {term.args[0] for term in terms if term.op == "exists"}  # these may well be meant to find nothing
    joins = {
        join for term in terms if term.op == "rows" and term not in tested for join in _joins(Rows.from_term(term))
    }
    return Assumptions(
        tuple(sorted(joins, key=lambda join: join[:3])), _named_values(terms, outputs), _key(relation), outputs
    )


def _origin(term: Term) -> Origin | None:
    respellings: tuple[str, ...] = ()
    while term.op != "column":
        if term.op in RESPELLINGS and len(term.args) == 1:
            respellings = (term.op, *respellings)
        elif term.op not in ("field", "outer", "copy"):
            return None
        term = term.args[-1]
    return Origin(term.args[0].label, term.label.lower(), respellings)


def _joins(rows: Rows) -> Iterator[Join]:
    """One for each pair of tables that these rows' conditions equate."""
    equated: dict[tuple[str, str, bool], dict[Term, tuple[Origin, Origin]]] = {}
    for test in (predicate for predicate in rows.predicates if predicate.op == "eq"):
        sides = [(not _is_outer(side), origin) for side in test.args if (origin := _origin(side))]
        if len(sides) == 2:
            (is_inner, left), (_, right) = sorted(sides)
            if left.table != right.table:
                equated.setdefault((left.table, right.table, not is_inner), {})[test] = left, right
    scans = {member.label for member in rows.members if member.op == "scan"}
    for (_, _, is_outer), tests in equated.items():
        further = rows.predicates.difference(*equated.values()).union(_other_ties(rows, tests, is_outer))
        whole = scans - {place.table for predicate in further for place in predicate.reads}
        lefts, rights = zip(*sorted(tests.values()), strict=True)
        yield Join(lefts, rights, is_outer, frozenset(whole))


def _other_ties(rows: Rows, tests: Collection[Term], is_outer: bool) -> Collection[Term]:
    """The optional side of a join may be tied to several tables, and then no one tie picks its rows."""
    return rows.predicates.difference(tests) if is_outer else ()


def _is_outer(term: Term) -> bool:
    return term.op == "outer" or (term.op in RESPELLINGS and _is_outer(term.args[0]))


def _named_values(terms: list[Term], outputs: Mapping[str, Term]) -> tuple[NamedValue, ...]:
    named = {term: found for term in terms if (found := _compared(term))}
    if not named:
        return ()
    deciding: dict[tuple[Origin, str | int], set[str]] = {found: set() for found in named.values()}
    for name, output in outputs.items():
        for term in walk([output], lambda part: part.op != "rows"):
            if term in named:
                deciding[named[term]].add(name)
    return tuple(NamedValue(*found, frozenset(deciding[found])) for found in sorted(deciding, key=str))


def _compared(term: Term) -> tuple[Origin, str | int] | None:
    if term.op not in ("eq", "neq"):
        return None
    for side, constant in (term.args, term.args[::-1]):
        is_whole_number = constant.op == "number" and constant.label.isdecimal()
        if (is_whole_number or (constant.op == "string" and constant.label)) and (origin := _origin(side)):
            return origin, int(constant.label) if is_whole_number else constant.label
    return None


def _key(relation: Relation) -> tuple[str, ...]:
    kept = {column.key.lower(): column.term for column in relation.columns if not column.is_star}
    if not is_unique(relation.rows, kept.values()):
        return ()
    for name in reversed(list(kept)):
        if is_unique(relation.rows, (term for other, term in kept.items() if other != name)):
            del kept[name]
    return tuple(kept)
