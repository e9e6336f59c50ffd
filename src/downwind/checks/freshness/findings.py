"""A verdict as findings: what happened, what it reaches and what to do."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from statistics import median

from msgspec.structs import replace

from downwind.checks.freshness.grain import DAY
from downwind.checks.freshness.shortfall import Shortfall
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.verdict import Feed, Limit, TableVerdict
from downwind.checks.freshness.wording import amount, length
from downwind.lineage import Graph
from downwind.pipeline.reach import owners_of
from downwind.pipeline.runner import finding
from downwind.pipeline.wording import models_with
from downwind.report import Finding, Impact, rank
from downwind.support.words import count, listing


def stall_finding(
    graph: Graph,
    verdict: TableVerdict,
    verdicts: Mapping[WatchedTable, TableVerdict],
    impacts: Sequence[Impact],
    missing: Shortfall | None,
    costs: Sequence[str],
) -> Finding:
    details = [*_shortfall(missing, "yet to arrive"), *_circumstances(verdict, verdicts), *costs]
    rule = "empty-table" if verdict.state == "empty" else "stale-table"
    found = _finding(graph, verdict, rule, _title(verdict), details, _first_step(verdict), impacts)
    if isinstance(verdict.blamed, Limit) and verdict.blamed.only_warns and rank(found.severity) > rank("medium"):
        return replace(found, severity="medium", details=(*found.details, "Only dbt's warning limit is passed."))
    return found


def empty_load_finding(graph: Graph, verdict: TableVerdict, impacts: Sequence[Impact], missing: Shortfall) -> Finding:
    assert verdict.timeline
    name, days = verdict.table.name, verdict.empty_loads
    zeroed = [str(day) for day in days if day in verdict.timeline.history.days]
    absent = [str(day) for day in days if day not in verdict.timeline.history.days]
    what = [f"{kind} for {listing(dates, 3)}" for kind, dates in (("no rows", absent), ("zeros", zeroed)) if dates]
    title = f"{name} has {' and '.join(what)}, though {missing.source} has rows"
    step = f"Load {listing(map(str, days), 3)} into {name} again."
    details = list(_shortfall(missing, "not counted in it"))
    # A later empty day is news, even to someone who dismissed the earlier ones.
    return _finding(graph, verdict, "empty-load", title, details, step, impacts, identity=[str(max(days))])


def _finding(
    graph: Graph,
    verdict: TableVerdict,
    rule: str,
    title: str,
    details: list[str],
    step: str,
    impacts: Sequence[Impact],
    identity: Sequence[str] = (),
) -> Finding:
    asset = verdict.table.asset
    advice = [step]
    if trained := models_with(impacts, "trained"):
        advice.append(f"Hold off retraining {trained} until the rows are back, and redo any run made meanwhile.")
    if serving := models_with(impacts, "inference"):
        advice.append(f"Watch the predictions of {serving}; retraining would not help.")
    return finding(
        rule=rule,
        identity=identity,
        scope=verdict.scope,
        subject=asset.name,
        title=title,
        impacts=impacts,
        datasets=[asset.urn],
        details=details,
        advice=advice,
        owners=owners_of(graph, [asset]),
    )


def _title(verdict: TableVerdict) -> str:
    name, lag = verdict.table.name, verdict.lag or timedelta()
    match verdict.blamed:
        case Feed(source, hop) if source.stalled:
            return f"{name} is a further {length(hop.lag)} behind {source.table.name}"
        case Feed(source, hop):
            further = f", and {length(lag)} behind its source" if length(lag) != length(hop.lag) else ""
            return f"{name} is {length(max(hop.lag, timedelta()))} behind {source.table.name}{further}"
        case Limit(age, setting):
            return f"{name} has had no new rows for {length(lag)}; {setting} is {length(age)}"
    return f"{name} has no rows where {verdict.table.filter}" if verdict.table.filter else f"{name} is empty"


def _first_step(verdict: TableVerdict) -> str:
    name = verdict.table.name
    if verdict.state == "empty":
        return f"Reload {name}. If it may be empty, set allow_empty under {verdict.table.section}."
    if isinstance(verdict.blamed, Feed):
        return f"Check the job that loads {name} from {verdict.blamed.source.table.name}, then backfill."
    return f"Check what delivers rows to {name}, then backfill."


def _shortfall(missing: Shortfall | None, fate: str) -> Iterator[str]:
    if missing and missing.rows:
        worth = f", with {amount(missing.value)} in {missing.column}," if missing.value is not None else ""
        verb = "is" if missing.rows == 1 else "are"
        yield f"{count(missing.rows, 'row')} of {missing.source}{worth} {verb} {fate}."


def _circumstances(verdict: TableVerdict, verdicts: Mapping[WatchedTable, TableVerdict]) -> Iterator[str]:
    timeline, blamed = verdict.timeline, verdict.blamed
    if timeline and isinstance(blamed, Limit) and timeline.regular and timeline.grain <= DAY and verdict.lag:
        days, column = verdict.lag / timedelta(days=1), timeline.candidate.probe.value
        usual = list(timeline.history.days.values())
        worth = f", with {amount(median(day.value for day in usual) * days)} in {column}," if column else ""
        rows = round(median(day.rows for day in usual) * days)
        yield f"At its usual rate, about {count(rows, 'row')}{worth} would have come since."
    if isinstance(blamed, Feed):
        for other in verdict.feeds:
            if other is not blamed and abs(other.hop.lag) < blamed.hop.lag / 4:
                yield f"It stops where {other.source.table.name} stops. If it joins that table, look there first."
    if unseen := [parent.name for parent in verdict.table.parents if verdicts[parent].state == "unchecked"]:
        yield f"It may start in {listing(unseen)}, which could not be checked."
