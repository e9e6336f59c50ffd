"""The tables through which data leaves a project, for readers that no walk can find.

All is judged by the base, so that a pull request cannot lower its own severity by editing `access` or a contract.
"""

from collections.abc import Collection
from functools import cached_property
from itertools import chain

from downwind.checks.review.causes.edits import EditGroup
from downwind.lineage import Asset, Graph
from downwind.pipeline.severity import chosen_level
from downwind.project.nodes import Revisions
from downwind.sql.results import Analysis, Place
from downwind.support.dotted_names import is_same_path
from downwind.support.graphs import reachable
from downwind.support.regexes import regex

_RESHAPING = ("dropped", "renamed", "retyped")
_BARE_COLUMN = regex(r"""[\w."`\[\]]+""")


class Outlets:
    def __init__(self, names: Collection[str], analysis: Analysis, revisions: Revisions, graph: Graph) -> None:
        """`names` are the tables that the change edits or reaches."""
        assert graph.project
        self._analysis, self._revisions, self._graph, self._tables = analysis, revisions, graph, graph.project
        self._nodes = {name: node for name in sorted(names) if (node := revisions.base.node(name)) and node.built_as}

    @cached_property
    def unread(self) -> set[Asset]:
        """Those with no known reader, and no catalog to show that there is none."""
        tables = self._tables
        ends = [name for name in self._nodes if not (tables.in_catalog([name]) or self._is_read(name))]
        shown, links = tables.dashboards(ends), self._graph.downstream([tables[name] for name in ends], without=tables)
        return {tables[name] for name in ends if not (name in shown or links[tables[name]])}

    def matters_in_itself(self, name: str) -> bool:
        """Whether an edit to this table is a finding even if it reaches nothing."""
        if not (node := self._nodes.get(name)):
            return False
        chosen = chosen_level(node, self._graph.config.severity)
        is_promised = node.access == "public" or node.has_contract
        return is_promised or self._tables[name] in self.unread or bool(chosen and chosen.level != "low")

    def reshaped_by(self, group: EditGroup) -> set[Asset]:
        """The tables in which a reader may no longer find a column, or not with the type that it had."""
        own, hidden = ([e.place for e in edits if e.kind in _RESHAPING] for edits in (group.edits, group.beside))
        names = {place.table for place in reachable(own, lambda place: self._copies.get(place, ()))}
        if group.rule == "table-moved":
            names.update(group.tables)
        # Where the rows change too, all that differs downstream is put down to them. A namesake is the best clue.
        columns = {place.column for place in hidden}
        namesakes = (place for place in self._analysis.affected_columns if place.column in columns) if hidden else ()
        names.update(place.table for place in namesakes if place.table not in group.tables)
        if any(place in self._analysis.gone for place in own):
            names.update(place.table for place in self._analysis.gone)
        return {self._tables[name] for name in names & self._nodes.keys()}

    @cached_property
    def _copies(self) -> dict[Place, list[Place]]:
        copies: dict[Place, list[Place]] = {}
        for effect in self._analysis.effects:
            if effect.by == "column" and _BARE_COLUMN.fullmatch(effect.expression or ""):
                copies.setdefault(effect.source, []).append(effect.target)
        return copies

    def _is_read(self, name: str) -> bool:
        """The edit to a file that is handed to a model is told as one to that model's code."""
        own = (code for model in self._graph.models for code in model.code if self._nodes[name].path in code.files)
        if "/" in name and any(is_same_path(name, path) for code in own for path in code.handed_over):
            return True
        base, head, edited = self._revisions.base, self._revisions.head, self._revisions.edited
        # A table that is not edited is the same in the head, where it has been found and rendered already.
        unedited = (head.table(reader) for reader in head.readers(name) if reader not in edited)
        readers = chain(unedited, map(base.table, sorted(edited - {name})))
        return any(table and name in table.reads and base.node(table.name) for table in readers)
