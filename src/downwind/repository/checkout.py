"""A repository before and after a change."""

import filecmp
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from downwind.errors import ProjectError
from downwind.repository.files import Files, repository_root
from downwind.repository.folders import Folder, Grafted, WorkingTree, checked_out
from downwind.repository.git import Commit, Repository


class Checkout(Struct, frozen=True):
    """Both revisions of all the files around a project, by their paths from `root`, and those that differ.

    If it `is_partial`, the files around the project have no base, and are given as they are now.
    """

    root: Path
    base: Files
    head: Files
    changed: frozenset[str]
    is_partial: bool = False

    @classmethod
    def of_commits(cls, root: Path, base: Commit, head: Commit) -> "Checkout":
        return cls(root, base, head, head.changed_since(base))

    @classmethod
    def of_folders(cls, base: Folder, head: Folder, copy: Path) -> "Checkout":
        """Around the head's folder, the default branch stands in for the base. The base's `copy` is no edit."""
        paths = {*base.under(""), *head.under("")}
        changed = frozenset(head.shown(path) for path in paths if not _is_same(path, base, head))
        if not (root := repository_root(head.path)):
            return cls(head.path, base, head, changed)
        around = cls._since_default_branch(root) if head.prefix else cls.unchanged(root)
        changed |= {path for path in around.changed if not any(map((root / path).is_relative_to, (head.path, copy)))}
        return cls(root, Grafted(around.base, base), Grafted(around.head, head), changed, around.is_partial)

    @classmethod
    def unchanged(cls, root: Path) -> "Checkout":
        files = checked_out(root)
        return cls(root, files, files, frozenset())

    @classmethod
    def _since_default_branch(cls, root: Path) -> "Checkout":
        try:
            repository = Repository(root)
            start = repository.merge_base(repository.default_branch(), "HEAD")
        except ProjectError:
            files = checked_out(root)
            return cls(root, files, files, frozenset(), is_partial=isinstance(files, Commit))
        entries = repository.entries(start)
        return cls.of_commits(root, Commit(repository, entries, ""), WorkingTree(repository, start, entries))


def _is_same(path: str, base: Folder, head: Folder) -> bool:
    """A file that is not text, such as the data that a job reads, is compared by its bytes."""
    if base.same(path, head, path):
        return True
    files = base.path / path, head.path / path
    with suppress(OSError):
        return not any(map(Path.is_symlink, files)) and filecmp.cmp(*files, shallow=False)
    return False
