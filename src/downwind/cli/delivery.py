"""What happens to a finished report: it is worded, printed, sent on if asked, and gives the exit code."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from downwind.cli.console import emit, say, terminal_width, wants_color
from downwind.cli.frame import COULD_NOT_RUN
from downwind.errors import CatalogError, DownwindError

if TYPE_CHECKING:
    from downwind.catalog import Catalog
    from downwind.config import Config
    from downwind.config.settings import FailOn
    from downwind.report import Report

PASSED, FINDINGS, GAPS = 0, 1, 3


@dataclass(frozen=True)
class Delivery:
    format: str = "text"
    output: Path | None = None
    fail_on: "FailOn | None" = None
    write: bool = False
    dry_run: bool = False
    notify: bool = False
    narrate: bool = False
    comment: bool = False
    closed: bool = False

    def deliver(self, report: "Report", config: "Config", catalog: "Catalog | None", origin: str = "") -> int:
        """Returns the exit code. The report is printed first, so that nothing that fails later can lose it."""
        from downwind.render import render

        if self.narrate or (config.narration.enabled and report.check != "impact"):
            report = _narrated(report, config)
        on_screen = self.output is None and self.format == "text"
        color = on_screen and wants_color()
        shown = render(report, self.format, catalog_ui=config.catalog_ui, width=terminal_width(), color=color)
        emit([shown], self.output, for_people=on_screen)

        sent = self.send(report, config, catalog, origin)
        code = exit_code(report, self.fail_on or config.fail_on)
        return code if sent or code == FINDINGS else COULD_NOT_RUN

    def send(self, report: "Report", config: "Config", catalog: "Catalog | None", origin: str = "") -> bool:
        """Write, comment and notify as asked. One that fails is said, and does not stop the others."""
        from downwind.report.review import ReviewReport

        sent = []
        if report.check == "review" and not origin and (self.write or self.dry_run or self.notify):
            # Under a shared name, any clean review would resolve the findings of every other.
            say("Error: this change is on no branch and in no pull request, so nothing is written or notified.")
            say("Name it with --origin, such as --origin 'change 12'.")
            return False
        if self.write or self.dry_run:
            sent.append(_attempt(lambda: self._write(report, catalog, origin)))
        if self.comment and not self.dry_run and isinstance(report, ReviewReport):
            from downwind.publish.comments import comment

            sent.append(_attempt(lambda: comment(report, config)))
        if self.notify and not self.dry_run:
            from downwind.publish.slack import notify

            sent.append(_attempt(lambda: notify(report, catalog, config, origin=origin)))
        return all(sent)

    def _write(self, report: "Report", catalog: "Catalog | None", origin: str) -> list[str]:
        from downwind.publish.writeback import write_back

        if catalog is None:
            return ["There is no catalog, so nothing was written."]
        outcome = write_back(report, catalog, origin=origin, dry_run=self.dry_run, now=datetime.now(UTC))
        heading = "Would write to" if self.dry_run else "Written to"
        plan = [f"{heading} {catalog.location}:", *(f"  {step}" for step in outcome.steps)]
        if outcome.failures:
            say(*plan, *(f"Not written: {failure}" for failure in outcome.failures))
            raise CatalogError("The catalog did not take every write.", "The next run with --write completes them.")
        return plan if outcome.steps else [f"{catalog.location} is up to date."]


def exit_code(report: "Report", fail_on: "FailOn") -> int:
    from downwind.report import rank

    if fail_on == "never":
        return PASSED
    if any(rank(found.severity) >= rank(fail_on) and not found.waiver for found in report.findings):
        return FINDINGS
    return GAPS if report.gaps else PASSED


def _narrated(report: "Report", config: "Config") -> "Report":
    try:
        from downwind.render.narration import narrate

        return narrate(report, config.narration)
    except DownwindError as error:
        say(f"Not narrated, so the report has its usual wording. {error}")
        return report


def _attempt(send: Callable[[], Iterable[str]]) -> bool:
    try:
        say(*send())
    except DownwindError as error:
        say(f"Error: {error}")
        return False
    return True
