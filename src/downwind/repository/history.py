"""The main line of a repository's history, and the files that each of its commits changed."""

import os
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from downwind.repository.git import Repository

_LOG = ("log", "--first-parent", "--no-show-signature", "--no-color")
_FILE_MODES = ("100644", "100755")


class MainCommit(NamedTuple):
    """A commit of the main line, so for a branch that was merged, the merge. `time` is in epoch milliseconds."""

    id: str
    author: str
    time: int


class Merged(NamedTuple):
    """A commit of the main line, and the one that the line stood at before it."""

    id: str
    parent: str
    date: str
    subject: str


class GitHistory(Repository):
    def last_merged(self, head: str, limit: int) -> list[Merged]:
        """Newest first. Those from before our folder was there, and the first of all, are left out."""
        output = self._output(*_LOG, f"-{limit}", "-z", "--format=%H%n%P%n%cs%n%s", self.commit(head), "--")
        fields = (record.split("\n", 3) for record in output.decode(errors="replace").split("\0")[:-1])
        merged = (Merged(commit, parents.split()[0], *rest) for commit, parents, *rest in fields if parents)
        return list(takewhile(lambda each: not self.prefix or self._has(each.id, self.prefix), merged))

    def _has(self, commit: str, path: str) -> bool:
        return bool(self._answer("rev-parse", "--verify", "--quiet", f"{commit}:{path}"))

    def main_commits(self) -> list[MainCommit]:
        """From the oldest that the clone has, to HEAD."""
        records = self._output(*_LOG, "--reverse", "-z", "--format=%H %ct %aN", "HEAD", "--").decode(errors="replace")
        fields = (record.split(" ", 2) for record in records.split("\0")[:-1])
        return [MainCommit(commit, author, int(time) * 1000) for commit, time, author in fields]

    def changes_after(self, commit: str, folders: Iterable[str]) -> Mapping[str, Mapping[str, str | None]]:
        """For each later commit, the blob of each path that it changed in these folders; None if it is no file now."""
        options = ("-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--format=%H")
        paths = (folder or "." for folder in folders)
        output = self._output("--literal-pathspecs", *_LOG, *options, f"{commit}..HEAD", "--", *paths)
        changes: dict[str, dict[str, str | None]] = {}
        fields, changed = iter(os.fsdecode(output).split("\0")), dict[str, str | None]()
        for field in filter(None, (field.strip() for field in fields)):
            if field.startswith(":"):
                _, mode, _, blob, _ = field.split()
                changed[next(fields)] = blob if mode in _FILE_MODES else None
            else:
                changed = changes.setdefault(field, {})
        return changes

    def first_to_write(self, text: str, path: str) -> str | None:
        """The commit of the main line in which a file, by its path from the root, first held this text."""
        options = ("-m", "--no-patch", "--reverse", "--format=%H", f"-S{text}")
        return next(iter(self._answer("--literal-pathspecs", *_LOG, *options, "--", path).split()), None)
