"""The templates in a scheduler's SQL. What a run supplies, such as `ds` or `params`, stays symbolic."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from downwind.project.templates.placing import place
from downwind.project.templates.sandbox import Names, render
from downwind.project.templates.unknown import Members, Named, call_of, guessing

_SPARK_VARIABLE = re.compile(r"\$\{(?:\w+:)?([\w.]+)\}")


class Script(NamedTuple):
    """`spellings` gives, for each word in `sql` that stands for a value of the run, its name in the template."""

    sql: str
    lines: tuple[int, ...]
    spellings: dict[str, str]


def expand(text: str, variables: Mapping[str, Any], dialect: str) -> list[Script]:
    """One script, or two if the template branches on a value of the run."""
    template = _SPARK_VARIABLE.sub(r"{{ params['\1'] }}", text)
    known = {
        "params": Members("params", variables),
        "macros": Members("macros", {}),
        "var": Members("var", {"value": Members("var.value", variables)}),
        **variables,
    }
    scripts = []
    for answer in (True, False):
        with guessing(answer) as guesses:
            sql, lines = render(template, Names(known, lambda name: Named(name)))
            spellings = {word: call_of(value)[0] for word, value in guesses.printed.items()}
            scripts.append(Script(place(sql, guesses.printed, dialect).sql, lines, spellings))
        if not guesses.asked:
            break
    return scripts
