"""The scripts that only set up a database for tests, or on a developer's machine."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from posixpath import basename, dirname

from downwind.repository.files import Files, is_within, joined
from downwind.support.regexes import regex

_MOUNT = regex(r"""(?m)^[ \t]*-[ \t]*["']?(?:\$\{?PWD\}?/)?([^\s:"']+):/docker-entrypoint-initdb\.d""")
_OF_TESTS = regex(r"(?i)(?:^|[/._-])(?:tests?|testing|ci|e2e|integration)[/._-]")
_OF_DEVELOPERS = regex(r"(?i)(?:^|[/._-])(?:dev|development|local)[/._-]")
_OF_PRODUCTION = regex(r"(?i)(?:^|[/._-])(?:prod|production|deploy)[/._-]")
_TEST_FOLDER = regex(r"(?:^|/)(?:tests|testdata|src/test|test/fixtures)/")
_SAMPLE_ROWS = regex(r"(?i)\binsert\s+into\s+\S+\s*(?:\([^()]*\)\s*)?values\b")
_BUILDS = regex(r"(?i)\b(?:as|overwrite)\s*\(?\s*(?:select|with)\s+[^;]*?\bfrom\b")
_RUNNERS = (".py", ".sh", "Makefile", "justfile", "Dockerfile", ".tf", ".yml", ".yaml")


class Fixtures:
    """Judged by the base, so that a pull request cannot make a fixture of the script that it edits."""

    def __init__(self, base: Files) -> None:
        self._files = base
        composed = [path for path in base.under("") if "compose" in basename(path) and path.endswith((".yml", ".yaml"))]
        self._mounts = {path: list(self._mounted_by(path)) for path in composed}

    def is_for_tests(self, path: str) -> bool:
        """In a small repository, the script that boots its database is often the only schema there is.

        So it takes a test that mounts it, sample rows, and nothing else that may run it.
        """
        mounting = self._mounting(path)
        others = [each for each in mounting if not _OF_TESTS.search(each)]
        if any(map(self._may_be_production, others)):
            return False
        if folder := _TEST_FOLDER.search(path):
            is_run = any(path[folder.start() :].lstrip("/") in text for text in self._runners_of_tests)
            return not is_run or bool(_SAMPLE_ROWS.search(self._files.legible(path)))
        text = self._files.legible(path) if len(others) < len(mounting) else ""
        return bool(_SAMPLE_ROWS.search(text) and not _BUILDS.search(text)) and not self._is_run(path, mounting)

    def is_local(self, path: str) -> bool:
        """Whether it boots a database that nothing shows to be production's."""
        mounting = self._mounting(path)
        return bool(mounting) and not any(map(self._may_be_production, mounting)) and not self._is_run(path, mounting)

    def is_mounted(self, path: str) -> bool:
        return bool(self._mounting(path))

    @cached_property
    def _runners_of_tests(self) -> list[str]:
        """The text of each file that names a script in a folder of tests, and is no test itself."""
        naming = self._files.matching(_RUNNERS, r"test(s|data)?/[^ ]*\.(sql|hql|ddl)")
        return [self._files.legible(path) for path in naming if not _OF_TESTS.search(path)]

    def _mounting(self, path: str) -> list[str]:
        return [each for each, places in self._mounts.items() if any(is_within(path, place) for place in places)]

    def _mounted_by(self, compose: str) -> Iterator[str]:
        for mount in _MOUNT.finditer(self._files.legible(compose)):
            yield joined("" if "PWD" in mount[0] else dirname(compose), mount[1])

    def _may_be_production(self, compose: str) -> bool:
        """One that builds the repository's own code beside the database may be how all of it is deployed."""
        if _OF_TESTS.search(compose) or _OF_DEVELOPERS.search(compose):
            return False
        return bool(_OF_PRODUCTION.search(compose) or re.search(r"(?m)^\s+build:", self._files.legible(compose)))

    def _is_run(self, path: str, mounting: Collection[str]) -> bool:
        naming = self._files.matching(_RUNNERS, re.sub(r"[^\w]", ".", basename(path)))
        return any(each not in mounting and not _OF_TESTS.search(each) for each in naming)
