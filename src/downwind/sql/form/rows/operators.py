"""Relational operators on the canonical form."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import count

from msgspec.structs import replace as altered

from downwind.sql.form.ops import Op
from downwind.sql.form.relations import Relation, Rows, SourceSpan, explained_by
from downwind.sql.form.rows.uniqueness import TableKeys, is_unique, no_keys
from downwind.sql.form.scalars.algebra import (
    apply,
    carry,
    carry_nullable,
    conjuncts,
    negate,
    never_null_under,
    over_rows,
    rewritten,
)
from downwind.sql.form.terms import (
    AGGREGATES,
    CORRELATED,
    FALSE,
    ONE,
    VARIES,
    Term,
    field,
    is_function_of,
    sequence,
    unordered,
)

# A CTE that is joined to itself, again and again, would double its members each time.
MOST_MEMBERS = 48


def restrict(relation: Relation, condition: Term) -> Relation:
    return altered(relation, rows=where(relation.rows, condition))


def where(rows: Rows, condition: Term) -> Rows:
    members, predicates = rows.members, set(rows.predicates)
    for predicate in conjuncts(over_rows(condition, lambda: rows.term)):
        if unmatched := _unmatched_side(predicate):
            members -= {unmatched}
            predicate = negate(Term("exists", unmatched.args))
        predicates.add(predicate)
    if FALSE in predicates:
        return Rows(members, frozenset({FALSE}))
    null_checks = {check for check in predicates if check.op == "not" and check.args[0].op == "is_null"}
    if null_checks:
        implied = set().union(*map(never_null_under, predicates - null_checks))
        predicates -= {check for check in null_checks if check.args[0].args[0] in implied}
    return Rows(members, frozenset(predicates))


def _unmatched_side(predicate: Term) -> Term | None:
    """The optional side of a join, if the predicate keeps just the rows that it has no match for."""
    if predicate.op != "is_null" or predicate.args[0].op != "field":
        return None
    member, value = predicate.args[0].args
    if member.op != "optional":
        return None
    conditions = Rows.from_term(member.args[0]).predicates
    return member if any(value in never_null_under(condition) for condition in conditions) else None


def enclose(relation: Relation, op: Op, details: Sequence[Term] = (), label: str = "") -> Relation:
    """Make the rows one member, which no filter moves in or out of."""
    member = Term(op, (relation.rows.term, *details), label)
    columns = relation.mapped(lambda term: carry(term, partial(field, member)))
    return Relation(Rows.of(member), columns, relation.notes)


def apart_from(left: Rows, right: Relation) -> Relation:
    """The right side of a join, as a numbered copy if it has a member in common with the left."""
    if len(right.rows.members) > MOST_MEMBERS:
        right = enclose(right, "block")
    if left.members.isdisjoint(right.rows.members):
        return right

    def copy(number: int, term: Term) -> Term:
        return Term("copy", (term,), str(number), term.type)

    number = next(n for n in count(1) if left.members.isdisjoint(copy(n, member) for member in right.rows.members))
    wrap = partial(copy, number)
    predicates = frozenset(carry(predicate, wrap) for predicate in right.rows.predicates)
    rows = Rows(frozenset(map(wrap, right.rows.members)), predicates)
    return Relation(rows, right.mapped(lambda term: carry(term, wrap)), right.notes)


def product(left: Relation, right: Relation) -> Relation:
    """The right side must be `apart_from` the left."""
    rows = Rows(left.rows.members | right.rows.members, left.rows.predicates | right.rows.predicates)
    return Relation(rows, left.columns + right.columns, (*left.notes, *right.notes)[-MOST_MEMBERS:])


def attach(left: Rows, right: Relation, *, optional: bool, table_keys: TableKeys) -> Relation:
    """What a relation that is worked out for each row of the left adds to it, ready for `product`.

    When that is always exactly one row, it adds no member, and so has no say in which rows exist.
    """
    op: Op = "optional" if optional else "lateral"
    member = next(term for n in count() if (term := Term(op, (right.rows.term,), str(n))) not in left.members)
    wrap = partial(field, member)
    if optional:
        columns = right.mapped(lambda term: carry_nullable(term, wrap))
    else:
        columns = right.mapped(lambda term: carry(term, wrap, moving=VARIES | CORRELATED))
    if right.rows.is_single or (optional and is_unique(right.rows, (), table_keys)):
        return Relation(Rows(), explained_by(columns, right.notes))
    return Relation(Rows.of(member), explained_by(columns, right.notes), right.notes)


def group(rows: Rows, keys: Collection[Term], sets: Term | None = None) -> tuple[Rows, Callable[[Term], Term]]:
    """The groups, and a function that turns an expression over the input into one over them."""
    if sets:
        member = Term("grouping_sets", (rows.term, sets))
        return Rows.of(member), partial(carry, wrap=partial(field, member), whole=set(keys))
    if not keys:
        return Rows(), partial(carry, wrap=partial(field, Term("total", (rows.term,))))
    listed = set(keys)
    needed = {key for key in listed if not is_function_of(key, (listed - {key}).__contains__)} or {ONE}
    # A filter on the keys keeps or drops whole groups, so it is the same before the grouping and after.
    lifted = {predicate for predicate in rows.predicates if is_function_of(predicate, needed.__contains__)}
    member = Term("group", (Rows(rows.members, rows.predicates - lifted).term, unordered(needed)))
    lift = partial(carry, wrap=partial(field, member), whole=needed - {ONE})

    def over_groups(term: Term) -> Term:
        return lift(_without_idle_extremes(term, needed) if term.holds & AGGREGATES else term)

    return Rows(frozenset({member}), frozenset(map(lift, lifted))), over_groups


def _without_idle_extremes(term: Term, keys: Collection[Term]) -> Term:
    """The least or most of a value that is one throughout a group, such as a total of the whole, is that value."""

    def is_given(part: Term) -> bool:
        return part in keys or (part.op == "field" and part.args[0].op == "total")

    def value_of(part: Term) -> Term | None:
        call = part.args[0] if part.op == "aggregate" else part
        is_extreme = call is not part and call.op in ("min", "max") and len(call.args) == 1
        return call.args[0] if is_extreme and is_function_of(call.args[0], is_given) else None

    return rewritten(term, value_of)


def distinct(relation: Relation, table_keys: TableKeys = no_keys) -> Relation:
    keys = [column.content for column in relation.columns]
    # A table's key may be NULL in many rows.
    never_null = set().union(*map(never_null_under, relation.rows.predicates)).intersection(keys)
    if is_unique(relation.rows, keys) or (never_null and is_unique(relation.rows, never_null, table_keys)):
        return relation
    rows, lift = group(relation.rows, keys)
    uses = [column.note for column in relation.columns if column.note]
    return Relation(rows, relation.mapped(lift), relation.notes).noted(SourceSpan("DISTINCT", rows.term, uses))


def first_of_each(rows: Rows, partition: Sequence[Term], order: Sequence[Term]) -> Rows:
    number = window(Term("rownumber"), partition, order)
    return where(rows, apply("eq", (number, ONE)))


def window(function: Term, partition: Sequence[Term], order: Sequence[Term], frame: Sequence[Term] = ()) -> Term:
    """A window function that is not yet tied to its rows. Within a partition, its own keys order nothing."""
    deciding = order if frame else [key for key in order if key.op != "ordered" or key.args[0] not in partition]
    return Term("over", (function, unordered(partition), sequence(deciding), *frame))
