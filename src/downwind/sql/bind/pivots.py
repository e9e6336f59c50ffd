"""PIVOT and UNPIVOT."""

from itertools import product

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.projection import project, unlisted
from downwind.sql.bind.scope import Scope
from downwind.sql.form.relations import Attribute, Relation, Rows, SourceSpan
from downwind.sql.form.rows.operators import group
from downwind.sql.form.scalars.algebra import apply
from downwind.sql.form.terms import Term, field, sequence, string


def reshape(node: exp.Pivot, scope: Scope) -> Relation:
    relation = _unpivot(node, scope) if node.args.get("unpivot") else _pivot(node, scope)
    return relation.noted(SourceSpan(node, relation.rows.term))


def _others(scope: Scope, consumed: set[str]) -> list[Attribute]:
    return [
        altered(column, without=column.without | consumed) if column.is_star else column
        for column in scope.relation.columns
        if column.key not in consumed
    ]


def _pivot(node: exp.Pivot, scope: Scope) -> Relation:
    """A grouping by every column that it does not name, with an aggregate for each value."""
    is_statement = node.this is not None
    calls = node.args.get("using") or [] if is_statement else node.expressions
    fields = node.expressions if is_statement else node.args.get("fields") or []
    subjects = [each.this if isinstance(each, exp.In) else each for each in fields]
    named = {scope.language.key_of(name) for each in (*calls, *subjects) for name in each.find_all(exp.Column)}
    grouping = node.args.get("group")
    keys = project(grouping.expressions, scope) if grouping else _others(scope, named)
    rows, lift = group(scope.relation.rows, [key.content for key in keys])
    default = node.args.get("default_on_null")
    totals = [sequence(scope.bind_all([call, default] if default else [call])) for call in calls]
    options = product(*([scope.bind(option.unalias()) for option in each.expressions] for each in fields))
    cells = (sequence((total, *scope.bind_all(subjects), *values)) for values in options for total in totals)
    names = node.args.get("columns") or []
    is_dynamic = any(each.find(exp.PivotAny, exp.Select) for each in fields)
    columns = [altered(key, term=lift(key.term)) for key in keys]
    if is_dynamic or not names:
        everything = lift(Term("aggregate", (*totals, *scope.bind_all(fields))))
        return Relation(rows, (*columns, unlisted(everything, scope.note(node, everything))), scope.relation.notes)
    terms = [lift(Term("aggregate", (cell,))) for _, cell in zip(names, cells, strict=False)]
    uses = scope.note(node, rows.term).uses
    columns += [
        Attribute(
            scope.language.key_of(name), name.name, term, SourceSpan(node, term, uses), loose=True, provisional=True
        )
        for name, term in zip(names, terms, strict=False)
    ]
    return Relation(rows, tuple(columns), scope.relation.notes)


def _unpivot(node: exp.Pivot, scope: Scope) -> Relation:
    """Each row, once for each listed column that is not NULL in it."""
    label_name, value_names, listed = _unpivot_parts(node)
    labels: list[str] = []
    groups: list[list[Attribute]] = []
    for entry in listed:
        inner = entry.this if isinstance(entry, exp.Alias) else entry
        columns = project(inner.expressions if isinstance(inner, exp.Tuple) else [inner], scope)
        for each in [columns] if isinstance(inner, exp.Tuple) else [[column] for column in columns]:
            groups.append(each)
            labels.append(entry.alias or "_".join(column.key for column in each))
    values = [sequence(column.content for column in each) for each in groups]
    deciding = [] if node.args.get("include_nulls") else [apply("is_null", (value,)) for value in values]
    member = Term("unpivot", (*map(string, labels), *deciding))
    uses = [column.note for each in groups for column in each if column.note]

    def made(name: exp.Expr, value: Term) -> Attribute:
        return Attribute(scope.language.key_of(name), name.name, field(member, value), SourceSpan(node, value, uses))

    columns = _others(scope, {column.key for each in groups for column in each})
    columns.append(made(label_name, string("label")))
    for position, name in enumerate(value_names):
        columns.append(made(name, sequence(each[position % len(each)].content for each in groups)))
    rows = scope.relation.rows
    return Relation(Rows(rows.members | {member}, rows.predicates), tuple(columns), scope.relation.notes)


def _unpivot_parts(node: exp.Pivot) -> tuple[exp.Expr, list[exp.Expr], list[exp.Expr]]:
    """The column for the labels, those for the values, and what is unpivoted."""
    if fields := node.args.get("fields"):
        names = [name for each in node.expressions for name in (each.expressions or [each])]
        return fields[0].this, names, fields[0].expressions
    if into := node.args.get("into"):
        return into.this, into.expressions, node.expressions
    return exp.to_identifier("name"), [exp.to_identifier("value")], node.expressions
