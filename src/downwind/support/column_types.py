"""The family of a column's type, from any warehouse's, NumPy's or MLflow's name for it."""

import re
from functools import lru_cache
from typing import Literal

Family = Literal["boolean", "integer", "decimal", "float", "date", "timestamp", "time", "text"]

_SPELLINGS: dict[Family, str] = {
    "boolean": r"bool(?:ean|_)?",
    "integer": r"u?(?:tiny|small|big|huge)?int(?:eger|\d*)|long|short|byte",
    "decimal": r"(?:big)?numeric|dec(?:imal\d*)?|number",
    "float": r"float\d*|double|real",
    "date": r"date",
    "timestamp": r"(?:date|timestamp)\w*",
    "time": r"time(?:tz)?",
    "text": r"n?(?:var)?char\w*|text|str(?:ing)?|uuid|object|<u\d*",
}


@lru_cache(maxsize=2**10)
def family_of(type_name: str) -> Family | None:
    """None for an array, a struct, and whatever else is unknown. A size or a zone after the name is passed over."""
    name = type_name.lower()
    if re.search(r"\[\d*\]$", name):
        return None
    first = re.split(r"[ (\[]", name)[0]
    return next((family for family, spelling in _SPELLINGS.items() if re.fullmatch(spelling, first)), None)
