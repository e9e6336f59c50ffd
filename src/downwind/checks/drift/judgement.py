"""From a definition's timeline to one verdict, and the revision that earned it."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from downwind.checks.drift.definitions import DefinitionVersion, VersionHistory
from downwind.checks.drift.kinds import KINDS, TERM, DefinitionKind
from downwind.config.settings import DriftSettings
from downwind.meaning import Classification

# Compares the revisions at two positions.
_Compare = Callable[[int, int], Classification]


class Judgement(NamedTuple):
    """`cause` brought in what the verdict is about. `earlier` are the revisions that broke the meaning before it."""

    verdict: Classification
    baseline: DefinitionVersion
    present: DefinitionVersion
    cause: DefinitionVersion
    earlier: tuple[DefinitionVersion, ...] = ()


def judge(kind: DefinitionKind, timeline: VersionHistory, vocabulary: DriftSettings) -> Judgement | None:
    """None if it was not edited. A rename or a move makes a version too, and is no edit."""
    every = timeline.revisions
    revisions = [each for at, each in enumerate(every) if at == 0 or each.content != every[at - 1].content]
    last = len(revisions) - 1
    if not last:
        return None
    if revisions[0].content == revisions[last].content:
        undoing = revisions[last]
        reason = f"it was edited, and put back in {undoing.label}"
        return Judgement(Classification("COSMETIC", (reason,)), every[0], every[-1], revisions[last])

    @cache
    def compare(old: int, new: int) -> Classification:
        return kind.compare(revisions[old].content, revisions[new].content, vocabulary)

    verdict = compare(0, last)
    if verdict.label == "COSMETIC":
        return Judgement(verdict, every[0], every[-1], revisions[last])
    breaks = _lasting_breaks(compare, last)
    start = 0
    if verdict.label != "BREAKING" and breaks and _is_hidden(breaks[-1], last, compare, kind.noun == KINDS[TERM].noun):
        start, verdict = breaks[-1] - 1, compare(breaks[-1] - 1, breaks[-1])
    elif verdict.label == "CLARIFYING":
        start = _doubted_baseline(compare, last)
        verdict = compare(start, last)
    if verdict.label == "BREAKING" and breaks:
        cause, earlier = breaks[-1], tuple(revisions[at] for at in breaks[:-1])
    else:
        cause, earlier = next(at for at in range(start + 1, last + 1) if compare(start, at).label == verdict.label), ()
    return Judgement(verdict, revisions[start], every[-1], revisions[cause], earlier)


def _doubted_baseline(compare: _Compare, last: int) -> int:
    """A revision that only clarified the baseline, as a first definition does, and whose meaning may have moved."""
    clarified = (at for at in range(1, last) if not compare(0, at).is_substance)
    return next((at for at in clarified if compare(at, at + 1).label == compare(at, last).label == "REVIEW"), 0)


def _lasting_breaks(compare: _Compare, last: int) -> list[int]:
    """The positions of the revisions that broke the meaning, without those that the next real edit undid."""
    standing: list[int] = []
    for at in range(1, last + 1):
        if not compare(at - 1, at).is_substance:
            continue
        if standing and not compare(standing[-1] - 1, at).is_substance:
            standing.pop()
        elif compare(at - 1, at).label == "BREAKING":
            standing.append(at)
    return standing


def _is_hidden(at: int, last: int, compare: _Compare, is_prose: bool) -> bool:
    """Whether this break holds though the two ends do not show it.

    It can be to a detail that the baseline did not yet state, or a later rewrite of prose can blur it.
    """
    was_on_the_way_back = not compare(0, last).is_substance and compare(0, at - 1).label == "BREAKING"
    since_then = compare(at - 1, last).label
    return not was_on_the_way_back and (since_then == "BREAKING" or (since_then == "REVIEW" and is_prose))
