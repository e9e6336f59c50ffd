"""Hands a stall to `downwind.measure`, which estimates what it costs each model."""

from collections.abc import Sequence
from datetime import timedelta

from downwind.checks.freshness.probing.measurement import Feed
from downwind.checks.freshness.verdict import TableVerdict
from downwind.errors import DownwindError, InputError
from downwind.lineage import Graph
from downwind.measure.models.cost import Estimate, estimate
from downwind.measure.models.stall import Stall
from downwind.report import Impact
from downwind.support.extras import needs_extra
from downwind.warehouse.probes import HISTORY_DAYS


def require_scikit_learn() -> None:
    with needs_extra("ml", "--cost"):
        import sklearn  # noqa: F401


def estimates(graph: Graph, verdict: TableVerdict, impacts: Sequence[Impact]) -> list[Estimate]:
    """One for each model that learns from the stalled table. Where none can be made, the words say why."""
    found, stall = [], None
    for impact in impacts:
        if impact.type == "mlModel" and impact.usage != "inference" and impact.deployed is not False:
            try:
                stall = stall or _stall(verdict)
                found.append(estimate(graph, graph.models[graph.assets[impact.urn]], stall))
            except DownwindError as error:
                found.append(Estimate(None, f"No cost for {impact.name}. {error}"))
    return found


def _stall(verdict: TableVerdict) -> Stall:
    if not isinstance(verdict.blamed, Feed):
        raise InputError("The missing rows are in no table upstream, so there is no fresh data to learn from.")
    hop, source = verdict.blamed.hop, verdict.blamed.source
    probe, history = hop.upstream.candidate.probe, hop.covered - timedelta(HISTORY_DAYS)
    return Stall(
        table=verdict.table.asset,
        source=source.table.asset,
        since=hop.covered,
        history=history,
        now=probe.now,
        time_column=hop.own.name,
        rows_a_day=probe.tally(hop.covered).rows / max((hop.upstream.newest - hop.covered) / timedelta(days=1), 1 / 24),
        warehouse=probe.relation.warehouse,
        source_columns=[*source.table.asset.columns, *source.survey.columns],
        sample=lambda columns, rows: probe.every_nth(columns, history, rows),
    )
