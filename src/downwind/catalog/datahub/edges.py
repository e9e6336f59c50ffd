"""Who points at these entities, from the server's graph index."""

from collections.abc import Collection, Iterator
from functools import partial
from urllib.parse import quote

from msgspec import Struct

from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.failures import RequestError
from downwind.catalog.protocol import Edge, Incoming
from downwind.support.batches import batches
from downwind.support.urns import field_of, is_urn, type_of

URNS_PER_REQUEST = 200
PAGE_SIZE = 1000
LONGEST_LIST = 10_000  # GraphQL pages by offset, and goes no further

_QUERY = """
query Edges($urns: [String!]!, $types: [String!]!, $start: Int!, $count: Int!) {
  entities(urns: $urns) { urn
    relationships(input: {types: $types, direction: INCOMING, start: $start, count: $count}) {
      total relationships { type entity { urn } } } } }"""


class _Entity(Struct):
    urn: str


class _Relationship(Struct):
    type: str
    entity: _Entity | None


class _Page(Struct):
    total: int
    relationships: list[_Relationship]


class _Target(Struct):
    urn: str
    relationships: _Page | None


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
    edges, unanswered = _together(connection, set(filter(is_urn, urns)) if names else set(), names)
    truncated = set()
    for target in sorted(unanswered):
        try:
            edges |= connection.scroll(partial(_alone, connection, target, names))
        except RequestError as failure:
            if failure.status not in (400, 404):
                raise
            truncated.add(target)  # not every URN is allowed in a path
    return Incoming(sorted(edges), frozenset(truncated))


def _together(connection: Connection, targets: set[str], names: list[str]) -> tuple[set[Edge], set[str]]:
    edges, unanswered = set(), set()
    for start in range(0, LONGEST_LIST, PAGE_SIZE):
        asked, targets = targets, set()
        for target, page in _pages(connection, asked, names, start):
            named = [_edge(r.entity.urn, r.type, target) for r in page.relationships if r.entity] if page else []
            edges.update(named)
            if page is None or page.total > LONGEST_LIST or len(named) < min(PAGE_SIZE, page.total - start):
                unanswered.add(target)
            elif page.total > start + PAGE_SIZE:
                targets.add(target)
    return edges, unanswered


def _pages(connection: Connection, urns: set[str], names: list[str], start: int) -> Iterator[tuple[str, _Page | None]]:
    for batch in batches(sorted(urns), URNS_PER_REQUEST):
        reply = connection.query(_QUERY, {"urns": batch, "types": names, "start": start, "count": PAGE_SIZE}, _Reply)
        pages = {target.urn: target.relationships for target in reply.entities if target}
        yield from ((urn, pages.get(urn)) for urn in batch)


def _alone(connection: Connection, target: str, names: list[str], after: str | None) -> tuple[list[Edge], str | None]:
    path = f"/openapi/v3/relationship/{type_of(target)}/{quote(target, safe='')}"
    parameters = {"relationshipType[]": ",".join(names), "direction": "INCOMING", "count": PAGE_SIZE, "scrollId": after}
    page = connection.get(path, parameters, _Scrolled)
    return [_edge(found.source.urn, found.relationship_type, target) for found in page.results], page.scroll_id


def _edge(source: str, relationship: str, target: str) -> Edge:
    # The server draws column lineage from column to column. The aspect that says so is not on the column.
    column = field_of(source) if relationship == "DownstreamOf" else None
    return Edge(column.parent if column else source, relationship, target)
