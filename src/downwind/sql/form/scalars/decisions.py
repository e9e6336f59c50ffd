"""Conditional expressions, compared by what they give in every case.

An expression asks a few questions of a row: whether a test is true, false or NULL, and where a value lies among the
numbers that it is compared with. Its results for every combination of answers make a decision tree, which is the
same however the CASE, COALESCE, AND and OR were arranged. Questions are taken to be independent: that adds
combinations which no row has, so it can hide an equality and cannot invent one.
"""

import re
from collections.abc import Sequence
from itertools import groupby
from math import prod
from operator import itemgetter

from downwind.sql.form.ops import Op
from downwind.sql.form.scalars.algebra import BOOLEAN, STRICT, apply, negate
from downwind.sql.form.scalars.constants import day_of
from downwind.sql.form.scalars.literals import MOMENTS, as_compared, day_in, is_whole, number_in
from downwind.sql.form.terms import FALSE, NULL, ONE, TRUE, ZERO, Term, by_digest, sequence, unordered, walk

_COMPARISONS: frozenset[Op] = frozenset({"eq", "neq", "lt", "lte"})
_LOGIC = _COMPARISONS | {"and", "or", "not", "is_true", "is_null"}
CONDITIONAL = _LOGIC | {"case", "coalesce"}
# NULL only if their one argument is.
_TOTAL: frozenset[Op] = frozenset({"lower", "upper", "trim", "length", "abs", "neg"})
_MOST_CASES = 256
_MOST_PARTS = 80

# A number, and whether the range that starts there leaves it out.
Cut = tuple[float, bool]
_BELOW_ALL: Cut = (float("-inf"), False)


def first_spelling(term: Term, spellings: dict[Term, Term]) -> Term:
    """The first term put to `spellings` that gives what this one does, in every case."""
    if term.op not in CONDITIONAL | STRICT:
        return term
    if term not in spellings:
        tree = _decision_tree(term)
        meaning = tree and Term("decision", (tree, _ingredients(term)), str(term.holds))
        spellings[term] = spellings.setdefault(meaning, term) if meaning else term
    return spellings[term]


def _decision_tree(term: Term) -> Term | None:
    if sum(1 for _ in walk([term], lambda part: part.op in CONDITIONAL | STRICT)) > _MOST_PARTS:
        return None
    cases = _Cases(term)
    while cases.count <= _MOST_CASES:
        try:
            return cases.tree()
        except _NewQuestionError:
            continue
    return None


def _ingredients(term: Term) -> Term:
    """What the type of the result depends on, which includes the branches that are never taken."""
    found, seen, pending = set(), {NULL}, [term]
    while pending:
        part = pending.pop()
        if part in seen or part.type == BOOLEAN:
            continue
        seen.add(part)
        if _is_indicator(part):
            found |= {ZERO, ONE}
        elif part.op == "case":
            pending += [*part.args[1::2], part.args[-1]]
        elif part.op == "coalesce":
            pending += part.args
        elif part.op in STRICT:
            found.add(Term(part.op, label=part.label))
            pending += part.args
        else:
            found.add(part)
    return unordered(found)


def _is_indicator(term: Term) -> bool:
    return term.op == "cast" and term.label in ("INT", "INTEGER", "INT64") and term.args[0].type == BOOLEAN


def _is_day_of_timestamp(term: Term) -> bool:
    return term.op == "cast" and term.label == "DATE" and term.args[0].type == "TIMESTAMP"


class _NewQuestionError(Exception):
    """The cases so far do not tell enough rows apart, and have been split."""


class _Cases:
    """Evaluates a term for one combination of answers after another, and finds the questions as it goes."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._tests: dict[Term, tuple[Term, ...]] = {}
        self._cuts: dict[Term, set[Cut]] = {}
        self._truths: dict[Term, Term] = {}
        self._ranges: dict[Term, Cut | None] = {}
        self._values: dict[Term, Term] = {}

    @property
    def count(self) -> int:
        return prod(map(len, self._tests.values())) * prod(len(cuts) + 1 for cuts in self._cuts.values())

    def tree(self) -> Term:
        return self._split(sorted({*self._tests, *self._cuts}, key=by_digest))

    def _split(self, questions: Sequence[Term]) -> Term:
        if not questions:
            self._values.clear()
            return self._value(self._term)
        subject, *rest = questions
        outcomes: list[tuple[str, Term]] = []
        for truth in self._tests.get(subject, ()):
            self._truths[subject] = truth
            outcomes.append((truth.op, self._split(rest)))
        for start in [None, *sorted(self._cuts[subject])] if subject in self._cuts else ():
            self._ranges[subject] = start
            outcomes.append((str(start), self._split(rest)))
        runs = [Term("from", (outcome,), next(alike)[0]) for outcome, alike in groupby(outcomes, key=itemgetter(1))]
        return Term("split", (subject, sequence(runs))) if len(runs) > 1 else outcomes[0][1]

    def _value(self, term: Term) -> Term:
        if term not in self._values:
            self._values[term] = self._evaluate(term)
        return self._values[term]

    def _evaluate(self, term: Term) -> Term:
        if term in self._tests:
            return self._truths[term]
        if term in self._cuts and self._ranges[term] is None:
            return NULL
        if term.op in _LOGIC:
            return self._logic(term)
        if term.op == "case":
            branches = zip(term.args[:-1:2], term.args[1::2], strict=True)
            return self._value(next((then for when, then in branches if self._truth(when) == TRUE), term.args[-1]))
        if term.op == "coalesce":
            return self._value(next((arg for arg in term.args[:-1] if not self._is_null(arg)), term.args[-1]))
        if _is_indicator(term):
            return {TRUE: ONE, FALSE: ZERO, NULL: NULL}[self._truth(term.args[0])]
        if term.op in STRICT:
            args = [self._operand(arg) for arg in term.args]
            return NULL if NULL in args else _folded(apply(term.op, args, term.label))
        return self._ask(term) if term.type == BOOLEAN and term not in (TRUE, FALSE) else term

    def _operand(self, term: Term) -> Term:
        """A number may serve as a test, and is then still more than true or false."""
        value = self._value(term)
        return term if value in (TRUE, FALSE) else value

    def _logic(self, term: Term) -> Term:
        if term.op == "is_null":
            return _boolean(self._is_null(term.args[0]))
        if term.op in _COMPARISONS:
            return self._comparison(term)
        truths = [self._truth(arg) for arg in term.args]
        if term.op == "is_true":
            return _boolean(truths[0] == TRUE)
        if term.op == "not":
            return _opposite(truths[0])
        decisive = _boolean(term.op == "or")
        return decisive if decisive in truths else NULL if NULL in truths else negate(decisive)

    def _comparison(self, term: Term) -> Term:
        if term.op in ("neq", "lte"):
            return _opposite(self._truth(negate(term)))
        for value, other in (term.args, term.args[::-1]):
            if term.op == "eq" and other in (TRUE, FALSE) and value.type == BOOLEAN:
                return self._truth(value if other == TRUE else negate(value))
            day = day_of(other) if value.type in MOMENTS and not _is_day_of_timestamp(value) else None
            if (number := float(day.toordinal()) if day else number_in(other)) is not None:
                if self._is_null(value):
                    return NULL
                reaches, passes = (self._is_past(self._operand(value), (number, is_open)) for is_open in (False, True))
                is_less = not reaches if value is term.args[0] else passes
                return _boolean(is_less if term.op == "lt" else reaches and not passes)
            if term.op == "lt" and value is term.args[0] and _is_day_of_timestamp(value) and day_in(other):
                return self._truth(apply("lt", (value.args[0], other)))
            if literal := as_compared(other, value):
                test = apply(term.op, [literal if arg is other else arg for arg in term.args])
                return NULL if self._is_null(value) else self._ask(Term("holds", (test,)), (FALSE, TRUE))
        # Two rows or arrays may compare as NULL although neither is.
        return NULL if NULL in map(self._value, term.args) else self._ask(term)

    def _truth(self, term: Term) -> Term:
        value = self._value(term)
        return value if value in (TRUE, FALSE, NULL) else self._ask(value)

    def _is_null(self, term: Term) -> bool:
        value = self._value(term)
        while value.op in _TOTAL and len(value.args) == 1:
            value = value.args[0]
        if value in self._tests or value.type == BOOLEAN:
            return self._truth(value) == NULL
        if value.op in ("null", "number", "string"):
            return value == NULL
        return not self._is_past(value, _BELOW_ALL)

    def _ask(self, test: Term, answers: tuple[Term, ...] = (NULL, FALSE, TRUE)) -> Term:
        if test not in self._tests:
            self._tests[test] = answers
            self._cuts.pop(test, None)
            raise _NewQuestionError
        return self._truths[test]

    def _is_past(self, subject: Term, cut: Cut) -> bool:
        """Whether the value is in the range that starts at the cut, or a later one."""
        if (number := number_in(subject)) is not None:
            return (number, False) >= cut
        if subject in self._tests:
            return self._ask(Term("past", (subject,), str(cut)), (FALSE, TRUE)) == TRUE
        if cut[1] and cut[0].is_integer() and is_whole(subject):
            cut = (cut[0] + 1, False)
        cuts = self._cuts.setdefault(subject, set())
        if cut not in cuts:
            cuts |= {_BELOW_ALL, cut}
            raise _NewQuestionError
        start = self._ranges[subject]
        return start is not None and start >= cut


def _boolean(holds: bool) -> Term:
    return TRUE if holds else FALSE


def _opposite(truth: Term) -> Term:
    return NULL if truth == NULL else negate(truth)


def _folded(term: Term) -> Term:
    """A change of letter case, or a trim, that leaves a plain word as it is."""
    plain = {"lower": "[a-z0-9_]*", "upper": "[A-Z0-9_]*", "trim": "[A-Za-z0-9_]*"}.get(term.op)
    word = term.args[0] if plain and len(term.args) == 1 and term.args[0].op == "string" else None
    return word if plain and word and re.fullmatch(plain, word.label) else term
