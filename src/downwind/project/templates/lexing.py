"""Splits SQL into words and marks. Unlike a real tokenizer it never fails, so it serves for SQL with holes."""

import re
from itertools import pairwise
from typing import NamedTuple

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_SLASH_COMMENT = r"|(?<![:\w])//[^\n]*"
_ESCAPING_STRING = r"'(?:[^'\\]|\\.|'')*+'"
_PLAIN_STRING = r"'(?:[^']|'')*+'"
_REST = r'\$\$.*?\$\$|"[^"]*"|`[^`]*`|\w[\w$]*|::|\S'
_ESCAPING = ("bigquery", "clickhouse", "databricks", "hive", "mysql", "redshift", "snowflake", "spark")


class Token(NamedTuple):
    """`word` is in lower case."""

    word: str
    start: int
    end: int


def tokens_of(sql: str, dialect: str) -> list[Token]:
    comment = _COMMENT + {"snowflake": _SLASH_COMMENT, "bigquery": r"|#[^\n]*", "mysql": r"|#[^\n]*"}.get(dialect, "")
    string = _ESCAPING_STRING if dialect in _ESCAPING else _PLAIN_STRING
    found = re.finditer(f"{comment}|({string}|{_REST})", sql, re.DOTALL)
    return [Token(match[1].lower(), *match.span()) for match in found if match[1]]


def qualified_names(tokens: list[Token]) -> set[tuple[str, ...]]:
    """Every name of two parts or more, be it a table's or a column's."""
    names: list[tuple[str, ...]] = [()]
    for before, token in pairwise([Token("", 0, 0), *(token for token in tokens if token.word not in ("[", "]"))]):
        if token.word != ".":
            parts = tuple(token.word.strip("`").split(".")) if token.word[0] == "`" else (token.word.strip('"'),)
            names.append((*names.pop(), *parts) if before.word == "." else parts)
    return {name for name in names if len(name) > 1}
