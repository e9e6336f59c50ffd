"""A seed's columns, each with a digest of its values."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from downwind.project.templates.unknown import digest
from downwind.repository.files import UnreadableError
from downwind.sql.revision import Column


def rows_of(text: str, delimiter: str = ",") -> list[list[str]]:
    """The header first."""
    if text.startswith("version https://git-lfs"):
        raise UnreadableError("The seed is kept in Git LFS.", "Compare two checked-out folders with --base.")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a cell may hold a polygon or a document
    try:
        return [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]
    except (csv.Error, TypeError) as error:
        raise UnreadableError(f"The seed is not valid CSV: {error}.", "Correct the file.") from None


def seed_columns(rows: list[list[str]], types: Mapping[str, Any]) -> tuple[Column, ...]:
    header, *records = rows or [[]]
    declared = {str(name).lower(): str(type_) for name, type_ in types.items()}
    return tuple(
        Column(name.strip(), declared.get(name.strip().lower()), digest(repr([row[at : at + 1] for row in records])))
        for at, name in enumerate(header)
    )


def seed_keys(rows: list[list[str]]) -> list[frozenset[str]]:
    """The columns in which no two values are alike, however the warehouse types and compares them."""
    header, *records = rows or [[]]
    columns = {name: [_as_compared(row[at]) for row in records if at < len(row)] for at, name in enumerate(header)}
    return [frozenset([name.strip()]) for name, values in columns.items() if len(set(values) - {""}) == len(records)]


def _as_compared(value: str) -> str:
    try:
        return repr(float(value) + 0.0)
    except ValueError:
        return "" if value.strip().lower() == "null" else value.strip().casefold()


def same_rows(before: str, after: str) -> bool:
    """A table has no order, so sorting a seed changes nothing."""
    try:
        old, new = rows_of(before), rows_of(after)
    except UnreadableError:
        return False
    return old[:1] == new[:1] and sorted(old) == sorted(new)


def in_order_of(rows: list[list[str]], other: list[list[str]]) -> list[list[str]]:
    """The rows in the other revision's order, if they are the same rows in the columns that both have."""
    if len(rows) != len(other) or not rows:
        return rows
    shared = sorted(set(rows[0]) & set(other[0]))

    def keyed(table: list[list[str]]) -> list[list[list[str]]]:
        places = [table[0].index(name) for name in shared]
        return [[row[at : at + 1] for at in places] for row in table[1:]]

    ours, theirs = keyed(rows), keyed(other)
    if ours == theirs or sorted(ours) != sorted(theirs):
        return rows
    own_order, other_order = (sorted(range(len(keys)), key=keys.__getitem__) for keys in (ours, theirs))
    return [rows[0], *(rows[1 + at] for _, at in sorted(zip(other_order, own_order, strict=True)))]
