"""Holds a report against the ledger: which findings are open, and which are over."""

import hashlib
import json
from collections.abc import Collection, Container
from dataclasses import dataclass

from downwind.catalog.ledger import Ending, Ledger, LedgerEntry
from downwind.publish.finding_state import rechecks, time_seen
from downwind.render.markdown import markdown
from downwind.report import Finding, Hop, Report, worst
from downwind.report.review import ReviewReport


@dataclass(frozen=True)
class Case:
    """A finding of this run. `key` is the id of its incident and of its document.

    Unless it `is_whole`, the run may see less of the finding than there is, and can only add to what is known.
    """

    key: str
    check: str
    finding: Finding
    entry: LedgerEntry
    is_whole: bool

    @property
    def possible_causes(self) -> Collection[str]:
        return self.finding.datasets or {hop.urn for path in self._paths for hop in path}

    def causes(self, existing: Container[str]) -> list[str]:
        """Its datasets, else the first asset on each path that the catalog has: a chart, or a table further on."""
        firsts = (next((hop.urn for hop in path if hop.urn in existing), "") for path in self._paths)
        return sorted(set(self.finding.datasets or filter(None, firsts)))

    @property
    def title(self) -> str:
        origin = f" ({self.entry.origin})" if self.entry.origin else ""
        return " ".join(f"{self.finding.title}{origin}".split())

    def in_full(self, limit: int) -> str:
        return markdown(Report(check=self.check, findings=(self.finding,), impacts=self.finding.impacts), limit=limit)

    @property
    def _paths(self) -> list[tuple[Hop, ...]]:
        return [path for impact in self.finding.impacts for path in impact.paths]


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def cases_of(report: Report, origin: str, ledger: Ledger) -> list[Case]:
    found = {_key(report.check, origin, finding): finding for finding in report.findings if not finding.waiver}
    return [_case(key, report, origin, finding, ledger.open.get(key)) for key, finding in found.items()]


def endings_of(report: Report, origin: str, ledger: Ledger) -> dict[str, Ending]:
    """The open entries that this run shows to be over: waived, or absent from a scope that it checked in full."""
    found = {_key(report.check, origin, finding): finding for finding in report.findings}
    endings = {}
    for key, entry in ledger.open.items():
        if key not in found:
            if (
                entry.origin == origin
                and rechecks(report, entry.scope, entry.since)
                and (ending := _ending(entry, report))
            ):
                endings[key] = ending
        elif waiver := found[key].waiver:
            message = f"Waived in {waiver.source}: {waiver.reason}"
            endings[key] = Ending(subject=entry.subject, stage="NO_ACTION_REQUIRED", message=message)
    return endings


def _ending(entry: LedgerEntry, report: Report) -> Ending | None:
    """A merge is when a change starts to do its harm, so it leaves a serious finding for a person to resolve."""
    closed = report.closed if isinstance(report, ReviewReport) else None
    if not closed:
        return Ending(subject=entry.subject, stage="FIXED", message="downwind no longer finds this.")
    if closed == "merged" and entry.severity in ("critical", "high"):
        return None
    return Ending(subject=entry.subject, stage="NO_ACTION_REQUIRED", message=f"The request was {closed}.")


def _key(check: str, origin: str, finding: Finding) -> str:
    return f"downwind-{check}-{digest(origin, finding.id)}"


def _case(key: str, report: Report, origin: str, finding: Finding, known: LedgerEntry | None) -> Case:
    models, severity = {impact.urn for impact in finding.impacts if impact.type == "mlModel"}, finding.severity
    since = known.since if known else time_seen(report)
    is_whole = rechecks(report, finding.scope, since)
    if known and not is_whole:
        models, severity = models.union(known.models), worst([severity, known.severity])
    # Not the wording, which a narrator varies, nor the times of a stall, which move with every run. Nor the text of a
    # definition, which a corrected typo changes: an edit that moves its meaning again is another finding.
    edit = (finding.before, finding.after) if report.check == "review" else None
    entry = LedgerEntry(
        finding=finding.id,
        origin=origin,
        scope=finding.scope,
        subject=finding.subject,
        severity=severity,
        digest=digest(severity, sorted(models), sorted(finding.datasets), edit),
        models=tuple(sorted(models)),
        since=since,
    )
    return Case(key, report.check, finding, entry, is_whole)
