"""From a definition's timeline to one verdict, and the revision that earned it."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from downwind.checks.drift.definitions import Definition, Revision, Timeline
from downwind.config.drift import DriftSettings
from downwind.meaning import Classification

# Compares the revisions at two positions.
_Compare = Callable[[int, int], Classification]


class Judgement(NamedTuple):
    """`cause` brought in what the verdict is about. `earlier` are the revisions that broke the meaning before it."""

    definition: Definition
    verdict: Classification
    baseline: Revision
    present: Revision
    cause: Revision
    earlier: tuple[Revision, ...] = ()


def judge(definition: Definition, timeline: Timeline, vocabulary: DriftSettings) -> Judgement | None:
    """None if it was not edited. A rename or a move makes a version too, and is no edit."""
    every = timeline.revisions
    revisions = [each for at, each in enumerate(every) if at == 0 or each.content != every[at - 1].content]
    last = len(revisions) - 1
    if not last:
        return None
    if revisions[0].content == revisions[last].content:
        reason = f"it was edited, and put back in version {revisions[last].version}"
        return Judgement(definition, Classification("COSMETIC", (reason,)), every[0], every[-1], revisions[last])

    @cache
    def compare(old: int, new: int) -> Classification:
        return definition.kind.compare(revisions[old].content, revisions[new].content, vocabulary)

    verdict = compare(0, last)
    if verdict.label == "COSMETIC":
        return Judgement(definition, verdict, every[0], every[-1], revisions[last])
    breaks = [at for at in range(1, last + 1) if compare(at - 1, at).label == "BREAKING"]
    start = 0
    if verdict.label != "BREAKING" and breaks and _stands(breaks, verdict, compare, last):
        start, verdict = breaks[-1] - 1, compare(breaks[-1] - 1, breaks[-1])
    lasting = [at for at in breaks if not _is_undone(at, breaks, compare)] or breaks
    if verdict.label == "BREAKING" and lasting:
        cause, earlier = lasting[-1], tuple(revisions[at] for at in lasting[:-1])
    else:
        cause, earlier = next(at for at in range(1, last + 1) if compare(0, at).label == verdict.label), ()
    return Judgement(definition, verdict, revisions[start], every[-1], revisions[cause], earlier)


def _stands(breaks: list[int], overall: Classification, compare: _Compare, last: int) -> bool:
    """Whether the latest break still holds, though the two ends do not show it.

    A later rewrite can blur it, or it can be to a detail that the baseline did not yet state.
    """
    at = breaks[-1]
    is_blurred = overall.label == "REVIEW" or compare(0, at - 1).label != "BREAKING"
    return is_blurred and not _is_undone(at, breaks, compare) and compare(at - 1, last).label in ("BREAKING", "REVIEW")


def _is_undone(at: int, breaks: list[int], compare: _Compare) -> bool:
    """Whether this break is one of two neighbours that cancel out."""
    place = breaks.index(at)
    pairs = [breaks[start : start + 2] for start in (place - 1, place) if 0 <= start < len(breaks) - 1]
    return any(compare(first - 1, second).label in ("COSMETIC", "CLARIFYING") for first, second in pairs)
