"""When a finding is new, and when it is over. Write-back, Slack and `watch` all go by this."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct

from downwind.report import Finding, Report, Severity, rank


def time_seen(report: Report) -> str:
    """The time that a freshness report is about, in UTC, so that it sorts as text. Empty for other checks.

    It is never in the future, or no run until then could resolve the report's findings.
    """
    return min(report.as_of, datetime.now(UTC).isoformat(timespec="seconds"))


def rechecks(report: Report, scope: str, since: str) -> bool:
    """`since` is when the finding was first seen. A replay of an earlier day says nothing about it."""
    return scope in report.checked and time_seen(report) >= since


class Announced(Struct, frozen=True):
    """What is kept of an open finding that was announced. It is stored, so fields are only ever added."""

    scope: str
    severity: Severity
    title: str
    since: str = ""


class News(NamedTuple):
    """`told` is what to compare the next report with, once these have been announced."""

    new: list[Finding]
    resolved: list[Announced]
    told: dict[str, Announced]


def news(report: Report, told: Mapping[str, Announced]) -> News:
    """A finding is new until it is announced, and again if it gets worse than it has been. A waived one never is.

    It is resolved when a report that checked its scope in full lacks it. Being unable to look resolves nothing,
    and nor does merging the change.
    """
    merged = report.closed == "merged"
    gone = () if merged else sorted(told.keys() - {finding.id for finding in report.findings})
    over = {key: told[key] for key in gone if rechecks(report, told[key].scope, told[key].since)}
    new = [finding for finding in report.findings if not finding.waiver and _is_news(finding, told.get(finding.id))]
    kept = {key: known for key, known in told.items() if key not in over}
    announced = {
        finding.id: Announced(finding.scope, finding.severity, finding.title, time_seen(report)) for finding in new
    }
    return News(new, list(over.values()), kept | announced)


def _is_news(finding: Finding, known: Announced | None) -> bool:
    return known is None or rank(finding.severity) > rank(known.severity)
