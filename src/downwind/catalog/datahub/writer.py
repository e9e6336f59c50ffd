"""Sends proposals to the server in order, many in each request."""

import json
import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import quote

from downwind.catalog.datahub.aspects import UNKNOWN_TYPE, fetch, key_aspect
from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.failures import RequestError
from downwind.catalog.protocol import Proposal
from downwind.errors import VersionConflictError, WriteRefusedError
from downwind.support.urns import type_of

if TYPE_CHECKING:
    from datahub.metadata.schema_classes import MetadataChangeProposalClass

PROPOSALS_PER_REQUEST = 200

# The server answers some invalid writes with 500, so for a write that status is final.
_REFUSALS = frozenset({400, 403, 409, 412, 413, 422, 500})
_UNKNOWN_ASPECT = "Unknown aspect"

log = logging.getLogger(__name__)


class ServerWriter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unknown: set[tuple[str, str | None]] = set()

    def write(self, proposals: Iterable[Proposal]) -> None:
        for batch in _batches(proposals):
            self._write_batch(batch)

    def _write_batch(self, batch: list[Proposal]) -> None:
        """A server takes a request whole or not at all, so a refused one is halved until the culprit stands alone."""
        batch = [p for p in batch if p.if_version is not None or (type_of(p.urn), p.aspect) not in self._unknown]
        if not batch:
            return
        tries = 0

        def send() -> None:
            nonlocal tries
            tries += 1
            self._send(batch)

        try:
            self._connection.persist(send, final_status=500)
        except RequestError as failure:
            if failure.status not in _REFUSALS:
                raise
            if len(batch) > 1:
                self._write_batch(batch[: len(batch) // 2])
                self._write_batch(batch[len(batch) // 2 :])
            else:
                self._refused(batch[0], failure, repeated=tries > 1)

    def _refused(self, proposal: Proposal, failure: RequestError, *, repeated: bool) -> None:
        urn, aspect = proposal.urn, proposal.aspect
        if "Expected version" in failure.detail:
            # The reply to an earlier try was lost, so the other writer may be this one.
            if repeated and self._is_stored(proposal):
                return
            message = f"{aspect} of {urn} changed while it was being written."
            raise VersionConflictError(message, "Run the command again.")
        if proposal.if_version is None and (UNKNOWN_TYPE in failure.detail or _UNKNOWN_ASPECT in failure.detail):
            # As DataHub's own loader does: packs and exports hold aspects of other releases.
            log.warning("Skipping every %s of a %s, which this DataHub does not know.", aspect, type_of(urn))
            self._unknown.add((type_of(urn), aspect))
            return
        hint = failure.hint if failure.status in (403, 500) else "Correct that record."
        raise WriteRefusedError(f"Cannot write {aspect or 'the deletion'} of {urn}. {failure.message}", hint)

    def _is_stored(self, proposal: Proposal) -> bool:
        name = proposal.aspect or ""
        stored = fetch(self._connection, {proposal.urn: {name: {}}}).get(proposal.urn, {}).get(name)
        return stored is not None and stored.value == proposal.value

    def _send(self, batch: list[Proposal]) -> None:
        client, first = self._connection.client, batch[0]
        if first.change_type == "DELETE":
            self._delete(first.urn, first.aspect)
        elif len(batch) == 1 and first.urn.isascii():  # `emit_mcp` garbles any other URN
            client.emit_mcp(_for_client(first))
        else:
            client.emit_mcps([_for_client(proposal) for proposal in batch])

    def _delete(self, urn: str, aspect: str | None) -> None:
        client = self._connection.client
        if aspect in (None, key_aspect(type_of(urn))):
            client.hard_delete_entity(urn)
        else:  # the client has no call for this
            path = "/".join(quote(part, safe="") for part in (type_of(urn), urn, aspect or ""))
            client.session.delete(f"{self._connection.url}/openapi/v3/entity/{path}")


def _batches(proposals: Iterable[Proposal]) -> Iterator[list[Proposal]]:
    """No aspect is twice in a batch, so each value becomes a version. A deletion or a condition goes alone."""
    batch: dict[tuple[str, str | None], Proposal] = {}
    for proposal in proposals:
        alone = proposal.change_type == "DELETE" or proposal.if_version is not None
        if batch and (alone or (proposal.urn, proposal.aspect) in batch or len(batch) == PROPOSALS_PER_REQUEST):
            yield list(batch.values())
            batch = {}
        if alone:
            yield [proposal]
        else:
            batch[proposal.urn, proposal.aspect] = proposal
    yield list(batch.values())


def _for_client(proposal: Proposal) -> "MetadataChangeProposalClass":
    from datahub.metadata.schema_classes import GenericAspectClass, MetadataChangeProposalClass

    headers = {} if proposal.if_version is None else {"If-Version-Match": str(proposal.if_version)}
    if proposal.change_type in ("CREATE", "CREATE_ENTITY"):
        headers["If-None-Match"] = "*"  # what exists is kept, with no error
    content_type = "application/json-patch+json" if proposal.change_type == "PATCH" else "application/json"
    return MetadataChangeProposalClass(
        entityType=type_of(proposal.urn),
        entityUrn=proposal.urn,
        changeType=proposal.change_type,
        aspectName=proposal.aspect,
        aspect=GenericAspectClass(json.dumps(proposal.value).encode(), content_type),
        headers=headers or None,
    )
