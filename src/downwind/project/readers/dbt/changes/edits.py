"""Which tables a change to a dbt project may alter. Nothing is rendered but the configs of those in doubt."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from downwind.project.readers.dbt.configuration.entries import YamlEntry
from downwind.project.readers.dbt.jinja.macros import Macro
from downwind.project.readers.dbt.jinja.mentions import ANY_VARIABLE, mentions, quoted
from downwind.project.readers.dbt.project import DbtProject
from downwind.project.readers.dbt.tables.inventory import NodeDefinition
from downwind.project.readers.dbt.tables.parsing import NAMING_MACROS
from downwind.project.seeds import same_rows
from downwind.repository.files import UnreadableError

_USED_BY_ALL = {"ref", "source"}


def edited_tables(base: DbtProject, head: DbtProject) -> frozenset[str]:
    symbols = set(_changed_symbols(base, head))
    names = {*_changed_definitions(base, head), *_changed_sources(base, head, symbols)}
    may_move: set[str] = set()
    for project in (base, head) if symbols else ():
        overrides = (macro.source for macro in project.macros if macro.name in _USED_BY_ALL)
        reached = project.usage.spread(symbols)
        is_global = reached & _USED_BY_ALL or any(reached & mentions(source) for source in overrides)
        names |= project.inventory.by_name.keys() if is_global else project.usage.users(symbols)
        if not reached.isdisjoint(NAMING_MACROS.values()):
            may_move |= project.inventory.by_name.keys()
    for name in sorted(names | may_move):
        if _identity(base, name) != _identity(head, name):
            names.update([name], base.readers(name), head.readers(name))
    tables = frozenset(name for name in names if base.resolver.find(name) or head.resolver.find(name))
    return tables | head.semantic_layer.edited_since(base.semantic_layer, tables)


def _identity(project: DbtProject, name: str) -> Any:
    """What the SQL of a table's readers depends on."""
    found = project.resolver.find(name)
    if not found:
        return None
    is_latest = not isinstance(found, NodeDefinition) or found.is_latest
    return project.resolver.parsed.relation(found), is_latest, project.resolver.parsed.config(found).get("event_time")


def _changed_symbols(base: DbtProject, head: DbtProject) -> Iterator[str]:
    macros: set[Macro] = set(base.macros) ^ set(head.macros)
    if base.resolver.root.settings.get("dispatch") != head.resolver.root.settings.get("dispatch"):
        macros.update(macro for macro in head.macros if "__" in macro.name)
    for macro in macros:
        yield from head.macros.leading_to(macro)
    for _, name in differing_keys(_variables(base), _variables(head)):
        yield from (quoted(name), ANY_VARIABLE)
    yield from map(quoted, differing_keys(base.inventory.docs, head.inventory.docs))


def _variables(project: DbtProject) -> dict[tuple[str, str], str]:
    packages = enumerate(project.inventory.packages)
    scopes = {package.name if at else "": project.resolver.parsed.variables(package) for at, package in packages}
    return {(scope, name): repr(value) for scope, variables in scopes.items() for name, value in variables.items()}


def differing_keys(before: dict[Any, Any], after: dict[Any, Any]) -> set[Any]:
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


def _changed_definitions(base: DbtProject, head: DbtProject) -> Iterator[str]:
    same_settings = [p.settings for p in base.inventory.packages] == [p.settings for p in head.inventory.packages]
    for name in base.inventory.by_name.keys() | head.inventory.by_name.keys():
        before, after = base.inventory.by_name.get(name, []), head.inventory.by_name.get(name, [])
        if len(before) != len(after):
            yield name
        for old, new in zip(before, after, strict=False):
            same_config = same_settings or base.resolver.parsed.inherited(old) == head.resolver.parsed.inherited(new)
            same_files = old.path == new.path and _same_code(old, new) and _same_entry(old.entry, new.entry)
            if not (same_config and same_files):
                yield name


def _same_code(old: NodeDefinition, new: NodeDefinition) -> bool:
    if old.inline_code is not None:
        return old.inline_code == new.inline_code
    if old.package.files.same(old.path, new.package.files, new.path):
        return True
    with suppress(UnreadableError):
        return old.kind == new.kind == "seed" and same_rows(old.code, new.code)
    return False


def _same_entry(old: YamlEntry | None, new: YamlEntry | None) -> bool:
    if old is None or new is None:
        return old is new
    with suppress(UnreadableError):
        return old.text == new.text or old.value == new.value
    return False


def _changed_sources(base: DbtProject, head: DbtProject, symbols: set[str]) -> Iterator[str]:
    same_settings = base.resolver.root.settings.get("sources") == head.resolver.root.settings.get("sources")
    reached = head.usage.spread(symbols) if symbols else set()
    in_doubt = not same_settings or reached & mentions(repr(head.resolver.root.settings.get("sources")))
    for key in {key for project in (base, head) for key in project.inventory.entries if key[0] == "sources"}:
        before, after = ([entry.text for _, entry in p.inventory.entries.get(key, [])] for p in (base, head))
        may_render_otherwise = in_doubt or (reached and any(reached & mentions(text) for text in after))
        if may_render_otherwise or before != after:
            old, new = base.inventory.sources(key[1]), head.inventory.sources(key[1])
            for name in old.keys() | new.keys():
                was, now = old.get(name), new.get(name)
                if not (was and now and was.properties == now.properties):
                    yield name
                    continue
                may_differ = may_render_otherwise or (was.group, was.path) != (now.group, now.path)
                if may_differ and _source_state(base, name) != _source_state(head, name):
                    yield name


def _source_state(project: DbtProject, name: str) -> object:
    """Nodes that differ only in their quoting are equal, and their tables may not be."""
    node = project.node(name)
    return node, node and node.quoting, _identity(project, name)
