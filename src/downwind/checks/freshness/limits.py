"""The age of a table's newest row against the limits that the settings and dbt give it."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple, get_args

from downwind.checks.freshness.baselines.thresholds import NEARLY_ALL
from downwind.checks.freshness.naming import ColumnRole
from downwind.checks.freshness.probing.measurement import TableMeasurement
from downwind.checks.freshness.times.grain import ONE_DAY, WEEK
from downwind.checks.freshness.times.hop import days_after
from downwind.checks.freshness.times.timeline import Timeline
from downwind.checks.freshness.watched.dbt_sources import is_computed
from downwind.checks.freshness.wording import length
from downwind.config.settings import Weekday
from downwind.support.durations import parse_duration


class Limit(NamedTuple):
    """How old a table's newest row may be, and who says so. With a `caveat`, to be past it is at most medium."""

    age: timedelta
    words: str
    caveat: str | None = None


class Reading(NamedTuple):
    timeline: Timeline | None
    limit: Limit
    age: timedelta
    late: bool


def readings_of(
    it: TableMeasurement, now: datetime, max_age: timedelta | None, threshold: timedelta
) -> Iterator[Reading]:
    """One for each limit. `max_age` and `threshold` are the general ones."""
    timeline, own = it.timeline, it.table.settings.max_age
    if own and timeline:
        yield reading_of(it, timeline, _limit(parse_duration(own), "its max_age"))
        return
    # A source that gains rows only now and then is held to the general limit once its silence is unusual for it.
    is_held = timeline and it.is_source and (it.advances or (timeline.overdue and not it.was_seeded_once))
    if timeline and is_held and max_age is not None:
        reading = reading_of(it, timeline, _limit(max_age, "the maximum age"), timeline.habit.rest_days)
        still_open = timeline.grain >= WEEK and now - timeline.grain.start(timeline.newest, 2) <= max_age
        yield reading._replace(late=reading.late and not still_open)
    yield from _by_dbt(it, now, threshold)


def reading_of(
    it: TableMeasurement,
    timeline: Timeline,
    limit: Limit,
    rest_days: frozenset[int] = frozenset(),
    slack: timedelta = timedelta(),
) -> Reading:
    """Days off do not count towards being late."""
    idle = _idle_time(it, timeline.newest, timeline.now, rest_days)
    return Reading(timeline, limit, timeline.age, timeline.age - idle > limit.age + slack)


def _by_dbt(it: TableMeasurement, now: datetime, threshold: timedelta) -> Iterator[Reading]:
    """dbt's limits are about its `loaded_at_field`. If each run rewrites that, events must be recent too."""
    dbt, event, survey = it.table.dbt, it.timeline, it.survey
    limits = [_limit(dbt.error_after, "dbt's error_after")] if dbt.error_after else []
    if dbt.warn_after:
        limits.append(_limit(dbt.warn_after, "dbt's warn_after", "Only dbt's warning limit is passed."))
    if survey.loaded_at:
        age = max(now - survey.loaded_at, timedelta())
        idle = _idle_time(it, survey.loaded_at.astimezone(it.table.zone), now.astimezone(it.table.zone))
        yield from (Reading(event, limit, age, age - idle > limit.age) for limit in limits)
    elif limits and event and survey.relation and not is_computed(it.table, survey.relation.warehouse):
        declared = [t for t in it.rivals if t.candidate.declared]
        loads = [t for t in it.rivals if t.candidate.role == ColumnRole.LOAD]
        stamp = (declared or loads or [event])[0]
        yield from (reading_of(it, stamp, limit) for limit in limits)
        if stamp.rewritten and event.regular and event.recent and event.candidate.filled >= NEARLY_ALL:
            yield from (reading_of(it, event, limit, slack=threshold) for limit in limits)


def _limit(age: timedelta, setting: str, caveat: str | None = None) -> Limit:
    return Limit(age, f"{setting} is {length(age)}", caveat)


def _idle_time(it: TableMeasurement, since: datetime, now: datetime, rest: frozenset[int] = frozenset()) -> timedelta:
    weekdays = rest | {get_args(Weekday).index(day) for day in it.table.settings.idle_days}

    def is_off(day: date) -> bool:
        return day.weekday() in weekdays or day in it.table.holidays

    return ONE_DAY * sum(map(is_off, days_after(since.date(), now.date())))
