"""Who points at these entities, from the server's graph index."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.failures import GraphQLError, RequestError
from downwind.catalog.datahub.search import GRAPHQL_TYPES
from downwind.catalog.protocol import Edge, Incoming
from downwind.support.batches import batches
from downwind.support.urns import field_of, is_urn, type_of

URNS_PER_REQUEST = 200
PAGE_SIZE = 1000
LONGEST_LIST = 10_000  # GraphQL pages by offset, and goes no further

_MAPPED_TYPES = frozenset({*GRAPHQL_TYPES, "container", "dataFlow", "structuredProperty", "tag"})
# The server lowers `total` by the neighbours that it hides from a page, so only an empty page has the true one.
_QUERY = """
query Edges($urns: [String!]!, $types: [String!]!, $start: Int!, $count: Int!) {
  entities(urns: $urns) { urn
    relationships(input: {types: $types, direction: INCOMING, start: $start, count: $count}) {
      total relationships { type entity { urn } } }
    counted: relationships(input: {types: $types, direction: INCOMING, start: 0, count: 0}) { total } } }"""


class _Entity(Struct):
    urn: str


class _Relationship(Struct):
    type: str
    entity: _Entity | None


class _Count(Struct):
    total: int


class _Page(_Count):
    relationships: list[_Relationship]


class _Target(Struct):
    urn: str
    relationships: _Page | None
    counted: _Count | None


class _Reply(Struct):
    entities: list[_Target | None]


class _ScrolledEdge(Struct, rename="camel"):
    relationship_type: str
    source: _Entity


class _Scrolled(Struct, rename="camel"):
    results: list[_ScrolledEdge]
    scroll_id: str | None = None


def incoming(connection: Connection, urns: Collection[str], relationships: Collection[str]) -> Incoming:
    """GraphQL answers for many URNs at once. Those that it does not answer in full are asked about one by one."""
    names = sorted(relationships)
    targets = set(filter(is_urn, urns)) if names else set()
    edges: set[Edge] = set()
    # One URN of a type that GraphQL lacks would fail its whole request.
    for batch in batches(sorted(urn for urn in targets if type_of(urn) in _MAPPED_TYPES), URNS_PER_REQUEST):
        with suppress(GraphQLError):  # so does one record that it cannot map
            found, answered = _together(connection, batch, names)
            edges |= found
            targets -= answered
    truncated = set()
    for target in sorted(targets):
        try:
            edges |= connection.scroll(partial(_alone, connection, target, names))
        except RequestError as failure:
            # Not every URN is allowed in a path, and 403 says that the token may not view a neighbour.
            if failure.status not in (400, 403, 404):
                raise
            truncated.add(target)
    return Incoming(sorted(edges), frozenset(truncated))


def _together(connection: Connection, urns: list[str], names: list[str]) -> tuple[set[Edge], set[str]]:
    """The edges, and the URNs that have no others."""
    edges, answered = set(), set()
    for start in range(0, LONGEST_LIST, PAGE_SIZE):
        if not urns:
            break
        reply = connection.query(_QUERY, {"urns": urns, "types": names, "start": start, "count": PAGE_SIZE}, _Reply)
        urns = []
        for target in reply.entities:
            if not (target and (page := target.relationships) and target.counted):
                continue
            named = [_edge(found.entity.urn, found.type, target.urn) for found in page.relationships if found.entity]
            edges.update(named)
            total = max(page.total, target.counted.total)
            if total > LONGEST_LIST or len(named) < min(PAGE_SIZE, total - start):
                continue
            if total > start + PAGE_SIZE:
                urns.append(target.urn)
            else:
                answered.add(target.urn)
    return edges, answered


def _alone(connection: Connection, target: str, names: list[str], after: str | None) -> tuple[list[Edge], str | None]:
    path = f"/openapi/v3/relationship/{type_of(target)}/{quote(target, safe='')}"
    parameters = {"relationshipType[]": ",".join(names), "direction": "INCOMING", "count": PAGE_SIZE, "scrollId": after}
    page = connection.get(path, parameters, _Scrolled)
    return [_edge(found.source.urn, found.relationship_type, target) for found in page.results], page.scroll_id


def _edge(source: str, relationship: str, target: str) -> Edge:
    # The server draws column lineage from column to column. The aspect that says so is not on the column.
    column = field_of(source) if relationship == "DownstreamOf" else None
    return Edge(column.parent if column else source, relationship, target)
