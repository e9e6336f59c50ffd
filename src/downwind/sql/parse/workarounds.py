"""Where sqlglot's parser differs from the warehouses: typing errors that it forgives, and SQL that it misreads."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlglot import Dialect, exp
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
        word, opening = name.text.lower(), tokens[position + 1]
        if word == "system_user" and name.token_type is TokenType.CURRENT_USER:
            name.token_type = TokenType.VAR  # the login, and not the database's user
        if (pattern := patterns.get(word)) is None or opening.token_type is not TokenType.L_PAREN:
            continue
        closing = _closing(tokens, position + 1)
        if closing and re.search(pattern, sql[opening.end + 1 : closing.start].strip(), re.DOTALL):
            closing.comments = [*closing.comments, exp.SQLGLOT_ANONYMOUS]
            if word == "percentile":
                name.text = PERCENTILE_AS_WRITTEN


def _closing(tokens: Sequence[Token], opening: int) -> Token | None:
    depth = 0
    for position in range(opening, len(tokens)):
        depth += _DEPTH.get(tokens[position].token_type, 0)
        if not depth:
            return tokens[position]
    return None


_TSQL = {"real": "float(24)", "ntext": "nvarchar(max)"}
_MEANINGS = {
    "tsql": _TSQL,
    "fabric": _TSQL,
    "mysql": {"real": "double"},
    "redshift": {"text": "varchar"},
}
_TYPE_AFTER_AS = frozenset({"cast", "try_cast", "parse", "try_parse"})
_TYPE_FIRST = frozenset({"convert", "try_convert"})


def meant_type(text: str, dialect_name: str) -> str:
    return _MEANINGS.get(dialect_name, {}).get(text.strip().lower(), text)


def with_meant_types(tokens: list[Token], dialect: Dialect, dialect_name: str) -> list[Token]:
    """Only where a type belongs, since a column may have such a name too."""
    meanings = _MEANINGS.get(dialect_name)
    if not meanings:
        return tokens
    found = []
    for token, is_type in zip(tokens, _type_positions(tokens, dialect_name), strict=True):
        if is_type and token.token_type is not TokenType.STRING and (meaning := meanings.get(token.text.lower())):
            place = (token.line, token.col, token.start, token.end)
            found += [Token(part.token_type, part.text, *place) for part in dialect.tokenize(meaning)]
        else:
            found.append(token)
    return found


def _type_positions(tokens: Sequence[Token], dialect_name: str) -> Iterator[bool]:
    is_mysql = dialect_name == "mysql"  # its CONVERT takes the type last
    calls, previous, is_next = [""], "", False
    for token in tokens:
        yield is_next
        kind = token.token_type
        if kind is TokenType.L_PAREN:
            calls.append(previous)
        elif kind is TokenType.R_PAREN and len(calls) > 1:
            calls.pop()
        is_next = (
            kind is TokenType.DCOLON
            or (kind is TokenType.ALIAS and calls[-1] in _TYPE_AFTER_AS)
            or (kind is (TokenType.COMMA if is_mysql else TokenType.L_PAREN) and calls[-1] in _TYPE_FIRST)
        )
        previous = token.text.lower()


_UNCONDITIONAL = frozenset({TokenType.CROSS, TokenType.NATURAL, TokenType.ASOF, TokenType.POSITIONAL, TokenType.ARRAY})
_BEFORE_JOIN = _UNCONDITIONAL | {
    *(TokenType.LEFT, TokenType.RIGHT, TokenType.FULL, TokenType.INNER, TokenType.OUTER, TokenType.SEMI, TokenType.ANTI)
}
_ENDS_JOINS = frozenset({TokenType.COMMA, TokenType.SELECT, TokenType.FROM, TokenType.SEMICOLON})
# So many cost the parser little, and are left as they were written.
_FEW_JOINS = 4


def with_joins_closed(tokens: list[Token]) -> list[Token]:
    """Puts ON TRUE after each join of a long run that has no ON. The parser's search for one doubles with each."""
    if [token.token_type for token in tokens].count(TokenType.JOIN) <= _FEW_JOINS:
        return tokens
    ends = {end for run in _open_joins(tokens) if len(run) > _FEW_JOINS for end in run}
    if not ends:
        return tokens
    closed = []
    for position, token in enumerate(tokens):
        if position in ends:
            place = (token.line, token.col, token.start, token.end)
            closed += [Token(TokenType.ON, "ON", *place), Token(TokenType.TRUE, "TRUE", *place)]
        closed.append(token)
    return closed


def _open_joins(tokens: Sequence[Token]) -> Iterator[list[int]]:
    """For each run of joins, where the next one starts after each that no ON or USING closes."""
    levels: list[list[int]] = [[]]  # 0 stands for a join that no other has followed yet
    for position, token in enumerate(tokens):
        kind, waiting = token.token_type, levels[-1]
        if kind is TokenType.L_PAREN:
            levels.append([])
        elif kind in _ENDS_JOINS or (kind is TokenType.R_PAREN and len(levels) > 1):
            yield [end for end in waiting if end]
            levels[-1:] = [] if kind is TokenType.R_PAREN else [[]]
        elif kind in (TokenType.ON, TokenType.USING):
            del waiting[-1:]
        elif kind is TokenType.JOIN:
            start = position
            while start and tokens[start - 1].token_type in _BEFORE_JOIN:
                start -= 1
            waiting[-1:] = [end or start for end in waiting[-1:]]
            if _UNCONDITIONAL.isdisjoint(each.token_type for each in tokens[start:position]):
                waiting.append(0)
    yield [end for end in levels[-1] if end]


_NO_TRAILING_COMMA = ("postgres", "redshift", "mysql", "sqlite", "trino", "presto", "athena", "tsql", "fabric", "spark")
_AFTER_LIST = frozenset({TokenType.FROM, TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.ORDER_BY})


def forgiven_typo(tokens: Sequence[Token], dialect: str) -> tuple[Token, Token] | None:
    """The first two tokens that the parser lets stand together, and the warehouse does not."""
    typos = {(TokenType.FROM, TokenType.FROM), (TokenType.SELECT, TokenType.COMMA), (TokenType.COMMA, TokenType.COMMA)}
    if dialect in _NO_TRAILING_COMMA:
        typos |= {(TokenType.COMMA, clause) for clause in _AFTER_LIST}
    return next(((a, b) for a, b in pairwise(tokens) if (a.token_type, b.token_type) in typos), None)


_AFTER_JSON_NAME = frozenset({TokenType.COLON, TokenType.COMMA, TokenType.R_PAREN, TokenType.DOT})


def quote_json_words(tokens: Sequence[Token], dialect: str) -> None:
    """In `json_object(key : value)` those are columns, and the parser takes them for the keywords."""
    if dialect not in ("trino", "presto", "athena", "mysql", "postgres"):
        return  # elsewhere, quotes may make it another name
    for position, name in enumerate(tokens):
        if name.text.lower() not in ("json_object", "json_objectagg") or not (end := _closing(tokens, position + 1)):
            continue
        for word, following in pairwise(tokens[position : tokens.index(end, position) + 1]):
            is_bare = word.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
            if is_bare and word.text.lower() in ("key", "value") and following.token_type in _AFTER_JSON_NAME:
                word.token_type, word.text = TokenType.IDENTIFIER, word.text.lower()
