"""What `ref`, `source` and `this` give a template."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlglot import exp

from downwind.project.nodes import RelationName
from downwind.project.templates.unknown import TableName, Unknown
from downwind.sql.parse.dialects import language
from downwind.support.regexes import regex

_PLAIN = regex(r"[A-Za-z_]\w*", re.ASCII)


def quote(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


def written(relation: RelationName, dialect: str) -> str:
    """Quoted only where it must be, so that the model's SQL can call the table by its name in any letter case."""
    return ".".join(_written_part(part, dialect) for part in relation.parts)


@lru_cache(maxsize=2**14)
def _written_part(part: str, dialect: str) -> str:
    rules = language(dialect).dialect
    if not _PLAIN.fullmatch(part):
        return quote(part, dialect)
    is_keyword = part.upper() in rules.tokenizer_class.KEYWORDS
    return quote(rules.normalize_identifier(exp.to_identifier(part)).name, dialect) if is_keyword else part


@Mapping.register
class RelationValue(TableName):
    """`spell` writes the relation as SQL, and remembers which table that spelling means."""

    is_table, is_view, is_cte, type = True, False, False, "table"

    def __init__(self, table: str, relation: RelationName, spell: Callable[[str, RelationName], str]) -> None:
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

    def get(self, key: str, default: Any = None) -> Any:
        """dbt's relations are mappings, and this is how dbt_utils checks that it was given one."""
        return {"type": "Relation"} if key == "metadata" else default

    def render(self) -> str:
        return str(self)

    def include(self, database: bool = True, schema: bool = True, identifier: bool = True) -> Any:
        """Leaving out the database names the same table. The schema stays, or the name could be a CTE's."""
        if not identifier:
            return ".".join(filter(None, (self.database if database else None, self.schema if schema else None)))
        return self if database else RelationValue(self._table, replace(self._relation, database=None), self._spell)

    def quote(self, **_: Any) -> "RelationValue":
        return self
