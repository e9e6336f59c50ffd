"""The ways that a column can spell time, and for each, the SQL that bounds it and groups it by day.

The column stays bare in every bound, so that indexes and partitions are used.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal, Protocol

from sqlglot import exp

from downwind.support.times import EPOCH, EPOCH_SECONDS, EPOCH_UNITS, epoch_unit, read_time
from downwind.warehouse.engines import Engine

_SCALARS = date | str | int | float | Decimal
_GLANCE = 8
_READABLE_TEXT = 0.5
_READABLE_NUMBERS = 0.95  # some ids and amounts look like times by chance
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_LONGEST_DATE = 30
_CLOCK_ENDINGS = {"%:%+__:__": 6, "%:%-__:__": 6, "%:%+____": 5, "%:%-____": 5, "%:%+__": 3, "%:%-__": 3, "%m": 2}


class Spelling(Protocol):
    @property
    def description(self) -> str: ...

    def day(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        """A key that the values of one day share."""

    def hour(self, column: exp.Expr, engine: Engine) -> exp.Expr | None:
        """The hour of the day as a number, where it can be had with no risk of an error."""

    def bound(self, moment: datetime, zone: tzinfo, engine: Engine) -> exp.Expr | None:
        """This moment, rounded down, as the column would hold it. None if its values do not sort by time."""

    def lowest(self) -> exp.Expr | None:
        """Values below this are junk, or are spelled in another way."""


@dataclass(frozen=True)
class Typed:
    description: Literal["dates", "timestamps", "timestamps with a zone"]

    def day(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        return column if self.description == "dates" else exp.cast(column, "date")

    def hour(self, column: exp.Expr, engine: Engine) -> exp.Expr | None:
        if self.description == "dates":
            return None
        if engine.dialect == "postgres":  # whose EXTRACT gives a slow decimal
            return exp.Anonymous(this="DATE_PART", expressions=[exp.Literal.string("hour"), column])
        return exp.Extract(this=exp.var("HOUR"), expression=column)

    def bound(self, moment: datetime, zone: tzinfo, engine: Engine) -> exp.Expr:
        local = moment.astimezone(zone).replace(tzinfo=None)
        value, kind = {
            "dates": (local.date(), "date"),
            "timestamps": (local, "timestamp(6)"),
            "timestamps with a zone": (moment.astimezone(UTC), "timestamptz(6)"),
        }[self.description]
        literal = exp.Literal.string(str(value))
        return exp.cast(literal, kind) if engine.typed_literals else literal

    def lowest(self) -> None:
        return None


@dataclass(frozen=True)
class Epoch:
    unit: int

    @property
    def description(self) -> str:
        return f"epoch {EPOCH_UNITS[self.unit]}"

    def day(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        return _quotient(column, 86_400 * self.unit, engine)

    def hour(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        return exp.paren(_quotient(column.copy(), 3_600 * self.unit, engine) - self.day(column, engine) * 24)

    def bound(self, moment: datetime, zone: tzinfo, engine: Engine) -> exp.Expr:
        return exp.Literal.number((moment - EPOCH) // timedelta(microseconds=1) * self.unit // 10**6)

    def lowest(self) -> exp.Expr:
        return exp.Literal.number(EPOCH_SECONDS.start * self.unit)


@dataclass(frozen=True)
class DateKey:
    digits: int
    description = "date keys"

    def day(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        return column if self.digits <= 8 else _quotient(column, 10 ** (self.digits - 8), engine)

    def hour(self, column: exp.Expr, engine: Engine) -> exp.Expr | None:
        if self.digits <= 8:
            return None
        return exp.paren(_quotient(column.copy(), 10 ** (self.digits - 10), engine) - self.day(column, engine) * 100)

    def bound(self, moment: datetime, zone: tzinfo, engine: Engine) -> exp.Expr:
        return exp.Literal.number(f"{moment.astimezone(zone):%Y%m%d%H%M%S}"[: self.digits])

    def lowest(self) -> exp.Expr:
        return exp.Literal.number(19 * 10 ** (self.digits - 2))


@dataclass(frozen=True)
class TextFormat:
    """No portable SQL parses text, so the database groups it by its leading part and Python reads the groups.

    `width` is the length of the day in values that have no colon, and `iso` says that days sort as text.
    """

    width: int
    iso: bool = False
    description = "text"

    def day(self, column: exp.Expr, engine: Engine) -> exp.Expr:
        return _left(column, exp.convert(self.width)) if self.iso else _up_to_colon(column, -3, self.width)

    def hour(self, column: exp.Expr, engine: Engine) -> exp.Expr | None:
        if not (self.iso and engine.dialect == "sqlite"):  # elsewhere, a cast of junk fails the query
            return None
        return exp.cast(exp.Substring(this=column, start=exp.convert(12), length=exp.convert(2)), "bigint")

    def minute(self, column: exp.Expr) -> list[exp.Expr]:
        """Keys within which the largest text is the latest time: all up to the minute, and the offset or AM/PM."""
        ending = exp.case()
        for pattern, length in _CLOCK_ENDINGS.items():
            last = exp.Substring(this=column.copy(), start=exp.Length(this=column.copy()) - (length - 1))
            ending = ending.when(exp.Lower(this=column.copy()).like(exp.Literal.string(pattern)), last)
        return [_up_to_colon(column, 2, self.width + 3), ending]

    def bound(self, moment: datetime, zone: tzinfo, engine: Engine) -> exp.Expr | None:
        # A day early, as a value's own offset may put it on the day before.
        return exp.Literal.string(str(moment.astimezone(UTC).date() - timedelta(days=1))) if self.iso else None

    def lowest(self) -> exp.Expr:
        return exp.Literal.string("1900")


def spelling_of(values: Sequence[object]) -> Spelling | None:
    """How these sampled values spell time, or None if they are not times."""
    stated = [value for value in values if isinstance(value, _SCALARS) and value not in ("", 0, -1)]
    # A typed column is time whatever else it holds, such as infinity.
    if typed := next((value for value in stated if isinstance(value, date)), None):
        return _spelling(typed)
    if not any(map(_is_time, stated[:: len(stated) // _GLANCE + 1])):  # most columns end here
        return None
    readable = list(filter(_is_time, stated))
    numeric = not isinstance(readable[0], str) or readable[0].isdigit()
    if len(readable) < len(stated) * (_READABLE_NUMBERS if numeric else _READABLE_TEXT):
        return None
    counts = Counter(map(_spelling, readable))
    if len(counts) > 1 and all(isinstance(spelling, TextFormat) for spelling in counts):
        return TextFormat(_LONGEST_DATE)
    return counts.most_common(1)[0][0]


def _is_time(value: object) -> bool:
    return bool(read_time(value) or read_time(value, order="day_first"))


def _spelling(value: object) -> Spelling:
    match value:
        case datetime():
            return Typed("timestamps with a zone" if value.tzinfo else "timestamps")
        case date():
            return Typed("dates")
        case int() | float() | Decimal():
            return Epoch(unit) if (unit := epoch_unit(value)) else DateKey(len(str(int(value))))
    text = str(value)
    if _ISO_DAY.match(text):
        return TextFormat(10, iso=True)
    if text[:8].isdigit():
        return TextFormat(
            6 if text[:10].isdigit() and not text.startswith("20") else 8
        )  # six digits of an epoch: 3 hours
    return TextFormat(_LONGEST_DATE)


def _quotient(column: exp.Expr, divisor: int, engine: Engine) -> exp.Expr:
    divided = exp.Div(this=column, expression=exp.convert(divisor), typed=True)
    # SQLite is often built without FLOOR, and its cast rounds down where those of others round to the nearest.
    return exp.cast(divided, "bigint") if engine.dialect == "sqlite" else exp.Floor(this=divided)


def _left(column: exp.Expr, length: exp.Expr) -> exp.Expr:
    return exp.Substring(this=column.copy(), start=exp.convert(1), length=length)


def _up_to_colon(column: exp.Expr, beyond: int, otherwise: int) -> exp.Expr:
    colon = exp.StrPosition(this=column.copy(), substr=exp.Literal.string(":"))
    length = colon + beyond if beyond > 0 else colon - abs(beyond)
    return _left(column, exp.case().when(colon > 3, length).else_(exp.convert(otherwise)))
