"""Arithmetic on numbers and days that are written out, where every dialect gives one result."""

import operator
import re
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce

from downwind.sql.form.ops import Op
from downwind.sql.form.scalars.literals import MOMENTS, day_in
from downwind.sql.form.terms import Term, string

# Past this, a literal has a wider type than its parts.
_LARGEST = 2**31
_DAYS = {"DAY": 1, "WEEK": 7}
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}


def exact(term: Term) -> Decimal | None:
    literal = term.args[0] if term.op == "neg" else term
    if literal.op != "number" or not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,6})?", literal.label):
        return None
    return Decimal(literal.label) if literal is term else -Decimal(literal.label)


def integer(term: Term) -> int | None:
    value = exact(term)
    return int(value) if value is not None and value.as_tuple().exponent == 0 else None


def number(value: Decimal | int) -> Term:
    literal = Term("number", label=format(abs(Decimal(value)), "f"))
    return Term("neg", (literal,)) if value < 0 else literal


def combined(op: Op, operands: Sequence[Term]) -> Sequence[Term]:
    """The operands of a sum or a product, with its numbers made one."""
    values = [value for value in map(exact, operands) if value is not None]
    if len(values) < 2:
        return operands
    fold = operator.add if op == "add" else operator.mul
    total, as_floats = reduce(fold, values), reduce(fold, map(float, values))
    # To BigQuery, 0.1 + 0.2 is not 0.3.
    if abs(total) >= _LARGEST or float(total) != as_floats:
        return operands
    return [number(total), *(operand for operand in operands if exact(operand) is None)]


def day_of(term: Term) -> date | None:
    """The day whose start a literal names, after any whole days or months are added to it."""
    if text := day_in(term):
        try:
            return date.fromisoformat(text)
        except ValueError:
            return None
    start, count, unit = shift_in(term) or (None, 0, "")
    day = day_of(start) if start and start.op != "string" and term.depth < 8 else None
    return day and shifted(day, count, unit)


def type_of_day(term: Term) -> str | None:
    """The type of the literal that `day_of` starts from."""
    shift = shift_in(term)
    return type_of_day(shift[0]) if shift else term.label if term.op == "cast" and term.label in MOMENTS else None


def day_literal(day: date, type: str) -> Term:
    return Term("cast", (string(day.isoformat()),), type, type)


def shift_in(term: Term) -> tuple[Term, int, str] | None:
    """A value, and the number and unit of what is added to it."""
    if term.op in ("dateadd", "datesub") and len(term.args) == 2:
        return _shift(term.args[1], term.args[0], term.label, -1 if term.op == "datesub" else 1)
    if term.op == "add" and len(term.args) == 2:
        for start, step in (term.args, term.args[::-1]):
            interval = step.args[0] if step.op == "neg" else step
            if interval.op == "interval" and len(interval.args) == 1:
                return _shift(start, interval.args[0], interval.label, 1 if interval is step else -1)
    return None


def _shift(start: Term, amount: Term, label: str, sign: int) -> tuple[Term, int, str] | None:
    count, unit = integer(Term("number", label=amount.label) if amount.op == "string" else amount), unit_in(label)
    if count is None or not unit:
        return None
    return (start, sign * count * _DAYS[unit], "DAY") if unit in _DAYS else (start, sign * count, unit)


def unit_in(label: str) -> str | None:
    """The unit of a call, if that is a whole number of days."""
    return next((word for word in label.split() if word in _DAYS or word in _MONTHS), None)


def shifted(day: date, count: int, unit: str) -> date | None:
    try:
        if unit == "DAY":
            return day + timedelta(days=count)
        year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS[unit], 12)
        # Dialects differ on what a month after the end of a month is.
        return date(year, month + 1, day.day) if day.day < 28 else None
    except (OverflowError, ValueError):
        return None


def period_of(day: date, unit: str) -> tuple[date, date] | None:
    """The first day of the period that holds a day, and of the next. Where a week starts is a setting."""
    if unit == "WEEK":
        return None
    start = day if unit == "DAY" else date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)
    end = shifted(start, 1, unit)
    return (start, end) if end else None
