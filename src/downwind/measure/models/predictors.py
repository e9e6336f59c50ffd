"""A model's own predictions: from a scoring endpoint, or from the model itself in another process."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from downwind.config import Config
from downwind.config.settings import ModelSettings
from downwind.errors import ConfigError, InputError, ServiceError
from downwind.measure.models.metrics import Answer, class_of
from downwind.measure.models.rows import has_infinity
from downwind.measure.tables.guards import WITHHELD
from downwind.support.durations import parse_duration
from downwind.support.secrets import redact
from downwind.support.threads import started

TOKEN_VARIABLE = "DOWNWIND_PREDICT_TOKEN"

Inputs = Sequence[Sequence[Any]]

_FUNCTION = re.compile(r"(?!\d)\w+(?:\.\w+)*:(?!\d)\w+(?:\.\w+)*")
_URI = re.compile(r"[a-z][\w+.-]+:/", re.IGNORECASE)
_ROWS_A_REQUEST = 1_000
_REFUSALS = (400, 422, 500)  # what a server answers when its model raises
_WORKER = Path(__file__).with_name("worker.py")
# On so few rows threads gain nothing, and on a busy machine they wait for each other for minutes.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "OMP_NUM_THREADS": "1",
    "OMP_THREAD_LIMIT": "1",
}


class ModelRaisedError(ServiceError):
    """The model was loaded, and refused the rows."""


class Source(NamedTuple):
    """Where a model and its code are taken from: `copy` stands for `checkout`, of which `refused` may not be read."""

    checkout: Path
    copy: Path
    refused: Collection[Path] = ()

    def place(self, path: Path) -> Path:
        path = Path(os.path.abspath(path))  # noqa: PTH100 (a link is not followed out of the copy)
        return self.copy / path.relative_to(self.checkout) if path.is_relative_to(self.checkout) else path


class Predictor(ABC):
    """`features` are the names that the model itself says it takes. One that `is_saved` is called as it was fitted."""

    features: list[str] | None = None
    can_refit = False
    is_saved = False

    @abstractmethod
    def predict(self, columns: Sequence[str], rows: Inputs) -> list[Answer]: ...

    def refit(self, columns: Sequence[str], training: Inputs, labels: Sequence[Any], rows: Inputs) -> list[Answer]:
        """The answers for `rows` of a copy that learns from `training`."""
        raise NotImplementedError


@contextmanager
def open_predictor(
    settings: ModelSettings, config: Config, show_values: bool = False, source: Callable[[], Source] | None = None
) -> Iterator[Predictor]:
    """With no `source`, the files are taken as they are on disk."""
    assert settings.predict
    seconds = parse_duration(config.measure.timeout).total_seconds()
    if settings.predict.lower().startswith(("http://", "https://")):
        yield _Endpoint(settings.predict, seconds, show_values)
        return
    folder = config.folder.resolve()
    files = source() if source else Source(folder, folder)
    with _start(settings.python or config.measure.python or _active_python(), folder, files) as process:
        try:
            yield _Worker(process, settings, folder, files, seconds, show_values)
        finally:
            process.kill()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()  # which ends all that it started, as it does if this process is killed


class _Endpoint(Predictor):
    def __init__(self, url: str, seconds: float, show_values: bool) -> None:
        self._url, self._seconds, self._show_values = url, seconds, show_values

    def predict(self, columns: Sequence[str], rows: Inputs) -> list[Answer]:
        from downwind.support.http import Service, StatusError

        if any(map(has_infinity, rows)):
            raise InputError("An input is infinite, which the JSON of an endpoint cannot hold.")
        data, token = json.loads(json.dumps(rows, default=_naive)), os.environ.get(TOKEN_VARIABLE)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        hints = dict.fromkeys((401, 403), f"Set {TOKEN_VARIABLE}.") | {404: "The URL usually ends in /invocations."}
        found: list[Any] = []
        with closing(Service("the scoring endpoint", self._url, headers=headers, timeout=self._seconds)) as service:
            for start in range(0, len(data), _ROWS_A_REQUEST):
                body = {"dataframe_split": {"columns": columns, "data": data[start : start + _ROWS_A_REQUEST]}}
                try:
                    answer = service.json("POST", body=body)
                except StatusError as error:
                    said = error.message if self._show_values else f"The scoring endpoint answered {error.status}."
                    kind = ModelRaisedError if error.status in _REFUSALS else ServiceError
                    raise kind(said, hints.get(error.status, "" if self._show_values else WITHHELD)) from None
                predictions = answer.get("predictions") if isinstance(answer, dict) else answer
                if not isinstance(predictions, list):
                    raise ServiceError("The scoring endpoint gave no list of `predictions`.", "Use MLflow's protocol.")
                found += predictions
        return _answers({"predictions": found}, len(rows))


class _Worker(Predictor):
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        settings: ModelSettings,
        folder: Path,
        source: Source,
        seconds: float,
        show_values: bool,
    ) -> None:
        self._process, self._train, self._seconds, self._show_values = process, settings.train, seconds, show_values
        self._form, target = _located(str(settings.predict), folder, source)
        refused = [str(path).lower() for path in source.refused]
        where = {"checkout": str(source.checkout), "copy": str(source.copy), "refused": refused}
        loaded = self._exchange({"form": self._form, "target": target, "source": where})
        if "error" in loaded:
            hint = (
                "Check `predict`. To run it with the libraries that saved it, at the same versions, "
                "activate that environment or set `python` under [measure]."
            )
            raise ServiceError(f"It cannot be loaded: {_said(loaded)}.", hint)
        self.features, self.is_saved = loaded["features"], self._form != "function"
        self.can_refit = settings.retrain is not False and bool(loaded["can_refit"] or settings.train)

    def predict(self, columns: Sequence[str], rows: Inputs) -> list[Answer]:
        return _answers(self._ask(columns, rows), len(rows))

    def refit(self, columns: Sequence[str], training: Inputs, labels: Sequence[Any], rows: Inputs) -> list[Answer]:
        return _answers(self._ask(columns, [*training, *rows], labels=labels, train=self._train), len(rows))

    def _ask(self, columns: Sequence[str], rows: Inputs, **more: object) -> dict[str, Any]:
        known = [next((row[at] for row in rows if row[at] is not None), None) for at in range(len(columns))]
        kinds = {"texts": str, "times": date, "numbers": int | float | None}
        typed = {
            group: [name for name, value in zip(columns, known, strict=True) if isinstance(value, kind)]
            for group, kind in kinds.items()
        }
        reply = self._exchange({"columns": columns, "rows": rows, **typed, **more})
        if "error" not in reply:
            return reply
        if self._show_values:
            raise ModelRaisedError(f"It raised {_said(reply)}.")
        raise ModelRaisedError(f"It raised {reply['error']}.", WITHHELD)

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        line = json.dumps(request, default=_naive if self.is_saved else lambda moment: moment.isoformat())

        def talk() -> bytes:
            assert self._process.stdin
            assert self._process.stdout
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()
            return self._process.stdout.readline()

        try:
            return dict(json.loads(started(talk).result(self._seconds)))
        except TimeoutError:
            self._process.kill()
            raise ServiceError(
                f"It did not answer in {self._seconds:g} s.", "Raise `timeout` under [measure]."
            ) from None
        except (OSError, ValueError):
            raise ServiceError(f"Its process ended with code {self._process.wait()}, and no predictions.") from None


def _active_python() -> str:
    """downwind may be installed as a tool, apart from the model's libraries. conda's `base` is active unasked."""
    conda = None if os.environ.get("CONDA_DEFAULT_ENV") == "base" else os.environ.get("CONDA_PREFIX")
    if not (prefix := os.environ.get("VIRTUAL_ENV") or conda):
        return sys.executable
    folders = os.pathsep.join(str(Path(prefix, name)) for name in ("bin", "Scripts", ""))
    return shutil.which("python", path=folders) or sys.executable


def _start(python: str, folder: Path, source: Source) -> subprocess.Popen[bytes]:
    # Not resolved: a virtual environment's interpreter is a link that has to stay one.
    program = source.place(folder / Path(python).expanduser()) if Path(python).name != python else python
    paths = [
        str(source.place(Path(path).resolve())) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path
    ]
    try:
        return subprocess.Popen(
            [program, "-B", "-S", _WORKER],
            cwd=source.place(folder),
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONSAFEPATH": ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise ConfigError(f"Cannot start {python}: {error.strerror}.", "Correct the setting `python`.") from None


def _located(target: str, folder: Path, source: Source) -> tuple[str, str]:
    """The form of a `predict`, and what the worker loads."""
    if _FUNCTION.fullmatch(target):
        return "function", target
    if _URI.match(target):
        return "uri", target
    path = source.place(folder / Path(target).expanduser())
    if not path.exists():
        where = "" if source.copy == source.checkout else ", at the base or among the files that git does not track"
        raise InputError(f"There is no {target}{where}.", "Train or download the model first, or correct `predict`.")
    return "uri" if path.is_dir() else "file", str(path)


def _naive(moment: date | time) -> str:
    """In UTC with no offset, which is all that MLflow's signatures take."""
    if isinstance(moment, datetime) and moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat()


def _said(reply: dict[str, Any]) -> str:
    """Both ends of a long message, since MLflow gives its reason after the data."""
    words = " ".join(redact(f"{reply['error']}: {reply['message']}").split()).rstrip(".")
    return words if len(words) <= 400 else f"{words[:150]} … {words[-250:]}"


def _answers(reply: dict[str, Any], rows: int) -> list[Answer]:
    values = list(map(_unwrapped, reply["predictions"]))
    if len(values) != rows:
        raise ServiceError(f"It gave {len(values):,} predictions for {rows:,} rows.", "Return one for each.")
    if "classes" not in reply:
        return [Answer(value) for value in values]
    if "probabilities" not in reply:  # as names, so that classes which are numbered are not averaged
        return [Answer(class_of(value)) for value in values]
    classes = list(map(class_of, reply["classes"]))
    chances = (dict(zip(classes, row, strict=True)) for row in reply["probabilities"])
    return list(map(Answer, values, chances))


def _unwrapped(prediction: Any) -> Any:
    """A frame of one column gives each prediction as a record."""
    if isinstance(prediction, float):
        return prediction if math.isfinite(prediction) else None
    members = list(prediction.values()) if isinstance(prediction, dict) else prediction
    if isinstance(members, list):
        return _unwrapped(members[0]) if len(members) == 1 else tuple(map(_unwrapped, members))
    return prediction
