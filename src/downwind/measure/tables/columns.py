"""The columns of a composed model, and the SQL that makes the two sides of one comparable."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from downwind.measure.tables.compose import Composed
from downwind.measure.tables.driver_types import TypedColumn, ValueKind, typed_column
from downwind.measure.tables.guards import GuardedWarehouse
from downwind.sql.parse.dialects import language, parse_type
from downwind.sql.parse.parser import parse

_NESTED_DOUBLE = re.compile(r"\bdouble(?=[\[,)])")
# The types that a cast to text would refuse or blur, and how each is written instead. A cast makes NULL of an object
# on Redshift, and on Spark the same text of ['a, b'] and ['a', 'b']. Redshift and Snowflake give their types numbers.
_TRINO = {  # without the outer cast, sqlglot would not encode the text before it is hashed
    r"array|row|map|json": "CAST(JSON_FORMAT(CAST(v AS JSON)) AS VARCHAR)",
    r"varbinary": "CAST(TO_HEX(v) AS VARCHAR)",
}
_SERIALISED = {
    "athena": _TRINO,
    "bigquery": {r".*": "CASE WHEN NOT v IS NULL THEN TO_JSON_STRING(v) END"},  # it would write a NULL as the word
    "databricks": {r"array|struct|map": "TO_JSON(v)"},
    "redshift": {r"4000": "JSON_SERIALIZE(v)"},
    "snowflake": {r"5|9|10|14|15|17": "TO_JSON(CAST(v AS VARIANT))"},
    "trino": _TRINO,
}
_NOT_FOR_JSON = re.compile(r"\b(?:time(?:stamp)?(?:\(\d+\))? with time zone|time\(\d+\)|uuid)(?=[,)])")
# Where a collation is known that tells all strings apart. Elsewhere, their hashes are compared.
_BYTEWISE = {"duckdb": "C", "postgres": "C", "sqlite": "BINARY"}
_NUMERIC = {"integer", "decimal", "float", "boolean"}


class SharedColumn(NamedTuple):
    """A column that both sides have."""

    before: TypedColumn
    after: TypedColumn

    @property
    def name(self) -> str:
        return self.before.name

    @property
    def kind(self) -> ValueKind:
        """What both sides are compared as. Only floats have noise, so the rest are compared exactly."""
        kinds = {self.before.kind, self.after.kind}
        if kinds <= _NUMERIC:
            return "float" if "float" in kinds else "decimal" if "decimal" in kinds else "integer"
        return "time" if kinds == {"time"} else "text"

    @property
    def is_numeric(self) -> bool:
        return self.kind in _NUMERIC

    @property
    def is_retyped(self) -> bool:
        return self.before.type != self.after.type

    def value(self, side: int, dialect: str) -> exp.Expr:
        """In a type that both sides can share."""
        own = self[side]
        value: exp.Expr = own.reference
        if self.kind == "text":
            return _as_text(own, dialect)
        if own.kind == "boolean":
            value = exp.case().when(value, "1").when(exp.not_(value), "0")
        if self.kind == "time" and self.is_retyped:
            return exp.cast(value, "timestamp")
        if self.kind == "integer" and self.is_retyped and dialect == "clickhouse":  # Int64 and UInt64 share no other
            return exp.cast(value, "decimal(38, 0)")
        return exp.cast(value, "double") if self.kind == "float" else value

    def comparable(self, side: int, dialect: str) -> exp.Expr:
        """Equal only where the values are, though a collation may ignore letter case, accents or trailing spaces."""
        value = self.value(side, dialect)
        if self.kind != "text":
            return value
        if dialect in _BYTEWISE:
            return exp.Collate(this=value, expression=exp.to_identifier(_BYTEWISE[dialect], quoted=True))
        return exp.Cast(this=value, to=exp.DataType.build("binary")) if dialect == "mysql" else exp.MD5(this=value)

    def hashable(self, side: int, dialect: str) -> exp.Expr:
        """In a type that has the same text on both sides. A decimal could be 1 on one side and 1.00 on the other."""
        value = self.value(side, dialect)
        return exp.cast(value, "double") if self.kind == "decimal" and self.is_retyped else value


def _as_text(column: TypedColumn, dialect: str) -> exp.Expr:
    ways = _SERIALISED.get(dialect, {})
    if sql := next((sql for types, sql in ways.items() if re.match(rf"(?:{types})\b", column.type)), None):
        value = _fit_for_json(column) if dialect == "trino" else column.reference
        return parse(sql, dialect).transform(lambda node: value if isinstance(node, exp.Column) else node)
    text = exp.cast(column.reference, "text")
    if dialect == "duckdb" and _NESTED_DOUBLE.search(column.type) and "decimal" not in column.type:
        # Ten places leave out the noise in its floats. What no decimal can hold is compared as it is.
        exact = exp.DataType.build(_NESTED_DOUBLE.sub("decimal(38, 10)", column.type), dialect=dialect)
        is_unusual = exp.RegexpLike(this=text, expression=exp.Literal.string(r"nan|inf|\de[+-]"))
        return exp.case().when(is_unusual, text).else_(exp.cast(exp.Cast(this=column.reference, to=exact), "text"))
    return text


def _fit_for_json(column: TypedColumn) -> exp.Expr:
    """With text for each member that Trino cannot put into JSON."""
    if not _NOT_FOR_JSON.search(column.type):
        return column.reference
    fit = parse_type(_NOT_FOR_JSON.sub("varchar", column.type).replace("decimal(,", "decimal(38,"), language("trino"))
    return exp.Cast(this=column.reference, to=fit) if fit else column.reference


def digest_of(values: Sequence[exp.Expr]) -> exp.Expr:
    """A hash in hexadecimal, which every warehouse computes alike."""
    joined: exp.Expr = exp.Literal.string("")
    for value in values:
        text = exp.Coalesce(this=exp.cast(value, "text"), expressions=[exp.Literal.string("")])
        joined = exp.DPipe(this=exp.DPipe(this=joined, expression=exp.Literal.string("|")), expression=text)
    return exp.MD5(this=joined)


def is_drawn(digest: exp.Expr, share: float) -> exp.Expr:
    return exp.LT(this=digest, expression=exp.Literal.string(draw_limit(share)))


def draw_limit(share: float) -> str:
    """This share of all digests sorts before it."""
    return f"{max(int(share * 16**8), 1):08x}"


def columns_of(model: Composed, warehouse: GuardedWarehouse) -> dict[str, TypedColumn]:
    """By their names in lower case."""
    described = warehouse.describe(model.select("*"))
    codes = _sqlite_types(model, described.columns, warehouse) if warehouse.dialect == "sqlite" else described.types
    return {
        name.lower(): typed_column(name, code, scale, warehouse.dialect)
        for name, code, scale in zip(described.columns, codes, described.scales, strict=True)
    }


def _sqlite_types(model: Composed, names: Sequence[str], warehouse: GuardedWarehouse) -> list[str]:
    """SQLite types values and not columns. MAX finds the widest type, as integer, real and text sort in that order."""

    def widest(name: str) -> exp.Expr:
        kind = exp.Anonymous(this="typeof", expressions=[exp.column(name, quoted=True)])
        return exp.Max(this=exp.Nullif(this=kind, expression=exp.Literal.string("null")))

    (found,) = warehouse.run(model.select(*map(widest, names))).rows
    return [kind or "integer" for kind in found]
