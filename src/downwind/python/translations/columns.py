"""The `Column` and the `Window` of Spark and of Snowpark."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from downwind.python.effects.queries import words_in
from downwind.python.execution import Execution
from downwind.python.plans import terms
from downwind.python.plans.plan import SNOWFLAKE, SPARK, Kind, Plan
from downwind.python.plans.terms import Term
from downwind.python.registry import translations
from downwind.python.translations.containers import UNLISTED, strings
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Either,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    digest_of,
    hashed,
    within,
)
from downwind.python.values.frames import ColumnNames, Frame
from downwind.python.values.planned import Column, term_of, unknown_term

# Both put nulls first in a rising order, though Snowflake's SQL does not.
DIRECTIONS = {
    "asc": "asc nulls first",
    "desc": "desc nulls last",
    **{f"{way}_nulls_{end}": f"{way} nulls {end}" for way in ("asc", "desc") for end in ("first", "last")},
}
_OPERATIONS = {
    "isNull": "{} is null",
    "isNotNull": "{} is not null",
    "eqNullSafe equal_null": "{} is not distinct from {}",
    "between": "{} between {} and {}",
    "like": "{} like {}",
    "ilike": "{} ilike {}",
    "rlike": "{} rlike {}",
    "bitwiseAND": "{} & {}",
    "bitwiseOR": "{} | {}",
    "getItem": "{}[{}]",
    "isNaN": "isnan({})",
    "contains": "contains({}, {})",
    "startswith": "startswith({}, {})",
    "endswith": "endswith({}, {})",
    "substr substring": "substring({}, {}, {})",
}
_TYPES = {
    **{name: name for name in ("binary", "boolean", "date", "decimal", "double", "float", "string", "timestamp")},
    "byte": "tinyint",
    "short": "smallint",
    "integer": "int",
    "long": "bigint",
    "timestampntz": "timestamp_ntz",
}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("tinyint", "smallint", "int", "integer", "bigint", "long"), "integer"),
    **dict.fromkeys(("decimal", "double", "float"), "number"),
    "string": "string",
}
_ENDS = {"unboundedpreceding": -sys.maxsize, "currentrow": 0, "unboundedfollowing": sys.maxsize}


def spellings(names: str) -> str:
    """As patterns of methods. Snowpark has each in snake case too."""
    both = (each for name in names.split() for each in (name, re.sub(r"(?<=[a-z])([A-Z])", r"_\1", name).lower()))
    return " ".join(f".{name}" for name in dict.fromkeys(both))


def named(name: str, dialect: str = SPARK, owner: Plan | None = None) -> Term:
    """In Spark, a dot outside backticks leads to a field, or from a frame's alias to its column."""
    parts = [name] if dialect == SNOWFLAKE else [each.strip("`") for each in re.findall(r"`[^`]*`|[^.`]+", name)]
    return terms.column(*parts or [name], owner=owner)


def column_of(value: Value, dialect: str = SPARK) -> Term:
    """A value where a column is due, so that a string is a name."""
    if isinstance(value, Text) and (name := strings(value)):
        return named(name[0], dialect)
    if isinstance(value, Either):
        return term_of(_with_options(value, [Column(column_of(each, dialect)) for each in value.options]))
    if isinstance(value, Column | Const | Frame):
        return term_of(value)
    if isinstance(member := getattr(value, "attrs", {}).get("value"), Text):  # of an enum
        return column_of(member, dialect)
    return any_column(value)


def _with_options(either: Either, options: list[Value]) -> Either:
    made = Either(options)
    made.digest = either.digest
    return made


def any_column(name: Value) -> Term:
    """The column of a name that only a run knows."""
    return terms.opaque("column", digest_of(name), *(each.term for each in within(Column, name)), terms.STAR)


def flattened(values: Iterable[Value]) -> list[Value]:
    """Methods take their columns one by one, or in a list."""
    return [each for value in values for each in (value.items if isinstance(value, Seq) else [value])]


def item_of(value: Value, dialect: str) -> Term:
    """One in a select list. What is not known may be any number of columns."""
    term = column_of(value, dialect)
    is_unknown = not isinstance(value, Column | Either | Const) and not term.ref and not term.names
    if isinstance(value, Opaque) and value.path == UNLISTED and (samples := within(Column, value)):
        return terms.any_columns(value.digest, *(each.term for each in samples))
    return terms.any_columns(digest_of(value), term) if is_unknown or isinstance(value, ColumnNames) else term


def maybe_named(values: Iterable[Value]) -> list[Term]:
    """The columns that an unknown function may take the strings among its arguments for."""
    given = flattened(values)
    names = [named(text) for each in given for text in strings(each) or () if re.fullmatch(r"[^\W\d][\w. ]*|\*", text)]
    is_open = any(
        (not strings(each) and isinstance(each, Text | ColumnNames)) or getattr(each, "path", "") == UNLISTED
        for each in given
    )
    return [*names, terms.STAR] if is_open else names


def expression(value: Value, dialect: str) -> Term:
    """A string of SQL. A part that only a run knows is taken for a value where one is due, and else for any column."""
    if isinstance(value, Either):
        return term_of(_with_options(value, [Column(expression(each, dialect)) for each in value.options]))
    if isinstance(value, Column):
        return value.term
    text = as_text(value)
    unquoted = re.sub(rf"(?i)([=<>] *|\b(?:between|interval|in \() *){HOLE}", r"\g<1>0", text.text)
    is_open = HOLE in re.sub(r"'[^']*'|\"[^\"]*\"", "", unquoted)
    if not is_open and (term := terms.parsed(unquoted.replace(HOLE, "?"), dialect)):
        return terms.opaque("sql", text.holes, term).named(*term.names) if text.holes else term
    words = [terms.column(word) for word in words_in(text.text)]
    if is_open:
        words.append(terms.STAR)
    return terms.opaque("sql", hashed(text.digest), *words)


def field(column: Column, name: str) -> Column:
    if ref := column.term.ref:
        return Column(terms.column(*ref.path, name, owner=ref.owner))
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        return Column(terms.opaque("field", hashed(name), column.term))
    return Column(terms.filled(f"({{}}).{name}", column.term))


def _receiver(call: Call) -> Column:
    assert isinstance(call.receiver, Column)
    return call.receiver


def _operation(template: str, run: Execution, call: Call) -> Value | None:
    operands = [_receiver(call).term, *map(term_of, call.args)]
    is_whole = len(operands) == template.count("{}") and not call.kwargs
    return Column(terms.operation(template, *operands)) if is_whole else None


for _names, _template in _OPERATIONS.items():
    translations.add(partial(_operation, _template), spellings(_names), on=Column)


@translations(".*", on=Column)
def _unknown_method(run: Execution, call: Call) -> Value:
    term = _receiver(call).term
    return Column(
        unknown_term(call.name, *call.given, digest=hashed(*call.kwargs, run.meaning(*call.given)[0]), more=[term])
    )


@translations(".alias .name .as_", on=Column)
def _alias(run: Execution, call: Call) -> Value:
    term, names = _receiver(call).term, strings(Seq(call.args or list(call.kwargs.values())))
    return Column(term.named(*names) if names else terms.any_columns(digest_of(*call.given), term))


@translations(".cast .astype .try_cast", on=Column)
def _cast(run: Execution, call: Call) -> Value | None:
    term = _receiver(call).term
    return Column(cast(term, call.given[0], "try_cast" if call.name == "try_cast" else "cast")) if call.given else None


def cast(term: Term, kind: Value, how: str = "cast") -> Term:
    spelled = _type(kind)
    result = terms.filled(f"{how}({{}} as {spelled})", term) if spelled else terms.opaque(how, digest_of(kind), term)
    return replace(result, names=term.names, kind=_KINDS.get((spelled or "").lower().partition("(")[0].strip()))


def _type(value: Value) -> str | None:
    if name := strings(value):
        return name[0] if re.fullmatch(r"[A-Za-z_]+ *(\([\d, ]+\)|<[\w<>:, ]+>)?", name[0]) else None
    if not isinstance(value, Opaque) or not (kind := _TYPES.get(value.name.removesuffix("Type").lower())):
        return None
    sizes = [each.digest for each in value.args if isinstance(each, Const)]
    if value.kwargs or len(sizes) < len(value.args):
        return None
    return f"{kind}({', '.join(sizes)})" if sizes else kind


@translations(spellings("getField"), on=Column)
def _get_field(run: Execution, call: Call) -> Value | None:
    return field(_receiver(call), name[0]) if (name := strings(call.arg(0, "name"))) else None


@translations(".isin .in_", on=Column)
def _is_in(run: Execution, call: Call) -> Value | None:
    values = [*map(term_of, flattened(call.args))]
    if any(isinstance(each, Seq) and each.open for each in call.args):
        return None
    term = terms.operation("{} in ({})", _receiver(call).term, terms.listed(values))
    return Column(term if values else terms.literal(False))


@translations(" ".join(f".{name}" for name in DIRECTIONS), on=Column)
def _direction(run: Execution, call: Call) -> Value:
    return Column(replace(_receiver(call).term, direction=DIRECTIONS[call.name]))


def when(cases: Term, call: Call) -> Column | None:
    test, value = call.arg(0, "condition"), call.arg(1, "value") or Const(None)
    if test is None:
        return None
    kind = _common(cases, term_of(value)) if cases.parts[1:] else term_of(value).kind
    cases = replace(terms.filled("{} when {} then {}", cases, column_of(test), term_of(value)), kind=kind)
    return Column(replace(terms.filled("{} end", cases), kind=kind), cases)


def _common(one: Term, other: Term) -> Kind | None:
    return one.kind if one.kind == other.kind else None


@translations(".when", on=Column)
def _when(run: Execution, call: Call) -> Value | None:
    return when(cases, call) if (cases := _receiver(call).cases) else None


@translations(".otherwise .else_", on=Column)
def _otherwise(run: Execution, call: Call) -> Value | None:
    cases = _receiver(call).cases
    value = term_of(call.arg(0, "value") or Const(None))
    return Column(replace(terms.filled("{} else {} end", cases, value), kind=_common(cases, value))) if cases else None


def sort_key(value: Value, dialect: str = SPARK) -> Term:
    term = column_of(value, dialect)
    return term if term.direction else replace(term, direction=DIRECTIONS["asc"])


@dataclass(eq=False)
class Window(Value):
    partition: Term | None = None
    order: Term | None = None
    frame: Term | None = None

    def __post_init__(self) -> None:
        self.digest = self.clauses.digest

    @property
    def clauses(self) -> Term:
        given = {"partition by {}": self.partition, "order by {}": self.order, "{}": self.frame}
        present = {text: term for text, term in given.items() if term and term.parts}
        return terms.filled(" ".join(present), *present.values())


_WINDOW_METHODS = spellings("partitionBy orderBy rowsBetween rangeBetween")


@translations(" ".join(f".Window{name} W{name}" for name in _WINDOW_METHODS.split()))
@translations(_WINDOW_METHODS, on=Window)
def _window(run: Execution, call: Call) -> Value:
    window = call.receiver if isinstance(call.receiver, Window) else Window()
    given = flattened(call.given)
    if call.name.startswith("partition"):
        return replace(window, partition=terms.listed(map(column_of, given)))
    if call.name.startswith("order"):
        return replace(window, order=terms.sort_keys(map(sort_key, given)))
    start, end = (_frame_end(call.arg(at, name) or Opaque()) for at, name in enumerate(("start", "end")))
    unit = "rows" if call.name.startswith("rows") else "range"
    return replace(window, frame=terms.filled(unit + " between {} and {}", start, end))


def _frame_end(value: Value) -> Term:
    word = value.name.lower().replace("_", "") if isinstance(value, Opaque) else ""
    offset = value.value if isinstance(value, Const) else _ENDS.get(word)
    if not isinstance(offset, int):
        return terms.filled("{} preceding", term_of(value))
    distance = "unbounded" if abs(offset) >= sys.maxsize else abs(offset)
    return Term((f"{distance} {'preceding' if offset < 0 else 'following'}" if offset else "current row",))


@translations(".over", on=Column)
def _over(run: Execution, call: Call) -> Value:
    window = call.arg(0, "window") or Window()
    clauses = window.clauses if isinstance(window, Window) else terms.filled("partition by {}", any_column(window))
    term = _receiver(call).term
    return Column(replace(terms.filled("{} over ({})", term, clauses), kind=term.kind))
