"""What `ref`, `source` and `this` give a template."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp
from sqlglot.dialects import Dialect

from downwind.project.nodes import Relation
from downwind.project.templates.unknown import TableName, Unknown

_PLAIN = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def quote(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


def written(relation: Relation, dialect: str) -> str:
    """Quoted only where it must be, so that the model's SQL can call the table by its name in any letter case."""
    keywords = Dialect.get_or_raise(dialect).tokenizer_class.KEYWORDS
    is_plain = [bool(_PLAIN.fullmatch(part)) and part.upper() not in keywords for part in relation.parts]
    return ".".join(
        part if plain else quote(part, dialect) for part, plain in zip(relation.parts, is_plain, strict=True)
    )


class RelationValue(TableName):
    """`spell` writes the relation as SQL, and remembers which table that spelling means."""

    is_table, is_view, is_cte, type = True, False, False, "table"

    def __init__(self, table: str, relation: Relation, spell: Callable[[str, Relation], str]) -> None:
        self._table, self._relation, self._spell = table, relation, spell
        self.database = self.project = relation.database
        self.schema = self.dataset = relation.schema
        self.identifier = self.name = self.table = relation.identifier

    def __str__(self) -> str:
        return self._spell(self._table, self._relation)

    def __repr__(self) -> str:
        return f"<{self._table}>"

    def __getitem__(self, key: str) -> Unknown:
        return Unknown(f"relation.{key}", (self,))

    def __iter__(self) -> Any:
        raise TypeError("a relation is not a list")

    def render(self) -> str:
        return str(self)

    def include(self, database: bool = True, schema: bool = True, identifier: bool = True) -> Any:
        """Leaving out the database names the same table. The schema stays, or the name could be a CTE's."""
        if not identifier:
            return ".".join(filter(None, (self.database if database else None, self.schema if schema else None)))
        return self if database else RelationValue(self._table, replace(self._relation, database=None), self._spell)

    def quote(self, **_: Any) -> "RelationValue":
        return self
