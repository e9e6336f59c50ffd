"""The server's search and graph indexes, which follow its store only after a delay."""

from collections import defaultdict
from contextlib import contextmanager

from tests.support.datahub.model import HubError, at, edges, entity_type, key_aspect

CONDITIONS = {
    "EQUAL": lambda held, wanted: held == wanted,
    "IEQUAL": lambda held, wanted: held.lower() == wanted.lower(),
    "CONTAIN": lambda held, wanted: wanted.lower() in held.lower(),
    "START_WITH": lambda held, wanted: held.lower().startswith(wanted.lower()),
    "END_WITH": lambda held, wanted: held.lower().endswith(wanted.lower()),
}


class Index:
    def __init__(self):
        self._documents = {}
        self._edges_from = {}
        self._edges_into = defaultdict(set)
        self._stale = set()
        self._lagging = False
        self.storage = None

    def changed(self, urn):
        self._stale.add(urn)

    @contextmanager
    def lagging(self):
        self._catch_up()
        self._lagging = True
        try:
            yield
        finally:
            self._lagging = False

    def incoming(self, urn, names):
        """(relationship, source), in no order that a client could rely on. Soft-deleted sources are there too."""
        self._catch_up()
        return sorted({(name, source) for _, source, name in self._edges_into[urn] if name in names}, reverse=True)

    def search(self, kinds, alternatives=None, *, older_versions=False):
        self._catch_up()
        return [
            urn
            for urn, document in sorted(self._documents.items(), reverse=True)
            if entity_type(urn) in kinds
            and not document["removed"]
            and (older_versions or document["isLatest"])
            and (not alternatives or any(all(_meets(document, c) for c in found["and"]) for found in alternatives))
        ]

    def _catch_up(self):
        while self._stale and not self._lagging:
            urn = self._stale.pop()
            for source, name, target in self._edges_from.pop(urn, ()):
                self._edges_into[target].discard((urn, source, name))
            self._documents.pop(urn, None)
            if aspects := {name: rows[-1].value for name, rows in self.storage.rows.get(urn, {}).items()}:
                self._documents[urn] = _document(urn, aspects)
                self._edges_from[urn] = {edge for name, value in aspects.items() for edge in _edges(urn, name, value)}
                for source, name, target in self._edges_from[urn]:
                    self._edges_into[target].add((urn, source, name))


def _meets(document, criterion):
    if criterion["field"] not in document or criterion["condition"] not in CONDITIONS:
        raise HubError(400, f"The stand-in cannot filter by {criterion}")
    test = CONDITIONS[criterion["condition"]]
    return any(test(held, wanted) for held in document[criterion["field"]] for wanted in criterion["values"])


def _document(urn, aspects):
    properties = [found for value in aspects.values() for found in value.get("customProperties", {}).items()]
    return {
        "id": at(aspects[key_aspect(urn)], ["name"]),
        "customProperties": [f"{key}={value}" for key, value in properties],
        "fieldPaths": at(aspects, ["schemaMetadata", "fields", "*", "fieldPath"]),
        "removed": aspects.get("status", {}).get("removed", False),
        "isLatest": aspects.get("versionProperties", {}).get("isLatest") is not False,
    }


def _edges(urn, aspect, value):
    yield from ((urn, name, target) for name, target, _ in edges(aspect, value))
    for entry in value.get("fineGrainedLineages") or ():
        if entry.get("upstreams") is None or entry.get("downstreams") is None:
            break  # and so the index can hold less than the aspect
        yield from ((column, "DownstreamOf", up) for column in entry["downstreams"] for up in entry["upstreams"])
    for field in value["fields"] if aspect == "inputFields" else ():
        if field.get("schemaField"):
            column = f"urn:li:schemaField:({urn},{field['schemaField']['fieldPath']})"
            yield column, "DownstreamOf", field["schemaFieldUrn"]
