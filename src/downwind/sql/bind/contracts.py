"""What must hold of a table's columns for it to be built, and what an enforced contract does to their values."""

import re
from collections.abc import Iterator

from msgspec.structs import replace as altered
from sqlglot import exp

from downwind.sql.bind.scope import Fault
from downwind.sql.form.relations import Attribute, Relation
from downwind.sql.form.scalars.algebra import apply
from downwind.sql.form.scalars.literals import is_whole
from downwind.sql.form.terms import Term, walk
from downwind.sql.parse.dialects import DialectRules, parse_type, type_name
from downwind.sql.revision import OPAQUE_PREFIX, Table
from downwind.support.regexes import regex

# The warehouse makes up the name of a bare expression, and a template may compute one that is not known here.
_UNSURE_NAME = regex(rf"[^\w ]|^\d|unknown_[0-9a-f]{{12}}|{OPAQUE_PREFIX}", re.IGNORECASE)
_FAMILIES = (exp.DataType.NUMERIC_TYPES - {exp.DataType.Type.BIT}, exp.DataType.TEXT_TYPES, exp.DataType.TEMPORAL_TYPES)
# With no sizes, these warehouses keep no decimal places, which the author seldom means. The figures are their defaults.
_BARE_DECIMAL = regex(r"\s*(?:number|numeric|decimal|dec)\s*", re.IGNORECASE)
_DEFAULT_DIGITS = {"snowflake": 38, "trino": 38, "redshift": 18, "tsql": 18, "databricks": 10, "spark": 10, "mysql": 10}
_KEEPING_FRACTIONS = frozenset(
    {"div", "avg", "add", "mul", "neg", "sum", "min", "max", "coalesce", "case", "aggregate", "window", "field"}
)


def unmet(table: Table, relation: Relation, language: DialectRules) -> Iterator[Fault]:
    """Names are compared in lower case, since adapters differ in when the case counts."""
    listed = {each.name.lower(): each for each in relation.columns if not each.is_star}
    is_named = not any(map(_UNSURE_NAME.search, listed))

    def lacks(name: str) -> bool:
        hidden = (name.lower() in {key.lower() for key in star.without} for star in relation.stars)
        is_current = bool(relation.stars) or not any(each.provisional for each in listed.values())
        return name.lower() not in listed and is_named and is_current and all(hidden)

    for name, setting in table.required.items():
        if lacks(name):
            yield Fault(f"its {setting} names {name}, which it does not select", name)
    if not table.has_contract:
        return
    # The fields of a struct are listed as `address.city`.
    promised = {each.name.lower().partition(".")[0].strip('"`'): each for each in table.columns}
    for name in filter(lacks, promised):
        yield Fault(f"its contract has the column {name}, which it does not select", name)
    for name, column in listed.items():
        if name not in promised:
            if not (column.provisional or _UNSURE_NAME.search(name)):
                yield Fault(f"it selects {column.name}, which its contract does not have", name)
        elif column.term.op == "cast" and "." not in promised[name].name:
            given, wanted = (parse_type(text or "", language) for text in (column.term.type, promised[name].type))
            if given and wanted and _clash(given, wanted, language):
                yield Fault(f"{column.name} is {column.term.type}, and its contract says {promised[name].type}", name)


def rounded(table: Table, relation: Relation, language: DialectRules) -> Relation:
    """Most adapters check a column's type, but not its scale. So only a smaller scale changes a value."""
    types = {each.name.lower(): each.type for each in table.columns}

    def stored(column: Attribute) -> Attribute:
        written = types.get(column.name.lower()) or ""
        kind = _stored_type(written, language)
        scale = _scale(kind)
        if kind is None or scale is None:
            return column
        own = 0 if is_whole(column.term) else _scale(parse_type(column.term.type or "", language))
        if own is not None:
            keeps_values = scale >= own
        else:
            # Where the query's own type is not known, a contract that asks for whole numbers is taken to describe it.
            is_meant = _is_integer(kind) and not _BARE_DECIMAL.fullmatch(written)
            keeps_values = is_meant and not _has_fraction(column.term, language)
        if keeps_values:
            return column
        return altered(column, term=apply("cast", (column.term,), type_name(kind, language)))

    return relation.with_columns([stored(column) for column in relation.columns])


def _stored_type(written: str, language: DialectRules) -> exp.DataType | None:
    if _BARE_DECIMAL.fullmatch(written) and language.name in _DEFAULT_DIGITS:
        written = f"decimal({_DEFAULT_DIGITS[language.name]}, 0)"
    return parse_type(written, language) if written else None


def _has_fraction(term: Term, language: DialectRules) -> bool:
    """On Snowflake these are of the same type as an integer, so the contract passes and the table rounds."""
    parts = walk([term], lambda part: part.op in _KEEPING_FRACTIONS)
    return language.name == "snowflake" and any(part.op in ("div", "avg") for part in parts)


def _scale(kind: exp.DataType | None) -> int | None:
    """How many decimal places a type of exact numbers keeps."""
    if kind is None or kind.this in exp.DataType.INTEGER_TYPES:
        return None if kind is None else 0
    sizes = [int(size.name) for size in kind.expressions if size.name.isdigit()]
    return [*sizes, 0][1] if kind.is_type("decimal", "bigdecimal") and sizes else None


def _is_integer(kind: exp.DataType) -> bool:
    """Snowflake calls every integer `number(38, 0)`."""
    return kind.this in exp.DataType.INTEGER_TYPES or [size.name for size in kind.expressions] in (["38"], ["38", "0"])


def _clash(given: exp.DataType, wanted: exp.DataType, language: DialectRules) -> bool:
    """Every adapter tells numbers, text and times apart. DuckDB's also compares the scale."""
    one, other = (next((each for each in _FAMILIES if kind.this in each), None) for kind in (given, wanted))
    scales = {_scale(given), _scale(wanted)}
    return bool(one and other and one != other) or (language.name == "duckdb" and len(scales - {None}) == 2)
