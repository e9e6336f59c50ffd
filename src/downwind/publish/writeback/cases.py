"""Holds a report against the ledger: which findings are open, and which are over."""

import hashlib
import json
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from downwind.catalog.ledger import Ending, Ledger, LedgerEntry, PastEntry
from downwind.publish.finding_state import rechecks, time_seen
from downwind.publish.writeback.steps import moment
from downwind.render.markdown import markdown
from downwind.report import Finding, Hop, Report, worst

_MOST_PAST = 100  # of each check; an older finding is known by its incident alone
_BETWEEN_SIGHTINGS = timedelta(hours=1)  # so that a retry or a busy `watch` writes nothing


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


def cases_of(report: Report, origin: str, ledger: Ledger, now: datetime) -> list[Case]:
    found = {_key(report.check, origin, finding): finding for finding in report.findings if not finding.waiver}
    return [_case(key, report, origin, finding, ledger, now) for key, finding in found.items()]


def endings_of(report: Report, origin: str, ledger: Ledger) -> dict[str, Ending]:
    """The open entries that this run shows to be over: waived, or absent from a scope that it checked in full."""
    found = {_key(report.check, origin, finding): finding for finding in report.findings}
    endings = {}
    # What a person resolved has to be seen to end too, or its incident would stay resolved when the cause returns.
    unconfirmed = {key: past.entry for key, past in ledger.past.items() if past.by_hand}
    for key, entry in (unconfirmed | ledger.open).items():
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


def past_of(
    ledger: Ledger, entries: Mapping[str, LedgerEntry], endings: Mapping[str, Ending], now: datetime
) -> dict[str, PastEntry]:
    """The newest of the findings that are over, once these `entries` have met these `endings`."""
    past = {key: known for key, known in ledger.past.items() if key not in entries}
    for key, ending in endings.items():
        if key in entries:
            entry, by_hand = entries[key], ending.stage is None
            past[key] = PastEntry(entry=entry, ended=moment(now), message=ending.message, by_hand=by_hand)
        elif key in past and ending.stage:
            past[key] = replace(past[key], by_hand=False)
    return dict(sorted(past.items(), key=lambda item: (item[1].ended, item[0]))[-_MOST_PAST:])


def _ending(entry: LedgerEntry, report: Report) -> Ending | None:
    """A merge is when a change starts to do its harm, so it leaves a serious finding for a person to resolve."""
    if not report.closed:
        return Ending(subject=entry.subject, stage="FIXED", message="downwind no longer finds this.")
    if report.closed == "merged" and entry.severity in ("critical", "high"):
        return None
    return Ending(subject=entry.subject, stage="NO_ACTION_REQUIRED", message=f"The request was {report.closed}.")


def _key(check: str, origin: str, finding: Finding) -> str:
    return f"downwind-{check}-{digest(origin, finding.id)}"


def _case(key: str, report: Report, origin: str, finding: Finding, ledger: Ledger, now: datetime) -> Case:
    known = ledger.open.get(key)
    models, severity = {impact.urn for impact in finding.impacts if impact.type == "mlModel"}, finding.severity
    since = known.since if known else time_seen(report)
    is_whole = rechecks(report, finding.scope, since)
    if known and not is_whole:
        models, severity = models.union(known.models), worst([severity, known.severity])
    # Not the wording, which a narrator varies, nor the times of a stall, which move with every run. Nor the text of a
    # definition, which a corrected typo changes: an edit that moves its meaning again is another finding.
    edit = (finding.before, finding.after) if report.is_of_a_change else None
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
    earlier = known or (ledger.past[key].entry if key in ledger.past else None)
    return Case(key, report.check, finding, _sighted(entry, finding.title, earlier, now, bool(known)), is_whole)


def _sighted(entry: LedgerEntry, title: str, earlier: LedgerEntry | None, now: datetime, is_open: bool) -> LedgerEntry:
    if earlier and is_open and earlier.digest == entry.digest and earlier.last_seen > moment(now - _BETWEEN_SIGHTINGS):
        return earlier
    return replace(entry, title=title, first_seen=earlier.first_seen if earlier else moment(now), last_seen=moment(now))
