"""UNION ALL, and what moves in and out of its branches."""

from collections.abc import Sequence

from msgspec.structs import replace as altered

from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.equalities import equated
from downwind.sql.form.rows.operators import MOST_MEMBERS, where
from downwind.sql.form.scalars.algebra import apply, carry
from downwind.sql.form.terms import ATOMS, ONE, Term, by_digest, field, is_function_of, walk

_DEEPEST = 32


def union_all(branches: Sequence[Relation], *, by_values: bool = False) -> Relation:
    """The columns must be lined up already. Names come from the first branch.

    Branches over the same rows keep their order unless sorted `by_values`, when an edit to one column moves all.
    """
    parts = [part for branch in branches for part in branches_of(branch)]
    parts.sort(key=lambda part: (part[0].digest, *(map(by_digest, part[1]) if by_values else ())))
    member = Term("union", (rows for rows, _ in parts))

    def merged(position: int, first: Attribute) -> Attribute:
        values = [terms[position] for _, terms in parts]
        types = {value.type for value in values}
        term = field(member, Term("branches", values, type=types.pop() if len(types) == 1 else None))
        notes = [note for branch in branches if (note := branch.columns[position].note)]
        return altered(first, term=term, note=SourceSpan(notes[0].node if notes else "", term, notes))

    columns = tuple(merged(position, first) for position, first in enumerate(branches[0].columns))
    notes = SourceSpan("", member, [note for branch in branches for note in branch.notes])
    return Relation(Rows.of(member), columns, (notes,))


def branches_of(relation: Relation) -> list[tuple[Term, list[Term]]]:
    """The rows and values of each branch: several, if this is itself a plain union."""
    terms = [column.term for column in relation.columns]
    member = next(iter(relation.rows.members), ONE)
    is_plain = member.op == "union" and relation.rows == Rows.of(member) and len(member.args) < MOST_MEMBERS
    if not is_plain or not all(t.op == "field" and t.args[0] == member and t.args[1].op == "branches" for t in terms):
        return [(relation.rows.term, terms)]
    return [(rows, [term.args[1].args[n] for term in terms]) for n, rows in enumerate(member.args)]


def distributed(relation: Relation) -> Relation | None:
    """The filters and calculations over a union, done in each of its branches, if that is shown to be the same."""
    union = next(iter(relation.rows.members), ONE)
    if union.op != "union" or len(relation.rows.members) > 1 or relation.stars or relation.order:
        return None
    calculations = [column.term for column in relation.columns if not _is_column_of(union, column.term)]
    if not all(_is_alike_in_branches(term, union) for term in (*calculations, *relation.rows.predicates)):
        return None
    condition = apply("and", list(relation.rows.predicates))

    def branch(position: int, rows: Term) -> Relation:
        def inside(term: Term) -> Term:
            return carry(term, lambda atom: atom.args[1].args[position])

        return equated(Relation(where(Rows.from_term(rows), inside(condition)), relation.mapped(inside)))

    return union_all([branch(*each) for each in enumerate(union.args)], by_values=True)


def _is_column_of(union: Term, term: Term) -> bool:
    return term.op == "field" and term.args[0] == union and term.args[1].op == "branches"


def _is_alike_in_branches(term: Term, union: Term) -> bool:
    """A union converts its branches to one type, which only a test for NULL cannot tell."""
    if term.depth > _DEEPEST or not is_function_of(term, lambda part: _is_column_of(union, part)):
        return False
    parts = walk([term], lambda part: part.op not in ATOMS and not (part.op == "is_null" and part.args[0].op in ATOMS))
    return all(part.type for part in parts if _is_column_of(union, part))
