"""A seed as dbt loads it. A value's spelling does not count, nor does a declared type that dbt would infer."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.project.seeds import in_order_of, rows_of, seed_columns, seed_keys
from downwind.repository.files import UnreadableError
from downwind.sql.revision import Table
from downwind.support.regexes import regex

_NULLS = ("null", "NULL", "Null")
# Their adapters hand the file to the warehouse, to which only an empty field is NULL.
_LOADING_THE_FILE = ("bigquery", "duckdb")
_NUMBER = regex(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)
_WORD = regex(r"(?!(?:true|false|null|s?nan\d*|inf|infinity)\s*$)[a-z]", re.IGNORECASE)
_NUMBER_TYPE = regex(r"(?:numeric|number|decimal|float|double|real)(?:[\d (].*)?", re.IGNORECASE)
_TEXT_TYPE = regex(r"text|string|varchar(?:\((\d{1,9})\))?")
_INTEGER_TYPES = ("int", "integer", "bigint")
_DOUBLE_TYPES = ("double", "double precision", "float8", "float64")


class _Seed(NamedTuple):
    """`rows` start with the header. `types` are the declared ones, by the column's name in lower case."""

    rows: list[list[str]]
    types: dict[str, str]

    def has_inferred_type(self, column: str) -> bool:
        if column not in self.types:
            return True
        declared, at = self.types[column].strip().lower(), _places(self.rows).get(column)
        values = [] if at is None else [row[at] for row in self.rows[1:] if len(row) > at and row[at]]
        if text := _TEXT_TYPE.fullmatch(declared):
            fits = not text[1] or all(len(value.encode()) <= int(text[1]) for value in values)
            return fits and any(map(_WORD.match, values))
        if not (values and all(map(_NUMBER.fullmatch, values))):
            return False
        if any("." in value for value in values):
            return declared in _DOUBLE_TYPES
        # The inferred type may have only 32 bits.
        return declared == "int64" or (declared in _INTEGER_TYPES and all(abs(float(each)) < 2**31 for each in values))


def with_seed(table: Table, definition: NodeDefinition, parsed: ParsedProject, earlier: Resolver | None) -> Table:
    """`earlier` is the base's resolver, when this is the head."""
    seed = _load(definition, parsed)
    before = earlier.definition(table.name) if earlier else None
    if earlier and before and before.kind == "seed":
        with suppress(UnreadableError):
            seed = _aligned(seed, _load(before, earlier.parsed))
    keys = tuple(dict.fromkeys([*table.unique_keys, *seed_keys(seed.rows)]))
    columns = seed_columns(seed.rows, seed.types)
    return replace(table, columns=columns, complete=True, unique_keys=keys, row_count=max(len(seed.rows) - 1, 0))


def _load(definition: NodeDefinition, parsed: ParsedProject) -> _Seed:
    config = parsed.config(definition)
    types = {str(name).lower(): str(kind) for name, kind in config.get("column_types", {}).items()}
    rows = rows_of(definition.code, str(config.get("delimiter") or ","))
    if parsed.dialect not in _LOADING_THE_FILE:
        rows[1:] = (["" if value in _NULLS else value for value in row] for row in rows[1:])
    for column, at in _places(rows).items():
        filled = [row for row in rows[1:] if len(row) > at and row[at]]
        may_be_numeric = column not in types or _NUMBER_TYPE.fullmatch(types[column])
        if may_be_numeric and all(_NUMBER.fullmatch(row[at]) for row in filled):
            for row in filled:
                row[at] = row[at].rstrip("0").rstrip(".") if "." in row[at] else row[at]
    return _Seed(rows, types)


def _places(rows: list[list[str]]) -> dict[str, int]:
    return {name.strip().lower(): at for at, name in enumerate(rows[0] if rows else ())}


def _aligned(head: _Seed, base: _Seed) -> _Seed:
    """The head, with the base's order of rows and its types where those make no difference."""
    retyped = (name for name in {*head.types, *base.types} if head.types.get(name) != base.types.get(name))
    # Both are held against the head's values, which the base's type then stands for.
    as_before = head._replace(types=base.types)
    same = {name for name in retyped if head.has_inferred_type(name) and as_before.has_inferred_type(name)}
    types = {name: kind for name, kind in head.types.items() if name not in same}
    types |= {name: kind for name, kind in base.types.items() if name in same}
    return _Seed(in_order_of(head.rows, base.rows), types)
