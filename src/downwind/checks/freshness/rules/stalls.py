"""A table that is empty, or whose newest row is too old. The verdict has decided; this says it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from statistics import median

from downwind.checks.freshness.limits import Limit
from downwind.checks.freshness.probing.measurement import Feed
from downwind.checks.freshness.rules.faults import Known, Series, Shortfall, TableFault, closer_look
from downwind.checks.freshness.times.grain import DAY
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import length
from downwind.errors import WarehouseError
from downwind.support.words import amount, count, listing


def empty_table(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    if verdict.root_cause and verdict.state == "empty":
        table = verdict.table
        step = f"Reload {table.name}. If it may be empty, set allow_empty under {table.section}."
        yield TableFault(title=f"{table.name} is empty", step=step, details=list(unread_upstream(verdict)))


def stale_table(verdict: TableVerdict, known: Known) -> Iterator[TableFault]:
    if not verdict.root_cause or verdict.state != "stale":
        return
    name = verdict.table.name
    step = f"Check what delivers rows to {name}, then backfill."
    match verdict.blamed:
        case Feed() as feed:
            yield _behind(verdict, feed)
        case Limit(_, words, caveat):
            title = f"{name} has had no new rows for {length(verdict.lag or timedelta())}; {words}"
            details = [*_at_usual_rate(verdict), *unread_upstream(verdict)]
            yield _since_newest(verdict, TableFault(title=title, step=step, details=details, caveat=caveat))
        case None:
            title = f"{name} has no rows where {verdict.table.filter}"
            yield TableFault(title=title, step=step, details=list(unread_upstream(verdict)))


def lacking(feed: Feed, missing: Shortfall, fate: str) -> Iterator[str]:
    if missing.rows:
        column = feed.hop.upstream.candidate.probe.value
        worth = f", with {amount(missing.value)} in {column}," if missing.value is not None else ""
        verb = "is" if missing.rows == 1 else "are"
        yield f"{count(missing.rows, 'row')} of {feed.source.table.name}{worth} {verb} {fate}."


def shortfall(feed: Feed, rows: int, value: float) -> Shortfall:
    return Shortfall(rows, round(value, 2) if feed.hop.upstream.candidate.probe.value else None)


def unread_upstream(verdict: TableVerdict) -> Iterator[str]:
    if unread := [parent.table.name for parent in verdict.measurement.parents if parent.unread]:
        yield f"It may start in {listing(unread)}, which could not be checked."


def _behind(verdict: TableVerdict, feed: Feed) -> TableFault:
    name, source, hop = verdict.table.name, feed.source.table.name, feed.hop
    in_all = verdict.lag or timedelta()
    if verdict.adds_to_a_stall:
        title = f"{name} is a further {length(hop.lag)} behind {source}"
    else:
        further = f", and {length(in_all)} behind its source" if length(in_all) != length(hop.lag) else ""
        title = f"{name} is {length(max(hop.lag, timedelta()))} behind {source}{further}"
    try:
        missing = shortfall(feed, *hop.upstream.candidate.probe.tally(hop.covered))
        details = list(lacking(feed, missing, "yet to arrive"))
    except WarehouseError as error:
        missing, details = None, [f"The rows that it lacks were not counted. {error.message}"]
    for other in verdict.measurement.feeds:
        if other is not feed and abs(other.hop.lag) < hop.lag / 4:
            details.append(f"It stops where {other.source.table.name} stops. If it joins that table, look there first.")
    step = f"Check the job that loads {name} from {source}, then backfill."
    fault = TableFault(title=title, step=step, details=[*details, *unread_upstream(verdict)], missing=missing)
    if verdict.table.stated.takes_open_periods and hop.lacks_only_open_period(verdict.measurement.threshold):
        fault = replace(fault, caveat=f"It may be built only once a {hop.grain.name}.")
    return _since_newest(verdict, fault)


def _since_newest(verdict: TableVerdict, fault: TableFault) -> TableFault:
    """With the periods that it lacks, where it was a column that showed the stall."""
    timeline, blamed = verdict.timeline, verdict.blamed
    if timeline is None or timeline.rewritten or verdict.measurement.survey.loaded_at:
        return fault
    if isinstance(blamed, Feed):
        usual, grain, last = blamed.hop.expectation, blamed.hop.grain, blamed.hop.upstream.newest.date()
    else:
        usual, grain, last = timeline.habit, timeline.grain, timeline.today - timedelta(days=1)
    newest = grain.period(timeline.newest.date())
    periods = {grain.first_day(p): p for p in range(min(usual.seen), max(grain.period(last), newest) + 1)}
    expected = {day: usual.rows(period) for day, period in periods.items()}
    seen = {day: usual.seen.get(period, 0) for day, period in periods.items()}
    return replace(
        fault,
        days=[day for day, period in periods.items() if period > newest] or [grain.first_day(newest)],
        ongoing=True,
        series=Series(f"rows a {max(grain, DAY).name}", expected, seen),
        query=closer_look(timeline, timeline.newest.date()),
    )


def _at_usual_rate(verdict: TableVerdict) -> Iterator[str]:
    timeline = verdict.timeline
    if (
        timeline
        and timeline.regular
        and timeline.grain <= DAY
        and verdict.lag
        and not verdict.measurement.survey.loaded_at
    ):
        days, column = verdict.lag / timedelta(days=1), timeline.candidate.probe.value
        usual = list(timeline.history.days.values())
        worth = f", with {amount(median(day.value for day in usual) * days)} in {column}," if column else ""
        rows = round(median(day.rows for day in usual) * days)
        yield f"At its usual rate, about {count(rows, 'row')}{worth} would have come since."
