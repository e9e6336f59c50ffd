"""Who owns each file, by the `CODEOWNERS` of GitHub or GitLab."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from downwind.repository.files import Files
from downwind.support.patterns import path_matcher
from downwind.support.regexes import regex

# Each forge reads only the first that it finds, and this order suits both.
_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = regex(r"\^?\[([^\]]+)\](?:\[\d+\])?(\s.*)?")  # GitLab's, with its default owners
_RULE = regex(r"((?:\\.|\S)+)(.*)")
_OWNER = regex(r"@\w[\w./-]*|[\w.+-]+@[\w.-]+", re.ASCII)


class _Rule(NamedTuple):
    section: str
    matches: Callable[[str], bool]
    owners: tuple[str, ...]


class CodeOwners:
    """Of one revision, whose `files` start at the root of the repository."""

    def __init__(self, files: Files) -> None:
        files.preload(_PLACES)
        self._rules = list(_rules(next((files.legible(path) for path in _PLACES if files.has(path)), "")))

    def of(self, path: str) -> list[str]:
        """Handles, with their `@`, and addresses. In each section, the last rule that matches decides."""
        by_section = {rule.section: rule.owners for rule in self._rules if rule.matches(path)}
        return [owner for owners in by_section.values() for owner in owners]


def _rules(text: str) -> Iterator[_Rule]:
    section = ""
    default: tuple[str, ...] = ()
    for line in (re.sub(r"(^|\s)#.*", "", each).strip() for each in text.splitlines()):
        if heading := _SECTION.fullmatch(line):
            section, default = heading[1].lower(), _owners(heading[2] or "")
        elif rule := _RULE.fullmatch(line):
            is_exclusion = line.startswith("!")
            owners = () if is_exclusion else _owners(rule[2]) or default
            yield _Rule(section, _matcher(rule[1].removeprefix("!")), owners)


def _owners(text: str) -> tuple[str, ...]:
    return tuple(filter(_OWNER.fullmatch, text.split()))


def _matcher(pattern: str) -> Callable[[str], bool]:
    """As in `.gitignore`, except that `docs/*` does not go on into the folders in `docs`."""
    matches = path_matcher([pattern])
    if pattern.endswith("/*") and "**" not in pattern:
        return lambda path: matches(path) and path.count("/") == pattern.lstrip("/").count("/")
    return matches
