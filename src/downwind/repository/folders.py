"""The files on disk: a folder, a working tree, and a folder that stands in for part of a repository."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from downwind.errors import InputError, ProjectError
from downwind.repository.files import (
    Files,
    UnreadableError,
    joined,
    leads_outside,
    leads_to_uncommitted,
    repository_root,
)
from downwind.repository.git import LINK_MODE, SUBMODULE_MODE, Commit, Repository, TreeEntry
from downwind.support.files import read_text


class Folder(Files):
    """Files on disk. A link is followed only within the repository, so a pull request cannot read the machine."""

    def __init__(self, path: Path, prefix: str | None = None) -> None:
        self.path = path.resolve()
        root = repository_root(self.path) or self.path
        super().__init__(joined(self.path.relative_to(root).as_posix()) if prefix is None else prefix)
        parts = tuple(filter(None, self.prefix.split("/")))
        is_in_a_copy = root == self.path and parts and self.path.parts[-len(parts) :] == parts
        self.root = self.path.parents[len(parts) - 1] if is_in_a_copy else root
        self._plain: set[str] = set()  # found by a walk that passed no link
        self._hidden: set[str] = set()

    def under(self, folder: str) -> list[str]:
        folder = joined(folder)
        if not self._is_inside(folder):
            return []
        return sorted({*self._walk(folder, set()), *(self.left_out.under(folder) if self.left_out else ())})

    def is_tracked(self, path: str) -> bool:
        return (self.path / path).exists() and self.path / path in (self._tracked or ())

    def is_private(self, path: str) -> bool:
        """Whether git is there to say that this is the user's own file, and so no pull request's."""
        file = self.path / path
        ways = [Path(os.path.normpath(file)), Path(os.path.realpath(file))]
        return self._tracked is not None and self._tracked.isdisjoint(p for way in ways for p in (way, *way.parents))

    def hidden_folders(self) -> list[str]:
        self.under("")
        return sorted(self._hidden)

    def content(self, path: str, limit: int) -> bytes | None:
        file = self.path / path
        try:
            return file.read_bytes() if file.resolve() == file and file.stat().st_size <= limit else None
        except OSError:
            return None

    def _walk(self, folder: str, links: set[Path]) -> Iterator[str]:
        """Behind a link, each further one is followed once. Folders that link to each other have countless paths."""
        try:
            entries = list(os.scandir(self.path / folder))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise ProjectError(
                f"Cannot list {self.shown(folder)}: {error.strerror}.", "Check its permissions."
            ) from None
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name.startswith("."):
                if entry.is_dir(follow_symlinks=False) and "/." not in f"/{folder}":
                    self._hidden.add(path)
                continue
            if not entry.is_symlink():
                if not links:
                    self._plain.add(path)
                yield from self._walk(path, links) if entry.is_dir() else [path]
            elif not os.path.isdir(entry.path):  # noqa: PTH112
                yield path
            elif self._is_inside(path) and (target := Path(entry.path).resolve()) not in links:
                behind = links or set()
                behind.add(target)
                yield from self._walk(path, behind)

    def _is_inside(self, path: str) -> bool:
        return path in self._plain or Path(os.path.realpath(self.path / path)).is_relative_to(self.root)

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        loaded = {path: self._read(path) for path in paths}
        absent = [path for path, text in loaded.items() if text is None]
        return {**loaded, **self.left_out._load(absent)} if absent and self.left_out else loaded

    @cached_property
    def left_out(self) -> Files | None:
        """What a sparse checkout keeps off the disk."""
        with suppress(ProjectError):
            if (self.root / ".git").exists() and (repository := Repository(self.root)).left_out:
                return Commit(repository, repository.left_out, joined(self.path.relative_to(self.root).as_posix()))
        return None

    def _read(self, path: str) -> str | UnreadableError | None:
        file = self.path / path
        if path not in self._plain and not os.path.isfile(file):  # noqa: PTH113
            return None
        if not self._is_inside(path):
            return leads_outside(self.shown(path))
        if path not in self._plain and not self._may_follow(file):
            return leads_to_uncommitted(self.shown(path))
        try:
            return read_text(file, name=self.shown(path))
        except InputError as error:
            return UnreadableError.of(error)

    def _may_follow(self, file: Path) -> bool:
        """A link could show a file such as `.env`, which is in the folder and was never committed."""
        target = Path(os.path.realpath(file))
        return target == Path(os.path.normpath(file)) or self._tracked is None or target in self._tracked

    @cached_property
    def _tracked(self) -> set[Path] | None:
        try:
            return {self.root / path for path in Repository(self.root).tracked()}
        except ProjectError:
            return None


class WorkingTree(Commit):
    """A commit, with what differs from it read from disk."""

    def __init__(self, repository: Repository, commit: str, entries: Mapping[str, TreeEntry]) -> None:
        self._disk = Folder(repository.root)
        self._untracked = repository.untracked()
        self._differing = (repository.differing(commit) - repository.left_out.keys()) | self._untracked
        kept = {path: entry for path, entry in entries.items() if path not in self._differing} | repository.left_out
        for path in self._differing:
            file = repository.root / path
            if os.path.islink(file):  # noqa: PTH114
                kept[path] = TreeEntry(LINK_MODE, "")
            elif os.path.isfile(file):  # noqa: PTH113
                kept[path] = TreeEntry("", "")
            elif os.path.isdir(file) and (path in entries or (file / ".git").exists()):  # noqa: PTH112
                kept[path] = TreeEntry(SUBMODULE_MODE, "")
        super().__init__(repository, kept, repository.prefix)

    def _target(self, link: str) -> str:
        return (
            (self._repository.root / link).readlink().as_posix() if link in self._differing else super()._target(link)
        )

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        real = {path: self._followed(self.shown(path)) for path in paths}
        edited = {path: target for path, target in real.items() if target in self._differing}
        barred = {path for path, target in edited.items() if target != self.shown(path) and target in self._untracked}
        on_disk = self._disk._load([edited[path] for path in edited.keys() - barred])
        return {
            **super()._load(real.keys() - edited.keys()),
            **{
                path: leads_to_uncommitted(self.shown(path)) if path in barred else on_disk[edited[path]]
                for path in edited
            },
        }

    def submodule(self, path: str) -> Files | None:
        folder = self._repository.root / path
        if self.submodules[path] or not (folder / ".git").exists():
            return super().submodule(path)
        return checked_out(folder)

    def content(self, path: str, limit: int) -> bytes | None:
        if self.blob(path) == "":  # it differs from every commit
            return self._disk.content(self.shown(path), limit)
        return super().content(path, limit)


def checked_out(root: Path) -> Files:
    """The files of a repository as they are now, without those that git ignores. Or those of a plain folder."""
    try:
        repository = Repository(root)
        head = repository.commit("HEAD")
    except ProjectError:
        return Folder(root, "")
    return WorkingTree(repository, head, repository.entries(head))


class Grafted(Files):
    """A repository in which one folder is replaced by another, as the base that `--base DIR` gives is."""

    def __init__(self, around: Files, folder: Folder) -> None:
        super().__init__("")
        self._around, self._folder = around, folder
        self._start = f"{folder.prefix}/".lstrip("/")

    def under(self, folder: str) -> list[str]:
        if folder and folder.startswith(self._start):
            return [self._folder.shown(path) for path in self._folder.under(folder.removeprefix(self._start))]
        outside = (path for path in self._around.under(folder) if not path.startswith(self._start))
        wanted = f"{joined(folder)}/".lstrip("/")
        return sorted([*outside, *(path for path in self._inside if path.startswith(wanted))])

    def submodules_in(self, folder: str) -> list[str]:
        return [path for path in self._around.submodules_in(folder) if not path.startswith(self._start)]

    def submodule(self, path: str) -> Files | None:
        return self._around.submodule(path)

    def hidden_folders(self) -> list[str]:
        outside = (path for path in self._around.hidden_folders() if not path.startswith(self._start))
        return sorted([*outside, *map(self._folder.shown, self._folder.hidden_folders())])

    def content(self, path: str, limit: int) -> bytes | None:
        files = self._folder if path.startswith(self._start) else self._around
        return files.content(path.removeprefix(self._start), limit)

    @cached_property
    def _inside(self) -> list[str]:
        return [self._folder.shown(path) for path in self._folder.under("")]

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        inside = {path: path.removeprefix(self._start) for path in paths if path.startswith(self._start)}
        loaded = self._folder._load(inside.values())
        return {**self._around._load(set(paths) - inside.keys()), **{path: loaded[inside[path]] for path in inside}}
