"""What a constant stands for, beside the value that it is compared with."""

import re

from downwind.sql.form.ops import Op
from downwind.sql.form.terms import NULL, Term, string

_INTEGER_TYPES = frozenset({"TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT", "INT64", "INT128"})
_COUNTING: frozenset[Op] = frozenset({"count", "rownumber", "rank", "denserank", "ntile", "length", "datediff"})
MOMENTS = ("DATE", "TIMESTAMP")
# Longer ones may be told apart by one type and not by another.
_MOST_DIGITS = 7


def number_in(term: Term) -> float | None:
    literal = term.args[0] if term.op == "neg" else term
    digits = literal.label.replace(".", "", 1)
    if literal.op != "number" or not digits.isdecimal() or len(digits) > _MOST_DIGITS:
        return None
    return float(literal.label) if literal is term else 0 - float(literal.label)


def without_zeros(term: Term) -> Term:
    """A number without the zeros that end its fraction."""
    has_fraction = term.op == "number" and re.fullmatch(r"\d+\.\d*", term.label)
    return Term("number", label=term.label.rstrip("0").removesuffix(".")) if has_fraction else term


def successor(term: Term) -> Term | None:
    is_small = term.op == "number" and term.label.isdecimal() and len(term.label) <= _MOST_DIGITS
    return Term("number", label=str(int(term.label) + 1)) if is_small else None


def is_whole(term: Term) -> bool:
    while term.op in ("field", "aggregate", "over", "window", "filter") or _is_nullif(term):
        term = term.args[{"field": 1, "case": 2}.get(term.op, 0)]
    return term.op in _COUNTING or term.type in _INTEGER_TYPES


def is_integral(term: Term) -> bool:
    """Whether it is of some integer type, as a count is, and the sum or the extreme of integers."""
    while term.op in ("field", "side", "aggregate", "over", "window", "filter", "sum", "min", "max") and term.args:
        term = term.args[-1 if term.op in ("field", "side") else 0]
    return term.is_integral or is_whole(term)


def _is_nullif(term: Term) -> bool:
    return term.op == "case" and len(term.args) == 3 and term.args[1] == NULL


def day_in(term: Term) -> str | None:
    """The day that a literal names the start of."""
    literal = term.args[0] if term.op == "cast" and term.label in MOMENTS else term
    found = literal.op == "string" and re.fullmatch(r"(\d{4}-\d\d-\d\d)(?: 00:00(?::00)?)?", literal.label)
    return found[1] if found else None


def as_compared(literal: Term, value: Term) -> Term | None:
    """One spelling for a string or a day that a value is compared with, or None if it is neither."""
    if (day := day_in(literal)) and (value.type in MOMENTS or literal.op == "cast"):
        return Term("cast", (string(day),), value.type if value.type in MOMENTS else literal.label)
    return literal if literal.op == "string" else None


def as_collated(term: Term) -> str | None:
    """What is left of a word or a whole number under the most forgiving collation or conversion."""
    is_word = term.op == "string" and term.label.isascii() and term.label[:1].isalpha()
    if not is_word and not (term.op == "number" and term.label.isdigit()):
        return None
    return "".join(filter(str.isalnum, term.label.lower().lstrip("0")))
