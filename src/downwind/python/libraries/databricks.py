"""Databricks: a notebook's widgets, the Feature Engineering client, and AutoML."""

from dataclasses import replace

from downwind.python.effects import learning, storage
from downwind.python.effects.settings import Options
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Opaque, Seq, Value, known, settable
from downwind.python.values.operators import names_in

packages.add("databricks")

calls.add(storage.write_table, ".create_table .write_table")
calls.add(learning.fit_function, "databricks.automl.classify databricks.automl.regress databricks.automl.forecast")


@calls(".widgets.text .widgets.dropdown .widgets.combobox")
def _add_widget(run: Execution, call: Call) -> Value:
    name = known(call.arg(0, "name")) or ""
    run.state(Options)[name] = settable(call.arg(1, "defaultValue"), name)
    return Const(None)


@calls(".widgets.get .getArgument")
def _widget(run: Execution, call: Call) -> Value:
    name = call.arg(0, "name") or Opaque()
    return run.setting(name, run.state(Options).get(known(name) or "") or call.arg(1, "defaultValue"))


@calls(".FeatureLookup")
def _lookup(run: Execution, call: Call) -> Value | None:
    if not (store := call.arg(0, "table_name")):
        return None
    features = storage.table(run, store, call.site)
    names = names_in(Seq([call.arg(None, key) or Opaque() for key in ("feature_names", "lookup_key")]))
    return replace(features.select(names, None) if names else features, digest=call.digest)


@calls(".score_batch")
def _score_batch(run: Execution, call: Call) -> Value:
    return learning.score(run, Opaque(model=learning.loaded(run, call.arg(0, "model_uri"), call.site)), call)
