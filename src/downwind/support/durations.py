"""Lengths of time as people write them: `90m`, `1d`, `2 weeks`, `1d12h`."""

from datetime import timedelta

from downwind.errors import ConfigError
from downwind.support.regexes import regex

_UNITS = {
    spelling: length
    for spellings, length in (
        ("s sec secs second seconds", timedelta(seconds=1)),
        ("m min mins minute minutes", timedelta(minutes=1)),
        ("h hr hrs hour hours", timedelta(hours=1)),
        ("d day days", timedelta(days=1)),
        ("w wk wks week weeks", timedelta(weeks=1)),
    )
    for spelling in spellings.split()
}
_PART = regex(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*([a-z]+)\s*")
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    spelled = text.strip().lower()
    parts = _PART.findall(spelled)
    if not parts or _PART.sub("", spelled) or any(unit not in _UNITS for _, unit in parts):
        raise ConfigError(f"{text!r} is not a duration.", "Write a number and a unit, such as 90m, 12h, 1d or 2w.")
    seconds = sum(float(number) * _UNITS[unit].total_seconds() for number, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise ConfigError(f"{text!r} is longer than 100 years.", "Give a shorter duration.")
    return timedelta(seconds=seconds)
