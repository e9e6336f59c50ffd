"""Keras, whose callbacks watch its metrics and save it while it learns, and TensorFlow's data sets."""

from dataclasses import replace

from downwind.python.effects import estimators, learning
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Opaque, Text, Value, known, within
from downwind.python.values.frames import Frame
from downwind.python.values.operators import elements

packages.update({"keras", "tensorflow"})


@calls("keras.*.fit tensorflow.*.fit")
def _fit(run: Execution, call: Call) -> Value | None:
    listed = call.arg(None, "callbacks")
    if isinstance(network := call.receiver, Opaque) and "metrics" in network.attrs and _may_watch_metrics(listed):
        call = replace(call, kwargs=call.kwargs | {"metrics": network.attrs["metrics"]})
    fitted = learning.fit(run, call)
    for callback in within(Opaque, listed):
        if callback.name == "ModelCheckpoint":
            for model in learning.models_in(fitted):
                learning.saved(model, callback.kwargs.get("filepath") or next(iter(callback.args), Opaque()))
    return fitted


def _may_watch_metrics(callbacks: Value | None) -> bool:
    def only_watches_loss(callback: Value) -> bool:
        if not (isinstance(callback, Opaque) and callback.path.startswith(("keras.", "tensorflow."))):
            return False
        place = 1 if callback.name == "ModelCheckpoint" else 0
        monitored = callback.kwargs.get("monitor") or next(iter(callback.args[place:]), Text("loss"))
        return callback.name == "TensorBoard" or known(monitored) in ("loss", "val_loss")

    return callbacks is not None and not all(map(only_watches_loss, elements(callbacks).items))


@calls("keras.*.compile tensorflow.*.compile")
def _compile(run: Execution, call: Call) -> Value | None:
    """Its metrics are only reported, unless a callback of the fit goes by one."""
    if not isinstance(network := call.receiver, Opaque):
        return None
    network.digest = estimators.without_run_options(call, "metrics").digest
    network.attrs["metrics"] = call.arg(None, "metrics") or Const(None)
    return Const(None)


@calls(".prefetch", on=Frame)
def _prefetch(run: Execution, call: Call) -> Value | None:
    return call.receiver
