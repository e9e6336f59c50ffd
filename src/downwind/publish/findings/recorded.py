"""What the ledgers and the incidents together say of each finding.

With `--format json`, `downwind findings show` and `resolve` print one finding. `downwind findings` prints a list of
them under `findings`, beside `schema_version`, which is 1.

- `id`, `key`, `check`, `origin`: The finding's id in reports, its key, its check, and a review's pull request or
  branch.
- `state`: `open` or `resolved`. Where there is an incident, its state decides.
- `severity`, `title`: As last seen.
- `first_seen`, `last_seen`: Times of runs with `--write`, in UTC. `last_seen` moves at most once an hour.
- `resolved_at`, `resolution`: When and why it ended, or null.
- `models`, `assets`: URNs of the models at risk, and of the other assets that the incident is on.
- `incident`, `description`: The incident's URN and text. Null if the catalog had no asset to raise it on.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from downwind.catalog import Catalog, Json
from downwind.catalog.ledger import Ledger, LedgerEntry, read_ledger
from downwind.errors import InputError
from downwind.publish.writeback import incidents
from downwind.publish.writeback.steps import moment
from downwind.registry import CHECKS
from downwind.report import Severity, rank
from downwind.support.nested import pluck, text, texts
from downwind.support.urns import type_of
from downwind.support.words import count, did_you_mean, listing

_INCIDENT = re.compile(r"urn:li:incident:(downwind-(.+)-[0-9a-f]{32})")
_SEVERITIES = {priority: severity for severity, priority in incidents.PRIORITIES.items()}


class RecordedFinding(Struct, frozen=True, kw_only=True):
    """`id` is the finding's, which two pull requests can share. `key` is its own. A time that was not kept is null."""

    id: str
    key: str
    check: str
    origin: str
    state: Literal["open", "resolved"]
    severity: Severity
    title: str
    first_seen: str | None
    last_seen: str | None
    resolved_at: str | None
    resolution: str | None
    models: tuple[str, ...]
    assets: tuple[str, ...]
    incident: str | None
    description: str | None


def recorded_findings(catalog: Catalog) -> list[RecordedFinding]:
    """The open ones, worst first, then the others, latest first."""
    # The search can lag, and is only for findings older than what the ledgers keep.
    checks = {ours[1]: ours[2] for urn in catalog.search("incident") if (ours := _INCIDENT.fullmatch(urn))}
    ledgers = {check: read_ledger(catalog, check)[0] for check in {*CHECKS, *checks.values()}}
    checks |= {key: check for check, ledger in ledgers.items() for key in (*ledger.open, *ledger.past)}
    held = catalog.read([incidents.incident_urn(key) for key in checks], [incidents.ASPECT])
    stored = {urn.rpartition(":")[2]: aspects[incidents.ASPECT].value for urn, aspects in held.items()}
    found = [
        _recorded(key, check, ledgers[check], stored.get(key, {}))
        for key, check in sorted(checks.items())
        if key in stored or key in ledgers[check].open or key in ledgers[check].past
    ]
    found.sort(key=lambda one: one.resolved_at or one.first_seen or "", reverse=True)
    return sorted(found, key=lambda one: (0, -rank(one.severity)) if one.state == "open" else (1, 0))


def the_one(findings: Sequence[RecordedFinding], name: str, origin: str | None = None) -> RecordedFinding:
    """The finding with this id or key. Of several, the one that is open."""
    wanted = name.strip().lower()
    named = [one for one in findings if wanted in (one.id.lower(), one.key) and origin in (None, one.origin)]
    if not named:
        hint = did_you_mean(name, (one.id for one in findings if one.id.lower() != wanted))
        where = f" for {origin}" if origin else ""
        raise InputError(f"No finding {name} is recorded{where}.", hint or "`downwind findings --all` lists them.")
    likely = [one for one in named if one.state == "open"] or named
    if len(likely) > 1:
        origins = listing(one.origin or one.key for one in likely)
        raise InputError(f"{name} is recorded for {count(len(likely), 'change')}: {origins}.", "Add --origin.")
    return likely[0]


def _recorded(key: str, check: str, ledger: Ledger, incident: Json) -> RecordedFinding:
    past = ledger.past.get(key)
    entry = ledger.open.get(key) or (past.entry if past else _from_incident(key, incident))
    # People resolve and reopen incidents, so where there is one, it has the last word.
    if incident:
        is_over = incidents.is_resolved(incident)
        ended, message = _time(incident, "status.lastUpdated.time"), text(incident, "status.message")
    else:
        is_over, ended, message = past is not None, past.ended if past else None, past.message if past else None
    return RecordedFinding(
        id=entry.finding,
        key=key,
        check=check,
        origin=entry.origin,
        state="resolved" if is_over else "open",
        severity=entry.severity,
        title=entry.title or text(incident, "title") or entry.subject,
        first_seen=entry.first_seen or _time(incident, "created.time"),
        last_seen=entry.last_seen or None,
        resolved_at=ended if is_over else None,
        resolution=(message or None) if is_over else None,
        models=entry.models,
        assets=tuple(urn for urn in texts(incident, "entities") if type_of(urn) != "mlModel"),
        incident=incidents.incident_urn(key) if incident else None,
        description=text(incident, "description"),
    )


def _from_incident(key: str, incident: Json) -> LedgerEntry:
    return LedgerEntry(
        finding=incidents.finding_id(incident) or key,
        origin="",
        scope="",
        subject=key,
        severity=_SEVERITIES.get(incident.get("priority", -1), "low"),
        digest="",
        models=tuple(urn for urn in texts(incident, "entities") if type_of(urn) == "mlModel"),
    )


def _time(incident: Json, path: str) -> str | None:
    milliseconds = next((found for found in pluck(incident, path) if isinstance(found, int)), None)
    return moment(datetime.fromtimestamp(milliseconds / 1000, UTC)) if milliseconds else None
