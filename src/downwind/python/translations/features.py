"""Databricks' Feature Engineering client: its tables, and training sets with their lookups."""

from dataclasses import replace

from downwind.python.effects import rows
from downwind.python.events import Mode
from downwind.python.execution import Execution
from downwind.python.plans import joins, steps, terms
from downwind.python.plans.plan import Api, Plan
from downwind.python.plans.scope import InexactError
from downwind.python.registry import translations
from downwind.python.translations.columns import flattened
from downwind.python.translations.containers import strings
from downwind.python.translations.frames import adopted, required, settled
from downwind.python.values.basic import Call, Map, Opaque, Seq, Text, Value, digest_of, opaque, within
from downwind.python.values.frames import Frame
from downwind.python.values.planned import api_of, plan_of, planned

_TRAINING_SET = "databricks.TrainingSet"


@translations(".create_table .write_table .create_feature_table")
def _write(run: Execution, call: Call) -> Value | None:
    is_created = call.name != "write_table"
    frame = call.arg(2 if is_created else 1, "df", "features_df")
    is_spark = isinstance(frame, Frame) and api_of(frame) is Api.SPARK
    if not isinstance(frame, Frame | Opaque) or not (is_spark or call.library == "databricks"):
        return opaque(call.name) if call.library == "databricks" else None
    given = call.arg(None if is_created else 2, "mode") or Text("overwrite" if is_created else "merge")
    keys = [
        call.arg(1 if is_created else None, "primary_keys", "keys"),
        call.arg(None, "timeseries_columns", "timestamp_keys"),
    ]
    names = Seq(flattened(filter(None, keys)))
    settings = {"keys": ", ".join(strings(names) or [digest_of(names)])} if names.items else {}
    if not strings(given):
        settings["mode"] = digest_of(given)
    mode = Mode.REPLACE if strings(given) == ["overwrite"] else Mode.MERGE
    rows.write(run, call.arg(0, "name"), call.site, adopted(run, frame, call.site), mode, settings=settings)
    return opaque(call.name)


@translations("databricks.*.read_table")
def _read(run: Execution, call: Call) -> Value:
    return rows.scan(run, call.arg(0, "name") or Opaque(), call.site, api=Api.SPARK)


@translations(".FeatureLookup .FeatureFunction")
def _feature(run: Execution, call: Call) -> Value:
    keywords = dict(zip(("table_name", "lookup_key"), call.args, strict=False)) | call.kwargs
    return Opaque(call.name, digest_of(call.name, Map(keywords)), made=True, kwargs=keywords)


@translations(".create_training_set")
def _training_set(run: Execution, call: Call) -> Value | None:
    spine, lookups = call.arg(0, "df"), call.arg(1, "feature_lookups") or Seq([])
    if not isinstance(spine, Frame | Opaque):
        return None
    plan = first = settled(adopted(run, spine, call.site), call.site)
    try:
        for lookup in flattened([lookups]):
            plan = _looked_up(run, call, plan, lookup)
        plan = steps.drop(plan, required(strings(call.arg(3, "exclude_columns") or Seq([]))))
    except InexactError:
        names = [each.kwargs["table_name"] for each in within(Opaque, lookups) if "table_name" in each.kwargs]
        tables = [plan_of(rows.scan(run, name, call.site, api=Api.SPARK)) for name in names or [opaque(lookups)]]
        plan = steps.unknown([first, *tables], "lookups", digest_of(lookups, call.arg(3, "exclude_columns")))
    return Opaque(_TRAINING_SET, plan.digest, made=True, args=[planned(plan, call.site)])


@translations(f"{_TRAINING_SET}.load_df")
def _load(run: Execution, call: Call) -> Value | None:
    return next(iter(within(Frame, call.receiver)), None)


def _looked_up(run: Execution, call: Call, plan: Plan, lookup: Value) -> Plan:
    if not isinstance(lookup, Opaque) or lookup.path not in ("FeatureLookup", "FeatureFunction"):
        raise InexactError
    given = replace(call, args=[], kwargs=lookup.kwargs)
    if lookup.path == "FeatureFunction":
        bindings = given.arg(None, "input_bindings")
        inputs = required(strings(Seq(list(bindings.items.values()))) if isinstance(bindings, Map) else None)
        name = required(strings(given.arg(None, "output_name")))[0]
        return steps.assign(plan, {name: terms.opaque("function", lookup.digest, *map(terms.column, inputs))})
    table = plan_of(rows.scan(run, given.arg(None, "table_name") or Opaque(), call.site, api=Api.SPARK))
    named = [given.arg(None, "lookup_key"), given.arg(None, "timestamp_lookup_key")]
    keys = required(strings(Seq(flattened(filter(None, named)))))
    # The table's primary keys are not in the code, and mostly have the same names.
    sides = [terms.column(key, owner=side) for key in keys for side in (plan, table)]
    others = Map({key: lookup.kwargs[key] for key in ("lookback_window", "default_values") if key in lookup.kwargs})
    both = joins.join(plan, table, "left", on=terms.opaque("lookup", digest_of(others), *sides))
    renames = given.arg(None, "rename_outputs") or Map({})
    if not isinstance(renames, Map) or given.arg(None, "output_name"):
        raise InexactError
    if (wanted := given.arg(None, "feature_names", "feature_name")) is None:
        if renames.items:
            raise InexactError
        for key in keys:
            both = joins.drop_column(both, terms.Ref((key,), table))
        return both
    features = [
        terms.column(name, owner=table).named(*required(strings(renames.items.get(name, Text(name)))))
        for name in required(strings(wanted))
    ]
    result = steps.select(both, [terms.column("*", owner=plan), *features])
    return replace(result, names=(*plan.names, *result.names), complete=plan.complete)
