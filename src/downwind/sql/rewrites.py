"""Compares two queries that belong to no project, such as those in a training script."""

from collections.abc import Collection
from dataclasses import dataclass

from downwind.sql.analysis import analyse
from downwind.sql.results import Analysis
from downwind.sql.revision import Query, Table


def compare_queries(name: str, before: str, after: str, dialect: str) -> Analysis:
    """The edits are reported as those of a table called `name`."""
    return analyse(_OneQuery(name, before, dialect), _OneQuery(name, after, dialect), [name])


@dataclass(frozen=True)
class _OneQuery:
    name: str
    sql: str
    dialect: str

    def table(self, name: str) -> Table | None:
        return Table(name, (Query(self.sql),)) if name == self.name else None

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return None

    def readers(self, name: str) -> Collection[str]:
        return ()
