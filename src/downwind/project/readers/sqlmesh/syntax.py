"""Cuts SQLMesh's files into statements, properties and arguments. They are not SQL until their macros are expanded."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from downwind.sql.lexing import SqlToken, tokens_of, without_comments

_JINJA = re.compile(
    r"^[ \t]*JINJA_(?:QUERY|STATEMENT)_BEGIN\s*;(.*?)\bJINJA_END\b\s*;?", re.IGNORECASE | re.MULTILINE | re.DOTALL
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Statement(NamedTuple):
    text: str
    line: int
    is_jinja: bool = False


def statements(text: str, dialect: str) -> Iterator[Statement]:
    line = 1
    for at, piece in enumerate(_JINJA.split(text)):
        if at % 2:
            yield Statement(piece, line, is_jinja=True)
        else:
            for run in _runs(tokens_of(piece, dialect), ";"):
                yield Statement(piece[run[0].start : run[-1].end], line + piece.count("\n", 0, run[0].start))
        line += piece.count("\n")


def items(text: str, dialect: str) -> list[str]:
    """The pieces between its outermost commas, without comments."""
    text = without_comments(text, dialect)
    return [text[run[0].start : run[-1].end] for run in _runs(tokens_of(text, dialect), ",")]


def members(value: str, dialect: str) -> list[str]:
    """Of a list in brackets. One value stands for a list of one."""
    tokens = tokens_of(value, dialect)
    is_list = tokens and tokens[0].word in "([" and closing(tokens, 0) == len(tokens) - 1
    return items(value[tokens[0].end : tokens[-1].start] if is_list else value, dialect)


def properties(value: str, dialect: str) -> dict[str, str]:
    """Of `(name value, ...)`, by their names in lower case. A `=` or a `:=` may stand between the two."""
    pairs = (re.match(r'(?s)("[^"]*"|`[^`]*`|\w+)\s*(?::?=)?\s*(.*)', item) for item in members(value, dialect))
    return {unquoted(pair[1]).lower(): pair[2] for pair in pairs if pair}


def closing(tokens: Sequence[SqlToken], opening: int) -> int | None:
    depth = 0
    for at in range(opening, len(tokens)):
        depth += _DEPTH.get(tokens[at].word, 0)
        if not depth:
            return at
    return None


def unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[1:] and text[0] == text[-1] in "'\"`" else text


def normal(text: str, dialect: str) -> str:
    """Without comments, layout, or the letter case of what is not quoted."""
    tokens = tokens_of(text, dialect)
    return " ".join(text[start:end] if word[0] in "'\"`" else word for word, start, end in tokens)


def _runs(tokens: Sequence[SqlToken], separator: str) -> Iterator[Sequence[SqlToken]]:
    """The tokens between separators. A comma separates only outside brackets, and a semicolon anywhere."""
    depth = types = start = 0
    for at, token in enumerate(tokens):
        depth += _DEPTH.get(token.word, 0)
        if token.word == "<" and tokens[at - 1].word in ("array", "map", "struct"):  # as in `STRUCT<a INT, b INT>`
            types += 1
        elif token.word == ">" and types:
            types -= 1
        elif token.word == separator and (separator == ";" or not (depth or types)):
            if start < at:
                yield tokens[start:at]
            start = at + 1
    if start < len(tokens):
        yield tokens[start:]
