"""Values that a join or a filter makes equal in every row, so that one can stand for the rest."""

from collections.abc import Callable, Collection, Iterable

from msgspec.structs import replace as altered

from downwind.sql.form.relations import Relation, Rows
from downwind.sql.form.rows.operators import MOST_MEMBERS
from downwind.sql.form.scalars.algebra import apply, conjuncts, rewritten
from downwind.sql.form.scalars.constants import exact, integer
from downwind.sql.form.scalars.implication import essential
from downwind.sql.form.scalars.literals import is_whole
from downwind.sql.form.terms import ATOMS, CORRELATED, Term, typed, walk

# The types that a small whole number has when it is written out.
_LITERAL_TYPES = ("INT", "INTEGER", "INT64")


def equated(relation: Relation) -> Relation:
    """Its columns and predicates, said of one value for each set of equal ones, and with nothing said twice."""
    if len(relation.rows.members) > MOST_MEMBERS:
        return relation
    rows, stand_ins = _equated(relation.rows, (), _is_local)
    return altered(relation, rows=rows, columns=relation.mapped(lambda term: rewritten(term, stand_ins.get)))


def matches_given(rows: Rows, outside: Collection[Term]) -> Rows:
    """The rows of the optional side of a join, without the filters that it copies from the other side."""
    return _equated(rows, outside, lambda term: True)[0]


def _is_local(term: Term) -> bool:
    return not term.holds & CORRELATED


def _equated(rows: Rows, given: Collection[Term], may_stand: Callable[[Term], bool]) -> tuple[Rows, dict[Term, Term]]:
    pairs = [each.args for each in rows.predicates if each.op == "eq" and all(map(may_stand, each.args))]
    alike = [pair for pair in pairs if _are_interchangeable(*pair)]
    stand_ins = _stand_ins(alike)
    others = [[stand_ins.get(side, side) for side in pair] for pair in pairs]
    as_numbers = _stand_ins(pair for pair in others if all(map(_may_be_number, pair)))

    def restated(predicates: Iterable[Term]) -> set[Term]:
        changed = (rewritten(each, stand_ins.get) for each in predicates)
        moved = (rewritten(each, as_numbers.get) if _is_about_numbers(each) else each for each in changed)
        return {part for each in moved for part in conjuncts(each)}

    links = {apply("eq", pair) for pair in stand_ins.items()}
    rest = restated(each for each in rows.predicates if each.op != "eq" or each.args not in alike)
    # A value that is equated with two numbers has only one of them to stand for it.
    rest |= restated(apply("eq", pair) for pair in alike if any(integer(side) is not None for side in pair))
    return Rows(rows.members, essential(rest, links | restated(given)) | links), stand_ins


def _is_value(term: Term) -> bool:
    return term.op in ATOMS or term.op == "outer"


def _may_be_number(term: Term) -> bool:
    """Equal values lie alike among the numbers, even if their types differ or are not known."""
    return _is_value(term) and (term.type is None or is_whole(term))


def _are_interchangeable(one: Term, other: Term) -> bool:
    if _is_value(one) and _is_value(other):
        return one != other and one.type is not None and one.type == other.type
    value, constant = (one, other) if _is_value(one) else (other, one)
    return _is_value(value) and value.type in _LITERAL_TYPES and integer(constant) is not None


def _is_about_numbers(predicate: Term) -> bool:
    tests = walk([predicate], lambda part: part.op in ("and", "or"))
    return all(
        test.op in ("and", "or")
        or (
            test.op in ("eq", "neq", "lt", "lte")
            and any(map(_is_value, test.args))
            and any(exact(side) is not None for side in test.args)
        )
        for test in tests
    )


def _stand_ins(pairs: Iterable[Iterable[Term]]) -> dict[Term, Term]:
    """A constant stands for its equals before a value of the enclosing query does, and that before any other."""
    sets: dict[Term, frozenset[Term]] = {}
    for pair in pairs:
        merged = frozenset[Term]().union(*(sets.get(side, {side}) for side in pair))
        sets |= dict.fromkeys(merged, merged)
    firsts: dict[Term, Term] = {}
    for equal in set(sets.values()):
        firsts |= dict.fromkeys(equal, min(equal, key=lambda each: (bool(each.holds), _is_local(each), each.digest)))
    return {
        term: typed(first, term.type) if term.type and not first.holds else first
        for term, first in firsts.items()
        if term.holds and term != first
    }
