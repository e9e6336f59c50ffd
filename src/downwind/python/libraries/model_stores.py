"""The registries of Azure ML, BentoML, Hopsworks, Snowflake and Vertex AI."""

from downwind.python.effects import learning, registries
from downwind.python.events import FittedModel
from downwind.python.execution import Execution
from downwind.python.registry import calls
from downwind.python.values.basic import Call, Text, Value, as_text


@calls("bentoml.*.save_model")
def _save_to_bentoml(run: Execution, call: Call) -> Value:
    registries.register(run, call.arg(0, "name"), call.site, *learning.models_in(*call.given))
    return call.result()


@calls("azureml.*.Model.register .aiplatform.Model.upload .get_model_registry.*.create_model")
def _register(run: Execution, call: Call) -> None:
    registries.register(run, call.arg(None, "model_name", "display_name", "name"), call.site)


@calls("bentoml.*.load_model bentoml.*.get .Registry.get_model .get_model_registry.get_model")
def _load(run: Execution, call: Call) -> Value | None:
    if not (tag := call.arg(0, "model_name", "name", "bento_model")):
        return None
    name = learning.registry_name(Text(as_text(tag).text.partition(":")[0]))
    model = next(iter(learning.models_in(tag)), None) or FittedModel(registry=name)
    return call.result(model)
