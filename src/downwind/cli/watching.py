"""The loop of `downwind watch`: run each check, print what changed, sleep.

It runs `drift`, and also `freshness` if `downwind.toml` names a warehouse. `--only` picks one of them, and `--interval`
is the pause between rounds. It works on either kind of catalog, or on a dbt checkout that something else keeps up to
date. It reads the settings once, at the start, and it does not narrate.

Each line on stdout has the time in UTC, the check and one of these events. A round in which nothing changed prints and
writes nothing.

- `watching`: The first verdict.
- `new SEVERITY`, `resolved`: As for Slack.
- `not checked`, `checked again`: A gap opened or closed, such as a warehouse that does not answer.
- `cannot run`, `running again`: The whole check failed, or recovered.

An outage resolves nothing, and is not posted to Slack. A write or a post that failed is tried again in the next round.
After a restart the open findings are printed again, but Slack and the incidents do not repeat.

A problem that will not pass by itself stops `watch` at once, with exit code 2. Examples are a wrong setting, a missing
catalog file, and `--notify` without a webhook. SIGINT or SIGTERM stops it with exit code 0, after it has finished any
write or post that is under way. A second signal stops it without waiting.
"""

import logging
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from time import sleep

from downwind.catalog import Catalog, CatalogSource, optional_catalog
from downwind.cli.console import emit
from downwind.cli.delivery import Delivery
from downwind.config import Config
from downwind.errors import ConfigError, DownwindError, MissingExtraError
from downwind.publish.finding_state import Announced, news
from downwind.render.content.safety import one_line
from downwind.render.content.verdict import verdict
from downwind.report import Report
from downwind.support.secrets import redact

_DETAILS = 2

log = logging.getLogger(__name__)


class Stop:
    """Turns SIGINT and SIGTERM into KeyboardInterrupt, but lets a write or a post finish unless asked twice."""

    def __init__(self) -> None:
        self._asked = self._deferring = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        before = {number: signal.signal(number, self._handle) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            with suppress(KeyboardInterrupt):
                yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
            if self._asked:
                raise KeyboardInterrupt

    def _handle(self, *_: object) -> None:
        again, self._asked = self._asked, True
        if again or not self._deferring:
            raise KeyboardInterrupt


@dataclass
class Watch:
    """One check, and what has been said of it."""

    name: str
    check: Callable[..., Report]
    catalog: CatalogSource
    config: Config
    delivery: Delivery
    _told: dict[str, Announced] = field(default_factory=dict, init=False)
    _gaps: set[str] = field(default_factory=set, init=False)
    _failure: str | None = field(default=None, init=False)
    _has_run: bool = field(default=False, init=False)
    _sent: object = field(default=None, init=False)

    def poll(self, stop: Stop) -> None:
        """The catalog is opened each time, so that a restarted server or a replaced file is picked up."""
        try:
            with optional_catalog(self.catalog, self.config) as catalog:
                report = self.check(catalog=catalog, config=self.config)
                with stop.deferred():
                    self._print_changes(report)
                    self._send(report, catalog)
        except Exception as error:
            if isinstance(error, ConfigError | MissingExtraError) and not self._has_run:
                raise  # waiting will not mend it
            self._print_failure(error)

    def _print_changes(self, report: Report) -> None:
        latest = news(report, self._told)
        if self._failure or not self._has_run:
            level, summary = verdict(report)
            self._print("running again" if self._failure else "watching", f"{level}, {summary}")
        for finding in latest.new:
            happened = "; ".join(part.rstrip(".") for part in (finding.title, *finding.details[:_DETAILS]))
            self._print(f"new {finding.severity}", f"{happened}. {finding.explanation}")
        for known in latest.resolved:
            self._print("resolved", known.title)
        # By subject, since a reason may quote a time or an error that differs on each try.
        subjects = {gap.subject for gap in report.gaps}
        for gap in report.gaps:
            if gap.subject not in self._gaps:
                self._print("not checked", f"{gap.subject}: {gap.reason} {gap.hint}")
        for subject in sorted(self._gaps - subjects):
            self._print("checked again", subject)
        self._told, self._gaps, self._failure, self._has_run = latest.told, subjects, None, True

    def _send(self, report: Report, catalog: Catalog | None) -> None:
        """Only what differs from the last report that was sent in full, so a failure is retried and calm is quiet."""
        essence = (
            report.checked,
            [(f.id, f.severity, f.waiver, [impact.urn for impact in f.impacts]) for f in report.findings],
        )
        if essence != self._sent:
            self._sent = None
            if self.delivery.send_and_say(report, self.config, catalog):
                self._sent = essence

    def _print_failure(self, error: Exception) -> None:
        log.debug("%s failed: %r", self.name, error)
        kind = type(error).__name__
        if kind != self._failure:
            self._print("cannot run", str(error) if isinstance(error, DownwindError) else f"{kind}: {error}")
        self._failure = kind

    def _print(self, event: str, text: str) -> None:
        emit([f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {self.name} {event}: {one_line(redact(text))}\n"])


def run(watches: Sequence[Watch], interval: timedelta) -> None:
    """Returns when the process is asked to stop."""
    stop = Stop()
    with stop.listening():
        while True:
            for watch in watches:
                watch.poll(stop)
            sleep(interval.total_seconds())
