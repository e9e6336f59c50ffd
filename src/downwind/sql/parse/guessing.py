"""Which dialect some SQL is in, where nothing says: the one that it looks like, unless another parses more of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.text import masked, plain, uncommented
from downwind.support.regexes import regex

_TELLTALES = {
    "snowflake": r"\b(?:iff|zeroifnull|object_construct|try_to_\w+|listagg)\s*\(|lateral\s+flatten|timestamp_[nl]tz"
    r"|\w:[a-z_][\w.]*::|::variant",
    "bigquery": r"\b(?:safe_cast|timestamp_diff|timestamp_trunc|generate_date_array)\s*\("
    r"|\b(?:int|float)64\b|`[\w-]+\.\w|^#\s*(?:standardsql|copyright)",
    "databricks": r"\blateral\s+view\b|\binsert\s+overwrite\b|\busing\s+(?:delta|parquet)\b|\bcollect_(?:list|set)\("
    r"|\bfile_format\W+delta\b|\bliquid_clustered_by\b|^-- databricks notebook source",
    "tsql": r"\bselect\s+top\b|\[dbo\]|\bdbo\.|\bnvarchar\b|\b(?:cross|outer)\s+apply\b|^go$",
    "redshift": r"\b(?:distkey|sortkey|diststyle)\b",
    "mysql": r"\bauto_increment\b|\bengine\s*=|\bon\s+duplicate\s+key\b",
    "duckdb": r"\bread_(?:csv|parquet|json)\w*\s*\(|\bcolumns\s*\(\s*[*']",
    "postgres": r"\bjsonb|\bdistinct\s+on\b|\bon\s+conflict\b|\b(?:big)?serial\b",
}
# It reads the most of what other warehouses write.
_MOST_LENIENT = "duckdb"
# Syntax that some dialects have and others refuse.
_DIVISIVE = [
    regex(syntax)
    for syntax in (
        "`", "::", r"\w:[a-z_]", r"[\s.]\[[a-z_]", r"\bqualify\b", "->", r"<\w+ \w+[,>]", r"@\w", r"\bselect\s+top\b",
    )
]  # fmt: skip
# Of the statements with each of those, the shortest few are tried. That takes some hundredths of a second.
_TRIED, _LONGEST = 3, 6_000
_CONFIG = regex(r"^[ \t]*\{\{\s*config\b.*?\}\}", re.DOTALL | re.MULTILINE)


def guess_dialect(texts: Iterable[str], usual: str | None = None) -> str:
    """`usual` is the dialect of the SQL or tools nearby. It is preferred, unless the texts show only others."""
    listed = list(texts)
    sample = "\n".join(listed)[:300_000].lower()
    votes = {dialect: len(re.findall(telltale, sample, re.MULTILINE)) for dialect, telltale in _TELLTALES.items()}
    ranked = sorted(votes, key=lambda dialect: -votes[dialect])
    if usual and (votes.get(usual) or not any(votes.values())):
        likeliest = usual
    else:
        likeliest = ranked[0] if any(votes.values()) else _MOST_LENIENT
    statements = _telling_statements(listed)
    if not (failing := _failing(statements, likeliest)):
        return likeliest
    rivals = [each for each in dict.fromkeys([usual, *ranked]) if each and _failing(failing, each) != failing]
    return min([likeliest, *rivals], key=lambda dialect: len(_failing(statements, dialect)))


def guess_note(dialect: str) -> str:
    return f"Nothing names the SQL dialect, so it was read as {dialect}. Set it with --dialect or `[review] dialect`."


def _telling_statements(texts: Iterable[str]) -> list[str]:
    short = (text for text in texts if len(text) <= _LONGEST and "{%" not in text)
    marked = sorted((text for text in short if any(mark.search(text) for mark in _DIVISIVE)), key=len)
    found: dict[str, None] = {}
    for mark in _DIVISIVE:
        statements = (each for text in marked if mark.search(text) for each in _statements(text))
        found |= dict.fromkeys(islice((each for each in statements if mark.search(masked(each))), _TRIED))
    return list(found)


def _statements(text: str) -> Iterator[str]:
    sql, start = plain(_CONFIG.sub("", uncommented(text))), 0
    for end in re.finditer(r";|\Z", masked(sql)):
        yield sql[start : end.start()]
        start = end.end()


def _failing(statements: Sequence[str], dialect: str) -> list[str]:
    failing = []
    for statement in statements:
        try:
            parse(statement, dialect)
        except UnreadableSqlError:
            failing.append(statement)
    return failing
