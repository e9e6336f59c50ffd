"""A project's commits as numbered steps. What is not yet committed is a last step of its own."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from downwind.checks.drift.checkout.accepted import ACCEPTED_FILE, EVERYTHING, read_accepted_commits
from downwind.checks.drift.definitions import DefinitionVersion
from downwind.errors import InputError
from downwind.project.readers.dbt.configuration.packages import local_packages, read_package
from downwind.project.readers.dbt.timelines import SUFFIXES, Timelines
from downwind.report.drift import UNCOMMITTED
from downwind.repository.files import is_within, joined, suffix
from downwind.repository.folders import Folder
from downwind.repository.history import GitHistory
from downwind.support.files import decode


class ProjectLog:
    """Raises ProjectError outside a git repository, and in one with no commit."""

    def __init__(self, folder: Path) -> None:
        self.git = GitHistory(folder)
        self._folders = _with_local_packages(Folder(folder))
        self.main_commits = self.git.main_commits()
        self.head = len(self.main_commits) - 1
        self._steps = {commit.id: step for step, commit in enumerate(self.main_commits)}
        self.may_build: set[int] = set()  # the steps that changed more than words, once the log has been replayed
        self._bases: dict[int, int] = {}
        commits = read_accepted_commits(folder)
        steps = {commit: self._landing_of(commit) for commit in set(commits.values())}
        self.accepted = {name: step for name, commit in commits.items() if (step := steps[commit]) is not None}
        self.has_lost_acceptance = len(self.accepted) < len(commits)

    def _landing_of(self, commit: str) -> int | None:
        """A branch's commit is not on the main line once it is merged or squashed. The merge then stands for it."""
        if commit not in self._steps:
            commit = self.git.first_to_write(commit, joined(self.git.prefix, ACCEPTED_FILE)) or ""
            if self._steps.get(commit) == 0 and self.git.is_shallow:
                return None
        return self._steps.get(commit)

    def accepted_step(self, name: str) -> int | None:
        return max((self.accepted[key] for key in (name, EVERYTHING) if key in self.accepted), default=None)

    def step_at(self, time: int) -> int:
        """The last commit by then, or the first of all."""
        return next((step for step in range(self.head, 0, -1) if self.main_commits[step].time <= time), 0)

    def version(self, step: int, number: int = 1, text: str = "") -> DefinitionVersion:
        if step > self.head:
            return DefinitionVersion(number, {"definition": text}, commit=UNCOMMITTED)
        commit, author, time = self.main_commits[step]
        return DefinitionVersion(number, {"definition": text}, author, time, commit)

    def ends_of(self, step: int) -> tuple[str, str | None]:
        """Its base is the last commit that changed the project, which was read already as the head of its own step."""
        if step > self.head:
            return self.main_commits[-1].id, None
        return self.main_commits[self._bases[step]].id, self.main_commits[step].id

    def replay(self, start: int, timelines: Timelines, is_read: Collection[str]) -> None:
        """`is_read` are the folders of the project's descriptions, from the root."""
        git, folders = self.git, tuple(f"{folder}/".lstrip("/") for folder in is_read)

        def wanted(path: str) -> bool:
            return suffix(path) in SUFFIXES and path.startswith(folders) and "/." not in f"/{path}"

        first = self.main_commits[start].id
        changes = {self._steps[commit]: files for commit, files in git.changes_after(first, self._folders).items()}
        changes[start] = {path: entry.id for path, entry in git.entries(first).items() if wanted(path)}
        self._bases = {step: base for base, step in pairwise(sorted(changes))}
        blobs = git.blobs({blob for files in changes.values() for path, blob in files.items() if blob and wanted(path)})
        for step, files in sorted(changes.items()):
            texts = ((path, blobs[blob] if blob else b"") for path, blob in files.items() if wanted(path))
            if files.keys() - timelines.advance(step, dict(_decoded(texts))) and step > start:
                self.may_build.add(step)
        disk, uncommitted = Folder(git.root), git.differing("HEAD") | git.untracked()
        own = {path for path in uncommitted if any(is_within(path, folder) for folder in self._folders)}
        if own - timelines.advance(self.head + 1, {path: disk.legible(path) for path in sorted(own) if wanted(path)}):
            self.may_build.add(self.head + 1)


def _with_local_packages(project: Folder) -> list[str]:
    """From the root. A package beside the project decides its values as its own macros do."""
    packages = map(project.shown, local_packages(root)) if (root := read_package(project)) else ()
    return [project.prefix, *(folder for folder in packages if not f"{folder}/".startswith(("/", "../")))]


def _decoded(files: Iterator[tuple[str, bytes | None]]) -> Iterator[tuple[str, str]]:
    for path, data in files:
        with suppress(InputError):
            if data is not None:
                yield path, decode(data, path)
