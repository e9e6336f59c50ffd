"""Sends a finished report on, for the command line, `watch` and the DataHub Actions plugin alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from downwind.errors import CatalogError, ConfigError, DownwindError

if TYPE_CHECKING:
    from downwind.catalog import Catalog
    from downwind.config import Config
    from downwind.report import Report

Say = Callable[..., None]


@dataclass(frozen=True)
class Channels:
    """Each means what the flag of that name does."""

    write: bool = False
    dry_run: bool = False
    notify: bool = False
    comment: bool = False

    def send(
        self, report: "Report", config: "Config", catalog: "Catalog | None", say: Say, origin: str = ""
    ) -> list[DownwindError]:
        """Write, comment and notify as asked. One that fails does not stop the others, and is returned."""
        from downwind.publish.pull_request import is_queued
        from downwind.report.reports import ReviewReport

        if report.is_of_a_change and not report.closed and is_queued() and self._records:
            # An entry can hold the changes of those ahead of it, and its own request has been reviewed.
            say("This is a merge queue's run, so nothing is written or notified.")
            return Channels(comment=self.comment and not self.dry_run).send(report, config, catalog, say)
        if report.is_of_a_change and not origin and self._records:
            # Under a shared name, any clean review would resolve the findings of every other.
            problem = "This change is on no branch and in no pull request, so nothing is written or notified."
            return [ConfigError(problem, "Name it with --origin, such as --origin 'change 12'.")]
        failures = []

        def attempt(send: Callable[[], Iterable[str]]) -> None:
            try:
                say(*send())
            except DownwindError as error:
                failures.append(error)

        if self.write or self.dry_run:
            attempt(lambda: self._write(report, catalog, origin, say))
        if self.comment and not self.dry_run and isinstance(report, ReviewReport):
            from downwind.publish.comments import comment

            attempt(lambda: comment(report, config))
        if self.notify and not self.dry_run:
            from downwind.publish.slack import notify

            attempt(lambda: notify(report, catalog, config, origin=origin))
        return failures

    @property
    def _records(self) -> bool:
        return self.write or self.dry_run or self.notify

    def _write(self, report: "Report", catalog: "Catalog | None", origin: str, say: Say) -> list[str]:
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


def narrated(report: "Report", config: "Config", say: Say) -> "Report":
    try:
        from downwind.render.narration import narrate

        return narrate(report, config.narration)
    except DownwindError as error:
        say(f"Not narrated, so the report has its usual wording. {error}")
        return report
