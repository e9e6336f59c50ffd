"""Names and paths that stand for several things."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase

_MOST_WILDCARDS = 6  # in one pattern; matching takes exponential time in them


def fits(name: str, pattern: str) -> bool:
    """In any letter case. `*` stands for anything, and no other character is special."""
    return fnmatchcase(name.lower(), pattern.lower().replace("[", "[[]").replace("?", "[?]"))


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Patterns as in `.gitignore`. One that is malformed, or has too many wildcards, matches nothing."""
    lines = [line for line in patterns if line.strip() and line.count("*") <= _MOST_WILDCARDS]
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec([])
    for line in lines:
        with suppress(ValueError, re.error):
            spec += GitIgnoreSpec.from_lines([line])
    return spec.match_file
