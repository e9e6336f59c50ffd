"""What was concluded about one table."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from downwind.checks.freshness.hop import HopLag
from downwind.checks.freshness.survey import Survey
from downwind.checks.freshness.tables import WatchedTable
from downwind.checks.freshness.timeline import Timeline
from downwind.report import Gap
from downwind.report.freshness import State


class Feed(NamedTuple):
    """An upstream table that this one is compared with."""

    source: "TableVerdict"
    hop: HopLag


class Limit(NamedTuple):
    """How old a table's newest row may be, and who says so. dbt's `warn_after` is not meant to fail a run."""

    age: timedelta
    setting: str
    only_warns: bool = False


@dataclass(eq=False)
class TableVerdict:
    """`goal` is what the table should keep up with: a column further upstream, or the clock.

    `advances` is false for a dimension. `blamed` is what a root cause fell behind. `blind` says that a table which
    feeds it could not be checked. `rivals` are all its believable columns, `timeline` being the chosen one.
    `current` says that its newest row is within the threshold of now.
    """

    table: WatchedTable
    survey: Survey
    state: State = "static"
    timeline: Timeline | None = None
    rivals: list[Timeline] = field(default_factory=list)
    reason: str | None = None
    advances: bool = False
    current: bool = False
    feeds: list[Feed] = field(default_factory=list)
    goal: Timeline | Limit | None = None
    lag: timedelta | None = None
    root_cause: bool = False
    blamed: Feed | Limit | None = None
    empty_loads: dict[date, Feed] = field(default_factory=dict)
    blind: bool = False
    gap: Gap | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def stalled(self) -> bool:
        return self.state in ("stale", "empty")

    @property
    def measured(self) -> bool:
        return self.stalled or self.lag is not None

    @property
    def scope(self) -> str:
        """To have rows and to have recent ones are checked apart, as one can be known without the other."""
        return self._rows_scope if self.survey.empty else self.table.asset.urn

    @property
    def checked(self) -> list[str]:
        """The scopes in which an earlier finding is over, if it is not found again."""
        if self.state == "unchecked" or self.blind:
            return []
        is_timed = self.lag is not None or self.current or self.table.settings.static
        return [self._rows_scope, *([self.table.asset.urn] if is_timed else [])]

    @property
    def _rows_scope(self) -> str:
        return f"rows of {self.table.asset.urn}"
