"""Walks from a file to the jobs that it is a part of."""

from collections.abc import Iterator

from downwind.jobs.frameworks import framework_of
from downwind.jobs.links import ASSET_LOADERS, Links
from downwind.jobs.settings import DECLARATIVE
from downwind.repository.files import Files, stem, suffix
from downwind.support.graphs import reachable

_NEVER_DATA = ("md", "rst", "png", "jpg", "jpeg", "gif", "svg", "ico", "pdf", "html", "css", "lock", "log")


class Jobs:
    """The jobs of one revision, each known by the path of its file. `files` start at the root of their repository.

    A job is code that writes a table, calls a function that does, or starts a script that does. So are settings
    that run such code with arguments.
    """

    def __init__(self, files: Files) -> None:
        self.files = files
        self.links = Links(files)
        self._writing: dict[str, set[str]] = {}  # by file, the names of its blocks that write

    def decided_by(self, path: str) -> Iterator[str]:
        """The jobs whose tables may depend on this file, nearest first: itself, then those that use it at any remove.

        The search goes only as far as the iterator is taken.
        """
        if not self.may_decide(path):
            return
        if framework_of(path, self.files) or self.is_job(path):
            yield path
        seen, level = {path}, [path]
        while level:
            users, level = self.links.users(level), []
            for user in (each for each in users if each not in seen):
                seen.add(user)
                level.append(user)
                if self.is_job(user):
                    yield user

    def may_decide(self, path: str) -> bool:
        """False for what is ruled out at a glance, such as a picture or a test."""
        return suffix(path) not in _NEVER_DATA and self.files.has(path) and self.links.is_ours(path)

    def is_job(self, path: str) -> bool:
        if not (self.links.is_code(path) or path.endswith(DECLARATIVE)):
            return False
        if any(block.writes for block in self.links.source(path).blocks):
            return True
        self._settle(path)
        return bool(self._writing[path])

    def writers(self, job: str) -> set[str]:
        """The names of its blocks that write, by themselves or through what they call."""
        self._settle(job)
        return self._writing[job]

    def writing_functions(self, path: str) -> set[str]:
        return {block.name for block in self.links.source(path).blocks if block.is_function} & self.writers(path)

    def assets(self, path: str) -> set[str]:
        return {block.name for block in self.links.source(path).blocks if block.is_asset}

    def used_elsewhere(self, path: str) -> set[str]:
        """The names that its importers use, which may be those of its functions."""
        users = reachable(
            [path], lambda each: self.links.users([each]) if each == path or stem(each) == "__init__" else ()
        )
        return {name for user in users if user != path for b in self.links.source(user).blocks for name in b.mentions}

    def starts_jobs(self, path: str) -> bool:
        """Whether it runs a script that writes, with arguments that may decide what that does."""
        return any(not each.endswith(".sql") and "" in self.writers(each) for each in self.links.started(path))

    def _settle(self, start: str) -> None:
        """Find the blocks that write, in a file and in all below it. Imports may form cycles, so this repeats."""

        def below(path: str) -> list[str]:
            return [] if path in self._writing else [*self.links.imported(path), *self.links.started(path)]

        fresh = [path for path in reversed(reachable([start], below)) if path not in self._writing]
        self._writing |= {path: set() for path in fresh}
        while grown := {path: names for path in fresh if (names := self._writers_in(path)) != self._writing[path]}:
            self._writing |= grown

    def _writers_in(self, path: str) -> set[str]:
        """Importing a module that can write is not yet writing, and nor is running one that only defines functions."""
        blocks = self.links.source(path).blocks
        offered = {name for module in self._offering(path) for name in self._offered(module)}
        assets = {name for module in (path, *self._offering(path)) for name in self.assets(module)}
        if not any("Definitions" in block.mentions for block in blocks):  # which gives them their resources
            offered -= assets
        elif assets:
            offered |= ASSET_LOADERS
        found = {block.name for block in blocks if block.writes or block.mentions & offered}
        if any("" in self._writing[script] for script in self.links.started(path)):
            found.add("")
        return set(reachable(found, lambda name: (b.name for b in blocks if name in b.mentions and name not in assets)))

    def _offering(self, path: str) -> set[str]:
        """Its imports, and what a package among them hands on."""
        imported = self.links.imported
        return set(reachable(imported(path), lambda module: imported(module) if stem(module) == "__init__" else ()))

    def _offered(self, module: str) -> set[str]:
        """Without a parser there is no telling which function writes, so any may."""
        writing = self._writing[module]
        return writing | self.links.source(module).exports if writing else writing
