"""A copy of the base revision, from which models and their code are run, so that a request runs nothing of its own."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from downwind.checks.review.authorship import Authorship
from downwind.checks.review.request import ReviewRequest
from downwind.config import Config
from downwind.errors import InputError, ProjectError
from downwind.measure.models.predictors import Source
from downwind.repository.git import Repository

_LARGEST_COPIED = 2**22  # bytes: a larger file is data, and a link to it will do


@contextmanager
def copier(authorship: Callable[[], Authorship]) -> Iterator[Callable[[], Source]]:
    """The copy is made when it is first asked for."""
    with TemporaryDirectory(prefix="downwind-", ignore_cleanup_errors=True) as scratch:
        yield cache(lambda: _copy_base(authorship(), Path(scratch).resolve()))


@contextmanager
def base_files(config: Config, base: str) -> Iterator[Callable[[], Source]]:
    """Outside a review. Where git knows of no base there is no request either, and the files are taken as they are."""
    authorship = Authorship(ReviewRequest(config.folder, config, base, None, is_chosen=False))
    with copier(lambda: authorship) as copy:
        yield lambda: copy() if base or authorship.has_base_commit else Source(authorship.root, authorship.root)


def _copy_base(authorship: Authorship, copy: Path) -> Source:
    """What git does not track is the user's own, as a downloaded model is, and the copy has links to it."""
    root = authorship.root
    if not authorship.has_base:
        hint = "Give --base a commit of this clone, or a copy of the whole repository."
        raise InputError(
            "Manifests do not show who wrote the model and its code, and there is no default branch.", hint
        )
    try:
        repository = Repository(root)
    except ProjectError:
        repository = None
    if repository and authorship.base_commit:
        repository.export(authorship.base_commit, copy)
        own = repository.beside_the_tracked()
    else:
        paths, own = (repository.tracked(), repository.beside_the_tracked()) if repository else _contents(root)
        for path in {*paths, *authorship.suspects}:
            file = authorship.in_base(root / path) if path in authorship.suspects else root / path
            if file and file.is_file():
                is_small = file.stat().st_size <= _LARGEST_COPIED
                _put(file, copy / path, as_link=not is_small)
    for path in own:
        if not (authorship.is_suspect(root / path) or Path(path).name == "__pycache__"):
            _put(root / path, copy / path, as_link=True)
    return Source(root, copy, [root / path for path in authorship.suspects])


def _contents(root: Path) -> tuple[list[str], list[str]]:
    """With no git: the files, and the virtual environments and hidden folders, which are too large to copy."""
    files, folders = [], []
    for folder, inner, names in os.walk(root):
        here = Path(folder).relative_to(root)
        whole = [name for name in inner if name.startswith(".") or Path(folder, name, "pyvenv.cfg").exists()]
        inner[:] = (name for name in inner if name not in (*whole, "__pycache__"))
        files += [(here / name).as_posix() for name in names]
        folders += [(here / name).as_posix() for name in whole]
    return files, folders


def _put(file: Path, place: Path, *, as_link: bool) -> None:
    # The base may have a file there, or on the way; and Windows may allow no links.
    with suppress(OSError):
        place.parent.mkdir(parents=True, exist_ok=True)
        if as_link:
            place.symlink_to(file)
        else:
            shutil.copy(file, place)
