"""Writes an unknown value as a SQL call that keeps the columns and tables its arguments name."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlglot
from msgspec import Struct
from sqlglot import exp

from downwind.project.templates.unknown import WORD, TableName, Unknown, call_of
from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import OPAQUE_PREFIX

_QUIET = sqlglot.ErrorLevel.IGNORE
_NOT_A_VALUE = (exp.Alias, exp.Command, exp.DDL, exp.DML, exp.Star, exp.Placeholder, exp.Parameter, exp.Aliases)


class Calls(Struct, frozen=True):
    """`printed` gives the value behind each word that stands for one. `ctes` are the query's own tables."""

    printed: Mapping[str, Unknown]
    ctes: Collection[str]
    dialect: str

    def write(self, unknown: Unknown, prefix: str = OPAQUE_PREFIX) -> str:
        """Always one line, so that the lines after it keep their numbers."""
        name, arguments = call_of(unknown)
        given = self._all(arguments)
        if name == "item" and isinstance(key := arguments[-1], str) and key.isidentifier() and not WORD.search(key):
            given = iter([*self._all(arguments[:-1]), self.literal(key)])  # the name of an attribute is no column
        return f"{prefix}{re.sub(r'[^0-9A-Za-z]', '_', name.replace('.', '__'))}({', '.join(given)})"

    def literal(self, text: str) -> str:
        return exp.Literal.string(" ".join(text.split("\n"))).sql(self.dialect)

    def _all(self, values: Any) -> Iterator[str]:
        for value in values:
            if isinstance(value, Unknown):
                yield self.write(value)
            elif isinstance(value, TableName):
                yield f"(select * from {value})"
            elif isinstance(value, dict):
                for key, member in value.items():
                    yield f"{OPAQUE_PREFIX}named({', '.join([self.literal(str(key)), *self._all([member])])})"
            elif isinstance(value, list | tuple):
                yield f"{OPAQUE_PREFIX}list({', '.join(self._all(value))})"
            elif isinstance(value, str):
                yield from self._text(value)
            else:
                yield self.literal(repr(value))

    def _text(self, text: str) -> Iterator[str]:
        """A string is often SQL. Where it is not, any word in it may still be a column."""
        if text.lower() in self.ctes:
            yield f"(select * from {text})"
        elif (parsed := self._parsed(text)) is not None:
            yield parsed
        else:
            yield self.literal(text)
            words = dict.fromkeys(re.findall(r"(?<![%\w])[^\W\d]\w*(?:\.[^\W\d]\w*)?", text))  # not the %Y of a date
            yield from filter(None, map(self._parsed, words))
        yield from (self.write(self.printed[word]) for word in WORD.findall(text) if word in self.printed)

    def _parsed(self, text: str) -> str | None:
        try:
            select = parse(f"select (\n{text}\n)", self.dialect)
        except UnreadableSqlError:
            return None
        if not isinstance(select, exp.Select) or len(select.expressions) != 1:
            return None
        value = select.expressions[0]
        if isinstance(value, exp.Paren):
            value = value.this
        elif not isinstance(value, exp.Subquery):
            return None
        if isinstance(value, _NOT_A_VALUE):
            return None
        return " ".join(value.sql(self.dialect, comments=False, unsupported_level=_QUIET).split("\n"))
