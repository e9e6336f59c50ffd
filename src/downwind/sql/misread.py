"""Calls that the parser would take for others, or strip of an argument. They are compared as written."""

import re
from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

_ALWAYS = ""
_WEEK_YEAR = r"""Y[^,()]*['"]$"""
_SPARK = {
    **dict.fromkeys(("date_format", "from_unixtime", "to_date", "to_timestamp"), _WEEK_YEAR),
    **dict.fromkeys(("unix_timestamp", "to_unix_timestamp"), _WEEK_YEAR),
    "size": _ALWAYS,
    "percentile": ",.*,",
}
# Directives of strftime that MySQL's formats lack, and that the parser turns others into.
_MYSQL = dict.fromkeys(("date_format", "date_parse", "str_to_date", "from_unixtime"), r"%[AB-]")
_TSQL = {
    **dict.fromkeys(("format", "sysdatetime", "suser_name", "suser_sname"), _ALWAYS),
    "datename": r"(?i)^dy\b",
}
# For each dialect, the functions and a pattern for the arguments with which each is misread.
_MISREAD = {
    **dict.fromkeys(("spark", "spark2", "databricks"), _SPARK),
    **dict.fromkeys(("mysql", "trino", "presto", "athena"), _MYSQL),
    **dict.fromkeys(("tsql", "fabric"), _TSQL),
    "bigquery": {
        f"{verb}_{kind}": "%-" for verb in ("format", "parse") for kind in ("date", "datetime", "time", "timestamp")
    },
    "duckdb": {"decode": ","},
    "redshift": {"getdate": _ALWAYS, "to_char": "TM"},
    "snowflake": {"try_parse_json": r", *'\w'$"},
}
# The parser has a grammar for this name that ignores the mark. With a space after it, it is a name like any other.
PERCENTILE_AS_WRITTEN = "percentile "
_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


def keep_as_written(tokens: Sequence[Token], sql: str, dialect: str) -> None:
    """Marks each such call with the comment that tells the parser not to interpret it."""
    patterns = _MISREAD.get(dialect)
    if not patterns:
        return
    for position, name in enumerate(tokens[:-1]):
        opening = tokens[position + 1]
        if name.token_type is TokenType.CURRENT_USER and name.text.lower() == "system_user":
            name.token_type = TokenType.VAR  # the login, and not the database's user
        if opening.token_type is not TokenType.L_PAREN or (pattern := patterns.get(name.text.lower())) is None:
            continue
        closing = _closing(tokens, position + 1)
        if closing and re.search(pattern, sql[opening.end + 1 : closing.start].strip(), re.DOTALL):
            closing.comments = [*closing.comments, exp.SQLGLOT_ANONYMOUS]
            if name.text.lower() == "percentile":
                name.text = PERCENTILE_AS_WRITTEN


def _closing(tokens: Sequence[Token], opening: int) -> Token | None:
    depth = 0
    for position in range(opening, len(tokens)):
        depth += _DEPTH.get(tokens[position].token_type, 0)
        if not depth:
            return tokens[position]
    return None
