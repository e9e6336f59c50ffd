"""Names for the models that their code does not name."""

import re

_STEP = re.compile(r"^[\d_. -]+|^(?:train|fit|create)[_-](?=\w)")
_SAYS_NOTHING = re.compile(
    r"(?:train(?:ing|er)?|fit|model(?:s|l?ing)?|main|run|src|r|sql|scripts?|pipelines?|components?|config(?:s|uration)?"
    r"|conf|settings|param(?:s|eters)|experiments?|notebooks?|jobs?|ml|bigquery|python|)",
    re.IGNORECASE,
)


def name_from_path(path: str) -> str:
    """The file's name, or if that is as common as `train`, the nearest folder's that is not."""
    *folders, file = path.split("/")
    names = [_STEP.sub("", name) for name in (file.partition(".")[0], *reversed(folders))]
    return next((name for name in names if not _SAYS_NOTHING.fullmatch(name)), names[0] or "model")
