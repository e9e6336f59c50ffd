"""Runs as a script in the model's own interpreter, where downwind may not be installed. JSON comes in and goes out."""

from __future__ import annotations

import functools
import importlib
import json
import os
import signal
import sys
import threading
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


def end_with_stdin() -> None:
    """A process keeps watch where it can, since a model's native code may never let a thread run."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "win32":
        threading.Thread(target=lambda: (os.read(lifeline, 1), os._exit(1)), daemon=True).start()
    elif os.fork() == 0:
        os.close(1)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)  # the worker was started in a session of its own


def main() -> None:
    sys.path[0] = ""  # the settings' folder, in place of this file's
    job = json.loads(sys.stdin.readline())
    end_with_stdin()
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the model prints is no answer
    loaded = False
    try:
        predict = load(job)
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
