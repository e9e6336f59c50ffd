"""The templates in a scheduler's SQL. What a run supplies, such as `ds` or `params`, stays symbolic."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from downwind.project.readers.scripts.paths import REF
from downwind.project.templates.placeholders import place
from downwind.project.templates.sandbox import TemplateNames, render
from downwind.project.templates.unknown import Members, Named, call_of, guessing
from downwind.repository.files import UnreadableError

_SPARK_VARIABLE = re.compile(r"\$\{(?:\w+:)?([\w.]+)\}")


@dataclass(frozen=True)
class Script:
    """`spellings` gives, for each word in `sql` that stands for a value of the run, its name in the template."""

    sql: str
    lines: tuple[int, ...]
    spellings: dict[str, str]

    def lines_of(self, start: int, end: int) -> tuple[int, ...]:
        """The lines in the file of this part of `sql`."""
        return self.lines[bisect_left(self._line_ends, start) : bisect_left(self._line_ends, end) + 1]

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self.sql)]


def expand(text: str, variables: Mapping[str, Any], dialect: str) -> list[Script]:
    """One script, or two if the template branches on a value of the run."""
    if call := REF.search(text):
        hint = "Review the dbt project that it belongs to, or add the dbt_project.yml that is missing."
        raise UnreadableError(
            f"It calls {call[1]}(), and was read as a plain script, in which that names no table.", hint
        )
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
            sql, lines = render(template, TemplateNames(known, lambda name: Named(name)))
            spellings = {word: call_of(value)[0] for word, value in guesses.printed.items()}
            scripts.append(Script(place(sql, guesses.printed, dialect).sql, lines, spellings))
        if not guesses.asked:
            break
    return scripts
