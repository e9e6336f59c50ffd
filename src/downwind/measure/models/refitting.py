"""Refits a model on each side, to learn whether retraining would mend what a change does to it.

One edited row can reshape a tree, so two refits differ by chance, and often by more than the budget. Each half of the
rows is therefore held out in turn, which judges every row, and a rise counts only if it is past two standard errors and
shows in both halves. With one held-out set and the budget alone, about one harmless change in five comes out `worse`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import stdev
from typing import NamedTuple

from downwind.errors import InputError
from downwind.measure.models.metrics import Answer, Judged, allowance, error, guessing_error
from downwind.measure.models.pairs import Pair, Row
from downwind.measure.models.predictors import Inputs
from downwind.report.measure import ErrorMetric

#: Takes the training rows, their labels, and the rows to answer for.
Refit = Callable[[Inputs, Sequence[object], Inputs], list[Answer]]

_FEWEST_TO_LEARN = 15  # in each half
_BLOCKS = 10  # the spread of a difference over this many parts of the rows gives its standard error
_MOST_CHANCE = 0.04  # of the error: on few rows nothing is significant, and no change passes on a larger rise
_TOO_GOOD = 0.5  # an edit to a feature that halves the error has seldom done it honestly
_REAL_GAIN = 0.01  # of the error of guessing


class Refits(NamedTuple):
    """The errors of copies that learnt from each side. `rise` is in the base's unit; chance can make `noise` of it.

    `lesser_rise` is that of the half which fares better. A value that only the held-out half has can lie just on a
    tree's threshold, where rounding in another unit sends all its rows the other way.
    """

    before: float
    after: float
    rise: float
    lesser_rise: float
    noise: float
    guessing: float

    def is_worse(self, budget: float) -> bool:
        allowed = allowance(budget, self.before, self.guessing)
        return self.rise > self.noise and min(self.rise, self.lesser_rise) > allowed

    def may_be_worse(self, budget: float) -> bool:
        return self.rise > allowance(max(budget, _MOST_CHANCE), self.before, self.guessing)

    @property
    def is_too_good(self) -> bool:
        return -self.rise > max(_TOO_GOOD * self.before, _REAL_GAIN * self.guessing, self.noise)


def held_out_answers(refit: Refit, pairs: Sequence[Pair], side: int) -> list[list[Judged]]:
    """For the base's labelled rows in each half, from a copy that learnt from the other half of this side's rows.

    At the head, a row has the head's values, or the base's if it was lost: dropping the hard cases is no gain.
    """
    found = []
    for half in (0, 1):
        own = ((pair.old, pair.new)[side] for pair in pairs if pair.is_uniform and _half(pair) != half)
        training = [row for row in own if row and row.label is not None]
        asked = [
            (served(pair, side), pair.weight)
            for pair in pairs
            if pair.old and _half(pair) == half and pair.old.label is not None
        ]
        if min(len(training), len(asked)) < _FEWEST_TO_LEARN:
            raise InputError(f"The {('base', 'head')[side]} has too few labelled rows.")
        answers = refit(
            [row.inputs for row in training], [row.label for row in training], [row.inputs for row, _ in asked]
        )
        if any(answer.value is None for answer in answers):
            raise InputError("Some answers of a refitted copy are missing or not finite.")
        found.append([Judged(each, row.label, weight) for each, (row, weight) in zip(answers, asked, strict=True)])
    return found


def served(pair: Pair, side: int) -> Row:
    """The row that a side is judged on. The base's stands in for a row, or a label, that the head has lost."""
    if not (side and pair.new):
        return pair.row
    return pair.new._replace(label=pair.row.label) if pair.new.label is None else pair.new


def compared(metric: ErrorMetric, olds: Sequence[list[Judged]], news: Sequence[list[Judged]]) -> Refits:
    old, new = olds[0] + olds[1], news[0] + news[1]
    before, after = error(metric, old), error(metric, new)
    if before is None or after is None:
        raise InputError("Its label has only one value.")
    guessing = guessing_error(metric, old)
    # A label in another unit has errors in that unit.
    scale = guessing / (guessing_error(metric, new) or 1) if metric == "mean absolute error" else 1

    def rises(parts: Iterable[tuple[list[Judged], list[Judged]]]) -> list[float]:
        errors = ((error(metric, one), error(metric, other)) for one, other in parts)
        return [b * scale - a for a, b in errors if a is not None and b is not None]

    rise, by_block = after * scale - before, rises((old[at::_BLOCKS], new[at::_BLOCKS]) for at in range(_BLOCKS))
    noise = 2 * stdev(by_block) / math.sqrt(len(by_block)) if len(by_block) > 1 else 0
    return Refits(before, after, rise, min(rises(zip(olds, news, strict=True)), default=rise), noise, guessing)


def _half(pair: Pair) -> int:
    return int(pair.row.draw[-1], 16) % 2
