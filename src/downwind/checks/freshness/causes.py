"""A verdict as causes: what happened, and what to do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from statistics import median

from downwind.checks.freshness.grain import DAY
from downwind.checks.freshness.shortfall import Shortfall
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.verdict import Feed, Limit, TableVerdict
from downwind.checks.freshness.wording import amount, length
from downwind.lineage import Position
from downwind.pipeline import Cause
from downwind.pipeline.wording import models_with
from downwind.report import Impact, rank
from downwind.support.words import count, listing


def stall_cause(
    verdict: TableVerdict, verdicts: Mapping[WatchedTable, TableVerdict], missing: Shortfall | None
) -> Cause:
    details = [*_shortfall(missing, "yet to arrive"), *_circumstances(verdict, verdicts)]
    rule = "empty-table" if verdict.state == "empty" else "stale-table"
    cause = _cause(verdict, rule, _title(verdict), details, _first_step(verdict))
    return (
        replace(cause, at_most="medium") if isinstance(verdict.blamed, Limit) and verdict.blamed.only_warns else cause
    )


def empty_load_cause(verdict: TableVerdict, missing: Shortfall) -> Cause:
    assert verdict.timeline
    name, days = verdict.table.name, verdict.empty_loads
    zeroed = [str(day) for day in days if day in verdict.timeline.history.days]
    absent = [str(day) for day in days if day not in verdict.timeline.history.days]
    what = [f"{kind} for {listing(dates, 3)}" for kind, dates in (("no rows", absent), ("zeros", zeroed)) if dates]
    title = f"{name} has {' and '.join(what)}, though {missing.source} has rows"
    step = f"Load {listing(map(str, days), 3)} into {name} again."
    details = list(_shortfall(missing, "not counted in it"))
    # A later empty day is news, even to someone who dismissed the earlier ones.
    return replace(_cause(verdict, "empty-load", title, details, step), identity=[str(max(days))])


def described(cause: Cause, impacts: Sequence[Impact], costs: Sequence[str]) -> Cause:
    details, advice = [*cause.details, *costs], list(cause.advice)
    if any(rank(impact.severity) > rank(cause.at_most) for impact in impacts):
        details.append("Only dbt's warning limit is passed.")
    if trained := models_with(impacts, "trained"):
        advice.append(f"Hold off retraining {trained} until the rows are back, and redo any run made meanwhile.")
    if serving := models_with(impacts, "inference"):
        advice.append(f"Watch the predictions of {serving}; retraining would not help.")
    return replace(cause, details=details, advice=advice)


def _cause(verdict: TableVerdict, rule: str, title: str, details: list[str], step: str) -> Cause:
    return Cause(
        rule=rule,
        scope=verdict.scope,
        subject=verdict.table.asset.name,
        title=title,
        details=details,
        advice=[step],
        starts=[Position(verdict.table.asset)],
        incident_type="FRESHNESS",
        evidence=verdict,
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
