"""Comparisons with a constant, solved for the value that is compared."""

import operator
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from downwind.sql.form.ops import Op
from downwind.sql.form.scalars import constants
from downwind.sql.form.scalars.literals import MOMENTS, is_whole
from downwind.sql.form.terms import FALSE, TRUE, Term

Apply = Callable[[Op, Sequence[Term]], Term]
# The value is on the left.
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq, "neq": operator.ne, "lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge,
}  # fmt: skip
_MIRRORED = {"eq": "eq", "neq": "neq", "lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte"}


def solved(op: Op, args: Sequence[Term], apply: Apply) -> Term | None:
    """A simpler term that has the same value, NULL included, if there is one."""
    if None not in (numbers := [constants.exact(arg) for arg in args]):
        return TRUE if _TESTS[op](*numbers) else FALSE
    for test, (value, other) in ((op, args), (_MIRRORED[op], args[::-1])):
        if not value.holds or other.holds:
            continue
        if (bound := constants.integer(other)) is not None:
            return _with_number(test, value, bound, apply)
        if day := constants.day_of(other):
            return _with_day(test, value, other, day, apply)
    return None


def _compare(test: str, value: Term, other: Term, apply: Apply) -> Term:
    ops: dict[str, Op] = {"eq": "eq", "neq": "neq", "lt": "lt", "lte": "lte"}
    return apply(ops[test], (value, other)) if test in ops else apply(ops[_MIRRORED[test]], (other, value))


def _with_number(test: str, value: Term, bound: int, apply: Apply) -> Term | None:
    """Only whole numbers are moved to the other side, since floats would round."""
    if value.op == "neg" and is_whole(value.args[0]):
        return _compare(_MIRRORED[test], value.args[0], constants.number(-bound), apply)
    for rest, offset in (value.args, value.args[::-1]) if value.op == "add" and len(value.args) == 2 else ():
        if (moved := constants.integer(offset)) is not None and is_whole(rest.args[0] if rest.op == "neg" else rest):
            return _compare(test, rest, constants.number(bound - moved), apply)
    return None


def _with_day(test: str, value: Term, written: Term, day: date, apply: Apply) -> Term | None:
    def compare(test: str, value: Term, day: date) -> Term:
        return _compare(test, value, constants.day_literal(day, value.type or ""), apply)

    start, count, unit = constants.shift_in(value) or (value, 0, "")
    # Some functions that add days drop the time of day.
    is_exact = start.type == "DATE" or (start.type in MOMENTS and value.op == "add")
    if unit == "DAY" and is_exact and (earlier := constants.shifted(day, -count, unit)):
        return compare(test, start, earlier)
    if period := _truncated_to(value, day):
        inner, (first, following) = value.args[0], period
        reached = first if first == day else following
        if test in ("eq", "neq"):
            within = apply("and", (compare("gte", inner, reached), compare("lt", inner, following)))
            return within if test == "eq" else apply("not", (within,))
        return compare("lt" if test in ("lt", "lte") else "gte", inner, reached if test in ("lt", "gte") else following)
    if value.type == "DATE" and test in ("lte", "gt") and (next_day := constants.shifted(day, 1, "DAY")):
        return compare("lt" if test == "lte" else "gte", value, next_day)
    # Some dialects make a timestamp of a day and an interval, which text that is tested for equality could tell.
    type = (
        value.type if value.type in MOMENTS else constants.type_of_day(written) if test not in ("eq", "neq") else None
    )
    literal = constants.day_literal(day, type) if type else written
    return None if literal == written else _compare(test, value, literal, apply)


def _truncated_to(value: Term, day: date) -> tuple[date, date] | None:
    is_truncation = value.op in ("datetrunc", "timestamptrunc") and len(value.args) == 1
    unit = constants.unit_in(value.label) if is_truncation and value.args[0].type in MOMENTS else None
    return constants.period_of(day, unit) if unit else None
