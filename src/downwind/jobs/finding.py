"""Walks from a file to the jobs that it is a part of."""

from collections.abc import Iterator

from downwind.jobs.links import Links
from downwind.jobs.settings import DECLARATIVE
from downwind.python.source.codebase import ancestors
from downwind.repository.files import Files, is_within, joined, stem, suffix
from downwind.support.graphs import reachable

# Frameworks that find their files by place: a file that marks such a project, and the folders that it loads.
_LOADED_BY_PLACE = {
    "workflow_settings.yaml": ("workflow_settings.yaml", "definitions", "includes"),  # Dataform
    "dataform.json": ("dataform.json", "definitions", "includes"),
    "conf/base/catalog.yml": ("conf",),  # Kedro
}
_NEVER_DATA = ("md", "rst", "png", "jpg", "jpeg", "gif", "svg", "ico", "pdf", "html", "css", "lock", "log")


class Jobs:
    """The jobs of one revision, each known by the path of its file. `files` start at the root of their repository.

    A job is code that writes a table, calls a function that does, or starts a script that does. So are settings
    that run such code with arguments.
    """

    def __init__(self, files: Files) -> None:
        self._files = files
        self._links = Links(files)
        self._writing: dict[str, set[str]] = {}  # by file, the names of its blocks that write

    def decided_by(self, path: str) -> Iterator[str]:
        """The jobs whose tables may depend on this file, nearest first: itself, then those that use it at any remove.

        The search goes only as far as the iterator is taken.
        """
        if not self.may_decide(path):
            return
        if self._is_loaded_by_place(path) or self.is_job(path):
            yield path
        seen, level = {path}, [path]
        while level:
            users, level = self._links.users(level), []
            for user in (each for each in users if each not in seen):
                seen.add(user)
                level.append(user)
                if self.is_job(user):
                    yield user

    def may_decide(self, path: str) -> bool:
        """False for what is ruled out at a glance, such as a picture or a test."""
        return suffix(path) not in _NEVER_DATA and self._files.has(path) and self._links.is_ours(path)

    def is_job(self, path: str) -> bool:
        if not (self._links.is_code(path) or path.endswith(DECLARATIVE)):
            return False
        if any(block.writes for block in self._links.source(path).blocks):
            return True
        self._settle(path)
        return bool(self._writing[path])

    def _settle(self, start: str) -> None:
        """Find the blocks that write, in a file and in all below it. Imports may form cycles, so this repeats."""

        def below(path: str) -> list[str]:
            return [] if path in self._writing else [*self._links.imported(path), *self._links.started(path)]

        fresh = [path for path in reversed(reachable([start], below)) if path not in self._writing]
        self._writing |= {path: set() for path in fresh}
        while grown := {path: names for path in fresh if (names := self._writers_in(path)) != self._writing[path]}:
            self._writing |= grown

    def _writers_in(self, path: str) -> set[str]:
        """Importing a module that can write is not yet writing, and nor is running one that only defines functions."""
        blocks = self._links.source(path).blocks
        offered = {name for module in self._offering(path) for name in self._offered(module)}
        found = {block.name for block in blocks if block.writes or block.mentions & offered}
        if any("" in self._writing[script] for script in self._links.started(path)):
            found.add("")
        return set(reachable(found, lambda name: (block.name for block in blocks if name in block.mentions)))

    def _offering(self, path: str) -> set[str]:
        """Its imports, and what a package among them hands on."""
        imported = self._links.imported
        return set(reachable(imported(path), lambda module: imported(module) if stem(module) == "__init__" else ()))

    def _offered(self, module: str) -> set[str]:
        """Without a parser there is no telling which function writes, so any may."""
        writing = self._writing[module]
        return writing | self._links.source(module).exports if writing else writing

    def _is_loaded_by_place(self, path: str) -> bool:
        return any(
            any(is_within(path, joined(root, folder)) for folder in folders) and self._files.has(joined(root, marker))
            for root in ancestors(path)
            for marker, folders in _LOADED_BY_PLACE.items()
        )
