"""What one commit did to the SQL beneath a project's descriptions."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass
from functools import cached_property

from downwind.checks.drift.descriptions import Described
from downwind.checks.drift.evidence import Rewording, SqlChanges, SqlEvidence
from downwind.project import Project, Revisions
from downwind.report import Gap
from downwind.sql.compare.analysis import analyse
from downwind.sql.results import Analysis, Place
from downwind.sql.revision import Column, Frontier, Table
from downwind.support.graphs import inverted, reachable


class CommitSql:
    """A change is followed only as far as the tables that are `wanted`.

    With `is_whole`, every edited table is compared besides, and followed until it meets one that is `described`.
    Most of a comparison's cost is in reading a table's ancestors, so a first one goes by their documented columns.
    Whatever would raise an alert or a gap is then compared in full.
    """

    def __init__(
        self, revisions: Revisions, wanted: Collection[str], described: Mapping[str, list[Described]], *, is_whole: bool
    ) -> None:
        self._revisions, self._wanted = revisions, wanted
        base, head = revisions.base, revisions.head
        # A new table has no past to compare with, so it matters only to those that read it.
        altered = {name for name in revisions.edited if is_whole and base.node(name) and head.node(name)}
        parents = {name for name in revisions.edited if not altered.isdisjoint(head.readers(name))} if altered else ()
        self._sketch(self._on_the_way_to(wanted).union(altered, parents))
        met = (_beneath(each, Rewording(), self.changes) for name in self.tables for each in described.get(name, ()))
        if is_whole and not any(found.edit for found in met):
            moved = self.changes.moved_tables
            nearest = reachable(sorted(moved), lambda n: head.readers(n) if n in moved or n not in described else ())
            if not self.tables.issuperset(nearest):
                self._sketch(self.tables.union(nearest))

    def beneath(self, subject: Described, words: Rewording | None = None) -> SqlEvidence:
        """`words` are given if the commit changed its description in substance."""
        found = _beneath(subject, words or Rewording(), self.changes)
        is_grave = (words is not None and found.bears_out) or subject.table in self._doubted
        return _beneath(subject, words or Rewording(), self._in_full[1]) if is_grave else found

    def gaps(self, described: Container[str]) -> list[Gap]:
        own = self._in_full[0].gaps if any(name in described for name in self._doubted) else ()
        return [*self._revisions.gaps, *(g for g in own if g.subject in self._doubted and g.subject in described)]

    def _sketch(self, tables: set[str]) -> None:
        base, head = (_Cut(side, tables, self._revisions.head) for side in (self._revisions.base, self._revisions.head))
        analysis = analyse(base, head, self._revisions.edited & tables, tables)
        self.tables, self.changes = tables, SqlChanges(analysis)
        self._doubted = {gap.subject for gap in analysis.gaps if self._revisions.base.node(gap.subject)}

    @cached_property
    def _in_full(self) -> tuple[Analysis, SqlChanges]:
        tables = self._on_the_way_to(self._wanted) | self._doubted
        analysis = analyse(self._revisions.base, self._revisions.head, self._revisions.edited & tables, tables)
        return analysis, SqlChanges(analysis)

    def _on_the_way_to(self, ends: Collection[str]) -> set[str]:
        """From an edited table to one of these."""
        if not ends:
            return set()
        head = self._revisions.head
        readers = {name: list(head.readers(name)) for name in reachable(sorted(self._revisions.edited), head.readers)}
        parents = inverted(readers)
        return set(reachable([name for name in ends if name in readers], lambda name: parents.get(name, ())))


def _beneath(subject: Described, words: Rewording, changes: SqlChanges) -> SqlEvidence:
    if subject.is_metric:
        return changes.of_metric(subject.table)
    if subject.column:
        return changes.of_column(Place(subject.table, subject.column), words)
    return changes.of_table(subject.table, words)


@dataclass(frozen=True)
class _Cut:
    """A revision in which only the tables that are `kept` have SQL. The others have the columns that are documented."""

    project: Project
    kept: Container[str]
    documented: Project

    @property
    def frontier(self) -> Frontier | None:
        return self.project.frontier

    def table(self, name: str) -> Table | None:
        if name in self.kept:
            return self.project.table(name)
        if not (node := self.documented.node(name) or self.project.node(name)):
            return None
        return Table(name, columns=tuple(map(Column, node.column_descriptions)), dialect=self.project.dialect)

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return self.project.resolve(parts)

    def readers(self, name: str) -> Collection[str]:
        return self.project.readers(name)
