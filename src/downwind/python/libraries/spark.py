"""PySpark: its readers, writers, functions and UDFs, Delta tables, and the estimators of `pyspark.ml`."""

import re
from dataclasses import replace
from functools import partial

from downwind.python.effects import columns, estimators, learning, storage
from downwind.python.execution import Execution
from downwind.python.registry import Inputs, calls, inputs, packages
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Func, Map, Opaque, Seq, Text, Value, as_text, digest_of, known, within
from downwind.python.values.frames import Frame
from downwind.python.values.operators import names_in

packages.add("pyspark")

_DECIDING_OPTIONS = words(
    "dateformat delimiter header nullvalue partitionoverwritemode replacewhere sep timestampformat"
)
_REPLACING_MODES = ("overwrite", "error", "errorifexists")

calls.add(columns.expression, "pyspark.sql.functions.*.* pyspark.sql.window.*.* pyspark.sql.Window.*.* col")
calls.add(columns.converted, ".createDataFrame")
calls.add(partial(storage.read_table, position=1), ".forName")
calls.add(storage.read_file, ".read*.*.parquet .read*.*.csv .read*.*.json .read*.*.orc")
calls.add(storage.write_file, ".parquet .csv .json .orc .save .to_delta", on=Frame)
calls.add(storage.write_table, ".insertInto .saveAsTable .toTable .to_table .writeTo", on=Frame)
calls.add(storage.make_view, ".createOrReplaceTempView .createTempView", on=Frame)
calls.add(learning.applied_udf, ".udf.__call__ .spark_udf.__call__")
calls.add(learning.configured, ".write .overwrite")


@calls(".read*.*.format .read*.*.option .read*.*.options")
def _reader_option(run: Execution, call: Call) -> Value | None:
    if not isinstance(reader := call.receiver, Opaque):
        return None
    given = {"format": call.args[0]} if call.name == "format" and call.args else _options_set(call)
    return Opaque(reader.path, call.digest, made=True, kwargs=reader.kwargs | given)


def _options_set(call: Call) -> dict[str, Value]:
    """By `option(key, value)` or `options(key=value)`."""
    return {known(call.arg(0)) or "": call.args[1]} if len(call.args) == 2 else call.kwargs


@calls(".read*.*.load .read*.*.jdbc")
def _load(run: Execution, call: Call) -> Value | None:
    """As in `spark.read.format("jdbc").option("dbtable", name).load()`."""
    options = call.receiver.kwargs if isinstance(call.receiver, Opaque) else {}
    may_be_file = call.name == "load" and known(options.get("format")) not in ("bigquery", "snowflake")
    if may_be_file and (file := storage.read_file(run, call)):
        return file
    wanted = call.arg(1, "table") if call.name == "jdbc" else call.arg(0)
    wanted = next((options[key] for key in ("dbtable", "table", "query") if key in options), wanted)
    if wanted is None:
        return None
    if subquery := re.fullmatch(r"(?s)\s*\((.*)\)[\w\s]*", as_text(wanted).text):
        wanted = Text(subquery[1])
    return (storage.statements if storage.holds_sql(wanted) else storage.named_table)(run, call, wanted)


@calls(".mode .format .option .options .partitionBy", on=Frame)
def _writer_option(run: Execution, call: Call) -> Value | None:
    """Most say where and how the rows are stored. A few decide which rows and values a reader then finds."""
    frame = call.receiver
    assert isinstance(frame, Frame)
    deciding = {key.lower(): value for key, value in _options_set(call).items() if key.lower() in _DECIDING_OPTIONS}
    if call.name == "mode" and (mode := call.arg(0, "saveMode")) and known(mode) not in _REPLACING_MODES:
        deciding["mode"] = mode
    return replace(frame, digest=digest_of(frame, Map(deciding))) if deciding and not run.translates else frame


@columns.verb("randomSplit random_split")
def _split(run: Execution, call: Call, frame: Frame) -> Value:
    weights = call.arg(0, "weights")
    count = len(weights.items) if isinstance(weights, Seq) else 2
    return Seq([replace(frame, digest=digest_of(call.digest, str(index))) for index in range(count)])


@calls(".udf.register")
def _register_udf(run: Execution, call: Call) -> Value | None:
    functions = within(Func, *call.given)
    return Opaque("udf", call.digest, made=True, args=[functions[0]]) if functions else None


@calls(".set*")
def _set_parameter(run: Execution, call: Call) -> Value | None:
    is_setter = re.fullmatch(r"set[A-Z]\w+", call.name) and len(call.args) == 1
    if estimator := learning.configured(run, call) if is_setter else None:
        estimator.kwargs = estimator.kwargs | {call.name[3].lower() + call.name[4:]: call.args[0]}
    return estimator


@inputs("pyspark.ml.*.*")
def _usual_columns(estimator: Opaque, frame: Frame, named: Inputs) -> Inputs:
    if named.features or "features" not in frame.columns:
        return named
    return Inputs([Text("features")], named.label or ([] if ".clustering." in estimator.path else [Text("label")]))


@inputs("pyspark.ml.*.ALS")
def _users_and_items(estimator: Opaque, frame: Frame, named: Inputs) -> Inputs:
    given = [estimators.setting(estimator, key) or Opaque() for key in ("userCol", "itemCol")]
    return Inputs(names_in(Seq(given)), named.label)
