"""Keras, whose callbacks save a model while it learns."""

from downwind.python.effects import learning
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import Call, Opaque, Value, within


@calls("keras.*.fit tensorflow.*.fit")
def _fit(run: Execution, call: Call) -> Value | None:
    fitted = learning.fit(run, call)
    for callback in within(Opaque, call.arg(None, "callbacks")):
        if callback.name == "ModelCheckpoint":
            for model in learning.models_in(fitted):
                learning.saved(model, callback.kwargs.get("filepath") or next(iter(callback.args), Opaque()))
    return fitted
