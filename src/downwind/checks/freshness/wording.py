"""Lengths of time and amounts, in words."""

from datetime import timedelta

_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))


def length(span: timedelta) -> str:
    """`9 days`, `1.5 days`, `40 minutes`."""
    name, unit = next(((name, unit) for name, unit in _UNITS if span >= unit), _UNITS[-1])
    number = round(span / unit, 1 if span < 10 * unit else 0)
    return f"{number:,g} {name}{'' if number == 1 else 's'}"


def amount(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 or number == round(number) else f"{number:,.2f}"
