"""The columns that pick out one row of a model, as its tests declare them or its SQL proves them."""

import re
from collections.abc import Collection, Sequence

from downwind.project.nodes import Project
from downwind.sql.bind.tables import BoundTables


class KeyFinder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tables = BoundTables(project.table, project.resolve)

    def key(self, model: str, columns: Sequence[str], affected: Collection[str]) -> list[str]:
        """The fewest of `columns`, which are in lower case, and if possible none that is affected. Empty if none."""
        table = self._project.table(model)
        merged_on = re.findall(r"\w+", table.settings.get("unique_key", "").lower()) if table else []
        if merged_on and set(merged_on) <= set(columns):
            return merged_on
        key = list(columns)
        if not self._tables.is_unique(model, frozenset(key)):
            return []
        for column in sorted(columns, key=lambda column: (column not in affected, -columns.index(column))):
            if len(key) > 1 and self._tables.is_unique(model, frozenset(key) - {column}):
                key.remove(column)
        return key
