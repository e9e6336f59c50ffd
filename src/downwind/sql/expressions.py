"""Scalar SQL, as terms. Whatever has no rule here is compared argument by argument."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from downwind.sql.algebra import BOOLEAN, apply, as_condition, negate
from downwind.sql.dialects import type_name
from downwind.sql.functions import (
    DATE_FIELDS,
    DEFAULTS,
    TOTALS,
    VOLATILE,
    as_counted,
    date_field,
    is_generator,
    only_if,
)
from downwind.sql.operators import window
from downwind.sql.references import bind_column, bind_identifier, every_column, positional
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX
from downwind.sql.scope import Scope
from downwind.sql.structs import member_of, struct
from downwind.sql.subqueries import bind_subquery, in_query, scalar_subquery
from downwind.sql.terms import FALSE, NULL, ONE, TRUE, VARIES, ZERO, Term, sequence, string, unordered

_MODIFIERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_WHOLE_PARTITION_SO_FAR = "range unbounded preceding current row"
_WHOLE_PARTITION = ("rows unbounded preceding unbounded following", "range unbounded preceding unbounded following")


def bind(node: exp.Expr, scope: Scope) -> Term:
    if rule := _RULES.get(type(node)):
        term = rule(node, scope)
    elif _is_aggregate(node):
        return Term("aggregate", (_in_arrival_order(_call(node, scope), scope),))
    else:
        term = _generic(node, scope)
    if node.args.get("negate"):
        # `x NOT LIKE ANY (...)` negates each test, not their result.
        return Term("each_negated", (term,)) if isinstance(node.expression, exp.Any | exp.All) else negate(term)
    return term


def bind_all(nodes: list[exp.Expr] | None, scope: Scope) -> list[Term]:
    return [bind(node, scope) for node in nodes or ()]


def is_opaque(node: exp.Expr, prefixes: tuple[str, ...] = (OPAQUE_PREFIX, OPAQUE_COLUMNS_PREFIX)) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower().startswith(prefixes)


def _generic(node: exp.Expr, scope: Scope, op: str = "") -> Term:
    shape, args = [], []
    defaults = DEFAULTS.get(type(node), ())
    for name, value in sorted(node.args.items()):
        if value is None or value is False or name in ("negate", "big_int") or (name, value) in defaults:
            continue
        if name == "unit" and isinstance(value, exp.Var | exp.Literal):
            shape.append(value.name.upper().removesuffix("S") if len(value.name) > 3 else value.name.upper())
            continue
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, exp.Expr):
                shape.append(name)
                args.append(bind(item, scope))
            else:
                shape.append(f"{name}={item}".lower() if isinstance(node, exp.Anonymous) else f"{name}={item}")
    term = Term(op or node.key, args, " ".join(shape))
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    if name in VOLATILE:
        # Two calls give two values, and each row its own.
        calls = scope.context.binding.volatile_calls
        calls[name] += 1
        return Term("over", (term,), str(calls[name]))
    if is_generator(node, name):
        scope.generators.append(Term("generator", (term,)))
        return Term("unknown", (term,), "element")
    return term


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, (exp.AggFunc, *_MODIFIERS))


def _call(node: exp.Expr, scope: Scope) -> Term:
    """An aggregate or window function, whose outermost call the caller accounts for."""
    if isinstance(node, exp.Filter):
        function, condition = _call(node.this, scope), as_condition(bind(node.expression.this, scope))
        if function.op in TOTALS and len(function.args) == 1 and (value := only_if(condition, function.args[0])):
            return Term(function.op, (value,), function.label)
        return Term("filter", (function, condition))
    if isinstance(node, _MODIFIERS):
        return Term(node.key, (_call(node.this, scope), *bind_all(node.expression and [node.expression], scope)))
    if isinstance(node, exp.Count) and not node.expressions:
        is_every_row = node.this is None or isinstance(node.this, exp.Star)
        return Term("count", (ONE if is_every_row else as_counted(bind(node.this, scope)),), "this")
    return _generic(node, scope) if isinstance(node, exp.AggFunc | exp.Anonymous) else bind(node, scope)


def _in_arrival_order(function: Term, scope: Scope) -> Term:
    order = scope.relation.order
    return Term("sorted", (function, order)) if order and function.op not in TOTALS else function


def _window(node: exp.Window, scope: Scope) -> Term:
    function = _call(node.this, scope)
    clauses = dict(node.args)
    inherited: exp.Expr | None = node
    for _ in scope.windows:
        if inherited := inherited and scope.windows.get(inherited.alias.lower()):
            clauses |= {name: value for name, value in inherited.args.items() if not clauses.get(name)}
    order = bind_all(clauses["order"].expressions, scope) if clauses.get("order") else []
    if not order and scope.relation.order and (clauses.get("spec") or function.op not in TOTALS):
        order = [scope.relation.order]
    frame = _frame(clauses["spec"], scope) if clauses.get("spec") else []
    implied = (_WHOLE_PARTITION_SO_FAR,) if order else (_WHOLE_PARTITION_SO_FAR, *_WHOLE_PARTITION)
    if function.op in TOTALS and frame and frame[0].label in implied:
        frame = []
    if str(clauses.get("over") or "OVER").upper() != "OVER":
        frame.append(string(f"keep {clauses.get('first')}"))
    return window(function, bind_all(clauses.get("partition_by"), scope), order, frame)


def _frame(spec: exp.WindowSpec, scope: Scope) -> list[Term]:
    parts = [spec.args.get(name) for name in ("kind", "start", "start_side")]
    parts += [spec.args.get("end") or "current row", spec.args.get("end_side"), spec.args.get("exclude")]
    words = " ".join("?" if isinstance(part, exp.Expr) else part.lower() for part in parts if part)
    return [string(words), *(bind(part, scope) for part in parts if isinstance(part, exp.Expr))]


def _chain(op: str) -> Callable[[exp.Expr, Scope], Term]:
    """`a AND b AND c ...` is a tree as deep as it is long, so it is unrolled in a loop."""

    def rule(node: exp.Expr, scope: Scope) -> Term:
        kind, operands = type(node), []
        while type(node) is kind:
            operands.append(node.expression)
            node = node.this
        terms = bind_all([node, *reversed(operands)], scope)
        if op in ("and", "or", "join_text"):
            return apply(op, terms)
        total = terms[0]
        for term in terms[1:]:
            may_be_text = op == "add" and scope.language.plus_joins_text and "number" not in (total.op, term.op)
            total = Term("plus", (total, term)) if may_be_text else apply(op, (total, term))
        return total

    return rule


def _binary(op: str, *, flipped: bool = False, negated: bool = False) -> Callable[[exp.Expr, Scope], Term]:
    def rule(node: exp.Expr, scope: Scope) -> Term:
        if isinstance(node.expression, exp.Any | exp.All):
            return _generic(node, scope, f"quantified_{node.key}")
        sides = bind(node.this, scope), bind(node.expression, scope)
        term = apply(op, sides[::-1] if flipped else sides)
        return negate(term) if negated else term

    return rule


def _difference(node: exp.Sub, scope: Scope) -> Term:
    return apply("add", (bind(node.this, scope), apply("neg", (bind(node.expression, scope),))))


def _boolean(node: exp.Boolean, scope: Scope) -> Term:
    if scope.language.booleans_are_numbers and isinstance(node.parent, exp.EQ | exp.NEQ | exp.Coalesce):
        return ONE if node.this else ZERO
    return TRUE if node.this else FALSE


def _is(node: exp.Is, scope: Scope) -> Term:
    value, test = bind(node.this, scope), bind(node.expression, scope)
    if test == NULL:
        return apply("is_null", (value,))
    if test in (TRUE, FALSE):
        return apply("is_true", (value if test == TRUE else negate(value),))
    return Term("is", (value, test))


def _between(node: exp.Between, scope: Scope) -> Term:
    if node.args.get("symmetric"):
        return _generic(node, scope)
    value, low, high = (bind(node.args[name], scope) for name in ("this", "low", "high"))
    return apply("and", (apply("lte", (low, value)), apply("lte", (value, high))))


def _in(node: exp.In, scope: Scope) -> Term:
    if query := node.args.get("query"):
        return in_query(bind(node.this, scope), bind_subquery(query, scope, existence_only=True))
    if not node.expressions:
        return _generic(node, replace(scope, generators=[]))
    value = bind(node.this, scope)
    return apply("or", [apply("eq", (value, option)) for option in bind_all(node.expressions, scope)])


def _exists(node: exp.Exists, scope: Scope) -> Term:
    if not isinstance(node.this, exp.Query):
        return _generic(node, scope, "any_element")
    return Term("exists", (bind_subquery(node.this, scope, existence_only=True).rows.term,), type=BOOLEAN)


def _case(node: exp.Case | exp.If, scope: Scope) -> Term:
    is_if = isinstance(node, exp.If)
    subject = bind(node.this, scope) if node.this and not is_if else None
    steps = []
    for branch in [node] if is_if else node.args["ifs"]:
        when = bind(branch.this, scope)
        steps += [apply("eq", (subject, when)) if subject else when, bind(branch.args["true"], scope)]
    default = node.args.get("false" if is_if else "default")
    return apply("case", (*steps, bind(default, scope) if default else NULL))


def _nullif(node: exp.Nullif, scope: Scope) -> Term:
    value = bind(node.this, scope)
    return apply("case", (apply("eq", (value, bind(node.expression, scope))), NULL, value))


def _coalesce(node: exp.Coalesce, scope: Scope) -> Term:
    # T-SQL's ISNULL cuts its result to the type of its first argument.
    if node.args.get("is_null"):
        return _generic(node, scope, "isnull")
    return apply("coalesce", bind_all([node.this, *node.expressions], scope))


def _cast(node: exp.Expr, scope: Scope) -> Term:
    value, kind = (node.expression, node.this) if isinstance(node, exp.Convert) else (node.this, node.args["to"])
    has_options = any(node.args.get(name) for name in ("format", "safe", "action", "default", "style"))
    name = type_name(kind, scope.language) if isinstance(kind, exp.DataType) else None
    if has_options or name is None or isinstance(node, exp.TryCast):
        term = _generic(node, scope, "conversion")
        term.type = name
        return term
    return apply("cast", (bind(value, scope),), name)


def _date(node: exp.Expr, scope: Scope) -> Term:
    if any(value for name, value in node.args.items() if name != "this") or node.this is None:
        return _generic(node, scope)
    return apply("cast", (bind(node.this, scope),), "DATE")


def _date_field(node: exp.Expr, scope: Scope) -> Term:
    return Term("extract", bind_all(list(node.iter_expressions()), scope), DATE_FIELDS[type(node)])


def _extract(node: exp.Extract, scope: Scope) -> Term:
    # BigQuery's `week(monday)` is more than a name.
    name = node.name if node.this.is_leaf() else scope.language.sql(node.this)
    return Term("extract", (bind(node.expression, scope),), date_field(name))


def _truncation(node: exp.DateTrunc | exp.TimestampTrunc, scope: Scope) -> Term:
    """Outside BigQuery they are one function, which the parser names by whether it sees a cast to DATE."""
    return _generic(node, scope, "" if scope.language.name == "bigquery" else "datetrunc")


def _extreme(node: exp.Greatest | exp.Least, scope: Scope) -> Term:
    operands = unordered(bind_all([node.this, *node.expressions], scope))
    return Term(node.key, (operands,), str(bool(node.args.get("ignore_nulls"))))


def _concat(node: exp.Concat, scope: Scope) -> Term:
    return _generic(node, scope) if node.args.get("coalesce") else apply("join_text", bind_all(node.expressions, scope))


def _anonymous(node: exp.Anonymous, scope: Scope) -> Term:
    arguments = node.expressions
    if is_opaque(node):
        return _macro(node, scope)
    if node.name.lower() in ("date_part", "datepart") and len(arguments) == 2 and arguments[0].is_string:
        return Term("extract", (bind(arguments[1], scope),), date_field(arguments[0].name))
    if any(isinstance(argument, exp.Distinct | exp.Order) for argument in arguments):
        return Term("aggregate", (_generic(node, scope),))
    return _generic(node, scope)


def _macro(node: exp.Anonymous, scope: Scope) -> Term:
    # An argument that is no known column may be a value, in which letter case counts.
    words = [each.name for each in node.expressions if isinstance(each, exp.Column) and not each.table]
    values = [word for word in words if not word.islower() and not scope.relation.named(scope.language.key(word))]
    arguments = bind_all(node.expressions, replace(scope, in_macro=True))
    call = Term("macro", arguments, " ".join([node.name.lower(), *values]))
    # With no column among its arguments, it may still name some itself.
    return call if call.holds & VARIES else Term("unknown", (call,))


def _lambda(node: exp.Lambda, scope: Scope) -> Term:
    first = len(scope.parameters)
    names = {each.name.lower(): Term("parameter", label=str(n)) for n, each in enumerate(node.expressions, first)}
    return Term("lambda", (bind(node.this, replace(scope, parameters=scope.parameters | names)),), str(len(names)))


def _dot(node: exp.Dot, scope: Scope) -> Term:
    if isinstance(node.expression, exp.Identifier):
        # Snowflake has no structs: this is a key of an object, in which letter case counts.
        key = node.expression.name if scope.language.name == "snowflake" else scope.language.key_of(node.expression)
        return member_of(bind(node.this, scope), key)
    # The left of `dataset.function(x)` is no column; the left of `x.upper()` is.
    return Term("method", (bind(node.this, replace(scope, in_macro=True)), bind(node.expression, scope)))


def _struct(node: exp.Struct, scope: Scope) -> Term:
    fields = []
    for position, item in enumerate(node.expressions):
        if isinstance(item, exp.PropertyEQ):
            # The keys of a Snowflake object are values, in which letter case counts.
            is_name = isinstance(item.this, exp.Identifier | exp.Literal) and scope.language.name != "snowflake"
            key = string(item.this.name) if item.this.is_leaf() else bind(item.this, scope)
            value = bind(item.expression, scope)
            fields.append((key.label.lower(), value) if is_name else (str(position), sequence((key, value))))
        else:
            fields.append((item.output_name.lower() or str(position), bind(item, scope)))
    return struct(fields)


def _leading(op: str) -> Callable[[exp.Expr, Scope], Term]:
    """For a node that picks among, or arranges, the values of its `this`, which must be the first argument."""

    def rule(node: exp.Expr, scope: Scope) -> Term:
        details = [bind(child, scope) for child in node.iter_expressions() if child is not node.this]
        options = sorted((name, value) for name, value in node.args.items() if isinstance(value, int))
        return Term(op, (bind(node.this, scope) if node.this else NULL, *details), str(options))

    return rule


_RULES: dict[type[exp.Expr], Callable[[Any, Scope], Term]] = {
    exp.Column: bind_column,
    exp.Identifier: bind_identifier,
    exp.Literal: lambda node, scope: Term("string" if node.is_string else "number", label=node.this),
    exp.Null: lambda node, scope: NULL,
    exp.Boolean: _boolean,
    exp.Var: lambda node, scope: Term("word", label=node.name.lower()),
    exp.DataType: lambda node, scope: Term("type", label=type_name(node, scope.language)),
    exp.Not: lambda node, scope: negate(bind(node.this, scope)),
    exp.And: _chain("and"),
    exp.Or: _chain("or"),
    exp.Add: _chain("add"),
    exp.Sub: _difference,
    exp.Neg: lambda node, scope: apply("neg", (bind(node.this, scope),)),
    exp.Mul: _chain("mul"),
    exp.DPipe: _chain("join_text"),
    exp.EQ: _binary("eq"),
    exp.NEQ: _binary("neq"),
    exp.LT: _binary("lt"),
    exp.LTE: _binary("lte"),
    exp.GT: _binary("lt", flipped=True),
    exp.GTE: _binary("lte", flipped=True),
    exp.NullSafeEQ: _binary("same"),
    exp.NullSafeNEQ: _binary("same", negated=True),
    exp.Is: _is,
    exp.Between: _between,
    exp.In: _in,
    exp.Exists: _exists,
    exp.Nullif: _nullif,
    exp.Coalesce: _coalesce,
    exp.Concat: _concat,
    exp.Window: _window,
    exp.Anonymous: _anonymous,
    exp.Lambda: _lambda,
    exp.Dot: _dot,
    exp.Struct: _struct,
    exp.Bracket: _leading("element"),
    exp.Limit: _leading("top"),
    exp.Order: _leading("sorted"),
    exp.Distinct: lambda node, scope: (
        Term("distinct", (unordered(bind_all(node.expressions, scope)),))
        if isinstance(node.parent, exp.Count)
        else _generic(node, scope)
    ),
    exp.Extract: _extract,
    **dict.fromkeys(DATE_FIELDS, _date_field),
    **dict.fromkeys((exp.DateTrunc, exp.TimestampTrunc), _truncation),
    **dict.fromkeys((exp.Greatest, exp.Least), _extreme),
    **dict.fromkeys((exp.Paren, exp.Alias), lambda node, scope: bind(node.this, scope)),
    **dict.fromkeys((exp.Case, exp.If), _case),
    **dict.fromkeys((exp.Cast, exp.TryCast, exp.Convert), _cast),
    **dict.fromkeys((exp.Date, exp.TsOrDsToDate), _date),
    **dict.fromkeys((exp.Star, exp.Columns), every_column),
    **dict.fromkeys((exp.Parameter, exp.PositionalColumn), positional),
    **dict.fromkeys((exp.Subquery, exp.Select, exp.Union, exp.Intersect, exp.Except), scalar_subquery),
}
