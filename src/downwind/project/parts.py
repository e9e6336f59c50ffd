"""What a reader is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from downwind.config.settings import JobSettings, ReviewSettings
from downwind.project.nodes import Refusal, Revisions, SourceColumns
from downwind.repository.checkout import Checkout
from downwind.repository.files import Files, is_within
from downwind.repository.folders import Folder


class Unfollowed(NamedTuple):
    """Why what a job writes was not compared, in a sentence, and what mends that. `paths` are its changed files.

    If it only saves files, and no table is built from those, `readers` are the files that may read them.
    """

    job: str
    reason: str
    hint: str
    paths: tuple[str, ...]
    readers: tuple[str, ...] | None = None
    hides_a_name: bool = False


@dataclass(frozen=True)
class Part:
    """One project of a repository, in both revisions. Its tables go by the names that it gives them.

    In the graph they keep those names if it `is_plain`, and otherwise start with its `label`. The changes of a part
    that is not reviewed are left out, and it is only followed into. `refusals` is given the tables that may differ.
    A part whose tables are costly to find has a `focus`, which is told the only ones that a question can reach,
    or None for all.
    """

    label: str
    revisions: Revisions
    is_reviewed: bool = True
    is_plain: bool = True
    refusals: Callable[[Collection[str]], Iterable[Refusal]] = lambda edited: ()
    unfollowed: Sequence[Unfollowed] = ()
    focus: Callable[[Collection[str] | None], None] | None = None


@dataclass(frozen=True)
class Reading:
    """`claimed` are the files and folders, by their paths from the root, that later readers must leave alone."""

    parts: Sequence[Part] = ()
    claimed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scope:
    """`before`, `after` and `disk` are the folder that was asked for, and `checkout` is the whole repository.

    With only one revision to read, base and head are the same object. If the folder `is_chosen` by a person, changes
    outside it are left out. `earlier` is all that the readers before this one found.
    `jobs` are those whose tables the settings state.
    """

    checkout: Checkout
    before: Files
    after: Files
    disk: Folder
    settings: ReviewSettings
    source_columns: SourceColumns | None = None
    is_chosen: bool = False
    jobs: Mapping[Path, JobSettings] = field(default_factory=dict)
    earlier: Reading = Reading()

    @property
    def is_comparison(self) -> bool:
        return self.before is not self.after

    def is_reviewed(self, path: str) -> bool:
        return not self.is_chosen or is_within(path, self.after.prefix)

    def is_claimed(self, path: str) -> bool:
        return f"{path}/".startswith(self._claimed)

    def is_taken(self, path: str) -> bool:
        """By a reader of whole folders. A script is claimed by its own name, and a job may still run it."""
        return self.is_claimed(path) and (not path.endswith(".sql") or self.is_claimed(path.rpartition("/")[0]))

    @cached_property
    def _claimed(self) -> tuple[str, ...]:
        return tuple(f"{path}/".lstrip("/") for path in self.earlier.claimed)
