"""Days, lengths of time and figures, in words."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from downwind.checks.freshness.naming import sounds_personal
from downwind.support.words import amount

_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))
# Up to three words, then perhaps a short number; or a short code, or a date. No address, phone number or key is.
_LABEL = re.compile(
    r"(?:[^\W\d]{1,20}(?:[-/ ]| & |\. )?){0,3}(?:\d{1,4}[^\W\d]{0,2})?|[A-Za-z]?\d{1,3}[-.+]\w{0,3}|\d{4}-\d\d-\d\d"
)
_LONGEST_LABEL = 30  # characters; longer text is prose, which may name anyone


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


def shown(value: object, column: str) -> str:
    """A report may be public, so it quotes only what labels rows, such as a region, and nothing that names a person."""
    is_label = not isinstance(value, str) or (len(value) <= _LONGEST_LABEL and _LABEL.fullmatch(value))
    return literal(value) if value in (None, "", 0) or (is_label and not sounds_personal(column)) else "(withheld)"


def literal(value: object) -> str:
    """A value as SQL would write it."""
    if isinstance(value, str):
        return f"'{value[:40]}'"
    return "NULL" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
