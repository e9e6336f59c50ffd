"""A model's own predictions: from a scoring endpoint, or from its code in another process."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from downwind.errors import ConfigError, ServiceError
from downwind.measure.tables.guards import WITHHELD
from downwind.support.secrets import redact

TOKEN_VARIABLE = "DOWNWIND_PREDICT_TOKEN"

_FUNCTION = re.compile(r"(?!\d)\w+(?:\.\w+)*:(?!\d)\w+(?:\.\w+)*")
_ROWS_A_REQUEST = 1_000
_WORKER = Path(__file__).with_name("worker.py")
_QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Predictor:
    """`target` is the setting `predict`. `python` and modules are looked for from `folder`."""

    target: str
    folder: Path
    python: str | None
    seconds: float
    show_values: bool = False

    @property
    def is_endpoint(self) -> bool:
        return self.target.lower().startswith(("http://", "https://"))

    def predict(self, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[Any]:
        data = json.loads(json.dumps(rows, default=lambda moment: moment.isoformat()))
        found = self._ask(columns, data) if self.is_endpoint else self._run(columns, data)
        if len(found) != len(rows):
            raise ServiceError(f"It gave {len(found):,} predictions for {len(rows):,} rows.", "Return one for each.")
        return found

    def _ask(self, columns: Sequence[str], rows: list[Any]) -> list[Any]:
        from downwind.support.http import Service, StatusError

        token = os.environ.get(TOKEN_VARIABLE)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        hints = dict.fromkeys((401, 403), f"Set {TOKEN_VARIABLE}.") | {404: "The URL usually ends in /invocations."}
        found: list[Any] = []
        with closing(Service("the scoring endpoint", self.target, headers=headers, timeout=self.seconds)) as service:
            for start in range(0, len(rows), _ROWS_A_REQUEST):
                body = {"dataframe_split": {"columns": columns, "data": rows[start : start + _ROWS_A_REQUEST]}}
                try:
                    answer = service.json("POST", body=body)
                except StatusError as error:
                    said = error.message if self.show_values else f"The scoring endpoint answered {error.status}."
                    raise ServiceError(said, hints.get(error.status, "" if self.show_values else WITHHELD)) from None
                predictions = answer.get("predictions") if isinstance(answer, dict) else answer
                if not isinstance(predictions, list):
                    raise ServiceError("The scoring endpoint gave no list of `predictions`.", "Use MLflow's protocol.")
                found += predictions
        return found

    def _run(self, columns: Sequence[str], rows: list[Any]) -> list[Any]:
        job = {"function" if _FUNCTION.fullmatch(self.target) else "uri": self.target, "columns": columns, "rows": rows}
        python = self.python or sys.executable
        # Not resolved: a virtual environment's interpreter is a link that has to stay one.
        program = (self.folder / Path(python).expanduser()).absolute() if Path(python).name != python else python
        try:
            worker = subprocess.Popen(
                [program, "-B", _WORKER],
                cwd=self.folder,
                env=os.environ | _QUIET,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            answer = json.loads(_exchange(worker, json.dumps(job), self.seconds))
        except OSError as error:
            raise ConfigError(f"Cannot start {python}: {error.strerror}.", "Correct the setting `python`.") from None
        except subprocess.TimeoutExpired:
            raise ServiceError(
                f"It did not answer in {self.seconds:g} s.", "Raise `timeout` under [measure]."
            ) from None
        except ValueError:
            raise ServiceError(f"Its process ended with code {worker.returncode}, and no predictions.") from None
        if "predictions" in answer:
            return list(answer["predictions"])
        said = " ".join(redact(f"{answer['error']}: {answer['message']}").split())[:300].rstrip(".")
        if not answer["loaded"]:
            raise ServiceError(f"It cannot be loaded: {said}.", "Check `predict`, and that `python` has its libraries.")
        raise (
            ServiceError(f"It raised {said}.")
            if self.show_values
            else ServiceError(f"It raised {answer['error']}.", WITHHELD)
        )


def _exchange(worker: subprocess.Popen[bytes], job: str, seconds: float) -> bytes:
    """The worker ends with all that it started once its stdin closes, which also happens if this process is killed."""
    assert worker.stdin
    with worker, os.fdopen(os.dup(worker.stdin.fileno()), "wb"):  # `communicate` closes its own end early
        try:
            return worker.communicate(f"{job}\n".encode(), seconds)[0]
        finally:
            worker.kill()
