"""The files of one revision, wherever they are kept."""

import os
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from downwind.errors import InputError, ProjectError
from downwind.support.files import UndecodableError, read_text


class UnreadableError(ProjectError):
    """One file, or one table's part of it, cannot be used. The rest of the project still can."""

    legible = ""

    @classmethod
    def of(cls, error: InputError) -> "UnreadableError":
        unreadable = cls(error.message, error.hint)
        unreadable.legible = error.legible if isinstance(error, UndecodableError) else ""
        return unreadable


class Files(ABC):
    """Paths have forward slashes and start at the project's folder, which is `prefix` in its repository."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self._texts: dict[str, str | UnreadableError | None] = {}

    @abstractmethod
    def under(self, folder: str) -> list[str]:
        """Every file in this folder and below it, in order. Hidden files and folders are left out."""

    def subfolders(self, folder: str) -> list[str]:
        inner = {path.removeprefix(f"{folder}/").partition("/") for path in self.under(folder)}
        return sorted({f"{folder}/{name}" for name, slash, _ in inner if slash})

    @abstractmethod
    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]: ...

    def preload(self, paths: Iterable[str]) -> None:
        """Read these at one go, which for git is much quicker than one by one."""
        if wanted := {path for path in paths if path not in self._texts}:
            self._texts.update(self._load(wanted))

    def text(self, path: str) -> str | None:
        """None if there is no such file."""
        if path not in self._texts:
            self.preload([path])
        found = self._texts[path]
        if isinstance(found, UnreadableError):
            raise found
        return found

    def submodules_in(self, folder: str) -> list[str]:
        """Those that hold some of this folder's files, which a commit does not have. Paths start at the root."""
        return []

    def submodule(self, path: str) -> "Files | None":
        """Its files as this revision pins them. None unless it is checked out, with that commit."""
        return None

    def hidden_folders(self) -> list[str]:
        """The outermost ones. `under` lists the files of one that it is asked for by name."""
        return []

    def content(self, path: str, limit: int) -> bytes | None:
        """A plain file's bytes, for one that `text` cannot give. None for a link, or past the limit."""
        return None

    def has(self, path: str) -> bool:
        self.preload([path])
        return self._texts[path] is not None

    def legible(self, path: str) -> str:
        """For a scan of many files, which one bad file must not stop."""
        try:
            return self.text(path) or ""
        except UnreadableError as error:
            return error.legible

    def matching(self, suffixes: tuple[str, ...], expression: str) -> list[str]:
        """The files with these endings in which a line matches, or that cannot be read. Hidden ones are left out.

        The expression must mean the same to `re` as to `grep -E`.
        """
        return self._matching([path for path in self.under("") if path.endswith(suffixes)], expression)

    def start_matching(self, suffixes: tuple[str, ...], expression: str) -> None:  # noqa: B027
        """Begin in the background what `matching` will be asked for, where that is possible."""

    def _matching(self, paths: Collection[str], expression: str) -> list[str]:
        self.preload(paths)
        return [
            path
            for path in paths
            if isinstance(text := self._texts[path], UnreadableError) or re.search(expression, text or "", re.MULTILINE)
        ]

    def same(self, path: str, other: "Files", other_path: str) -> bool:
        try:
            return self.text(path) == other.text(other_path)
        except UnreadableError:
            return False

    def shown(self, path: str) -> str:
        """The path from the root of the repository."""
        return joined(self.prefix, path)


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
        from downwind.project.git import Commit, Repository  # which builds on this module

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
        from downwind.project.git import Repository  # which builds on this module

        try:
            return {self.root / path for path in Repository(self.root).tracked()}
        except ProjectError:
            return None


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


class Subfolder(Files):
    """One folder of a whole repository's files. A path may lead out of it, as that of a local package does."""

    def __init__(self, whole: Files, prefix: str) -> None:
        super().__init__(prefix)
        self._whole = whole

    def under(self, folder: str) -> list[str]:
        start = self.shown(folder)
        return [joined(folder, path.removeprefix(start).lstrip("/")) for path in self._whole.under(start)]

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        loaded = self._whole._load(set(map(self.shown, paths)))
        return {path: loaded[self.shown(path)] for path in paths}

    def submodules_in(self, folder: str) -> list[str]:
        return self._whole.submodules_in(self.shown(folder))

    def same(self, path: str, other: Files, other_path: str) -> bool:
        if isinstance(other, Subfolder):
            return self._whole.same(self.shown(path), other._whole, other.shown(other_path))
        return super().same(path, other, other_path)


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def leads_outside(path: str) -> UnreadableError:
    return UnreadableError(f"{path} is a link to a file outside the repository.", "Commit the file itself.")


def leads_to_uncommitted(path: str) -> UnreadableError:
    return UnreadableError(f"{path} is a link to a file that is not committed.", "Commit the file that it leads to.")


def repository_root(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


@lru_cache(maxsize=2**15)
def joined(*parts: str) -> str:
    """A normal path, which is empty for the folder that paths start at."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()
