"""Spells terms for a step on one plan.

A frame's column stays that column whatever is done later: `b.id` after a join with `a`, or one that a `select` has left
out. SQL has only names. So where the name would mislead, the column is carried along under another, and dropped again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from downwind.python.plans.plan import Api, Join, Parts, Plan, identifier, star_without, string
from downwind.python.plans.terms import SUBQUERY, Ref, String, Term
from downwind.sql.revision import IF_PRESENT


class InexactError(Exception):
    """A step cannot be said in SQL, so it has to be an opaque one."""


class Scope:
    """Spell every term before asking for the `source` or the `star`, as a term can change both.

    It is `forgiving` for a filter or a sort, which Spark lets use a column that was left out. If it is `inside` a join,
    the step takes the place of that join and has its FROM clause.
    """

    def __init__(self, plan: Plan, forgiving: bool = False, inside: bool = False) -> None:
        self._inside = inside
        self.plan = plan
        self.hidden: list[str] = []
        self._forgiving = forgiving and plan.api is Api.SPARK
        self._spelled: dict[Ref, str] = {}
        self._is_qualified = False

    @property
    def join(self) -> Join | None:
        return self.plan.join if self._inside else None

    @property
    def source(self) -> Parts:
        if self.join:
            return from_clause(self.join)
        return (" from ", self.plan, " as frame") if self._is_qualified else (" from ", self.plan)

    def star(self, dropped: Iterable[str] = (), if_present: Iterable[str] = ()) -> str:
        return star_without(self.left_out(dropped, if_present), self.plan.dialect)

    def left_out(self, dropped: Iterable[str], if_present: Iterable[str]) -> tuple[str, ...]:
        unsure = (f"{self.name(name)} /* {IF_PRESENT} */" for name in if_present)
        return (*(self.join.dropped if self.join else ()), *self.hidden, *map(self.name, dropped), *unsure)

    def name(self, name: str) -> str:
        return identifier(name, self.plan.dialect)

    def spell(self, term: Term, shadowed: Iterable[str] = ()) -> Parts:
        """`shadowed` are the aliases earlier in a select list, which a bare name could be taken for."""
        spelled: list[str | Plan] = []
        foreign = _in_subqueries(term)
        for index, part in enumerate(term.parts):
            if isinstance(part, String):
                spelled.append(string(part.text, self.plan.dialect))
            elif not isinstance(part, Ref):
                spelled.append(part)
            elif index in foreign:
                spelled.append(self._dotted(part.path))
            else:
                spelled.append(self._column(part, shadowed))
        return tuple(spelled)

    def _dotted(self, path: Sequence[str]) -> str:
        return ".".join(name if name == "*" else self.name(name) for name in path)

    def _column(self, ref: Ref, shadowed: Iterable[str]) -> str:
        if ref not in self._spelled:
            self._spelled[ref] = self._resolved(self.owned(ref))
        spelled, first = self._spelled[ref], ref.path[0]
        if first.lower() not in shadowed or spelled != self._dotted(ref.path) or self.plan.has(first):
            return spelled
        if self.join:
            return self._carried([self.plan], ref.path)
        self._is_qualified = True
        return f"frame.{spelled}"

    def owned(self, ref: Ref) -> Ref:
        """With the frame in the place of its alias."""
        owner = self.plan.aliases.get(ref.path[0].lower()) if len(ref.path) > 1 and not ref.owner else None
        return Ref(ref.path[1:], owner) if owner else ref

    def _resolved(self, ref: Ref) -> str:
        name = ref.path[0]
        route = way_to(self.plan, ref.owner) if ref.owner else [self.plan]
        if ref.owner and ref.owner.is_opaque and route[-1].identity is not ref.owner.identity:
            raise InexactError
        if not ref.owner and self._forgiving and name != "*":
            while route[-1].has(name) is False and route[-1].carries and len(route[-1].inputs) == 1:
                route.append(route[-1].inputs[0])
            route = route if route[-1].has(name) is not False else route[:1]
        if self.join and route[1:] and (name == "*" or is_faithful(route[1:], name)):
            if name == "*" and any(len(each.inputs) > 1 or each.altered for each in route[1:-1]):
                raise InexactError
            if name == "*" or not is_faithful(route[:2], name):
                return f"{side_of(self.join, route[1])}.{self._dotted(ref.path)}"
        if name == "*" and any(len(each.inputs) > 1 or each.altered for each in route[:-1]):
            raise InexactError
        return self._dotted(ref.path) if name == "*" or is_faithful(route, name) else self._carried(route, ref.path)

    def _carried(self, route: Sequence[Plan], path: Sequence[str]) -> str:
        hidden = self.name(f"{path[0]}__{self.plan.depth}_{len(self.hidden)}")
        self.hidden.append(hidden)
        owner = route[-1]
        plan = replace(
            owner, parts=(f"select *, {self.name(path[0])} as {hidden} from ", owner), join=None, is_scan=False
        )
        plan.carries, plan.altered, plan.assignment = "star", frozenset(), None
        for old, step in pairwise(reversed(route)):
            plan = with_input(step, old, plan)
            if step.carries == "list":
                plan = replace(plan, parts=(plan.parts[0], f"{hidden}, ", *plan.parts[1:]))
        self.plan = plan
        return ".".join([hidden, *map(self.name, path[1:])])


def _in_subqueries(term: Term) -> set[int]:
    """The places of the columns that `rows_of` takes from another frame."""
    found: set[int] = set()
    for end in (at for at, part in enumerate(term.parts) if isinstance(part, Plan)):
        start = next(at for at in range(end, -1, -1) if term.parts[at] == SUBQUERY)
        found.update(range(start, end))
    return found


def way_to(plan: Plan, owner: Plan) -> list[Plan]:
    """The steps from a plan down to an earlier one, as far as they could carry a column of it."""
    above: dict[Plan, Plan | None] = {plan: None}
    queue = [plan]
    for each in queue:
        if each.identity is owner.identity:
            route = [each]
            while (step := above[route[-1]]) is not None:
                route.append(step)
            route.reverse()
            return route[: next((at for at, step in enumerate(route) if not step.carries), len(route)) + 1]
        fresh = [other for other in dict.fromkeys(each.inputs) if other not in above]
        above |= dict.fromkeys(fresh, each)
        queue += fresh
    return [plan]


def is_faithful(route: Sequence[Plan], name: str) -> bool:
    """Whether the name alone still means the column of the last of these."""
    key = name.lower()
    for step, below in pairwise(route):
        if key in step.altered or (step.carries == "list" and step.has(key) is False):
            return False
        is_rivalled = any(other is not below and other.has(key) is not False for other in step.inputs)
        if is_rivalled and not (key in step.shared and below is step.inputs[0]):
            return False
    return True


def with_input(step: Plan, old: Plan, new: Plan) -> Plan:
    def swapped(parts: Parts) -> Parts:
        return tuple(new if part is old else part for part in parts)

    join = step.join and step.join._replace(
        source=swapped(step.join.source),
        sides=tuple((name, new if side is old else side) for name, side in step.join.sides),
    )
    return replace(step, parts=swapped(step.parts), join=join, conditional=None)


def side_of(join: Join, plan: Plan) -> str:
    return next(name for name, side in join.sides if side is plan)


def from_clause(join: Join) -> Parts:
    tests = [part for at, test in enumerate(join.conditions) for part in (" and (" if at else " where (", *test, ")")]
    return (" from ", *join.source, *tests)
