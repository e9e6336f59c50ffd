"""Holds a table against the clock."""

from datetime import datetime, timedelta
from typing import NamedTuple, get_args

from downwind.checks.freshness.grain import WEEK
from downwind.checks.freshness.hop import days_among, lag_behind
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.timeline import Timeline
from downwind.checks.freshness.verdict import Limit, TableVerdict
from downwind.config.settings import Weekday
from downwind.support.durations import parse_duration

_FILLED = 0.9


class ClockReading(NamedTuple):
    timeline: Timeline
    limit: Limit
    age: timedelta
    late: bool


def age_of(timeline: Timeline, now: datetime) -> timedelta:
    return max(lag_behind(timeline, now.astimezone(timeline.history.zone), timeline.grain), timedelta())


def read_clock(
    verdict: TableVerdict, now: datetime, max_age: timedelta | None, threshold: timedelta
) -> ClockReading | None:
    """The first limit that the table is past, or else the first that it has. `max_age` is the general one."""
    assert verdict.timeline
    timeline, settings = verdict.timeline, verdict.table.settings
    if settings.max_age:
        return _reading(verdict, timeline, Limit(parse_duration(settings.max_age), "its max_age"), now)
    readings = _by_dbt(verdict, now, threshold)
    if max_age is not None:
        reading = _reading(verdict, timeline, Limit(max_age, "the maximum age"), now)
        still_open = timeline.grain >= WEEK and now - timeline.grain.start(timeline.newest, 2) <= max_age
        readings.insert(0, reading._replace(late=reading.late and not still_open))
    return next((reading for reading in readings if reading.late), readings[0] if readings else None)


def _by_dbt(verdict: TableVerdict, now: datetime, threshold: timedelta) -> list[ClockReading]:
    """dbt's limits are about its `loaded_at_field`. If each run rewrites that, a feed's events must be recent too."""
    assert verdict.timeline
    dbt, event = verdict.table.dbt, verdict.timeline
    declared = [t for t in verdict.rivals if t.candidate.declared]
    stamp = next(iter(declared or [t for t in verdict.rivals if t.candidate.role == ColumnRole.LOAD]), event)
    limits = [Limit(dbt.error_after, "dbt's error_after")] if dbt.error_after else []
    limits += [Limit(dbt.warn_after, "dbt's warn_after", only_warns=True)] if dbt.warn_after else []
    readings = [_reading(verdict, stamp, limit, now) for limit in limits]
    if stamp.rewritten and event.regular and event.recent and event.candidate.filled >= _FILLED:
        readings += [_reading(verdict, event, limit, now, slack=threshold) for limit in limits]
    return readings


def _reading(
    verdict: TableVerdict, timeline: Timeline, limit: Limit, now: datetime, slack: timedelta = timedelta()
) -> ClockReading:
    weekdays = [get_args(Weekday).index(day) for day in verdict.table.settings.idle_days]
    idle = days_among(weekdays, timeline.newest.date(), now.astimezone(timeline.history.zone).date())
    age = age_of(timeline, now)
    return ClockReading(timeline, limit, age, age - timedelta(days=idle) > limit.age + slack)
