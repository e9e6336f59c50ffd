"""Joins, and dropping the column of one side afterwards."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from downwind.python.plans import steps
from downwind.python.plans.plan import Join, Parts, Plan, identifier, star_without
from downwind.python.plans.scope import (
    InexactError,
    Scope,
    from_clause,
    is_faithful,
    side_of,
    way_to,
    with_input,
)
from downwind.python.plans.terms import Ref, Term

_MOST_SIDES = 30  # of one FROM clause


def join(left: Plan, right: Plan, kind: str, using: Sequence[str] = (), on: Term | None = None) -> Plan:
    """`kind` is as in SQL: `inner`, `left`, `left anti` and so on."""
    first = _extensible(left, on) or _started(left)
    right = replace(right, join=None) if right.join or any(right is side for _, side in first.sides) else right
    name = _side_name(right, [name for name, _ in first.sides])
    if kind in ("inner", "cross"):
        kind = "inner" if using or on else "cross"
    keys = [key.lower() for key in using]
    names = (*using, *(each for side in (left, right) for each in side.names if each.lower() not in keys))
    state = Join((*first.source, f" {kind} join ", right, f" as {name}"), (*first.sides, (name, right)))
    shared: frozenset[str] = frozenset()
    if kind in ("inner", "left"):
        shared = left.shared.union(keys) if len(first.sides) > 1 else frozenset(keys)
    both = Plan(
        ("select *", *from_clause(state)),
        left.dialect,
        left.api,
        names,
        left.complete and right.complete,
        left.absent & right.absent,
        shared=shared,
        carries="star",
        assumes=left.assumes | right.assumes,
        kinds={name: kind for side in (left, right) for name, kind in side.kinds.items() if name not in keys},
        aliases={**left.aliases, **right.aliases},
        join=state,
    )
    scope = Scope(both, inside=True)
    condition: Parts
    if using:
        condition = (f" using ({', '.join(map(scope.name, using))})",)
    elif on:
        condition = (" on ", *scope.spell(on))
    else:
        condition = () if kind == "cross" else (" on true",)
    if (spelled := scope.plan.join) is None:
        raise InexactError
    if kind in ("left semi", "left anti"):
        if scope.hidden:
            raise InexactError
        order = (*using, *(name for name in left.names if name.lower() not in keys))
        return steps.after(left, "* from ", *spelled.source, *condition, names=order, assumes=both.assumes, carries="")
    return _with_state(both, Join((*spelled.source, *condition), spelled.sides, dropped=tuple(scope.hidden)))


def _with_state(plan: Plan, state: Join) -> Plan:
    parts = ("select ", star_without(state.dropped, plan.dialect), *from_clause(state))
    return replace(plan, parts=parts, join=state, rows="")


def _extensible(left: Plan, on: Term | None) -> Join | None:
    state = left.join
    if state is None or state.conditions or state.dropped or len(state.sides) >= _MOST_SIDES:
        return None
    return None if on and any(ref.owner and ref.owner.identity is left.identity for ref in on.refs) else state


def _started(left: Plan) -> Join:
    name = _side_name(left, [])
    return Join((left, f" as {name}"), ((name, left),))


def _side_name(plan: Plan, taken: Sequence[str]) -> str:
    name = identifier(next(iter(plan.aliases)), plan.dialect) if len(plan.aliases) == 1 else ""
    return name if name and name not in taken else f"side_{len(taken) + 1}"


def drop_column(plan: Plan, ref: Ref) -> Plan:
    """As in `a.join(b, a.id == b.id).drop(b.id)`, which keeps the other."""
    ref = Scope(plan).owned(ref)
    if len(ref.path) > 1:
        return plan  # a field is no column
    name = ref.path[0]
    route = way_to(plan, ref.owner) if ref.owner else [plan]
    if is_faithful(route, name):
        return steps.drop(plan, [name])
    at = next(at for at in range(len(route) - 1) if not is_faithful(route[at : at + 2], name))
    if not is_faithful(route[at + 1 :], name) or name.lower() in route[at].altered:
        raise InexactError
    names = list(plan.names)
    if route[at + 1].has(name) and plan.has(name):
        places = [place for place, each in enumerate(names) if each.lower() == name.lower()]
        del names[places[0 if route[at + 1] is route[at].inputs[0] else -1]]
    if (state := route[at].join) is None or any(step.carries != "star" for step in route[:at]):
        raise InexactError
    column = f"{side_of(state, route[at + 1])}.{identifier(name, plan.dialect)}"
    result = _with_state(route[at], state._replace(dropped=(*state.dropped, column)))
    for old, step in pairwise(reversed(route[: at + 1])):
        result = with_input(step, old, result)
    return replace(result, names=tuple(names), site=None)
