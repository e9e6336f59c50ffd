"""The incident of a finding. People edit it too, so each write is a merge that keeps their part."""

import re
from collections.abc import Container
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from downwind.catalog import Aspect, Json, Proposal
from downwind.catalog.ledger import Ending
from downwind.publish.writeback.cases import Case
from downwind.publish.writeback.steps import WriteStep, replacing, stamp
from downwind.render.markdown.escaping import code, prose
from downwind.render.markdown.parts import blocks, bullets
from downwind.report import Finding, Severity
from downwind.support.nested import text, texts
from downwind.support.urns import type_of
from downwind.support.words import listing

ASPECT = "incidentInfo"

_TARGETS = ("dataset", "chart", "dashboard", "dataFlow", "dataJob")
PRIORITIES: dict[Severity, int] = {"critical": 0, "high": 1, "medium": 2, "low": 3}
_TYPES = frozenset({"DATA_SCHEMA", "FIELD", "FRESHNESS", "OPERATIONAL", "SQL", "VOLUME"})
_LONGEST_FINDING = 20_000  # bytes; the search index takes no keyword over 32 kB
_DETAILS_SHOWN = 10
_MODELS_NAMED = 50
_FOUND_AS = re.compile(r"^Found by `downwind .* UTC, as `(.+)`\.$", re.MULTILINE)
_UNKNOWN = ""  # the digest of an incident that another tool rewrote without its memo


class Memo(Struct, frozen=True, kw_only=True):
    """What downwind last wrote, which tells a person's edits from its own. A stored format.

    It is kept in the incident's `created.message`, so that the two never disagree. `digest` is null once it is over.
    """

    downwind: int = 1
    digest: str | None
    title: str | None = None
    description: str | None = None
    priority: int | None = None
    message: str | None = None


def incident_urn(key: str) -> str:
    return f"urn:li:incident:{key}"


def resolved_by_a_person(stored: Aspect | None, digest: str) -> bool:
    return stored is not None and is_resolved(stored.value) and _memo(stored.value).digest == digest


def raising(
    case: Case, stored: Aspect | None, existing: Container[str], now: datetime, *, on_models: bool, in_full: bool
) -> WriteStep | None:
    """`on_models` is for a server that takes incidents on models, and `in_full` for one with no documents."""
    causes = [urn for urn in case.causes(existing) if type_of(urn) in _TARGETS]
    models = [urn for urn in case.entry.models if on_models and urn in existing]
    old = stored.value if stored else {"created": stamp(now), "status": _status("ACTIVE", now)}
    if not (causes or models) or _memo(old).digest == case.entry.digest:
        return None
    value = _merged(case, old, _description(case, in_full, now), now)
    # An asset that is dropped from the list would show the incident as active for ever.
    listed = [*texts(old, "entities"), *causes]
    urn, kind = incident_urn(case.key), f"{value['type']} incident ({case.entry.severity})"
    wide, narrow = ({**value, "entities": list(dict.fromkeys(urns))} for urns in ([*listed, *models], listed))
    verb = "Raise" if not stored else "Reopen" if value["status"] != old["status"] else "Update"
    return WriteStep(
        f"{verb} the {kind}: {case.title}",
        replacing(urn, ASPECT, stored, wide),
        replacing(urn, ASPECT, stored, narrow) if listed and wide != narrow else None,
    )


def resolving(key: str, ending: Ending, stored: Aspect | None, now: datetime) -> WriteStep | None:
    if stored is None or ending.stage is None or (memo := _memo(stored.value)).digest is None:
        return None
    if is_resolved(stored.value):
        # The person's resolution stands. But if the cause comes back, that is a new occurrence.
        words, value = f"Note that the resolved incident on {ending.subject} is over", stored.value
    else:
        message = _note_in(stored.value) or ending.message
        words = f"Resolve the incident on {ending.subject}"
        value = stored.value | {"status": _status("RESOLVED", now, stage=ending.stage, message=message)}
    value = _with_memo(value, replace(memo, digest=None, message=ending.message))
    return WriteStep(words, replacing(incident_urn(key), ASPECT, stored, value))


def resolving_by_hand(key: str, stored: Aspect, message: str, now: datetime) -> Proposal | None:
    """What a person does in DataHub: the memo is left as it is."""
    if is_resolved(stored.value):
        return None
    return replacing(
        incident_urn(key), ASPECT, stored, stored.value | {"status": _status("RESOLVED", now, message=message)}
    )


def finding_id(incident: Json) -> str | None:
    found = _FOUND_AS.search(_memo(incident).description or text(incident, "description") or "")
    return found[1] if found else None


def _merged(case: Case, old: Json, description: str, now: datetime) -> Json:
    last = _memo(old)
    priority = PRIORITIES[case.entry.severity]
    value = old | _type(case) | {"description": _beside_notes(description, last.description, text(old, "description"))}
    if old.get("title") in (None, last.title):
        value["title"] = case.title
    if old.get("priority") in (None, last.priority):
        value["priority"] = priority
    if is_resolved(old) and last.digest != _UNKNOWN:
        value["status"] = _status("ACTIVE", now, message=_note_in(old))
    memo = Memo(digest=case.entry.digest, title=case.title, description=description, priority=priority)
    return _with_memo(value, memo)


def _type(case: Case) -> Json:
    kind = case.finding.incident_type or case.check.capitalize()
    return {"type": kind} if kind in _TYPES else {"type": "CUSTOM", "customType": kind}


def _description(case: Case, in_full: bool, now: datetime) -> str:
    names = [code(impact.name) for impact in case.finding.impacts if impact.type == "mlModel"]
    return blocks(
        case.in_full(_LONGEST_FINDING).strip() if in_full else _in_brief(case.finding),
        f"Models at risk: {listing(names, _MODELS_NAMED)}." if names else "",
        f"Found by `downwind {case.check}` on {now.astimezone(UTC):%Y-%m-%d at %H:%M} UTC, as {code(case.finding.id)}.",
    )


def _in_brief(finding: Finding) -> str:
    details, advice = ([prose(line) for line in lines] for lines in (finding.details, finding.advice))
    return blocks(prose(finding.explanation), bullets(details, _DETAILS_SHOWN), " ".join(advice))


def _beside_notes(new: str, last: str | None, current: str | None) -> str:
    if not current:
        return new
    return current.replace(last, new, 1) if last and last in current else f"{new}\n\n---\n\n{current}"


def _note_in(incident: Json) -> str | None:
    """The status message, if a person wrote it."""
    message = text(incident, "status.message")
    return None if message == _memo(incident).message else message


def _status(state: str, now: datetime, **more: str | None) -> Json:
    return {"state": state, "lastUpdated": stamp(now)} | {name: value for name, value in more.items() if value}


def is_resolved(incident: Json) -> bool:
    return text(incident, "status.state") == "RESOLVED"


def _memo(incident: Json) -> Memo:
    try:
        return msgspec.json.decode(text(incident, "created.message") or "", type=Memo)
    except msgspec.DecodeError:
        return Memo(digest=_UNKNOWN)


def _with_memo(incident: Json, memo: Memo) -> Json:
    return incident | {"created": incident["created"] | {"message": msgspec.json.encode(memo).decode()}}
