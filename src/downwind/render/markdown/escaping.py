"""Anybody's text as Markdown that stays text.

Neither a backslash nor an entity stops GitHub from reading `@name` as a mention; only a code span does. So words
that are plainly harmless pass as they are, and every other word goes into a code span.
"""

import re
from collections.abc import Sequence

from downwind.render.content.safety import one_line

_BACKTICKS = re.compile(r"`+")
_TOKEN = re.compile(r"(?<![^\s(\"'])`([^`]+)`(?![^\s.,;:!?)\"'])|[^\s]+")
_EDGES = re.compile(r"([(\"'“\u2018]{0,3})(.*?)((?:['\u2019]s)?[.,;:!?)\"'”\u2019…]{0,4})")
_HARMLESS = re.compile(r"(?!.*(?:GH-\d|www$))[^\W_]+(?:[-'\u2019/][^\W_]+)*|\d[\d.,:]*%?|[→·—\u2013…]|", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)(?=[.)](?: |$))")


def code(text: str, limit: int = 200) -> str:
    line = one_line(text, limit)
    fence = _fence_for(line, shortest=1)
    pad = " " if "`" in line else ""
    return f"{fence}{pad}{line}{pad}{fence}" if line else ""


def prose(text: str, limit: int = 2000) -> str:
    """A sentence on one line. What its writer put between backticks stays code."""
    escaped = _TOKEN.sub(_token, one_line(text, limit))
    return _LIST_NUMBER.sub(r"\1\\", escaped)


def _token(found: re.Match[str]) -> str:
    if found[1]:
        return code(found[1], len(found[0]))
    edges = _EDGES.fullmatch(found[0])
    assert edges  # every part of the pattern is optional
    opening, word, closing = edges.groups()
    return found[0] if _HARMLESS.fullmatch(word) else opening + code(word, len(found[0])) + closing


def cell(markdown: str) -> str:
    """Escaped text, made fit for a table, where a pipe ends the cell even inside a code span."""
    return markdown.replace("\\|", "\\ |").replace("|", "\\|")


def fenced(language: str, lines: Sequence[str]) -> str:
    """A code block that nothing in these lines can close."""
    body = "\n".join(lines)
    fence = _fence_for(body, shortest=3)
    return f"{fence}{language}\n{body}\n{fence}" if lines else ""


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
