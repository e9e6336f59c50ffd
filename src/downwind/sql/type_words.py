"""Names of types that the parser would take for others. Each is replaced by the type that its dialect means by it."""

from collections.abc import Iterator, Sequence

from sqlglot import Dialect
from sqlglot.tokenizer_core import Token, TokenType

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
