"""Runs as a script in the model's own interpreter, where downwind may not be installed. JSON comes in and goes out."""

from __future__ import annotations

import functools
import importlib
import json
import os
import sys
from collections.abc import Callable
from typing import Any


def load(job: dict[str, Any]) -> Callable[[], Any]:
    if "function" in job:
        module, _, name = job["function"].partition(":")
        function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
        return lambda: function([dict(zip(job["columns"], row)) for row in job["rows"]])  # noqa: B905 (any Python 3)

    import mlflow.pyfunc
    from mlflow.utils.proto_json_utils import dataframe_from_parsed_json

    model = mlflow.pyfunc.load_model(job["uri"])
    # As its scoring server does, so that values get the types of the signature.
    split, schema = {"columns": job["columns"], "data": job["rows"]}, model.metadata.get_input_schema()
    return lambda: model.predict(dataframe_from_parsed_json(split, "split", schema))


def listed(value: Any) -> Any:
    if hasattr(value, "columns"):
        return value.to_dict("records")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def main() -> None:
    sys.path[0] = ""  # the settings' folder, in place of this file's
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the model prints is no answer
    loaded = False
    try:
        predict = load(json.load(sys.stdin))
        loaded = True
        found = predict()
        is_array = hasattr(found, "tolist") or hasattr(found, "columns")
        text = json.dumps({"predictions": listed(found) if is_array else list(found)}, default=listed)
    except Exception as error:
        text = json.dumps({"loaded": loaded, "error": type(error).__name__, "message": str(error)})
    with answers:
        answers.write(text)


if __name__ == "__main__":
    main()
