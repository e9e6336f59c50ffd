"""One revision of several dbt projects. A table is named `project.table`, but in the project that was asked for."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import get_args

from downwind.project.dbt.inventory import NodeDefinition, SourceTable
from downwind.project.dbt.mentions import dotted, quoted
from downwind.project.dbt.packages import declared_projects
from downwind.project.dbt.project import DbtProject
from downwind.project.dbt.resolver import IN_DATABASE, IN_SIBLING
from downwind.project.mesh.sources import built_tables, same_source
from downwind.project.nodes import DataTest, Exposure, FileRole, Metric, Node
from downwind.project.templates.lexing import qualified_names, without_comments
from downwind.report import Gap
from downwind.sql.revision import Table


class Mesh:
    """`members` go by label. `chosen` is that of the project that was asked for, if one was.

    The changes of the `reviewed` are accounted for, and the other members are only followed into.
    `other` is the other revision: a source stays the table that either revision builds.
    """

    is_dbt = True

    def __init__(self, members: Mapping[str, DbtProject], chosen: str | None, reviewed: Collection[str]) -> None:
        self.members, self._chosen, self._reviewed = members, chosen, reviewed
        lead = members[chosen or next(iter(members))]
        self.name = lead.name if chosen else "dbt projects"
        self.dialect = lead.dialect
        self.platform = next(filter(None, (each.platform for each in (lead, *members.values()))), None)
        self.other = self
        self._tables: dict[str, Table | None] = {}
        self._names: dict[tuple[str, str], str] = {}
        for label, member in members.items():
            member.resolver.label = "" if label == chosen else label
            member.resolver.siblings = {
                sibling.name: (name, sibling.resolver) for name, sibling in members.items() if sibling is not member
            }

    def name_of(self, label: str, name: str) -> str:
        """What the mesh calls a table that one member knows by this name."""
        if (label, name) not in self._names:
            sibling, is_foreign, own = name.partition(IN_SIBLING)
            self._names[label, name] = self._qualified(*((sibling, own) if is_foreign else self._home(label, name)))
        return self._names[label, name]

    def locate(self, name: str) -> tuple[str, str]:
        """The member that has a table, and its name there."""
        label, dot, own = name.partition(".")
        if dot and label in self.members:
            return label, own
        return (self._chosen, name) if self._chosen else (next(iter(self.members)), "")

    def _qualified(self, label: str, name: str) -> str:
        is_plain = label == self._chosen and self.locate(name) == (label, name)
        return name if is_plain else f"{label}.{name}"

    def _home(self, label: str, name: str) -> tuple[str, str]:
        """A source is the table that a sibling builds, or else the first source that names the same table."""
        reader = next((side for side in (self, self.other) if side.members[label].inventory.source(name)), self)
        if not (source := reader.members[label].inventory.source(name)):
            return label, name
        for side in (self, self.other):
            for owner, project in side.members.items():
                found = built_tables(source, reader.members[label], project) if owner != label else {}
                if len(same := [table for table, likeness in found.items() if likeness == "same"]) == 1:
                    return owner, same[0]
        earlier = list(self.members)[: list(self.members).index(label)]
        for owner in earlier:
            if theirs := same_source(source, reader.members[label], self.members[owner]):
                return owner, theirs
        return label, name

    def _all(self, label: str, names: Iterable[str]) -> frozenset[str]:
        # What is missing may be a macro, which is no name but words.
        return frozenset(name if name.startswith("the ") else self.name_of(label, name) for name in names)

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            label, own = self.locate(name)
            if table := self.members[label].table(own):
                code = without_comments("\n".join(query.sql for query in table.queries), self.dialect)
                reads = self._all(label, table.reads).union(filter(None, map(self.resolve, qualified_names(code))))
                table = replace(table, name=name, reads=reads - {name}, missing=self._all(label, table.missing))
            self._tables[name] = table
        return self._tables[name]

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        marked, is_marked, database = parts[0].partition(IN_DATABASE)
        labels = [label for label in self.members if is_marked and label.lower() == marked.lower()]
        parts = tuple(filter(None, (database, *parts[1:]))) if labels else parts
        found = ((label, self.members[label].resolve(parts)) for label in labels or self.members)
        return next((self.name_of(label, name) for label, name in found if name), None)

    def readers(self, name: str) -> Collection[str]:
        label, own = self.locate(name)
        return sorted({*self._all(label, self.members[label].readers(own)), *self.foreign_readers(name)} - {name})

    def foreign_readers(self, name: str) -> Iterator[str]:
        """Those in other projects, through `ref`, a source or a name that is written out."""
        home, own = self.locate(name)
        tables = [(side.members[home], side.members[home].resolver.find(own)) for side in (self, self.other)]
        called = {quoted(table.called) for _, table in tables if isinstance(table, NodeDefinition)}
        identifiers = {owner.resolver.relation(table).identifier for owner, table in tables if table}
        for label, member in self.members.items():
            if label != home:
                found = member.usage.users(called) & member.usage.users([quoted(self.members[home].name)])
                found.update(member.readers(f"{home}{IN_SIBLING}{own}"), member.usage.users(map(dotted, identifiers)))
                for source in self.sources_on(name, label, identifiers):
                    found.update(member.readers(source.name))
                yield from self._all(label, found)

    def sources_on(self, name: str, label: str, identifiers: Iterable[str]) -> Iterator[SourceTable]:
        """A member's sources that are this table."""
        sources = (source for each in identifiers for source in self.members[label].sources_called(each))
        return (source for source in sources if self.name_of(label, source.name) == name)

    def names(self) -> Collection[str]:
        return sorted({name for label, member in self.members.items() for name in self._all(label, member.names())})

    def called(self, identifier: str) -> Collection[str]:
        found = (self._all(label, member.called(identifier)) for label, member in self.members.items())
        return sorted(set[str]().union(*found))

    def node(self, name: str) -> Node | None:
        label, own = self.locate(name)
        if not (node := self.members[label].node(own)):
            return None
        relation = node.relation
        if label != self._chosen and self.rivals(name) and not self.is_placed(name):
            # Two projects' guesses are alike, and must not make one asset of two tables.
            relation = replace(self.members[label].resolver.labelled(relation), guessed=relation.guessed | {"database"})
        return replace(node, name=name, relation=relation, project="" if label == self._chosen else label)

    def is_placed(self, name: str) -> bool:
        """Whether it is known where production builds it."""
        label, own = self.locate(name)
        node = self.members[label].node(own)
        return bool(node and not node.relation.guessed and self.members[label].resolver.target.is_settled)

    def rivals(self, name: str) -> list[str]:
        """The tables that other projects build under the same full name."""
        home, own = self.locate(name)
        node = self.members[home].node(own)
        if not node or node.kind == "source" or node.materialized == "ephemeral":
            return []
        return [
            self.name_of(label, other.name)
            for label, member in self.members.items()
            if label != home
            for other in map(member.node, member.called(node.relation.identifier.lower()))
            if other and other.kind != "source" and other.relation == node.relation
        ]

    def source_text(self, name: str) -> str | None:
        label, own = self.locate(name)
        return self.members[label].source_text(own)

    def role_of(self, path: str) -> FileRole | None:
        roles = {self.members[label].role_of(path) for label in self._reviewed}
        return next((role for role in get_args(FileRole) if role in roles), None)

    def blind_spots(self) -> Iterator[Gap]:
        for label, member in self.members.items():
            if label in self._reviewed or self.name in declared_projects(member.resolver.root.files):
                yield from member.blind_spots()

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterator[DataTest]:
        places = list(map(self.locate, tables))
        for label, member in self.members.items():
            own = [name for home, name in places if home == label]
            for test in member.tests(own, paths) if own or label in self._reviewed else ():
                table = test.table and self.name_of(label, test.table)
                yield replace(test, reads=self._all(label, test.reads), table=table)

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        return [
            replace(exposure, depends_on=tuple(sorted(self._all(label, exposure.depends_on))), project=member.name)
            for label, member in self.members.items()
            for exposure in member.exposures
        ]

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return [metric for label in self._reviewed for metric in self.members[label].metrics]
