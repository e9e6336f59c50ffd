"""The files of NumPy and Arrow, and the functions of NumPy that work row by row."""

from downwind.python.effects import learning, preparing, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Const, Value

packages.add("numpy")

calls.add(storage.read_file, "numpy.load pyarrow.parquet.read_table")
for name in words("abs array asarray ceil clip exp floor log log10 log1p log2 maximum minimum nan_to_num sqrt where"):
    calls.add(preparing.by_row, f"numpy.{name}")


@calls("numpy.save")
def _save(run: Execution, call: Call) -> Value | None:
    return storage.keep(run, *call.args[:2]) if len(call.args) > 1 and not learning.models_in(*call.args) else None


@calls("pyarrow.*.write_table")
def _write_table(run: Execution, call: Call) -> Value:
    return storage.keep(run, call.args[1], call.args[0]) if len(call.args) > 1 else Const(None)
