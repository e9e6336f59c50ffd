"""Anyone who can edit a glossary can write a formula, so only what is listed here ever reaches a warehouse."""

from collections.abc import Collection

from sqlglot import exp

from downwind.errors import InputError
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.support.dotted_names import tail
from downwind.support.words import did_you_mean, listing

_LONGEST = 2000
_AGGREGATES = (exp.Sum, exp.Count, exp.Avg, exp.Min, exp.Max, exp.Median, exp.CountIf, exp.Stddev, exp.Variance)
_ALLOWED = frozenset(
    {*_AGGREGATES, exp.Distinct, exp.Filter, exp.Where, exp.Star}
    | {exp.Abs, exp.Ceil, exp.Floor, exp.Round, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Lower, exp.Upper}
    | {exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Neg, exp.Paren}
    | {exp.Case, exp.If, exp.Cast, exp.DataType, exp.DataTypeParam}
    | {exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Is, exp.Like}
    | {exp.And, exp.Or, exp.Not}
    | {exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean}
)
_HINT = "Give one aggregate over the table's columns, such as SUM(price - tax), with --old-formula or --new-formula."


def read_aggregate(formula: str) -> exp.Expr:
    """Raises InputError unless this is one aggregate expression made of known functions."""
    if len(formula) > _LONGEST:
        raise _refused(formula, f"it is over {_LONGEST:,} characters long")
    try:
        tree = parse(formula, into=exp.Condition)
    except UnreadableSqlError:
        raise _refused(formula, "it is not one SQL expression") from None
    for node in tree.walk():
        if problem := _problem(node):
            raise _refused(formula, problem)
    if not tree.find(*_AGGREGATES):
        raise _refused(formula, "it aggregates nothing")
    for division in tree.find_all(exp.Div):
        division.set("safe", True)  # one period with nothing in it must not fail the query
    return tree


def _problem(node: exp.Expr) -> str | None:
    if type(node) not in _ALLOWED or (isinstance(node, exp.In) and not node.expressions):
        return f"{node.sql()[:60]} is not among the known functions and operators"
    if isinstance(node, exp.DataType) and not node.is_type(
        *exp.DataType.NUMERIC_TYPES, *exp.DataType.TEXT_TYPES, "date"
    ):
        return f"it casts to {node.sql()}"
    if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
        return "it has a * outside COUNT"
    if isinstance(node, exp.Column) and not node.find_ancestor(*_AGGREGATES, exp.Filter):
        return f"{node.sql()} stands outside an aggregate"
    if isinstance(node, _AGGREGATES) and node.find_ancestor(*_AGGREGATES):
        return "it has an aggregate inside an aggregate"
    return None


def _refused(formula: str, problem: str) -> InputError:
    return InputError(f"The formula {formula[:200]} was not run: {problem}.", _HINT)


def columns_of(aggregate: exp.Expr) -> set[str]:
    return {column.name.lower() for column in aggregate.find_all(exp.Column)}


def bound_to(aggregate: exp.Expr, table: str, columns: Collection[str]) -> exp.Expr:
    """A copy that names each column as this table does. Raises InputError for a column of any other."""
    bound = aggregate.copy()
    for column in list(bound.find_all(exp.Column)):
        if column.table.lower() not in ("", tail(table)):
            raise _refused(aggregate.sql(), f"{column.sql()} is not a column of {table}")
        column.replace(exp.column(spelling_in(table, columns, column.name), quoted=True))
    return bound


def spelling_in(table: str, columns: Collection[str], written: str) -> str:
    for name in sorted(columns, key=lambda name: name != written):
        if name.lower() == written.lower():
            return name
    hint = did_you_mean(written, columns) or f"Its columns are {listing(columns, 20)}."
    raise InputError(f"{table} has no column {written}.", hint)
