"""Runs as a script in the model's own interpreter, where downwind may not be installed.

Each line that comes in is a request in JSON, and gets one line back. The first names the model.
"""

from __future__ import annotations

import functools
import gc
import importlib
import json
import os
import pickle
import signal
import site
import statistics
import sys
import threading
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]


class Model:
    """`features` are the names that it takes, in order, if it knows them."""

    features: list[str] | None = None
    can_refit = False

    def answers(self, table: Json) -> Json:
        raise NotImplementedError

    def refitted(self, table: Json, labels: list[Any]) -> Json:
        """The answers of a copy that learns from the first rows, one for each label, for the other rows."""
        raise NotImplementedError


class Function(Model):
    def __init__(self, function: Any) -> None:
        self.function = function

    def answers(self, table: Json) -> Json:
        return {"predictions": listed(self.function(records(table)))}


class Estimator(Model):
    """Anything with scikit-learn's `predict`."""

    def __init__(self, fitted: Any) -> None:
        self.fitted = getattr(fitted, "best_estimator_", fitted)
        self.features = own_names(getattr(self.fitted, "feature_names_in_", None))
        self.can_refit = hasattr(self.fitted, "get_params")

    def answers(self, table: Json) -> Json:
        return self.ask(self.fitted, self.inputs(table))

    def refitted(self, table: Json, labels: list[Any]) -> Json:
        inputs = self.inputs(table)
        return self.ask(self.fit(inputs[: len(labels)], labels), inputs[len(labels) :])

    def inputs(self, table: Json) -> Any:
        rows = frame(table)
        if self.features is None and not table["texts"]:
            return rows.to_numpy(dtype=float)
        return rows.astype(dict.fromkeys(self.categorical(table), "category"))

    def categorical(self, table: Json) -> list[str]:
        """The columns that it was given as pandas' categories."""
        if hasattr(self.fitted, "steps"):  # whose last step has the columns under other names
            return table["texts"] if takes_categories(self.fitted[-1]) else []
        if hasattr(self.fitted, "get_booster"):
            return XGBoost(self.fitted.get_booster()).categorical(table)
        if hasattr(self.fitted, "booster_"):
            return LightGBM(self.fitted.booster_).categorical(table)
        marks = getattr(self.fitted, "is_categorical_", None)
        return [] if marks is None else [name for at, name in enumerate(table["columns"]) if marks[at]]

    def ask(self, fitted: Any, inputs: Any) -> Json:
        found = {"predictions": listed(fitted.predict(inputs))}
        if getattr(getattr(fitted, "classes_", None), "ndim", 0) == 1:
            found["classes"] = listed(fitted.classes_)
            if hasattr(fitted, "predict_proba"):
                found["probabilities"] = listed(fitted.predict_proba(inputs))
        return found

    def fit(self, inputs: Any, labels: list[Any]) -> Any:
        import numpy

        return unfitted(self.fitted).fit(inputs, numpy.array(labels))


class LightGBM(Estimator):
    def __init__(self, booster: Any) -> None:
        self.fitted, self.features, self.can_refit = booster, own_names(booster.feature_name()), bool(booster.params)

    def categorical(self, table: Json) -> list[str]:
        if not self.fitted.pandas_categorical:
            return []
        marked = self.fitted.params.get("categorical_column") or self.fitted.params.get("categorical_feature") or ()
        return [name for at, name in enumerate(table["columns"]) if name in table["texts"] or at in marked]

    def ask(self, fitted: Any, inputs: Any) -> Json:
        classifies = str(fitted.params.get("objective")).startswith(("binary", "multiclass"))
        return scored(fitted.predict(inputs), classifies)

    def fit(self, inputs: Any, labels: list[Any]) -> Any:
        import lightgbm

        settings = dict(self.fitted.params, num_iterations=self.fitted.current_iteration(), early_stopping_round=0)
        return lightgbm.train(settings, lightgbm.Dataset(inputs, list(map(float, labels))))


class XGBoost(Estimator):
    def __init__(self, booster: Any) -> None:
        self.fitted, self.features, self.can_refit = booster, own_names(booster.feature_names), True

    def categorical(self, table: Json) -> list[str]:
        return [table["columns"][at] for at, kind in enumerate(self.fitted.feature_types or ()) if kind == "c"]

    def ask(self, fitted: Any, inputs: Any) -> Json:
        import xgboost

        learner = json.loads(fitted.save_config())["learner"]
        objective = learner["objective"]["name"]
        found = fitted.predict(xgboost.DMatrix(inputs, enable_categorical=True))
        if objective in ("multi:softmax", "binary:hinge"):
            classes = int(learner["learner_model_param"]["num_class"]) or 2
            return {"predictions": listed(found.astype(int)), "classes": list(range(classes))}
        return scored(found, objective in ("binary:logistic", "multi:softprob"))

    def fit(self, inputs: Any, labels: list[Any]) -> Any:
        """Its file keeps the objective and the trees, and no other setting. The trees show those that matter most."""
        import xgboost

        learner = json.loads(self.fitted.save_raw("json"))["learner"]
        booster, objective = learner["gradient_booster"], learner["objective"]
        settings = {
            name: value for part in objective.values() if isinstance(part, dict) for name, value in part.items()
        }
        settings |= {"objective": objective["name"], "booster": booster["name"]}
        if trees := booster.get("gbtree", booster)["model"].get("trees"):
            settings |= {"max_depth": max(map(depth, trees)) or 1, "eta": learning_rate(trees)}
        rows = xgboost.DMatrix(inputs, list(map(float, labels)), enable_categorical=True)
        return xgboost.train(settings, rows, self.fitted.num_boosted_rounds())


class MLflow(Model):
    def __init__(self, uri: str) -> None:
        import mlflow.pyfunc

        self.model = mlflow.pyfunc.load_model(uri)
        self.schema = self.model.metadata.get_input_schema()
        self.inner = Estimator(self.model.get_raw_model()) if "sklearn" in self.model.metadata.flavors else None
        if self.schema and self.schema.has_input_names():
            self.features = self.schema.input_names()
        elif self.inner:
            self.features = self.inner.features
        self.can_refit = self.inner is not None

    def answers(self, table: Json) -> Json:
        from mlflow.utils.proto_json_utils import dataframe_from_parsed_json

        # As its scoring server does, so that values get the types of the signature.
        rows = dataframe_from_parsed_json({"columns": table["columns"], "data": table["rows"]}, "split", self.schema)
        found = {"predictions": listed(self.model.predict(rows))}
        return self.inner.answers(table) | found if self.inner else found

    def refitted(self, table: Json, labels: list[Any]) -> Json:
        assert self.inner
        return self.inner.refitted(table, labels)


def unfitted(fitted: Any) -> Any:
    """A copy to learn anew in every step, from the same columns, and alike on both sides."""
    from sklearn.base import clone

    if type(fitted).__name__ == "FrozenEstimator":  # as under a calibration. Its script has trained it all the same
        return unfitted(fitted.estimator)
    if hasattr(fitted, "best_estimator_"):  # a search is not run again
        return unfitted(fitted.best_estimator_)
    copy = clone(fitted)
    for name, value in fitted.get_params(deep=False).items():
        if name == "steps":
            copy.steps = [(key, unfitted(step) if hasattr(step, "get_params") else step) for key, step in value]
        elif name == "transformers":  # a selector by dtype would not find the columns that were given as categories
            chosen = {key: columns for key, _, columns in getattr(fitted, "transformers_", value)}
            copy.transformers = [(key, step, chosen[key]) for key, step, _ in copy.transformers]
        elif hasattr(value, "fit") and hasattr(value, "get_params"):
            setattr(copy, name, unfitted(value))
    settings = copy.get_params()
    for name, value in settings.items():
        owner, _, own = name.rpartition("__")
        if own == "random_state" and value is None:
            copy.set_params(**{name: 0})
        elif own in ("early_stopping_rounds", "early_stopping_round") and value:  # it needs rows set aside
            copy.set_params(**{name: None})
        elif own == "cv" and value == "prefit":
            copy.set_params(**{name: 5})  # scikit-learn's default
        elif own == "handle_unknown" and value == "error":  # a rare category may be in the held-out rows alone
            if hasattr(settings.get(owner, copy), "unknown_value"):
                copy.set_params(**{name: "use_encoded_value", name.replace(own, "unknown_value"): -1})
            else:
                copy.set_params(**{name: "ignore"})
    return copy


def takes_categories(fitted: Any) -> bool:
    if hasattr(fitted, "get_booster"):
        return "c" in (fitted.get_booster().feature_types or ())
    if hasattr(fitted, "booster_"):
        return bool(fitted.booster_.pandas_categorical)
    return getattr(fitted, "is_categorical_", None) is not None


def depth(tree: Json, node: int = 0) -> int:
    left, right = tree["left_children"][node], tree["right_children"][node]
    return 0 if left < 0 else 1 + max(depth(tree, left), depth(tree, right))


def learning_rate(trees: list[Json]) -> float:
    """XGBoost shrinks its leaves by it, and not the weights of their parents, whose gradient is the sum of theirs."""
    rates = []
    for tree in trees:
        lefts, hessians = tree["left_children"], tree["sum_hessian"]
        for node, children in enumerate(zip(lefts, tree["right_children"])):  # noqa: B905 (any Python 3)
            gradient = tree["base_weights"][node] * (hessians[node] + 1)
            if gradient and children[0] >= 0 and all(lefts[child] < 0 for child in children):
                rates.append(sum(tree["split_conditions"][c] * (hessians[c] + 1) for c in children) / gradient)
    rate = statistics.median(rates or [0])
    return float(rate) if 0 < rate <= 1 else 0.3  # its default


def load(form: str, target: str) -> Model:
    if form == "function":
        return Function(imported(target))
    if form == "uri":
        return MLflow(target)
    with Path(target).open("rb") as file:
        start = file.read(4)
    if start == b"tree":
        return LightGBM(importlib.import_module("lightgbm").Booster(model_file=target))
    if start.startswith(b"{"):
        return XGBoost(importlib.import_module("xgboost").Booster(model_file=target))
    try:
        import joblib  # which reads plain pickles too
    except ImportError:
        return wrapped(pickle.loads(Path(target).read_bytes()))
    return wrapped(joblib.load(target))


def wrapped(model: Any) -> Model:
    if type(model).__name__ == "Booster":
        return LightGBM(model) if hasattr(model, "feature_name") else XGBoost(model)
    if hasattr(model, "predict"):
        return Estimator(model)
    if callable(model):
        return Function(model)
    members = [each for each in members_of(model) if hasattr(each, "predict") or hasattr(each, "transform")]
    if len(members) == 1 and hasattr(members[0], "predict"):  # saved with its notes, and with no step to run before it
        return wrapped(members[0])
    raise TypeError(f"a {type(model).__name__} has no `predict`; name a function that uses it")


def members_of(bundle: Any) -> list[Any]:
    if hasattr(bundle, "items"):
        return [member for _, member in bundle.items()]
    return list(bundle) if isinstance(bundle, (list, tuple)) else []


def imported(target: str) -> Any:
    module, _, name = target.partition(":")
    return functools.reduce(getattr, name.split("."), importlib.import_module(module))


def trained(train: str, table: Json, labels: list[Any]) -> Json:
    learnt, rest = (dict(table, rows=rows) for rows in (table["rows"][: len(labels)], table["rows"][len(labels) :]))
    return wrapped(imported(train)(records(learnt), labels)).answers(rest)


def own_names(names: Any) -> list[str] | None:
    """LightGBM makes up names for the columns of an array."""
    return None if names is None or names[0] == "Column_0" else list(map(str, names))


def records(table: Json) -> list[Json]:
    return [dict(zip(table["columns"], row)) for row in table["rows"]]  # noqa: B905 (any Python 3)


def frame(table: Json) -> Any:
    """With the types that pandas gives the result of a query."""
    import pandas

    rows = pandas.DataFrame(table["rows"], columns=table["columns"])
    for name in table["times"]:
        rows[name] = pandas.to_datetime(rows[name].map(pandas.Timestamp))
    for name in table["numbers"]:
        if rows[name].dtype == object:
            rows[name] = rows[name].astype(float)
    return rows


def scored(found: Any, are_probabilities: bool) -> Json:
    if not are_probabilities:
        return {"predictions": listed(found)}
    rows = [row if isinstance(row, list) else [1 - row, row] for row in found.tolist()]
    classes = list(range(len(rows[0])))
    return {"predictions": [row.index(max(row)) for row in rows], "classes": classes, "probabilities": rows}


def listed(value: Any) -> Any:
    if hasattr(value, "columns"):
        return value.to_dict("records")
    return value.tolist() if hasattr(value, "tolist") else list(value)


def keep_to_the_copy(checkout: str, copy: str, refused: list[str]) -> None:
    """An editable install points at the checkout. Its paths are turned to the copy, and the request's files refused."""
    files = set(refused)

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "exec", "import", "ctypes.dlopen"):
            path = arguments[1] if event == "import" else arguments[0]
            if event == "exec":
                path = getattr(path, "co_filename", None)
            if isinstance(path, (str, os.PathLike)) and os.path.realpath(path).lower() in files:
                raise PermissionError(f"this change edits {os.path.relpath(path, checkout)}")

    if files:
        sys.addaudithook(refuse)
    site.main()  # only now, since it runs code from those paths
    for at, entry in enumerate(map(Path, sys.path)):
        if entry.resolve().is_relative_to(checkout) and not entry.resolve().is_relative_to(Path(sys.prefix).resolve()):
            sys.path[at] = str(copy / entry.resolve().relative_to(checkout))


def requests() -> IO[str]:
    """They pass through a watcher, which ends all that the model started once they stop.

    That is a process where it can be, since a model's native code may never let a thread run.
    """
    source, (inlet, outlet) = os.dup(0), os.pipe()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def relay() -> None:
        with os.fdopen(outlet, "wb", closefd=False) as sink:
            while chunk := os.read(source, 1 << 16):
                sink.write(chunk)
                sink.flush()

    if sys.platform == "win32":
        threading.Thread(target=lambda: (relay(), os._exit(1)), daemon=True).start()
    elif os.fork() == 0:
        try:
            os.close(1)
            os.close(inlet)
            relay()
        finally:
            os.killpg(0, signal.SIGKILL)  # the worker was started in a session of its own
    return os.fdopen(inlet, encoding="utf-8")


def main() -> None:
    lines = requests()
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the model prints is no answer
    model = Model()
    for request in map(json.loads, lines):
        try:
            if "target" in request:
                del sys.path[0]  # this file's folder
                keep_to_the_copy(**request["source"])
                sys.path.insert(0, "")
                gc.disable()  # importing its libraries makes many objects, and no garbage
                model = load(request["form"], request["target"])
                gc.freeze()
                gc.enable()
                reply = {"features": model.features, "can_refit": model.can_refit}
            elif "labels" not in request:
                reply = model.answers(request)
            elif request["train"]:
                reply = trained(request["train"], request, request["labels"])
            else:
                reply = model.refitted(request, request["labels"])
            text = json.dumps(reply, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
        except Exception as error:
            text = json.dumps({"error": type(error).__name__, "message": str(error)})
        print(text, file=replies, flush=True)


if __name__ == "__main__":
    main()
