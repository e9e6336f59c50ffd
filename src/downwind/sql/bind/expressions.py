"""Scalar SQL, as terms. Whatever has no rule here is compared argument by argument."""

from collections.abc import Callable

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.aggregates import bind_aggregate, bind_window, is_aggregate
from downwind.sql.bind.calls import CALL_RULES, Rules, generic
from downwind.sql.bind.operations import OPERATION_RULES
from downwind.sql.bind.references import bind_column, bind_identifier, every_column, positional
from downwind.sql.bind.scope import Scope
from downwind.sql.bind.subqueries import scalar_subquery
from downwind.sql.form.ops import Op
from downwind.sql.form.scalars.algebra import apply, as_condition, conjuncts, negate
from downwind.sql.form.scalars.decisions import first_spelling
from downwind.sql.form.scalars.functions import date_field
from downwind.sql.form.scalars.literals import is_integral
from downwind.sql.form.scalars.structs import member_of, struct
from downwind.sql.form.terms import NULL, VARIES, Term, sequence, string, unordered
from downwind.sql.parse.dialects import type_name
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX
from downwind.sql.stars import FILL, FILL_ANY


def bind(node: exp.Expr, scope: Scope) -> Term:
    term = _RULES.get(type(node), _other)(node, scope)
    if node.args.get("negate"):
        # `x NOT LIKE ANY (...)` negates each test, not their result.
        term = Term("each_negated", (term,)) if isinstance(node.expression, exp.Any | exp.All) else negate(term)
    tables = scope.context.binding.tables
    return first_spelling(term, tables.spellings) if tables.second_pass else term


def bind_condition(node: exp.Expr, scope: Scope) -> Term:
    """For a filter, to which NULL and FALSE are alike."""
    term, tables = scope.bind(node), scope.context.binding.tables
    if tables.second_pass:
        term = apply("and", [first_spelling(apply("is_true", (each,)), tables.spellings) for each in conjuncts(term)])
    return as_condition(term)


def is_opaque(node: exp.Expr, prefixes: tuple[str, ...] = (OPAQUE_PREFIX, OPAQUE_COLUMNS_PREFIX)) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower().startswith(prefixes)


def _other(node: exp.Expr, scope: Scope) -> Term:
    return bind_aggregate(node, scope) if is_aggregate(node) else generic(node, scope)


def _anonymous(node: exp.Anonymous, scope: Scope) -> Term:
    arguments = node.expressions
    if is_opaque(node):
        return _macro(node, scope)
    if node.name.lower() in ("date_part", "datepart") and len(arguments) == 2 and arguments[0].is_string:
        return Term("extract", (scope.bind(arguments[1]),), date_field(arguments[0].name))
    is_fill = node.name.lower() in (FILL, FILL_ANY) and len(arguments) == 2 and arguments[1].is_int
    if is_fill and is_integral(scope.bind(arguments[0])):  # which has no NaN, and takes the value as it is
        return scope.bind(exp.Coalesce(this=arguments[0].copy(), expressions=[arguments[1].copy()]))
    if any(isinstance(argument, exp.Distinct | exp.Order) for argument in arguments):
        return Term("aggregate", (generic(node, scope),))
    return _other(node, scope)


def _macro(node: exp.Anonymous, scope: Scope) -> Term:
    # An argument that is no known column may be a value, in which letter case counts.
    words = [each.name for each in node.expressions if isinstance(each, exp.Column) and not each.table]
    values = [word for word in words if not word.islower() and not scope.relation.named(scope.language.key(word))]
    faults = scope.context.binding.faults
    earlier = len(faults)
    arguments = altered(scope, in_macro=True).bind_all(node.expressions)
    faults[earlier:] = [fault._replace(is_certain=False) for fault in faults[earlier:]]  # it may supply the name
    call = Term("macro", arguments, " ".join([node.name.lower(), *values]))
    # With no column among its arguments, it may still name some itself.
    return call if call.holds & VARIES else Term("unknown", (call,))


def _lambda(node: exp.Lambda, scope: Scope) -> Term:
    first = len(scope.parameters)
    names = {each.name.lower(): Term("parameter", label=str(n)) for n, each in enumerate(node.expressions, first)}
    return Term("lambda", (altered(scope, parameters=scope.parameters | names).bind(node.this),), str(len(names)))


def _dot(node: exp.Dot, scope: Scope) -> Term:
    if isinstance(node.expression, exp.Identifier):
        # Snowflake has no structs: this is a key of an object, in which letter case counts.
        key = node.expression.name if scope.language.name == "snowflake" else scope.language.key_of(node.expression)
        return member_of(scope.bind(node.this), key)
    # The left of `dataset.function(x)` is no column; the left of `x.upper()` is.
    return Term("method", (altered(scope, in_macro=True).bind(node.this), scope.bind(node.expression)))


def _struct(node: exp.Struct, scope: Scope) -> Term:
    fields = []
    for position, item in enumerate(node.expressions):
        if isinstance(item, exp.PropertyEQ):
            # The keys of a Snowflake object are values, in which letter case counts.
            is_name = isinstance(item.this, exp.Identifier | exp.Literal) and scope.language.name != "snowflake"
            key = string(item.this.name) if item.this.is_leaf() else scope.bind(item.this)
            value = scope.bind(item.expression)
            fields.append((key.label, value) if is_name else (str(position), sequence((key, value))))
        else:
            name = "" if isinstance(item, exp.Literal) else item.output_name.lower()
            fields.append((name or str(position), scope.bind(item)))
    return struct(fields)


def _leading(op: Op) -> Callable[[exp.Expr, Scope], Term]:
    """For a node that picks among, or arranges, the values of its `this`, which must be the first argument."""

    def rule(node: exp.Expr, scope: Scope) -> Term:
        details = [scope.bind(child) for child in node.iter_expressions() if child is not node.this]
        options = sorted((name, value) for name, value in node.args.items() if isinstance(value, int))
        return Term(op, (scope.bind(node.this) if node.this else NULL, *details), str(options))

    return rule


_RULES: Rules = {
    **OPERATION_RULES,
    **CALL_RULES,
    exp.Column: bind_column,
    exp.Identifier: bind_identifier,
    exp.Literal: lambda node, scope: Term("string" if node.is_string else "number", label=node.this),
    exp.Null: lambda node, scope: NULL,
    exp.Var: lambda node, scope: Term("word", label=node.name.lower()),
    exp.DataType: lambda node, scope: Term("type", label=type_name(node, scope.language)),
    exp.Not: lambda node, scope: negate(scope.bind(node.this)),
    exp.Neg: lambda node, scope: apply("neg", (scope.bind(node.this),)),
    exp.Window: bind_window,
    exp.Anonymous: _anonymous,
    exp.Lambda: _lambda,
    exp.Dot: _dot,
    exp.Struct: _struct,
    exp.Bracket: _leading("element"),
    exp.Limit: _leading("top"),
    exp.Order: _leading("sorted"),
    exp.Distinct: lambda node, scope: (
        Term("distinct", (unordered(scope.bind_all(node.expressions)),))
        if isinstance(node.parent, exp.Count)
        else generic(node, scope)
    ),
    **dict.fromkeys((exp.Paren, exp.Alias), lambda node, scope: scope.bind(node.this)),
    **dict.fromkeys((exp.Star, exp.Columns), every_column),
    **dict.fromkeys((exp.Parameter, exp.PositionalColumn), positional),
    **dict.fromkeys((exp.Subquery, exp.Select, exp.Union, exp.Intersect, exp.Except), scalar_subquery),
}
