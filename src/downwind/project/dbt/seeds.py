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


def same_rows(before: str, after: str) -> bool:
    """A table has no order, so sorting a seed changes nothing."""
    try:
        old, new = rows_of(before), rows_of(after)
    except UnreadableError:
        return False
    return old[:1] == new[:1] and sorted(old) == sorted(new)
