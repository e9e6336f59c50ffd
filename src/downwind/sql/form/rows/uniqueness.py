"""Proofs that some values pick out at most one row."""

from collections.abc import Callable, Collection, Iterable, Iterator

from downwind.sql.form.relations import Rows
from downwind.sql.form.scalars.algebra import is_row_number, never_null_under
from downwind.sql.form.terms import ATOMS, ONE, Term, by_digest, is_function_of, walk

# Whether a table has at most one row for any values, other than NULL, of these columns.
TableKeys = Callable[[str, frozenset[str]], bool]


def no_keys(table: str, keys: frozenset[str]) -> bool:
    return False


def is_unique(rows: Rows, given: Iterable[Term] = (), table_keys: TableKeys = no_keys) -> bool:
    # The optional side of a join yields no facts, so it is only looked at once all else has held.
    rest = sorted(map(_original, rows.members - _settled(rows, given, table_keys)), key=by_digest)
    return all(member.op == "optional" for member in rest) and all(
        is_unique(Rows.from_term(member.args[0]), (), table_keys) for member in rest
    )


def deciding_keys(rows: Rows, keys: Iterable[Term], table_keys: TableKeys) -> list[Term]:
    """The keys of a grouping, less those that come from a row which the others pick out."""
    # A table's key may be NULL in many rows, and those would make one group.
    never_null = set().union(*map(never_null_under, rows.predicates))
    kept = set(keys)
    for key in sorted(kept, key=by_digest):
        others = kept - {key}
        settled = _settled(rows, others & never_null, table_keys) if others & never_null else set()
        if others and _follows(key, others, settled | _looked_up(key, rows, others, settled)):
            kept.remove(key)
    return list(kept)


def _looked_up(term: Term, rows: Rows, known: Collection[Term], settled: Collection[Term]) -> set[Term]:
    """The optional sides behind a term that give one row, and are joined on what is known."""
    members = {part.args[0] for part in walk([term], lambda part: part.op not in ATOMS) if part.op == "field"}

    def is_joined_on_known(member: Term) -> bool:
        parts = walk([member], lambda part: part.op != "outer" or part.args[0].op == "outer")
        return all(_follows(part.args[0], known, settled) for part in parts if part.op == "outer")

    return {member for member in members - rows.members if member.op == "optional" and is_joined_on_known(member)}


def _follows(term: Term, known: Collection[Term], settled: Collection[Term]) -> bool:
    return is_function_of(term, lambda part: part in known or _owner(part) in settled)


def _settled(rows: Rows, given: Iterable[Term], table_keys: TableKeys) -> set[Term]:
    """Follow equalities and keys from the given values until every member is down to one row, or nothing is new."""
    known = set(given)
    settled: set[Term] = set()
    equalities = [predicate.args for predicate in rows.predicates if predicate.op == "eq"]

    def is_fixed(term: Term) -> bool:
        return _follows(term, known, settled)

    needed = {member for member in rows.members if _original(member).op != "optional"}
    while not needed <= settled:
        progress = len(known), len(settled)
        for sides in equalities:
            if any(map(is_fixed, sides)):
                known.update(sides)
        for partition, members in _first_row_filters(equalities):
            if all(map(is_fixed, partition)):
                settled.update(members)
        for member in sorted(needed - settled, key=by_digest):
            if _is_settled(member, known, table_keys):
                settled.add(member)
        if progress == (len(known), len(settled)):
            break
    return settled


def _original(member: Term) -> Term:
    return _original(member.args[0]) if member.op == "copy" else member


def _first_row_filters(equalities: list[tuple[Term, ...]]) -> Iterator[tuple[tuple[Term, ...], frozenset[Term]]]:
    """For each `row_number() = 1`, its partition and the members that it numbers."""
    for sides in equalities:
        for window, constant in (sides, sides[::-1]):
            if constant == ONE and window.op == "window" and is_row_number(window):
                yield window.args[1].args, Rows.from_term(window.args[-1]).members


def _owner(term: Term) -> Term | None:
    if term.op in ("column", "field"):
        return term.args[0]
    if term.op == "copy" and (inner := _owner(term.args[0])):
        return Term("copy", (inner,), term.label)
    return None


def _is_settled(member: Term, known: set[Term], table_keys: TableKeys) -> bool:
    facts = [term for term in known if _owner(term) == member]
    match member.op:
        case "copy":
            return _is_settled(member.args[0], {fact.args[0] for fact in facts}, table_keys)
        case "scan":
            return table_keys(member.label, frozenset(fact.label for fact in facts))
        case "group":
            return set(member.args[1].args) <= {fact.args[1] for fact in facts}
        case "limit":
            inner = Rows.from_term(member.args[0])
            return member.label == "one" or is_unique(inner, (fact.args[1] for fact in facts), table_keys)
    return False
