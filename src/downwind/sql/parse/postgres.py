"""PostgreSQL's syntax that sqlglot lacks or misreads, in other words that it does read."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sqlglot import Dialect
from sqlglot.tokenizer_core import Token, TokenType

from downwind.support.regexes import regex

# Those of pg_trgm, pgvector, PostGIS, and the geometric and network types. `<%s` compares with a placeholder.
_OPERATOR = regex(
    r"(?<![-+*/<>=~!@#%^&|?])"
    r"(?:<<?%(?!s\b|\(\w+\)s)>?|%>>?|<{2,3}->>?|<->{2,3}|<[#+~=]>|<<[=|]|>>=|\|>>|&&&|@@@|##|~=|\?#|~[<>]=?~|[<>]\^)"
)
_SEARCH = regex(
    r"(?is)(?P<kind>cycle|search\s+(?:depth|breadth)\s+first\s+by)\s+(?P<keys>[\w\s,\"]+?)\s+set\s+(?P<mark>[\w\"]+)"
    r"(?:\s+to\s+(?P<yes>'[^']*'|\w+)\s+default\s+(?P<no>'[^']*'|\w+))?(?:\s+using\s+(?P<path>[\w\"]+))?"
)
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.HEREDOC_STRING, TokenType.BYTE_STRING)


class _Replacement(NamedTuple):
    """What stands for the SQL from `start` up to `end`. Each of the `pieces` is tokenized by itself."""

    start: int
    end: int
    pieces: list[str]


def rewritten(tokens: list[Token], sql: str, dialect: Dialect) -> list[Token]:
    """An unknown operator becomes `OPERATOR(...)`, and `CYCLE` or `SEARCH` a CTE that adds its columns."""
    replacements = {each.start: each for each in (*_operators(tokens, sql), *_search_clauses(tokens, sql))}
    if not replacements:
        return tokens
    found, done = [], 0
    for token in tokens:
        if token.start < done:
            continue
        if token.start in replacements:
            _, done, pieces = replacements[token.start]
            place = (token.line, token.col, token.start, done - 1)
            found += [Token(part.token_type, part.text, *place) for text in pieces for part in dialect.tokenize(text)]
        else:
            found.append(token)
    return found


def _operators(tokens: list[Token], sql: str) -> list[_Replacement]:
    found = [_Replacement(*match.span(), ["OPERATOR(", *match[0], ")"]) for match in _OPERATOR.finditer(sql)]
    starts = {token.start for token in tokens if token.token_type not in _QUOTED} if found else set()
    return [each for each in found if each.start in starts]


def _search_clauses(tokens: list[Token], sql: str) -> Iterator[_Replacement]:
    if not any(token.token_type is TokenType.RECURSIVE for token in tokens):
        return
    names = [""]  # at each depth, the last CTE that was begun
    done = 0
    for before, token in pairwise(tokens):
        if token.start < done:
            continue
        if token.token_type is TokenType.L_PAREN:
            names.append("")
        elif token.token_type is TokenType.R_PAREN:
            names = names[:-1] or [""]
        elif before.token_type in (TokenType.RECURSIVE, TokenType.COMMA):
            names[-1] = sql[token.start : token.end + 1]
        elif names[-1] and (clause := _SEARCH.match(sql, token.start)):
            done = clause.end()
            yield _Replacement(token.start, done, [_marking(names[-1], **clause.groupdict(""))])


def _marking(cte: str, kind: str, keys: str, mark: str, yes: str, no: str, path: str) -> str:
    """A CTE of the same name, which hides the first and adds the clause's columns. CYCLE also drops rows."""
    function = "_".join(kind.lower().split())
    columns = f"{function}({', '.join(filter(None, (keys, yes, no)))}) as {mark}"
    if not path:
        return f", {cte} as (select *, {columns} from {cte})"
    return f", {cte} as (select *, {columns}, cycle_path({keys}) as {path} from {cte} where before_cycle({keys}))"
