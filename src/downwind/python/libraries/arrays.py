"""The files of NumPy and Arrow."""

from downwind.python.effects import learning, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Value

packages.add("numpy")

calls.add(storage.read_file, "numpy.load pyarrow.parquet.read_table")


@calls("numpy.save")
def _save(run: Execution, call: Call) -> Value | None:
    return storage.keep(run, *call.args[:2]) if len(call.args) > 1 and not learning.models_in(*call.args) else None


@calls("pyarrow.*.write_table")
def _write_table(run: Execution, call: Call) -> Value:
    return storage.keep(run, call.args[1], call.args[0]) if len(call.args) > 1 else Const(None)
