"""Fits and predictions, whichever library makes them."""

import re
from dataclasses import replace

from msgspec import Struct, field

from downwind.python.effects import estimators, layouts, preparing
from downwind.python.effects.queries import table_name
from downwind.python.effects.storage import file_name
from downwind.python.events import FittedModel, Prediction, Release
from downwind.python.execution import Execution
from downwind.python.values.basic import (
    HOLE,
    Call,
    Const,
    Instance,
    Map,
    Opaque,
    Seq,
    Text,
    Value,
    as_text,
    digest_of,
    known,
    options,
    walk,
    within,
)
from downwind.python.values.frames import Expr, Frame, derived, foreign_in, origins_in, weights_in
from downwind.python.values.operators import names_in
from downwind.repository.sites import Site
from downwind.support.regexes import regex

FITS = ".fit .partial_fit .fit_predict .fit_generator .fit_regularized .fit_partial .train_on_batch"
PREDICTIONS = ".predict .predict_* .decision_function .score_samples .forecast .get_forecast .inplace_predict"

_FIT_EFFORT = 100  # each fit is later held against every other
_THRESHOLD = regex("(?i)thresh|cut_?off")
_EVALUATION_DATA = {"eval_set", "evals", "valid_sets", "validation_data", "callbacks"}


class Session(Struct):
    """What a run has told a registry so far, or asked of it."""

    autologged: str | None = None  # the name that each fit is registered under
    logged: list[FittedModel] = field(default_factory=list)  # the models that were last logged
    looked_up: str | None = None  # the model of which a version was last asked for


def models_in(*values: Value | None) -> list[FittedModel]:
    found = (each.model for each in walk(values) if isinstance(each, Opaque | Instance) and each.model)
    return list(dict.fromkeys(found))


def fit(run: Execution, call: Call) -> Value | None:
    """A method that fits its receiver. An encoder or a scaler is fitted too, and is no model."""
    receiver = call.receiver
    if isinstance(receiver, Text | Seq | Map | Const):
        return None
    if estimators.only_prepares(receiver, call.spelled):
        if isinstance(receiver, Opaque):
            receiver.digest = call.digest
        return receiver
    if isinstance(receiver, Opaque) and not (receiver.made or call.given):
        return None
    call = estimators.without_run_options(call)
    model = record_fit(run, call, receiver)
    if call.name == "fit_predict":
        prediction = Prediction(model, run.place(call.site), model.origins)
        run.events.predictions.append(prediction)
        return Frame(may_depend_on=model.origins, digest=call.digest, series=True, predictions=(prediction,))
    if isinstance(receiver, Opaque | Instance):
        receiver.model = model
        return receiver
    return Opaque(digest=call.digest, made=True, model=model)


def fit_function(run: Execution, call: Call, estimator: Value | None = None) -> Value:
    """A function that is given the data, and returns a model."""
    call = estimators.without_run_options(call)
    return call.result(record_fit(run, call, estimator))


def predict(run: Execution, call: Call) -> Value:
    return score(run, call.receiver, call)


def predict_if_model(run: Execution, call: Call) -> Value | None:
    """For a name that much else has too. What is loaded from a file and transforms is more often a scaler."""
    model = call.receiver.model if isinstance(call.receiver, Opaque) else None
    return predict(run, call) if model and (model.place or model.registry or call.library == "pyspark") else None


def configured(run: Execution, call: Call) -> Opaque | None:
    """A method that changes an estimator's settings, and returns it."""
    if not (isinstance(call.receiver, Opaque) and call.receiver.made):
        return None
    call.receiver.digest = call.digest
    return call.receiver


def record_fit(run: Execution, call: Call, estimator: Value | None) -> FittedModel:
    given = [*call.args, *(value for key, value in call.kwargs.items() if key not in _EVALUATION_DATA)]
    # statsmodels and its kin take the data when they are made.
    held = [*estimator.args, *estimator.kwargs.values()] if isinstance(estimator, Opaque) else [estimator]
    frames = within(Frame, *given) or within(Frame, *held)
    layouts.note_fit(call, estimator)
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
    elif len(frames) > 1 and frames[0].predictions:  # a base learner's output is no label
        labels = labels[:1]
    elif len(frames) > 1 and _is_made_from_a_feature(frames[1], frames[0]):
        labels = []
    digest = digest_of(call.digest, *run.conditions)
    origins = origins_in(*frames, *held) | (frozenset() if frames else foreign_in(*given))
    model = FittedModel(run.place(call.site), origins, next(filter(None, labels), None), digest)
    start = estimator.model if isinstance(estimator, Opaque | Instance) else None
    if start and not (start.place or start.is_pretrained):
        model.registry, model.artifacts = start.registry, list(start.artifacts)
    model.registry = model.registry or run.state(Session).autologged
    model.is_trial = call.name.startswith(("cross_val", "cv")) or estimators.is_search(estimator)
    model.is_generic = _is_generic(run, estimator)
    if frames:
        model.columns, model.prepared = preparing.fit_columns(frames, model.label), preparing.prepared(frames[0])
        model.stacked_on = tuple(each.model for each in frames[0].predictions)
    keywords = [call.kwargs, *(each.kwargs for each in walk([*given, estimator]) if isinstance(each, Opaque))]
    # The third argument of scikit-learn's `fit` is the weights.
    third = call.args[2:3] if call.name in ("fit", "partial_fit") else []
    model.filters = origins_in(*third).union(*map(weights_in, keywords), *(frame.rows for frame in frames))
    run.events.fits.append(model)
    run.effort += _FIT_EFFORT
    return model


def _is_generic(run: Execution, estimator: Value | None) -> bool:
    """The estimator is one that the code does not make, or this is the `fit` of a wrapper around it."""
    function = run.stack[-1].function if run.stack else None
    is_wrapper = bool(function and function.owner and function.name == "fit")
    return is_wrapper or (isinstance(estimator, Opaque) and not estimator.made)


def _is_made_from_a_feature(target: Frame, features: Frame) -> bool:
    """As in `churned = recency > 90`. That column is an input of the model, and does not hold its label."""
    return (
        bool(target.may_depend_on) and target.values < features.values and all(each.column for each in features.values)
    )


def applied_udf(run: Execution, call: Call) -> Value:
    udf = call.receiver
    assert isinstance(udf, Opaque)
    function = Opaque(".predict", udf.digest, args=[udf], model=udf.model) if udf.model else next(iter(udf.args), None)
    if function and (frames := within(Frame, *call.args)):
        return derived(run.call(function, [estimators.together(*frames)], {}, call.site), *frames)
    inner = within(Expr, *call.args)
    listed = names_in(Seq([each for each in call.args if not isinstance(each, Expr)]))
    names = [*(listed or []), *(name for each in inner for name in each.names)]
    return Expr(names, call.digest, None, listed is None or not names or any(each.open for each in inner), function)


def score(run: Execution, estimator: Value | None, call: Call) -> Frame:
    frames = within(Frame, *call.given)
    if frames:
        frames[0] = estimators.consumed(estimator, frames[0], call.site, fitting=False)
    used = estimators.together(*frames)
    model = next(iter(models_in(estimator)), None) or FittedModel()
    prediction = Prediction(model, run.place(call.site), used.origins or foreign_in(*call.given), call.digest)
    prediction.prepared = preparing.prepared(frames[0]) if frames else {}
    prediction.variable = call.spelled
    run.events.predictions.append(prediction)
    # Spark's models, and those with a signature in a registry, take their columns by name.
    if not (model.place or model.registry) and call.name.startswith(("predict", "decision", "inplace")):
        layouts.note_scoring(used)
    predictions = (*used.predictions, prediction)
    if call.name in ("transform", "run", "score_batch") and (whole := within(Frame, *call.given)):
        return replace(whole[0].tainted(used.values), digest=call.digest, predictions=predictions)
    return Frame(
        may_depend_on=used.values, rows=used.rows, digest=digest_of(call.digest, model.digest), predictions=predictions
    )


def registry_name(name: Value | None) -> str | None:
    text = as_text(name).text if name else ""
    return text if re.fullmatch(r"\w[\w .-]{0,200}", text) else table_name(text)


def loaded(run: Execution, path: Value | None, site: Site) -> FittedModel:
    texts = [as_text(each).text for each in options(path or Opaque())]
    uris = [uri for text in texts if (uri := re.match(r"models:/+([^/@]+)([/@]?)([A-Za-z][\w-]*$)?", text))]
    if uris:
        releases = [Release("alias" if uri[2] == "@" else "stage", uri[3], site) for uri in uris if uri[3]]
        return FittedModel(registry=registry_name(Text(uris[0][1])), releases=releases, kept_as=[uris[0][1]])
    looked_up = run.state(Session).looked_up
    if looked_up and (texts == [HOLE] or texts[0].startswith("runs:/")):
        return FittedModel(registry=looked_up)
    if texts[0].startswith("runs:/"):  # every run has a folder of the same name
        return FittedModel(kept_as=[HOLE])
    return FittedModel(artifacts=artifact_paths(path), kept_as=_paths_in(path) or [HOLE])


def saved(model: FittedModel, *paths: Value) -> None:
    model.artifacts += artifact_paths(*paths)
    model.kept_as += _paths_in(*paths) or [HOLE]


def saved_with(model: FittedModel, *given: Value) -> None:
    """What is saved around a model decides its predictions too: a class that wraps it, or a threshold."""
    wrappers = [each for each in given if isinstance(each, Instance) and each.of.find("predict") and not each.model]
    bundles = (each.items for each in given if isinstance(each, Map))
    thresholds = [each for bundle in bundles for key, each in bundle.items() if _THRESHOLD.search(key)]
    if model.place and (wrappers or thresholds):
        model.digest = digest_of(model.digest, *wrappers, *thresholds)


def artifact_paths(*given: Value | None) -> list[str]:
    """The paths of these files, open or not, where they say enough to tell a file by."""
    return [path for path in _paths_in(*given) if file_name(Text(path))]


def _paths_in(*given: Value | None) -> list[str]:
    paths = (each.args[0] if isinstance(each, Opaque) and each.path == "open" else each for each in given if each)
    return [as_text(each).text for path in paths for each in options(path)]


def from_formula(call: Call) -> Frame | None:
    formula, frame = known(call.arg(0, "formula")), call.arg(1, "data")
    if not (formula and "~" in formula and isinstance(frame, Frame)):
        return None
    groups = names_in(call.arg(None, "groups")) or []
    others = origins_in(*(each for each in call.given if each is not frame)) | frame.select(groups, call.site).values
    return replace(estimators.by_formula(formula, frame, call.site).filtered(others), digest=call.digest)
