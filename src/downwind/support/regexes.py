"""Regular expressions that are compiled when they are first used.

A small review imports some 250 and needs few of them. Compiling them all took a seventh of its time.
"""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(*self._source), name))
        return found


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a module's constant whose own methods are all that is used."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
