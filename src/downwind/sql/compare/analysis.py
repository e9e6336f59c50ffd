"""Follows a change through a project: each table that it reaches is judged once, after its parents."""

from collections import deque
from collections.abc import Callable, Collection, Container, Mapping
from itertools import pairwise

from msgspec import Struct

from downwind.sql.compare.judging import judge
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
    return analysed_pair(base, head, edited, within)[1]


def analysed_pair(
    base: Revision, head: Revision, edited: Collection[str], within: Container[str] | None = None
) -> tuple[RevisionPair, Analysis]:
    """For a caller that has more to ask of the tables, which stay bound in the pair."""
    sides = RevisionPair(base, head, edited)
    walk = _Walk(sides, head, within)
    if not walk.run():
        assert head.frontier
        head.frontier.abandon()
        return analysed_pair(base, head, edited, within)
    verdicts = walk.verdicts.values()
    edits = {edit for verdict in verdicts for edit in verdict.edits}
    effects = {effect for verdict in verdicts for effect in verdict.effects}
    outcomes = sorted(sides.outcomes.items())
    affected = {place for _, each in outcomes for place in each.affected.values()}
    for name, outcome in outcomes:
        if outcome.rows and outcome.relation.stars and any(each and each.shows_rest for each in sides.tables(name)):
            affected.add(Place(name, None))
    return sides, Analysis(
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

    def __init__(self, sides: RevisionPair, head: Revision, within: Container[str] | None) -> None:
        self._sides, self._head, self._within = sides, head, within
        self._readers: dict[str, list[str]] = {}
        self.verdicts: dict[str, TableComparison] = {}
        self.suspects: set[str] = set()
        self._doubted: set[str] = set()
        self._above_edits: set[str] = set()

    def run(self) -> bool:
        """Each round takes in the costly readers of the tables that differed in the last.

        False if the frontier cannot advance to them, or one shows that a table was judged before its parent.
        """
        frontier = self._head.frontier
        entered = self._round(self._sides.edited)
        while frontier and entered:
            late = [
                (parent, reader)
                for parent in entered
                if parent in self._sides.outcomes
                for reader in self._kept(self._head.readers(parent), parent)
                if reader not in self._readers[parent]
            ]
            new = sorted({reader for _, reader in late if reader not in self.verdicts})
            is_early = any(reader in self.verdicts and parent in self._parents(reader) for parent, reader in late)
            if is_early or not frontier.advance(new):
                return False
            entered = self._round(new)
        return True

    def _kept(self, readers: Collection[str], parent: str) -> list[str]:
        return sorted({each for each in readers if self._within is None or each in self._within} - {parent})

    def _round(self, starts: Collection[str]) -> list[str]:
        """Judge these tables, and those beyond them that the change reaches. It gives all that it may have reached."""

        def readers(name: str) -> list[str]:
            found = self._kept((self._head.frontier or self._head).readers(name), name)
            return self._readers.setdefault(name, [each for each in found if each not in self.verdicts])

        self.suspects.update(starts)
        entered = reachable(sorted(starts), readers)
        self._drop_false_cycles()
        self._above_edits = set(reachable(self._sides.edited, inverted(self._readers).__getitem__))
        with progress("Comparing SQL", len(entered)) as advance:
            self._by_level({name: self._readers[name] for name in entered}, advance)
            left = {name: self._readers[name] for name in entered if name not in self.verdicts}
            below = {name: left[name] for level in levels(inverted(left)) for name in level}  # lead to no cycle
            self._untangle(below, advance)
            self._by_level(below, advance)
        return entered

    def _drop_false_cycles(self) -> None:
        """A table that merely mentions its reader's name would keep all below it from being judged side by side."""
        while cycle := cycle_in(self._readers):
            false = [(parent, reader) for parent, reader in pairwise(cycle) if parent not in self._parents(reader)]
            if not false:
                return
            for parent, reader in false:
                self._readers[parent].remove(reader)

    def _by_level(self, readers: Mapping[str, list[str]], advance: Callable[[int], None]) -> None:
        for level in map(sorted, levels(readers)):
            suspects = [name for name in level if name in self.suspects]
            self.verdicts |= dict.fromkeys(level, TableComparison())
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
        return judge(name, self._sides, needs_types=name in self._above_edits)

    def _record(self, name: str, verdict: TableComparison) -> None:
        self.verdicts[name] = verdict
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
        entered = {*self.verdicts, *later}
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
                    if reader in self.verdicts and reader not in self._doubted and parent in self._parents(reader):
                        self._doubt(reader)
                        judged.append(reader)
        return reached

    def _doubt(self, name: str) -> None:
        """All of it is taken as affected. That hides nothing, so it is no gap: jobs often feed a queue in a circle."""
        self._doubted.add(name)
        self._sides.forget_head_answers()
        earlier, verdict = self.verdicts[name], judge(name, self._sides, is_doubted=True)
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
    frontier: None = None

    def table(self, name: str) -> Table | None:
        return Table(name, (Query(self.sql),), dialect=self.dialect) if name == self.name else None

    def resolve(self, parts: tuple[str, ...]) -> str | None:
        return None

    def readers(self, name: str) -> Collection[str]:
        return ()
