"""Whether a name in code says anything."""

import re
from collections.abc import Iterable

from downwind.support.regexes import regex

# Words that any model's code could be called by.
_COMMON = frozenset(
    """a and api app apply base batch best bigquery build call cli code component components conf config configs
    configuration core create dag dags data deploy dev end engine engines entrypoint epoch eval evaluate execute
    experiment experiments final fit fitted flow func get handler impl inference init job jobs launch learn lib load
    loop main make ml mlops mlflow model modeling modelling models new node nodes notebook notebooks objective one
    parameters params partition pipeline pipelines pkl predict prediction predictions predictor process py python r
    register run runner save score scorer scoring script scripts serve serving settings sql src step steps task tasks
    the train trained trainer training tune untitled util utils with workflow""".split()  # noqa: SIM905
)


STEP = regex(r"^[\d_. -]*(?:(?:train|fit|create)[_-](?=\w))?")


def telling(names: Iterable[str]) -> str | None:
    """The first of these that says what a model is for, without the number or the verb of its step."""
    for name in (STEP.sub("", each) for each in names):
        words = map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name))
        if re.fullmatch(r"[\w -]+", name) and not _COMMON.issuperset(words):
            return name
    return None
