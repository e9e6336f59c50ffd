"""A verdict and its faults as a row of the report."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from statistics import fmean

from downwind.checks.freshness.reporting.findings import Raised, cause_of
from downwind.checks.freshness.rules import INCIDENT_TYPES
from downwind.checks.freshness.rules.faults import ALWAYS, Series
from downwind.checks.freshness.times.time_column import reason
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.verdict import TableVerdict
from downwind.checks.freshness.wording import length
from downwind.report.freshness import Anomaly, DayFigure, TableFreshness
from downwind.support.words import count, listing

_WIDEST_OFFSET = timedelta(hours=14)  # of any time zone from UTC
_CHARTED = 60  # periods


def entry(verdict: TableVerdict, raised: Sequence[Raised], threshold: timedelta) -> TableFreshness:
    it, timeline = verdict.measurement, verdict.timeline
    faults = {each.rule: each.fault for each in raised}
    missing = next((each.fault.missing for each in raised if each.fault.missing), None)
    disabled = [name for name in INCIDENT_TYPES if not it.table.rule(name).enabled]
    return TableFreshness(
        urn=it.table.asset.urn,
        name=it.table.name,
        upstreams=tuple(parent.asset.urn for parent in it.table.parents),
        column=timeline.name if timeline else None,
        column_reason=_column_reason(verdict),
        newest=timeline.shown if timeline else None,
        catalog_updated=_disagreeing_update(verdict, threshold),
        lag_hours=None if verdict.lag is None else round(verdict.lag / timedelta(hours=1), 2),
        state=verdict.state,
        root_cause=verdict.root_cause,
        empty_loads=tuple(map(date.isoformat, faults["empty-load"].days)) if "empty-load" in faults else (),
        notes=(
            *it.notes,
            *verdict.notes,
            *(_notes(verdict, timeline) if timeline else ()),
            *([f"Switched off: {listing(disabled, len(disabled))}."] if disabled else []),
        ),
        missing_rows=missing.rows if missing else None,
        missing_value=missing.value if missing else None,
        anomalies=tuple(map(_anomaly, raised)),
    )


def _column_reason(verdict: TableVerdict) -> str | None:
    it = verdict.measurement
    if it.survey.empty and not verdict.stalled:
        return "empty, which allow_empty permits"
    return reason(verdict.timeline, ()) if verdict.timeline and verdict.timeline is not it.timeline else it.reason


def _anomaly(raised: Raised) -> Anomaly:
    fault = raised.fault
    series = fault.series or Series("rows", {}, {})
    unusual = set(fault.days) or {ALWAYS}

    def on_average(figures: Mapping[date, float]) -> float | None:
        stated = [figures[day] for day in sorted(unusual & figures.keys())]
        return _rounded(fmean(stated)) if stated else None

    charted = sorted(series.seen.keys() - {ALWAYS})[-_CHARTED:]
    return Anomaly(
        finding=cause_of(raised, is_asked_for=False).id,
        rule=raised.rule,
        title=fault.title,
        columns=fault.columns,
        measure=series.measure,
        since=fault.days[0].isoformat() if fault.days else None,
        expected=on_average(series.expected),
        seen=on_average(series.seen),
        query=fault.query,
        days=tuple(
            DayFigure(day.isoformat(), _rounded(series.expected.get(day)), _rounded(series.seen[day]), day in unusual)
            for day in charted
        ),
    )


def _rounded(number: float | None) -> float | None:
    """A database's sums differ in their last digits from run to run."""
    return None if number is None else float(round(number) if abs(number) >= 1000 else f"{number:.4g}")


def _disagreeing_update(verdict: TableVerdict, threshold: timedelta) -> str | None:
    updated, timeline = verdict.table.updated, verdict.timeline
    if updated is None or not (verdict.measurement.advances or verdict.stalled):
        return None
    if timeline and abs(timeline.behind(updated.astimezone(timeline.history.zone), timeline.grain)) <= threshold:
        return None
    return updated.isoformat(timespec="seconds")


def _notes(verdict: TableVerdict, timeline: Timeline) -> Iterator[str]:
    history = timeline.history
    if verdict.on_schedule and not verdict.current:
        yield f"Its newest row is {length(timeline.age)} old, which its history allows."
    if verdict.state == "static":
        yield f"All rows share one {timeline.name}." if timeline.rewritten else "It seldom gains rows."
    if history.future:
        yield f"Ignored {count(sum(bucket.rows for bucket in history.future), 'row')} dated in the future."
        if max(history.future[0].first, history.future[-1].last) - timeline.now < _WIDEST_OFFSET:
            yield f"If {timeline.name} is local time, set `timezone` under {verdict.table.section}."
    if history.junk:
        yield f"Ignored {count(history.junk, 'row')} whose {timeline.name} is not a time."
    if verdict.stalled and not timeline.rewritten:
        for stamp in verdict.measurement.survey.timelines:
            if stamp.rewritten and stamp.newest > timeline.newest:
                yield f"{stamp.name} is rewritten on every run, so it looks fresh by that column."
