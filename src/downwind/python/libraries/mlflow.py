"""MLflow's registry, which gives a model its name and says which version is live."""

from downwind.python.effects import learning, registries
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Opaque, Value, as_text

packages.add("mlflow")


@calls("mlflow.*.autolog mlflow.autolog")
def _autolog(run: Execution, call: Call) -> None:
    run.state(learning.Session).autologged = learning.registry_name(call.arg(None, "registered_model_name"))


@calls(".log_model")
def _log(run: Execution, call: Call) -> Value:
    logged = run.state(learning.Session).logged = learning.models_in(*call.given) or run.events.fits[-1:]
    name = call.arg(None, "registered_model_name", "model_name")
    for model in logged:
        model.kept_as.append(as_text(name or Opaque()).text)
        learning.saved_with(model, *call.given)
    if logged:
        registries.register(run, name, call.site)
    return call.result()


@calls(".register_model .create_model_version")
def _register(run: Execution, call: Call) -> Value:
    registries.register(run, call.arg(1 if call.name == "register_model" else 0, "name"), call.site)
    return call.result()


@calls(".set_registered_model_alias")
def _set_alias(run: Execution, call: Call) -> None:
    registries.release(run, call.arg(0, "name"), "alias", call.arg(1, "alias"), call.site)


@calls(".transition_model_version_stage")
def _set_stage(run: Execution, call: Call) -> None:
    registries.release(run, call.arg(0, "name"), "stage", call.arg(2, "stage"), call.site)


@calls(".get_latest_versions .get_model_version .get_model_version_by_alias .get_model_version_download_uri")
def _look_up(run: Execution, call: Call) -> None:
    run.state(learning.Session).looked_up = learning.registry_name(call.arg(0, "name"))
