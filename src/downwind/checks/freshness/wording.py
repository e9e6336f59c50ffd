"""Days, lengths of time and figures, in words."""

from collections.abc import Sequence
from datetime import date, timedelta

from downwind.support.words import amount

_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))


def length(span: timedelta) -> str:
    """`9 days`, `1.5 days`, `40 minutes`."""
    name, unit = next(((name, unit) for name, unit in _UNITS if span >= unit), _UNITS[-1])
    number = round(span / unit, 1 if span < 10 * unit else 0)
    return f"{number:,g} {name}{'' if number == 1 else 's'}"


def figure(number: float) -> str:
    """A value of a column: `0.0312`, `17.4`, `1,050`."""
    return amount(round(number)) if abs(number) >= 100 else f"{number:.3g}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def when(days: Sequence[date], ongoing: bool) -> str:
    """`since 2026-03-05`, `on 2026-03-05`, `on 4 days from 2026-03-02 to 2026-03-08`."""
    if ongoing:
        return f"since {days[0]}"
    return f"on {days[0]}" if len(days) == 1 else f"on {len(days)} days from {days[0]} to {days[-1]}"


def literal(value: object) -> str:
    """A value as SQL would write it."""
    if isinstance(value, str):
        return f"'{value[:40]}'"
    return "NULL" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
