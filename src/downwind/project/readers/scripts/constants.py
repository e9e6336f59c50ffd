"""A variable that only names a literal is put into the queries that use it, so that to name one changes nothing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from downwind.project.readers.scripts.statements import Statement
from downwind.project.readers.scripts.steps import ScriptStep
from downwind.sql.lexing import tokens_of
from downwind.sql.revision import Query

_ASSIGNMENT = re.compile(
    r"(?P<verb>declare|set) (?P<sign>@ )?(?P<name>\w+) (?:(?P<type>\w+(?: \([\d ,]+\))?) )?(?:default|=|: =) "
    r"(?P<value>(?:- )?\d+(?: \. \d+)?|true|false|(?:date |timestamp )?'[^'\n]*')"
)
_OF_LITERALS = {"int": r"-?\d+", "int64": r"-?\d+", "integer": r"-?\d+", "string": "'.*", "bool": "true|false"}


class Constant(NamedTuple):
    """`sign` stands before its name where it is used, as `@` does in T-SQL."""

    statement: Statement
    sign: str
    name: str
    value: str


def constants_of(step: ScriptStep, dialect: str) -> Iterator[Constant]:
    """The variables that are set once, are used only in queries, and cannot be taken for a column."""
    statement, needed = step.statement, step.needed
    if statement.is_in_loop:
        return
    for earlier in needed:
        found = _ASSIGNMENT.fullmatch(earlier.bare()) if earlier.words[0] in ("declare", "set") else None
        if found and not earlier.guards:
            snowflake = "$" if found["verb"] == "set" else ":"
            sign = "@" if found["sign"] else snowflake if dialect == "snowflake" else ""
            constant = Constant(earlier, sign, found["name"], _value(found["value"], found["type"]))
            users = [each for each in (statement, *needed) if each is not earlier and constant.name in each.words]
            if users and (sign or found["verb"] == "declare") and all(_only_reads(s, constant) for s in users):
                yield constant


def _value(literal: str, kind: str | None) -> str:
    literal = literal if "'" in literal else literal.replace(" ", "")
    is_of_kind = kind in _OF_LITERALS and re.fullmatch(_OF_LITERALS[kind], literal)
    return f"({literal})" if not kind or is_of_kind else f"cast({literal} as {kind})"


def _only_reads(statement: Statement, constant: Constant) -> bool:
    words = [*statement.words, ""]
    span = statement.query_at if statement.verb in ("create", "insert") else range(len(words))

    def is_read(at: int) -> bool:
        if constant.sign:
            return words[at - 1] == constant.sign
        return words[at - 1] not in (".", "as", "from", "join", "set", "@") and words[at + 1] not in (".", "(")

    places = (at for at, word in enumerate(words) if word == constant.name)
    return bool(statement.target) and all(at in span and is_read(at) for at in places)


def inlined(query: Query, constants: Iterable[Constant], dialect: str) -> Query:
    sql = query.sql
    for constant in constants:
        for word, start, end in reversed(tokens_of(sql, dialect)):
            if word == constant.name and sql[:start].endswith(constant.sign):
                sql = sql[: start - len(constant.sign)] + constant.value + sql[end:]
    return replace(query, sql=sql)
