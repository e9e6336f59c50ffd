"""One revision of all the projects of a repository, joined by the names of their tables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Literal, get_args

from downwind.project.matching import built_tables, likely_table, same_source
from downwind.project.nodes import IN_SIBLING, DataTest, Exposure, FileRole, Metric, Node, Project
from downwind.project.parts import Part
from downwind.report.core import Gap
from downwind.sql.lexing import names_of_tables, without_comments
from downwind.sql.revision import Table
from downwind.support import dotted_names
from downwind.support.graphs import closure


class ProjectGraph(Project):
    """The base or the head of these parts. Each knows the other, as a source stays the table that either builds."""

    def __init__(self, parts: Sequence[Part], side: Literal["base", "head"]) -> None:
        self._parts = {part.label: part for part in parts}
        bases = {part.label: part.revisions.base for part in parts}
        heads = {part.label: part.revisions.head for part in parts}
        self._sides = (heads, bases) if side == "head" else (bases, heads)
        self.members = self._sides[0]
        self.unfollowed = [job for part in parts for job in part.unfollowed]
        self._plain = [part.label for part in parts if part.is_plain]
        self._reviewed = [self.members[part.label] for part in parts if part.is_reviewed]
        self._old: Mapping[str, str] = {}
        self._new: Mapping[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._tables: dict[str, Table | None] = {}
        self._nodes: dict[str, Node | None] = {}

        lead = next(part for part in parts if part.is_reviewed)
        first = self.members[lead.label]
        self.name = first.name if lead.is_plain else first.kind
        self.kind = first.kind
        self.dialect = first.dialect
        self.platform = next(filter(None, (each.platform for each in (first, *self.members.values()))), None)

    # Names

    def keep_names(self, old_names: Mapping[str, str]) -> None:
        """Tables that only have a new name go by their names in the base, which are given by the new ones."""
        self._old, self._new = old_names, {old: new for new, old in old_names.items()}
        self.forget_joins()

    def forget_joins(self) -> None:
        self._names, self._tables, self._nodes = {}, {}, {}
        vars(self).pop("exposures", None)

    def name_of(self, label: str, name: str) -> str:
        """What the graph calls a table that one member knows by this name."""
        if (label, name) not in self._names:
            sibling, is_foreign, own = name.partition(IN_SIBLING)
            home = (sibling, own) if is_foreign and sibling in self.members else self._home(label, name)
            found = self._qualified(*home)
            self._names[label, name] = self._old.get(found, found)
        return self._names[label, name]

    def locate(self, name: str) -> tuple[str, str]:
        """The member that has a table, and its name there."""
        return self._locate(self._new.get(name, name))

    def _locate(self, name: str) -> tuple[str, str]:
        if len(self.members) == 1 and self._plain:
            return self._plain[0], name
        label, dot, own = name.partition(".")
        if dot and label in self.members and label not in self._plain:
            return label, own
        label, marked, own = name.partition(IN_SIBLING)
        if marked and label in self._plain:
            return label, own
        if not self._plain:
            return next(iter(self.members)), ""
        if filler := self._filler(name):
            return filler, name
        first, *later = self._plain
        if not later or any((node := side[first].node(name)) and node.kind != "source" for side in self._sides):
            return first, name
        is_source = any(side[first].node(name) for side in self._sides)

        def has(member: Project) -> bool:
            """A source gives way only to a table that it can be joined to, so no job is followed just to ask."""
            if is_source:
                return name in member.called(dotted_names.tail(name))
            return bool(member.node(name) or member.table(name))  # a node does not look into its parents

        return next((label for label in later if any(has(side[label]) for side in self._sides)), first), name

    def _filler(self, name: str) -> str | None:
        """The jobs, if they fill a table that a script only declares, or fill it from the query of its name."""
        if not self._plain[1:]:
            return None
        *earlier, last = self._plain
        nodes = (side[label].node(name) for side in self._sides for label in earlier)
        node = next(filter(None, nodes), None)
        is_one = node and all(side[last].is_filled_from(name, node.path) for side in self._sides)
        return last if is_one else None

    def _qualified(self, label: str, name: str) -> str:
        if label not in self._plain:
            return f"{label}.{name}"
        return name if self._locate(name) == (label, name) else f"{label}{IN_SIBLING}{name}"

    def _home(self, label: str, name: str) -> tuple[str, str]:
        """A source is the table that another member builds, or else the first source that names the same table."""
        if label in self._plain and (filler := self._filler(name)):
            return filler, name
        others = self._others(label)
        declared = ((side[label], side[label].source(name)) for side in self._sides if others)
        reader, source = next((pair for pair in declared if pair[1]), (None, None))
        if not (reader and source):
            return label, name
        for side in self._sides:
            for owner in others:
                found = built_tables(source, reader, side[owner])
                if len(same := [table for table, likeness in found.items() if likeness == "same"]) == 1:
                    return owner, same[0]
        for owner in takewhile(label.__ne__, self.members):
            if theirs := same_source(source, self.members[owner]):
                return owner, theirs
        return label, name

    def _others(self, label: str) -> list[str]:
        return [other for other in self.members if other != label]

    def _all(self, label: str, names: Iterable[str]) -> frozenset[str]:
        return frozenset(self.name_of(label, name) for name in names)

    def names(self) -> Collection[str]:
        return sorted({name for label, member in self.members.items() for name in self._all(label, member.names())})

    def is_empty(self) -> bool:
        return all(member.is_empty() for member in self.members.values())

    def called(self, identifier: str) -> Collection[str]:
        """A table with no schema, or one that an earlier member builds too, gives way to the earlier member's."""
        found: set[str] = set()
        for label, member in self.members.items():
            own = self._all(label, member.called(identifier))
            found |= {name for name in own if not (found and self._gives_way(name))}
        return sorted(found)

    def _gives_way(self, name: str) -> bool:
        node = self.node(name)
        return bool(node and (node.relation.schema is None or self.shadow_of(name)))

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        found = ((label, member.resolve(parts)) for label, member in self.members.items())
        return next((self.name_of(label, name) for label, name in found if name), None)

    def meant_by(self, parts: tuple[str, ...]) -> str | None:
        likely = (self.name_of(label, name) for label, of in self.members.items() if (name := likely_table(parts, of)))
        return self.resolve(parts) or next(likely, None)

    # Tables

    def table(self, name: str) -> Table | None:
        if name not in self._tables:
            label, own = self.locate(name)
            table = self.members[label].table(own)
            self._tables[name] = table and self._joined(name, label, table)
        return self._tables[name]

    def _joined(self, name: str, label: str, table: Table) -> Table:
        dialect = table.dialect or self.members[label].dialect
        links = {
            dotted_names.parts(spelled): found
            for spelled, parts in table.written_out.items()
            if (found := self._meant(label, parts))
        }
        reads = {*self._all(label, table.reads), *links.values()}
        if not table.written_out and self._others(label):
            code = without_comments("\n".join(query.sql for query in table.queries), dialect)
            reads.update(filter(None, map(self.resolve, names_of_tables(code))))
        missing = self._all(label, table.missing)
        return replace(table, name=name, dialect=dialect, reads=frozenset(reads - {name}), missing=missing, links=links)

    def _meant(self, label: str, parts: tuple[str, ...]) -> str | None:
        """The table of a name in one member's SQL. It may be one that only the other revision has."""
        mine, theirs = self._sides
        for owner, ask in [
            (label, _resolved),
            *((other, _resolved) for other in self._others(label) if parts[1:] or "/" in parts[0]),
            *((other, likely_table) for other in self._others(label)),
        ]:
            if found := ask(parts, mine[owner]):
                return self.name_of(owner, found)
            if (found := ask(parts, theirs[owner])) and not mine[owner].node(found):
                return self.name_of(owner, found)
        return None

    def node(self, name: str) -> Node | None:
        if name not in self._nodes:
            label, own = self.locate(name)
            node = self.members[label].node(own)
            if node and label not in self._plain:
                node = replace(node, project=label)
                if self.rivals(name) and not self.is_placed(name):
                    # Two projects' guesses are alike, and must not make one asset of two tables.
                    guessed = node.relation.guessed | {"database"}
                    node = replace(node, relation=replace(node.relation.labelled(label), guessed=guessed))
            self._nodes[name] = node if not node or node.name == name else replace(node, name=name)
        return self._nodes[name]

    def readers(self, name: str, outside: Collection[str] = ()) -> Collection[str]:
        """The members whose labels are `outside` are not asked."""
        # A reader that still asks for a table's old name will not build, and has to be looked at.
        homes = {self.locate(name), self._locate(name)}
        own = (self._all(label, self.members[label].readers(own)) for label, own in homes if label not in outside)
        return sorted(set(self.foreign_readers(name, outside)).union(*own) - {name})

    def mentioning(self, identifier: str) -> Collection[str]:
        own = (self._all(label, member.mentioning(identifier)) for label, member in self.members.items())
        return sorted(set().union(*own))

    def reach(self, names: Collection[str]) -> None:
        def beyond(level: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
            for side in self._sides:
                for label, member in side.items():
                    member.reach([own for home, own in level if home == label])
            graph = ProjectGraph(list(self._parts.values()), "head")  # a new one, since each remembers its joins
            return (graph.locate(reader) for place in level for reader in graph.readers(graph.name_of(*place)))

        if any(part.focus for part in self._parts.values()):
            starts = (
                (label, own)
                for label, member in self.members.items()
                for tail in sorted(set(map(dotted_names.tail, names)))
                for own in (*member.called(tail), *member.mentioning(tail))
            )
            closure(starts, beyond)

    def foreign_readers(self, name: str, outside: Collection[str] = ()) -> Iterator[str]:
        """Those in other members, through a reference to its project, a source or a name that is written out."""
        home, own = self.locate(name)
        if not (others := [label for label in self._others(home) if label not in outside]):
            return
        identifiers = {identifier for side in self._sides for identifier in side[home].identifiers(own)}
        for label in others:
            member = self.members[label]
            found = set(member.readers(f"{home}{IN_SIBLING}{own}"))
            for identifier in identifiers:
                found.update(member.mentioning(identifier))
                for source in self.sources_called(identifier, label):
                    found.update(member.readers(source.name) if self.name_of(label, source.name) == name else ())
            yield from self._all(label, found)

    def sources_called(self, identifier: str, label: str) -> Iterator[Node]:
        member = self.members[label]
        return filter(None, map(member.source, member.called(identifier.lower())))

    def is_placed(self, name: str) -> bool:
        """Whether it is known where production builds it."""
        label, own = self.locate(name)
        node = self.members[label].node(own)
        return bool(node and not node.relation.guessed and self.members[label].is_settled)

    def rivals(self, name: str) -> list[str]:
        """The tables that other members build under the same name."""
        home, own = self.locate(name)
        node = self.members[home].node(own) if self._others(home) else None
        if not (node and node.built_as):
            return []
        return [
            self.name_of(label, other.name)
            for label in self._others(home)
            for other in map(self.members[label].node, self.members[label].called(node.relation.identifier.lower()))
            if other and other.built_as and other.relation.is_same_as(node.relation) and not self._filler(other.name)
        ]

    def shadow_of(self, name: str) -> str | None:
        """The table of an earlier reader that its own readers are taken to read, because both build it."""
        label, order = self.locate(name)[0], list(self.members)
        homes = {rival: self.locate(rival)[0] for rival in self.rivals(name) if label in self._plain}
        return next((rival for rival, home in homes.items() if order.index(home) < order.index(label)), None)

    # The rest of a project

    def source_text(self, name: str) -> str | None:
        label, own = self.locate(name)
        return self.members[label].source_text(own)

    def role_of(self, path: str) -> FileRole | None:
        roles = {member.role_of(path) for member in self._reviewed}
        return next((role for role in get_args(FileRole) if role in roles), None)

    def blind_spots(self) -> Iterator[Gap]:
        for member in self.members.values():
            if member in self._reviewed or self.name in member.upstream_projects:
                yield from member.blind_spots()

    def tests(self, tables: Collection[str], paths: Collection[str]) -> Iterator[DataTest]:
        places = list(map(self.locate, tables))
        for label, member in self.members.items():
            own = [name for home, name in places if home == label]
            for test in member.tests(own, paths) if own or member in self._reviewed else ():
                table = test.table and self.name_of(label, test.table)
                yield replace(test, reads=self._all(label, test.reads), table=table)

    @cached_property
    def exposures(self) -> Sequence[Exposure]:
        return [
            replace(exposure, depends_on=tuple(self.name_of(label, name) for name in exposure.depends_on))
            for label, member in self.members.items()
            for exposure in member.exposures
        ]

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return [metric for member in self._reviewed for metric in member.metrics]

    @cached_property
    def documentation(self) -> Sequence[tuple[str, ...]]:
        return [folders for member in self._reviewed for folders in member.documentation]


def _resolved(parts: tuple[str, ...], member: Project) -> str | None:
    return member.resolve(parts)
