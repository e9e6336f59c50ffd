"""The files of one revision, wherever they are kept."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from downwind.errors import InputError, ProjectError
from downwind.support.files import UndecodableError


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

    def is_as_in(self, other: "Files", path: str) -> bool:
        """Whether a path surely has the same bytes in both, or is in neither, as far as shows without reading it."""
        return False

    def shown(self, path: str) -> str:
        """The path from the root of the repository."""
        return joined(self.prefix, path)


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
