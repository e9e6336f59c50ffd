"""Pretrained models from Hugging Face, which score with no fit."""

from dataclasses import replace

from downwind.python.effects import learning
from downwind.python.events import FittedModel
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Value, within
from downwind.python.values.frames import Frame

packages.update({"sentence_transformers", "transformers"})


@calls("transformers.pipeline transformers.*Pipeline")
def _pipeline(run: Execution, call: Call) -> Value:
    return _pretrained(call, call.arg(1 if call.name == "pipeline" else 0, "model"))


@calls("transformers.*Model*.from_pretrained transformers.*For*.from_pretrained setfit.SetFitModel.from_pretrained")
@calls("sentence_transformers.*.SentenceTransformer sentence_transformers.*.CrossEncoder")
def _load(run: Execution, call: Call) -> Value:
    return _pretrained(call, call.arg(0, "pretrained_model_name_or_path", "model_name_or_path"))


@calls("sentence_transformers.*.encode* transformers.*.generate transformers.pipeline.__call__")
def _apply(run: Execution, call: Call) -> Value | None:
    if not learning.models_in(call.receiver):
        return None
    if not within(Frame, *call.given):
        # A string does not remember the columns that it was put together from, so any data at hand may be in it.
        at_hand = [each for scope in run.stack if scope.function for each in scope.names.values()]
        at_hand = at_hand or list(call.scope.names.values())
        call = replace(call, args=[*call.args, *(each for each in at_hand if isinstance(each, Frame))])
    return learning.predict(run, call)


def _pretrained(call: Call, source: Value | None) -> Value:
    """Its name on the hub is kept as a path, since it may as well be the folder that a fine-tuning saved it to."""
    model = next(iter(learning.models_in(source)), None)
    model = model or FittedModel(artifacts=learning.artifact_paths(source), is_pretrained=True)
    return call.result(model)
