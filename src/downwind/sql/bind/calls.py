"""Calls of scalar functions, as terms: one for all the spellings of each."""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from downwind.sql.bind.scope import Scope
from downwind.sql.form.ops import Op, op_of
from downwind.sql.form.scalars.algebra import apply, with_strings_joined
from downwind.sql.form.scalars.functions import DATE_FIELDS, DEFAULTS, VOLATILE, date_field, is_generator
from downwind.sql.form.terms import ONE, Term, string, unordered
from downwind.sql.parse.dialects import type_name

Rules = dict[type[exp.Expr], Callable[[Any, Scope], Term]]


def generic(node: exp.Expr, scope: Scope, op: Op | None = None) -> Term:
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
                args.append(scope.bind(item))
            else:
                shape.append(f"{name}={item}".lower() if isinstance(node, exp.Anonymous) else f"{name}={item}")
    term = Term(op or op_of(node), args, " ".join(shape))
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


def _cast(node: exp.Expr, scope: Scope) -> Term:
    value, kind = (node.expression, node.this) if isinstance(node, exp.Convert) else (node.this, node.args["to"])
    has_options = any(node.args.get(name) for name in ("format", "safe", "action", "default", "style"))
    name = type_name(kind, scope.language) if isinstance(kind, exp.DataType) else None
    if has_options or name is None or isinstance(node, exp.TryCast):
        term = generic(node, scope, "conversion")
        term.type = name
        return term
    return _as_date(scope.bind(value)) if name == "DATE" else apply("cast", (scope.bind(value),), name)


def _as_date(value: Term) -> Term:
    is_start_of_day = value.op == "datetrunc" and value.label == "this DAY"
    return apply("cast", value.args if is_start_of_day else (value,), "DATE")


def _date(node: exp.Expr, scope: Scope) -> Term:
    if any(value for name, value in node.args.items() if name != "this") or node.this is None:
        return generic(node, scope)
    return _as_date(scope.bind(node.this))


def _date_field(node: exp.Expr, scope: Scope) -> Term:
    return Term("extract", scope.bind_all(list(node.iter_expressions())), DATE_FIELDS[type(node)])


def _extract(node: exp.Extract, scope: Scope) -> Term:
    # BigQuery's `week(monday)` is more than a name.
    name = node.name if node.this.is_leaf() else scope.language.sql(node.this)
    return Term("extract", (scope.bind(node.expression),), date_field(name))


def _truncation(node: exp.DateTrunc | exp.TimestampTrunc, scope: Scope) -> Term:
    """Outside BigQuery they are one function, which the parser names by whether it sees a cast to DATE."""
    term = generic(node, scope, None if scope.language.name == "bigquery" else "datetrunc")
    is_date = scope.language.trunc_gives_date and isinstance(node, exp.DateTrunc)
    return apply("cast", (term,), "DATE") if is_date else term


def _extreme(node: exp.Greatest | exp.Least, scope: Scope) -> Term:
    operands = unordered(scope.bind_all([node.this, *node.expressions]))
    return Term(op_of(node), (operands,), str(bool(node.args.get("ignore_nulls"))))


def _concat(node: exp.Concat, scope: Scope) -> Term:
    parts = scope.bind_all(node.expressions)
    return Term("concat", with_strings_joined(parts)) if node.args.get("coalesce") else apply("join_text", parts)


def _left(node: exp.Left, scope: Scope) -> Term:
    """A negative length counts from the other end, in some dialects."""
    if not (isinstance(node.expression, exp.Literal) and node.expression.is_int):
        return generic(node, scope)
    return Term("substring", (scope.bind(node.expression), ONE, scope.bind(node.this)), "length start this")


def _trim(node: exp.Trim, scope: Scope) -> Term:
    term = generic(node, scope)
    is_both_ends = {term.label, term.args[-1].label} == {"position=LEADING this", "position=TRAILING this"}
    return Term("trim", term.args[0].args, "this") if is_both_ends and term.args[0].op == "trim" else term


def _text_search(pattern: str) -> Callable[[exp.Expr, Scope], Term]:
    """A search for plain words, as the LIKE that finds them."""

    def rule(node: exp.Expr, scope: Scope) -> Term:
        sought = node.expression
        if not (sought and sought.is_string and re.fullmatch(r"[A-Za-z0-9@.:/ -]+", sought.name)):
            return generic(node, scope)
        return Term("like", (string(pattern.format(sought.name)), scope.bind(node.this)), "expression this")

    return rule


def _date_add(node: exp.DateAdd, scope: Scope) -> Term:
    """DuckDB defines it as the operator. Elsewhere the two may differ in type."""
    if scope.language.name != "duckdb":
        return generic(node, scope)
    step, unit = node.expression, node.args.get("unit")
    return apply(
        "add", (scope.bind(node.this), scope.bind(exp.Interval(this=step.copy(), unit=unit.copy()) if unit else step))
    )


CALL_RULES: Rules = {
    **dict.fromkeys((exp.Cast, exp.TryCast, exp.Convert), _cast),
    **dict.fromkeys((exp.Date, exp.TsOrDsToDate), _date),
    **dict.fromkeys(DATE_FIELDS, _date_field),
    exp.Extract: _extract,
    **dict.fromkeys((exp.DateTrunc, exp.TimestampTrunc), _truncation),
    **dict.fromkeys((exp.Greatest, exp.Least), _extreme),
    exp.Concat: _concat,
    exp.Left: _left,
    exp.Trim: _trim,
    exp.StartsWith: _text_search("{}%"),
    exp.EndsWith: _text_search("%{}"),
    exp.DateAdd: _date_add,
}
