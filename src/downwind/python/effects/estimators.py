"""Which objects are models, and which columns of a frame they look at."""

import re
from copy import copy
from dataclasses import replace

from downwind.python.registry import Inputs, inputs
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Instance, Opaque, Seq, Text, Value, known, within
from downwind.python.values.frames import Frame, stacked
from downwind.python.values.operators import names_in
from downwind.repository.sites import Site
from downwind.support.regexes import regex

_PREPARING_MODULES = regex(
    r"\.(preprocessing|impute|feature_extraction|feature_selection|decomposition|manifold|feature|over_sampling"
    r"|under_sampling|stats)\.|^(category_encoders|feature_engine|umap|PIL|rich|textwrap|tkinter|cv2|fitter)\b"
)
_PREPARERS = regex(
    r"(Encoder|Scaler|Imputer|Transformer|Vectorizer|Normalizer|Binarizer|Discretizer|Indexer|Assembler|Tokenizer"
    r"|Selector|Preprocessor|Processor|Generator|PCA|SMOTE|TransformerMixin)\w{0,5}$|make_column_transformer"
)
_PREPARING_NAMES = regex(
    r"(?i)scaler|encoder|imputer|transform|vectori[sz]er|normali[sz]er|binari[sz]er|tokeni[sz]er|preproc|indexer"
    r"|selector|(^|_)(le|ohe|enc|sc|pca|tfidf)(_|$)"
)
_ESTIMATORS = regex(
    r"(Classifier|Regressor|Regression|Ranker|Model|CV|Pipeline|Forest|Sequential|ARIMA|SARIMAX|Prophet|Predictor"
    r"|Forecaster|Fitter|Booster|KMeans|Trainer|Validator|ValidationSplit|AutoML|make_pipeline|SV[CR]|ALS)$"
)
_MODEL_LIBRARIES = regex(r"(sklearn|prophet|pyspark\.ml|snowflake\.ml\.modeling|torch\.(nn|optim))\.")
_PIPELINES = {"Pipeline", "make_pipeline", "FeatureUnion", "make_union"}
_INPUTS = ("inputCol", "inputCols", "input_cols")
_OUTPUTS = ("outputCol", "outputCols", "output_cols")
_LABELS = ("labelCol", "label_cols", "ratingCol", "label", "target", "target_col", "event_col")
# How fast a model learns, and how much it prints.
_RUN_OPTIONS = words("""
    enable_model_summary enable_progress_bar log_every_n_steps logging_level n_jobs nthread num_threads num_workers
    persistent_workers pin_memory prefetch_factor silent thread_count verbose verbose_eval verbosity
""")
_REPORTERS = words("CSVLogger log_evaluation ProgbarLogger RichProgressBar TensorBoard TQDMProgressBar TqdmCallback")


def without_run_options(call: Call, *others: str) -> Call:
    """Without the keywords and the callbacks that leave a model as it is."""
    kwargs = {key: each for key, each in call.kwargs.items() if key not in _RUN_OPTIONS and key not in others}
    if isinstance(callbacks := kwargs.get("callbacks"), Seq):
        kept = [each for each in callbacks.items if not (isinstance(each, Opaque) and each.name in _REPORTERS)]
        kwargs["callbacks"] = callbacks = copy(callbacks)  # with its `control`
        callbacks.items = kept
        if not kept:
            del kwargs["callbacks"]
    return replace(call, kwargs=kwargs)


def is_constructor(path: str) -> bool:
    """It makes an estimator, which stays one even if its settings are worked out from data."""
    name = path.rpartition(".")[2]
    is_class = name[:1].isupper() and _MODEL_LIBRARIES.match(path)
    return bool(is_class or _ESTIMATORS.search(name) or _PREPARERS.search(name))


def is_search(estimator: Value | None) -> bool:
    return isinstance(estimator, Opaque) and estimator.name.endswith("SearchCV")


def only_prepares(value: Value | None, spelled: str = "") -> bool:
    match value:
        case Instance():
            names = [value.of.node.name, *value.of.foreign_bases()]
            prepares = value.of.find("transform") or any(_PREPARERS.search(name) for name in names)
            return bool(prepares) and not value.of.find("predict") and not value.of.find("forward")
        case Opaque(path="super", args=[_, instance]):
            return only_prepares(instance)
        case Opaque() if value.name in _PIPELINES and (found := stages(value)):
            return only_prepares(found[-1])
        case Opaque() if _PREPARING_MODULES.search(value.path) or _PREPARERS.search(value.name):
            return True
        case Opaque() if is_constructor(value.path):
            return False
        case Opaque():
            return bool(_PREPARING_NAMES.search(spelled or value.name))
    return isinstance(value, Text)  # as is "passthrough"


def stages(estimator: Opaque) -> list[Value]:
    if estimator.name not in _PIPELINES:
        return []
    listed = setting(estimator, "steps", "stages") or (estimator.args[0] if len(estimator.args) == 1 else None)
    steps = listed.items if isinstance(listed, Seq) else estimator.args
    return [step.items[-1] if isinstance(step, Seq) and step.items else step for step in steps]


def setting(estimator: Value | None, *names: str) -> Value | None:
    given = estimator.kwargs if isinstance(estimator, Opaque) else {}
    return next((given[name] for name in names if name in given), None)


def transformed(step: Value | None, frame: Frame, site: Site) -> Frame:
    if not isinstance(step, Opaque):
        return frame.mixed()
    if inner := stages(step):
        for each in inner:
            frame = transformed(each, frame, site)
        return frame
    inputs, outputs = names_in(setting(step, *_INPUTS)), names_in(setting(step, *_OUTPUTS))
    if inputs and outputs:
        origins = frame.select(inputs, site).values
        for output in outputs:
            frame = frame.assign(output.text, origins)
        return frame
    if step.name in ("ColumnTransformer", "make_column_transformer"):
        return _column_transformer(step, frame, site).mixed()
    return frame.mixed()


def _column_transformer(step: Opaque, frame: Frame, site: Site) -> Frame:
    takes_each = step.name == "make_column_transformer"  # as an argument of its own
    listed = Seq(step.args) if takes_each else setting(step, "transformers") or next(iter(step.args), None)
    if not isinstance(listed, Seq) or listed.open:
        return frame
    names = [names_in(part.items[-1]) if isinstance(part, Seq) and part.items else None for part in listed.items]
    chosen = frame.select([name for each in names for name in each or ()], site)
    remainder = setting(step, "remainder")
    return chosen if None not in names and (remainder is None or known(remainder) == "drop") else frame


def consumed(estimator: Value | None, frame: Frame, site: Site, fitting: bool) -> Frame:
    """The part of a frame that an estimator looks at, with the label if the estimator names it."""
    if not isinstance(estimator, Opaque):
        return frame
    searched = setting(estimator, "estimator") or (next(iter(estimator.args), None) if "CV" in estimator.name else None)
    if searched:
        return consumed(searched, frame, site, fitting)
    if steps := stages(estimator):
        given = frame
        for step in steps[:-1]:
            frame = transformed(step, frame, site)
        result = consumed(steps[-1], frame, site, fitting)
        return replace(result, label=result.label or given.label)
    named = names_in(setting(estimator, "featuresCol", "features_col", "input_cols"))
    taken = Inputs(named, names_in(setting(estimator, *_LABELS)) or [])
    for handler in inputs.matching(estimator.path)[:1]:
        taken = handler(estimator, frame, taken)
    features, label = taken
    if not fitting:
        label = []
    weights = names_in(setting(estimator, "weightCol", "sample_weight_col")) or []
    chosen = frame.select([*features, *label, *(weights if fitting else [])], site) if features else frame
    chosen = chosen.filtered(frame.select(weights, None).values) if fitting and weights else chosen
    return replace(chosen, label=frame.column(label[0], site).label) if len(label) == 1 else chosen


def by_formula(formula: str, frame: Frame, site: Site) -> Frame:
    """The columns in a formula such as `y ~ a + np.log(b) + C(c)`."""
    left, _, right = formula.partition("~")
    if re.search(r"(^|[\s+])\.($|[\s+-])", right):
        return frame
    terms = [_terms(side) for side in (left, right)]
    # A term may be a variable of the script, so only a plain formula proves its columns.
    chosen = frame.select([Text(name, sure="=" not in formula) for side in terms for name in side], site)
    return replace(chosen, label=terms[0][0].lower() if len(terms[0]) == 1 else None)


def _terms(side: str) -> list[str]:
    found = re.findall(r"""Q\(["']([^"']+)["']\)|["'][^"']*["']|(?<![\w.])([A-Za-z_]\w*)\b(?!\s*[(.=])""", side)
    return [quoted or word for quoted, word in found if quoted or word]


def together(*values: Value | None) -> Frame:
    frames = within(Frame, *values)
    return stacked(frames, "") if frames else Frame()
