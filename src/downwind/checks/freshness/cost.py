"""What a stall costs a model, estimated from a stand-in that is trained with and without the missing rows."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from downwind.checks.freshness.tables import Origins, WatchedTable, composed
from downwind.checks.freshness.verdict import Feed, TableVerdict
from downwind.checks.freshness.wording import amount
from downwind.errors import DownwindError, InputError
from downwind.lineage import Graph
from downwind.lineage.ml import Model
from downwind.report import Impact
from downwind.report.freshness import Cost
from downwind.support.extras import needs_extra
from downwind.support.words import count, listing
from downwind.warehouse.probes import HISTORY_DAYS

_SAMPLE_ROWS = 20_000
_HELD_OUT = 0.3  # of the rows that have not arrived
_FEWEST_ROWS = 30


class Estimate(NamedTuple):
    cost: Cost | None
    words: str


def require_scikit_learn() -> None:
    with needs_extra("ml", "--cost"):
        import sklearn  # noqa: F401


def estimates(graph: Graph, verdict: TableVerdict, impacts: Sequence[Impact]) -> list[Estimate]:
    """One for each model that learns from the stalled table. Where none can be made, the words say why."""
    found = []
    for impact in impacts:
        if impact.type == "mlModel" and impact.usage != "inference" and impact.deployed is not False:
            try:
                found.append(_estimate(graph, verdict, graph.models[graph.assets[impact.urn]]))
            except DownwindError as error:
                found.append(Estimate(None, f"No cost for {impact.name}. {error}"))
    return found


def _estimate(graph: Graph, verdict: TableVerdict, model: Model) -> Estimate:
    from downwind.measure.proxy import compare

    if not isinstance(verdict.blamed, Feed):
        raise InputError("The missing rows are in no table upstream, so there is no fresh data to learn from.")
    hop = verdict.blamed.hop
    features, label = _columns(model, verdict.blamed.source)
    probe, stall = hop.upstream.candidate.probe, hop.covered
    sample = probe.every_nth([*features, label], stall - timedelta(HISTORY_DAYS), _SAMPLE_ROWS)
    rows = [row for _, row in sample if row[-1] is not None]
    arrived = sum(moment <= stall and row[-1] is not None for moment, row in sample)
    held_out = int((len(rows) - arrived) * _HELD_OUT)
    if min(arrived, held_out) < _FEWEST_ROWS:
        raise InputError("There are too few labelled rows before and after the stall.")
    scores = compare(rows[:arrived], rows[:-held_out], rows[-held_out:])

    settings = graph.config.freshness
    fitting = {name: fit for name in sorted(settings.error_cost) if (fit := graph.models.fit(model.asset, name))}
    price = settings.error_cost[max(fitting, key=fitting.__getitem__)] if fitting else None
    rows_a_day = probe.tally(stall).rows / max((hop.upstream.newest - stall) / timedelta(days=1), 1 / 24)
    scale = None if price is None else price * rows_a_day
    cost = Cost(
        model=model.asset.urn,
        table=verdict.table.asset.urn,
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


def _columns(model: Model, source: TableVerdict) -> tuple[list[str], str]:
    """The model's features and label, as the table that has the fresh rows spells them."""
    hint = f'Set `columns` and `label` under [models."{model.asset.name}"].'
    if len(model.label) != 1:
        raise InputError("Its label is not known.", hint)
    spelled = {name.lower(): name for name in (*source.table.asset.columns, *source.survey.columns)}
    traced = _made_from(source.table)

    def found(column: str) -> set[str]:
        names = [column] if column in spelled else traced.get(column, ())
        return {spelled[name] for name in names if name in spelled}

    labels = found(model.label[0].lower())
    label = labels.pop() if len(labels) == 1 else None
    read = {*model.signature, *(column for link in model.links for column in link.columns or ())}
    features = sorted({column for name in read for column in found(name.lower()) if column != label})
    if label is None or not features:
        wanted = model.label[0] if label is None else f"its features ({listing(sorted(read)) or 'not known'})"
        raise InputError(f"{source.table.name}, which has the fresh rows, lacks {wanted}.", hint)
    return features, label


def _made_from(source: WatchedTable) -> Origins:
    """For each name that a column has downstream, the source's columns that lineage leads back to."""
    found: Origins = {}
    pending = [(source, {column: {column} for column in source.traced_columns})]
    seen = {source}
    for table, known in pending:
        for child in (child for child in table.children if child not in seen):
            seen.add(child)
            pending.append((child, own := composed(child.parents[table], known)))
            found |= {column: found.get(column, set()) | names for column, names in own.items()}
    return found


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
