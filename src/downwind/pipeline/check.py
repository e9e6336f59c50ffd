"""What a check is, and all that it can say."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from downwind.lineage import Asset, Note, Position
from downwind.lineage.walk import Steps
from downwind.pipeline.run import Run
from downwind.pipeline.waivers import Acceptance
from downwind.report import Gap, Impact, Location, Report, Severity


@dataclass(frozen=True, kw_only=True, eq=False)
class Cause:
    """Something that is wrong at `starts`. The runner finds what that reaches, and makes a finding of it."""

    # What makes it the same finding on a later run. These are stored, so a released check never changes them.
    rule: str
    scope: str
    identity: Sequence[str] = ()

    # Its words. With no `explanation`, the runner says who is hit.
    subject: str
    title: str
    size: str | None = None
    location: Location | None = None
    before: str | None = None
    after: str | None = None
    details: Sequence[str] = ()
    explanation: str | None = None
    advice: Sequence[str] = ()

    # Where it is. By default, its incident goes on the tables at `starts`, and their owners are told.
    starts: Sequence[Position] = ()
    datasets: Sequence[str] | None = None
    owned: Sequence[Asset] | None = None
    incident_type: str | None = None

    # How it is walked and rated.
    steps: Steps | None = None  # in place of the graph's links
    including: Collection[Asset] = ()  # the assets at `starts` that are impacts too
    broken: Collection[Asset] = ()  # those that will not build
    edited: Collection[Asset] = ()  # ML models whose own code is the cause
    meaning_changed: bool = False  # which raises dashboards
    alters_tables: bool = False  # an edit to the project, to which contracts and `access` apply
    reshaped: Collection[Asset] = ()  # the tables that lose a column, or its type
    unread: Collection[Asset] = ()  # the tables whose readers, if any, cannot be known
    at_most: Severity = "critical"  # for each impact, and so for the finding
    at_least: Severity = "low"  # for the finding, whatever it is known to reach
    advisory: bool = False  # walked only to show what it would reach: no finding, and so no gap either

    evidence: Any = None  # the check's own, for `describe`

    @property
    def id(self) -> str:
        digest = hashlib.sha256("\0".join((self.rule, self.scope, *self.identity)).encode()).hexdigest()
        return f"{self.rule}-{digest[:12]}"


class Checked(NamedTuple):
    """This scope was checked in full, so an earlier finding in it that is not found again is over."""

    scope: str


class Covered(NamedTuple):
    """What was looked at, as a count for the verdict line. A report with none is never clean."""

    words: str


Observation = Cause | Gap | Note | Checked | Covered | Acceptance


class Reach(NamedTuple):
    """What one cause reaches, worst first. `failing` gives each ML model whose job will fail, and why."""

    impacts: tuple[Impact, ...]
    doubts: tuple[Gap | Note, ...]
    failing: Mapping[Asset, str]


class Check(ABC):
    """The first line of a subclass's docstring is the help of its command."""

    name: ClassVar[str]

    @abstractmethod
    def examine(self, run: Run) -> Iterable[Observation]:
        """Yield each cause, each thing that could not be checked, and what was."""

    def describe(self, cause: Cause, reach: Reach, run: Run) -> Cause | Note | None:
        """The cause in its final words, now that its impacts are known. A note or None makes it no finding."""
        return cause

    def measure(self, cause: Cause, reach: Reach, run: Run) -> tuple[Cause, Reach]:
        """The described cause and its impacts, once the data has had its say on how much they matter."""
        return cause, reach

    def report(self) -> Report:
        """An empty report, with any fields that are the check's own. The runner fills in the rest."""
        return Report(check=self.name)
