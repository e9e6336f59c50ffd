"""The way in. The readers load only when there is something for them to read."""

from collections.abc import Sequence
from pathlib import Path

from downwind.mlcode import candidates
from downwind.mlcode.records import Code
from downwind.repository.files import Files


def start_search(files: Files) -> None:
    """Let git look for candidates while other work goes on. One search serves every revision of a repository."""
    candidates.start(files)


def find_models(
    files: Files, folders: Sequence[str] = ("",), exclude: Sequence[str] = (), root: Path | None = None
) -> Code:
    """The models in these folders or files, but for the folders, files and `*` patterns in `exclude`.

    `files` must start at the root of their repository, whose clone is at `root`.
    """
    if not folders:
        return Code()
    picked = candidates.Candidates(files, folders, exclude, root)
    if not any(picked.found.values()):
        return Code(unread=tuple(picked.unseen()))
    from downwind.mlcode.merging import read_all

    return read_all(picked)
