"""Aggregates and window functions, as terms."""

from sqlglot import exp

from downwind.sql.bind.calls import generic
from downwind.sql.bind.scope import Scope
from downwind.sql.form.ops import op_of
from downwind.sql.form.rows.operators import window
from downwind.sql.form.scalars.algebra import as_condition, never_null_under
from downwind.sql.form.scalars.functions import TOTALS, as_counted, only_if
from downwind.sql.form.terms import ONE, Term, string
from downwind.sql.parse.workarounds import PERCENTILE_AS_WRITTEN

_MODIFIERS = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
_WHOLE_PARTITION_SO_FAR = "range unbounded preceding current row"
_WHOLE_PARTITION = ("rows unbounded preceding unbounded following", "range unbounded preceding unbounded following")


def is_aggregate(node: exp.Expr) -> bool:
    is_kept_as_written = isinstance(node, exp.Anonymous) and node.name == PERCENTILE_AS_WRITTEN
    return isinstance(node, (exp.AggFunc, *_MODIFIERS)) or _is_mean(node) or is_kept_as_written


def _is_mean(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "mean" and len(node.expressions) == 1


def bind_aggregate(node: exp.Expr, scope: Scope) -> Term:
    return Term("aggregate", (_in_arrival_order(_call(node, scope), scope),))


def _call(node: exp.Expr, scope: Scope) -> Term:
    """An aggregate or window function, whose outermost call the caller accounts for."""
    if isinstance(node, exp.Filter):
        function, condition = _call(node.this, scope), as_condition(scope.bind(node.expression.this))
        if function.op in TOTALS and len(function.args) == 1 and (value := only_if(condition, function.args[0])):
            return Term(function.op, (value,), function.label)
        return Term("filter", (function, condition))
    if isinstance(node, _MODIFIERS):
        return Term(op_of(node), (_call(node.this, scope), *scope.bind_all(node.expression and [node.expression])))
    if isinstance(node, exp.LogicalOr | exp.LogicalAnd) and scope.language.name != "snowflake":  # it takes numbers
        return Term("max" if isinstance(node, exp.LogicalOr) else "min", (scope.bind(node.this),), "this")
    if isinstance(node, exp.Min | exp.Max) and isinstance(node.this, exp.Distinct) and not node.expressions:
        return Term(op_of(node), scope.bind_all(node.this.expressions), "this")
    if _is_mean(node):
        return Term("avg", scope.bind_all(node.expressions), "this")
    if isinstance(node, exp.Count) and not node.expressions:
        is_every_row = node.this is None or isinstance(node.this, exp.Star)
        return Term(
            "count", (ONE if is_every_row else as_counted(scope.bind(node.this), _never_null(node, scope)),), "this"
        )
    return generic(node, scope) if isinstance(node, exp.AggFunc | exp.Anonymous) else scope.bind(node)


def _never_null(count: exp.Count, scope: Scope) -> set[Term]:
    """By the joins and filters so far. A window comes after a ROLLUP, which makes NULLs of its own."""
    if not scope.context.binding.tables.second_pass or count.find_ancestor(exp.Window):
        return set()
    return set().union(*map(never_null_under, scope.relation.rows.predicates))


def _in_arrival_order(function: Term, scope: Scope) -> Term:
    order = scope.relation.order
    return Term("sorted", (function, order)) if order and function.op not in TOTALS else function


def bind_window(node: exp.Window, scope: Scope) -> Term:
    function = _call(node.this, scope)
    clauses = dict(node.args)
    inherited: exp.Expr | None = node
    for _ in scope.windows:
        if inherited := inherited and scope.windows.get(inherited.alias.lower()):
            clauses |= {name: value for name, value in inherited.args.items() if not clauses.get(name)}
    order = scope.bind_all(clauses["order"].expressions) if clauses.get("order") else []
    if not order and scope.relation.order and (clauses.get("spec") or function.op not in TOTALS):
        order = [scope.relation.order]
    frame = _frame(clauses["spec"], scope) if clauses.get("spec") else []
    implied = (_WHOLE_PARTITION_SO_FAR,) if order else (_WHOLE_PARTITION_SO_FAR, *_WHOLE_PARTITION)
    if function.op in TOTALS and frame and frame[0].label in implied:
        frame = []
    if str(clauses.get("over") or "OVER").upper() != "OVER":
        frame.append(string(f"keep {clauses.get('first')}"))
    return window(function, scope.bind_all(clauses.get("partition_by")), order, frame)


def _frame(spec: exp.WindowSpec, scope: Scope) -> list[Term]:
    parts = [spec.args.get(name) for name in ("kind", "start", "start_side")]
    parts += [spec.args.get("end") or "current row", spec.args.get("end_side"), spec.args.get("exclude")]
    words = " ".join("?" if isinstance(part, exp.Expr) else part.lower() for part in parts if part)
    return [string(words), *(scope.bind(part) for part in parts if isinstance(part, exp.Expr))]
