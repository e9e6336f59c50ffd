"""What the SQL of a table's readers assumes of it, followed up through the columns that are only copied."""

from collections.abc import Iterator, Sequence

from downwind.checks.freshness.watched.tables import NamedValue, WatchedTable
from downwind.project.templates.unknown import WORD
from downwind.warehouse.history import Match


def add_named_values(tables: Sequence[WatchedTable]) -> None:
    """`tables` has each after those that feed it."""
    for table in reversed(tables):
        table.named = list(dict.fromkeys(each for child in table.children for each in _named_by(child, table)))


def _named_by(reader: WatchedTable, table: WatchedTable) -> Iterator[NamedValue]:
    assumed = reader.stated.assumed
    for origin, value, outputs in assumed.values:
        needed = frozenset(filter(reader.is_needed, outputs))
        is_variable = WORD.search(str(value))
        if reader.parent(origin.table) is table and (needed or not outputs) and not is_variable:
            yield NamedValue(origin.column, Match((value,), origin.respellings), reader, needed)
    for named in reader.named:
        if (copied := assumed.origin(named.column)) and reader.parent(copied.table) is table:
            match = named.match._replace(respellings=copied.respellings + named.match.respellings)
            yield named._replace(column=copied.column, match=match)


def is_looked_up(table: WatchedTable, key: tuple[str, ...]) -> bool:
    """Whether a join takes every row that has a value of this key, from the table or from a copy of it."""
    columns = set(map(str.lower, key))
    for reader in table.children:
        for join in reader.stated.assumed.joins:
            for side in [join.right] if join.is_outer else [join.left, join.right]:
                is_ours = side[0].table in join.whole and reader.parent(side[0].table) is table
                if is_ours and {part.column for part in side} == columns:
                    return True
    return any(is_looked_up(reader, key) for reader in table.children if _is_plain_copy(reader))


def _is_plain_copy(table: WatchedTable) -> bool:
    branches = table.branches
    return len(branches) == 1 and not (branches[0].loses or branches[0].adds or branches[0].conditions)
