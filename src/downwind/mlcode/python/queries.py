"""Makes SQL and table names of strings that have holes."""

import re
from itertools import pairwise
from typing import NamedTuple

from downwind.mlcode.python.syntax import words
from downwind.mlcode.python.values import HOLE

_COMMENT_OR_STRING = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^'\\]|\\.)*'", re.DOTALL)
_PART = rf'(?:`[^`\n]+`|"[^"\n]+"|\[[^\]\n]+\]|[\w${HOLE}]+(?:-[\w{HOLE}]+)*)'
_NAME = rf"{_PART}(?:\.{_PART})*"
_TABLE = re.compile(rf"(?i)\b(from|join)(\s+)({_NAME})(?![\w{HOLE}.]|\s*\((?!\s*nolock))")
_NOT_A_CLAUSE = re.compile(r"(?i)(\b(extract|trim|substring)\s*\([^()]*|\bdistinct\s+)$")
_LISTED = re.compile(rf"(?i)(?:\s+(?:as\s+)?\w+)?\s*,\s*({_NAME})(?![\w{HOLE}.]|\s*\()")
_CTE = re.compile(r"(?i)(\w+)[`\"]?\s+as\s*(?:materialized\s*)?\(")
_QUERY = re.compile(rf"(?is)[\s(]*(?:(?:select\b|with\s.*?\bas\s*\().*?\bfrom\b|from\s+{_NAME}\s+select\b)")
_WRITE = re.compile(
    r"(?is)\s*(?:create\s+(?:or\s+replace\s+)?(?P<temporary>(?:global\s+)?temp\w*\s+)?(?:table|view)"
    rf"(?:\s+if\s+not\s+exists)?|(?:insert|merge)\s+(?:into|overwrite)(?:\s+table)?)\s+(?P<table>{_NAME})"
    r"(?:.*?(?P<query>\b(?:with|select)\b.*))?"
)
_BEFORE_VALUE = re.compile(
    r"(?i)(?:[=<>+/-]|\w\s*\*|\b(?:limit|offset|top|i?like|between|interval|in|then|else|date|timestamp)"
    r"|\bbetween\s+\S+\s+and|\b(?:in|\w*date\w*|timestamp\w*)\s*\([^()]*)\s*$"
)


class QueryText(NamedTuple):
    """`sql` is None if a hole could stand for columns or clauses. It is `open` if a hole stands for a table."""

    sql: str | None
    tables: tuple[str, ...]
    open: bool


class Write(NamedTuple):
    table: str | None
    query: str | None
    temporary: bool


def table_name(text: str) -> str | None:
    """Without its quotes, and without the leading parts that are open. None if it is no name."""
    parts = re.split(r"[.:]", re.sub(r'[`"\[\]]', "", text.strip()))
    start = max((index + 1 for index, part in enumerate(parts) if HOLE in part), default=0)
    name = ".".join(parts[start:])
    return name if re.fullmatch(r"[\w$*-]{1,255}(\.[\w$*-]{1,255}){0,3}", name) else None


def statements(text: str) -> list[str]:
    """Without comments, and with what a template has yet to fill as holes."""
    text = re.sub(r"\{\{\s*(?:ref|source)\(([^()]*)\)\s*\}\}", lambda m: ".".join(re.findall(r"\w+", m[1])), text)
    text = re.sub(r"(?s)\{#.*?#\}|\{%.*?%\}|\{\{\s*config\(.*?\)\s*\}\}", " ", text)
    text = re.sub(r"\{\{[^{}]*\}\}|\$?\{[A-Za-z_][\w.]*\}", HOLE, text)
    text = _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == "'" else " ", text)
    ends = [-1, *(match.start() for match in re.finditer(";", _masked(text))), len(text)]
    return [part for start, end in pairwise(ends) if (part := text[start + 1 : end].strip())]


def is_query(statement: str) -> bool:
    return bool(_QUERY.match(statement))


def write_of(statement: str) -> Write | None:
    match = _WRITE.match(statement)
    return match and Write(table_name(match["table"]), match["query"], bool(match["temporary"]))


def query_of(statement: str) -> QueryText:
    statement = re.sub(
        r"(?i)\b(?:identifier|table)\(\s*(?:'([^']*)'|[:?%$]\w*)\s*\)", lambda m: m[1] or HOLE, statement
    )
    masked = _masked(statement)
    ctes = {name.lower() for name in _CTE.findall(masked)}
    tables: list[str | None] = []
    pieces, position = [], 0
    for start, end in _table_spans(masked):
        spelled = statement[start:end]
        name = table_name(spelled)
        if name is None or name.lower() not in ctes:
            tables.append(name)
        if name and HOLE in spelled:
            pieces += [statement[position:start], f"`{name}`" if "`" in spelled else name]
            position = end
    sql = None if None in tables else _with_placeholders("".join(pieces) + statement[position:])
    return QueryText(sql, tuple(dict.fromkeys(name for name in tables if name)), None in tables)


def _table_spans(masked: str) -> list[tuple[int, int]]:
    spans = []
    for match in _TABLE.finditer(masked):
        if _NOT_A_CLAUSE.search(masked, max(match.start() - 80, 0), match.start()) or match[3].lower() == "lateral":
            continue
        # A hole that touches the end of a name may be a suffix, but one after a space is a clause.
        spans.append(match.span(3))
        while listed := _LISTED.match(masked, spans[-1][1]):
            spans.append(listed.span(1))
    return spans


def _with_placeholders(sql: str) -> str | None:
    masked = _masked(sql)
    pieces, position = [], 0
    for match in re.finditer(rf'"[^"\n]*"|%\((\w+)\)s|%s\b|[\w.]*{HOLE}[\w{HOLE}]*', masked):
        if match[0][0] == '"' and HOLE not in match[0]:
            continue
        if HOLE in match[0] and not _BEFORE_VALUE.search(masked, max(match.start() - 80, 0), match.start()):
            return None
        pieces += [sql[position : match.start()], f":{match[1] or 'value'}"]
        position = match.end()
    return ("".join(pieces) + sql[position:]).replace(HOLE, "?")


def _masked(sql: str) -> str:
    """The same length, with nothing inside its strings."""
    return _COMMENT_OR_STRING.sub(lambda match: "'" + "_" * (len(match[0]) - 2) + "'", sql)


def words_in(expression: str) -> list[str]:
    """What may be columns in a condition, in SQL or in the language of pandas' `query`."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|@\w+""", " ", expression)
    found = re.findall(r"`([^`]+)`|\b([A-Za-z_]\w*)\b(?!\s*\()", bare)
    return [quoted or word for quoted, word in found if word.lower() not in _KEYWORDS]


_KEYWORDS = words("""
    and or not in is null none true false between like as case when then else end str dt int double float string
    date interval distinct asc desc
""")
