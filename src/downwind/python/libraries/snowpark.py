"""Snowpark, Snowflake's connector, and its registry of models."""

from downwind.python.effects import columns, learning, storage
from downwind.python.events import FittedModel
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Value
from downwind.python.values.frames import Frame

packages.add("snowflake")

calls.add(
    columns.expression, "snowflake.snowpark.functions.*.* snowflake.snowpark.window.*.* snowflake.snowpark.Window.*.*"
)
calls.add(columns.converted, ".create_dataframe")
calls.add(storage.write_table, ".save_as_table", on=Frame)
calls.add(storage.write_table, ".write_pandas")
calls.add(storage.make_view, ".create_or_replace_temp_view", on=Frame)
calls.add(learning.predict_if_model, ".run")


@calls(".get_model")
def _registered_model(run: Execution, call: Call) -> Value | None:
    name = learning.registry_name(call.arg(0, "model_name", "name"))
    return call.result(FittedModel(registry=name)) if name else None
