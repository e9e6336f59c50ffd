"""Declarative pipelines: `dlt` on Databricks, and `pyspark.pipelines`.

A view counts as a table, since any file of the pipeline may read it.
"""

from dataclasses import replace
from functools import partial

from downwind.python.effects import rows
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.plans import steps, terms
from downwind.python.plans.order import Order, Task
from downwind.python.plans.plan import Api, Plan
from downwind.python.registry import decorators, translations
from downwind.python.translations.columns import column_of, expression, flattened
from downwind.python.translations.containers import strings
from downwind.python.translations.frames import adopted
from downwind.python.values.basic import (
    Call,
    Const,
    Func,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    digest_of,
    opaque,
    truth,
)
from downwind.python.values.frames import Frame
from downwind.python.values.planned import plan_of, planned
from downwind.repository.sites import Site

_DEFINITIONS = "table view materialized_view temporary_view create_table create_view append_flow"


class _Declared(dict[str, dict[str, Value]]):
    """The keywords of each streaming table that flows fill, by the digest of its name."""


def _of_pipelines(names: str) -> str:
    return " ".join(f"{module}.{name}" for module in ("dlt", "pyspark.pipelines") for name in names.split())


@decorators(_of_pipelines(_DEFINITIONS))
def _define(run: Execution, function: Func, decorator: Opaque) -> None:
    if run.translates:
        run.deferred.append(partial(_build, run, function, decorator))


@translations(_of_pipelines(_DEFINITIONS))
def _decorator(run: Execution, call: Call) -> Value:
    if isinstance(function := call.arg(0), Func):
        _define(run, function, Opaque(call.path))
        return function
    return Opaque(call.path, call.digest, made=True, args=call.args, kwargs=call.kwargs)


@translations(" ".join(f"{each}.__call__" for each in _of_pipelines(_DEFINITIONS).split()))
def _define_by_a_call(run: Execution, call: Call) -> Value | None:
    function = call.arg(0)
    if isinstance(function, Func) and isinstance(call.receiver, Opaque):
        _define(run, function, call.receiver)
    return function


def _build(run: Execution, function: Func, decorator: Opaque) -> None:
    site, is_flow = function.site, decorator.name == "append_flow"
    result = run.call(function, [], {}, site)
    plan = plan_of(adopted(run, result if isinstance(result, Frame) else opaque(result), site))
    for rule in (each for each in function.decorators if each.name.endswith("_or_drop")):
        plan = _expecting(plan, next(reversed([*rule.args, *rule.kwargs.values()]), None))
    name = decorator.kwargs.get("target" if is_flow else "name") or next(iter(decorator.args), Text(function.name))
    _write(run, name, site, plan, Mode.APPEND if is_flow else Mode.REPLACE, decorator)


def _expecting(plan: Plan, rules: Value | None) -> Plan:
    for condition in rules.items.values() if isinstance(rules, Map) else filter(None, [rules]):
        plan = steps.where(plan, expression(condition, plan.dialect))
    return plan


def _write(run: Execution, name: Value, site: Site, plan: Plan, mode: Mode, decorator: Opaque) -> None:
    stated = run.state(_Declared).get(name.digest, {}) | decorator.kwargs
    settings = {key: digest_of(value) for key, value in stated.items() if key in ("schema", "spark_conf")}
    is_view = decorator.name in ("view", "temporary_view", "create_view")
    if is_view or any(truth(stated[key]) is not False for key in ("temporary", "private") if key in stated):
        settings[rows.UNPUBLISHED] = "yes"
    plan = _expecting(plan, stated.get("expect_all_or_drop"))
    with run.state(Order).within(Task()):  # the pipeline works out the order
        rows.write(run, name, site, planned(plan, site), mode, settings=settings)


@translations(_of_pipelines("create_streaming_table create_streaming_live_table create_target_table"))
def _declare(run: Execution, call: Call) -> Value:
    run.state(_Declared)[(call.arg(0, "name") or Opaque()).digest] = call.kwargs
    run.events.no_writes.append(call.site)
    return Const(None)


@translations(_of_pipelines("read read_stream readStream"))
def _read(run: Execution, call: Call) -> Value:
    return rows.scan(run, call.arg(0, "name") or Opaque(), call.site, api=Api.SPARK)


@translations(_of_pipelines("apply_changes create_auto_cdc_flow"))
def _apply_changes(run: Execution, call: Call) -> Value:
    plan = plan_of(rows.scan(run, call.arg(1, "source") or Opaque(), call.site, api=Api.SPARK))
    keys = flattened(filter(None, [call.arg(2, "keys"), call.arg(3, "sequence_by")]))
    tests = [expression(test, plan.dialect) for key, test in call.kwargs.items() if key.startswith("apply_as_")]
    kept, gone = (strings(call.arg(None, key) or Seq([])) for key in ("column_list", "except_column_list"))
    translated = {"target", "source", "keys", "sequence_by", "name"}
    if kept is not None and gone is not None:
        translated |= {"column_list", "except_column_list"}
    others = Map({key: value for key, value in call.kwargs.items() if key not in translated})
    others.items["stored_as_scd_type"] = as_text(call.arg(None, "stored_as_scd_type") or Const(1))
    plan = steps.some_rows(plan, "latest", digest_of(others), *map(column_of, keys), *tests)
    plan = steps.select(plan, [*map(terms.column, kept)]) if kept else steps.drop(plan, gone or ())
    _write(run, call.arg(0, "target") or Opaque(), call.site, replace(plan, complete=False), Mode.MERGE, Opaque())
    return Const(None)
