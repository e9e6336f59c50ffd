"""Follows a change through a project: each table that it reaches is judged once, after its parents."""

from collections import deque
from collections.abc import Collection, Iterator

from downwind.report import Gap
from downwind.sql.judging import judge
from downwind.sql.results import Analysis, Place
from downwind.sql.revision import Revision
from downwind.sql.sides import Sides
from downwind.sql.verdicts import Verdict
from downwind.support.progress import progress


def analyse(base: Revision, head: Revision, edited: Collection[str]) -> Analysis:
    """Compare two revisions. `edited` names every table that may differ; those that do not cost no parsing."""
    sides = Sides(base, head, sorted(edited))
    with progress("Rendering", len(sides.edited)) as advance:
        different = []
        for name in sorted(sides.edited):
            different += [name] if sides.differs(name) else []
            advance(1)
    for name in sorted(sides.edited.difference(different)):
        sides.base.more_keys[name] = sides.base.declared_keys(sides.tables(name)[1])
    verdicts = _Walk(sides, head, different).run()
    edits = {edit for verdict in verdicts.values() for edit in verdict.edits}
    effects = {effect for verdict in verdicts.values() for effect in verdict.effects}
    outcomes = sorted(sides.outcomes.items())
    return Analysis(
        tuple(sorted(edits, key=lambda edit: (_order(edit.place), edit.kind, edit.before or "", edit.after or ""))),
        tuple(sorted(effects, key=lambda e: (_order(e.source), _order(e.target), e.by, e.expression or ""))),
        tuple(sorted({place for _, each in outcomes for place in each.affected.values()}, key=_order)),
        {name: outcome.failure for name, outcome in outcomes if outcome.failure},
        tuple(sorted({gap for verdict in verdicts.values() for gap in verdict.gaps})),
    )


def _order(place: Place) -> tuple[str, str]:
    return place.table, place.column or ""


class _Walk:
    def __init__(self, sides: Sides, head: Revision, different: list[str]) -> None:
        self._sides = sides
        self._head = head
        self._different = different
        self._downstream = self._descendants(different)
        self._verdicts: dict[str, Verdict] = {}
        self._entered: set[str] = set()
        self._doubted: set[str] = set()
        self._pending = deque(different)

    def _descendants(self, names: list[str]) -> set[str]:
        found, stack = set(names), list(names)
        while stack:
            readers = set(self._head.readers(stack.pop())) - found
            found |= readers
            stack += readers
        return found

    def run(self) -> dict[str, Verdict]:
        with progress("Comparing SQL", len(self._downstream)) as advance:
            while self._pending:
                for name in self._parents_first(self._pending.popleft()):
                    self._settle(name)
                    advance(1)
        return self._verdicts

    def _parents(self, name: str) -> list[str]:
        after = self._sides.tables(name)[1]
        return sorted((after.reads | after.missing) & self._downstream - {name}) if after else []

    def _parents_first(self, start: str) -> Iterator[str]:
        stack = [(start, False)]
        while stack:
            name, is_ready = stack.pop()
            if is_ready:
                yield name
            elif name not in self._entered:
                self._entered.add(name)
                stack += [(name, True), *((parent, False) for parent in reversed(self._parents(name)))]

    def _settle(self, name: str) -> None:
        sides = self._sides
        is_reached = sides.differs(name) or any(parent in sides.outcomes for parent in self._parents(name))
        self._verdicts[name] = judge(name, sides) if is_reached else Verdict()
        judged = [name]
        for each in judged:
            if outcome := self._verdicts[each].outcome:
                sides.outcomes[each] = outcome
                readers = sorted(self._head.readers(each))
                self._pending += readers
                judged += [reader for reader in readers if self._was_judged_too_soon(reader, each)]

    def _was_judged_too_soon(self, reader: str, parent: str) -> bool:
        """In a cycle, some table must go before its parent. If that turns out to matter, judge it again, warily."""
        if reader not in self._verdicts or reader in self._doubted or parent not in self._parents(reader):
            return False
        outcome = self._sides.outcomes[parent]
        if not outcome.affected and not outcome.rows:
            return False
        self._doubted.add(reader)
        doubt = Gap(reader, f"It is in a cycle with {parent}, so all of it is taken as affected.", "Review it by hand.")
        earlier, self._verdicts[reader] = self._verdicts[reader], judge(reader, self._sides, doubt)
        self._verdicts[reader].edits += earlier.edits
        self._verdicts[reader].effects += earlier.effects
        return True
