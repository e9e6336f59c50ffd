"""`[freshness]`, and `[freshness.tables.NAME]` for the tables that need something said."""

from typing import Annotated, Literal

from msgspec import Meta

from downwind.config.section import Section
from downwind.errors import ConfigError
from downwind.support.durations import parse_duration

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class TableSettings(Section, frozen=True, kw_only=True):
    column: str | None = None
    threshold: str | None = None
    max_age: str | None = None
    idle_days: tuple[Weekday, ...] = ()
    timezone: str | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    filter: str | None = None
    value_column: str | None = None
    static: bool = False
    allow_empty: bool = False

    def __post_init__(self) -> None:
        _check(self.timezone, threshold=self.threshold, max_age=self.max_age)


class FreshnessSettings(Section, frozen=True, kw_only=True):
    """`error_cost` is, for each model, what one unit of error in one prediction costs in `currency`."""

    threshold: str = "1d"
    max_age: str | None = None
    timezone: str = "UTC"
    timeout: str = "5m"
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    error_cost: dict[str, Annotated[float, Meta(ge=0)]] = {}
    currency: str = "USD"
    tables: dict[str, TableSettings] = {}

    def __post_init__(self) -> None:
        _check(self.timezone, threshold=self.threshold, max_age=self.max_age, timeout=self.timeout)
        if not parse_duration(self.timeout):
            raise ValueError("timeout cannot be zero; give a duration such as 5m")


def _check(timezone: str | None, **durations: str | None) -> None:
    for name, written in durations.items():
        try:
            if written is not None:
                parse_duration(written)
        except ConfigError as error:
            raise ValueError(f"{name}: {error}".rstrip(".")) from error
    if timezone is None or timezone == "UTC":
        return
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ValueError(f"timezone {timezone!r} is not known; use an IANA name such as Asia/Tokyo") from error
