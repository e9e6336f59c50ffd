"""What follows from the predicates that a row is known to meet."""

from collections.abc import Collection, Iterable
from decimal import Decimal

from downwind.sql.form.scalars.algebra import apply, conjuncts, negate, never_null_under
from downwind.sql.form.scalars.constants import day_of, exact
from downwind.sql.form.scalars.literals import MOMENTS
from downwind.sql.form.terms import FALSE, TRUE, Term, by_digest

# Past these, predicates are left as they are.
_MOST_PREDICATES = 40
_MOST_OPTIONS = 24

# A point on the line, and whether what is meant lies just below it, on it or just above.
_Edge = tuple[Decimal, int]
_ENDS: tuple[_Edge, _Edge] = (Decimal("-inf"), 0), (Decimal("inf"), 0)


def essential(predicates: Collection[Term], given: Collection[Term] = ()) -> frozenset[Term]:
    """Predicates that hold in the same rows, of those that meet `given`, with none that the others imply."""
    if len(predicates) + len(given) > _MOST_PREDICATES:
        return frozenset(predicates)
    kept = set(predicates)
    for predicate in _longest_first(predicates):
        kept.discard(predicate)
        kept.update(conjuncts(_given(predicate, {*kept, *given})))
    for predicate in _longest_first(kept):
        if _implies({*kept, *given} - ({predicate} - set(given)), predicate):
            kept.remove(predicate)
    return frozenset({FALSE} if FALSE in kept else kept)


def _longest_first(predicates: Iterable[Term]) -> list[Term]:
    return sorted(predicates, key=lambda each: (-each.depth, by_digest(each)))


def _is_small(condition: Term) -> bool:
    return condition.op not in ("and", "or") or (len(condition.args) <= _MOST_OPTIONS and condition.depth <= 8)


def _given(condition: Term, facts: set[Term]) -> Term:
    """The condition, without the options that the facts rule out and the parts that they settle."""
    if not _is_small(condition):
        return condition
    if _follows(facts, negate(condition)):
        return FALSE
    if condition.op not in ("and", "or"):
        return TRUE if _follows(facts, condition) else condition
    parts = [_given(part, facts) for part in condition.args]
    shared = set.intersection(*(set(conjuncts(part)) for part in parts)) if condition.op == "or" else set()
    if not shared:
        return apply(condition.op, parts)
    rest = apply("or", [apply("and", list(set(conjuncts(part)) - shared)) for part in parts])
    return apply("and", [*shared, rest])


def _implies(facts: set[Term], condition: Term) -> bool:
    """Tries the options of one fact at a time."""
    choices = (fact.args for fact in facts if fact.op == "or" and _is_small(fact))
    return _follows(facts, condition) or any(
        all(_follows({*facts, *conjuncts(option)}, condition) for option in options)
        for options in choices
        if any(option.reads & condition.reads for option in options)
    )


def _follows(facts: set[Term], condition: Term) -> bool:
    if condition in facts or condition == TRUE:
        return True
    if condition.op in ("and", "or"):
        needed = all if condition.op == "and" else any
        return _is_small(condition) and needed(_follows(facts, part) for part in condition.args)
    if condition.op == "eq" and condition.args[0] == condition.args[1] and condition.args[0].type:
        condition = negate(apply("is_null", condition.args[:1]))
    if condition.op == "not" and condition.args[0].op == "is_null":
        return any(condition.args[0].args[0] in never_null_under(fact) for fact in facts if fact.op != "or")
    return _is_within_bounds(facts, condition)


def _is_within_bounds(facts: set[Term], condition: Term) -> bool:
    wanted = _range(apply("eq", condition.args) if condition.op == "neq" else condition)
    known = [found for fact in facts if (found := _range(fact)) and found[0] == wanted[0]] if wanted else []
    if not (wanted and known):
        return False
    low, high = max(each[1] for each in known), min(each[2] for each in known)
    return (high < wanted[1] or wanted[2] < low) if condition.op == "neq" else (wanted[1] <= low and high <= wanted[2])


def _range(test: Term) -> tuple[Term, _Edge, _Edge] | None:
    """The value that a test bounds, and the least and most that it may be."""
    for value, other in (test.args, test.args[::-1]) if test.op in ("eq", "lt", "lte") else ():
        day = day_of(other) if value.type in MOMENTS else None
        point = Decimal(day.toordinal()) if day else None if value.type in MOMENTS else exact(other)
        if point is None:
            continue
        if test.op == "eq":
            return value, (point, 0), (point, 0)
        gap = int(test.op == "lt")
        return (value, _ENDS[0], (point, -gap)) if value is test.args[0] else (value, (point, gap), _ENDS[1])
    return None
