"""What a stall costs a model: it is refitted with and without the missing rows, or else a stand-in is."""

import math
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean, stdev
from typing import Any, Literal, NamedTuple

from downwind.config.settings import ModelSettings
from downwind.errors import DownwindError, InputError
from downwind.lineage import Graph
from downwind.lineage.ml import Model
from downwind.measure.models.inputs import as_stated
from downwind.measure.models.metrics import Answer, Judged, loss, metric_for
from downwind.measure.models.predictors import open_predictor
from downwind.measure.models.stall import Stall, TimedRows, training_rows
from downwind.report.freshness import Cost
from downwind.support.words import amount, count

_HELD_OUT = 0.3  # of the rows that have not arrived
_FEWEST_ROWS = 30
_Z_95 = 1.96

#: The features, then the label.
_Rows = Sequence[Sequence[Any]]


class Estimate(NamedTuple):
    cost: Cost | None
    words: str


class _Refits(NamedTuple):
    """The answers for the same held-out rows, of a model that lacked the missing data and of one that had it."""

    stale: list[Judged]
    fresh: list[Judged]
    classifies: bool
    is_own: bool


def estimate(graph: Graph, model: Model, stall: Stall) -> Estimate:
    """Raises DownwindError where none can be made. The interval is that of the paired differences."""
    refits = _refits(graph, model, stall)
    metric: Literal["error rate", "mean absolute error"] = "error rate" if refits.classifies else "mean absolute error"
    stale, fresh = ([loss(metric, row) for row in rows] for rows in (refits.stale, refits.fresh))
    differences = [without - with_all for without, with_all in zip(stale, fresh, strict=True)]
    rise, margin = fmean(differences), _Z_95 * stdev(differences) / math.sqrt(len(differences))

    settings = graph.config.freshness
    fitting = {name: fit for name in sorted(settings.error_cost) if (fit := graph.models.fit(model.asset, name))}
    price = settings.error_cost[max(fitting, key=fitting.__getitem__)] if fitting else None
    scale = None if price is None else price * stall.rows_a_day
    cost = Cost(
        model=model.asset.urn,
        table=stall.table.urn,
        metric=metric,
        rows=len(stale),
        fresh_error=round(fmean(fresh), 4),
        stale_error=round(fmean(stale), 4),
        low=round(rise - margin, 4),
        high=round(rise + margin, 4),
        per_day=None if scale is None else round(rise * scale, 2),
        currency=None if scale is None else settings.currency,
    )
    return Estimate(cost, _words(f"{'refitting' if refits.is_own else 'a proxy for'} {model.asset.name}", cost, scale))


def _refits(graph: Graph, model: Model, stall: Stall) -> _Refits:
    settings = graph.models.declared(model.asset, graph.config.models)
    if settings.predict:
        with suppress(DownwindError):  # the words say that a stand-in took its place
            return _by_model(graph, model, settings, stall)
    if not graph.config.measure.proxy:
        raise InputError("It cannot be refitted, and `proxy` is off under [measure].")
    from downwind.measure.models.proxy import Proxy

    arrived, caught_up, held_out = _split(training_rows(graph, model, settings, stall).rows, stall)
    labels = [row[-1] for row in (*caught_up, *held_out)]
    proxies = [Proxy(rows, labels) for rows in (arrived, caught_up)]
    stale, fresh = (_judged(list(map(Answer, proxy.predict(held_out))), held_out) for proxy in proxies)
    return _Refits(stale, fresh, proxies[0].classifies, is_own=False)


def _by_model(graph: Graph, model: Model, settings: ModelSettings, stall: Stall) -> _Refits:
    with open_predictor(settings, graph.config) as predictor:
        if not predictor.can_refit:
            raise InputError("It cannot be refitted.")
        sample, features = training_rows(graph, model, as_stated(settings, predictor), stall)
        if features is None:
            raise InputError("Its features cannot be computed.")
        arrived, caught_up, held_out = _split(sample, stall)
        asked = [row[:-1] for row in held_out]
        stale, fresh = (
            _judged(predictor.refit(features, [row[:-1] for row in rows], [row[-1] for row in rows], asked), held_out)
            for rows in (arrived, caught_up)
        )
    if not (metric := metric_for([*stale, *fresh])):
        raise InputError("Its predictions cannot be held against its label.")
    return _Refits(stale, fresh, metric != "mean absolute error", is_own=True)


def _split(sample: TimedRows, stall: Stall) -> tuple[_Rows, _Rows, _Rows]:
    """The rows that arrived, those and most of the missing ones, and the newest."""
    rows = [row for _, row in sample if row[-1] is not None]
    arrived = sum(moment <= stall.since and row[-1] is not None for moment, row in sample)
    held_out = int((len(rows) - arrived) * _HELD_OUT)
    if min(arrived, held_out) < _FEWEST_ROWS:
        raise InputError("There are too few labelled rows before and after the stall.")
    return rows[:arrived], rows[:-held_out], rows[-held_out:]


def _judged(answers: Sequence[Answer], rows: _Rows) -> list[Judged]:
    return [Judged(answer, row[-1]) for answer, row in zip(answers, rows, strict=True)]


def _words(source: str, cost: Cost, scale: float | None) -> str:
    change = f"{cost.stale_error - cost.fresh_error:+.3g}, 95% interval {cost.low:.3g} to {cost.high:.3g}"
    words = (
        f"Estimate from {source}: on the newest {count(cost.rows, 'row')}, its {cost.metric} is "
        f"{cost.stale_error:.3g} without the missing data and {cost.fresh_error:.3g} with it ({change})."
    )
    if cost.low <= 0 <= cost.high:
        return f"{words} That is within chance."
    if scale is None or cost.per_day is None:
        return words
    interval = f"{amount(cost.low * scale)} to {amount(cost.high * scale)}"
    return f"{words} That is about {amount(cost.per_day)} {cost.currency} a day ({interval})."
