"""What a template may use, from a scan that is far cheaper than rendering it and misses nothing.

A symbol is a name in Jinja, a string in Jinja (`quoted`), the end of a dotted name in SQL (`dotted`), or the sign
of a name that is computed, which only rendering can tell.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from downwind.support.regexes import regex

ANY_TABLE, ANY_VARIABLE, ANY_MACRO = "ref(?)", "var(?)", "dispatch(?)"

_JINJA = regex(r"\{\{(.*?)(?:\}\}|\Z)|\{%(.*?)(?:%\}|\Z)", re.DOTALL)
_LITERAL_REFERENCE = regex(r"""\b(ref|source)\(\s*['"]([\w.-]+)['"]\s*(?:,\s*['"]([\w.-]+)['"]\s*)?\)""")
_COMMENT = regex(r"\{#.*?#\}", re.DOTALL)
_NAME = regex(r"\w+")
_QUOTED = regex(r"""['"]([^'"\s\\]+)(?=\\?['"])""")
_DOTTED = regex(r"""\.["`\[]?([^\W\d]\w*)""")
# Doubled quotes are no Jinja. They stand in a string, such as a description that is to be a comment in SQL.
_LITERAL = r"""\s*+(?:\w+\s*=\s*)?(?:''\w+''|'[^']*'|"[^"]*"|[\d.]++)\s*+"""
_COMPUTED = {
    ANY_TABLE: re.compile(
        rf"\b(?:ref|source)\s*\((?!(?:{_LITERAL},?)++\s*\))|=\s*(?:ref|source)\s*(?:[-%,)]|$)", re.MULTILINE
    ),
    ANY_VARIABLE: re.compile(rf"\bvar\s*\((?!{_LITERAL}[,)])"),
    ANY_MACRO: re.compile(rf"\bdispatch\s*\((?!{_LITERAL}[,)])"),
}


def quoted(name: str) -> str:
    return f"'{name}"


def dotted(name: str) -> str:
    return f".{name.lower()}"


def dotted_names(sql: str) -> set[str]:
    return set(map(dotted, set(_DOTTED.findall(sql))))


@lru_cache(maxsize=2**15)
def mentions(text: str) -> frozenset[str]:
    code = "\n".join(value + statement for value, statement in _JINJA.findall(text))
    if "{" in code:  # a mapping, or a template in a string: its braces may have cut the code short
        code = text[text.index("{") :]
    names = set(_NAME.findall(code))
    computed = [sign for sign, pattern in _COMPUTED.items() if pattern.search(code)]
    return frozenset([*names, *map(quoted, _QUOTED.findall(code)), *dotted_names(text), *computed])


class Reference(NamedTuple):
    """A call of `ref` or `source` whose arguments are one or two strings."""

    function: str
    names: tuple[str, ...]


def literal_references(text: str) -> list[Reference]:
    found = _LITERAL_REFERENCE.findall(text)
    return [Reference(function, tuple(filter(None, names))) for function, *names in found]


def without_jinja_comments(text: str) -> str:
    return _COMMENT.sub("", text)
