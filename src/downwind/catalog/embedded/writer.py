"""Applies proposals inside one transaction, keeping versions and the indexes true.

This is what happens to each kind of record:

- Proposal, with `aspect.json` or `aspect.value`: Stored as the aspect's next version, if it differs.
- Snapshot (`proposedSnapshot`): Each of its aspects, likewise.
- `PATCH`, as a list or with `arrayPrimaryKeys`: Applied to the current value; array members are named by key.
- `DELETE`: Removes the aspect and its history; with no aspect or the key aspect, the entity.
- `CREATE`, `RESTATE`, `CREATE_ENTITY`: Skipped if the aspect, or for the last the entity, is already there.
- An aspect that downwind does not know: Kept, and exported again.

A version's actor and time come from the record's `systemMetadata.aspectModified`. Without that, the actor is unknown
and the time is that of the load. `lastObserved` is never used, because it moves even when nothing has changed.

A load pairs a dbt model with its warehouse table when one is upstream of the other, as a DataHub server does. Unlike a
server, it also requires their names to agree.
"""

import sqlite3
from typing import NamedTuple

import msgspec

from downwind.catalog.embedded.index import edges_of, tail_of, twins_of
from downwind.catalog.embedded.patches import patched
from downwind.catalog.protocol import ABSENT, Aspect, Json, Proposal
from downwind.errors import VersionConflictError, WriteRefusedError
from downwind.support import urns
from downwind.support.nested import texts

TIMESERIES = frozenset(
    {
        "assertionRunEvent",
        "chartUsageStatistics",
        "dashboardUsageStatistics",
        "dataProcessInstanceRunEvent",
        "datasetProfile",
        "datasetUsageStatistics",
        "operation",
        "queryUsageStatistics",
    }
)

_encode = msgspec.json.Encoder(order="sorted").encode


class _Row(NamedTuple):
    id: int
    version: int
    value: bytes


class Writer:
    def __init__(self, db: sqlite3.Connection, now: int) -> None:
        self._db = db
        self._now = now
        (self._last_old_id,) = db.execute("SELECT coalesce(max(id), 0) FROM aspects").fetchone()
        # Aspects that this transaction has so far only taken through values they had before, and from which version.
        self._replayed: dict[tuple[str, str], int] = {}

    def apply(self, proposal: Proposal) -> None:
        urn, name = proposal.urn, proposal.aspect
        if not urns.is_urn(urn):
            raise WriteRefusedError(f"{urn!r} is not a URN.", "Correct that record.")
        current = self._current(urn, name) if name else None
        if proposal.if_version not in (None, current.version if current else ABSENT):
            raise VersionConflictError(f"{name} of {urn} changed while it was being written.", "Run the command again.")

        if proposal.change_type == "DELETE":
            self._delete(urn, None if name and name.lower() == f"{urns.type_of(urn)}key".lower() else name)
        elif name and self._takes_effect(proposal, current):
            value = self._value_of(proposal, current)
            self.put(urn, name, Aspect(value, None, proposal.actor, proposal.time), proposal.change_type == "PATCH")
            if name == "upstreamLineage":
                for twin in twins_of(urn, value):
                    self._pair(urn, twin)
                    self._pair(twin, urn)

    def put(self, urn: str, name: str, aspect: Aspect, derived: bool = False) -> None:
        """Store a value as the next version, or under the number that it has."""
        encoded, current = _encoded(urn, name, aspect.value), self._current(urn, name)
        version = _event_time(aspect.value) if name in TIMESERIES else aspect.version
        if version is None:
            if current and current.value == encoded:
                return
            version = current.version + 1 if current else 1
            self._note_replay(urn, name, current, None if derived else encoded)
        self._db.execute(
            "INSERT OR REPLACE INTO aspects (urn, name, version, actor, time, value) VALUES (?, ?, ?, ?, ?, ?)",
            (urn, name, version, aspect.actor, self._now if aspect.time is None else aspect.time, encoded),
        )
        if current is None:
            entity = (urn, urns.type_of(urn), tail_of(urns.name_of(urn)))
            self._db.execute("INSERT OR IGNORE INTO entities (urn, type, tail) VALUES (?, ?, ?)", entity)
        if current is None or version >= current.version:
            self._reindex(urn, name, current, aspect.value)

    def finish(self) -> None:
        """Forget versions that only led back to the start, as when a file with edits in it is loaded again."""
        for (urn, name), version in self._replayed.items():
            key = {"urn": urn, "name": name, "version": version}
            self._db.execute(
                """DELETE FROM aspects WHERE urn = :urn AND name = :name AND version > :version
                AND (SELECT value FROM aspects WHERE urn = :urn AND name = :name AND version = :version)
                  = (SELECT value FROM aspects WHERE urn = :urn AND name = :name ORDER BY version DESC LIMIT 1)""",
                key,
            )

    def _note_replay(self, urn: str, name: str, current: _Row | None, stated: bytes | None) -> None:
        if current and current.id <= self._last_old_id:
            self._replayed[urn, name] = current.version
        if stated and (urn, name) in self._replayed:
            seen = "SELECT 1 FROM aspects WHERE urn = ? AND name = ? AND value = ?"
            if not self._db.execute(seen, (urn, name, stated)).fetchone():
                del self._replayed[urn, name]

    def _current(self, urn: str, name: str) -> _Row | None:
        query = "SELECT id, version, value FROM aspects WHERE urn = ? AND name = ? ORDER BY version DESC LIMIT 1"
        row = self._db.execute(query, (urn, name)).fetchone()
        return _Row(*row) if row else None

    def _takes_effect(self, proposal: Proposal, current: _Row | None) -> bool:
        match proposal.change_type:
            case "CREATE" | "RESTATE":
                return current is None
            case "CREATE_ENTITY":
                older = "SELECT 1 FROM aspects WHERE urn = ? AND id <= ?"
                return not self._db.execute(older, (proposal.urn, self._last_old_id)).fetchone()
        return True

    def _value_of(self, proposal: Proposal, current: _Row | None) -> Json:
        try:
            if proposal.change_type == "PATCH":
                return patched(msgspec.json.decode(current.value) if current else {}, proposal.value)
            if not isinstance(proposal.value, dict):
                raise ValueError("an aspect must be a JSON object")
            return proposal.value
        except (ValueError, TypeError, AttributeError) as error:
            message = f"Cannot write {proposal.aspect} of {proposal.urn}: {error}."
            raise WriteRefusedError(message, "Correct that record.") from error

    def _pair(self, urn: str, twin: str) -> None:
        current = self._current(urn, "siblings")
        known = texts(msgspec.json.decode(current.value), "siblings") if current else []
        if twin not in known:
            value = {"siblings": [*known, twin], "primary": urns.platform_of(urn) == "dbt"}
            self.put(urn, "siblings", Aspect(value), derived=True)

    def _delete(self, urn: str, aspect: str | None) -> None:
        for (name,) in self._db.execute("SELECT DISTINCT name FROM aspects WHERE urn = ?", (urn,)).fetchall():
            if aspect in (None, name):
                self._reindex(urn, name, self._current(urn, name), {})
                self._db.execute("DELETE FROM aspects WHERE urn = ? AND name = ?", (urn, name))
        if not self._db.execute("SELECT 1 FROM aspects WHERE urn = ?", (urn,)).fetchone():
            self._db.execute("DELETE FROM entities WHERE urn = ?", (urn,))

    def _reindex(self, urn: str, name: str, previous: _Row | None, value: Json) -> None:
        if name == "status":
            self._db.execute("UPDATE entities SET removed = ? WHERE urn = ?", (value.get("removed") is True, urn))
        old = edges_of(urn, name, msgspec.json.decode(previous.value)) if previous else set()
        new = edges_of(urn, name, value)
        if gone := old - new:
            delete = "DELETE FROM edges WHERE target = ? AND relationship = ? AND source = ? AND aspect = ?"
            self._db.executemany(delete, [(*edge, urn, name) for edge in gone])
        if added := new - old:
            self._db.executemany("INSERT OR IGNORE INTO edges VALUES (?, ?, ?, ?)", [(*e, urn, name) for e in added])


def _encoded(urn: str, name: str, value: Json) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError as error:
        message = f"{name} of {urn} holds half of a Unicode character."
        raise WriteRefusedError(message, "Correct that record.") from error


def _event_time(event: Json) -> int:
    time = event.get("timestampMillis")
    return time if isinstance(time, int) and 0 <= time < 2**63 else 0
