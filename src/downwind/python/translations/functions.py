"""`pyspark.sql.functions` and `snowflake.snowpark.functions`. One that is not listed is an opaque function."""

import re
from dataclasses import replace
from typing import NamedTuple

from downwind.python.execution import Execution
from downwind.python.plans import terms
from downwind.python.plans.plan import SNOWFLAKE, SPARK
from downwind.python.plans.terms import Term
from downwind.python.registry import exports, translations
from downwind.python.translations import columns, udfs
from downwind.python.values.basic import Call, Const, Func, Seq, Text, Value, hashed, is_none
from downwind.python.values.frames import Frame
from downwind.python.values.planned import Column, term_of, unknown_term

# Before the colon are the parameters: a string is a column's name, unless it is given for one that starts with a quote.
# After it are the functions, with `=` and the name in SQL where that is another.
_BOTH = """
    : cume_dist current_date current_timestamp dense_rank percent_rank rank row_number
    col: abs acos asin atan avg mean=avg ceil cos count dayofmonth dayofweek dayofyear exp floor hour initcap kurtosis
        length ln lower ltrim max md5 median min minute month quarter reverse rtrim second sign sin soundex
        sqrt stddev stddev_pop stddev_samp sum tan trim upper var_pop var_samp variance weekofyear year
    *cols: coalesce concat greatest least hash
    col1 col2: atan2 corr covar_pop covar_samp pow=power
    'n: ntile
    date: last_day
"""
_SPARK = """
    : monotonically_increasing_id now pi spark_partition_id
    col: any_value approx_count_distinct array_compact array_distinct array_max array_min array_size ascii base64
        bool_and bool_or cardinality cbrt ceiling collect_list collect_set count_if crc32 day degrees explode
        explode_outer expm1 flatten isnan log10 log1p log2 map_keys map_values mode posexplode posexplode_outer radians
        sha1 signum size skewness std timestamp_millis timestamp_seconds unbase64 weekday
    *cols: array arrays_zip create_map=map map_concat xxhash64
    col1 col2: array_except array_intersect array_union hypot ifnull map_from_arrays nanvl nullif nvl power
    col1 col2 col3: nvl2
    left right: levenshtein try_add try_divide try_multiply try_subtract
    dividend divisor: pmod
    col ord: max_by min_by
    col 'scale: bround round
    'seed: rand randn
    'sep *cols: concat_ws
    'format *cols: format_string
    col 'd: format_number
    str 'substr: instr
    'substr str 'pos: locate
    col 'len 'pad: lpad rpad
    str 'pattern 'idx: regexp_extract
    string 'pattern 'replacement: regexp_replace
    str 'pattern limit: split
    str pos len: substring
    str 'delim 'count: substring_index
    srcCol 'matching 'replace: translate
    col 'numBits: sha2
    start months: add_months
    start days: date_add date_sub
    end start: datediff date_diff=datediff
    date 'format: date_format trunc
    'format timestamp: date_trunc
    timestamp 'format: from_unixtime unix_timestamp
    timestamp 'tz: from_utc_timestamp to_utc_timestamp
    year month day: make_date
    date1 date2 'roundOff: months_between
    date 'dayOfWeek: next_day
    col 'format: to_date to_timestamp
    col 'value: array_contains array_position
    col 'extraction: element_at
    col 'delimiter 'null_replacement: array_join
    col 'element: array_remove
    col 'asc: sort_array
    col 'path: get_json_object
    x start length: slice
    start stop step: sequence
    col 'percentage 'accuracy: approx_percentile percentile_approx
    col 'percentage: percentile
    col 'ignorenulls: first last
    col 'offset 'default: lag lead
    col 'offset: nth_value
    col 'f: exists filter forall transform
"""
_SNOWPARK = """
    col: any_value approx_count_distinct mode to_date to_timestamp zeroifnull
    e 'scale: round
    e 'offset 'default_value: lag lead
    condition 'expr1 'expr2: iff
    dividend divisor: div0
    'part col1 col2: dateadd datediff
    'part expr: date_part date_trunc
    str pos len: substr substring
"""
_TEMPLATES = {
    "isnull is_null": "{} is null",
    "isnotnull": "{} is not null",
    "countDistinct count_distinct": "count(distinct {})",
    "sumDistinct sum_distinct": "sum(distinct {})",
    "not_": "not {}",
}
_OF_A_COLUMN = ("from_csv", "from_json", "to_json", "window")  # opaque, but for their first argument
# Star imports bring these too, and some hide Python's own.
_OTHERS = """
    broadcast col column expr from_json lit log reduce sql_expr struct to_json when when_matched when_not_matched window
"""


class _Signature(NamedTuple):
    sql: str
    parameters: list[str]


def _signatures(table: str) -> dict[str, _Signature]:
    rows = (row.split(":") for row in re.sub(r"\n {8}", " ", table).strip().splitlines())
    return {
        name.partition("=")[0]: _Signature(name.rpartition("=")[2], parameters.split())
        for parameters, names in rows
        for name in names.split()
    }


SIGNATURES = {SPARK: _signatures(_BOTH) | _signatures(_SPARK), SNOWFLAKE: _signatures(_BOTH) | _signatures(_SNOWPARK)}
_BY_TEMPLATE = {name: template for names, template in _TEMPLATES.items() for name in names.split()}

for _module, _dialect in (("pyspark.sql.functions", SPARK), ("snowflake.snowpark.functions", SNOWFLAKE)):
    exports[_module] = [*SIGNATURES[_dialect], *_BY_TEMPLATE, *columns.DIRECTIONS, *udfs.MAKERS, *_OTHERS.split()]


# A notebook may get `F` or `col` from a file that is not in the repository.
@translations("pyspark.*.functions.* snowflake.snowpark.functions.* F.* col lit when expr")
def _function(run: Execution, call: Call) -> Value | None:
    if call.name.startswith("when_"):
        return None  # a clause of a merge
    if call.name == "sproc" and not call.args:
        return call.constructed()  # a decorator that only registers
    if call.name in udfs.MAKERS:
        return udfs.made(run, call)
    dialect = SNOWFLAKE if call.library == "snowflake" else SPARK
    return _special(call, dialect) or Column(_listed(run, call, dialect) or _opaque(run, call))


def _special(call: Call, dialect: str) -> Value | None:
    given = columns.flattened(call.given)
    match call.name, call.given:
        case "broadcast", [Frame() as frame]:
            return frame
        case "col" | "column", [name]:
            return Column(columns.column_of(name, dialect))
        case "lit", [Seq(open=False)]:
            return Column(terms.function("array", *map(term_of, given)))
        case "lit", [value]:
            return Column(term_of(value))
        case "expr" | "sql_expr", [text]:
            return Column(columns.expression(text, dialect))
        case "when", _:
            return columns.when(Term(("case",)), call)
        case "log", [_] | [_, _]:
            return Column(terms.function("log" if given[1:] else "ln", *map(columns.column_of, given)))
        case "struct", _ if dialect == SPARK:
            return _struct([*map(columns.column_of, given)])
        case name, [key] if name in columns.DIRECTIONS:
            return Column(replace(columns.column_of(key, dialect), direction=columns.DIRECTIONS[name]))
        case name, [_, *_] if name in _BY_TEMPLATE:
            operands = [terms.enclosed(columns.column_of(each, dialect)) for each in given]
            term = terms.operation(_BY_TEMPLATE[name], terms.listed(operands))
            return Column(replace(term, kind="integer") if name.startswith("count") else term)
    return None


def _struct(fields: list[Term]) -> Column | None:
    if not fields or not all(each.names for each in fields):
        return None
    arguments = [argument for each in fields for argument in (terms.literal(each.names[0]), each)]
    return Column(terms.function("named_struct", *arguments))


def _listed(run: Execution, call: Call, dialect: str) -> Term | None:
    if (signature := SIGNATURES[dialect].get(call.name)) is None or (bound := _bound(call, signature)) is None:
        return None

    def argument(parameter: str, value: Value) -> Term:
        if isinstance(value, Func):
            return _lambda(run, call, value)
        return term_of(value) if _takes_a_literal(parameter) else columns.column_of(value, dialect)

    arguments = [argument(parameter, value) for parameter, value in bound]
    term = terms.function(signature.sql, *arguments)
    return term.named(*_default_name(signature.sql, arguments, dialect))


def _takes_a_literal(parameter: str) -> bool:
    return parameter.startswith("'")


def _bound(call: Call, signature: _Signature) -> list[tuple[str, Value]] | None:
    """Each argument with its parameter, in their order. None if SQL cannot take them so."""
    parameters, args = signature.parameters, call.args
    if parameters and parameters[-1][0] == "*":
        args = [*args[: len(parameters) - 1], *columns.flattened(args[len(parameters) - 1 :])]
        parameters = parameters + parameters[-1:] * len(args)
    keywords = dict(call.kwargs)
    given: list[Value | None] = [*args, *(keywords.pop(each.lstrip("'"), None) for each in parameters[len(args) :])]
    while given and (given[-1] is None or (is_none(given[-1]) and _takes_a_literal(parameters[: len(given)][-1]))):
        given.pop()  # an optional argument that is left out
    pairs = [(parameter, value) for parameter, value in zip(parameters, given, strict=False) if value]
    is_all_bound = not keywords and len(pairs) == len(given)
    return pairs if is_all_bound and not any(isinstance(each, Seq) for each in given) else None


def _lambda(run: Execution, call: Call, function: Func) -> Term:
    names = [f"item_{len(run.stack)}_{at}" for at, _ in enumerate(function.node.args.args)]
    body = run.call(function, [Column(Term((name,))) for name in names], {}, call.site)
    return terms.filled(f"({', '.join(names)}) -> {{}}", term_of(body))


def _default_name(function: str, arguments: list[Term], dialect: str) -> list[str]:
    """What Spark calls an aggregate with no alias, which code then often renames."""
    if function in ("explode", "explode_outer"):
        return ["col"]
    ref = arguments[0].ref if len(arguments) == 1 and function in ("avg", "count", "max", "min", "sum") else None
    if ref is None or len(ref.path) > 1:
        return []
    name = f"{function}({'1' if ref.path == ('*',) else ref.path[0]})"
    return [name if dialect == SPARK else name.upper()]


def _schema(value: Value) -> Value:
    """In one that is written as text, the letter case of the types makes no difference."""
    if not isinstance(value, Text) or not re.fullmatch(r"[\w\s,()]+", value.text):
        return value
    return replace(value, text=re.sub(r"(?<=\w) +\w+", lambda kind: kind[0].lower(), " ".join(value.text.split())))


def _opaque(run: Execution, call: Call) -> Term:
    """Its columns are its arguments, and its digest covers all else. So an edit to one column is told as just that."""
    if call.name in _OF_A_COLUMN and call.args:
        rest = [_schema(each) if call.name.startswith("from_") else each for each in call.args[1:]]
        call = replace(call, args=[Column(columns.column_of(call.args[0])), *rest])
    others = [Const("column") if isinstance(each, Column) else each for each in call.given]
    digest = hashed(*call.kwargs, run.meaning(*others)[0])
    given = [each.term for each in call.given if isinstance(each, Column)]
    held = [each for each in others if not isinstance(each, Func)]
    captured = [terms.STAR] if len(held) < len(others) else []  # a function may use any column
    term = unknown_term(call.name, *held, digest=digest, more=[*given, *columns.maybe_named(others), *captured])
    return term.named("window") if call.name == "window" else term
