"""Scores an ML model on both sides of a table, and says how far its predictions move."""

import math
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from statistics import fmean, pstdev
from typing import Any

from msgspec.structs import replace

from downwind.errors import InputError
from downwind.measure.models.examples import Example, examples, has_infinity
from downwind.measure.models.predictors import Predictor
from downwind.measure.tables.bins import FEWEST_SUMMARISED, binned, span_of, tidy
from downwind.measure.tables.change import MeasuredTable
from downwind.report.measure import ErrorMetric, PredictionEffect

_FEWEST_TO_LEARN = 30
_HELD_OUT = "01234"  # last digits of a row's draw: a stand-in's error is taken on rows that it did not learn from

Scored = list[tuple[Example, Any]]


class ScoredTable:
    """`features` gives the column, in lower case, behind each name that the model takes."""

    def __init__(self, table: MeasuredTable, features: Mapping[str, str], label: str | None) -> None:
        self._fewest = 1 if table.comparison.show_values else FEWEST_SUMMARISED
        self._settings, found = table.comparison.sides.settings, table.measurement
        columns = [table.shared[column] for column in features.values()]
        if unstable := [column.name for column in columns if column in table.comparison.unstable]:
            raise InputError(f"Its input {unstable[0]} differs between two runs of the base.")
        if not found.rows_before:
            raise InputError(f"{found.model} has no rows.")
        self._names = [
            column.name if name.islower() and name == column.name.lower() else name
            for name, column in zip(features, columns, strict=True)
        ]
        share = self._settings.max_scored_rows / max(found.rows_before, found.rows_after)
        self._sides = [
            examples(table.comparison, side, columns, table.shared.get(label or ""), share) for side in (0, 1)
        ]
        self._table, self._sampled = found.model, share < 1 or table.comparison.window is not None

    def by_model(self, predictor: Predictor) -> tuple[PredictionEffect, list[Any]]:
        """The effect, and every answer that the model gave."""
        if predictor.is_endpoint and any(has_infinity(row.inputs) for side in self._sides for row in side):
            raise InputError("An input is infinite, which the JSON of an endpoint cannot hold.")
        scored = self._scored(lambda rows: predictor.predict(self._names, rows))
        effect = self._effect(scored, self._settings.prediction_tolerance)
        answers = [answer for side in scored for _, answer in side]
        return replace(effect, method="model", **_figures(scored, scored, self._fewest)), answers

    def by_proxy(self) -> PredictionEffect:
        """With no label or no scikit-learn, all that can be said is in how many rows an input differs."""
        training = [row for row in self._sides[0] if row.label is not None and row.draw[-1] not in _HELD_OUT]
        if self._settings.proxy and len(training) >= _FEWEST_TO_LEARN and find_spec("sklearn"):
            from downwind.measure.models.proxy import Proxy

            try:
                scored = self._scored(Proxy([(*row.inputs, row.label) for row in training]).predict)
            except InputError:
                pass  # it cannot learn this label
            else:
                held_out = [[pair for pair in side if pair[0].draw[-1] in _HELD_OUT] for side in scored]
                figures = _figures(scored, held_out, self._fewest)
                return replace(self._effect(scored, self._settings.prediction_tolerance), **figures)
        return replace(self._effect(self._scored(list), self._settings.tolerance), inputs_only=True)

    def _scored(self, predict: Callable[[list[tuple[Any, ...]]], Sequence[Any]]) -> list[Scored]:
        """Equal inputs are scored once, so a model that answers at random moves only where its inputs do."""
        distinct = {repr(row.inputs): row.inputs for side in self._sides for row in side}
        answers = dict(zip(distinct, map(_unwrapped, predict(list(distinct.values()))), strict=True))
        return [[(row, answers[repr(row.inputs)]) for row in side] for side in self._sides]

    def _effect(self, scored: list[Scored], tolerance: float) -> PredictionEffect:
        groups: dict[str, tuple[list[Any], list[Any]]] = {}
        for side, pairs in enumerate(scored):
            for row, prediction in pairs:
                groups.setdefault(row.identity, ([], []))[side].append(prediction)
        paired = sum(min(len(old), len(new)) for old, new in groups.values())
        kept = sum(_in_common(old, new, tolerance, self._settings.absolute_tolerance) for old, new in groups.values())
        return PredictionEffect(
            method="proxy",
            table=self._table,
            rows=paired,
            changed=paired - kept,
            rows_removed=len(scored[0]) - paired,
            rows_added=len(scored[1]) - paired,
            sampled=self._sampled,
        )


def _unwrapped(prediction: Any) -> Any:
    """A frame of one column gives each prediction as a record."""
    members = list(prediction.values()) if isinstance(prediction, dict) else prediction
    if isinstance(members, list | tuple):
        return _unwrapped(members[0]) if len(members) == 1 else tuple(map(_unwrapped, members))
    return None if isinstance(prediction, float) and not math.isfinite(prediction) else prediction


def _in_common(old: list[Any], new: list[Any], relative: float, absolute: float) -> int:
    """The size of the intersection of two bags."""

    def order(value: Any) -> tuple[Any, ...]:
        if isinstance(value, tuple):
            return 2, tuple(map(order, value))
        return (0, value) if isinstance(value, int | float) else (1, repr(value))

    def equal(one: Any, other: Any) -> bool:
        if isinstance(one, tuple) and isinstance(other, tuple):
            return len(one) == len(other) and all(map(equal, one, other))
        are_numbers = isinstance(one, int | float) and isinstance(other, int | float)
        if are_numbers and (isinstance(one, float) or isinstance(other, float)):
            return math.isclose(one, other, rel_tol=relative, abs_tol=absolute)
        return bool(one == other)

    old, new, found = sorted(old, key=order), sorted(new, key=order), 0
    while old and new:
        if equal(old[-1], new[-1]):
            found += 1
            del old[-1], new[-1]
        else:
            (old if order(old[-1]) > order(new[-1]) else new).pop()
    return found


def _figures(scored: list[Scored], judged: list[Scored], fewest: int) -> dict[str, Any]:
    """A side of under `fewest` rows gets none, as they would give its values away."""
    numbers = [[float(guess) for _, guess in side if isinstance(guess, int | float)] for side in scored]
    span = span_of((fmean(side), pstdev(side)) for side in numbers if len(side) >= FEWEST_SUMMARISED)
    answered = [[(guess, row.label) for row, guess in side if None not in (guess, row.label)] for side in judged]
    metric = _metric([pair for side in answered for pair in side])
    figures: dict[str, Any] = {"span": span, "metric": metric}
    for name, values, pairs in zip(("before", "after"), numbers, answered, strict=True):
        figures[f"mean_{name}"] = tidy(fmean(values)) if len(values) >= fewest else None
        figures[f"bins_{name}"] = binned(values, span) if span and len(values) >= fewest else ()
        errors = [_error(*pair) for pair in pairs] if metric else []
        figures[f"error_{name}"] = tidy(fmean(errors)) if len(errors) >= fewest else None
    return figures


def _metric(pairs: list[tuple[Any, Any]]) -> ErrorMetric | None:
    if not pairs or any(isinstance(guess, tuple) for guess, _ in pairs):
        return None
    if all(isinstance(value, int | float) for pair in pairs for value in pair):
        return "error rate" if all(value in (0, 1) for pair in pairs for value in pair) else "mean absolute error"
    # A score cannot be held against the name of a class.
    return None if any(isinstance(guess, float) for guess, _ in pairs) else "error rate"


def _error(guess: Any, label: Any) -> float:
    are_numbers = isinstance(guess, int | float) and isinstance(label, int | float)
    return float(abs(guess - label) if are_numbers else str(guess).lower() != str(label).lower())
