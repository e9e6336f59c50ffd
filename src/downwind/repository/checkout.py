"""A repository before and after a change."""

from dataclasses import dataclass
from pathlib import Path

from downwind.repository.files import Files


@dataclass(frozen=True, slots=True)
class Checkout:
    """Both revisions of all the files around a project, by their paths from `root`, and those that differ."""

    root: Path
    base: Files
    head: Files
    changed: frozenset[str]
