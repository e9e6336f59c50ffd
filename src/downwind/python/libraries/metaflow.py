"""Metaflow. A parameter of a flow is an option of its command line."""

from dataclasses import replace

from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Instance, Value, known, settable

packages.add("metaflow")


@calls("metaflow.Parameter")
def _parameter(run: Execution, call: Call) -> Value:
    return settable(call.arg(1, "default"), known(call.arg(0, "name")) or "option")


@calls("metaflow.S3")
def _store(run: Execution, call: Call) -> Value:
    """The flow only says under which run the files are kept. Its other steps play no part."""
    kwargs = {key: each for key, each in call.kwargs.items() if not isinstance(each, Instance)}
    return replace(call, kwargs=kwargs).constructed()
