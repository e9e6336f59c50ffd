"""A metric's figures for each period, by its definition and its models in each of two revisions."""

import math
from collections.abc import Iterator
from typing import Any

from sqlglot import exp

from downwind.errors import DownwindError, InputError
from downwind.measure.tables.change import MeasuredChange
from downwind.project.metrics import METRIC_TIME, METRIC_VALUE, is_semantic_name
from downwind.report.measure import Figures, MetricFigures

_MOST_IN_A_REVIEW = 12


def measure_metrics(change: MeasuredChange) -> Iterator[tuple[str, MetricFigures | DownwindError]]:
    for metric in filter(is_semantic_name, change.models):
        try:
            figures = figures_of(metric, change, _MOST_IN_A_REVIEW)
        except DownwindError as error:
            yield metric, error
        else:
            yield metric, MetricFigures(metric=metric, period=change.period, figures=figures)


def figures_of(metric: str, change: MeasuredChange, most: int) -> tuple[Figures, ...]:
    """The `most` latest periods that have begun, oldest first. Raises DownwindError if either side cannot be run."""
    time, today = exp.column(METRIC_TIME), exp.cast(exp.Literal.string(f"{change.now:%Y-%m-%d}"), "date")
    queries = (
        side.select(METRIC_TIME, METRIC_VALUE).where(time <= today, f"{METRIC_VALUE} is not null")
        for side in change.composed(metric)
    )
    old, new = (
        {str(period)[:10]: _number(value) for period, value in change.guarded.run(latest).rows}
        for latest in (query.order_by(time.desc()).limit(most) for query in queries)
    )
    return tuple(Figures.of(period, old.get(period), new.get(period)) for period in sorted({*old, *new})[-most:])


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        raise InputError("Its values are no numbers.") from None
