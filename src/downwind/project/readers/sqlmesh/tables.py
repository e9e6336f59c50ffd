"""A model as a table of the graph: its query, its columns, and whatever else decides its rows."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from downwind.project.readers.sqlmesh.code import Function
from downwind.project.readers.sqlmesh.macros import Macros
from downwind.project.readers.sqlmesh.models import Model
from downwind.project.readers.sqlmesh.syntax import items, members, normal, properties, unquoted
from downwind.project.seeds import rows_of, seed_columns, seed_keys
from downwind.project.templates.placeholders import place
from downwind.project.templates.unknown import current_guesses, digest
from downwind.repository.files import UnreadableError
from downwind.sql.lexing import qualified_names, words_of
from downwind.sql.parse.parser import UnreadableSqlError
from downwind.sql.parse.tables import tables_in
from downwind.sql.revision import Column, Query, Table
from downwind.support import dotted_names

# These say when, where and by whom a model is built, or are read elsewhere. Any other may decide its rows.
_NOT_OF_ROWS = {
    *("audits", "blueprints", "clustered_by", "column_descriptions", "columns", "cron", "cron_tz", "depends_on"),
    *("description", "dialect", "enabled", "formatting", "grain", "grains", "grants", "ignored_rules", "kind", "name"),
    *("optimize_query", "owner", "partitioned_by", "physical_properties", "references", "signals", "stamp", "tags"),
    *("storage_format", "table_format", "virtual_properties", "batch_size", "batch_concurrency", "forward_only"),
    *("auto_restatement_cron", "disable_restatement", "on_additive_change", "on_destructive_change"),
    *("materialized", "path"),
}
_OF_INTERVALS = {"start", "end", "interval_unit", "allow_partials"}
_REBUILT = ("full", "view", "embedded", "seed", "external")
_CHANGES_NO_ROWS = re.compile(
    r"(?:analyze|comment|grant|revoke|vacuum|(?:create|drop)(?: unique)? index|on_virtual_update_(?:begin|end)"
    r"|(?:set|pragma) (?:threads|memory_limit|temp_directory|\w*work_mem|statement_timeout)|use warehouse)\b"
)


def kind_of(stated: Mapping[str, str], dialect: str) -> tuple[str, dict[str, str]]:
    """Its name in lower case, and its own properties."""
    name, bracket, rest = unquoted(stated.get("kind", "view")).partition("(")
    return name.strip().lower(), properties(bracket + rest, dialect)


def declared(name: str, stated: Mapping[str, str], macros: Macros) -> Table:
    """All but its contents."""
    dialect = macros.dialect
    kind, options = kind_of(stated, dialect)
    ignored = _NOT_OF_ROWS | (_OF_INTERVALS if kind in _REBUILT else set())
    deciding = {key: value for key, value in {**stated, **options}.items() if key not in ignored}
    settings = {key: normal(macros.expanded(value), dialect) for key, value in deciding.items()}
    settings |= _of_storage(kind, stated, macros)
    columns = properties(stated.get("columns", ""), dialect)
    keys = {key: members(options.get(key, ""), dialect) for key in ("unique_key", "time_column")}
    if keys["unique_key"]:
        settings["unique_key"] = ", ".join(sorted(normal(macros.expanded(key), dialect) for key in keys["unique_key"]))
    return Table(
        name,
        columns=tuple(Column(*each) for each in columns.items()),
        complete=bool(columns),
        settings=settings if kind in _REBUILT else {"kind": kind, **settings},
        required={
            **dict.fromkeys(columns if kind.startswith(("full", "incremental")) else (), "MODEL block"),
            **{column.lower(): key for key, named in keys.items() for column in named if column.isidentifier()},
        },
        dialect=dialect,
    )


def _of_storage(kind: str, stated: Mapping[str, str], macros: Macros) -> dict[str, str]:
    """Partitions decide its rows where they expire, or where a run replaces them whole."""
    physical = properties(stated.get("physical_properties", ""), macros.dialect)
    found = {key: value for key, value in physical.items() if "expiration" in key or key == "ttl"}
    if found or kind == "incremental_by_partition":
        found["partitioned_by"] = ", ".join(members(stated.get("partitioned_by", ""), macros.dialect))
    return {key: normal(macros.expanded(value), macros.dialect) for key, value in found.items()}


def with_query(table: Table, model: Model, macros: Macros) -> Table:
    queries, others = _statements(model, macros)
    if len(queries) != 1:
        raise UnreadableError("It does not hold exactly one query.", "Review the model by hand.")
    try:
        names = tables_in(queries[0].sql, table.dialect)
    except UnreadableSqlError:
        names = qualified_names(queries[0].sql)
    return _with_others(replace(table, queries=tuple(queries)), others, names)


def _statements(model: Model, macros: Macros) -> tuple[list[Query], list[str]]:
    """Its queries, and its other statements that may change rows."""
    queries, others = list[Query](), list[str]()
    for statement in (each for each in model.body if not _only_maintains(each.text, macros.dialect)):
        text, lines = macros.rendered(statement)
        first = next(iter(words_of(text, macros.dialect)), "")
        if first in ("select", "with", "from", "(") or (statement.is_jinja and first.startswith("unknown_")):
            placed = place(text, current_guesses().printed, macros.dialect)
            queries.append(Query(placed.sql, source_lines=lines))
            others += placed.beside
        elif first and not _CHANGES_NO_ROWS.match(plain := normal(text, macros.dialect)):
            others.append(f"after the query: {plain}" if queries else plain)
    return queries, others


def _only_maintains(text: str, dialect: str) -> bool:
    """As `@IF(@runtime_stage = 'creating', CREATE INDEX ...)` does, whichever way its condition goes."""
    call = re.fullmatch(r"(?is)@if\s*\((.*)\)", text)
    branches = items(call[1], dialect)[1:] if call else []
    return bool(branches) and all(_CHANGES_NO_ROWS.match(normal(branch, dialect)) for branch in branches)


def _with_others(table: Table, others: list[str], names: Iterable[tuple[str, ...]] = ()) -> Table:
    """It reads these `names`, and those in its other statements."""
    if others:
        table = replace(table, settings={**table.settings, "other statements": digest(repr(others))})
    return reading(table, [*names, *qualified_names(" ".join(others).replace(" . ", "."))])


def with_code(table: Table, function: Function, macros: Macros) -> Table:
    """Any column of a Python model may depend on any table that its code names."""
    words = set(map(str.lower, function.texts))
    variables = {name: values for name, values in macros.variables.items() if name in words}
    settings = {"Python code": digest(repr((function.digest, variables, macros.local)))}
    names = qualified_names(" ".join(map(macros.filled, function.texts)))
    # As in f"{schema}.trips".
    names += [(match[1],) for text in function.texts if (match := re.match(r"\.(\w+)", text))]
    return reading(replace(table, settings=settings, required={}), (n for n in names if ".".join(n) != table.name))


def with_rows(table: Table, csv: str, model: Model, macros: Macros) -> Table:
    rows = rows_of(csv)
    rows[1:] = sorted(rows[1:])  # a table has no order
    columns = seed_columns(rows, {column.name: column.type for column in table.columns})
    keys = tuple(seed_keys(rows))
    table = replace(table, columns=columns, complete=True, unique_keys=keys, row_count=len(rows[1:]))
    _, others = _statements(model, macros)
    return _with_others(table, others)


def reading(table: Table, names: Iterable[tuple[str, ...]]) -> Table:
    return replace(table, written_out={dotted_names.parts(name): dotted_names.parts(name) for name in names})
