"""Metaflow. A parameter of a flow is an option of its command line."""

from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Value, known, settable

packages.add("metaflow")


@calls("metaflow.Parameter")
def _parameter(run: Execution, call: Call) -> Value:
    return settable(call.arg(1, "default"), known(call.arg(0, "name")) or "option")
