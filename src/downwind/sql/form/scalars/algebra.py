"""The laws of scalar SQL. `apply` builds every expression, so that equal ones come out as one term.

Each law holds under three-valued logic. Sums and products are taken to be associative, which ignores overflow
and the last digit of a float.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from downwind.sql.form.ops import Op
from downwind.sql.form.scalars.comparisons import solved
from downwind.sql.form.scalars.constants import combined, integer
from downwind.sql.form.scalars.literals import as_collated, is_whole, successor
from downwind.sql.form.terms import (
    AGGREGATES,
    ATOMS,
    CORRELATED,
    FALSE,
    NULL,
    ONE,
    TRUE,
    VARIES,
    WINDOWS,
    ZERO,
    Term,
    by_digest,
    is_function_of,
    string,
    unordered,
    walk,
)

BOOLEAN = "BOOLEAN"
# Past these a term is left as it is: less is proved equal, and the work stays bounded.
_MOST_OPERANDS = 64
_DEEPEST = 100

# NULL in, NULL out.
STRICT: frozenset[Op] = frozenset({
    "eq", "neq", "lt", "lte", "not", "add", "mul", "div", "mod", "neg", "cast", "extract", "like", "ilike", "lower",
    "upper", "trim", "length", "abs", "round", "floor", "ceil", "datediff", "datetrunc", "timestamptrunc",
})  # fmt: skip
_NEVER_NULL: frozenset[Op] = frozenset({"is_null", "is_true", "same", "exists"})


def apply(op: Op, args: Sequence[Term], label: str = "") -> Term:
    if op == "cast":
        return args[0] if args[0].type == label else Term(op, args, label, label)
    law = _LAWS.get(op)
    return law(op, args) if law else Term(op, args, label)


def negate(term: Term) -> Term:
    match term.op:
        case "not":
            return term.args[0]
        case "true" | "false":
            return FALSE if term == TRUE else TRUE
        case "eq" | "neq":
            return Term("neq" if term.op == "eq" else "eq", term.args, type=BOOLEAN)
        case "coalesce" if term.args[1:] in ((TRUE,), (FALSE,)):
            return apply("coalesce", [negate(arg) for arg in term.args])
        case "lt" | "lte":
            return apply("lte" if term.op == "lt" else "lt", term.args[::-1])
        case "and" | "or" if term.depth < 8:
            return apply("or" if term.op == "and" else "and", [negate(arg) for arg in term.args])
    return Term("not", (term,), type=BOOLEAN)


def as_condition(term: Term) -> Term:
    """The simplest term that is true when this one is. In a condition, NULL and FALSE are alike."""
    if term.op in ("and", "or") and term.depth < 8:
        return apply(term.op, [as_condition(arg) for arg in term.args])
    if term.op == "is_true":
        return term.args[0]
    if term == NULL or (term.op in ("eq", "neq", "lt", "lte") and NULL in term.args):
        return FALSE
    if term.op == "case" and all(result in (FALSE, NULL) for result in (*term.args[1::2], term.args[-1])):
        return term if term.holds & AGGREGATES else FALSE
    if term.op in ("eq", "neq"):
        for flag, constant in (term.args, term.args[::-1]):
            # A number is false just when it equals FALSE, but may be true without equalling TRUE.
            if (constant == TRUE and flag.type == BOOLEAN) or (constant == FALSE and flag.type in (None, BOOLEAN)):
                return as_condition(flag if (constant == TRUE) == (term.op == "eq") else negate(flag))
    if term.op == "coalesce" and term.args[1:] == (FALSE,):
        return as_condition(term.args[0])
    if term.op == "in_query":
        return term.args[1]
    return term


def conjuncts(condition: Term) -> tuple[Term, ...]:
    condition = as_condition(condition)
    return condition.args if condition.op == "and" else () if condition == TRUE else (condition,)


def never_null_under(condition: Term) -> set[Term]:
    """The values that cannot be NULL in a row that meets the condition."""
    if condition.op == "or":
        return set.intersection(*map(never_null_under, condition.args))
    if condition.op == "not" and condition.args[0].op == "is_null":
        condition = condition.args[0].args[0]
    return set(walk([condition], lambda term: term.op in STRICT))


def carry(term: Term, wrap: Callable[[Term], Term], whole: Collection[Term] = (), moving: int = VARIES) -> Term:
    """The same expression at another level: each value that a row supplies, or that is in `whole`, is wrapped."""
    if term.op in ATOMS:  # as most columns are
        return wrap(term)
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if part in whole:
            return wrap(part)
        if not part.holds & moving:
            return part
        too_deep = part.depth > _DEEPEST and not part.holds & (AGGREGATES | WINDOWS)
        if part.op in ATOMS or part.op in ("aggregate", "outer") or too_deep:
            return wrap(part)
        if part not in done:
            done[part] = apply(part.op, [visit(arg) for arg in part.args], part.label)
        return done[part]

    return visit(term)


def rewritten(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """The same expression with some values of its own level put for others."""
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if part not in done:
            changed = change(part)
            is_closed = changed or not part.holds or part.op in ATOMS or part.op == "outer" or part.depth > _DEEPEST
            args = part.args if is_closed else tuple(map(visit, part.args))
            done[part] = changed or (part if args == part.args else apply(part.op, args, part.label))
        return done[part]

    return visit(term)


def carry_nullable(term: Term, wrap: Callable[[Term], Term]) -> Term:
    """Like `carry`, into rows that an outer join may fill with NULLs: there, even a constant can be NULL."""
    if term.op in ATOMS or not term.holds & VARIES or term.depth > 6:
        return wrap(term)
    if not term.holds & CORRELATED and _is_null_without_a_row(term):
        return carry(term, wrap)
    if term.op not in STRICT:
        return wrap(term)
    return apply(term.op, [carry_nullable(arg, wrap) if arg.holds else arg for arg in term.args], term.label)


def _is_null_without_a_row(term: Term) -> bool:
    """Whether it is NULL when every value that a row supplies is."""
    if term.op in STRICT:
        return any(map(_is_null_without_a_row, term.args))
    if term.op == "case":
        *steps, default = term.args
        branches = zip(steps[::2], steps[1::2], strict=True)
        return _is_null_without_a_row(default) and all(any(map(_is_null_without_a_row, each)) for each in branches)
    if term.op in ("coalesce", "and", "or"):
        return all(map(_is_null_without_a_row, term.args))
    return term.op in ATOMS or term == NULL


def from_outside(term: Term) -> Term:
    """A value of the enclosing query, as a subquery or the optional side of a join sees it."""
    return carry(term, lambda atom: Term("outer", (atom,), type=atom.type), moving=VARIES | CORRELATED)


def over_rows(term: Term, rows: Callable[[], Term]) -> Term:
    """Tie each window function to the rows that it is computed over."""
    if not term.holds & WINDOWS:
        return term
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if not part.holds & WINDOWS:
            return part
        if part not in done:
            args = [visit(arg) for arg in part.args]
            if part.op == "over":
                done[part] = Term("window", (*args, _seen_by(args, rows())), part.label)
            else:
                done[part] = apply(part.op, args, part.label)
        return done[part]

    return visit(term)


def _seen_by(window: Sequence[Term], rows: Term) -> Term:
    """A filter on the partition keys keeps or drops whole partitions, so a window function cannot tell it is there."""
    keys = window[1].args if len(window) > 1 else ()
    members, predicates = rows.args
    felt = [each for each in predicates.args if not (keys and is_function_of(each, keys.__contains__))]
    return rows if len(felt) == len(predicates.args) else Term("rows", (members, unordered(felt)))


def is_row_number(term: Term) -> bool:
    return term.op in ("over", "window") and term.args[0].op == "rownumber"


def _flattened(op: Op, args: Iterable[Term]) -> list[Term]:
    return [part for arg in args for part in (arg.args if arg.op == op and len(arg.args) < _MOST_OPERANDS else (arg,))]


def _connective(op: Op, args: Sequence[Term]) -> Term:
    neutral = TRUE if op == "and" else FALSE
    operands = {part for arg in args for part in (arg.args if arg.op == op else (arg,))} - {neutral}
    if negate(neutral) in operands:
        return negate(neutral)
    if len(operands) < _MOST_OPERANDS:
        # `a or (a and b)` is `a`.
        parts = {each: set(each.args) if each.op == ("or" if op == "and" else "and") else {each} for each in operands}
        wider = {each for each in operands if len(parts[each]) > 1 and not each.holds & AGGREGATES}
        operands -= {each for each in wider if any(less < parts[each] for less in parts.values())}
        operands -= {
            each for each in wider if any(part.op == op and operands.issuperset(part.args) for part in each.args)
        }
    if len(operands) < 2:
        return operands.pop() if operands else neutral
    return Term(op, sorted(operands, key=by_digest), type=BOOLEAN)


def _arithmetic(op: Op, args: Sequence[Term]) -> Term:
    operands = _flattened(op, args)
    kept = args if _has_interval(operands) else combined(op, operands)
    return Term(op, sorted(kept, key=by_digest)) if len(kept) > 1 else kept[0]


def _has_interval(operands: Iterable[Term]) -> bool:
    """A month and then a day is not a day and then a month."""
    return any((each.args[0] if each.op == "neg" else each).op == "interval" for each in operands)


def _minus(op: Op, args: Sequence[Term]) -> Term:
    value = args[0]
    if value.op == "add" and value.depth < 8 and not _has_interval(value.args):
        return apply("add", [apply(op, (each,)) for each in value.args])
    return value.args[0] if value.op == op else Term(op, args)


def _symmetric(op: Op, args: Sequence[Term]) -> Term:
    return Term(op, sorted(args, key=by_digest), type=BOOLEAN)


def _equality(op: Op, args: Sequence[Term]) -> Term:
    return solved(op, args, apply) or _symmetric(op, args)


def _is_null(op: Op, args: Sequence[Term]) -> Term:
    if args[0] == NULL or _is_literal(args[0]):
        return TRUE if args[0] == NULL else FALSE
    return _symmetric(op, args)


def _is_literal(term: Term) -> bool:
    """Oracle takes the empty string for NULL."""
    return term.op in ("number", "true", "false") or (term.op == "string" and bool(term.label))


def _joined_text(op: Op, args: Sequence[Term]) -> Term:
    parts = with_strings_joined(_flattened(op, args))
    return parts[0] if len(parts) == 1 and parts[0].op == "string" else Term(op, parts)


def with_strings_joined(parts: Iterable[Term]) -> list[Term]:
    runs = ((is_text, list(run)) for is_text, run in groupby(parts, key=lambda part: part.op == "string"))
    return [
        part for is_text, run in runs for part in ([string("".join(each.label for each in run))] if is_text else run)
    ]


def _same(op: Op, args: Sequence[Term]) -> Term:
    """IS NOT DISTINCT FROM. A literal is never NULL."""
    value, other = sorted(args, key=lambda arg: arg.op in ("string", "number", "true", "false"))
    if other in (TRUE, FALSE) and value.type == BOOLEAN:
        return apply("is_true", (value if other == TRUE else negate(value),))
    if other.op not in ("string", "number"):
        return _symmetric(op, args)
    return apply("and", (apply("eq", args), negate(apply("is_null", (value,)))))


def _less(op: Op, args: Sequence[Term]) -> Term:
    if simpler := solved(op, args, apply):
        return simpler
    low, high = args
    # Among whole numbers, `n <= 3` is `n < 4`, and `3 < n` is `4 <= n`.
    if op == "lte" and is_whole(low) and (following := successor(high)):
        return apply("lt", (low, following))
    if op == "lt" and is_whole(high) and (following := successor(low)):
        return apply("lte", (following, high))
    is_rank = low.op in ("over", "window") and low.args[0].op in ("rownumber", "rank", "denserank")
    if is_rank and op == "lt" and high == successor(ONE):
        return apply("eq", (low, ONE))
    return Term(op, args, type=BOOLEAN)


def _is_true(op: Op, args: Sequence[Term]) -> Term:
    condition = as_condition(args[0])
    return condition if _is_two_valued(condition) else Term(op, (condition,), type=BOOLEAN)


def _is_two_valued(term: Term) -> bool:
    return (term.args[0] if term.op == "not" else term).op in _NEVER_NULL


def _coalesce(op: Op, args: Sequence[Term]) -> Term:
    operands = [operand for operand in dict.fromkeys(_flattened(op, args)) if operand != NULL] or [NULL]
    last = next((n for n, operand in enumerate(operands) if _is_literal(operand)), len(operands))
    if _are_idle(operands[last + 1 :], operands[: last + 1]):
        operands = operands[: last + 1]
    if len(operands) == 2 and operands[0].type == BOOLEAN:
        if operands[1] == FALSE:
            return apply("is_true", operands[:1])
        if operands[1] == TRUE:
            return negate(apply("is_true", [negate(operands[0])]))
    return Term(op, operands) if len(operands) > 1 else operands[0]


def _case(op: Op, args: Sequence[Term]) -> Term:
    """The arguments are a condition and its result, any number of times, and then the default."""
    *steps, default = args
    branches = [(as_condition(when), then) for when, then in zip(steps[::2], steps[1::2], strict=True)]
    branches, default = _live(branches, default)
    if len(branches) > _MOST_OPERANDS or (len(branches) > 1 and _are_exclusive([when for when, _ in branches])):
        return _branching(branches, default)
    # From the last branch up, so that it makes no difference how the author nested them.
    for when, then in reversed(branches):
        default = _choice(when, then, default)
    return default


def _live(branches: list[tuple[Term, Term]], default: Term) -> tuple[list[tuple[Term, Term]], Term]:
    """Without the branches that are never taken."""
    last = next((n for n, (when, _) in enumerate(branches) if when == TRUE), len(branches))
    live = [branch for branch in branches[:last] if branch[0] != FALSE]
    if len(live) == len(branches):
        return branches, default
    results = [*(then for _, then in branches), default]
    kept = [*(then for _, then in live), results[last]]
    is_idle = _are_idle(set(results) - set(kept), kept) and not any(
        when.holds & AGGREGATES for when, _ in branches[last:]
    )
    return (live, results[last]) if is_idle else (branches, default)


def _are_idle(dead: Iterable[Term], live: Sequence[Term]) -> bool:
    """A result that is never given still has a say in the type, and an aggregate in it groups the rows."""
    kinds = {_kind(term) for term in live} - {None}
    return all(term == NULL or (_kind(term) in kinds and not term.holds & AGGREGATES) for term in dead)


def _kind(term: Term) -> str | None:
    if integer(term) is not None or term.type in ("INT", "INTEGER", "INT64"):
        return "integer"
    return "string" if term.op == "string" else term.type


def _branching(branches: list[tuple[Term, Term]], default: Term) -> Term:
    if default.op == "case" and len(default.args) < 2 * _MOST_OPERANDS:
        *steps, default = default.args
        branches = [*branches, *zip(steps[::2], steps[1::2], strict=True)]
    if len(branches) > 1 and _are_exclusive([when for when, _ in branches]):
        branches.sort(key=lambda branch: branch[1].digest)
    parts: list[Term] = []
    for then, alike in groupby(branches, key=itemgetter(1)):
        parts += [apply("or", [when for when, _ in alike]), then]
    return Term("case", [*parts, default])


def _choice(when: Term, then: Term, otherwise: Term) -> Term:
    if when.op == "not" and _is_two_valued(when):
        return apply("case", (as_condition(when.args[0]), otherwise, then))
    if when.op == "is_null" and when.args[0] == otherwise:
        return apply("coalesce", (otherwise, then))
    if {then, otherwise} == {TRUE, FALSE}:
        holds = apply("is_true", (when,))
        return holds if then == TRUE else negate(holds)
    return _guarded_division(when, then, otherwise) or _branching([(when, then)], otherwise)


def _guarded_division(when: Term, then: Term, otherwise: Term) -> Term | None:
    """A division that is skipped when its divisor is zero, as a division by NULLIF."""
    skipped, quotient = (then, otherwise) if when.op == "eq" else (otherwise, then)
    if when.op not in ("eq", "neq") or skipped != NULL or quotient.op != "div":
        return None
    # The arguments of a call are in the order of their names: `expression`, the divisor, comes before `this`.
    divisor, dividend = quotient.args
    if set(when.args) != {divisor, ZERO}:
        return None
    return Term("div", (apply("case", (apply("eq", when.args), NULL, divisor)), dividend), quotient.label)


def _are_exclusive(conditions: Sequence[Term]) -> bool:
    """Whether each compares one value with other words or whole numbers than the rest do, under any collation."""
    tests = [test for condition in conditions for test in (condition.args if condition.op == "or" else (condition,))]
    subjects, constants = set(), set()
    for test in tests:
        if test.op != "eq":
            return False
        subject, constant = sorted(test.args, key=lambda arg: arg.op in ("string", "number"))
        if (word := as_collated(constant)) is None:
            return False
        subjects.add(subject)
        constants.add(word)
    return len(subjects) == 1 and len(constants) == len(tests)


_LAWS: dict[Op, Callable[[Op, Sequence[Term]], Term]] = {
    "and": _connective,
    "or": _connective,
    "not": lambda op, args: negate(args[0]),
    "eq": _equality,
    "neq": _equality,
    "same": _same,
    "is_null": _is_null,
    "lt": _less,
    "lte": _less,
    "is_true": _is_true,
    "add": _arithmetic,
    "mul": _arithmetic,
    "neg": _minus,
    "join_text": _joined_text,
    "coalesce": _coalesce,
    "case": _case,
    "set": lambda op, args: unordered(args),
}
