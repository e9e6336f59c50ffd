"""The way in. The readers load only when there is something for them to read."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from downwind.mlcode import candidates
from downwind.mlcode.records import Code
from downwind.repository.files import Files


def start_search(files: Files) -> None:
    """Let git look for candidates while other work goes on. One search serves every revision of a repository."""
    candidates.start(files)


def find_models(
    files: Files,
    folders: Sequence[str] = ("",),
    exclude: Sequence[str] = (),
    root: Path | None = None,
    declared: Mapping[str, str] | None = None,
) -> Code:
    """The models in these folders or files, but for the folders, files and `*` patterns in `exclude`.

    `files` must start at the root of their repository, whose clone is at `root`. `declared` gives, by a model's name,
    the file or folder of a job that is its code though it may show no fit.
    """
    if not (folders or declared):
        return Code()
    picked = candidates.Candidates(files, folders, exclude, root)
    if not (declared or any(picked.found.values())):
        return Code(unread=tuple(picked.unseen()))
    from downwind.mlcode.merging import read_all

    return read_all(picked, declared or {})
