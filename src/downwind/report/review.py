"""The report of `review`."""

from typing import Literal

from msgspec import Struct

from downwind.report.core import Location, Report
from downwind.report.measure import Measurement, MetricFigures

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


class ReviewReport(Report, frozen=True, kw_only=True):
    """What a pull request changes, and what that reaches.

    `folder` is where the project is in its repository. `closed` is set by `--closed`, which reviews nothing.
    """

    check: str = "review"
    project: str
    folder: str = ""
    branch: str | None = None
    closed: Literal["abandoned", "merged"] | None = None
    files: tuple[ChangedFile, ...] = ()
    changes: tuple[Change, ...] = ()
    affected_columns: tuple[str, ...] = ()
    broken_models: tuple[str, ...] = ()
    added_models: tuple[str, ...] = ()
    deleted_models: tuple[str, ...] = ()
    rebuild: Rebuild | None = None
    measurements: tuple[Measurement, ...] = ()
    metric_figures: tuple[MetricFigures, ...] = ()
