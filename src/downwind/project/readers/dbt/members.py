"""Which dbt projects of a repository belong in a review."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from downwind.project.readers.dbt import PROJECT_FILE
from downwind.project.readers.dbt.configuration.locating import NOT_OURS
from downwind.project.readers.dbt.configuration.packages import Package, local_packages, read_package
from downwind.repository.files import Files, Subfolder, UnreadableError, is_within


class Member(NamedTuple):
    """A project's files in each revision. `is_reviewed` is false for one that is only followed into."""

    label: str
    before: Files
    after: Files
    is_reviewed: bool


def project_folders(files: Files) -> list[str]:
    paths = (path.split("/") for path in files.under("") if path.endswith(PROJECT_FILE))
    return ["/".join(folders) for *folders, name in paths if name == PROJECT_FILE and NOT_OURS.isdisjoint(folders)]


def members_of(base: Files, head: Files, folders: Collection[str], place: str) -> list[Member]:
    """The projects in these folders, for a review of `place`. The one at `place` is first, then the reviewed.

    A local package is read as a part of each project that installs it, so it is no member unless it was asked for.
    Nor is a project that only tests the package around it.
    """
    old, new = _roots(base, folders), _roots(head, folders)
    moved = {root.name: folder for folder, root in old.items() if folder not in new}
    earlier = {folder: moved.get(root.name, folder) if folder not in old else folder for folder, root in new.items()}
    roots = new | {folder: root for folder, root in old.items() if folder not in earlier.values()}
    installs = {folder: set(map(root.files.shown, local_packages(root))) for folder, root in roots.items()}
    harnesses = {folder for folder, packages in installs.items() if any(is_within(folder, each) for each in packages)}
    packages = {each for folder in roots.keys() - harnesses for each in installs[folder]}
    kept = (roots.keys() - harnesses - packages) | (roots.keys() & {place})
    reviewed = {folder for folder in kept if is_within(folder, place) or place in installs[folder]}
    uses = Counter(roots[folder].name for folder in kept)
    return [
        Member(
            re.sub(r"\W", "_", roots[folder].name if uses[roots[folder].name] == 1 or not folder else folder),
            Subfolder(base, earlier.get(folder, folder)),
            Subfolder(head, folder),
            is_reviewed=folder in reviewed,
        )
        for folder in sorted(kept, key=lambda folder: (folder != place, folder not in reviewed, folder))
    ]


def _roots(files: Files, folders: Iterable[str]) -> dict[str, Package]:
    """One that cannot be read is left out, and so an edit to it is a gap."""
    found = {}
    for folder in folders:
        with suppress(UnreadableError):
            if root := read_package(Subfolder(files, folder)):
                found[folder] = root
    return found
