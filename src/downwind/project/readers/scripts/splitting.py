"""Cuts a script into statements, and finds the table that each one writes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from downwind.project.readers.scripts.airflow import Script
from downwind.project.readers.scripts.blocks import Blocks
from downwind.project.readers.scripts.statements import (
    OTHER_OBJECTS,
    WRITING,
    LexedScript,
    Statement,
    has_write,
    outermost,
)

# Lines that end a statement and do nothing to data: T-SQL's, a notebook's, Liquibase's and psql's.
_BATCH_END = re.compile(
    r"^([ \t]*)(?:go|-- COMMAND -{10}|-- ?changeset \S+:.*"
    r"|\\(?:q?echo|pset|restrict|unrestrict|timing|x|set (?:ON_ERROR_\w+|ECHO|QUIET|VERBOSITY))\b.*)[ \t\r]*$",
    re.IGNORECASE | re.MULTILINE,
)
_DELIMITER = re.compile(r"^[ \t]*delimiter[ \t]+([;$/|]+)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_BEFORE_NAME = {"into", "overwrite", "table", "view", "from", "if", "not", "exists", "only", "ignore", "materialized"}
# After these come a variable, a file, several tables or a number of rows.
_NOT_NAMES = {"@", ":", "outfile", "directory", "local", "all", "first", "top"}
_PSQL_ENDS = (["\\", "gset"], ["\\", "gexec"])  # which use the result of a query
_TABLES = ("table", "view", "stream")


def statements_of(script: Script, path: str, dialect: str) -> Iterator[Statement]:
    sql = _BATCH_END.sub(r"\1;", script.sql)
    if dialect in ("postgres", "redshift"):  # psql's quoted variable, which no parser takes
        sql = re.sub(r"(?<=[\s(,=]):'(\w+)'", r":\1", sql)
    for delimiter in set(_DELIMITER.findall(sql)):
        sql = re.sub(rf"(?m){re.escape(delimiter)}[ \t\r]*$", ";", _DELIMITER.sub("", sql))
    return _statements(LexedScript(replace(script, sql=sql), dialect), path, dialect, is_body=False)


def _statements(lexed: LexedScript, path: str, dialect: str, *, is_body: bool) -> Iterator[Statement]:
    for piece in Blocks(lexed.words, dialect, lexed.line_end, is_body=is_body).pieces():
        guards = tuple(Statement(lexed, path, span) for span in piece.guards)
        statement = Statement(
            lexed, path, piece.span, role=piece.role, guards=guards, is_in_routine=piece.is_in_routine
        )
        if piece.span:
            yield from _each_target(_classified(statement, dialect)) if piece.role == "statement" else [statement]
        if piece.body:
            yield from _statements(LexedScript(lexed.quoted(piece.body), dialect), path, dialect, is_body=True)


def _each_target(statement: Statement) -> Iterator[Statement]:
    """As in `drop table a, b`, and in `rename table a to b, b to c`."""
    yield statement
    words = statement.words
    if statement.target and words[0] in ("drop", "truncate", "rename"):
        commas = (at for at in outermost(words[:-1], statement.name_at.stop) if words[at] == ",")
        yield from (statement.with_target(at + 1) for at in commas if "partition" not in words)


def _classified(statement: Statement, dialect: str) -> Statement:
    words = statement.words
    if words[0] == "from":  # a query in DuckDB, and in Hive the start of several inserts
        return statement if "insert" in words else replace(statement, verb="select")
    places = list(outermost(words)) if words[0] in ("with", "select") else [0]
    verbs = (*WRITING, "into") if places[1:] else (*WRITING, "rename", *(["cache"] if "select" in words else []))
    at = next((at for at in places if words[at] in verbs and words[at + 1 : at + 2] != ["("]), None)
    if at is None:
        is_query = words[0] in ("select", "with", "(") and not (words[1:4:2] == ["@", "="] or words[-2:] in _PSQL_ENDS)
        return replace(statement, verb="select") if is_query and not statement.hides_a_write else statement
    start = at + 1
    if words[at] in ("create", "alter", "drop", "rename", "cache"):
        start = next((n for n in range(at, len(words)) if words[n] in (*_TABLES, *OTHER_OBJECTS)), at) + 1
        if words[start - 1] not in _TABLES or words[start : start + 1] == ["function"]:
            return statement
    elif words[start : start + 1] == ["or"]:  # as in `insert or replace`
        start += 2
    while start < len(words) - 1 and words[start] in (*_BEFORE_NAME, "#"):
        start += 1
    # In a routine, SELECT INTO sets variables.
    sets = words[at] == "into" and statement.is_in_routine and dialect != "tsql"
    if sets or start >= len(words) or words[start] in _NOT_NAMES or has_write(words[:at]):
        return statement
    verb = {"into": "create", "cache": "create", "replace": "insert", "rename": "alter"}.get(words[at], words[at])
    named = replace(statement, verb_at=at).with_target(start)
    if verb == "alter" and named.is_view and named.query_at and words[named.query_at.start - 1] == "as":
        verb = "create"
    elif verb == "create" and named.is_view and words[named.name_at.stop : -1][:1] == ["to"]:  # ClickHouse's
        named = named.with_target(named.name_at.stop + 1)
    elif verb in ("update", "delete"):
        named = replace(named, target=_aliased(named) or named.target)
    return replace(named, verb=verb) if named.target else statement


def _aliased(statement: Statement) -> tuple[str, ...]:
    """The table that `update f ... from features f` means."""
    words = [*statement.words, "", ""]
    for at in outermost(statement.words[:-1], statement.name_at.stop) if len(statement.target) == 1 else ():
        if words[at] in ("from", "join"):
            table = statement.with_target(at + 1)
            if words[table.name_at.stop + (words[table.name_at.stop] == "as")] == statement.target[0]:
                return table.target
    return ()
