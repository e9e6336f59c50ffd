"""A plain gradient-boosted model, standing in for one that downwind cannot train."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from downwind.errors import InputError

#: The features, then the label.
Examples = Sequence[Sequence[Any]]

_NUMBERS = int | float | Decimal
_MOST_CLASSES = 20
_MOST_CATEGORIES = 200
_Z_95 = 1.96


class Scores(NamedTuple):
    classifies: bool
    stale: float
    fresh: float
    low: float
    high: float


def compare(stale: Examples, fresh: Examples, held_out: Examples) -> Scores:
    """Train on each set and score both on the same rows. The interval is that of the paired differences."""
    labels = {row[-1] for row in (*fresh, *held_out)}
    classifies = len(labels) <= 2 or not all(isinstance(label, _NUMBERS) for label in labels)
    if classifies and len(labels) > _MOST_CLASSES:
        raise InputError(f"Its label is no number, and has more than {_MOST_CLASSES} values.")
    without, with_all = _errors(stale, held_out, classifies), _errors(fresh, held_out, classifies)
    differences = [a - b for a, b in zip(without, with_all, strict=True)]
    mean, margin = fmean(differences), _Z_95 * stdev(differences) / math.sqrt(len(differences))
    return Scores(classifies, fmean(without), fmean(with_all), mean - margin, mean + margin)


def _errors(training: Examples, held_out: Examples, classifies: bool) -> list[float]:
    known = [place for place in range(len(training[0]) - 1) if any(row[place] is not None for row in training)]
    codes = {place: _codes([row[place] for row in training]) for place in known}

    def features(rows: Examples) -> Any:
        return np.array([[_encoded(row[place], codes[place]) for place in known] for row in rows], dtype=float)

    kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    label = str if classifies else float
    model = kind(random_state=0, early_stopping=False, categorical_features=[bool(codes[place]) for place in known])
    try:
        predicted = model.fit(features(training), [label(row[-1]) for row in training]).predict(features(held_out))
    except ValueError as error:
        raise InputError(f"The stand-in cannot learn from these rows: {str(error).splitlines()[0]}") from error
    pairs = zip(predicted, (label(row[-1]) for row in held_out), strict=True)
    return [float(guess != truth if classifies else abs(guess - truth)) for guess, truth in pairs]


def _codes(values: Sequence[Any]) -> dict[str, int]:
    """A number for each common category; none for a column of numbers or times."""
    if all(value is None or isinstance(value, _NUMBERS | date) for value in values):
        return {}
    common = Counter(str(value) for value in values if value is not None).most_common(_MOST_CATEGORIES)
    return {category: code for code, (category, _) in enumerate(common)}


def _encoded(value: Any, codes: dict[str, int]) -> float:
    if codes:
        return codes.get(str(value), math.nan)
    return value.toordinal() if isinstance(value, date) else float(value) if isinstance(value, _NUMBERS) else math.nan
