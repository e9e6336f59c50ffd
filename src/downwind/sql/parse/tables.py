"""The tables that a query names."""

import sqlglot
from sqlglot.optimizer.scope import traverse_scope

from downwind.sql.parse.parser import UnreadableSqlError, parser_for


def tables_in(sql: str, dialect: str) -> list[tuple[str, ...]]:
    try:
        scopes = traverse_scope(parser_for(dialect).parse(sql))
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise UnreadableSqlError("does not parse") from None
    tables = (table for scope in scopes for table in scope.tables if table.db or table.name not in scope.cte_sources)
    return [tuple(part.name for part in table.parts) for table in tables if table.name]
