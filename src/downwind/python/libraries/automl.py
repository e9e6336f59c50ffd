"""PyCaret, H2O, AutoGluon, and the AutoML pipelines of Vertex AI."""

from downwind.python.effects import columns, learning
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import Call, Value

calls.add(learning.fit_function, "pycaret.*.setup google_cloud_pipeline_components.*.get_*_pipeline_and_parameters")
calls.add(columns.converted, ".H2OFrame .TabularDataset")


@calls(".setup")
def _setup(run: Execution, call: Call) -> Value | None:
    """PyCaret's own manual takes it by `import *`, which leaves no trace of where it is from."""
    return learning.fit_function(run, call) if "target" in call.kwargs else None


@calls(".predict_model")
def _predict_model(run: Execution, call: Call) -> Value:
    return learning.score(run, call.arg(0), call)
