"""Builds queries out of others. Each line keeps the number that it had in its file."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from sqlglot import exp

from downwind.sql.parse.parser import UnreadableSqlError, parse
from downwind.sql.revision import Query


def at_line(sql: str, line: int) -> Query:
    return Query(sql, source_lines=(line,) * (sql.count("\n") + 1))


def joined(*queries: Query) -> Query:
    return Query("\n".join(q.sql for q in queries), source_lines=tuple(n for q in queries for n in q.source_lines))


def wrapped(before: str, query: Query, after: str) -> Query:
    return joined(Query(before + query.sql, source_lines=query.source_lines), at_line(after, query.source_lines[-1]))


def named(query: Query, columns: Sequence[str]) -> Query:
    """With its columns renamed by position."""
    return wrapped("select * from (", query, f") as written({', '.join(columns)})") if columns else query


@lru_cache(maxsize=2**14)
def identifier(name: str, dialect: str) -> str:
    return exp.to_identifier(name).sql(dialect)


def outputs(query: Query, dialect: str) -> list[str]:
    """The names of its columns; none if it has a star or does not parse."""
    with suppress(UnreadableSqlError):
        tree = parse(query.sql, dialect)
        if isinstance(tree, exp.Query) and not tree.is_star:
            return [select.output_name or f"_col_{at}" for at, select in enumerate(tree.selects)]
    return []
