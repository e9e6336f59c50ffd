"""Splits SQL into words and marks. Unlike a real tokenizer it never fails, so it serves for SQL with holes."""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from downwind.support.regexes import regex

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_SLASH_COMMENT = r"|(?<![:\w])//[^\n]*"
_HASH_COMMENT = r"|#[^\n]*"
_ESCAPING_STRING = r"'(?:[^'\\]|\\.|'')*+'"
_PLAIN_STRING = r"'(?:[^']|'')*+'"
_QUOTED = r'\$\$.*?\$\$|"[^"]*"|`[^`]*`'
_REST = r"\w[\w$]*|::|\S"
_BODY_TAG = regex(r"\b(?:as|do)\s+(\$[^\W\d]\w*\$)(?!\.)", re.IGNORECASE)
_MOST_TAGS = 20  # a tag that is never closed costs a search to the end
_PART = r'(?:[\w$]++|"[^"\n]*+"|`[^`\n]*+`|\[[^\[\]\n]*+\])'
# The first of three parts may have hyphens, as a BigQuery project does.
_QUALIFIED = rf"(?:\b\w++(?:-\w++)++(?=\.\w++\.)|(?:\b|(?!\w)){_PART})(?:\.{_PART})+|`[^`\n]*+`"
_QUOTES = str.maketrans("", "", '"`[]')
_OUTLINE = regex(r"[\w$.]+|[(),]")
_CLAUSES = frozenset({"select", "from", "join", "on", "where", "by", "having", "qualify"})
_ESCAPING = ("bigquery", "clickhouse", "databricks", "hive", "mysql", "redshift", "snowflake", "spark")


class SqlToken(NamedTuple):
    """`word` is in lower case."""

    word: str
    start: int
    end: int


def tokens_of(sql: str, dialect: str) -> list[SqlToken]:
    return [SqlToken(match[1].lower(), *match.span(1)) for match in _token(sql, dialect).finditer(sql) if match[1]]


def words_of(sql: str, dialect: str) -> list[str]:
    """The `word` of each token. Without their places, they take a fraction of the time and the memory."""
    return list(map(sys.intern, map(str.lower, filter(None, _token(sql, dialect).findall(sql)))))


def statement_spans(words: Sequence[str]) -> Iterator[range]:
    """The places of the words between semicolons."""
    ends = [-1, *(at for at, word in enumerate(words) if word == ";"), len(words)]
    return (range(start + 1, end) for start, end in pairwise(ends) if end > start + 1)


def semicolons(sql: str, dialect: str) -> list[int]:
    """Where they stand outside strings, quotes and comments."""
    pattern = f"{_comment(dialect)}|{_string(dialect)}|{_quoted(sql)}|(;)"
    return [found.start() for found in re.finditer(pattern, sql, re.DOTALL) if found[1]]


def without_comments(sql: str, dialect: str) -> str:
    pattern = f"{_comment(dialect)}|({_string(dialect)}|{_quoted(sql)})"
    return re.sub(pattern, lambda found: found[1] or " ", sql, flags=re.DOTALL)


def string_quotes(dialect: str) -> tuple[str, ...]:
    """Where backticks quote a name, double quotes make a string."""
    return ("'", '"') if dialect in ("bigquery", "databricks", "hive", "mysql", "spark") else ("'",)


def qualified_names(sql: str) -> list[tuple[str, ...]]:
    """Every name of two parts or more, be it a table's or a column's."""
    names = {tuple(name.translate(_QUOTES).split(".")) for name in set(re.findall(_QUALIFIED, sql))}
    return sorted(name for name in names if len(name) > 1)


def names_of_tables(sql: str) -> list[tuple[str, ...]]:
    """`qualified_names`, but for those that stand outside any FROM clause and start with an alias or a CTE."""
    bare, in_from, clauses = set[str](), set[str](), [""]
    for word in _OUTLINE.findall(sql.lower().translate(_QUOTES)):
        if word == "(":
            clauses.append(clauses[-1])
        elif word == ")":
            del clauses[max(len(clauses) - 1, 1) :]
        elif word in _CLAUSES or (word == "," and clauses[-1] == "on"):
            clauses[-1] = "from" if word in ("join", ",") else word
        elif "." not in word:
            bare.add(word)
        elif clauses[-1] == "from":
            in_from.add(word.partition(".")[0])
            bare.add(word.rpartition(".")[2])
    aliases = bare - in_from
    return [name for name in qualified_names(sql) if name[2:] or name[0].lower() not in aliases]


def _token(sql: str, dialect: str) -> re.Pattern[str]:
    # Taking the blanks after a token with it saves a search at each of them.
    return re.compile(rf"(?:{_comment(dialect)}|({_string(dialect)}|{_quoted(sql)}|{_REST}))\s*", re.DOTALL)


def _quoted(sql: str) -> str:
    """A routine's body may stand between tags, such as `$body$`. Elsewhere such a word is as likely a placeholder."""
    tags = sorted(set(_BODY_TAG.findall(sql)))[:_MOST_TAGS] if "$" in sql else []
    return "|".join([_QUOTED, *(f"{tag}.*?{tag}" for tag in map(re.escape, tags))])


def _comment(dialect: str) -> str:
    return _COMMENT + {"snowflake": _SLASH_COMMENT, "bigquery": _HASH_COMMENT, "mysql": _HASH_COMMENT}.get(dialect, "")


def _string(dialect: str) -> str:
    return _ESCAPING_STRING if dialect in _ESCAPING else _PLAIN_STRING
