"""The stand-in's HTTP routes, and what a test can do to it."""

import json
import threading
from contextlib import contextmanager
from urllib.parse import unquote

from tests.support.datahub import graphql
from tests.support.datahub.index import Index
from tests.support.datahub.model import HubError, Model, check_urn, entity_type, is_timeseries, key_aspect
from tests.support.datahub.storage import Change, Storage
from tests.support.http import Reply, serve

CONTENT_TYPES = {"PATCH": "application/json-patch+json"}


class Hub:
    """`interfere(request)` sees each request first. It may change the store, or return a Reply to be sent instead."""

    def __init__(self, version, token):
        self.url = None
        self.version, self.token = version, token
        self.release = tuple(map(int, version.split(".")[:2]))
        self.cloud_version = None  # DataHub Cloud numbers its releases apart from Core's
        # 1.7.0 lacks the field that a later client's schema has. Which release added it is not known.
        self.shows_model_incidents = self.release >= (1, 7) and version != "1.7.0"
        self.index = Index()
        self.storage = self.index.storage = Storage(Model(self.release), self.index.changed)
        self.requests = []
        self.interfere = lambda request: None
        self.page_size = 1000
        self.offset_limit = 10_000
        self.null_slots = set()  # URNs that GraphQL gives as null
        self.unmappable = set()  # URNs whose record makes GraphQL's mapper throw
        self.hidden = set()  # URNs that view authorization keeps from the token
        self.unreadable = set()  # URNs
        self.unwritable = set()  # entity types
        self._lock = threading.RLock()

    @property
    def writes(self):
        return [request for request in self.requests if request.query.get("action") or request.method == "DELETE"]

    def load(self, proposals):
        """As other tools would have written them. Like DataHub's loader, it drops aspects that the release lacks."""
        for proposal in proposals:
            if not self.storage.model.has(entity_type(proposal.urn), proposal.aspect):
                continue
            change = Change(proposal.urn, proposal.aspect, proposal.value, proposal.change_type, time=proposal.time)
            change.actor = proposal.actor or change.actor
            self.storage.ingest([change])

    def answer(self, request):
        self.requests.append(request)
        return self.interfere(request) or self.handle(request)

    def handle(self, request):
        if request.path == "/config":
            versions = {"acryldata/datahub": {"version": f"v{self.cloud_version or self.version}"}}
            edition = {"serverEnv": "cloud" if self.cloud_version else "core"}
            return Reply({"noCode": "true", "versions": versions, "datahub": edition})
        if self.token and request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply("<html><body><h2>HTTP ERROR 401 Unauthorized</h2></body></html>", 401)
        try:
            with self._lock:
                return Reply(self._route(request))
        except HubError as error:
            if request.path.startswith("/openapi"):
                return Reply({"error": error.message}, error.status)
            return Reply({"message": error.message, "status": error.status, "stackTrace": "at ..."}, error.status)

    def _route(self, request):
        path = [unquote(part) for part in request.path.split("/")[1:]]
        match request.method, *path, request.query.get("action"):
            case "POST", "api", "graphql", None:
                return graphql.answer(self, request.json)
            case "POST", "openapi", "v3", "entity", kind, "batchGet", None:
                self.storage.model.aspects_of(kind)
                entities = [
                    self._entity(asked, request.query.get("systemMetadata") == "true") for asked in request.json
                ]
                return [entity for entity in reversed(entities) if len(entity) > 1]
            case "GET", "openapi", "v3", "entity", kind, None:
                return self._listed(kind, request.query)
            case "GET", "openapi", "v3", "relationship", _, urn, None if "/" not in urn:
                return self._edges(urn, request.query)
            case "POST", "aspects", "ingestProposal":
                return self._ingest([request.json["proposal"]], request.json)
            case "POST", "aspects", "ingestProposalBatch":
                return self._ingest(request.json["proposals"], request.json)
            case "POST", "entities", "delete":
                self.storage.delete(request.json["urn"])
                return {"value": {"rows": 1}}
            case "DELETE", "openapi", "v3", "entity", _, urn, aspect, None:
                self.storage.delete(urn, aspect)
                return ""
        raise HubError(404, f"No endpoint {request.method} {request.path}.")

    def _entity(self, asked, with_metadata):
        check_urn(urn := asked["urn"])
        if urn in self.unreadable | self.hidden:
            raise HubError(403, "urn:li:corpuser:service is unauthorized to READ entities.")
        known = self.storage.model.aspects_of(entity_type(urn))
        wanted = {name: asked[name] for name in known if name in asked} or {name: {} for name in known}
        entity = {"urn": urn}
        for name, options in wanted.items():
            version = int(options.get("headers", {}).get("If-Version-Match", 0))
            if row := self.storage.numbered(urn, name, version) if version else self.storage.current(urn, name):
                entity[name] = {"value": row.value} | (_metadata(name, row) if with_metadata else {})
        return entity

    def _listed(self, kind, query):
        self.storage.model.aspects_of(kind)
        urns, cursor = self._page(self.index.search({kind}), query)
        entities = [self._entity({"urn": urn, key_aspect(urn): {}}, with_metadata=False) for urn in urns]
        return {"entities": entities} | ({"scrollId": cursor} if cursor else {})

    def _edges(self, urn, query):
        assert query["direction"] == "INCOMING"
        found, cursor = self._page(self.index.incoming(urn, query["relationshipType[]"].split(",")), query)
        if any(source in self.hidden for _, source in found):
            raise HubError(403, "urn:li:corpuser:service is unauthorized to READ RELATIONSHIP")
        results = [{"relationshipType": n, "source": {"urn": s}, "destination": {"urn": urn}} for n, s in found]
        return {"results": results, "scrollId": cursor}

    def _page(self, found, query):
        return graphql.page(found, query.get("scrollId"), int(query.get("count", 10)), self.page_size)

    def _ingest(self, proposals, body):
        if body["async"] != "false":
            return {"value": "success"}  # only queued, and the stand-in has no consumer
        if any(proposal["entityType"] in self.unwritable for proposal in proposals):
            raise HubError(403, "User urn:li:corpuser:service is unauthorized to modify entity")
        self.storage.ingest([_change(proposal) for proposal in proposals])
        return {"value": "success"}


def _change(proposal):
    urn, kind, aspect = proposal["entityUrn"], proposal["changeType"], proposal["aspect"]
    if aspect["contentType"] != CONTENT_TYPES.get(kind, "application/json"):
        raise HubError(500, f"{aspect['contentType']} content type is not supported")
    if proposal["entityType"] != entity_type(urn):
        raise HubError(422, f"{urn} is not a {proposal['entityType']}")
    return Change(urn, proposal["aspectName"], json.loads(aspect["value"]), kind, proposal.get("headers"))


def _metadata(aspect, row):
    if is_timeseries(aspect):
        return {"systemMetadata": {"lastObserved": row.time}}
    # Metadata that is sent again unchanged moves `lastObserved`, so it is later than the edit.
    metadata = {"version": str(row.version), "lastObserved": row.time + 86_400_000, "runId": "no-run-id-provided"}
    return {"systemMetadata": metadata, "auditStamp": {"time": row.time, "actor": row.actor}}


@contextmanager
def datahub(version="1.7.0", token=None):
    hub = Hub(version, token)
    with serve(hub.answer) as hub.url:
        yield hub
