"""The parts of the report of `review`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Location

ChangeKind = Literal["added", "dropped", "renamed", "retyped", "redefined", "rows"]


class Change(Struct, frozen=True, kw_only=True):
    """One edit to a model. `column` is null for `rows`; `to` is the new name or type."""

    model: str
    column: str | None
    kind: ChangeKind
    to: str | None = None
    before: str | None = None
    after: str | None = None
    location: Location | None = None


class ChangedFile(Struct, frozen=True):
    """What became of one changed file. An `unrelated` one is known not to affect data."""

    path: str
    status: Literal["compared", "unrelated", "excluded", "gap"]


class Rebuild(Struct, frozen=True, kw_only=True):
    """What dbt has to build, as selectors. `full_refresh` are those of `select` that would keep old rows or columns.

    `pruned` is false if there is a gap, and `select` then holds all that the change could reach.
    """

    select: tuple[str, ...] = ()
    full_refresh: tuple[str, ...] = ()
    pruned: bool = True
