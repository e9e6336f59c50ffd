"""The steps that frames of every library take, each as a plan on the one before."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from downwind.python.plans import terms
from downwind.python.plans.plan import Api, Assignment, Conditional, Kind, Parts, Plan, star_without
from downwind.python.plans.scope import InexactError, Scope
from downwind.python.plans.terms import Ref, Term
from downwind.sql.revision import OPAQUE_COLUMNS_PREFIX, OPAQUE_PREFIX

_MOST_CONDITIONAL = 300  # steps in one branch, past which it is compared as a whole


def after(plan: Plan, *parts: str | Plan, **differences: Any) -> Plan:
    """A step that, but for the `differences`, hands on the columns of a plan."""
    same: dict[str, Any] = {
        "names": plan.names,
        "complete": plan.complete,
        "absent": plan.absent,
        "aliases": plan.aliases,
        "kinds": _kinds_without(plan, differences.get("altered", ())),
        "shared": plan.shared if plan.join else frozenset(),
        "carries": "star",
        "assumes": plan.assumes,
    }
    return Plan(("select ", *parts), plan.dialect, plan.api, **same | differences)


def _kinds_without(plan: Plan, names: Container[str]) -> dict[str, Kind]:
    return {name: kind for name, kind in plan.kinds.items() if name not in names}


def _kinds(plan: Plan, items: Iterable[Term]) -> dict[str, Kind]:
    """Of the columns that some items make."""

    def kind(item: Term) -> Kind | None:
        if (ref := item.ref) and len(ref.path) == 1 and not ref.owner:
            return plan.kinds.get(ref.path[0].lower())
        return item.kind

    return {item.names[0].lower(): it for item in items if len(item.names) == 1 and (it := kind(item))}


def separated(items: Iterable[Parts]) -> Parts:
    return tuple(part for item in items for part in (", ", *item))[1:]


def aliased(plan: Plan, alias: str) -> Plan:
    copy = replace(plan, identity=object(), join=None, aliases={}, conditional=None)
    copy.aliases = {alias.lower(): copy}
    return copy


def _items(scope: Scope, items: Sequence[Term]) -> list[Parts]:
    spelled: list[Parts] = []
    earlier: set[str] = set()
    for item in items:
        parts = scope.spell(item, earlier)
        names = [scope.name(name) for name in item.names]
        if names and parts != tuple(names):
            parts += (f" as {names[0]}" if len(names) == 1 else f" as ({', '.join(names)})",)
            earlier.update(name.lower() for name in item.names)
        spelled.append(parts)
    return spelled


def _is_star(item: Term) -> bool:
    return item.ref is not None and item.ref.path[-1] == "*"


def _same_rows(plan: Plan, items: Iterable[Term]) -> str:
    """Unless an item makes rows of an array, or one row of all."""
    texts = (part.lower() for item in items for part in item.parts if isinstance(part, str))
    return "" if any(word in text for text in texts for word in ("explode", "inline", "stack")) else plan.rows


def _made(items: Iterable[Term]) -> frozenset[str]:
    made = (item for item in items if not (item.ref and item.ref.path[-1:] == item.names and not item.ref.owner))
    return frozenset(name.lower() for item in made for name in item.names)


def select(plan: Plan, items: Sequence[Term], is_aggregate: bool = False, but: Iterable[str] = ()) -> Plan:
    """A star among the items stands for all `but` some."""
    if not items:
        raise InexactError
    scope = Scope(plan, inside=any(item.ref and item.ref != terms.STAR.ref for item in items))
    spelled = _items(scope, items)
    stars = [at for at, parts in enumerate(spelled) if parts == ("*",)]
    made = [name for item in items for name in item.names]
    gone = frozenset(name.lower() for name in but)
    # A frame with two columns of one name cannot be written, so what is made is not there already.
    unsure = dict.fromkeys(name.lower() for name in (*made, *sorted(gone)) if plan.has(name) is None)
    for at in stars:
        spelled[at] = (scope.star(sorted(filter(plan.has, gone)), unsure),)
    kept = [name for name in plan.names if name.lower() not in gone]
    names = [name for at, item in enumerate(items) for name in (kept if at in stars else item.names)]
    is_partial = any(_is_star(item) and at not in stars for at, item in enumerate(items))
    if is_partial and scope.hidden:
        raise InexactError
    altered = _made(items) | gone
    return after(
        plan,
        *separated(spelled),
        *scope.source,
        names=tuple(names),
        complete=all(plan.complete if at in stars else item.names for at, item in enumerate(items)),
        absent=(plan.absent | gone) - {name.lower() for name in made} if stars and not is_partial else frozenset(),
        altered=altered,
        kinds=(_kinds_without(plan, altered) if stars else {}) | _kinds(plan, items),
        carries="" if is_partial or is_aggregate else "star" if stars else "list",
        rows="" if is_aggregate else _same_rows(plan, items),
    )


def assign(plan: Plan, values: Mapping[str, Term]) -> Plan:
    """Add or replace columns, each made of those that were there before. Snowpark moves a replaced one to the end."""
    scope = Scope(plan)
    used = {ref.path[0].lower() for value in values.values() for ref in _required(value, plan)}
    present = [name for name in values if plan.has(name) or (name.lower() in used and plan.has(name) is None)]
    in_place = [] if plan.api is Api.SNOWPARK else present
    added = [name for name in values if name not in in_place]
    replaced = [(*scope.spell(values[name]), f" as {scope.name(name)}") for name in in_place]
    items = _items(scope, [values[name].named(name) for name in added])
    unsure = [name for name in added if plan.has(name) is None and name not in present]
    left_out = scope.left_out([name for name in present if name not in in_place], unsure)
    star = star_without(left_out, plan.dialect)
    keys, moved = frozenset(name.lower() for name in values), {name.lower() for name in added}
    kept = [name for name in plan.names if name.lower() not in moved] if moved else plan.names
    step = after(
        plan,
        *separated([(star, " replace (", *separated(replaced), ")") if replaced else (star,), *items]),
        *scope.source,
        names=(*kept, *(name for name in values if name in added or not plan.has(name))),
        absent=plan.absent - keys,
        altered=keys,
        kinds=_kinds_without(plan, keys) | _kinds(plan, (value.named(name) for name, value in values.items())),
        rows=_same_rows(plan, values.values()),
        conditional=Conditional(plan, partial(_assign_if, values)),
    )
    words = frozenset(word.lower() for value in values.values() for ref in value.refs for word in ref.path)
    if step.inputs == [plan] and step.parts[-1] is plan and step.rows == plan.rows and "*" not in words:
        old, new = (tuple("".join(map(str, item)) for item in each) for each in (replaced, items))
        step.assignment = Assignment(left_out, old, new, words)
    return step


def _required(value: Term, plan: Plan) -> list[Ref]:
    """The columns that it fails without. The arguments of an opaque function may be other things than columns."""
    if any(isinstance(part, str) and part.startswith((OPAQUE_PREFIX, OPAQUE_COLUMNS_PREFIX)) for part in value.parts):
        return []
    return [ref for ref in value.refs if not ref.owner or ref.owner.identity is plan.identity]


def _assign_if(values: Mapping[str, Term], plan: Plan, test: str) -> Plan:
    either = {name: terms.opaque("if", test, value, terms.column(name)) for name, value in values.items()}
    step = assign(plan, either)
    return replace(step, names=plan.names, complete=plan.complete and all(map(plan.has, values)))


def drop(plan: Plan, names: Sequence[str]) -> Plan:
    """Leave out those of these that are there."""
    scope, keys = Scope(plan), frozenset(name.lower() for name in names)
    names = list({name.lower(): name for name in names}.values())
    star = scope.star([name for name in names if plan.has(name)], [name for name in names if plan.has(name) is None])
    kept = tuple(name for name in plan.names if name.lower() not in keys)
    nothing = {name: terms.literal(None) for name in names if plan.has(name) is not False}
    step = after(plan, star, *scope.source, names=kept, absent=plan.absent | keys, altered=keys, rows=plan.rows)
    step.conditional = Conditional(plan, partial(_remove_if, nothing))
    return step


def _remove_if(values: Mapping[str, Term], plan: Plan, test: str) -> Plan:
    keys = {name.lower() for name in values}
    step = _assign_if(values, plan, test)
    return replace(step, names=tuple(name for name in step.names if name.lower() not in keys), complete=False)


def rename(plan: Plan, old: str, new: str) -> Plan:
    if plan.has(old) is False or old == new:
        return plan
    scope, keys = Scope(plan), frozenset([old.lower(), new.lower()])
    names = [new if name.lower() == old.lower() else name for name in plan.names]
    return after(
        plan,
        f"{scope.star()} rename ({scope.name(old)} as {scope.name(new)})",
        *scope.source,
        names=tuple(names if plan.has(old) else [*names, new]),
        absent=(plan.absent | keys) - {new.lower()},
        altered=keys,
        rows=plan.rows,
        conditional=Conditional(plan, partial(_remove_if, {old: terms.literal(None), new: terms.column(old)})),
    )


def _clause(plan: Plan, keyword: str, term: Term, **differences: Any) -> Plan:
    scope = Scope(plan, forgiving=True)
    spelled = scope.spell(term)
    return after(plan, scope.star(), *scope.source, f" {keyword} ", *spelled, **differences)


def where(plan: Plan, condition: Term) -> Plan:
    conditional = Conditional(plan, lambda other, test: where(other, terms.opaque("if", test, condition)))
    if plan.join is None:
        return _clause(plan, "where", condition, conditional=conditional)
    scope = Scope(plan, inside=True)
    spelled = scope.spell(condition)
    if (join := scope.plan.join) is None:
        raise InexactError
    join = join._replace(conditions=(*join.conditions, spelled))
    scope.plan = replace(scope.plan, join=join)
    join = join._replace(dropped=(*join.dropped, *scope.hidden))
    return after(plan, scope.star(), *scope.source, join=join, conditional=conditional)


def qualify(plan: Plan, condition: Term) -> Plan:
    conditional = Conditional(plan, lambda other, test: qualify(other, terms.opaque("if", test, condition)))
    return _clause(plan, "qualify", condition, conditional=conditional)


def sort(plan: Plan, keys: Sequence[Term]) -> Plan:
    return _clause(plan, "order by", terms.sort_keys(keys), rows=plan.rows)


def limit(plan: Plan, count: Term) -> Plan:
    return _clause(plan, "limit", count)


def distinct(plan: Plan) -> Plan:
    return after(plan, "distinct * from ", plan, carries="")


def group(plan: Plan, keys: Sequence[Term], measures: Sequence[Term], kind: str = "") -> Plan:
    """`kind` is `rollup` or `cube`, if any."""
    if not keys:
        return select(plan, measures, is_aggregate=True)
    scope, items = Scope(plan, inside=True), [*keys, *measures]
    spelled = _items(scope, items)
    by: Parts = (", ".join(str(at + 1) for at in range(len(keys))),)
    if kind:
        by = (f"{kind} (", *scope.spell(terms.listed(keys)), ")")
    if any(map(_is_star, items)):
        raise InexactError
    return Plan(
        ("select ", *separated(spelled), *scope.source, " group by ", *by),
        plan.dialect,
        plan.api,
        tuple(name for item in items for name in item.names),
        all(item.names for item in items),
        kinds=_kinds(plan, items),
        aliases=plan.aliases,
    )


def combine(left: Plan, operator: str, right: Plan) -> Plan:
    """A union, an intersection or a difference."""
    is_wider = "by name" in operator and right.keys != left.keys
    names = (*left.names, *(name for name in right.names if is_wider and not left.has(name)))
    complete = left.complete and (right.complete or "by name" not in operator)
    parts = ("select * from ", left, f" {operator} select * from ", right)
    # The analysis takes the stars of two tables to line up, and so cannot tell this from a union by position.
    is_by_name = "by name" in operator and left.reads != right.reads and not (left.complete or right.complete)
    return Plan(parts, left.dialect, left.api, names, complete, pairs_by_name=is_by_name)


def some_rows(plan: Plan, name: str, digest: str, *inputs: Term) -> Plan:
    """A step that keeps the names and is opaque otherwise. As a window, it lets no filter or join move past it."""
    return qualify(plan, terms.filled("{} over ()", terms.opaque(name, digest, *inputs)))


def either(first: Plan, second: Plan, test: str) -> Plan:
    """One or the other. Where both are a few plain steps from one plan, only what those steps touch is in doubt."""
    if first.digest == second.digest:
        return first
    ways = [_conditional_steps(first), _conditional_steps(second)]
    common = next((plan for plan in ways[0] if plan in ways[1]), None)
    if common is None:
        branches = (where(plan, terms.opaque("if", f"{test} {at}")) for at, plan in enumerate((first, second)))
        both = combine(next(branches), "union all by name", next(branches))
        is_alike = first.keys == second.keys
        return replace(both, names=tuple(filter(second.has, first.names)), complete=both.complete and is_alike)
    plan = common
    for at, way in enumerate(ways):
        for step in reversed(way[: way.index(common)]):
            if step.conditional:
                plan = step.conditional.redo(plan, f"{test} {at}")
                plan.site = plan.site or step.site
    sure = [name for name in first.names if second.has(name) and not plan.has(name)]
    is_alike = first.complete and second.complete and first.names == second.names
    return replace(plan, names=first.names if is_alike else (*plan.names, *sure), complete=is_alike)


def _conditional_steps(plan: Plan) -> list[Plan]:
    way = [plan]
    while way[-1].conditional and len(way) < _MOST_CONDITIONAL:
        way.append(way[-1].conditional.previous)
    return way


def unknown(plans: Sequence[Plan], name: str, digest: str, api: Api | None = None) -> Plan:
    """A step that may make anything of these."""
    first = plans[0]
    call = Scope(first).spell(terms.opaque(name, digest, *map(terms.rows_of, plans)))
    return Plan(("select * from ", *call), first.dialect, api or first.api, is_opaque=True)


def pivot(long: Plan, keys: Sequence[str], digest: str) -> Plan:
    """A column for each value that the data has. The columns after the `keys` are the subject, and then the cells."""
    scope = Scope(long)
    subject, *cells = map(scope.name, long.names[len(keys) :])
    total = f"max({OPAQUE_PREFIX}cell('{digest}', {', '.join(cells)}))"
    return Plan(
        ("select * from ", long, f" pivot ({total} for {subject} in (any))"), long.dialect, long.api, tuple(keys)
    )
