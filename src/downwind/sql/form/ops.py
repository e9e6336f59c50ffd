"""The operators of terms. They have a type so that a misspelt one is an error, and not a law that never applies."""

from typing import Literal, cast

from sqlglot import exp

# fmt: off
Op = Literal[
    # Those that the binder and the laws make.
    "add", "aggregate", "all_columns", "and", "any_element", "avg", "block", "branches", "case", "cast", "coalesce",
    "column", "compared", "conversion", "copy", "count", "data", "datetrunc", "decision", "declared", "distinct",
    "div", "each_negated", "earlier", "either", "element", "eq", "exists", "extract", "false", "field", "filter",
    "from", "generator", "group", "grouping_sets", "holds", "in_query", "is", "is_null", "is_true", "isnull",
    "join", "join_mark", "join_text", "lambda", "lateral", "like", "limit", "lt", "lte", "macro", "max",
    "member_of", "method", "mul", "named", "natural", "needs", "neg", "neq", "not", "null", "number", "on",
    "optional", "or", "ordered", "outer", "over", "parameter", "past", "plus", "quantified_", "recursion",
    "rownumber", "rows", "same", "scan", "selection", "sequence", "set", "setting", "side", "sorted", "split",
    "spread", "string", "struct", "subquery", "substring", "table_function", "top", "total", "trim", "true", "type",
    "union", "unknown", "unmodelled", "unnest", "unpivot", "variant", "variants", "window", "without", "word",
    # sqlglot's names for the functions that some law is about.
    "abs", "anyvalue", "argmax", "argmin", "array", "arrayagg", "ceil", "concat", "cube", "dateadd", "datediff",
    "datesub", "denserank", "first", "floor", "groupingsets", "ilike", "interval", "last", "lead", "length", "lower",
    "min", "mod", "ntile", "rank", "rollup", "round", "sum", "timestamptrunc", "tuple", "upper",
]
# fmt: on


def op_of(node: exp.Expr, prefix: str = "") -> Op:
    """A node with no rule of its own goes by sqlglot's name for it. Add that to `Op` when a law needs it."""
    return cast(Op, prefix + node.key)
