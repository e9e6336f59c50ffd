"""Which files define which tables. Listing them parses almost nothing."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from downwind.project.nodes import NodeKind
from downwind.project.readers.dbt.configuration.entries import YamlEntry, entries_of
from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.readers.dbt.jinja.macros import blocks
from downwind.repository.files import UnreadableError, suffix
from downwind.repository.yamls import mapping, mappings


class NodeDefinition(Struct, frozen=True, eq=False):
    """A model, seed or snapshot, enabled or not. `called` is what `ref` calls it, which its versions share."""

    name: str
    called: str
    kind: NodeKind
    package: Package
    path: str
    folders: tuple[str, ...]
    entry: YamlEntry | None = None
    version: dict[str, Any] = field(default_factory=dict)
    is_latest: bool = True
    inline_code: str | None = None
    first_line: int = 1

    @property
    def is_python(self) -> bool:
        return suffix(self.path) == "py"

    @property
    def code(self) -> str:
        return (self.package.files.text(self.path) or "") if self.inline_code is None else self.inline_code

    @property
    def template(self) -> str:
        """The code, for a scan: empty if there is none or it cannot be read."""
        return "" if self.kind == "seed" else self.inline_code or self.package.files.legible(self.path)

    def may_declare(self, *words: str) -> bool:
        """Whether its YAML is worth parsing for any of these."""
        return bool(self.entry and any(word in self.entry.text for word in words))

    @property
    def properties(self) -> dict[str, Any]:
        """Its YAML, with its version's laid over it."""
        shared = self.entry.value if self.entry else {}
        if not self.version:
            return shared
        config = mapping(shared.get("config")) | mapping(self.version.get("config"))
        return shared | self.version | {"config": config, "columns": _version_columns(shared, self.version)}


def _version_columns(shared: dict[str, Any], version: dict[str, Any]) -> list[dict[str, Any]]:
    listed = mappings(version.get("columns"))
    rule = next((column for column in listed if "name" not in column), {})
    own = [column for column in listed if "name" in column]
    include = rule.get("include", "all")
    dropped = [*(rule.get("exclude") or []), *(column["name"] for column in own)]
    kept = (column for column in mappings(shared.get("columns")) if column.get("name") not in dropped)
    return [*(column for column in kept if not isinstance(include, list) or column.get("name") in include), *own]


class SourceTable(Struct, frozen=True, eq=False):
    """A table of a source. `group` is the YAML of the source that holds it."""

    name: str
    package: Package
    path: str
    group: dict[str, Any]
    properties: dict[str, Any]


class Inventory:
    """The first package is the project itself. `unreadable` holds the YAML files that could not be listed."""

    def __init__(self, packages: Sequence[Package]) -> None:
        self.packages = packages
        self.unreadable: dict[str, UnreadableError] = {}
        self.entries: dict[tuple[str, str], list[tuple[Package, YamlEntry]]] = {}
        self.by_name: dict[str, list[NodeDefinition]] = {}
        self.by_call: dict[str, list[NodeDefinition]] = {}
        self._sources: dict[str, dict[str, SourceTable]] = {}
        for package in packages:
            package.files.preload(package.everywhere("sql", "py", "yml", "yaml", "md"))
            self._read_entries(package)
        for package in packages:
            for definition in self._definitions(package):
                self._add(definition)

    def __iter__(self) -> Iterator[NodeDefinition]:
        return (definition for definitions in self.by_name.values() for definition in definitions)

    def section(self, section: str) -> list[tuple[Package, YamlEntry]]:
        return [found for key, entries in self.entries.items() if key[0] == section for found in entries]

    def value(self, entry: YamlEntry) -> dict[str, Any]:
        """For a scan of many entries, which one bad file must not stop."""
        try:
            return entry.value
        except UnreadableError as error:
            self.unreadable[entry.path] = error
            return {}

    def sources(self, group: str) -> dict[str, SourceTable]:
        if group not in self._sources:
            found: dict[str, SourceTable] = {}
            self._sources[group] = found
            for package, entry in self.entries.get(("sources", group), []):
                shared = {key: value for key, value in self.value(entry).items() if key != "tables"}
                for table in mappings(self.value(entry).get("tables")):
                    name = f"{group}.{table.get('name')}"
                    found.setdefault(name, SourceTable(name, package, entry.path, shared, table))
        return self._sources[group]

    def source(self, name: str) -> SourceTable | None:
        groups = (name[:at] for at, character in enumerate(name) if character == ".")
        return next(filter(None, (self.sources(group).get(name) for group in groups)), None)

    @cached_property
    def docs(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for package in reversed(self.packages):
            paths = package.everywhere("md")
            found |= {b.name: b.body.strip() for path in paths for b in blocks(package.files.legible(path), "docs")}
        return found

    def _read_entries(self, package: Package) -> None:
        for path in package.property_files:
            shown = package.files.shown(path)
            try:
                for entry in entries_of(package.files.text(path) or "", shown):
                    self.entries.setdefault((entry.section, entry.name), []).append((package, entry))
            except UnreadableError as error:
                self.unreadable[shown] = error

    def _add(self, definition: NodeDefinition) -> None:
        others = self.by_name.get(definition.name)
        if others and others[0].package is not definition.package:
            definition = replace(definition, name=f"{definition.package.name}.{definition.name}")
        self.by_name.setdefault(definition.name, []).append(definition)
        self.by_call.setdefault(definition.called, []).append(definition)

    def _definitions(self, package: Package) -> Iterator[NodeDefinition]:
        models = [self._defined(package, "model", *found) for found in package.paths("model", "sql", "py")]
        versions = dict(self._versions(package, {model.name for model in models}))
        yield from (replace(model, **versions[model.name]) if model.name in versions else model for model in models)
        yield from (self._defined(package, "seed", *found) for found in package.paths("seed", "csv"))
        for folder, path in package.paths("snapshot", "sql"):
            for block in blocks(package.files.legible(path), "snapshot"):
                snapshot = self._defined(package, "snapshot", folder, path, block.name)
                yield replace(
                    snapshot,
                    folders=(*snapshot.folders, package.stem(path)),
                    inline_code=block.body,
                    first_line=block.line,
                )
        yield from self._yaml_snapshots(package)

    def _defined(self, package: Package, kind: NodeKind, folder: str, path: str, name: str = "") -> NodeDefinition:
        name = name or package.stem(path)
        entries = self.entries.get((f"{kind}s", name)) or self.entries.get(("models", name))
        entry = entries[0][1] if entries else None
        return NodeDefinition(name, name, kind, package, path, folders_between(folder, path), entry)

    def _versions(self, package: Package, stems: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """For each file that holds a version of a model, what that changes in its definition."""
        for owner, entry in self.section("models"):
            if owner is not package or "versions" not in entry.text:
                continue
            versions = [version for version in mappings(self.value(entry).get("versions")) if "v" in version]
            newest = max((str(version["v"]) for version in versions), key=_version_order, default="")
            latest = str(self.value(entry).get("latest_version", newest))
            for version in versions:
                name, is_latest = f"{entry.name}_v{version['v']}", str(version["v"]) == latest
                file = str(version.get("defined_in") or (name if name in stems or not is_latest else entry.name))
                yield (
                    file,
                    {"name": name, "called": entry.name, "entry": entry, "version": version, "is_latest": is_latest},
                )

    def _yaml_snapshots(self, package: Package) -> Iterator[NodeDefinition]:
        for owner, entry in self.section("snapshots"):
            if owner is package and (relation := self.value(entry).get("relation")):
                path = next(path for path in package.property_files if package.files.shown(path) == entry.path)
                folder = next((f for f in package.folders("snapshot") if path.startswith(f"{f}/")), path)
                snapshot = self._defined(package, "snapshot", folder, path, entry.name)
                yield replace(snapshot, inline_code=f"select * from {{{{ {relation} }}}}")


def folders_between(folder: str, path: str) -> tuple[str, ...]:
    return tuple(path.removeprefix(folder).strip("/").split("/")[:-1])


def _version_order(version: str) -> tuple[float, str]:
    try:
        return float(version), ""
    except ValueError:
        return 0, version
