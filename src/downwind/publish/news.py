"""What a report says that its audience has not heard: the one meaning of "new" and "resolved"."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from downwind.publish.rechecks import rechecks, time_seen
from downwind.report import Finding, Report, Severity, rank
from downwind.report.review import ReviewReport


class Told(Struct, frozen=True):
    """What is kept of an open finding that was announced. It is stored, so fields are only ever added."""

    scope: str
    severity: Severity
    title: str
    since: str = ""


class News(NamedTuple):
    """`told` is what to compare the next report with, once these have been announced."""

    new: list[Finding]
    resolved: list[Told]
    told: dict[str, Told]


def news(report: Report, told: Mapping[str, Told]) -> News:
    """A finding is new until it is announced, and again if it gets worse than it has been. A waived one never is.

    It is resolved when a report that checked its scope in full lacks it. Being unable to look resolves nothing,
    and nor does merging the change.
    """
    merged = isinstance(report, ReviewReport) and report.closed == "merged"
    gone = () if merged else sorted(told.keys() - {finding.id for finding in report.findings})
    over = {key: told[key] for key in gone if rechecks(report, told[key].scope, told[key].since)}
    new = [finding for finding in report.findings if not finding.waiver and _is_news(finding, told.get(finding.id))]
    kept = {key: known for key, known in told.items() if key not in over}
    announced = {finding.id: Told(finding.scope, finding.severity, finding.title, time_seen(report)) for finding in new}
    return News(new, list(over.values()), kept | announced)


def _is_news(finding: Finding, known: Told | None) -> bool:
    return known is None or rank(finding.severity) > rank(known.severity)
