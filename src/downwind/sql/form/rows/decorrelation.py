"""Subqueries and outer joins, as the plain joins that give the same rows."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace as altered

from downwind.sql.form.relations import Attribute, Relation, Rows
from downwind.sql.form.rows.operators import apart_from, attach, group
from downwind.sql.form.rows.uniqueness import no_keys
from downwind.sql.form.scalars.algebra import STRICT, apply, conjuncts, never_null_under, rewritten
from downwind.sql.form.terms import ATOMS, CORRELATED, VARIES, Term, by_digest, walk

# Over no rows, these are NULL.
_NULL_WHEN_EMPTY = ("sum", "min", "max", "avg")


def as_joins(relation: Relation) -> Relation:
    """EXISTS is a join to the distinct keys, and an optional side that a filter needs is not optional."""
    for predicate in sorted(relation.rows.predicates, key=by_digest):
        if predicate.op == "exists" and (grouped := _by_join_keys(Rows.from_term(predicate.args[0]))):
            rest = Rows(relation.rows.members, relation.rows.predicates - {predicate})
            relation = _joined(altered(relation, rows=rest), Relation(grouped[0], ()))[0] or relation
    needed = {value for predicate in relation.rows.predicates for value in never_null_under(predicate)}
    for member in sorted({value.args[0] for value in needed if value.op == "field"}, key=by_digest):
        if member.op == "optional":
            relation = _made_inner(relation, member) or relation
    return relation


def as_lookup(value: Term) -> Term | None:
    """A correlated total, as a column of the totals by key that are left-joined."""
    parts = list(walk([value], lambda part: part.op in STRICT))
    totals = [part for part in parts if part.op not in STRICT and part.holds]
    if not totals or not all(map(_is_null_when_empty, totals)) or len({total.args[0] for total in totals}) > 1:
        return None
    grouped = _by_join_keys(Rows.from_term(totals[0].args[0].args[0]))
    if grouped is None:
        return None
    rows, lift = grouped
    column = Attribute("", "", rewritten(value, {total: lift(total.args[1]) for total in totals}.get))
    return attach(Rows(), Relation(rows, (column,)), optional=True, table_keys=no_keys).columns[0].term


def _is_null_when_empty(term: Term) -> bool:
    if term.op != "field" or term.args[0].op != "total" or term.args[1].op != "aggregate":
        return False
    return term.args[1].args[0].op in _NULL_WHEN_EMPTY and not _looks_outside([term.args[1]])


def _by_join_keys(rows: Rows) -> tuple[Rows, Callable[[Term], Term]] | None:
    """The rows of a subquery, grouped by what it equates with values from outside, if that is all its use of them."""
    ties = [predicate for predicate in rows.predicates if predicate.holds & CORRELATED]
    pairs = [sorted(tie.args, key=lambda side: side.holds) for tie in ties if tie.op == "eq"]
    inner = Rows(rows.members, rows.predicates - set(ties))
    if (
        not pairs
        or len(pairs) < len(ties)
        or any((key.holds, other.holds) != (VARIES, CORRELATED) for key, other in pairs)
    ):
        return None
    # Two keys that differ may both equal one value of another type.
    if any(key.type and other.type and key.type != other.type for key, other in pairs):
        return None
    if _looks_outside([inner.term, *(key for key, _ in pairs)]):
        return None
    groups, lift = group(inner, [key for key, _ in pairs])
    return Rows(groups.members, groups.predicates | {apply("eq", (lift(key), other)) for key, other in pairs}), lift


def _looks_outside(terms: Iterable[Term]) -> bool:
    """Whether any of them reads a value of the query around it, however deep in a subquery or join of its own."""
    pending, seen = [(term, 0) for term in terms], set()
    while pending:
        term, level = pending.pop()
        if (term, level) in seen:
            continue
        seen.add((term, level))
        if term.op == "outer" and not level:
            return True
        step = -1 if term.op == "outer" else term.op in ("exists", "optional", "lateral", "subquery")
        pending += [(arg, level + step) for arg in term.args]
    return False


def _made_inner(relation: Relation, member: Term) -> Relation | None:
    terms = [*relation.rows.predicates, *(column.term for column in relation.columns)]
    fields = [
        part for part in walk(terms, lambda part: part.op not in ATOMS) if part.op == "field" and part.args[0] == member
    ]
    side = Relation(Rows.from_term(member.args[0]), tuple(Attribute("", "", each.args[1]) for each in fields))
    joined, values = _joined(
        altered(relation, rows=Rows(relation.rows.members - {member}, relation.rows.predicates)), side
    )
    if joined is None:
        return None
    change = dict(zip(fields, values, strict=True)).get
    predicates = frozenset(part for each in joined.rows.predicates for part in conjuncts(rewritten(each, change)))
    result = altered(
        joined,
        rows=Rows(joined.rows.members, predicates),
        columns=relation.mapped(lambda term: rewritten(term, change)),
    )
    # A window, or a later join, may still speak of it.
    return None if member in walk([result.rows.term, *(column.term for column in result.columns)]) else result


def _joined(left: Relation, side: Relation) -> tuple[Relation | None, list[Term]]:
    """The left with the rows of a side that saw it from within, and the values of that side's columns."""
    side = apart_from(left.rows, side)
    terms = [*side.rows.predicates, *(column.term for column in side.columns)]
    atoms = [part for part in walk(terms, lambda part: part.op not in ATOMS and part.op != "outer") if part.op in ATOMS]
    if _looks_outside([*side.rows.members, *atoms]):
        return None, []

    def inward(term: Term) -> Term:
        return rewritten(term, lambda part: part.args[0] if part.op == "outer" else None)

    predicates = left.rows.predicates | {part for each in side.rows.predicates for part in conjuncts(inward(each))}
    rows = Rows(left.rows.members | side.rows.members, predicates)
    return altered(left, rows=rows), [inward(column.term) for column in side.columns]
