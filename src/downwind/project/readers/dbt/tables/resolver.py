"""Which tables count as on in a comparison, and so what a `ref` or a dotted name means."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from downwind.project.nodes import IN_DATABASE, RelationName
from downwind.project.readers.dbt.jinja.relations import RelationValue, written
from downwind.project.readers.dbt.tables.inventory import NodeDefinition, SourceTable
from downwind.project.readers.dbt.tables.parsing import ParsedProject
from downwind.support import dotted_names


class Peers(NamedTuple):
    """Who a resolver is read beside. Both lists include it, and are complete before anything is asked of it.

    `revisions` are those of its own project, base first. `projects` are those of the repository in its revision.
    In SQL a project's relations bear its `label`, unless it `is_plain`.
    """

    revisions: Sequence["Resolver"]
    projects: Sequence["Resolver"]
    label: str
    is_plain: bool


class Resolver:
    """`spellings` gives the table of each relation that has been rendered."""

    def __init__(self, parsed: ParsedProject, peers: Peers) -> None:
        self.parsed, self.peers = parsed, peers
        self.root, self.inventory, self.macros = parsed.root, parsed.inventory, parsed.macros
        self.spellings: dict[tuple[str, ...], str] = {}

    @cached_property
    def other(self) -> "Resolver | None":
        """That of the other revision."""
        return next((each for each in self.peers.revisions if each is not self), None)

    @cached_property
    def siblings(self) -> Mapping[str, tuple[str, "Resolver"]]:
        """The label and the resolver of each other project, by its name."""
        return {each.root.name: (each.peers.label, each) for each in self.peers.projects if each is not self}

    def find(self, name: str) -> NodeDefinition | SourceTable | None:
        """The enabled table of this name."""
        source = self.inventory.source(name)
        return self.definition(name) or (source if source and self.is_enabled(source) else None)

    def definition(self, name: str) -> NodeDefinition | None:
        """The enabled model, seed or snapshot of this name."""
        return next(filter(self.is_enabled, self.inventory.by_name.get(name, [])), None)

    def called(self, name: str, package: str | None = None, version: Any = None) -> NodeDefinition | None:
        """What `ref` means."""
        for found in self.inventory.by_call.get(name, []):
            is_version = found.is_latest if version is None else str(found.version.get("v")) == str(version)
            if is_version and package in (None, found.package.name) and self.is_enabled(found):
                return found
        return None

    def is_enabled(self, table: NodeDefinition | SourceTable) -> bool:
        """In a comparison, a table that only defaults switch off, in both revisions, counts as on."""
        if self.parsed.is_on(table):
            return True
        if self.other is None or self.parsed.is_off_for_good(table):
            return False
        return not (self._has_namesake_on(table) or self.other._has_namesake_on(table))

    def _has_namesake_on(self, table: NodeDefinition | SourceTable) -> bool:
        return any(map(self.parsed.is_on, self._namesakes(table)))

    def _namesakes(self, table: NodeDefinition | SourceTable) -> list[NodeDefinition | SourceTable]:
        if isinstance(table, SourceTable):
            return list(filter(None, [self.inventory.source(table.name)]))
        return [other for other in self.inventory.by_call.get(table.called, []) if other.version == table.version]

    def value(self, name: str, relation: RelationName) -> RelationValue:
        return RelationValue(name, relation, self._spell)

    def _spell(self, name: str, relation: RelationName) -> str:
        if name:
            self.spellings[dotted_names.parts(relation.parts)] = name
        return written(self.labelled(relation) if name else relation, self.parsed.dialect)

    def labelled(self, relation: RelationName) -> RelationName:
        """As it is written in SQL, where it must not be taken for a sibling project's."""
        return relation if self.peers.is_plain else relation.labelled(self.peers.label)

    def unlabelled(self, parts: tuple[str, ...]) -> tuple[str, ...] | None:
        """None if the name bears the label of another project."""
        label, is_labelled, database = parts[0].partition(IN_DATABASE)
        if not is_labelled or all(each.peers.label.lower() != label.lower() for each in self.peers.projects):
            return parts
        return tuple(filter(None, (database, *parts[1:]))) if label.lower() == self.peers.label.lower() else None
