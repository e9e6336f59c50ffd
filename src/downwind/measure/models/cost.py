"""What a stall costs a model, estimated from a stand-in that is trained with and without the missing rows."""

from typing import NamedTuple

from downwind.errors import InputError
from downwind.lineage import Graph
from downwind.lineage.ml import Model
from downwind.measure.models.stall import Stall, training_rows
from downwind.report.freshness import Cost
from downwind.support.words import amount, count

_HELD_OUT = 0.3  # of the rows that have not arrived
_FEWEST_ROWS = 30


class Estimate(NamedTuple):
    cost: Cost | None
    words: str


def estimate(graph: Graph, model: Model, stall: Stall) -> Estimate:
    """Raises DownwindError where none can be made."""
    from downwind.measure.models.proxy import compare

    sample = training_rows(graph, model, stall)
    rows = [row for _, row in sample if row[-1] is not None]
    arrived = sum(moment <= stall.since and row[-1] is not None for moment, row in sample)
    held_out = int((len(rows) - arrived) * _HELD_OUT)
    if min(arrived, held_out) < _FEWEST_ROWS:
        raise InputError("There are too few labelled rows before and after the stall.")
    scores = compare(rows[:arrived], rows[:-held_out], rows[-held_out:])

    settings = graph.config.freshness
    fitting = {name: fit for name in sorted(settings.error_cost) if (fit := graph.models.fit(model.asset, name))}
    price = settings.error_cost[max(fitting, key=fitting.__getitem__)] if fitting else None
    scale = None if price is None else price * stall.rows_a_day
    cost = Cost(
        model=model.asset.urn,
        table=stall.table.urn,
        metric="error rate" if scores.classifies else "mean absolute error",
        rows=held_out,
        fresh_error=round(scores.fresh, 4),
        stale_error=round(scores.stale, 4),
        low=round(scores.low, 4),
        high=round(scores.high, 4),
        per_day=None if scale is None else round((scores.stale - scores.fresh) * scale, 2),
        currency=None if scale is None else settings.currency,
    )
    return Estimate(cost, _words(model, cost, scale))


def _words(model: Model, cost: Cost, scale: float | None) -> str:
    change = f"{cost.stale_error - cost.fresh_error:+.3g}, 95% interval {cost.low:.3g} to {cost.high:.3g}"
    words = (
        f"Estimate from a proxy for {model.asset.name}: on the newest {count(cost.rows, 'row')}, its {cost.metric} is "
        f"{cost.stale_error:.3g} without the missing data and {cost.fresh_error:.3g} with it ({change})."
    )
    if cost.low <= 0 <= cost.high:
        return f"{words} That is within chance."
    if scale is None or cost.per_day is None:
        return words
    interval = f"{amount(cost.low * scale)} to {amount(cost.high * scale)}"
    return f"{words} That is about {amount(cost.per_day)} {cost.currency} a day ({interval})."
