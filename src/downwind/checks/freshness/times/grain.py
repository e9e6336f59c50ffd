"""How finely a column tells time. Two columns are compared at the coarser of their grains."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from downwind.checks.freshness.naming import words_of
from downwind.warehouse.history import DailyHistory

ONE_DAY = timedelta(days=1)
_MONTH_HOURS = 730


class Grain(NamedTuple):
    """Grains sort by `hours`, their rough length. Weeks begin on `weekday`."""

    hours: int
    name: str
    weekday: int = 0

    def period(self, day: date) -> int:
        """Numbers the periods in a row; for a grain finer than a day, the days."""
        if self >= MONTH:
            return (day.year * 12 + day.month - 1) // (self.hours // _MONTH_HOURS)
        return (day.toordinal() - 1 - self.weekday) // 7 if self >= WEEK else day.toordinal()

    def first_day(self, period: int) -> date:
        if self >= MONTH:
            year, month = divmod(period * (self.hours // _MONTH_HOURS), 12)
            return date(year, month + 1, 1)
        return date.fromordinal(period * 7 + 1 + self.weekday if self >= WEEK else period)

    def start(self, moment: datetime, later: int = 0) -> datetime:
        """The start of the period that holds this moment, or of a later one."""
        if self >= DAY:
            return datetime.combine(self.first_day(self.period(moment.date()) + later), time(), moment.tzinfo)
        if self == HOUR:
            return moment.replace(minute=0, second=0, microsecond=0) + timedelta(hours=later)
        return moment + timedelta(microseconds=later)


INSTANT = Grain(0, "instant")
HOUR = Grain(1, "hour")
DAY = Grain(24, "day")
WEEK = Grain(168, "week")
MONTH = Grain(_MONTH_HOURS, "month")
QUARTER = Grain(3 * _MONTH_HOURS, "quarter")
YEAR = Grain(12 * _MONTH_HOURS, "year")


def grain_of(history: DailyHistory, column: str) -> Grain:
    days = sorted(history.days)
    ends = [end for bucket in history.days.values() for end in (bucket.first, bucket.last)]
    gap = median([(later - day).days for day, later in pairwise(days)] or [0])
    dated = all(end.time() == time() for end in ends)
    if _one_a_month(days) and (len(days) >= 3 or (dated and (len(days) == 2 or "month" in words_of(column)))):
        return YEAR if gap in (365, 365.5, 366) else QUARTER if 89 <= gap <= 92 else MONTH
    if gap == 7 and (len(days) >= 3 or dated) and len({day.weekday() for day in days}) == 1:
        return WEEK._replace(weekday=days[0].weekday())
    if dated or (len(days) >= 3 and _once_a_day(history)):
        return DAY
    return HOUR if len(set(ends)) >= 3 and all(end == HOUR.start(end) for end in ends) else INSTANT


def _one_a_month(days: list[date]) -> bool:
    same_day = {day.day for day in days}
    month_ends = all((day + ONE_DAY).day == 1 for day in days)
    return month_ends or same_day == {1} or (len(same_day) == 1 and len(days) >= 3)


def _once_a_day(history: DailyHistory) -> bool:
    """A daily snapshot, or midnights in another zone. Summer time moves them by an hour."""
    buckets = history.days.values()
    return all(bucket.first == bucket.last for bucket in buckets) and len({b.first.hour for b in buckets}) <= 2
