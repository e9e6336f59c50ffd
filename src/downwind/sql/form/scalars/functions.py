"""What is known about functions beyond what the parser says."""

from collections.abc import Collection

from sqlglot import exp

from downwind.sql.form.ops import Op
from downwind.sql.form.scalars.algebra import apply
from downwind.sql.form.terms import NULL, ONE, Term, unordered

# Each call gives another value.
VOLATILE = frozenset({"rand", "randn", "randstr", "uuid", "uniform", "newid", "gen_random_uuid", "nextval"})
# These skip NULLs, and do not care in which order their rows come.
TOTALS: frozenset[Op] = frozenset({"sum", "min", "max", "avg", "count"})
# The value that an argument has when it is left out.
DEFAULTS: dict[type[exp.Expr], tuple[tuple[str, object], ...]] = {
    **dict.fromkeys((exp.Lag, exp.Lead), (("offset", exp.Literal.number(1)), ("default", exp.Null()))),
    exp.Round: (("decimals", exp.Literal.number(0)),),
    exp.Trim: (("position", "BOTH"),),
}
# Functions that are short for EXTRACT, and the field that each takes.
DATE_FIELDS: dict[type[exp.Expr], str] = {
    **{kind: kind.key for kind in (exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.Hour, exp.Minute)},
    exp.DayOfMonth: "day",
    exp.DayOfWeek: "dow",
    exp.DayOfYear: "doy",
}
_FIELD_SYNONYMS = {"dayofweek": "dow", "dayofyear": "doy", "dayofmonth": "day"} | {
    f"{unit}s": unit for unit in ("year", "quarter", "month", "week", "day", "hour", "minute")
}

_GENERATORS = (exp.Explode, exp.Unnest, exp.Inline, exp.Stack, exp.ExplodingGenerateSeries)
_GENERATOR_PREFIXES = (
    *(f"{json}_{name}" for json in ("json", "jsonb") for name in ("array_elements", "each", "object_keys")),
    *("regexp_matches", "regexp_split_to_table", "string_to_table", "generate_subscripts", "inline_outer"),
    "unlist",
)


def is_generator(node: exp.Expr, name: str) -> bool:
    """Whether, in a select list, it makes any number of rows out of one."""
    return isinstance(node, _GENERATORS) or name.startswith(_GENERATOR_PREFIXES) or name == "jsonb_path_query"


def date_field(name: str) -> str:
    return _FIELD_SYNONYMS.get(name.lower(), name.lower())


def as_counted(value: Term, never_null: Collection[Term]) -> Term:
    """To COUNT, one value that is never NULL is as good as another."""
    if value.op == "case" and len(value.args) == 3:
        return apply("case", (value.args[0], *(as_counted(each, never_null) for each in value.args[1:])))
    return ONE if value.op in ("number", "string", "true", "false") or value in never_null else value


def only_if(condition: Term, value: Term) -> Term | None:
    """The argument of an aggregate, made NULL in the rows that its FILTER leaves out."""
    if value.op != "distinct":
        return apply("case", (condition, value, NULL))
    counted = value.args[0]
    if counted.op == "set" and len(counted.args) == 1:
        return Term("distinct", (unordered([apply("case", (condition, counted.args[0], NULL))]),))
    return None
