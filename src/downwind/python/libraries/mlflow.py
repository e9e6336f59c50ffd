"""MLflow's registry, which gives a model its name."""

from downwind.python.effects import learning
from downwind.python.events import FittedModel
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Opaque, Value

packages.add("mlflow")


class _Logged(list[FittedModel]):
    """The models that were last logged."""


@calls(".log_model")
def _log(run: Execution, call: Call) -> Value:
    run.state(_Logged)[:] = learning.models_in(*call.given) or run.events.fits[-1:]
    return _named(run, call, call.arg(None, "registered_model_name", "model_name"))


@calls(".register_model .create_model_version")
def _register(run: Execution, call: Call) -> Value:
    return _named(run, call, call.arg(1 if call.name == "register_model" else 0, "name"))


def _named(run: Execution, call: Call, name: Value | None) -> Value:
    for model in run.state(_Logged) or run.events.fits[-1:]:
        model.registry = model.registry or learning.registry_name(name)
    return Opaque(call.path, call.digest, made=True)
