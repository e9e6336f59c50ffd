"""A project at one commit against the project as it is now."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from downwind.checks.drift.descriptions import METRIC, Described
from downwind.checks.drift.evidence import SqlChanges, SqlEvidence
from downwind.project import Revisions
from downwind.report import Gap
from downwind.sql.compare.analysis import analyse
from downwind.sql.results import Analysis, Place
from downwind.support.graphs import reachable


@dataclass
class SqlSpan:
    """Only `tables` and what they read are compared. With None, all are."""

    revisions: Revisions
    tables: Collection[str] | None

    @cached_property
    def _analysis(self) -> Analysis:
        base, head, edited = self.revisions.base, self.revisions.head, self.revisions.edited
        if self.tables is None or not edited:
            return analyse(base, head, edited)
        wanted = set(reachable(self.tables, lambda name: table.reads if (table := head.table(name)) else ()))
        return analyse(base, head, edited & wanted, within=wanted)

    @cached_property
    def changes(self) -> SqlChanges:
        return SqlChanges(self._analysis)

    def gaps(self, described: Collection[str]) -> list[Gap]:
        """A table that is new since has no past to compare with, so it matters only to those that read it."""
        base = self.revisions.base
        return [
            *self.revisions.gaps,
            *(g for g in self._analysis.gaps if base.node(g.subject) and g.subject in described),
        ]

    def beneath(self, subject: Described, *, must_be_sure: bool) -> SqlEvidence:
        """To be sure that it is the same takes rendering it, which only edited words are worth."""
        if subject.type == METRIC:
            found = self.changes.of_metric(subject.table)
        elif subject.column:
            found = self.changes.of_column(Place(subject.table, subject.column))
        else:
            found = self.changes.of_table(subject.table)
        if found.state == "same" and must_be_sure:
            table = self.revisions.head.table(subject.table)
            return found if table and table.queries and self.revisions.base.node(subject.table) else SqlEvidence()
        return found
