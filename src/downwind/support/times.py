"""Reads a time from whatever a column holds: a timestamp, a date, text, an epoch or a date key."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Literal

from downwind.errors import ConfigError
from downwind.support.durations import parse_duration

DateOrder = Literal["day_first", "month_first"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: From 1989 on. The same range, a thousand times as large for each finer unit, overlaps no other.
EPOCH_SECONDS = range(6 * 10**8, 10**10)
EPOCH_UNITS = {1: "seconds", 10**3: "milliseconds", 10**6: "microseconds", 10**9: "nanoseconds"}

_LONGEST = 64
_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
           "november", "december")  # fmt: skip
_NUMBER = re.compile(r"[0-9]{6,19}(\.[0-9]+)?")
_KEY = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)?(\d\d)?(\d\d)?(\d\d)?")
_CLOCK = (
    r"(?:(?:t|,? (?:at )?)(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r" ?(?P<half>[ap]m)?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)?(?: utc)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?P<year>\d{4}|(?<!\.)\d\d)"  # 1.2.26 is a version
_EITHER_ORDER = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark){_YEAR}{_CLOCK}", re.ASCII)
_SPELLINGS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_CLOCK}",
        rf"(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d){_CLOCK}",
        rf"{_WEEKDAY}(?P<day>\d\d?)[- /](?P<month>[a-z]{{3,9}})[- /](?P<year>\d{{4}}|\d\d){_CLOCK}",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?),? (?P<year>\d{{4}}){_CLOCK}",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        r"(?P<month>[a-z]{3,9})[- ](?P<year>\d{4})",
        r"(?P<year>\d{4})-?w(?P<week>\d\d)",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    )
]


def read_time(value: object, zone: tzinfo = UTC, order: DateOrder = "month_first") -> datetime | None:
    """The time, or None for junk. `zone` is for values that state none; a period is read as its first moment."""
    try:
        found = _read(value, order)
        if found is None or not 1 < found.year < 9999:  # the edges overflow in another zone
            return None
        return found if found.tzinfo else found.replace(tzinfo=zone)
    except (ValueError, ArithmeticError):
        return None


def date_order(values: Iterable[object]) -> DateOrder | None:
    """Whether 03/04/2026 is in March or April, as the other values show. None if it matters and they do not."""
    votes: Counter[DateOrder] = Counter()
    matters = False
    for value in values:
        if isinstance(value, str) and (found := _EITHER_ORDER.fullmatch(_tidy(value))):
            first, second = int(found["a"]), int(found["b"])
            matters |= first != second
            if (first > 12) != (second > 12):
                votes["day_first" if first > 12 else "month_first"] += 1
    if not matters:
        return "month_first"
    return next((order for order, count in votes.items() if count > 0.9 * votes.total()), None)


def epoch_unit(number: float | Decimal) -> int | None:
    """How many of this epoch's units make a second. None for a date key, or a number that is no time at all."""
    if _key(int(number)):
        return None
    return next((unit for unit in EPOCH_UNITS if int(number) // unit in EPOCH_SECONDS), None)


def _read(value: object, order: DateOrder) -> datetime | None:
    match value:
        case datetime():
            return value
        case date():
            return datetime(value.year, value.month, value.day)
        case int() | float() | Decimal():
            return _from_number(value)
        case str() if len(text := _tidy(value)) <= _LONGEST:
            return _from_number(Decimal(text)) if _NUMBER.fullmatch(text) else _from_text(text, order)
    return None


def _tidy(text: str) -> str:
    return " ".join(text.lower().split())


def _from_number(number: float | Decimal) -> datetime | None:
    if unit := epoch_unit(number):
        return EPOCH + timedelta(microseconds=int(number * 10**6 // unit))
    return _key(int(number)) if number == int(number) else None


def _key(number: int) -> datetime | None:
    """202603, 20260310, and so on to the second."""
    if not (found := _KEY.fullmatch(str(number))):
        return None
    year, month, day, hour, minute, second = found.groups()
    try:
        return datetime(int(year), int(month), int(day or 1), int(hour or 0), int(minute or 0), int(second or 0))
    except ValueError:
        return None


def _from_text(text: str, order: DateOrder) -> datetime | None:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            return _assemble(found.groupdict())
    if found := _EITHER_ORDER.fullmatch(text):
        day, month = ("a", "b") if order == "day_first" else ("b", "a")
        return _assemble(found.groupdict() | {"day": found[day], "month": found[month]})
    return None


def _assemble(parts: dict[str, str]) -> datetime:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name) or default)

    year = number("year")
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    if "week" in parts:
        return datetime.fromisocalendar(year, number("week"), 1)
    month = number("quarter") * 3 - 2 if "quarter" in parts else _month(parts["month"])
    hour = number("hour") % 12 + 12 * (parts["half"] == "pm") if parts.get("half") else number("hour")
    microsecond = int((parts.get("fraction") or "").ljust(6, "0")[:6])
    offset = timedelta(hours=number("hours"), minutes=number("minutes"))
    zone = timezone(-offset if parts.get("sign") == "-" else offset) if parts.get("sign") or parts.get("utc") else None
    return datetime(year, month, number("day", 1), hour, number("minute"), number("second"), microsecond, zone)


def _month(written: str) -> int:
    """0, which no date has, for a word that is no month."""
    if written.isdigit():
        return int(written)
    return next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(written)), 0)


def time_option(given: str | datetime, now: datetime) -> datetime:
    """What a person gives for `--since` or `--as-of`: a time, in UTC unless it says, or a duration before now."""
    moment = read_time(given)
    if moment is None and isinstance(given, str):
        with suppress(ConfigError):
            return now - parse_duration(given)
    if moment is None or moment != read_time(given, order="day_first") or not 1970 <= moment.year < 2200:
        hint = "Write it as 2026-03-10, as 2026-03-10T12:00:00+01:00, or as a duration such as 30d."
        raise ConfigError(f"{given!r} is not a time.", hint)
    return moment.astimezone(UTC)
