"""Follows a change through a project: each table that it reaches is judged once, after its parents."""

from collections import deque
from collections.abc import Callable, Collection, Container, Mapping
from itertools import pairwise

from msgspec import Struct

from downwind.sql.compare.judging import judge
from downwind.sql.compare.passing import rows_passed_on
from downwind.sql.compare.revision_pair import RevisionPair, TableComparison, WorkerResult
from downwind.sql.results import Analysis, Place
from downwind.sql.revision import Query, Revision, Table
from downwind.support.graphs import cycle_in, inverted, levels, reachable
from downwind.support.parallel import each_of
from downwind.support.progress import progress


def analyse(base: Revision, head: Revision, edited: Collection[str], within: Container[str] | None = None) -> Analysis:
    """Compare two revisions. `edited` names every table that may differ; those that do not cost no parsing.

    With `within`, the change is followed only into those tables.
    """
    return analyse_pair(RevisionPair(base, head, edited), within)


def analyse_pair(sides: RevisionPair, within: Container[str] | None = None) -> Analysis:
    """For a caller that has more to ask of the tables, which stay bound in `sides`."""
    walk = _Walk(sides, within)
    verdicts = walk.run()
    edits = {edit for verdict in verdicts for edit in verdict.edits}
    effects = {effect for verdict in verdicts for effect in verdict.effects}
    outcomes = sorted(sides.outcomes.items())
    affected = {place for _, each in outcomes for place in each.affected.values()}
    for name, outcome in outcomes:
        if outcome.rows and outcome.relation.stars and any(each and each.shows_rest for each in sides.tables(name)):
            affected.add(Place(name, None))
    return Analysis(
        tuple(sorted(edits, key=lambda edit: (_order(edit.place), edit.kind, edit.before or "", edit.after or ""))),
        tuple(sorted(effects, key=lambda e: (_order(e.source), _order(e.target), e.by, e.expression or ""))),
        tuple(sorted(affected, key=_order)),
        {name: outcome.failure for name, outcome in outcomes if outcome.failure},
        tuple(sorted({gap for verdict in verdicts for gap in verdict.gaps})),
        frozenset(place for _, outcome in outcomes for place in outcome.gone),
        len(walk.suspects),
        added=frozenset(Place(name, key) for name, outcome in outcomes for key in outcome.added),
        differing=frozenset(sides.outcomes),
        layouts={name: outcome.layout for name, outcome in outcomes if outcome.layout and not outcome.rows},
    )


def _order(place: Place) -> tuple[str, str]:
    return place.table, place.column or ""


class _Walk:
    """Orders tables by `readers`, which renders nothing. Where that has a cycle, by what they really read."""

    def __init__(self, sides: RevisionPair, within: Container[str] | None) -> None:
        self._sides = sides
        self._readers: dict[str, list[str]] = {}
        self._verdicts: dict[str, TableComparison] = {}
        self.suspects = set(sides.edited)
        self._doubted: set[str] = set()

        def readers(name: str) -> list[str]:
            found = {reader for reader in sides.readers(name) if within is None or reader in within}
            return self._readers.setdefault(name, sorted(found - {name}))

        reachable(sorted(sides.edited), readers)
        self._drop_false_cycles()
        self._above_edits = set(reachable(sides.edited, inverted(self._readers).__getitem__))

    def _drop_false_cycles(self) -> None:
        """A table that merely mentions its reader's name would keep all below it from being judged side by side."""
        while cycle := cycle_in(self._readers):
            false = [(parent, reader) for parent, reader in pairwise(cycle) if parent not in self._parents(reader)]
            if not false:
                return
            for parent, reader in false:
                self._readers[parent].remove(reader)

    def run(self) -> list[TableComparison]:
        with progress("Comparing SQL", len(self._readers)) as advance:
            self._by_level(self._readers, advance)
            left = {name: readers for name, readers in self._readers.items() if name not in self._verdicts}
            below = {name: left[name] for level in levels(inverted(left)) for name in level}  # lead to no cycle
            self._untangle(below, advance)
            self._by_level(below, advance)
        return list(self._verdicts.values())

    def _by_level(self, readers: Mapping[str, list[str]], advance: Callable[[int], None]) -> None:
        for level in map(sorted, levels(readers)):
            suspects = [name for name in level if name in self.suspects]
            self._verdicts |= dict.fromkeys(level, TableComparison())
            advance(len(level) - len(suspects))
            for name, (verdict, learned) in zip(suspects, each_of(self._examine, suspects), strict=True):
                self._sides.learn(name, learned)
                self._record(name, verdict)
                advance(1)

    def _examine(self, name: str) -> tuple[TableComparison, WorkerResult]:
        sides = self._sides
        is_reached = sides.differs(name) or any(parent in sides.outcomes for parent in self._parents(name))
        verdict = self._judged(name) if is_reached else TableComparison()
        if name in sides.edited and not sides.differs(name):
            sides.base.more_keys.setdefault(name, sides.base.declared_keys(sides.tables(name)[1]))
        return verdict, sides.learned(name)

    def _judged(self, name: str) -> TableComparison:
        """An edit is compared in the light of all that is known of the types above it."""
        quick = None if name in self._above_edits else rows_passed_on(name, self._sides)
        return quick or judge(name, self._sides)

    def _record(self, name: str, verdict: TableComparison) -> None:
        self._verdicts[name] = verdict
        if verdict.outcome:
            self._sides.settle(name, verdict.outcome, verdict.effects)
            self.suspects.update(self._readers[name])

    def _parents(self, name: str) -> list[str]:
        after = self._sides.tables(name)[1]
        return (
            sorted(each for each in after.reads | after.missing if each in self._readers and each != name)
            if after
            else []
        )

    def _untangle(self, later: Collection[str], advance: Callable[[int], None]) -> None:
        entered = {*self._verdicts, *later}
        pending = deque(sorted(self.suspects - entered))
        while pending:
            stack = [(pending.popleft(), False)]
            while stack:
                name, is_ready = stack.pop()
                if is_ready:
                    pending += self._settle_in_cycle(name)
                    advance(1)
                elif name not in entered:
                    entered.add(name)
                    stack += [(name, True), *((parent, False) for parent in reversed(self._parents(name)))]

    def _settle_in_cycle(self, name: str) -> list[str]:
        """Some table must go before its parent. If that turns out to matter, it is judged again, warily."""
        self._record(name, self._examine(name)[0])
        judged, reached = [name], []
        for parent in judged:
            if outcome := self._sides.outcomes.get(parent):
                reached += self._readers[parent]
                for reader in self._readers[parent] if outcome.affected or outcome.rows else ():
                    if reader in self._verdicts and reader not in self._doubted and parent in self._parents(reader):
                        self._doubt(reader)
                        judged.append(reader)
        return reached

    def _doubt(self, name: str) -> None:
        """All of it is taken as affected. That hides nothing, so it is no gap: jobs often feed a queue in a circle."""
        self._doubted.add(name)
        self._sides.forget_head_answers()
        earlier, verdict = self._verdicts[name], judge(name, self._sides, is_doubted=True)
        verdict.edits += earlier.edits
        verdict.effects += earlier.effects
        verdict.gaps += earlier.gaps
        self._record(name, verdict)


def compare_queries(name: str, before: str, after: str, dialect: str) -> Analysis:
    """The edits are reported as those of a table called `name`."""
    return analyse(_OneQuery(name, before, dialect), _OneQuery(name, after, dialect), [name])


class _OneQuery(Struct, frozen=True):
    name: str
    sql: str
    dialect: str

    def table(self, name: str) -> Table | None:
        return Table(name, (Query(self.sql),), dialect=self.dialect) if name == self.name else None

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return None

    def readers(self, name: str) -> Collection[str]:
        return ()
