"""SQL text to syntax trees: within limits, and not again for a text seen lately."""

import logging
from collections.abc import Iterable
from functools import cache, lru_cache, partial

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token, TokenType

from downwind.sql.parse import postgres
from downwind.sql.parse.dialects import DialectRules, language
from downwind.sql.parse.workarounds import (
    forgiven_typo,
    keep_as_written,
    quote_json_words,
    with_joins_closed,
    with_meant_types,
)

LONGEST = 2_000_000
DEEPEST = 100
# A tree takes hundreds of times the memory of its text.
_TREES_KEPT = 256

_OPENING = frozenset({TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE})
_CLOSING = frozenset({TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END})
_PREFIXES = frozenset({TokenType.NOT, TokenType.DASH, TokenType.PLUS, TokenType.TILDE, TokenType.FROM})
_CONTAINERS = frozenset({TokenType.ARRAY, TokenType.LIST, TokenType.MAP, TokenType.NULLABLE, TokenType.STRUCT})
_ENDS_JOINS = frozenset({TokenType.ON, TokenType.USING, TokenType.SELECT, TokenType.SEMICOLON})
_STRUCTURE = _OPENING | _CLOSING | _PREFIXES | _ENDS_JOINS | {TokenType.JOIN, TokenType.LT, TokenType.GT}

# sqlglot's warnings quote SQL, which can hold secrets. Only a handler on its own logger now gets them.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())
logging.getLogger("sqlglot").propagate = False


class UnreadableSqlError(Exception):
    """SQL that cannot be analysed. The reason completes "Its SQL ...", unless it could not even be `rendered`."""

    def __init__(self, reason: str, line: int | None = None, rendered: bool = True, hint: str = "") -> None:
        super().__init__(reason, line, rendered, hint)
        self.hint = hint
        self.rendered = rendered
        self.reason = reason
        self.line = line


class Parser:
    """Trees are shared between revisions, so nothing may alter them."""

    def __init__(self, language: DialectRules) -> None:
        self.language = language
        self._attempt = lru_cache(_TREES_KEPT)(partial(_attempt, language=language))

    def parse(self, sql: str) -> exp.Expr:
        tree = self._attempt(sql)
        if isinstance(tree, UnreadableSqlError):
            raise tree
        return tree


@cache
def parser_for(dialect: str) -> Parser:
    """Shared, with its cache: a query is parsed for its tables, then to be bound, and again for the next commit."""
    return Parser(language(dialect))


def parse(sql: str, dialect: str = "", into: type[exp.Expr] | None = None) -> exp.Expr:
    """One statement, or with `into` one piece of that kind, as a new tree that the caller may alter."""
    tree = _attempt(sql, language(dialect), into)
    if isinstance(tree, UnreadableSqlError):
        raise tree
    return tree


def _attempt(sql: str, language: DialectRules, into: type[exp.Expr] | None = None) -> exp.Expr | UnreadableSqlError:
    if len(sql) > LONGEST:
        return UnreadableSqlError(f"is longer than {LONGEST:,} characters")
    sql = sql.removeprefix("\ufeff")
    try:
        tokens = language.dialect.tokenize(sql)
        if _nesting(tokens) > DEEPEST:
            return UnreadableSqlError(f"is nested more than {DEEPEST} deep")
        if typo := forgiven_typo(tokens, language.name):
            near = " ".join(token.text.upper() for token in typo)
            return UnreadableSqlError(f"does not parse as {language.name or 'SQL'} near `{near}`", typo[0].line)
        if language.name == "postgres":
            tokens = postgres.rewritten(tokens, sql, language.dialect)
        tokens = with_joins_closed(tokens)
        quote_json_words(tokens, language.name)
        keep_as_written(tokens, sql, language.name)
        tokens, parser = with_meant_types(tokens, language.dialect, language.name), language.dialect.parser()
        trees = parser.parse_into(into, tokens, sql) if into else parser.parse(tokens, sql)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        near = f" near `{first['highlight'][:40]}`" if first.get("highlight") else ""
        return UnreadableSqlError(f"does not parse as {language.name or 'SQL'}{near}", first.get("line"))
    except Exception:  # On odd input, sqlglot's function builders raise errors of any kind.
        return UnreadableSqlError(f"does not parse as {language.name or 'SQL'}")
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        return UnreadableSqlError("holds several statements" if statements else "is empty")
    return statements[0]


def _nesting(tokens: Iterable[Token]) -> int:
    """The compiled parser has no recursion limit of its own: too deep, and it takes the process down."""
    depth = prefixes = joins = types = deepest = 0
    previous = None
    for token in tokens:
        kind = token.token_type
        if kind not in _STRUCTURE:
            prefixes, previous = 0, kind
            continue
        prefixes = prefixes + 1 if kind in _PREFIXES else 0
        if kind in _OPENING:
            depth += 1
        elif kind in _CLOSING and depth:
            depth -= 1
        elif kind is TokenType.JOIN and previous is not TokenType.CROSS:
            joins += 1  # until an ON comes, the parser takes each join to be inside the last
        elif kind in _ENDS_JOINS:
            joins = 0
        elif kind is TokenType.LT and previous in _CONTAINERS:
            types += 1
        elif kind is TokenType.GT and types:
            types -= 1
        deepest, previous = max(deepest, depth + prefixes + joins + types), kind
    return deepest
