"""The SQL that a model is given, as its reads."""

import re
from functools import lru_cache

from downwind.mlcode.records import Read, Role
from downwind.repository.sites import Site
from downwind.sql.text import OPEN, QueryText, query_of, unwrapped
from downwind.support.graphs import reachable
from downwind.support.regexes import regex

_SIMPLEST = regex(r"\s*select\s+\*\s+from\s+\S+\s*", re.IGNORECASE)


def reads_of(sql: str, role: Role, site: Site, dialect: str | None = None) -> tuple[list[Read], list[Site]]:
    """What a plain query reads, and its site again if it leaves a table open.

    A query that is not known in full gives its tables, all of whose columns then count.
    """
    sql = unwrapped(sql)
    query = query_of(sql)
    if not _SIMPLEST.fullmatch(sql) and _is_whole(query, dialect):
        return [Read(role, site, query=query.sql, dialect=dialect)], []
    is_open = query.open or (not query.tables and OPEN in sql)
    return [Read(role, site, table=name) for name in query.tables], [site] if is_open else []


def is_comparable(sql: str, dialect: str | None = None) -> bool:
    """Whether every edit to a plain query shows in its reads. The text of any other belongs in its model's digest."""
    return _is_whole(query_of(unwrapped(sql)), dialect)


def _is_whole(query: QueryText, dialect: str | None) -> bool:
    return bool(query.sql and query.tables and _parses(query.sql, dialect))


def columns_behind(name: str, sql: str, dialect: str | None) -> list[str]:
    """A column of a query's result, and all that an alias of that name is made from, in lower case."""
    aliases = _aliases(sql, dialect)
    return ["*"] if aliases is None else reachable([name], lambda each: aliases.get(each, ()))


@lru_cache(maxsize=2**8)
def _aliases(sql: str, dialect: str | None) -> dict[str, set[str]] | None:
    from sqlglot import exp

    from downwind.sql.parse.parser import UnreadableSqlError, parse

    try:
        tree = parse(sql, dialect or "")
    except UnreadableSqlError:
        return None
    found: dict[str, set[str]] = {}
    for alias in tree.find_all(exp.Alias):
        found.setdefault(alias.alias.lower(), set()).update(each.name.lower() for each in alias.find_all(exp.Column))
    return found


@lru_cache(maxsize=2**8)
def _parses(sql: str, dialect: str | None) -> bool:
    from downwind.sql.parse.parser import UnreadableSqlError, parser_for

    try:
        parser_for(dialect or "").parse(sql)
    except UnreadableSqlError:
        return False
    return True
