"""Operators, predicates and conditionals, as terms."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.calls import Rules, generic
from downwind.sql.bind.scope import Scope
from downwind.sql.bind.subqueries import bind_subquery, in_query
from downwind.sql.form.ops import Op, op_of
from downwind.sql.form.scalars.algebra import BOOLEAN, apply, negate
from downwind.sql.form.scalars.literals import is_whole, without_zeros
from downwind.sql.form.terms import ATOMS, FALSE, NULL, ONE, TRUE, ZERO, Term, typed


def _chain(op: Op) -> Callable[[exp.Expr, Scope], Term]:
    """`a AND b AND c ...` is a tree as deep as it is long, so it is unrolled in a loop."""

    def rule(node: exp.Expr, scope: Scope) -> Term:
        kind, operands = type(node), []
        while type(node) is kind:
            operands.append(node.expression)
            node = node.this
        terms = scope.bind_all([node, *reversed(operands)])
        if op in ("and", "or", "join_text"):
            term = apply(op, terms)
            # `n and true` is a boolean, which `n` may not be.
            may_be_number = term.op in ATOMS and term.type != BOOLEAN and not scope.language.compares_only_booleans
            return Term(op, (term,), type=BOOLEAN) if may_be_number else term
        total = terms[0]
        for term in terms[1:]:
            may_be_text = op == "add" and scope.language.plus_joins_text and "number" not in (total.op, term.op)
            total = Term("plus", (total, term)) if may_be_text else apply(op, (total, term))
        return total

    return rule


def _binary(op: Op, *, flipped: bool = False, negated: bool = False) -> Callable[[exp.Expr, Scope], Term]:
    def rule(node: exp.Expr, scope: Scope) -> Term:
        if op == "eq" and isinstance(node.expression, exp.Any) and isinstance(node.expression.this, exp.Query):
            return in_query(scope.bind(node.this), bind_subquery(node.expression.this, scope, existence_only=True))
        if isinstance(node.expression, exp.Any | exp.All):
            return generic(node, scope, op_of(node, "quantified_"))
        sides = _of_one_type([node.this, node.expression], scope)
        term = _test(op, sides[::-1] if flipped else sides, scope)
        return negate(term) if negated else term

    return rule


def _test(op: Op, sides: Sequence[Term], scope: Scope) -> Term:
    """A comparison. One between literals stays open if a variable may have given either, unless it is like `1 = 1`."""
    term = apply(op, sides)
    is_idiom = op in ("eq", "neq") and set(sides) <= {ZERO, ONE}
    if term in (TRUE, FALSE) and scope.context.binding.has_settings and not is_idiom:
        return Term("setting", sides, op, BOOLEAN)
    return term


def _of_one_type(nodes: list[exp.Expr], scope: Scope) -> list[Term]:
    """Beside TRUE or FALSE, a value of unknown type is a boolean, if the dialect lets it be nothing else."""
    terms = scope.bind_all(nodes)
    if scope.language.compares_only_booleans and (TRUE in terms or FALSE in terms):
        return [term if term.type or term == NULL else typed(term, BOOLEAN) for term in terms]
    return terms


def _difference(node: exp.Sub, scope: Scope) -> Term:
    return apply("add", (scope.bind(node.this), apply("neg", (scope.bind(node.expression),))))


def _quotient(node: exp.Div, scope: Scope) -> Term:
    term = generic(node, scope)
    if not scope.language.divides_as_floats:
        return term
    uncast = [each.args[0] if each.op == "cast" and each.label == "DOUBLE" else each for each in term.args]
    # Beside a FLOAT, the cast decides the type.
    operands = uncast if all(each.op == "number" or is_whole(each) for each in uncast) else term.args
    return Term(term.op, map(_as_float, operands), term.label)


def _as_float(operand: Term) -> Term:
    """Without what was only there to avoid a division of integers."""
    factors = [without_zeros(each) for each in (operand.args if operand.op == "mul" else (operand,))]
    factors = [each for each in factors if each != ONE] or [ONE]
    return apply("mul", factors) if len(factors) > 1 else factors[0]


def _boolean(node: exp.Boolean, scope: Scope) -> Term:
    if scope.language.booleans_are_numbers and isinstance(node.parent, exp.EQ | exp.NEQ | exp.Coalesce):
        return ONE if node.this else ZERO
    return TRUE if node.this else FALSE


def _is(node: exp.Is, scope: Scope) -> Term:
    value, test = scope.bind(node.this), scope.bind(node.expression)
    if test == NULL:
        return apply("is_null", (value,))
    if test in (TRUE, FALSE):
        return apply("is_true", (value if test == TRUE else negate(value),))
    return Term("is", (value, test))


def _between(node: exp.Between, scope: Scope) -> Term:
    if node.args.get("symmetric"):
        return generic(node, scope)
    value, low, high = (scope.bind(node.args[name]) for name in ("this", "low", "high"))
    return apply("and", (_test("lte", (low, value), scope), _test("lte", (value, high), scope)))


def _in(node: exp.In, scope: Scope) -> Term:
    if query := node.args.get("query"):
        return in_query(scope.bind(node.this), bind_subquery(query, scope, existence_only=True))
    if not node.expressions:
        return generic(node, altered(scope, generators=[]))
    value = scope.bind(node.this)
    return apply("or", [_test("eq", (value, option), scope) for option in scope.bind_all(node.expressions)])


def _exists(node: exp.Exists, scope: Scope) -> Term:
    if not isinstance(node.this, exp.Query):
        return generic(node, scope, "any_element")
    return Term("exists", (bind_subquery(node.this, scope, existence_only=True).rows.term,), type=BOOLEAN)


def _case(node: exp.Case | exp.If, scope: Scope) -> Term:
    is_if = isinstance(node, exp.If)
    subject = scope.bind(node.this) if node.this and not is_if else None
    steps = []
    for branch in [node] if is_if else node.args["ifs"]:
        when = scope.bind(branch.this)
        when = _test("eq", (subject, when), scope) if subject else when
        if scope.context.binding.has_settings and when in (TRUE, FALSE):
            when = Term("setting", (when,), type=BOOLEAN)
        steps += [when, scope.bind(branch.args["true"])]
    default = node.args.get("false" if is_if else "default")
    return apply("case", (*steps, scope.bind(default) if default else NULL))


def _nullif(node: exp.Nullif, scope: Scope) -> Term:
    value = scope.bind(node.this)
    return apply("case", (apply("eq", (value, scope.bind(node.expression))), NULL, value))


def _coalesce(node: exp.Coalesce, scope: Scope) -> Term:
    # T-SQL's ISNULL cuts its result to the type of its first argument.
    if node.args.get("is_null"):
        return generic(node, scope, "isnull")
    return apply("coalesce", _of_one_type([node.this, *node.expressions], scope))


OPERATION_RULES: Rules = {
    exp.And: _chain("and"),
    exp.Or: _chain("or"),
    exp.Add: _chain("add"),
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
    exp.Div: _quotient,
    exp.Sub: _difference,
    exp.Boolean: _boolean,
    exp.Is: _is,
    exp.Between: _between,
    exp.In: _in,
    exp.Exists: _exists,
    **dict.fromkeys((exp.Case, exp.If), _case),
    exp.Nullif: _nullif,
    exp.Coalesce: _coalesce,
}
