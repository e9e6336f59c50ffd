"""Reads the SQL that a run or a feature view gives as its source."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from downwind.catalog.facts import DataSource
from downwind.errors import InputError
from downwind.lineage.assets import Asset
from downwind.lineage.ml.readings import TracedQuery

# The platform of a source is often no guide to its dialect. Between them, these read every way of quoting a name.
_FALLBACKS = ("", "bigquery", "tsql")


def tables_in(source: DataSource) -> set[str]:
    return _parse(source)[1]


def dialect_of(source: DataSource) -> str:
    return _parse(source)[0]


def follow(source: DataSource, tables: Mapping[str, Asset]) -> TracedQuery:
    from downwind.sql.tracing import trace

    def columns_of(parts: tuple[str, ...]) -> Sequence[str] | None:
        table = tables.get(".".join(parts).lower())
        return (list(table.columns) or None) if table else None

    try:
        traced = trace(source.query or "", _parse(source)[0], columns_of)
    except InputError:
        return TracedQuery(None, {})
    read = traced.tables | {place.table for place in traced.mentioned}
    return TracedQuery(traced, {name: tables[name.lower()] for name in read if name.lower() in tables})


@lru_cache(maxsize=1024)
def _parse(source: DataSource) -> tuple[str, set[str]]:
    """The dialect in which the query parses, and the tables that it names, in lower case."""
    from sqlglot import exp

    from downwind.sql.parse import platforms
    from downwind.sql.parse.parser import UnreadableSqlError, parse

    own = platforms.dialect_of(source.platform or "")
    for dialect in ([own] if own else []) + list(_FALLBACKS):
        try:
            tree = parse(source.query or "", dialect)
        except UnreadableSqlError:
            continue
        named = {".".join(part.name for part in table.parts).lower() for table in tree.find_all(exp.Table)}
        return dialect, named - {"", *(cte.alias.lower() for cte in tree.find_all(exp.CTE))}
    return "", set()
