"""scikit-learn, and the `fit`, `predict` and `transform` that most other libraries have taken from it."""

from dataclasses import replace

from downwind.python.effects import estimators, layouts, learning
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import Call, Opaque, Seq, Value, digest_of
from downwind.python.values.frames import Frame, derived, null_tests, origins_in, predictions_in

packages.update({"category_encoders", "feature_engine", "imblearn", "sklearn"})

calls.add(learning.fit, learning.FITS)
calls.add(learning.predict, learning.PREDICTIONS)
calls.add(learning.configured, ".set_params .set_output")
# An unknown class that is given its data when it is made, as in statsmodels, looks like data itself.
calls.add(learning.fit, learning.FITS, on=Frame)
calls.add(learning.predict, learning.PREDICTIONS, on=Frame)


@calls(".cross_val_score .cross_val_predict .cross_validate")
def _cross_validate(run: Execution, call: Call) -> Value:
    return learning.fit_function(run, call, call.arg(0, "estimator"))


@calls(".fit_transform .transform")
def _transform(run: Execution, call: Call) -> Value | None:
    frame = call.arg(0, "X", "dataset")
    if isinstance(frame, Frame) and estimators.only_prepares(call.receiver, call.spelled):
        result = estimators.transformed(call.receiver, frame, call.site).tainted(origins_in(*call.args[1:]))
        return replace(result, digest=call.digest)
    return learning.predict_if_model(run, call) if call.name == "transform" else None


@calls(".metrics.*.* .*_score .*_error .*_loss .*_report .*_matrix .evaluate .infer_signature")
def _metric(run: Execution, call: Call) -> None:
    for prediction in predictions_in(*call.given):
        prediction.evaluated = True


@calls(".train_test_split .temporal_train_test_split")
def _split(run: Execution, call: Call) -> Value:
    layouts.note_split(call)
    by = null_tests(origins_in(*call.kwargs.values()))  # to stratify is to keep every class

    def half(whole: Value, digest: str) -> Value:
        return replace(whole.filtered(by), digest=digest) if isinstance(whole, Frame) else derived(digest, whole)

    return Seq(
        [half(each, digest_of(call.digest, str(at), side)) for at, each in enumerate(call.args) for side in "ab"]
    )


@calls("sklearn.*.clone")
def _clone(run: Execution, call: Call) -> Value | None:
    return replace(original) if isinstance(original := call.arg(0), Opaque) else None
