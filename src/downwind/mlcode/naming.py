"""Names for the models that their code does not name."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from downwind.project.readers.dbt import PROJECT_FILE
from downwind.python.source.names import STEP, telling
from downwind.repository.files import Files, is_within, joined, stem
from downwind.support.regexes import regex

_ANY_MODEL = frozenset(
    """best booster champion classifier clf current estimator final fitted latest loaded model new pipe pipeline
    predictor prod production regressor trained""".split()  # noqa: SIM905
)
# How a model is made, kept or hosted, which any model may be.
_PROCEDURE = regex(
    r"(?:random(?:ized)?|grid|bayes(?:ian)?|(?:hyper)?param(?:eter)?s?) search|cross val\w*"
    r"|\b(?:airflow|artifacts?|backend|checkpoints?|ckpt|compare|comparison|cv|files?|finali[sz]e|hyperopt|hyperparameters?"
    r"|optimi[sz]e|optuna|out|outputs?|perform|results?|saved|server|system|tuning|versions?|weights)\b"
)
_PROJECT_NAME = regex(r"""^(?:name *= *["']|Package: *)([\w.-]+)""", re.MULTILINE)


def subject_words(text: str) -> set[str]:
    """Those that may say what a model is for."""
    words = _PROCEDURE.sub("", " ".join(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)))).split()
    return {word for word in words if word not in _ANY_MODEL and telling([word])}


def first_telling(names: Iterable[str]) -> str | None:
    return telling(name for name in names if subject_words(name))


def name_from_path(path: str) -> str:
    """The file's name, or if that is as common as `train`, the nearest folder's that is not."""
    *folders, file = path.split("/")
    own = folders.pop() if folders and file in ("__main__.py", "__init__.py") else file.partition(".")[0]
    return first_telling([own, *reversed(folders)]) or STEP.sub("", own) or "model"


def subject_of(function: str) -> str:
    """A function's name without the verbs that it starts with, as `churn` is of `fit_and_log_churn`."""
    name = re.sub(r"^_*((run|build)_)?", "", function)
    verbs = re.match(r"(\w+?)_and_([a-z]+)_?", name)
    return name[verbs.end() :] if verbs and not (telling([verbs[1]]) and telling([verbs[2]])) else name


def held_in(variable: str) -> str | None:
    """What a variable's name says that its model is for, as `churn_pipeline` says `churn`."""
    words = [word for word in variable.lower().split("_") if word and word not in _ANY_MODEL]
    return telling(["_".join(words)]) if 0 < len(words) < len(variable.strip("_").split("_")) else None


def project_name(path: str, files: Files, paths: Sequence[str]) -> str | None:
    """That of the nearest Python or R project around a file, unless it is a dbt project too."""
    markers = (each for each in paths if each.endswith((".Rproj", "pyproject.toml", "DESCRIPTION")))
    around = [each for each in markers if is_within(path, posixpath.dirname(each))]
    for marker in sorted(around, key=lambda each: (-each.count("/"), each)):
        stated = [stem(marker)] if marker.endswith(".Rproj") else _PROJECT_NAME.findall(files.legible(marker))[:1]
        if not files.has(joined(posixpath.dirname(marker), PROJECT_FILE)) and (name := telling(stated)):
            return name
    return None
