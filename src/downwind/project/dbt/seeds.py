"""A seed's columns, each with a digest of its values."""

import csv
import io
from collections.abc import Mapping
from typing import Any

from downwind.project.files import UnreadableError
from downwind.project.templates.unknown import digest
from downwind.sql.revision import Column


def rows_of(text: str, delimiter: str = ",") -> list[list[str]]:
    """The header first."""
    if text.startswith("version https://git-lfs"):
        raise UnreadableError("The seed is kept in Git LFS.", "Compare two checked-out folders with --base.")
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
