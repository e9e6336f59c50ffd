"""A DataHub server as a catalog. The official client is slow to import, so only `connect` imports it.

These are its requests:

- `GET /config`: the server's release, to refuse a Core before 1.0.
- `POST /openapi/v3/entity/{type}/batchGet`: aspects and their history, 200 entities a request.
- `POST /api/graphql`: search; incoming edges for 200 entities a request; whether the server has documents, and
  incidents on models.
- `POST /aspects?action=ingestProposal`, `ingestProposalBatch`: writes, stored before the reply, 200 a request.
- `GET /openapi/v3/entity/{type}`: listing types such as incidents, contracts, structured properties and downwind's
  records.
- `GET /openapi/v3/relationship/{type}/{urn}`: the edges of one entity that GraphQL does not give in full: more than
  10,000, any column on 1.0, a type that it lacks, or a batch that it fails on.
- `POST /entities?action=delete`, `DELETE /openapi/v3/entity/...`: deletions in a loaded file.

Requests grow with the depth of a walk. `impact` over 1,000 assets in 6 levels takes 39, and 45 with `--column` (the
catalog of `tests/catalog/datahub/test_reading.py`, on the 1.7 stand-in). On 1.0 it takes 42, and 697 with `--column`,
because that release answers for one column at a time.

Lineage comes from stored aspects and raw edges. The server's lineage search is never used, because it misses training
inputs and can be a day old. The server's index of edges can lag too. So downwind uses it only to list an asset's likely
neighbours, and then reads each neighbour's own aspect to confirm the link. An edge that was written in the last seconds
or minutes may not be indexed yet, and is then missed.

A request that still fails after its last try ends the command with exit code 2 and no report. If an asset's edges
cannot be listed in full, the report has a gap.

Each kind of reply gets so many tries:

- No connection, no answer in 60 seconds, a reply cut short: 4.
- 408, 429, 500, 502, 503, 504: 4; a 500 on a write is a refusal, and is tried once.
- A web page, JSON of the wrong shape, GraphQL errors inside a 200: 4.
- 401, 403, any other 4xx, a redirect, an invalid query, a TLS error: 1.

The pauses are 0.5, 1 and 2 seconds, or what `Retry-After` asks, up to 30.

The URL is that of the metadata service, such as `http://host:8080`, or of the frontend's proxy to it, such as
`http://host:9002/api/gms`. A token is only sent to the server that it belongs to, judged by scheme, host and port:

- `DATAHUB_GMS_URL` is this server: `DATAHUB_GMS_TOKEN`.
- `DATAHUB_GMS_URL` is another server: none.
- It is unset, and `~/.datahubenv` names this server: `gms.token`, else `DATAHUB_GMS_TOKEN`.
- Neither names this server: `DATAHUB_GMS_TOKEN`.

When `~/.datahubenv` applies, so do its `ca_certificate_path`, `disable_ssl_verification`, `extra_headers` and
`timeout_sec`. `REQUESTS_CA_BUNDLE` and the usual proxy variables always do. `DATAHUB_AUTH_TYPE` is not read, and an
OAuth session is not refreshed. The official client runs with its telemetry off, and `~/.datahub` is left alone.
"""

from downwind.catalog.datahub.store import DataHubCatalog, connect

__all__ = ["DataHubCatalog", "connect"]
