"""Groupings that only drop repeated rows, and that a later one makes idle."""

from msgspec.structs import replace as altered

from downwind.sql.form.relations import Attribute, Relation, Rows
from downwind.sql.form.rows.operators import apart_from, where
from downwind.sql.form.rows.unions import branches_of, union_all
from downwind.sql.form.scalars.algebra import apply, rewritten
from downwind.sql.form.terms import ATOMS, Term, by_digest, walk


def with_repeats(relation: Relation) -> Relation:
    """A relation with the same set of rows, in which no grouping is there just to make them distinct."""
    for member in sorted(relation.rows.members, key=by_digest):
        if member.op == "group":
            relation = _ungrouped(relation, member) or relation
    branches = branches_of(relation)
    if len(branches) == 1 or relation.stars:
        return relation
    opened = [
        with_repeats(
            Relation(
                Rows.from_term(rows), tuple(altered(c, term=t) for c, t in zip(relation.columns, terms, strict=True))
            )
        )
        for rows, terms in branches
    ]
    return altered(union_all(opened, by_values=True), notes=relation.notes)


def _ungrouped(relation: Relation, member: Term) -> Relation | None:
    inner, keys = Rows.from_term(member.args[0]), member.args[1].args
    terms = [*relation.rows.predicates, *(column.term for column in relation.columns)]
    atoms = [part for part in walk(terms, lambda part: part.op not in ATOMS) if part.op in ATOMS]
    fields = [atom for atom in atoms if atom.op == "field" and atom.args[0] == member]
    others = relation.rows.members - {member}
    if any(each.args[1] not in keys for each in fields) or member in walk([*others, *(set(atoms) - set(fields))]):
        return None
    side = apart_from(Rows(others), Relation(inner, tuple(Attribute("", "", each.args[1]) for each in fields)))
    change = dict(zip(fields, (column.term for column in side.columns), strict=True)).get
    rows = Rows(others | side.rows.members, side.rows.predicates)
    rows = where(rows, apply("and", [rewritten(each, change) for each in relation.rows.predicates]))
    return altered(relation, rows=rows, columns=relation.mapped(lambda term: rewritten(term, change)))
