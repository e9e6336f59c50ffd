"""Whether a table that one project reads is one that another builds."""

import re
from collections.abc import Iterator
from typing import Literal

from downwind.project.nodes import Node, Project
from downwind.support import dotted_names

Likeness = Literal["same", "perhaps"]

# Where a warehouse puts a table whose name has no schema.
_DEFAULT_SCHEMAS = ("dbo", "default", "main", "public")
_MINDING_CASE = ("bigquery", "postgres")  # in the name of a source, which dbt quotes


def built_tables(source: Node, reader: Project, owner: Project) -> dict[str, Likeness]:
    """The owner's tables that the source is, or may be where the owner's schema in production is not known."""
    found: dict[str, Likeness] = {}
    for table in _built(source.relation.identifier, owner):
        if likeness := _likeness(source, reader, table, owner):
            found[table.name] = likeness
    return found


def same_source(source: Node, other: Project) -> str | None:
    """The other project's name for the same table from outside."""
    spelled = tuple if other.dialect in _MINDING_CASE else dotted_names.parts
    alike = filter(None, map(other.source, other.called(source.relation.identifier.lower())))
    return next((each.name for each in alike if spelled(each.relation.parts) == spelled(source.relation.parts)), None)


def likely_table(parts: tuple[str, ...], owner: Project) -> str | None:
    """The owner's one table that a name in SQL can mean, where either of them leaves the schema open."""
    schema = parts[-2].lower() if parts[1:] else None

    def may_be(table: Node) -> bool:
        if schema is None or table.relation.schema is None:
            return schema is None or (schema in _DEFAULT_SCHEMAS and not table.is_named_by_file)
        is_placed = owner.is_settled and "schema" not in table.relation.guessed
        return not is_placed and (not table.custom_schema or _has_custom_schema(schema, table))

    fitting = [table.name for table in _built(parts[-1], owner) if may_be(table)]
    return fitting[0] if len(fitting) == 1 else None


def _built(identifier: str, owner: Project) -> Iterator[Node]:
    for table in filter(None, map(owner.node, owner.called(identifier.lower()))):
        if table.built_as and table.relation.identifier.lower() == identifier.lower():
            yield table


def _likeness(source: Node, reader: Project, table: Node, owner: Project) -> Likeness | None:
    named, built, schema = source.relation, table.relation, str(source.relation.schema).lower()
    if built.schema is None:
        is_default = schema in _DEFAULT_SCHEMAS and not table.is_named_by_file
        return "same" if is_default or _has_custom_schema(schema, table) else "perhaps"
    if "schema" not in named.guessed | built.guessed:
        has_databases = owner.is_settled and reader.is_settled and not named.guessed | built.guessed
        if dotted_names.agree(named.parts, built.parts, depth=3 if has_databases else 2):
            return "same"
        if owner.is_settled:
            return None
    if same_source(source, owner):
        return None  # the owner reads it from outside too
    # People name such a source after the project that builds it.
    names = f"{source.name.partition('.')[0]} {named.database} {schema}".lower()
    is_named_so = re.search(rf"(?<![a-z0-9]){re.escape(owner.name.lower())}(?![a-z0-9])", names)
    return "same" if is_named_so or _has_custom_schema(schema, table) else "perhaps"


def _has_custom_schema(schema: str, table: Node) -> bool:
    return bool(table.custom_schema) and f"_{schema}".endswith(f"_{table.custom_schema.lower()}")
