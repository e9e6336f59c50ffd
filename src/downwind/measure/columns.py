"""The columns of a composed model, and the SQL that makes the two sides of one comparable."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlglot import exp

from downwind.measure.compose import Composed
from downwind.measure.guards import GuardedWarehouse

ValueKind = Literal["integer", "number", "boolean", "time", "text"]

_BY_NAME: dict[ValueKind, re.Pattern[str]] = {
    "boolean": re.compile(r"bool(?:ean)?"),
    "integer": re.compile(r"u?(?:tiny|small|big|huge)?int(?:eger|\d*)|long|short|byte"),
    "number": re.compile(r"(?:float\d*|double|real|(?:big)?numeric|decimal\d*|number)(?: precision|\(.*\))?"),
    "time": re.compile(r"(?:date|timestamp)[^\[]*"),
}
_POSTGRES: dict[ValueKind, tuple[int, ...]] = {
    "boolean": (16,),
    "integer": (20, 21, 23),
    "number": (700, 701, 1700),
    "time": (1082, 1114, 1184),
}
# For the drivers that describe a type by a number.
_BY_CODE: dict[str, dict[ValueKind, tuple[int, ...]]] = {
    "postgres": _POSTGRES,
    "redshift": _POSTGRES,
    "mysql": {"integer": (1, 2, 3, 8, 9, 13), "number": (0, 4, 5, 246), "time": (7, 10, 12)},
    "snowflake": {"boolean": (13,), "number": (0, 1), "time": (3, 4, 6, 7, 8)},
}
_NUMERIC = {"integer", "number", "boolean"}


class TypedColumn(NamedTuple):
    name: str
    kind: ValueKind
    type: str

    @property
    def reference(self) -> exp.Column:
        return exp.column(self.name, quoted=True)


class SharedColumn(NamedTuple):
    """A column that both sides have."""

    before: TypedColumn
    after: TypedColumn

    @property
    def name(self) -> str:
        return self.before.name

    @property
    def kind(self) -> ValueKind:
        """What both sides are compared as. Whole numbers have no noise, so they are compared exactly."""
        kinds = {self.before.kind, self.after.kind}
        if kinds <= _NUMERIC:
            return "number" if "number" in kinds else "integer"
        return "time" if kinds == {"time"} else "text"

    @property
    def is_numeric(self) -> bool:
        return self.kind in _NUMERIC

    def comparable(self, side: int, dialect: str) -> exp.Expr:
        own = self[side]
        value: exp.Expr = own.reference
        if self.kind == "text":
            text = as_text(value, dialect)
            # MySQL's text is equal whatever its letter case.
            return exp.Cast(this=text, to=exp.DataType.build("binary")) if dialect == "mysql" else text
        if own.kind == "boolean":
            value = exp.case().when(value, "1").when(exp.not_(value), "0")
        if self.kind == "time" and self.before.type != self.after.type:
            return exp.cast(value, "timestamp")
        return exp.cast(value, "double") if self.kind == "number" else value


def as_text(value: exp.Expr, dialect: str) -> exp.Expr:
    return (
        exp.Anonymous(this="TO_JSON_STRING", expressions=[value]) if dialect == "bigquery" else exp.cast(value, "text")
    )


def digest_of(values: Sequence[exp.Expr]) -> exp.Expr:
    """A hash in hexadecimal, which every warehouse computes alike."""
    joined: exp.Expr = exp.Literal.string("")
    for value in values:
        text = exp.Coalesce(this=exp.cast(value, "text"), expressions=[exp.Literal.string("")])
        joined = exp.DPipe(this=exp.DPipe(this=joined, expression=exp.Literal.string("|")), expression=text)
    return exp.MD5(this=joined)


def is_drawn(digest: exp.Expr, share: float) -> exp.Expr:
    return exp.LT(this=digest, expression=exp.Literal.string(f"{max(int(share * 16**8), 1):08x}"))


def columns_of(model: Composed, warehouse: GuardedWarehouse) -> dict[str, TypedColumn]:
    """By their names in lower case."""
    described = warehouse.describe(model.select("*"))
    codes = _sqlite_types(model, described.columns, warehouse) if warehouse.dialect == "sqlite" else described.types
    return {
        name.lower(): TypedColumn(name, _kind(code, warehouse.dialect), str(code))
        for name, code in zip(described.columns, codes, strict=True)
    }


def _kind(code: object, dialect: str) -> ValueKind:
    if isinstance(code, int):
        return next((kind for kind, codes in _BY_CODE.get(dialect, {}).items() if code in codes), "text")
    name = re.sub(r"^nullable\((.*)\)$|_type$", r"\1", str(code).lower())
    return next((kind for kind, spelling in _BY_NAME.items() if spelling.fullmatch(name)), "text")


def _sqlite_types(model: Composed, names: Sequence[str], warehouse: GuardedWarehouse) -> list[str]:
    """There, only values have types. In the alphabet, these come from narrow to wide: integer, real, text."""

    def widest(name: str) -> exp.Expr:
        kind = exp.Anonymous(this="typeof", expressions=[exp.column(name, quoted=True)])
        return exp.Max(this=exp.Nullif(this=kind, expression=exp.Literal.string("null")))

    (found,) = warehouse.run(model.select(*map(widest, names))).rows
    return [kind or "integer" for kind in found]
