"""A plain gradient-boosted model, standing in for one that downwind cannot train."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from downwind.errors import InputError

#: The features, then the label.
Examples = Sequence[Sequence[Any]]

_NUMBERS = int | float | Decimal
_MOST_CLASSES = 20
_MOST_CATEGORIES = 200


class Proxy:
    """Raises InputError if nothing can be learnt from `training`. With `labels`, it judges the task by those."""

    def __init__(self, training: Examples, labels: Collection[Any] = ()) -> None:
        classes = {str(label): label for label in labels or (row[-1] for row in training)}
        self.classifies = len(classes) <= 2 or not all(isinstance(label, _NUMBERS) for label in classes.values())
        if self.classifies and len(classes) > _MOST_CLASSES:
            raise InputError(f"Its label is no number, and has more than {_MOST_CLASSES} values.")
        known = (place for place in range(len(training[0]) - 1) if any(row[place] is not None for row in training))
        self._classes, self._codes = classes, {place: _codes([row[place] for row in training]) for place in known}
        kind = HistGradientBoostingClassifier if self.classifies else HistGradientBoostingRegressor
        model = kind(random_state=0, early_stopping=False, categorical_features=list(map(bool, self._codes.values())))
        label = str if self.classifies else float
        try:
            # On so few rows threads gain nothing, and on a busy machine they wait for each other for minutes.
            with threadpool_limits(1):
                self._model = model.fit(self._matrix(training), [label(row[-1]) for row in training])
        except ValueError as error:
            raise InputError(f"The stand-in cannot learn from these rows: {str(error).splitlines()[0]}") from error

    def predict(self, rows: Examples) -> list[Any]:
        with threadpool_limits(1):
            predicted = self._model.predict(self._matrix(rows)).tolist()
        return [self._classes[each] for each in predicted] if self.classifies else list(predicted)

    def _matrix(self, rows: Examples) -> Any:
        return np.array([[_encoded(row[at], codes) for at, codes in self._codes.items()] for row in rows], dtype=float)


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
