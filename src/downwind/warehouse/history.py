"""What a probe brings back: a table's recent rows, summed up by day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import NamedTuple


class Bucket(NamedTuple):
    """The rows from `first` to `last`, which are at most a day apart.

    `value` is their sum over the value column, and `peaks` the largest size of each measure among them.
    """

    first: datetime
    last: datetime
    rows: int
    value: float = 0
    peaks: tuple[float, ...] = ()
    key: object = None


class Tally(NamedTuple):
    rows: int
    value: float


@dataclass(frozen=True)
class DailyHistory:
    """`buckets` are in order of time, and hold nothing from the future. `junk` counts rows that are not times."""

    buckets: tuple[Bucket, ...]
    zone: tzinfo
    future: tuple[Bucket, ...] = ()
    junk: int = 0

    @cached_property
    def newest(self) -> datetime:
        return max(bucket.last for bucket in self.buckets).astimezone(self.zone)

    @cached_property
    def oldest(self) -> datetime:
        return self.buckets[0].first.astimezone(self.zone)

    @cached_property
    def rows(self) -> int:
        return sum(bucket.rows for bucket in self.buckets)

    @cached_property
    def days(self) -> dict[date, Bucket]:
        return by_day(self.buckets, self.zone)


def by_day(buckets: Iterable[Bucket], zone: tzinfo) -> dict[date, Bucket]:
    """One bucket for each day of this zone that has rows. A bucket that spans midnight gives half to each side."""
    days: dict[date, Bucket] = {}
    for bucket in buckets:
        start, end = bucket.first.astimezone(zone).date(), bucket.last.astimezone(zone).date()
        for day, part in [(start, bucket)] if start == end else zip((start, end), _halves(bucket), strict=True):
            days[day] = _merged(days[day], part) if day in days else part
    return days


def _halves(bucket: Bucket) -> tuple[Bucket, Bucket]:
    half = bucket._replace(rows=max(bucket.rows // 2, 1), value=bucket.value / 2)
    return half._replace(last=bucket.first), half._replace(first=bucket.last)


def _merged(a: Bucket, b: Bucket) -> Bucket:
    peaks = tuple(map(max, a.peaks, b.peaks))
    return Bucket(min(a.first, b.first), max(a.last, b.last), a.rows + b.rows, a.value + b.value, peaks)
