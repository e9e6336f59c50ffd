"""The report of each check."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

from downwind.report.core import FailOn, Finding, Gap, Impact, rank
from downwind.report.drift import TermDrift
from downwind.report.freshness import Cost, TableFreshness
from downwind.report.measure import Measurement, MetricFigures
from downwind.report.review import Change, ChangedFile, Rebuild


class Report(Struct, frozen=True, kw_only=True):
    """The result of one check. Findings and impacts are sorted worst first.

    `notes` are worth knowing and are no gap. `checked` lists the scopes that were checked in full: an earlier
    finding in one of them that is absent from this report is over. `covered` counts what was looked at, in words.

    The properties stand for the fields that only some checks fill, so that a format lays out whatever it finds.
    """

    schema_version: int = 1
    check: str
    status: Literal["findings", "incomplete", "clean"] = "clean"
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    impacts: tuple[Impact, ...] = ()
    notes: tuple[str, ...] = ()
    checked: tuple[str, ...] = ()
    covered: str = ""

    def __post_init__(self) -> None:
        # Derived here, so that no check can call a report clean that is not.
        force_setattr(self, "status", "findings" if self.findings else "incomplete" if self.gaps else "clean")

    def outcome(self, fail_on: FailOn) -> Literal["passed", "failed", "incomplete"]:
        """What a required check makes of it."""
        if fail_on == "never":
            return "passed"
        if any(rank(found.severity) >= rank(fail_on) and not found.waiver for found in self.findings):
            return "failed"
        return "incomplete" if self.gaps else "passed"

    @property
    def is_an_answer(self) -> bool:
        """It answers a question about a change that nobody has made, so what is reached is the whole point."""
        return self.check == "impact"

    @property
    def is_of_a_change(self) -> bool:
        """Its findings belong to one branch or pull request."""
        return self.check == "review"

    @property
    def changes(self) -> tuple[Change, ...]:
        return ()

    @property
    def broken_models(self) -> tuple[str, ...]:
        return ()

    @property
    def added_models(self) -> tuple[str, ...]:
        return ()

    @property
    def deleted_models(self) -> tuple[str, ...]:
        return ()

    @property
    def measurements(self) -> tuple[Measurement, ...]:
        return ()

    @property
    def tables(self) -> tuple[TableFreshness, ...]:
        return ()

    @property
    def terms(self) -> tuple[TermDrift, ...]:
        return ()

    @property
    def rebuild(self) -> Rebuild | None:
        return None

    @property
    def closed(self) -> Literal["abandoned", "merged"] | None:
        return None

    @property
    def folder(self) -> str:
        return ""

    @property
    def as_of(self) -> str:
        return ""


class ReviewReport(Report, frozen=True, kw_only=True):
    """What a pull request changes, and what that reaches.

    `folder` is where the project is in its repository. `closed` is set by `--closed`, which reviews nothing.
    `affected_columns` has `model.column` for each column of the base that disappears or may hold other values.
    `broken_models` will not build, or descend from one that will not. `rebuild` is null outside dbt.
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


class FreshnessReport(Report, frozen=True, kw_only=True):
    """Where data stopped, and what that reaches. `tables` runs from upstream to downstream."""

    check: str = "freshness"
    as_of: str = field()
    tables: tuple[TableFreshness, ...] = ()
    costs: tuple[Cost, ...] = ()


class DriftReport(Report, frozen=True, kw_only=True):
    """Which definitions changed meaning, and who inherited the change."""

    check: str = "drift"
    terms: tuple[TermDrift, ...] = ()
