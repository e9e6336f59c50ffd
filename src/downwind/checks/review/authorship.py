"""Which files on disk a pull request may have written, whatever form its base takes."""

import filecmp
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from downwind.checks.review.request import ReviewRequest
from downwind.errors import ProjectError
from downwind.project.nodes import Revisions
from downwind.project.readers.dbt.configuration.locating import project_folder
from downwind.repository.files import is_within, repository_root
from downwind.repository.git import Repository


class Authorship:
    """A file is the request's unless the base shows that it is not. What git does not track is the user's own."""

    def __init__(self, request: ReviewRequest, revisions: Revisions | None = None) -> None:
        self._request, self._checkout = request, revisions.checkout if revisions else None
        is_folder = request.head and self._committed is None and Path(request.head).is_dir()
        self._folder = (project_folder(Path(str(request.head))) if is_folder else request.folder).resolve()
        self.root = repository_root(self._folder) or self._folder
        self._prefix = self._folder.relative_to(self.root)

    @property
    def has_base_commit(self) -> bool:
        return self.base_commit is not None

    @property
    def has_base(self) -> bool:
        return self.has_base_commit or bool(self._request.base)

    @cached_property
    def base_commit(self) -> str | None:
        """Where only manifests are compared, the default branch stands in for the base."""
        with suppress(ProjectError):
            repository = Repository(self._request.folder)
            return repository.merge_base(
                self._request.base or repository.default_branch(), self._request.head or "HEAD"
            )
        return None

    @cached_property
    def suspects(self) -> set[str]:
        """By their paths from `root`."""
        if self._committed is not None:
            return self._committed
        if not self._request.base:
            return set()
        tracked: set[str] = set()
        with suppress(ProjectError):
            tracked = set(Repository(self.root).tracked())
        changed = set(self._checkout.changed if self._checkout else ())
        if any(is_within(path, "/".join(self._prefix.parts)) for path in tracked):
            changed = {path for path in changed if not (self.root / path).exists()}
        return {path for path in tracked | changed if not self._is_as_in_base(path)}

    def is_suspect(self, file: Path) -> bool:
        """Also if a link or a submodule on the way to it is."""
        ways = (file.absolute(), *file.absolute().parents, file.resolve(), *file.resolve().parents)
        return any(str(way.parent.resolve() / way.name).lower() in self._on_disk for way in ways)

    def in_base(self, file: Path) -> Path | None:
        """Where a base that is a folder would have this file. None if the folder does not reach that far."""
        if not (self._checkout and file.is_relative_to(self.root)):
            return None
        base, inside, depth = Path(self._request.base).resolve(), file.relative_to(self.root), len(self._prefix.parts)
        if (base / self._prefix).is_dir() and depth:
            return base / inside
        if inside.is_relative_to(self._prefix):
            return project_folder(base) / inside.relative_to(self._prefix)
        is_in_a_copy = base.parts[-depth:] == self._prefix.parts and base != self._folder
        return base.parents[depth - 1] / inside if is_in_a_copy else None

    @cached_property
    def _on_disk(self) -> set[str]:
        return {str(self.root / path).lower() for path in self.suspects}  # some file systems ignore letter case

    @cached_property
    def _committed(self) -> set[str] | None:
        if not self.base_commit:
            return None
        repository = Repository(self._request.folder)
        return repository.differing(self.base_commit, repository.commit(self._request.head or "HEAD"))

    def _is_as_in_base(self, path: str) -> bool:
        new = self.root / path
        if (old := self.in_base(new)) is None:
            return False
        try:
            return old.readlink() == new.readlink() if new.is_symlink() else filecmp.cmp(old, new, shallow=False)
        except OSError:
            return False
