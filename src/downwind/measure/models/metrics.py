"""How wrong a model's answers are. Each row has a weight, which is the number of rows that it stands for."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import Any, NamedTuple

from downwind.report.measure import ErrorMetric

# Fewer of the labels than this are among a classifier's classes when its code derives the target from the column.
_KNOWN_LABELS = 0.9
_NEARLY_PERFECT = 0.1  # of the error of guessing. One row can add a large share to a smaller error than that


class Answer(NamedTuple):
    """`value` is None where it is missing or not finite. A classifier may give the `probabilities` of its classes."""

    value: Any
    probabilities: dict[str, float] | None = None

    @property
    def number(self) -> float | None:
        """What can be averaged: the prediction, or the probability of the second of two classes."""
        if self.probabilities:
            return [*self.probabilities.values()][1] if len(self.probabilities) == 2 else None
        return float(self.value) if isinstance(self.value, int | float) else None


class Judged(NamedTuple):
    answer: Answer
    label: Any
    weight: float = 1


def class_of(value: Any) -> str:
    """True, 1 and 1.0 are one class."""
    return f"{float(value):.17g}" if isinstance(value, int | float) else str(value).lower()


def are_scores(answers: Sequence[Answer], labels: Sequence[Any]) -> bool:
    """Whether bare numbers are the probabilities of a label that is 0 or 1."""
    values = [answer.value for answer in answers if answer.value is not None and not answer.probabilities]
    are_shares = all(isinstance(value, int | float) and 0 <= value <= 1 for value in values)
    return bool(labels) and all(label in (0, 1) for label in labels) and are_shares and bool(set(values) - {0, 1})


def as_probability(answer: Answer) -> Answer:
    if answer.probabilities or answer.number is None:
        return answer
    return Answer(int(answer.number >= 0.5), {"0": 1 - answer.number, "1": answer.number})


def metric_for(rows: Sequence[Judged]) -> ErrorMetric | None:
    """None if the answers cannot be held against these labels."""
    if not rows or any(isinstance(row.answer.value, tuple) for row in rows):
        return None
    if classes := rows[0].answer.probabilities:
        labels = [class_of(row.label) for row in rows]
        if fmean(label in classes for label in labels) < _KNOWN_LABELS:
            return None
        return "1 - AUC" if len(set(labels)) > 1 else "error rate"
    values = [value for row in rows for value in (row.answer.value, row.label)]
    if all(isinstance(value, int | float) for value in values):
        return "error rate" if all(value in (0, 1) for value in values) else "mean absolute error"
    # Neither a score nor a class that its code has numbered can be held against the name of a class.
    named = {class_of(row.label) for row in rows}
    return "error rate" if fmean(class_of(row.answer.value) in named for row in rows) >= _KNOWN_LABELS else None


def error(metric: ErrorMetric, rows: Sequence[Judged]) -> float | None:
    """None if these rows do not define it. With several classes, the AUC is the mean of each against the rest."""
    if metric != "1 - AUC":
        return fmean([loss(metric, row) for row in rows], [row.weight for row in rows]) if rows else None
    labels = [class_of(row.label) for row in rows]
    classes = sorted(set(labels))
    if len(classes) < 2:
        return None
    return 1 - fmean(_auc(rows, labels, each) for each in (classes[1:] if len(classes) == 2 else classes))


def loss(metric: ErrorMetric, row: Judged) -> float:
    if metric == "mean absolute error":
        return float(abs(row.answer.value - row.label))
    return float(class_of(row.answer.value) != class_of(row.label))


def guessing_error(metric: ErrorMetric, rows: Sequence[Judged]) -> float:
    """That of giving one answer for every row."""
    if metric == "1 - AUC":
        return 0.5
    if metric == "error rate":
        return 1 - max(Counter(class_of(row.label) for row in rows).values()) / len(rows)
    weights = [row.weight for row in rows]
    mean = fmean([row.label for row in rows], weights)
    return fmean([abs(row.label - mean) for row in rows], weights)


def allowance(share: float, error: float, guessing: float) -> float:
    """By how much an error may rise, under a budget of this share."""
    return share * max(error, _NEARLY_PERFECT * guessing)


def class_numbers(answers: Sequence[Answer], labels: Sequence[Any]) -> dict[str, int]:
    """Where a classifier's classes are numbers and its labels as many words: the numbers that LabelEncoder gives."""
    words = sorted({label for label in labels if isinstance(label, str)})
    classes = {each for answer in answers for each in answer.probabilities or [class_of(answer.value)]}
    is_numbered = classes == set(map(str, range(len(words)))) and classes.isdisjoint(words)
    return {word: number for number, word in enumerate(words)} if is_numbered else {}


def spread(values: Sequence[float], weights: Sequence[float]) -> tuple[float, float]:
    """The mean and the deviation."""
    mean = fmean(values, weights)
    return mean, math.sqrt(fmean([(value - mean) * (value - mean) for value in values], weights))


def _auc(rows: Sequence[Judged], labels: Sequence[str], positive: str) -> float:
    ranked = sorted(
        ((row.answer.probabilities or {}).get(positive, 0), label == positive, row.weight)
        for row, label in zip(rows, labels, strict=True)
    )
    area = positives = negatives = 0.0
    for _, tied in groupby(ranked, itemgetter(0)):
        tied_positives = tied_negatives = 0.0
        for _, is_positive, weight in tied:
            if is_positive:
                tied_positives += weight
            else:
                tied_negatives += weight
        area += tied_positives * (negatives + tied_negatives / 2)
        positives += tied_positives
        negatives += tied_negatives
    return area / (positives * negatives)
