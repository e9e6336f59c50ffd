"""SQL as code holds it: with templates' holes, and often in a dialect or a fragment that no parser takes."""

import hashlib
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from downwind.sql.lexing import semicolons
from downwind.support.regexes import regex

OPEN = "__open__"  # stands where the code fills in a value when it runs
ANY_DIALECT = "spark"  # for SQL of no known dialect: a backslash escapes, and only the standard's comments count
_NO_JSON_PATH = r"(?<!#[>-]')(?<!#[>-] ')(?<!#>>')(?<!#>> ')"
HOLE = regex(r"\{\{[^{}]*\}\}|\$?" + _NO_JSON_PATH + r"\{[^{}\n]*\}|%\(\w+\)s|%s\b|(?<![\w$])\$[A-Za-z_]\w*")
NAME = r"""(?:[`"\[]?[\w$*-]+[`"\]]?\.){0,3}[`"\[]?[\w$*-]+[`"\]]?"""
STRING = r'"""(?s:.*?)"""' r"|'''(?s:.*?)'''" r"|'(?:[^'\\]|\\.)*+'?"

_HASH_COMMENT = r"(?<!\S)#(?!>|-\s*').*"  # but for PostgreSQL's operators on JSON
_LEXEME = regex(rf"""{STRING}|"[^"\n]*"|--.*|{_HASH_COMMENT}|/\*(?s:.*?)(?:\*/|\Z)|\{{#(?s:.*?)(?:#\}}|\Z)""")
_STRING = regex(STRING)
_CONTROL = regex(r"\{#.*?(?:#\}|\Z)|\{%.*?(?:%\}|\Z)|\{\{\s*config\(.*?(?:\)\s*\}\}|\Z)", re.DOTALL)
_REF = regex(r"""(?<![\w.])(ref|source)\(\s*["']([\w.-]+)["']\s*(?:,\s*["']([\w.-]+)["']\s*)?(?:,[^()]*)?\)""")
_BRACED_REF = regex(r"\$?\{\{?-?\s*" + _REF.pattern + r"\s*-?\}\}?")
_SOURCE = regex(rf"\b(?:from|join)\s+(?:\(\s*)*+({NAME})(?![\w.]|\s*\((?!\s*nolock))", re.IGNORECASE)
_NEXT_SOURCE = regex(rf"(?:\s+(?:as\s+)?\w+)?\s*,\s*({NAME})(?![\w.]|\s*\()", re.IGNORECASE)
_NO_SOURCE = regex(
    r"(?:\b(?:extract|trim|substring|overlay)\s*\([^()]*|\bis\s+(?:not\s+)?distinct\s+|\bdelete\s+)\Z", re.IGNORECASE
)
_KEYWORDS = frozenset({"select", "with", "lateral", "unnest", "values", "table", "where"})
_CTE = regex(r"(?:\bwith(?:\s+recursive)?\s|,)\s*[`\"]?(\w+)[`\"]?\s+as\s*(?:materialized\s*)?\(", re.IGNORECASE)
_QUERY = regex(r"\bselect\b.+?\bfrom\b", re.IGNORECASE | re.DOTALL)
_BEFORE_VALUE = regex(
    r"(?i)(?:[=<>+/-]|\w\s*\*|\b(?:limit|offset|top|i?like|between|interval|in|then|else|date|timestamp)"
    r"|\bbetween\s+\S+\s+and|\b\w*cast\s*\(|\b(?:in|\w*date\w*|timestamp\w*)\s*\([^()]*)\s*$"
)
_TO_FILL = regex(rf'"[^"\n]*"|%\((\w+)\)s|%s\b|(?<![\w.])(?=[\w.]*?{OPEN})[\w.]++')
_IDENTIFIER = regex(r"\b(?:identifier|table)\(\s*(?:'([^']*)'|[:?%$]\w*)\s*\)", re.IGNORECASE)


class QueryText(NamedTuple):
    """`sql` is None if something open could be columns or clauses. The query is `open` if a table is."""

    sql: str | None
    tables: tuple[str, ...]
    open: bool


def blank(text: str) -> str:
    """As long, and with the same lines."""
    return re.sub(r"[^\n]", " ", text)


def uncommented(sql: str) -> str:
    return _LEXEME.sub(lambda found: found[0] if found[0][0] in "'\"" else blank(found[0]), sql)


def masked(sql: str) -> str:
    """With nothing inside its strings, so that a keyword or a bracket that is found is a real one."""
    return _STRING.sub(lambda found: f"'{blank(found[0][1:-1])}'", sql)


def with_names(sql: str) -> str:
    """Each `ref` and `source`, dbt's or Dataform's, as a table's name."""

    def name(call: re.Match[str]) -> str:
        kind, first, second = call.groups()
        return (f"{first}.{second}" if kind == "source" else second or first) + "\n" * call[0].count("\n")

    return _REF.sub(name, _BRACED_REF.sub(name, sql))


def untemplated(sql: str, holes: re.Pattern[str] = HOLE) -> str:
    """With its lines where they were."""
    sql = _CONTROL.sub(lambda found: blank(found[0]), with_names(sql))
    return holes.sub(lambda found: OPEN + "\n" * found[0].count("\n"), sql)


def plain(sql: str) -> str:
    """Without comments and templates."""
    return untemplated(uncommented(sql))


def statements(sql: str) -> list[str]:
    """Of plain SQL."""
    if ";" not in sql:
        return [sql.strip()] if sql.strip() else []
    ends = [-1, *semicolons(sql, ANY_DIALECT), len(sql)]
    return [part for start, end in pairwise(ends) if (part := sql[start + 1 : end].strip())]


def is_query(text: str) -> bool:
    start = re.search(r"\bselect\b", text, re.IGNORECASE)
    return bool(start and _QUERY.match(text, start.start()))


def closing(mask: str, start: int) -> int:
    """Where the bracket that is open at `start` closes, or else where the statement ends."""
    depth = 0
    for mark in re.compile(r"[();]").finditer(mask, start):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if depth < 0 or mark[0] == ";":
            return mark.start()
    return len(mask)


def table_name(written: str) -> str | None:
    """In lower case, without quotes or the leading parts that are open. None if the table itself is open."""
    if written.count('"') % 2 or written.count("[") != written.count("]"):  # only the first word of a quoted name
        return None
    parts = re.sub(r"""[`"'\[\]]""", "", written).lower().split(".")
    known = parts[max((n + 1 for n, part in enumerate(parts) if OPEN in part), default=0) :]
    return ".".join(known).removesuffix("*").removesuffix("_" if written.rstrip("`").endswith("*") else "") or None


def sources(sql: str) -> Iterator[re.Match[str]]:
    """What plain SQL selects from, other than its own CTEs. The name is the first group."""
    mask = masked(sql)
    own = {name.lower() for name in _CTE.findall(mask)} | _KEYWORDS
    for first in _SOURCE.finditer(mask):
        found = None if _NO_SOURCE.search(mask[max(first.start() - 60, 0) : first.start()]) else first
        while found:
            if found[1].strip('`"').lower() not in own and not found[1].isdigit():
                yield found
            found = _NEXT_SOURCE.match(mask, found.end()) if found[1].lower() not in _KEYWORDS else None


def with_ctes(query: str, before: str) -> str:
    """A subquery, with the CTEs that it needs from the text before it."""
    mask = masked(before)
    defined = [(cte[1], cte.end(), closing(mask, cte.end())) for cte in _CTE.finditer(mask)]
    needed: list[str] = []
    for name, start, end in reversed(defined):
        if end < len(mask) and re.search(rf"\b(?:from|join)\s+{name}\b", " ".join([query, *needed]), re.IGNORECASE):
            needed.insert(0, f"{name} as ({before[start:end]})")
    if not needed:
        return query
    return f"with {', '.join(needed)} " + (query if query.lower().startswith("select") else f"select * from ({query})")


def unwrapped(sql: str) -> str:
    sql = sql.strip().removesuffix(";").strip()
    while sql.startswith("(") and closing(masked(sql), 1) == len(sql) - 1:
        sql = sql[1:-1].strip()
    return sql


def query_of(sql: str) -> QueryText:
    """Plain SQL as a parser can take it: without the open starts of names, and with placeholders for open values."""
    sql = _IDENTIFIER.sub(lambda call: call[1] or OPEN, sql)
    found = sorted(sources(sql), key=lambda source: source.start(1))
    names = [table_name(source[1]) for source in found]
    for source, name in zip(found[::-1], names[::-1], strict=True):
        if name and OPEN in source[1]:
            sql = sql[: source.start(1)] + (f"`{name}`" if "`" in source[1] else name) + sql[source.end(1) :]
    tables = tuple(dict.fromkeys(name for name in names if name))
    return QueryText(None if None in names else _with_placeholders(sql), tables, None in names)


def _with_placeholders(sql: str) -> str | None:
    mask, pieces, position = masked(sql), [], 0
    for found in _TO_FILL.finditer(mask):
        if found[0][0] == '"' and OPEN not in found[0]:
            continue
        if OPEN in found[0] and not _BEFORE_VALUE.search(mask, max(found.start() - 80, 0), found.start()):
            return None
        pieces += [sql[position : found.start()], f":{found[1] or 'value'}"]
        position = found.end()
    return ("".join(pieces) + sql[position:]).replace(OPEN, "?")


def text_digest(*texts: str) -> str:
    """The same for texts that differ only in the space between their words."""
    words = re.findall(r"""'[^'\n]*'|"[^"\n]*"|\w+|\S""", " ".join(texts))
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:16]
