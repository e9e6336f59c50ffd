"""Names for the models that their code does not name."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from downwind.project.dbt.packages import PROJECT_FILE
from downwind.project.files import Files, is_within, joined, stem

# Words that any model's code could be called by.
_COMMON = frozenset(
    """a and api app apply base batch best bigquery build call cli code component components conf config configs
    configuration core create dag dags data deploy dev engine engines entrypoint epoch eval evaluate execute experiment
    experiments final fit flow func get handler impl inference init job jobs learn lib load loop main make ml mlops
    model modeling modelling models new node nodes notebook notebooks objective one parameters params pipeline pipelines
    pkl predict prediction predictions predictor process py python r register run runner save score scorer scoring
    script scripts serve serving settings sql src step steps task tasks the train trained trainer training tune
    untitled util utils with workflow""".split()  # noqa: SIM905
)
_STEP = re.compile(r"^[\d_. -]*(?:(?:train|fit|create)[_-](?=\w))?")
_PROJECT_NAME = re.compile(r"""^(?:name *= *["']|Package: *)([\w.-]+)""", re.MULTILINE)


def telling(names: Iterable[str]) -> str | None:
    """The first of these that says what a model is for, without the number or the verb of its step."""
    for name in (_STEP.sub("", each) for each in names):
        words = map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))
        if re.fullmatch(r"[\w -]+", name) and not _COMMON.issuperset(words):
            return name
    return None


def name_from_path(path: str) -> str:
    """The file's name, or if that is as common as `train`, the nearest folder's that is not."""
    *folders, file = path.split("/")
    own = file.partition(".")[0]
    return telling([own, *reversed(folders)]) or _STEP.sub("", own) or "model"


def project_name(path: str, files: Files, paths: Sequence[str]) -> str | None:
    """That of the nearest Python or R project around a file, unless it is a dbt project too."""
    markers = (each for each in paths if each.endswith((".Rproj", "pyproject.toml", "DESCRIPTION")))
    around = [each for each in markers if is_within(path, posixpath.dirname(each))]
    for marker in sorted(around, key=lambda each: (-each.count("/"), each)):
        stated = [stem(marker)] if marker.endswith(".Rproj") else _PROJECT_NAME.findall(files.legible(marker))[:1]
        if not files.has(joined(posixpath.dirname(marker), PROJECT_FILE)) and (name := telling(stated)):
            return name
    return None
