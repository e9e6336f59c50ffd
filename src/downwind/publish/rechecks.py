"""Whether a report has the last word on an earlier finding, so that what it does not find is over."""

from datetime import UTC, datetime

from downwind.report import Report
from downwind.report.freshness import FreshnessReport


def time_seen(report: Report) -> str:
    """The time that a freshness report is about, in UTC, so that it sorts as text. Empty for other checks.

    It is never in the future, or no run until then could resolve the report's findings.
    """
    if not isinstance(report, FreshnessReport):
        return ""
    return min(report.as_of, datetime.now(UTC).isoformat(timespec="seconds"))


def rechecks(report: Report, scope: str, since: str) -> bool:
    """`since` is when the finding was first seen. A replay of an earlier day says nothing about it."""
    return scope in report.checked and time_seen(report) >= since
