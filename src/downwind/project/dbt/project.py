"""One revision of a dbt project, read from its source files."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from downwind.project.dbt import properties
from downwind.project.dbt.artifacts import catalog_columns
from downwind.project.dbt.context import is_on
from downwind.project.dbt.inventory import Definition, Inventory, Source
from downwind.project.dbt.macros import Macros
from downwind.project.dbt.mentions import ANY_TABLE, dotted, quoted
from downwind.project.dbt.models import Builder, Linker
from downwind.project.dbt.packages import Package, declared_versions, installed_packages
from downwind.project.dbt.readers import Usage
from downwind.project.dbt.resolver import Resolver
from downwind.project.dbt.target import Target
from downwind.project.dbt.yamls import mapping, sequence
from downwind.project.files import Folder, UnreadableError
from downwind.project.nodes import Exposure, Metric, Node, Relation, SourceColumns
from downwind.sql.revision import Column, Table

# These define no table, so a reference to nothing is a mistake even when they are not installed.
_MACRO_PACKAGES = re.compile(r"(?:dbt_)?(?:utils|codegen|date|expectations|audit_helper|external_tables|spark_utils)")
_REFERENCE = re.compile(r"""\s*(ref|source)\s*\(([^)]*)\)\s*""")


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What both revisions share. `disk` has what git does not: installed packages, a profile, dbt's artifacts."""

    disk: Folder
    target: Target
    dialect: str
    platform: str | None
    variables: Mapping[str, Any]
    source_columns: SourceColumns | None = None


class DbtProject:
    """`earlier` is the base, when this is the head: it tells what was deleted from what was never here."""

    def __init__(self, root: Package, surroundings: Surroundings, earlier: "DbtProject | None" = None) -> None:
        packages = [root, *installed_packages(root, surroundings.disk)]
        self.name, self.dialect, self.platform = root.name, surroundings.dialect, surroundings.platform
        self.inventory = Inventory(packages)
        self.macros = Macros(packages, surroundings.target.adapter)
        self.resolver = Resolver(self.inventory, self.macros, surroundings.target, self.dialect, surroundings.variables)
        self.usage = Usage(self.resolver)
        self._surroundings, self._earlier = surroundings, earlier
        self._tables: dict[str, Table | None] = {}
        self._resolved: dict[tuple[str, ...], str | None] = {}

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            found = self.resolver.find(name)
            if isinstance(found, Definition):
                linker = Linker(self.resolver, found, self._builder_of, self._may_be_uninstalled)
                self._tables[name] = Builder(linker, self._was_macro).table()
            else:
                self._tables[name] = self._source_table(found) if found else None
        return self._tables[name]

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        spelling = tuple(part.lower() for part in parts)
        if spelling in self.resolver.spellings or len(spelling) < 2:
            return self.resolver.spellings.get(spelling)
        if spelling not in self._resolved:
            matches = [
                table
                for table in self._tables_called(spelling[-1])
                if _is_named(self.resolver.relation(table), spelling)
            ]
            built = [table for table in matches if isinstance(table, Definition)]
            self._resolved[spelling] = built[0].name if len(built) == 1 else matches[0].name if matches else None
        return self._resolved[spelling]

    def readers(self, name: str) -> Collection[str]:
        found = self.resolver.find(name)
        spellings = {name, name.rpartition(".")[2], name.partition(".")[2], re.sub(r"_v[^_]+$", "", name)}
        symbols = [quoted(spelling) for spelling in spellings]
        if found:
            identifier = self.resolver.relation(found).identifier
            aliases = [source.properties.get("name") for source in self._sources_called(identifier.lower())]
            symbols += [dotted(identifier), quoted(identifier), *(quoted(str(alias)) for alias in aliases)]
        candidates = (
            self.usage.users(symbols) | self._computed_readers.get(name, set()) | self._computed_readers[ANY_TABLE]
        )
        return sorted(reader for reader in candidates - {name} if self.resolver.find(reader))

    @cached_property
    def _computed_readers(self) -> dict[str, set[str]]:
        """Only rendering tells what a model with a computed `ref` reads. If it fails, that could be anything."""
        readers: dict[str, set[str]] = {ANY_TABLE: set()}
        for table in filter(None, map(self.table, sorted(self.usage.users([ANY_TABLE])))):
            for name in [ANY_TABLE] if table.problem else table.reads | table.missing:
                readers.setdefault(name, set()).add(table.name)
        return readers

    def names(self) -> Collection[str]:
        return sorted(
            name for name in (*self.inventory.by_name, *(s.name for s in self._sources())) if self.resolver.find(name)
        )

    def node(self, name: str) -> Node | None:
        if not (found := self.resolver.find(name)):
            return None
        declared, relation, config = self._properties(found), self.resolver.relation(found), self.resolver.config(found)
        if isinstance(found, Source):
            unique_id = f"source.{found.package.name}.{name}"
            config = config | {"freshness": self._freshness_rules(found)}
            return properties.described(
                name, "source", found.path, unique_id, relation, declared | {"freshness": None}, config
            )
        version = f".v{found.version['v']}" if found.version else ""
        unique_id = f"{found.kind}.{found.package.name}.{found.called}{version}"
        node = properties.described(
            name, found.kind, found.package.files.shown(found.path), unique_id, relation, declared, config
        )
        groups = self.inventory.entries.get(("groups", str(config.get("group") or declared.get("group"))), [])
        owners = filter(None, (properties.owner_of(self.inventory.value(entry).get("owner")) for _, entry in groups))
        return replace(node, owners=node.owners or tuple(owners))

    def source_text(self, name: str) -> str | None:
        found = self.resolver.find(name)
        return (
            found.package.files.legible(found.path) if isinstance(found, Definition) and found.kind != "seed" else None
        )

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        return [
            properties.exposure_of(
                value, path, [n for text in sequence(value.get("depends_on")) for n in self._referred(text)]
            )
            for path, value in self._section("exposures")
        ]

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return [
            Metric(str(value["name"]), str(value.get("description") or "").strip(), path)
            for path, value in self._section("metrics")
        ]

    def _section(self, section: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for package, entry in self.inventory.section(section):
            value = self.resolver.evaluate(self.inventory.value(entry), package)
            if value and is_on(mapping(value.get("config")).get("enabled"), default=True):
                yield entry.path, value

    def _referred(self, text: Any) -> list[str]:
        """The table in `ref('orders')` or `source('raw', 'orders')`, whether or not it exists."""
        if not (call := _REFERENCE.fullmatch(str(text))):
            return []
        arguments = re.findall(r"""(?:(\w+)\s*=\s*)?['"]?([^'",\s]+)""", call[2])
        names, version = [value for key, value in arguments if not key], next((v for key, v in arguments if key), None)
        if call[1] == "source" or not names:
            return [".".join(names)]
        found = self.resolver.called(names[-1], names[0] if len(names) > 1 else None, version)
        return [found.name if found else names[-1]]

    def _properties(self, table: Definition | Source) -> dict[str, Any]:
        with suppress(UnreadableError):  # its Table carries the problem
            return mapping(self.resolver.evaluate(table.properties, table.package))
        return {}

    def _freshness_rules(self, source: Source) -> dict[str, Any]:
        """Each level adds to the one above it, and `freshness: null` clears it."""
        rules: dict[str, Any] = {}
        levels = [
            level for holder in (source.group, source.properties) for level in (holder, mapping(holder.get("config")))
        ]
        for level in (self.resolver.inherited(source)[0], *levels):
            if "freshness" in level:
                rules = rules | mapping(level["freshness"]) if level["freshness"] else {}
        return mapping(self.resolver.evaluate(rules, source.package))

    def _source_table(self, source: Source) -> Table:
        declared, relation = self._properties(source), self.resolver.relation(source)
        known = self._catalog_json.get(f"source.{source.package.name}.{source.name}")
        if not known and self._surroundings.source_columns:
            known = self._surroundings.source_columns(relation.certain_parts)
        return properties.source_table(source.name, relation, declared, known, properties.unique_keys(declared))

    @cached_property
    def _catalog_json(self) -> dict[str, Sequence[Column]]:
        return catalog_columns(Path(self._surroundings.disk.path, "target"))

    def _sources(self) -> Iterator[Source]:
        for group in dict.fromkeys(e.name for _, e in self.inventory.section("sources")):
            yield from self.inventory.sources(group).values()

    def _sources_called(self, identifier: str) -> list[Source]:
        return self._sources_by_identifier.get(identifier, [])

    @cached_property
    def _sources_by_identifier(self) -> dict[str, list[Source]]:
        index: dict[str, list[Source]] = {}
        for source in self._sources():
            written = source.properties.get("identifier") or source.properties.get("name")
            index.setdefault(str(self.resolver.evaluate(written, source.package)).lower(), []).append(source)
        return index

    def _tables_called(self, identifier: str) -> list[Definition | Source]:
        names = [*self._definitions_called(identifier), *(source.name for source in self._sources_called(identifier))]
        return list(filter(None, map(self.resolver.find, names)))

    def _definitions_called(self, identifier: str) -> list[str]:
        """Those whose own name or alias it may be."""
        return self._definitions_by_identifier.get(identifier, [])

    @cached_property
    def _definitions_by_identifier(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        has_aliases = "alias" in repr([package.settings for package in self.inventory.packages])
        for definition in self.inventory:
            texts = [definition.template, definition.entry.text if definition.entry else ""]
            texts += [repr(self.resolver.inherited(definition))] if has_aliases else []
            aliases = [alias for text in texts if "alias" in text for alias in re.findall(r"alias\W+(\w+)", text)]
            for identifier in {definition.name.lower(), *map(str.lower, aliases)}:
                index.setdefault(identifier, []).append(definition.name)
        return index

    def _builder_of(self, source: Source) -> Definition | None:
        """A seed is often declared again as a source."""
        relation = self.resolver.relation(source)
        spelling = tuple(part.lower() for part in relation.parts)
        for found in map(self.resolver.find, self._definitions_called(spelling[-1])):
            if isinstance(found, Definition) and _is_named(self.resolver.relation(found), spelling):
                return found
        return None

    def _may_be_uninstalled(self, name: str) -> bool:
        earlier = self._earlier and (name in self._earlier.inventory.by_call or self._earlier.inventory.source(name))
        return self.lacks_packages and not earlier and name not in self.inventory.by_call

    @cached_property
    def lacks_packages(self) -> bool:
        installed = {package.name for package in self.inventory.packages}
        absent = (
            name
            for name in declared_versions(self.resolver.root.files)
            if not {name, name.removeprefix("dbt_")} & installed
        )
        return not all(map(_MACRO_PACKAGES.fullmatch, absent))

    def _was_macro(self, name: str) -> bool:
        return bool(self._earlier and self._earlier.macros.named(name, self._earlier.name))


def _is_named(relation: Relation, spelling: tuple[str, ...]) -> bool:
    """Whether a dotted name with a schema is this relation. A database that is only a guess fits any."""
    own = tuple(part.lower() for part in relation.parts)
    compared = 2 if "database" in relation.guessed else min(len(own), len(spelling))
    return own[-compared:] == spelling[-compared:]
