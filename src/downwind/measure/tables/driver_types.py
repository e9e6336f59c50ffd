"""The kind of value in a column, from what a driver says of its type."""

import re
from typing import Literal, NamedTuple

from sqlglot import exp

from downwind.support.column_types import Family, family_of

ValueKind = Literal["integer", "decimal", "float", "boolean", "time", "text"]

_KINDS: dict[Family | None, ValueKind] = {
    "boolean": "boolean",
    "integer": "integer",
    "decimal": "decimal",
    "float": "float",
    "date": "time",
    "timestamp": "time",
}
_POSTGRES: dict[ValueKind, tuple[int, ...]] = {
    "boolean": (16,),
    "integer": (20, 21, 23),
    "decimal": (1700,),
    "float": (700, 701),
    "time": (1082, 1114, 1184),
}
# For the drivers that describe a type by a number.
_BY_CODE: dict[str, dict[ValueKind, tuple[int, ...]]] = {
    "postgres": _POSTGRES,
    "redshift": _POSTGRES,
    "mysql": {"integer": (1, 2, 3, 8, 9, 13), "decimal": (0, 246), "float": (4, 5), "time": (7, 10, 12)},
    "snowflake": {"boolean": (13,), "decimal": (0,), "float": (1,), "time": (3, 4, 6, 7, 8)},
}
# Strings that differ only in how long they may be.
_STRINGS = {"postgres": (25, 1043), "redshift": (25, 1043), "mysql": (15, 249, 250, 251, 252, 253, 254)}
_CAPACITY = re.compile(r"(?<=varchar)\(\d+\)|(?<=decimal\()\d+")


class TypedColumn(NamedTuple):
    """`type` leaves out the length of a string and the precision of a decimal, which show in no value."""

    name: str
    kind: ValueKind
    type: str

    @property
    def reference(self) -> exp.Column:
        return exp.column(self.name, quoted=True)


def typed_column(name: str, code: object, scale: int | None, dialect: str) -> TypedColumn:
    kind = _kind(code, dialect)
    if dialect == "snowflake" and kind == "decimal":  # its integers have the same code
        return TypedColumn(name, "integer" if scale == 0 else kind, f"decimal(,{scale})")
    is_string = isinstance(code, int) and code in _STRINGS.get(dialect, ())
    return TypedColumn(name, kind, "varchar" if is_string else _CAPACITY.sub("", str(code).lower()))


def _kind(code: object, dialect: str) -> ValueKind:
    if isinstance(code, int):
        return next((kind for kind, codes in _BY_CODE.get(dialect, {}).items() if code in codes), "text")
    name = re.sub(r"^nullable\((.*)\)$|_type$", r"\1", str(code).lower())
    return _KINDS.get(family_of(name), "text")
