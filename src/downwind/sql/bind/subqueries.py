"""Queries inside expressions, as terms."""

from sqlglot import exp

from downwind.sql.bind.scope import Scope
from downwind.sql.form.relations import Relation
from downwind.sql.form.rows.decorrelation import as_lookup
from downwind.sql.form.rows.operators import where
from downwind.sql.form.scalars.algebra import BOOLEAN, apply, from_outside
from downwind.sql.form.scalars.structs import row_of
from downwind.sql.form.terms import Term, anything_in, sequence


def in_query(value: Term, relation: Relation) -> Term:
    """Holds the test itself, and the EXISTS that is true in the same rows, though never NULL."""
    values = value.args if value.op == "tuple" else (value,)
    if len(values) != len(relation.columns) or relation.stars:
        return Term("member_of", (value, Term("subquery", (relation.rows.term, row_of(relation.columns)))))
    pairs = zip(values, relation.columns, strict=True)
    matches = apply("and", [apply("eq", (from_outside(one), column.term)) for one, column in pairs])
    options = Term("subquery", (relation.rows.term, *(column.term for column in relation.columns)))
    exists = Term("exists", (where(relation.rows, matches).term,), type=BOOLEAN)
    return Term("in_query", (sequence((value, options)), exists), type=BOOLEAN)


def bind_subquery(node: exp.Expr, scope: Scope, *, existence_only: bool = False) -> Relation:
    relation = scope.context.binding.query(node, scope.inside(existence_only=existence_only))
    scope.used.extend((*relation.notes, *(column.note for column in relation.columns if column.note)))
    return relation


def scalar_subquery(node: exp.Expr, scope: Scope) -> Term:
    scope.is_correlated, was_correlated = False, scope.is_correlated
    relation = bind_subquery(node, scope)
    is_one_value = len(relation.columns) == 1 and node.unnest().args.get("kind") != "STRUCT"
    is_constant = relation.rows.is_single and is_one_value and not scope.is_correlated
    scope.is_correlated |= was_correlated
    if scope.in_macro:
        return _macro_table(relation)
    if is_constant:
        return relation.columns[0].term
    is_total = relation.rows.is_single and is_one_value and scope.context.binding.tables.second_pass
    if is_total and (lookup := as_lookup(relation.columns[0].term)):
        return lookup
    order = [relation.order] if relation.order else []
    values = relation.columns[0].content if is_one_value else row_of(relation.columns)
    return Term("subquery", (relation.rows.term, values, *order))


def _macro_table(relation: Relation) -> Term:
    """A table handed to a macro. Any of its columns may matter, but that it gains one is taken to be harmless."""
    members = list(relation.rows.members)
    is_plain = len(members) == 1 and members[0].op == "scan" and not relation.rows.predicates
    if is_plain and all(column.term.op == "column" and column.term.label == column.key for column in relation.columns):
        return anything_in(members[0].label)
    return Term("subquery", (relation.rows.term, row_of(relation.columns)))
