"""Whether one project's source is a table that another project builds."""

import re
from typing import Literal

from downwind.project.dbt.inventory import NodeDefinition, SourceTable
from downwind.project.dbt.project import DbtProject
from downwind.support import dotted_names

Likeness = Literal["same", "perhaps"]


def built_tables(source: SourceTable, reader: DbtProject, owner: DbtProject) -> dict[str, Likeness]:
    """The owner's tables that the source is, or may be where the owner's schema in production is not known."""
    named = reader.resolver.relation(source)
    found: dict[str, Likeness] = {}
    for name in owner.called(named.identifier.lower()):
        definition = owner.resolver.find(name)
        if isinstance(definition, NodeDefinition) and (likeness := _likeness(source, reader, definition, owner)):
            found[name] = likeness
    return found


def same_source(source: SourceTable, reader: DbtProject, other: DbtProject) -> str | None:
    """The other project's name for the same table from outside."""
    wanted = dotted_names.parts(reader.resolver.relation(source).parts)
    alike = (each for each in other.sources_called(wanted[-1]) if other.resolver.is_enabled(each))
    return next(
        (each.name for each in alike if dotted_names.parts(other.resolver.relation(each).parts) == wanted), None
    )


def _likeness(source: SourceTable, reader: DbtProject, table: NodeDefinition, owner: DbtProject) -> Likeness | None:
    named, built, config = (
        reader.resolver.relation(source),
        owner.resolver.relation(table),
        owner.resolver.config(table),
    )
    if config.get("materialized") == "ephemeral" or named.identifier.lower() != built.identifier.lower():
        return None
    is_placed = owner.resolver.target.is_settled
    if "schema" not in named.guessed | built.guessed:
        has_databases = is_placed and reader.resolver.target.is_settled and not named.guessed | built.guessed
        if dotted_names.agree(named.parts, built.parts, depth=3 if has_databases else 2):
            return "same"
        if is_placed:
            return None
    if same_source(source, reader, owner):
        return None  # the owner reads it from outside too
    # By dbt's own rule a custom schema ends the name, and people name such a source after the project.
    schema, custom = str(named.schema).lower(), str(config.get("schema") or "").lower()
    names = " ".join(map(str, (source.group.get("name"), named.database, schema))).lower()
    is_named_so = re.search(rf"(?<![a-z0-9]){re.escape(owner.name.lower())}(?![a-z0-9])", names)
    return "same" if is_named_so or (custom and f"_{schema}".endswith(f"_{custom}")) else "perhaps"
