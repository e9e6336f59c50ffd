"""The tasks of Prefect and of Airflow's TaskFlow. A future stands for the value that its function gives."""

from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import Call, Func, Map, Seq, Value


@calls(".override .with_options")
def _configured(run: Execution, call: Call) -> Value | None:
    return call.receiver if isinstance(call.receiver, Func) else None


@calls(".submit .fn")
def _start(run: Execution, call: Call) -> Value | None:
    if not isinstance(call.receiver, Func):
        return None
    given = {key: value for key, value in call.kwargs.items() if key != "wait_for"}
    return run.call(call.receiver, call.args, given, call.site)


@calls(".result")
def _result(run: Execution, call: Call) -> Value | None:
    return call.receiver if isinstance(call.receiver, Seq | Map) else None
