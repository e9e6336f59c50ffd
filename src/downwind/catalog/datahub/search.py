"""Lists and finds entities in the server's search index."""

from collections.abc import Collection
from functools import partial

from msgspec import Struct

from downwind.catalog.datahub.aspects import UNKNOWN_TYPE, key_aspect
from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.failures import RequestError
from downwind.catalog.protocol import Json, SearchField
from downwind.support.batches import batches
from downwind.support.urns import escape, name_of

PAGE_SIZE = 1000
VALUES_PER_REQUEST = 100

# The types that every release from 1.0 lists through GraphQL. It names others, such as incidents, and fails on a hit.
GRAPHQL_TYPES = {
    "assertion": "ASSERTION",
    "chart": "CHART",
    "dashboard": "DASHBOARD",
    "dataJob": "DATA_JOB",
    "dataProcessInstance": "DATA_PROCESS_INSTANCE",
    "dataset": "DATASET",
    "glossaryTerm": "GLOSSARY_TERM",
    "mlFeature": "MLFEATURE",
    "mlFeatureTable": "MLFEATURE_TABLE",
    "mlModel": "MLMODEL",
    "mlModelGroup": "MLMODEL_GROUP",
    "mlPrimaryKey": "MLPRIMARY_KEY",
    "schemaField": "SCHEMA_FIELD",
}
_FILTERS = {
    "name": {"field": "id", "condition": "END_WITH"},
    "property": {"field": "customProperties", "condition": "EQUAL"},
    "column": {"field": "fieldPaths", "condition": "END_WITH"},
}
_QUERY = """
query Find($types: [EntityType!], $or: [AndFilterInput!], $count: Int!, $after: String, $flags: SearchFlags) {
  scrollAcrossEntities(
    input: {types: $types, query: "*", orFilters: $or, count: $count, scrollId: $after, searchFlags: $flags}) {
    nextScrollId searchResults { entity { urn } } } }"""
_OLDER_VERSIONS_FLAG = "filterNonLatestVersions"

_Page = tuple[list[str], str | None]


class _Entity(Struct):
    urn: str


class _Hit(Struct):
    entity: _Entity


class _Hits(Struct, rename="camel"):
    next_scroll_id: str | None
    search_results: list[_Hit]


class _Found(Struct, rename="camel"):
    scroll_across_entities: _Hits


class _Listed(Struct, rename="camel"):
    entities: list[_Entity]
    scroll_id: str | None = None


class Search:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._flags = {"skipCache": True, "skipAggregates": True, "skipHighlighting": True, _OLDER_VERSIONS_FLAG: False}

    def every(self, entity_type: str) -> set[str]:
        if entity_type in GRAPHQL_TYPES:
            return self._connection.scroll(partial(self._find, entity_type, None))
        return self._connection.scroll(partial(self._list, entity_type))

    def matching(self, entity_type: str, field: SearchField, values: Collection[str]) -> set[str]:
        # A name is indexed as its URN spells it, with or without escapes.
        spellings = {*values, *map(escape, values)} if field == "name" else set(values)
        found: set[str] = set()
        for batch in batches(sorted(spellings), VALUES_PER_REQUEST):
            filters = [{"and": [{**_FILTERS[field], "values": batch}]}]
            found |= self._connection.scroll(partial(self._find, entity_type, filters))
        if field == "name":
            endings = tuple(f".{value.lower()}" for value in values)
            return {urn for urn in found if f".{name_of(urn).lower()}".endswith(endings)}
        return found

    def _find(self, entity_type: str, filters: list[Json] | None, after: str | None) -> _Page:
        variables = {"types": [GRAPHQL_TYPES[entity_type]], "or": filters, "count": PAGE_SIZE, "after": after}
        try:
            hits = self._connection.query(_QUERY, {**variables, "flags": self._flags}, _Found).scroll_across_entities
        except RequestError as failure:
            if _OLDER_VERSIONS_FLAG not in failure.detail or _OLDER_VERSIONS_FLAG not in self._flags:
                raise
            del self._flags[_OLDER_VERSIONS_FLAG]  # this server is older than the flag
            return self._find(entity_type, filters, after)
        return [hit.entity.urn for hit in hits.search_results], hits.next_scroll_id

    def _list(self, entity_type: str, after: str | None) -> _Page:
        parameters = {"aspects": key_aspect(entity_type), "count": PAGE_SIZE, "scrollId": after, "skipCache": "true"}
        try:
            listed = self._connection.get(f"/openapi/v3/entity/{entity_type}", parameters, _Listed)
        except RequestError as failure:
            if UNKNOWN_TYPE in failure.detail:
                return [], None
            raise
        return [entity.urn for entity in listed.entities], listed.scroll_id
