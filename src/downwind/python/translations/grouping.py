"""`groupBy`, `pivot` and `agg`."""

from dataclasses import dataclass, replace

from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.plan import Api, Plan
from downwind.python.plans.scope import InexactError
from downwind.python.plans.terms import Term
from downwind.python.registry import translations
from downwind.python.translations.columns import flattened, item_of, named
from downwind.python.translations.containers import is_known, strings
from downwind.python.translations.frames import verb
from downwind.python.values.basic import Call, Map, Seq, Text, Value, as_text, digest_of, hashed, within
from downwind.python.values.planned import plan_of, planned, term_of

_SIMPLE = {"avg": "avg", "mean": "avg", "count": "count", "max": "max", "min": "min", "sum": "sum"}


@dataclass(eq=False)
class Groups(Value):
    plan: Plan
    keys: list[Term]
    kind: str = ""
    pivot: Term | None = None
    values: Value | None = None  # of the pivot

    def __post_init__(self) -> None:
        parts = [*self.keys, *filter(None, [self.pivot])]
        self.grouping = digest_of(self.kind, *(each.digest for each in parts), self.values)  # whatever the rows are
        self.digest = hashed(self.plan.digest, self.grouping)


@verb("groupBy groupby rollup cube")
def _group(run: Execution, call: Call, plan: Plan) -> Value:
    keys = [item_of(each, plan.dialect) for each in flattened(call.given)]
    return Groups(plan, keys, call.name if call.name in ("rollup", "cube") else "")


@verb("agg")
def _aggregate_all(run: Execution, call: Call, plan: Plan) -> Plan:
    return steps.group(plan, [], _measures(call, plan))


@translations(".*", on=Groups)
def _method(run: Execution, call: Call) -> Value:
    groups = call.receiver
    assert isinstance(groups, Groups)
    if call.name == "pivot" and (subject := call.arg(0, "pivot_col")):
        return replace(groups, pivot=item_of(subject, groups.plan.dialect), values=call.arg(1, "values"))
    try:
        measures = _measures(call, groups.plan)
        if groups.pivot:
            plan = _pivoted(groups, groups.pivot, measures)
        else:
            plan = steps.group(groups.plan, groups.keys, measures, groups.kind)
    except InexactError:
        digest, frames = run.meaning(Seq(call.args), Map(call.kwargs), groups.values or Seq([]))
        frames += [planned(each.plan, call.site) for each in within(Groups, *call.given)]  # as `cogroup` is given
        others = [plan_of(each, groups.plan.dialect) for each in frames]
        plan = steps.unknown([groups.plan, *others], call.name, hashed(digest, groups.grouping))
    return planned(plan, call.site)


def _measures(call: Call, plan: Plan) -> list[Term]:
    match call.name, call.args:
        case "agg", [Map(open=False) as how]:
            return [_simple(strings(function), name, plan) for name, function in how.items.items()]
        case "agg", given if not any(isinstance(each, Text | Map) for each in flattened(given)):
            return [item_of(each, plan.dialect) for each in flattened(given)]
        case "count", []:
            return [terms.function("count", terms.STAR).named("count")]
        case name, [_, *_] if name in _SIMPLE and (names := strings(Seq(flattened(call.args)))):
            return [_simple([name], each, plan) for each in names]
    raise InexactError


def _simple(function: list[str] | None, column: str, plan: Plan) -> Term:
    if not function or function[0] not in _SIMPLE:
        raise InexactError
    name = f"{_SIMPLE[function[0]]}({'1' if column == '*' else column})"
    term = terms.function(_SIMPLE[function[0]], named(column, plan.dialect))
    return term.named(name.upper() if plan.api is Api.SNOWPARK else name)


def _pivoted(groups: Groups, subject: Term, measures: list[Term]) -> Plan:
    """As Spark does it: by the keys and the subject first, so that a cell with no rows is null even for a count."""
    keys = [name for key in groups.keys for name in key.names]
    if len(keys) != len(groups.keys) or groups.kind:
        raise InexactError
    cells = [measure.named(f"cell_{at}") for at, measure in enumerate(measures)]
    long = steps.group(groups.plan, [*groups.keys, subject.named("pivoted")], cells)
    values = groups.values.items if isinstance(groups.values, Seq) and not groups.values.open else []
    is_named = long.api is Api.SPARK and (len(measures) == 1 or all(each.names for each in measures))
    if not (values and all(map(is_known, values)) and is_named):
        # The name of a measure is part of a column's only if there are several.
        suffixes = [name for each in measures for name in each.names] if len(measures) > 1 else []
        return steps.pivot(long, keys, digest_of(groups.values, *suffixes))
    wide = [
        terms.filled(
            "max(case when pivoted is not distinct from {} then {} end)", term_of(value), terms.column(*cell.names)
        ).named(_label(value) + (f"_{measure.names[0]}" if measures[1:] else ""))
        for value in values
        for cell, measure in zip(cells, measures, strict=True)
    ]
    return steps.group(long, [terms.column(key) for key in keys], wide)


def _label(value: Value) -> str:
    return {"None": "null", "True": "true", "False": "false"}.get(value.digest) or as_text(value).text
