"""Configs and variables, as dbt inherits them."""

from collections.abc import Iterable, Mapping
from typing import Any

from downwind.project.readers.dbt.configuration.packages import Package
from downwind.repository.yamls import mapping, sequence

NodeConfig = dict[str, Any]
# dbt renders these when it runs the model, not when it reads the config.
STATEMENTS = ("pre_hook", "post_hook", "sql_header")
_APPENDED = ("tags", "pre_hook", "post_hook")
_UPDATED = ("meta", "column_types", "quoting", "contract")
_MAPPINGS = (*_UPDATED, "vars", "grants", "persist_docs", "partition_by", "docs", "freshness", "labels")


def merged(layers: Iterable[Mapping[str, Any]]) -> NodeConfig:
    """Later layers win."""
    config: NodeConfig = {}
    for layer in layers:
        for spelling, value in layer.items():
            key = str(spelling).lstrip("+ ").replace("-", "_")
            if key in _APPENDED:
                config[key] = [*config.get(key, []), *sequence(value)]
            elif key in _UPDATED:
                config[key] = config.get(key, {}) | mapping(value)
            else:
                config[key] = value
    return config


def inherited(owner: Package, section: str, address: Iterable[str]) -> NodeConfig:
    """What one dbt_project.yml sets for a table, whose address is its package, its folders and its name."""
    levels = [mapping(owner.settings.get(section))]
    for part in address:
        if not isinstance(levels[-1].get(part), dict):
            break
        levels.append(levels[-1][part])
    return merged({key: value for key, value in level.items() if _is_config(key, value)} for level in levels)


def _is_config(key: Any, value: Any) -> bool:
    return str(key).startswith("+") or key in _MAPPINGS or not isinstance(value, dict | None)


def variables(root: Package, package: Package, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a package's models see."""
    found: dict[str, Any] = {}
    for owner in (package, root):
        declared = mapping(owner.settings.get("vars"))
        scopes = {name: value for name, value in declared.items() if name == package.name and isinstance(value, dict)}
        found |= {name: value for name, value in declared.items() if name not in scopes} | scopes.get(package.name, {})
    return found | dict(overrides)
