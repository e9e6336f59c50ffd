"""The files that models are saved to and loaded from, by joblib, pickle or a library's own format."""

from downwind.python.effects import estimators, learning
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Const, Instance, Opaque, Text, Value, options
from downwind.support.regexes import regex

packages.add("joblib")

_MODEL_FILES = regex(r"joblib|pickle|cloudpickle|dill|torch|mlflow|keras|tensorflow|pyspark\.ml|skops|bentoml")
_MODEL_WORDS = regex(r"(?i)model|clf|classifier|regress|estimator|pipe|forecast")


@calls(".dump .save .save_model .save_weights .save_pretrained .to_pickle .save_model_to_json .model_to_json")
def _save(run: Execution, call: Call) -> Value | None:
    models = learning.models_in(call.receiver, *call.given)
    for model in models:
        learning.saved(model, *_paths(call))
        learning.saved_with(model, *call.given)
    return Const(None) if models else None


@calls(".upload*")
def _upload(run: Execution, call: Call) -> None:
    """Of a model that was dumped to a buffer."""
    for model in run.events.fits[-1:]:
        model.artifacts += learning.artifact_paths(*_paths(call))


@calls(".load .loads")
def _load_if_model(run: Execution, call: Call) -> Value | None:
    return _load(run, call) if _MODEL_FILES.match(call.path) or _MODEL_WORDS.search(call.path) else None


@calls(".load_model .load_weights .load_state_dict .load_learner .spark_udf .read_pickle")
def _load(run: Execution, call: Call) -> Value:
    call = estimators.without_run_options(call, "env_manager")
    path = next(iter(_paths(call)), None)
    model = next(iter(learning.models_in(*call.given)), None) or learning.loaded(run, path, call.site)
    match receiver := call.receiver:
        case Instance() | Opaque(made=True):
            receiver.model = model
    return call.result(model)


def _paths(call: Call) -> list[Value]:
    return [each for each in call.given if isinstance(options(each)[0], Text) or getattr(each, "path", "") == "open"]
