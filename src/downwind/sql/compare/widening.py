"""A wider integer holds the same values, so it changes the type of some expressions and the value of almost none."""

from collections.abc import Set

from downwind.sql.compare.differences import Pair
from downwind.sql.form.scalars.algebra import STRICT
from downwind.sql.form.terms import Term, walk
from downwind.sql.parse.dialects import DialectRules
from downwind.sql.results import Place

INTEGER_BYTES = {"TINYINT": 1, "SMALLINT": 2, "INT": 4, "INTEGER": 4, "BIGINT": 8, "INT64": 8, "INT128": 16}
# Their type is the same whatever the width of their arguments.
_ABSORBING = frozenset(
    {"eq", "neq", "lt", "lte", "same", "is_null", "is_true", "cast", "count", "exists", "in_query", "ordered", "set"}
    | {"rows", "group", "limit", "optional", "total", "union"}
)
# Their value is. Any other function may look at the bits, as a hash does.
_INDIFFERENT = (
    _ABSORBING
    | STRICT
    | {"and", "or", "case", "coalesce", "sum", "min", "max", "avg", "distinct", "lag", "lead", "greatest", "least"}
    | {"column", "field", "copy", "outer", "branches", "aggregate", "window", "sequence", "subquery"}
)


def is_widening(pair: Pair) -> bool:
    if pair.new is None or pair.new.term.op != "cast" or pair.new.term.args[0] != pair.old.term:
        return False
    old, new = (INTEGER_BYTES.get(term.type or "") for term in (pair.old.term, pair.new.term))
    return old is not None and new is not None and old < new


def changing_type(term: Term, widened: Set[Place], language: DialectRules) -> set[Place]:
    """Those of the widened columns that the type of a term may depend on."""
    absorbing = _ABSORBING | {"sum"} if language.sums_are_widest else _ABSORBING
    parts = walk([term], lambda part: part.op not in absorbing and not part.reads.isdisjoint(widened))
    return {place for part in parts if part.op == "column" for place in part.reads & widened}


def changing_value(term: Term, widened: Set[Place]) -> set[Place]:
    parts = walk([term], lambda part: not part.reads.isdisjoint(widened))
    return {place for part in parts if part.op not in _INDIFFERENT for place in part.reads & widened}
