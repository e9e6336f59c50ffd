"""A revision's files, with the places and the forms that code can be in and SQL projects never are."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from downwind.errors import InputError
from downwind.repository.files import Files, UnreadableError, is_within
from downwind.repository.folders import Folder
from downwind.support.files import decode
from downwind.support.regexes import regex

MAX_NOTEBOOK_BYTES = 100 * 2**20  # the most that GitHub takes. Nearly all of it is outputs.

LFS_POINTER = r"version https://git-lfs\.github\.com/spec/"
_LFS_OBJECT = regex(rf"{LFS_POINTER}v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{{64}})\n")


class AbsentError(UnreadableError):
    """The revision only points to the file's text."""


class CodeFiles(Files):
    """With the hidden folders and submodules that are `ours`, and what Git LFS has fetched into `root`."""

    def __init__(self, files: Files, root: Path | None, ours: Callable[[str], bool]) -> None:
        super().__init__("")
        self._files, self._root, self._ours = files, root, ours
        opened = {path: files.submodule(path) for path in files.submodules_in("") if ours(path)}
        self._submodules = {path: self._inner(path, inner) for path, inner in opened.items() if inner}
        self.absent_submodules = [path for path in opened if path not in self._submodules]
        for path, inner in self._submodules.items():
            self.absent_submodules += [f"{path}/{each}" for each in inner.absent_submodules]

    def _inner(self, folder: str, files: Files) -> "CodeFiles":
        return CodeFiles(files, self._root and self._root / folder, lambda path: self._ours(f"{folder}/{path}"))

    @cached_property
    def _hidden(self) -> list[str]:
        folders = filter(self._ours, self._files.hidden_folders())
        return [path for folder in folders for path in self._files.under(folder)]

    def under(self, folder: str) -> list[str]:
        inner = (f"{start}/{path}" for start, files in self._submodules.items() for path in files.under(""))
        more = (path for path in (*self._hidden, *inner) if is_within(path, folder))
        return sorted({*self._files.under(folder), *more})

    def start_matching(self, suffixes: tuple[str, ...], expression: str) -> None:
        self._files.start_matching(suffixes, expression)

    def matching(self, suffixes: tuple[str, ...], expression: str) -> list[str]:
        if isinstance(self._files, Folder):  # with no git to search it, or to ignore its virtual environment
            paths = [path for path in self.under("") if path.endswith(suffixes)]
            return self._matching([path for path in paths if self._ours(path.rpartition("/")[0])], expression)
        found = list(self._files.matching(suffixes, expression))
        found += self._matching([path for path in self._hidden if path.endswith(suffixes)], expression)
        for start, files in self._submodules.items():
            found += [f"{start}/{path}" for path in files.matching(suffixes, expression)]
        return sorted(set(found))

    def _load(self, paths: Collection[str]) -> Mapping[str, str | UnreadableError | None]:
        loaded: dict[str, str | UnreadableError | None] = {}
        for start, files in self._submodules.items():
            inner = files._load([path.removeprefix(f"{start}/") for path in paths if path.startswith(f"{start}/")])
            loaded |= {f"{start}/{path}": text for path, text in inner.items()}
        own = [path for path in paths if path not in loaded]
        self._files.preload(own)
        return loaded | {path: self._text(path) for path in own}

    def _text(self, path: str) -> str | UnreadableError | None:
        try:
            text = self._files.text(path)
        except UnreadableError as error:
            is_code = path.lower().endswith((".py", ".ipynb"))
            data = self._files.content(path, MAX_NOTEBOOK_BYTES) if is_code else None
            return error if data is None else _decoded(data, path)
        pointer = _LFS_OBJECT.match(text or "")
        return self._fetched(path, pointer[1]) if pointer else text

    def _fetched(self, path: str, digest: str) -> str | UnreadableError:
        places = (path, f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}")
        for place in places:
            data = Folder(self._root).content(place, MAX_NOTEBOOK_BYTES) if self._root else None
            if data is not None and hashlib.sha256(data).hexdigest() == digest:
                return _decoded(data, path)
        return AbsentError(f"{path} is in Git LFS, and was not fetched.")


def _decoded(data: bytes, path: str) -> str | UnreadableError:
    try:
        return decode_source(data)  # by its `coding` line
    except (SyntaxError, ValueError, LookupError):
        pass
    try:
        return decode(data, path)
    except InputError as error:
        return UnreadableError.of(error)
