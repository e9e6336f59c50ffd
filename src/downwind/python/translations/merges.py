"""Merges, updates and deletes: Delta's `DeltaTable`, Spark's `mergeInto` and Snowpark's `Table`.

The rows of a merge are those of its source, with the values that its clauses set. Its conditions are an opaque filter.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from downwind.python.effects import rows
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.plan import Api, Plan
from downwind.python.plans.scope import InexactError
from downwind.python.plans.terms import Ref, Term
from downwind.python.registry import translations
from downwind.python.translations.columns import expression, flattened
from downwind.python.translations.containers import strings
from downwind.python.translations.frames import adopted, settled, verb
from downwind.python.values.basic import Call, Const, Map, Opaque, Text, Value, digest_of, hashed
from downwind.python.values.frames import Frame
from downwind.python.values.planned import Column, planned, term_of


class _Clause(NamedTuple):
    """With no `values`, it deletes, or it sets every column from the source."""

    kind: str
    condition: Value | None = None
    values: Value | None = None


@dataclass(eq=False)
class Change(Value):
    """A table and, once there is a `source`, a merge into it. In Snowpark, a clause starts as one with no table."""

    name: Value | None = None
    is_path: bool = False
    alias: str = ""
    owner: Plan | None = None  # the table as a frame, whose columns the clauses may use
    source: Plan | None = None
    clauses: tuple[_Clause, ...] = ()

    def parts(self) -> list[Value]:
        of_clauses = (value for each in self.clauses for value in (each.condition, each.values))
        return [value for value in (self.name, *of_clauses) if value]


@translations(".DeltaTable.forName .DeltaTable.forPath")
def _delta_table(run: Execution, call: Call) -> Value:
    return Change(call.arg(1, "tableOrViewName", "path"), call.name == "forPath")


@translations(".when_matched .when_not_matched")
def _snowpark_clause(run: Execution, call: Call) -> Value:
    return Change(clauses=(_Clause(call.name, call.arg(0, "condition")),))


@verb("mergeInto")
def _merge_into(run: Execution, call: Call, plan: Plan) -> Value:
    name = call.arg(0, "table")
    alias = (strings(name) or [""])[0].rpartition(".")[2]
    return Change(name, alias=alias, source=plan, clauses=(_Clause("on", call.arg(1, "condition")),))


@verb("merge update delete")
def _snowpark_change(run: Execution, call: Call, plan: Plan) -> Value:
    if plan.api is not Api.SNOWPARK or not plan.is_scan:
        raise InexactError
    target = next(iter(plan.reads))
    change = Change(Text(target.name) if target else None, owner=plan)
    if call.name == "merge":
        given = flattened([call.arg(2, "clauses") or Opaque()])
        clauses = [
            it for each in given for it in (each.clauses if isinstance(each, Change) else [_Clause("all", each)])
        ]
        on, source = _Clause("on", call.arg(1, "join_expr")), call.arg(0, "source")
    elif call.name == "update":
        clauses = [_Clause("update", values=call.arg(0, "assignments"))]
        on, source = _Clause("on", call.arg(1, "condition")), call.arg(2, "source")
    else:
        clauses = [_Clause("delete")]
        on, source = _Clause("on", call.arg(0, "condition")), call.arg(1, "source")
    return _executed(run, call, replace(change, source=_source(run, call, source) or plan, clauses=(on, *clauses)))


def _source(run: Execution, call: Call, value: Value | None) -> Plan | None:
    return settled(adopted(run, value, call.site), call.site) if isinstance(value, Frame | Opaque) else None


@translations(".*", on=Change)
def _method(run: Execution, call: Call) -> Value:
    change = call.receiver
    assert isinstance(change, Change)
    name, is_started = call.name, bool(change.clauses)
    if name == "alias":
        return replace(change, alias=(strings(call.arg(0, "aliasName")) or [""])[0])
    if name == "withSchemaEvolution":
        return change
    if name == "toDF":
        return _as_frame(run, call, change)
    if name == "merge" and not is_started:
        on = _Clause("on", call.arg(1, "condition"))
        return replace(change, source=_source(run, call, call.arg(0, "source")), clauses=(on,))
    if name in ("execute", "merge"):
        return _executed(run, call, change)
    values = next((each for each in call.given if isinstance(each, Map)), call.arg(1, "set", "values"))
    clause = _Clause(name, next((each for each in call.given if each is not values), None), values)
    if is_started:
        return replace(change, clauses=(*change.clauses, clause))
    if name in ("update", "delete", "restoreToVersion", "restoreToTimestamp"):
        table = _as_frame(run, call, change).plan
        return _executed(run, call, replace(change, source=table, alias="", clauses=(clause,)))
    return Opaque(digest=digest_of(name, change), made=True)  # such as `vacuum` or `history`


def _as_frame(run: Execution, call: Call, change: Change) -> Frame:
    frame = rows.scan(run, change.name or Opaque(), call.site, change.is_path, Api.SPARK)
    return planned(steps.aliased(settled(frame, call.site), change.alias), call.site) if change.alias else frame


def _executed(run: Execution, call: Call, change: Change) -> Value:
    source = change.source or settled(adopted(run, Opaque(), call.site), call.site)
    conditions: list[Term] = []
    values: dict[str, dict[str, Term]] = {}  # by column, and then by the place of their clause
    takes_all = False
    for at, clause in enumerate(_in_one_order(change.clauses)):
        listed, unlisted = {}, clause.values
        if isinstance(clause.values, Map) and not clause.values.open:
            listed, unlisted = clause.values.items, None
        given = [each for each in (clause.condition, unlisted) if each]
        conditions.append(terms.opaque(clause.kind, "", *(_on_source(change, source, each) for each in given)))
        takes_all |= clause.kind.lower().endswith("all") or unlisted is not None
        for key, value in listed.items():
            is_text = source.api is Api.SNOWPARK and isinstance(value, Text)
            term = term_of(value) if is_text else _on_source(change, source, value)
            values.setdefault(key.rpartition(".")[2].strip("`"), {})[str(at)] = term
    made: dict[str, Term] = {}
    for name, by_clause in values.items():
        as_in_source = [terms.column(name)] if takes_all else []
        made[name] = terms.opaque("merged", hashed(*by_clause), *by_clause.values(), *as_in_source)
    plan = steps.where(source, terms.opaque("merge", "", *conditions))
    if made and takes_all:
        plan = steps.assign(plan, made)
    elif made:
        plan = steps.select(plan, [term.named(name) for name, term in made.items()])
    is_upsert = not any("BySource" in clause.kind for clause in change.clauses)
    rows.write(run, change.name, call.site, planned(plan, call.site), Mode.MERGE, change.is_path, is_upsert=is_upsert)
    return Const(None)


def _in_one_order(clauses: Sequence[_Clause]) -> Sequence[_Clause]:
    """Only the order of those for the same rows matters. In Delta, a clause's name says which rows it is for."""
    if not all(re.fullmatch(r"on|when\w+(Update|Insert|Delete)(All)?", each.kind) for each in clauses):
        return clauses
    return sorted(clauses, key=lambda each: ("NotMatched" in each.kind, "BySource" in each.kind))


def _on_source(change: Change, source: Plan, value: Value) -> Term:
    """The target's own columns are opaque, as they hold what earlier runs wrote."""
    term = term_of(value) if isinstance(value, Const | Column) else expression(value, source.dialect)
    parts: list[terms.Part] = []
    for part in term.parts:
        if isinstance(part, Ref) and (path := _in_target(change, source, part)):
            parts += terms.opaque("target", ".".join(path).lower()).parts
        else:
            parts.append(part)
    return replace(term, parts=tuple(parts))


def _in_target(change: Change, source: Plan, ref: Ref) -> tuple[str, ...] | None:
    """Its path without the alias, if it is a column of the target."""
    if len(ref.path) > 1 and ref.path[0].lower() == change.alias.lower():
        return ref.path[1:]
    return ref.path if change.owner and ref.owner is change.owner and ref.owner is not source else None
