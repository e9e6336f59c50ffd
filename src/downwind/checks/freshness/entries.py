"""A verdict as a row of the report."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from downwind.checks.freshness.clock import age_of
from downwind.checks.freshness.hop import lag_behind
from downwind.checks.freshness.shortfall import Shortfall
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import length
from downwind.report.freshness import TableFreshness
from downwind.support.words import count

_WIDEST_OFFSET = timedelta(hours=14)


def entry(verdict: TableVerdict, missing: Shortfall | None, now: datetime, threshold: timedelta) -> TableFreshness:
    table, timeline = verdict.table, verdict.timeline
    return TableFreshness(
        urn=table.asset.urn,
        name=table.name,
        upstreams=tuple(parent.asset.urn for parent in table.parents),
        column=timeline.name if timeline else None,
        column_reason=verdict.reason,
        newest=timeline.shown if timeline else None,
        catalog_updated=_disagreeing_update(verdict, threshold),
        lag_hours=None if verdict.lag is None else round(verdict.lag / timedelta(hours=1), 2),
        state=verdict.state,
        root_cause=verdict.root_cause,
        empty_loads=tuple(day.isoformat() for day in verdict.empty_loads),
        notes=(*verdict.notes, *(_notes(verdict, timeline, now) if timeline else ())),
        missing_rows=missing.rows if missing else None,
        missing_value=missing.value if missing else None,
    )


def _disagreeing_update(verdict: TableVerdict, threshold: timedelta) -> str | None:
    updated, timeline = verdict.table.updated, verdict.timeline
    if updated is None or not (verdict.advances or verdict.stalled):
        return None
    if timeline and abs(lag_behind(timeline, updated.astimezone(timeline.history.zone), timeline.grain)) <= threshold:
        return None
    return updated.isoformat(timespec="seconds")


def _notes(verdict: TableVerdict, timeline: Timeline, now: datetime) -> Iterator[str]:
    history = timeline.history
    if verdict.state == "fresh" and verdict.lag is None and not verdict.current:
        age = length(age_of(timeline, now))
        yield f"Its newest row is {age} old. A source is held against the clock only under a maximum age."
    if verdict.state == "static":
        yield f"All rows share one {timeline.name}." if timeline.rewritten else "It seldom gains rows."
    if history.future:
        yield f"Ignored {count(sum(bucket.rows for bucket in history.future), 'row')} dated in the future."
        if max(history.future[0].first, history.future[-1].last) - now < _WIDEST_OFFSET:
            yield f"If {timeline.name} is local time, set `timezone` under {verdict.table.section}."
    if history.junk:
        yield f"Ignored {count(history.junk, 'row')} whose {timeline.name} is not a time."
    if verdict.stalled and not timeline.rewritten:
        for stamp in (t for t in verdict.survey.timelines if t.rewritten and t.newest > timeline.newest):
            yield f"{stamp.name} is rewritten on every run, which hides this."
