"""Picks the SQL and the names of tables out of the strings of a program, for `sqltext` to read."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from downwind.python.source.names import telling
from downwind.python.syntax import words
from downwind.python.values.basic import HOLE
from downwind.sql import text as sqltext
from downwind.sql.lexing import without_comments
from downwind.sql.text import OPEN
from downwind.support.regexes import regex

_ANY_DATA = words("dataset datasets df export features file input out output processed raw result results test tmp")
_FIELD = regex(r"\{\{[^{}]*\}\}|\$?\{[A-Za-z_][\w.]*\}")
_NAMED_FOLDER = regex(r"(?<![^/])(?:dataset|table)=[*_-]*([^/]*[a-z\d])[*_-]*(?:/.*)?$")  # though it looks a partition
_PART_FILE = regex(r"(?<=\w)/(?:file|part)[-_\d*]*\.[\w.]+$")
_STARTS_A_QUERY = regex(r"[\s(]*+(?:select\b|with\s[^(]*+(?:\([^()]*+\)\s*as\s*)?\()", re.IGNORECASE)
_FROM_FIRST = regex(rf"\s*from\s+{sqltext.NAME}\s+select\b", re.IGNORECASE)  # as DuckDB allows
_WRITE = regex(
    r"(?is)\s*(?:create\s+(?:or\s+replace\s+)?(?P<temporary>(?:global\s+)?temp\w*\s+)?(?:table|view)"
    rf"(?:\s+if\s+not\s+exists)?|(?:insert|merge)\s+(?:into|overwrite)(?:\s+table)?)\s+(?P<table>{sqltext.NAME})"
    r"(?:.*?(?P<query>\b(?:with|select)\b.*))?"
)


class WriteStatement(NamedTuple):
    table: str | None
    query: str | None
    temporary: bool


def table_name(text: str) -> str | None:
    """None unless the string is a table's name, since any other could be a secret."""
    name = sqltext.table_name(text.strip().replace(HOLE, OPEN).replace(":", "."))
    return name if name and re.fullmatch(r"[\w$*-]{1,255}(\.[\w$*-]{1,255}){0,3}", name) else None


def path_name(path: str) -> str | None:
    """What a lake's table is known by: the folders that are known, down to the last that is no partition.

    `*` stands for what only a run knows. The name has no dot and at least one slash, unlike that of any other table.
    """
    path = re.sub(r"^\w+:/+|\?.*", "", path.lower().replace(HOLE, "*").replace("\\", "/"))
    parts = _PART_FILE.sub("", _NAMED_FOLDER.sub(r"\1", path)).split("/")
    parts = [re.sub(r"(?<=[^.])(?:\.(?:[a-z]\w*|\*))+$", "", part) for part in parts if "=" not in part]
    parts = [part for part in parts if re.search(r"[\w*]", part)]
    while parts and "*" in parts[-1] and (any("*" not in part for part in parts) or not parts[-1].strip("*_-")):
        parts.pop()
    if parts and "*" in parts[-1]:  # only the name of the file says anything, as in `labels_*.parquet`
        parts = [re.sub(r"[_-]*\*[*_-]*", "_", parts[-1]).strip("_")]
    known = [*takewhile(lambda part: "*" not in part, reversed(parts))][::-1]
    name = "/".join(known).replace(".", "_")
    # Any other string could be a secret.
    return (name if known[1:] else f"/{name}") if re.fullmatch(r"[\w /-]{1,255}", name) else None


def is_vague(path: str) -> bool:
    """Whether any project could have a path of this name, such as `/dataset`."""
    return path.startswith("/") and (path[1:] in _ANY_DATA or not telling([path[1:]]))


@lru_cache(maxsize=2**6)  # a call asks several things of its SQL
def statements(text: str) -> tuple[str, ...]:
    """As plain SQL. Unlike a template's, a program's `%s` and `$name` are parameters, and stay."""
    text = sqltext.untemplated(text.replace(HOLE, OPEN), _FIELD)
    return tuple(sqltext.statements(without_comments(text, sqltext.ANY_DIALECT)))


def is_query(statement: str) -> bool:
    return bool((_STARTS_A_QUERY.match(statement) and sqltext.is_query(statement)) or _FROM_FIRST.match(statement))


def write_of(statement: str) -> WriteStatement | None:
    match = _WRITE.match(statement)
    return match and WriteStatement(table_name(match["table"]), match["query"], bool(match["temporary"]))


def words_in(expression: str) -> list[str]:
    """What may be columns in a condition, in SQL or in the language of pandas' `query`."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|@\w+""", " ", expression)
    found = re.findall(r"`([^`]+)`|\b([A-Za-z_]\w*)\b(?!\s*\()", bare)
    return [quoted or word for quoted, word in found if word.lower() not in _KEYWORDS]


_KEYWORDS = words("""
    and or not in is null none true false between like as case when then else end str dt int double float string
    date interval distinct asc desc
""")
