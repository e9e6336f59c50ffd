"""A source's table as a Node. Its settings may stand on the source, on the table or in dbt_project.yml."""

from typing import Any

from downwind.project.nodes import Node
from downwind.project.readers.dbt.configuration import properties
from downwind.project.readers.dbt.tables.inventory import SourceTable
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.repository.yamls import mapping


def source_node(source: SourceTable, parsed: ParsedProject) -> Node:
    unique_id = f"source.{source.package.name}.{source.name}"
    declared = parsed.properties(source) | {"freshness": _freshness_rules(source, parsed)}
    config = parsed.config(source) | {"freshness": None}
    relation = parsed.relation(source)
    config |= _loaded_at_query(source) | {"quoting": _quoting(source, parsed)}
    return properties.described(source.name, "source", source.path, unique_id, relation, declared, config)


def _quoting(source: SourceTable, parsed: ParsedProject) -> dict[str, Any]:
    """The project's setting does not hold for a source. A name may also have its quotes written into it."""
    group, table = source.group, source.properties
    names = {
        "database": group.get("database"),
        "schema": group.get("schema"),
        "identifier": table.get("identifier"),
    }
    written = {part: True for part, name in names.items() if str(name).startswith('"')}
    stated = mapping(group.get("quoting")) | mapping(table.get("quoting"))
    return mapping(parsed.evaluate(stated, source.package)) | written


def _loaded_at_query(source: SourceTable) -> dict[str, Any]:
    """As written, since `{{ this }}` is known only where it is run. The nearest level wins, query or field."""
    for holder in (source.properties, source.group):
        level = {**holder, **mapping(holder.get("config"))}
        if level.get("loaded_at_query") or level.get("loaded_at_field"):
            return {"loaded_at_query": level.get("loaded_at_query")}
    return {}


def _freshness_rules(source: SourceTable, parsed: ParsedProject) -> dict[str, Any]:
    """Each level adds to the one above it, and `freshness: null` clears it."""
    rules: dict[str, Any] = {}
    levels = [
        level for holder in (source.group, source.properties) for level in (holder, mapping(holder.get("config")))
    ]
    inherited, overruling = parsed.inherited(source)
    for level in (inherited, *levels, overruling):
        if "freshness" in level:
            rules = rules | mapping(level["freshness"]) if level["freshness"] else {}
    return mapping(parsed.evaluate(properties.with_environment(rules), source.package))
