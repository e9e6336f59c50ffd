"""What a table's YAML and config say about it. A manifest holds the same keys, so this reads both."""

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from downwind.project.nodes import Exposure, Freshness, Node, NodeKind, RelationName
from downwind.project.readers.dbt.configuration.configs import NodeConfig
from downwind.project.readers.dbt.configuration.context import is_on
from downwind.project.templates.unknown import digest
from downwind.repository.yamls import mapping, mappings, sequence
from downwind.sql.revision import Column, Table
from downwind.sql.text import text_digest
from downwind.support.regexes import regex

Properties = Mapping[str, Any]
_CONFIG_GET = regex(r"""\bdbt\.config\.(?:(meta)_)?get\(\s*["'](\w+)["']""")
_ENV_VAR = regex(r"""\benv_var\(\s*['"](?!DBT_ENV_SECRET)(\w+)['"][^()]*\)""")
_USUAL_CASE = {"bigquery": str.lower, "postgres": str.lower, "snowflake": str.upper}
_PERIODS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}


def columns_of(properties: Properties) -> list[dict[str, Any]]:
    listed = properties.get("columns")
    return [
        column for column in mappings([*listed.values()] if isinstance(listed, dict) else listed) if "name" in column
    ]


def declared_columns(properties: Properties) -> tuple[Column, ...]:
    return tuple(Column(str(c["name"]), _text(c.get("data_type"))) for c in columns_of(properties))


def source_table(
    node: Node, properties: Properties, known: Sequence[Column] | None, merged: Properties, dialect: str
) -> Table:
    """YAML may list only some of a source's columns, and a catalog may be older than the YAML.

    dbt tests a key, but never a source's type, so types come from the properties that are already `merged`.
    """
    seen = {column.name.lower() for column in known or ()}
    types = {column.name.lower(): column.type for column in declared_columns(merged)}
    names = (column.name for column in declared_columns(properties))
    added = [Column(name, types.get(name.lower())) for name in names if name.lower() not in seen]
    location = node.meta.get("external_location") or mapping(properties.get("external")).get("location")
    return Table(
        node.name,
        columns=(*(known or ()), *added),
        complete=bool(known) and not added,
        may_have_more=True,
        unique_keys=unique_keys(properties),
        is_source=True,
        settings={"relation": str(location or _full_name(node, dialect))},
    )


def _full_name(source: Node, dialect: str) -> str:
    """In lower case, but for a part whose case makes it another name in the warehouse."""

    def spelled(part: str, name: str) -> str:
        # dbt quotes a name by default, except on Snowflake. BigQuery minds its case either way.
        is_quoted = mapping(source.quoting).get(part, dialect == "postgres") or dialect == "bigquery"
        is_exact = is_quoted and name != _USUAL_CASE.get(dialect, str)(name)
        return f'"{name}"' if is_exact else name.lower()

    names = {part: getattr(source.relation, part) for part in ("database", "schema", "identifier")}
    return ".".join(spelled(part, name) for part, name in names.items() if name)


def has_contract(config: NodeConfig) -> bool:
    return is_on(mapping(config.get("contract")).get("enforced"))


def unique_keys(properties: Properties) -> tuple[frozenset[str], ...]:
    keys = set(_keys(properties, None))
    for column in columns_of(properties):
        keys.update(_keys(column, str(column["name"])))
    return tuple(sorted(keys, key=sorted))


def tests_of(holder: Properties) -> Iterator[tuple[str, dict[str, Any]]]:
    """The generic tests of a table or a column, each with what is written under it."""
    for test in [*sequence(holder.get("tests")), *sequence(holder.get("data_tests"))]:
        spelled = mapping(test) or {str(test): {}}
        name, arguments = (spelled["test_name"], spelled) if "test_name" in spelled else next(iter(spelled.items()))
        yield str(name), mapping(arguments)


def _keys(holder: Properties, column: str | None) -> Iterator[frozenset[str]]:
    for name, arguments in tests_of(holder):
        if key := tested_key(name, {"column_name": column} | arguments):
            yield key
    for constraint in mappings(holder.get("constraints")):
        names = sequence(column or constraint.get("columns"))
        if names and constraint.get("type") in ("primary_key", "unique"):
            yield frozenset(map(str, names))


def tested_key(test: str, arguments: Properties) -> frozenset[str] | None:
    """The columns that a test shows to be unique. One that may fail, or looks at some rows only, shows nothing."""
    given = {**arguments, **mapping(arguments.get("arguments")), **mapping(arguments.get("config"))}
    is_lax = given.get("where") or given.get("error_if", "!= 0") != "!= 0" or not is_on(given.get("enabled"), True)
    if is_lax or str(given.get("severity", "error")).lower() != "error":
        return None
    key = {"unique": "column_name", "unique_combination_of_columns": "combination_of_columns"}.get(test.split(".")[-1])
    names = [str(name) for name in sequence(given.get(key or ""))]
    return frozenset(names) if names and all(re.fullmatch(r"\w+", name) for name in names) else None


def config_asked_for(python: str, config: NodeConfig) -> dict[str, str]:
    """What a Python model reads of its config, which is how a variable gets to it. A value may be a secret."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        python = ast.unparse(ast.parse(python))  # without its comments
    holders = {"": config, "meta": mapping(config.get("meta"))}
    asked = sorted(_CONFIG_GET.findall(python))
    return {f"{holder or 'config'} {key}": text_digest(repr(holders[holder].get(key))) for holder, key in asked}


def python_digest(code: str) -> str:
    """The same for code that differs only in comments, docstrings and layout."""
    try:
        tree = ast.parse(code)
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value = ast.Constant(None)
        return digest(ast.dump(tree).replace("Expr(value=Constant(value=None)), ", ""))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return digest(code)


def described(
    name: str,
    kind: NodeKind,
    path: str,
    unique_id: str,
    relation: RelationName,
    properties: Properties,
    config: NodeConfig,
) -> Node:
    meta = mapping(properties.get("meta")) | mapping(config.get("meta"))
    default = {"model": "view", "source": None}.get(kind, kind)
    columns = columns_of(properties)
    stated = {**properties, **{key: value for key, value in config.items() if value}}
    return Node(
        name,
        kind,
        path,
        relation,
        unique_id,
        materialized=_text(config.get("materialized")) or default,
        description=_text(properties.get("description")) or "",
        column_descriptions={str(c["name"]): text for c in columns if (text := _text(c.get("description")))},
        owners=owners_in(meta),
        tags=tags_in(properties, config),
        meta=meta,
        custom_schema=str(config.get("schema") or ""),
        event_time=_text(config.get("event_time")),
        quoting={part: is_on(on) for part, on in mapping(config.get("quoting")).items() if on is not None},
        freshness=_freshness(stated, _files(name, relation, meta)) if kind == "source" else Freshness(),
        access=_text(properties.get("access") or config.get("access") or "protected") if kind == "model" else None,
        group=_text(config.get("group") or properties.get("group")),
        has_contract=has_contract(config),
        on_schema_change=str(config.get("on_schema_change") or "ignore"),
    )


def _freshness(values: Properties, location: str | None) -> Freshness:
    rules = mapping(values.get("freshness"))
    limits = {key: mapping(rules.get(key)) for key in ("warn_after", "error_after")}
    unread = [key for key, limit in limits.items() if limit.get("count") is not None and _age(limit) is None]
    return Freshness(
        loaded_at_field=_text(values.get("loaded_at_field")),
        filter=_text(rules.get("filter")),
        warn_after=_age(limits["warn_after"]),
        error_after=_age(limits["error_after"]),
        loaded_at_query=_text(values.get("loaded_at_query")),
        unread=" and ".join(unread) or None,
        location=location,
    )


def _files(name: str, relation: RelationName, meta: Properties) -> str | None:
    """dbt-duckdb fills in these names, in either of Python's template styles."""
    location = _text(meta.get("external_location"))
    names = {"name": name.partition(".")[2], "identifier": relation.identifier, "schema": relation.schema}
    for key, value in names.items():
        location = location and re.sub(rf"\$?\{{{key}\}}|\${key}\b", str(value).replace("\\", "/"), location)
    return location


def with_environment(rules: Properties) -> Properties:
    """Freshness rules with the environment's values. Only a number or a period is taken, so no secret can be.

    A variable that is set to anything else is unknown: its default is not what dbt would use.
    """

    def value(call: re.Match[str]) -> str:
        stated = os.environ.get(call[1], "").strip()
        if stated in _PERIODS or re.fullmatch(r"\d{1,5}", stated):
            return repr(stated)
        return f"env_var({call[1]!r})" if stated and repr(stated) not in call[0].replace('"', "'") else call[0]

    def filled(rule: Any) -> Any:
        if isinstance(rule, dict):
            return {key: filled(part) for key, part in rule.items()}
        return _ENV_VAR.sub(value, rule) if isinstance(rule, str) else rule

    return {key: filled(rule) for key, rule in rules.items()}


def _age(limit: Properties) -> timedelta | None:
    try:
        return float(limit["count"]) * _PERIODS[limit["period"]]
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def tags_in(*holders: Properties) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(tag) for holder in holders for tag in sequence(holder.get("tags"))))


def owners_in(meta: Properties) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(owner_of, sequence(meta.get("owner") or meta.get("owners"))))))


def owner_of(owner: Any) -> str | None:
    if isinstance(owner, dict):
        return _text(next(iter(sequence(owner.get("email"))), None)) or _text(owner.get("name"))
    return _text(owner)


def exposure_of(properties: Properties, path: str, depends_on: list[str]) -> Exposure:
    return Exposure(
        str(properties.get("name")),
        _text(properties.get("type")) or "application",
        path,
        tuple(sorted(set(depends_on))),
        label=_text(properties.get("label")),
        maturity=_text(properties.get("maturity")),
        url=_text(properties.get("url")),
        owner=owner_of(properties.get("owner")),
        description=_text(properties.get("description")) or "",
        tags=tags_in(properties, mapping(properties.get("config"))),
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None
