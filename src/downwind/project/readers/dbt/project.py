"""One revision of a dbt project, read from its source files."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, get_args

from msgspec import Struct

from downwind.config.settings import ReviewSettings
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import (
    IN_SIBLING,
    DataTest,
    Exposure,
    FileRole,
    Metric,
    Node,
    Project,
    SourceColumns,
    submodule_gap,
)
from downwind.project.readers.dbt.artifacts import catalog_columns
from downwind.project.readers.dbt.configuration import properties
from downwind.project.readers.dbt.configuration.context import is_on
from downwind.project.readers.dbt.configuration.packages import (
    declared_projects,
    declared_versions,
    local_packages,
    project_names,
)
from downwind.project.readers.dbt.configuration.profile import Target
from downwind.project.readers.dbt.jinja.mentions import ANY_TABLE, dotted, quoted
from downwind.project.readers.dbt.semantic.opening import layer_of_files
from downwind.project.readers.dbt.tables.data_tests import DataTests
from downwind.project.readers.dbt.tables.inventory import NodeDefinition, SourceTable
from downwind.project.readers.dbt.tables.models import Builder, Linker
from downwind.project.readers.dbt.tables.relation_index import RelationIndex
from downwind.project.readers.dbt.tables.resolver import Resolver
from downwind.project.readers.dbt.tables.sources import source_node
from downwind.project.readers.dbt.tables.usage import UsageIndex
from downwind.report import Gap
from downwind.repository.folders import Folder
from downwind.repository.memory import recent
from downwind.repository.yamls import mapping, sequence
from downwind.sql.revision import COLUMN_LISTERS, OPAQUE_PREFIX, Column, Table
from downwind.support.regexes import regex

# These define no table, so a reference to nothing is a mistake even when they are not installed.
_MACRO_PACKAGES = regex(r"(?:dbt_)?(?:utils|codegen|date|expectations|audit_helper|external_tables|spark_utils)")
_VERSION = regex(r"_v[^_]+$")
_REFERENCE = regex(r"""\s*(ref|source|metric)\s*\(([^)]*)\)\s*""")


class DbtEnvironment(Struct, frozen=True):
    """What both revisions share. `disk` has what git does not: installed packages, a profile, dbt's artifacts."""

    disk: Folder
    target: Target
    dialect: str
    platform: str | None
    settings: ReviewSettings
    source_columns: SourceColumns | None = None


class DbtProject(Project):
    """`revisions` are its own and the other, base first. The base tells what was deleted from what was never here.

    In a model that is `doubted`, and in those macros of it, each branch on a variable is taken both ways.
    """

    def __init__(
        self,
        index: RelationIndex,
        environment: DbtEnvironment,
        revisions: Sequence["DbtProject"],
        doubted: Mapping[str, frozenset[str]],
    ) -> None:
        self.resolver, self.environment, self._relation_index = index.resolver, environment, index
        self.inventory, self.macros = self.resolver.inventory, self.resolver.macros
        self.name, self.dialect, self.platform = self.resolver.root.name, environment.dialect, environment.platform
        self.kind = "a dbt project" if self.resolver.peers.is_plain else "dbt projects"
        self.is_settled = environment.target.is_settled
        self.usage = recent(UsageIndex, self.resolver.parsed)
        self.semantic_layer = layer_of_files(self.name, self.dialect, self.resolver, self._referred, self.called)
        self._revisions, self._doubted = revisions, doubted
        self._tables: dict[str, Table | None] = {}
        self._nodes: dict[str, Node | None] = {}

    @classmethod
    def each(
        cls, resolvers: Sequence[Resolver], environment: DbtEnvironment, doubted: Mapping[str, frozenset[str]]
    ) -> list["DbtProject"]:
        """One for each revision."""
        indexes: list[RelationIndex] = []
        indexes += [RelationIndex(resolver, indexes) for resolver in resolvers]
        projects: list[DbtProject] = []
        projects += [cls(index, environment, projects, doubted) for index in indexes]
        return projects

    @property
    def _earlier(self) -> "DbtProject | None":
        return None if self is self._revisions[0] else self._revisions[0]

    @property
    def _other(self) -> "DbtProject | None":
        return next((each for each in self._revisions if each is not self), None)

    def table(self, name: str) -> Table | None:
        if is_semantic_name(name):
            return self.semantic_layer.table(name)
        if name not in self._tables:
            owner, found = self._find(name)
            if isinstance(found, NodeDefinition):
                earlier = self._earlier.resolver if self._earlier else None
                table = Builder(self._linker(found), earlier, self._doubted.get(name)).table()
                if any(OPAQUE_PREFIX in query.sql for query in table.queries):
                    table = replace(table, column_listers=self._column_listers)
                self._tables[name] = table
            else:
                self._tables[name] = owner._source_table(found) if found else None
        return self._tables[name]

    @cached_property
    def _column_listers(self) -> frozenset[str]:
        return frozenset(symbol.lower() for symbol in self.usage.spread(COLUMN_LISTERS))

    def _linker(self, reader: NodeDefinition) -> Linker:
        return Linker(self.resolver, self._relation_index, reader, self._may_be_uninstalled)

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterator[DataTest]:
        return DataTests(self.resolver, self._linker).around(tables, paths)

    def _find(self, name: str) -> tuple["DbtProject", NodeDefinition | SourceTable | None]:
        """With the revision that defines it. Declaring a source, or no longer, neither makes nor drops its table."""
        found = self.resolver.find(name)
        if not found and self._other and isinstance(source := self._other.resolver.find(name), SourceTable):
            return self._other, source
        return self, found

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        own = self.resolver.unlabelled(parts)
        return self.semantic_layer.resolve(own) or self._relation_index.resolve(own) if own else None

    def readers(self, name: str) -> Collection[str]:
        if IN_SIBLING in name:
            return self._readers_of_sibling(name)
        spellings = {name, name.rpartition(".")[2], name.partition(".")[2], _VERSION.sub("", name)}
        symbols = [quoted(spelling) for spelling in spellings]
        for identifier in self._relation_index.identifiers(name):
            aliases = [source.properties.get("name") for source in self._relation_index.sources_called(identifier)]
            symbols += [dotted(identifier), quoted(identifier), *(quoted(str(alias)) for alias in aliases)]
        computed = (self._computed_readers.get(key, ()) for key in (name, ANY_TABLE))
        return sorted(self.usage.users(symbols).union(*computed, self.semantic_layer.readers(name)) - {name})

    def _readers_of_sibling(self, name: str) -> set[str]:
        """Through a `ref` that names both the project and the model."""
        label, _, own = name.partition(IN_SIBLING)
        projects = [quoted(project) for project, sibling in self.resolver.siblings.items() if sibling[0] == label]
        if not projects:
            return set()
        spellings = {own, own.partition(".")[2], _VERSION.sub("", own)}
        named = self.usage.users(map(quoted, spellings)) & self.usage.users(projects)
        return named.union(*(self._computed_readers.get(key, ()) for key in (name, ANY_TABLE)))

    @cached_property
    def _computed_readers(self) -> dict[str, set[str]]:
        """Only rendering tells what a model with a computed `ref` reads. If it fails, that could be anything."""
        readers: dict[str, set[str]] = {}
        for table in filter(None, map(self.table, sorted(self.usage.users([ANY_TABLE])))):
            for name in [ANY_TABLE] if table.problem else table.reads | table.missing:
                readers.setdefault(name, set()).add(table.name)
        return readers

    def names(self) -> Collection[str]:
        sources = (source.name for source in self._relation_index.sources())
        return sorted([*filter(self.resolver.find, [*self.inventory.by_name, *sources]), *self.semantic_layer.names])

    def called(self, identifier: str) -> Collection[str]:
        return self.semantic_layer.called(identifier) or self._relation_index.called(identifier)

    def source(self, name: str) -> Node | None:
        return source_node(found, self.resolver.parsed) if (found := self.inventory.source(name)) else None

    def identifiers(self, name: str) -> Iterable[str]:
        return map(str.lower, self._relation_index.identifiers(name))

    def mentioning(self, identifier: str) -> Collection[str]:
        return self.usage.users([dotted(identifier)])

    @cached_property
    def upstream_projects(self) -> Collection[str]:
        return declared_projects(self.resolver.root.files)

    @cached_property
    def documentation(self) -> Sequence[tuple[str, ...]]:
        root = self.resolver.root
        return [tuple(map(root.files.shown, (*root.all_folders, *root.osi_folders)))]

    def role_of(self, path: str) -> FileRole | None:
        own = (package for package in self.inventory.packages if package.files is self.resolver.root.files)
        roles = {package.role_of(path) for package in own}
        return next((role for role in get_args(FileRole) if role in roles), None)

    def blind_spots(self) -> Iterator[Gap]:
        root = self.resolver.root
        for folder in (*root.all_folders, *local_packages(root)):
            yield from map(submodule_gap, root.files.submodules_in(folder))
        for _, entry in self.inventory.section("exposures"):
            self.inventory.value(entry)
        for path, error in self.inventory.unreadable.items():
            yield Gap(path, error.message, error.hint)

    def node(self, name: str) -> Node | None:
        if is_semantic_name(name):
            return self.semantic_layer.node(name)
        if name not in self._nodes:
            owner, found = self._find(name)
            if isinstance(found, NodeDefinition):
                self._nodes[name] = self._built_node(found)
            else:
                self._nodes[name] = source_node(found, owner.resolver.parsed) if found else None
        return self._nodes[name]

    def _built_node(self, found: NodeDefinition) -> Node:
        declared, relation = self.resolver.parsed.properties(found), self.resolver.parsed.relation(found)
        config = self.resolver.parsed.config(found)
        quoting = mapping(self.resolver.root.settings.get("quoting")) | mapping(config.get("quoting"))
        config = config | {"quoting": quoting}
        version = f".v{found.version['v']}" if found.version else ""
        unique_id = f"{found.kind}.{found.package.name}.{found.called}{version}"
        path = found.package.files.shown(found.path)
        node = properties.described(found.name, found.kind, path, unique_id, relation, declared, config)
        groups = self.inventory.entries.get(("groups", str(node.group)), [])
        owners = filter(None, (properties.owner_of(self.inventory.value(entry).get("owner")) for _, entry in groups))
        described_in = found.entry.path if found.entry else ""
        return replace(node, owners=node.owners or tuple(owners), is_latest=found.is_latest, described_in=described_in)

    def source_text(self, name: str) -> str | None:
        found = self.resolver.definition(name)
        return found.package.files.legible(found.path) if found and found.kind != "seed" else None

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        found = [
            properties.exposure_of(
                value, path, [n for text in sequence(value.get("depends_on")) for n in self._referred(text)]
            )
            for path, value in self._section("exposures")
        ]
        return [replace(each, project=self.name) for each in found] if self.resolver.siblings else found

    @property
    def metrics(self) -> Sequence[Metric]:
        return self.semantic_layer.metrics

    def _section(self, section: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for package, entry in self.inventory.section(section):
            value = self.resolver.parsed.evaluate(self.inventory.value(entry), package)
            if value and is_on(mapping(value.get("config")).get("enabled"), default=True):
                yield entry.path, value

    def _referred(self, text: Any) -> list[str]:
        """The table in `ref('orders')` or `source('raw', 'orders')`, whether or not it exists."""
        if not (call := _REFERENCE.fullmatch(str(text))):
            return []
        arguments = re.findall(r"""(?:(\w+)\s*=\s*)?['"]?([^'",\s]+)""", call[2])
        names, version = [value for key, value in arguments if not key], next((v for key, v in arguments if key), None)
        if call[1] == "metric":
            return [f"metric:{name}" for name in names[-1:]]
        if call[1] == "source" or not names:
            return [".".join(names)]
        found = self.resolver.called(names[-1], names[0] if len(names) > 1 else None, version)
        if not found and len(names) > 1 and names[0] in self.resolver.siblings:
            label, sibling = self.resolver.siblings[names[0]]
            found = sibling.called(names[-1], None, version)
            return [f"{label}{IN_SIBLING}{found.name if found else names[-1]}"]
        if not found and len(names) > 1 and all(package.name != names[0] for package in self.inventory.packages):
            return []  # of a project or a package that is not here
        return [found.name if found else names[-1]]

    def _source_table(self, source: SourceTable) -> Table:
        node = source_node(source, self.resolver.parsed)
        known = self._catalog_json.get(node.unique_id)
        if not known and self.environment.source_columns:
            known = self.environment.source_columns(node.relation.certain_parts)
        base = self._earlier or self
        old = base.resolver.find(source.name)
        merged = base.resolver.parsed.properties(old) if isinstance(old, SourceTable) else {}
        return properties.source_table(node, self.resolver.parsed.properties(source), known, merged, self.dialect)

    @cached_property
    def _catalog_json(self) -> dict[str, Sequence[Column]]:
        """Not one that the change commits, whose types could make any cast seem idle."""
        disk, base, path = self.environment.disk, (self._earlier or self).resolver.root.files, "target/catalog.json"
        is_edited = disk.is_tracked(path) and not base.same(path, disk, path)
        return {} if is_edited else catalog_columns(disk.path / "target")

    def _may_be_uninstalled(self, name: str) -> bool:
        earlier = self._earlier and (name in self._earlier.inventory.by_call or self._earlier.inventory.source(name))
        return self.lacks_packages and not earlier and name not in self.inventory.by_call

    @cached_property
    def lacks_packages(self) -> bool:
        installed = {package.name for package in self.inventory.packages}
        absent = (name for name in declared_versions(self.resolver.root.files) if not project_names(name) & installed)
        return not all(map(_MACRO_PACKAGES.fullmatch, absent))
