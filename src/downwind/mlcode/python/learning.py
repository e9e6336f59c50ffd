"""The calls that fit, score, save, load and register models."""

import re
from dataclasses import replace

from downwind.mlcode.python import estimators
from downwind.mlcode.python.events import Scoring, TracedModel
from downwind.mlcode.python.frames import Expr, Frame, derived, foreign_in, origins_in, scorings_in
from downwind.mlcode.python.operators import names_in
from downwind.mlcode.python.queries import table_name
from downwind.mlcode.python.run import Execution
from downwind.mlcode.python.storage import file_name
from downwind.mlcode.python.values import (
    HOLE,
    Call,
    Const,
    Func,
    Instance,
    Map,
    Seq,
    Text,
    Thing,
    Value,
    as_text,
    known,
    mark_of,
    walk,
    within,
)

_FIT_EFFORT = 100  # each fit is later held against every other
_FITS = {"fit", "partial_fit", "fit_predict", "fit_generator", "fit_regularized", "fit_partial", "train_on_batch"}
_FITTING_FUNCTIONS = re.compile(
    r"(xgboost|lightgbm|catboost)(\.\w+)?\.(train|cv)|.*\b(curve_fit|auto_arima|cross_val_score|cross_validate"
    r"|cross_val_predict)|databricks\.automl\.(classify|regress|forecast)|pycaret\..*setup"
)
_PREDICTIONS = re.compile(r"predict(_\w+)?|decision_function|score_samples|forecast|get_forecast|inplace_predict")
_EVALUATION_DATA = {"eval_set", "evals", "valid_sets", "validation_data", "callbacks"}
_SAVES = re.compile(r"dump|save|save_(model|weights|pretrained)|model_to_json")
_LOADS = re.compile(r"load|loads|load_(model|weights|state_dict|learner)|spark_udf|read_pickle")
_MODEL_FILES = re.compile(r"joblib|pickle|cloudpickle|dill|torch|mlflow|keras|tensorflow|pyspark\.ml|skops|bentoml")
_METRICS = re.compile(r"\.metrics\.|_(score|error|loss|report|matrix)$|\.evaluate$|infer_signature")
_MODEL_WORDS = re.compile(r"(?i)model|clf|classifier|regress|estimator|pipe|forecast")


def call(run: Execution, call: Call) -> Value | None:
    if _METRICS.search(call.path):
        for scoring in scorings_in(*call.given):
            scoring.evaluated = True
    return _fit(run, call) or _network(run, call) or _predict(run, call) or _registry(run, call) or _files(run, call)


def models_in(*values: Value | None) -> list[TracedModel]:
    found = (each.model for each in walk(values) if isinstance(each, Thing | Instance) and each.model)
    return list(dict.fromkeys(found))


def is_fit(call: Call) -> bool:
    return call.name in _FITS


def is_prediction(call: Call) -> bool:
    return bool(_PREDICTIONS.fullmatch(call.name))


def _fit(run: Execution, call: Call) -> Value | None:
    receiver = call.receiver
    if _FITTING_FUNCTIONS.fullmatch(call.path):
        estimator = call.arg(0, "estimator") if call.name.startswith("cross_val") else None
        return Thing(call.path, call.mark, made=True, model=_record_fit(run, call, estimator))
    if call.name in ("fit_transform", "transform") and estimators.only_prepares(receiver, call.spelled):
        frame = call.arg(0, "X", "dataset")
        if not isinstance(frame, Frame):
            return None
        result = estimators.transformed(receiver, frame, call.site).tainted(origins_in(*call.args[1:]))
        return replace(result, mark=call.mark)
    is_training = call.name == "train" and isinstance(receiver, Thing) and _trains(call, receiver)
    if not (is_fit(call) or is_training) or isinstance(receiver, Text | Seq | Map | Const):
        return None
    if estimators.only_prepares(receiver, call.spelled):
        if isinstance(receiver, Thing):
            receiver.mark = call.mark
        return receiver
    if isinstance(receiver, Thing) and not (receiver.made or call.given):
        return None
    model = _record_fit(run, call, receiver)
    if call.name == "fit_predict":
        scoring = Scoring(model, run.place(call.site), model.origins)
        run.scorings.append(scoring)
        return Frame(blur=model.origins, mark=call.mark, series=True, scorings=(scoring,))
    if isinstance(receiver, Thing | Instance):
        receiver.model = model
        return receiver
    return Thing(mark=call.mark, made=True, model=model)


def _trains(call: Call, receiver: Thing) -> bool:
    """Many things have a `train`, and that of a neural network only sets its mode."""
    is_known = receiver.name.endswith(("Trainer", "AutoML", "Estimator")) and receiver.made
    return is_known or bool(within(Frame, *call.given))


def _record_fit(run: Execution, call: Call, estimator: Value | None) -> TracedModel:
    given = [*call.args, *(value for key, value in call.kwargs.items() if key not in _EVALUATION_DATA)]
    # statsmodels and its kin take the data when they are made.
    held = [*estimator.args, *estimator.kwargs.values()] if isinstance(estimator, Thing) else [estimator]
    frames = within(Frame, *given) or within(Frame, *held)
    if frames:
        frames[0] = estimators.consumed(estimator, frames[0], call.site, fitting=True)
    named = call.arg(None, "y", "target", "target_col", "label")
    labels = [named.label] if isinstance(named, Frame) else [frame.label for frame in frames[1:2] + frames[:1]]
    if isinstance(named, Text) and named.known and frames:
        labels = [frames[0].column(named, call.site).label]
    elif call.name == "curve_fit":
        labels = [getattr(call.arg(2, "ydata"), "label", None)]
    elif not within(Frame, *given):
        labels.reverse()
    elif len(frames) > 1 and _is_made_from_a_feature(frames[1], frames[0]):
        labels = []
    mark = mark_of(call.mark, *run.conditions)
    origins = origins_in(*frames, *held) | (frozenset() if frames else foreign_in(*given))
    model = TracedModel(run.place(call.site), origins, next(filter(None, labels), None), mark)
    if isinstance(estimator, Thing | Instance) and estimator.model and not estimator.model.place:
        model.registry, model.artifacts = estimator.model.registry, list(estimator.model.artifacts)
    run.fits.append(model)
    run.effort += _FIT_EFFORT
    return model


def _is_made_from_a_feature(target: Frame, features: Frame) -> bool:
    """As in `churned = recency > 90`. That column is an input of the model, and does not hold its label."""
    return bool(target.blur) and target.values < features.values and all(each.column for each in features.values)


def _network(run: Execution, call: Call) -> Value | None:
    """A training loop: a network is applied to a batch, the loss goes backward, and an optimizer takes a step."""
    receiver = call.receiver
    if call.name == "backward" and call.library not in ("tkinter", "turtle"):
        loss = Seq([receiver or Thing(), *call.args])
        mark = mark_of(loss, *run.conditions)
        model = TracedModel(run.place(call.site), origins_in(loss), mark=mark)
        for scoring in scorings_in(loss):
            scoring.evaluated = True
        run.fits.append(model)
        if run.network:
            run.network.model = model
        return Const(None)
    if call.name == "step" and call.library == "torch" and run.fits:
        run.fits[-1].mark = mark_of(run.fits[-1].mark, receiver)
        return Const(None)
    if not isinstance(receiver, Thing | Instance) or not _is_network(receiver):
        return None
    if call.name in ("to", "cuda", "cpu", "eval", "train", "float", "double", "state_dict"):
        return receiver
    if call.name == "__call__" and within(Frame, *call.given):
        run.network = receiver
        return score(run, receiver, call) if receiver.model else derived(call.mark, *call.given)
    return None


def _is_network(value: Thing | Instance) -> bool:
    if isinstance(value, Instance):
        return value.of.find("forward") is not None
    is_loaded = value.model is not None and value.made and value.name != "spark_udf"
    return is_loaded or value.path.startswith(("torch.nn.Sequential", "torch.nn.Linear"))


def _predict(run: Execution, call: Call) -> Value | None:
    receiver = call.receiver
    if call.name == "register" and "udf" in call.path and (functions := within(Func, *call.given)):
        return Thing("udf", call.mark, made=True, args=[functions[0]])
    if call.name == "__call__" and isinstance(receiver, Thing) and receiver.name in ("udf", "spark_udf"):
        return _applied_udf(run, call, receiver)
    if call.name == "score_batch":
        return score(run, Thing(model=_loaded(call.arg(0, "model_uri"))), call)
    # What is loaded from a file and transforms is more often a scaler than a model.
    model = receiver.model if isinstance(receiver, Thing) else None
    is_model = model and (model.place or model.registry or call.library == "pyspark")
    if is_prediction(call) or (is_model and call.name in ("transform", "run")):
        is_function = call.library == "pycaret" or call.name == "predict_model"
        return score(run, call.arg(0) if is_function else receiver, call)
    return None


def _applied_udf(run: Execution, call: Call, udf: Thing) -> Value:
    function = Thing(".predict", udf.mark, args=[udf], model=udf.model) if udf.model else next(iter(udf.args), None)
    if function and (frames := within(Frame, *call.args)):
        return derived(run.call(function, [estimators.together(*frames)], {}, call.site), *frames)
    inner = within(Expr, *call.args)
    listed = names_in(Seq([each for each in call.args if not isinstance(each, Expr)]))
    names = [*(listed or []), *(name for each in inner for name in each.names)]
    return Expr(names, call.mark, None, listed is None or not names or any(each.open for each in inner), function)


def score(run: Execution, estimator: Value | None, call: Call) -> Frame:
    frames = within(Frame, *call.given)
    if frames:
        frames[0] = estimators.consumed(estimator, frames[0], call.site, fitting=False)
    used = estimators.together(*frames)
    model = next(iter(models_in(estimator)), None) or TracedModel()
    scoring = Scoring(model, run.place(call.site), used.origins or foreign_in(*call.given), call.mark)
    run.scorings.append(scoring)
    scorings = (*used.scorings, scoring)
    if call.name in ("transform", "run", "score_batch") and (whole := within(Frame, *call.given)):
        return replace(whole[0].tainted(used.values), mark=call.mark, scorings=scorings)
    return Frame(blur=used.values, rows=used.rows, mark=mark_of(call.mark, model.mark), scorings=scorings)


def _registry(run: Execution, call: Call) -> Value | None:
    if call.name == "log_model":
        run.logged = models_in(*call.given) or run.fits[-1:]
        _register(run.logged, call.arg(None, "registered_model_name", "model_name"))
    elif call.name in ("register_model", "create_model_version"):
        name = call.arg(1 if call.name == "register_model" else 0, "name")
        _register(run.logged or run.fits[-1:], name)
    elif call.name == "get_model" and (registry := _registry_name(call.arg(0, "model_name", "name"))):
        return Thing(call.path, call.mark, made=True, model=TracedModel(registry=registry))
    else:
        return None
    return Thing(call.path, call.mark, made=True)


def _register(models: list[TracedModel], name: Value | None) -> None:
    for model in models:
        model.registry = model.registry or _registry_name(name)


def _registry_name(name: Value | None) -> str | None:
    text = as_text(name).text if name else ""
    return text if re.fullmatch(r"\w[\w .-]{0,200}", text) else table_name(text)


def _files(run: Execution, call: Call) -> Value | None:
    receiver = call.receiver
    paths = [each for each in call.given if isinstance(each, Text) or getattr(each, "path", "") == "open"]
    if _SAVES.fullmatch(call.name) and (models := models_in(receiver, *call.given)):
        for model in models:
            model.artifacts += filter(None, map(file_name, paths))
        return Const(None)
    if call.name.startswith("upload") and run.fits:  # of a model that was dumped to a buffer
        run.fits[-1].artifacts += filter(None, map(file_name, paths))
    if not _LOADS.fullmatch(call.name):
        return None
    if not (_MODEL_FILES.match(call.path) or call.name != "load" or _MODEL_WORDS.search(call.path)):
        return None
    model = next(iter(models_in(*call.given)), None) or _loaded(paths[0] if paths else None)
    is_method = isinstance(receiver, Instance) or (isinstance(receiver, Thing) and receiver.made)
    if is_method and isinstance(receiver, Thing | Instance):
        receiver.model = model
    return Thing(call.path, call.mark, made=True, model=model)


def _loaded(path: Value | None) -> TracedModel:
    uri = re.match(r"models:/+([^/@]+)", path.text) if isinstance(path, Text) else None
    if uri:
        return TracedModel(registry=_registry_name(Text(uri[1])))
    name = file_name(path) if path else None
    return TracedModel(artifacts=[name] if name and name != HOLE else [])


def configure(call: Call, estimator: Thing) -> Value | None:
    """The methods that tell an estimator which columns to use."""
    if re.fullmatch(r"set[A-Z]\w+", call.name) and len(call.args) == 1:
        estimator.kwargs = estimator.kwargs | {call.name[3].lower() + call.name[4:]: call.args[0]}
    elif call.name in ("add_regressor", "add_seasonality"):
        name = call.arg(0, "name") if call.name == "add_regressor" else call.arg(None, "condition_name")
        earlier = estimator.attrs.get("regressors")
        listed = earlier.items if isinstance(earlier, Seq) else []
        estimator.attrs["regressors"] = Seq([*listed, name] if name else listed)
    elif call.name not in ("set_params", "set_output", "write", "overwrite"):
        return None
    estimator.mark = call.mark
    return estimator


def from_formula(call: Call) -> Frame | None:
    formula, frame = known(call.arg(0, "formula")), call.arg(1, "data")
    if not (formula and "~" in formula and isinstance(frame, Frame)):
        return None
    groups = names_in(call.arg(None, "groups")) or []
    others = origins_in(*(each for each in call.given if each is not frame)) | frame.select(groups, call.site).values
    return replace(estimators.by_formula(formula, frame, call.site).filtered(others), mark=call.mark)
