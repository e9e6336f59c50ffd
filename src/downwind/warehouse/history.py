"""What a probe brings back: a table's recent rows, summed up by day."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple


class Match(NamedTuple):
    """The rows in which a column has one of these values, once it is respelled as in `sql.assumptions`."""

    values: tuple[str | float, ...]
    respellings: tuple[str, ...] = ()

    @property
    def loose(self) -> "Match":
        """The same text in any letter case, and with any spaces around it."""
        return Match(tuple(str(value).strip().lower() for value in self.values), ("trim", "lower"))


class ColumnSummary(NamedTuple):
    """One column in some rows. `filled` counts those in which it is not NULL, NaN, infinite or empty text."""

    filled: int
    low: float | str | None = None
    high: float | str | None = None
    mean: float | None = None
    counts: Mapping[Match, int] = MappingProxyType({})

    @property
    def only_value(self) -> float | str | None:
        return self.low if self.low == self.high else None

    @property
    def peak(self) -> float:
        """The largest size of a number."""
        return max((abs(end) for end in (self.low, self.high) if isinstance(end, float)), default=0)


class TableTotals(NamedTuple):
    """A whole table, for one that has no days."""

    rows: int
    columns: Mapping[str, ColumnSummary]


class Bucket(NamedTuple):
    """The rows from `first` to `last`, which are at most a day apart.

    `value` is their sum over the value column, and `loaded` their newest load stamp. `clock` is the circular mean of
    their hours of the day: a complex number whose angle is their usual hour.
    """

    first: datetime
    last: datetime
    rows: int
    value: float = 0
    columns: Mapping[str, ColumnSummary] = MappingProxyType({})
    key: object = None
    loaded: datetime | None = None
    clock: complex = 0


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

    def is_blurred(self, zone: tzinfo) -> bool:
        """Whether the database cut its days at another midnight, so that those of this zone are estimates."""
        return any(b.first.astimezone(zone).date() != b.last.astimezone(zone).date() for b in self.buckets)


def by_day(buckets: Iterable[Bucket], zone: tzinfo) -> dict[date, Bucket]:
    """One bucket for each day of this zone that has rows. A bucket that spans midnight gives half to each side."""
    days: dict[date, Bucket] = {}
    for bucket in buckets:
        start, end = bucket.first.astimezone(zone).date(), bucket.last.astimezone(zone).date()
        for day, part in [(start, bucket)] if start == end else zip((start, end), _halves(bucket), strict=True):
            days[day] = _merged(days[day], part) if day in days else part
    return days


def _halves(bucket: Bucket) -> tuple[Bucket, Bucket]:
    columns = {
        name: c._replace(filled=_half(c.filled), counts={match: _half(rows) for match, rows in c.counts.items()})
        for name, c in bucket.columns.items()
    }
    half = bucket._replace(rows=_half(bucket.rows), value=bucket.value / 2, columns=columns)
    return half._replace(last=bucket.first), half._replace(first=bucket.last)


def _half(rows: int) -> int:
    return max(rows // 2, 1) if rows else 0


def _merged(a: Bucket, b: Bucket) -> Bucket:
    columns = {name: together([column, b.columns[name]]) for name, column in a.columns.items()}
    rows, loaded = a.rows + b.rows, max(filter(None, (a.loaded, b.loaded)), default=None)
    clock = (a.clock * a.rows + b.clock * b.rows) / rows
    first, last = min(a.first, b.first), max(a.last, b.last)
    return Bucket(first, last, rows, a.value + b.value, columns, loaded=loaded, clock=clock)


def together(parts: Sequence[ColumnSummary]) -> ColumnSummary:
    filled = [part for part in parts if part.filled]
    ends = [end for part in filled for end in (part.low, part.high) if end is not None]
    ends.sort(key=lambda end: (isinstance(end, str), end))  # SQLite lets text into any column
    means = [(part.mean, part.filled) for part in filled if part.mean is not None]
    mean = sum(mean * rows for mean, rows in means) / sum(rows for _, rows in means) if means else None
    low, high = (ends[0], ends[-1]) if ends else (None, None)
    counts = {match: sum(part.counts[match] for part in parts) for match in (parts[0].counts if parts else ())}
    return ColumnSummary(sum(part.filled for part in filled), low, high, mean, counts)
