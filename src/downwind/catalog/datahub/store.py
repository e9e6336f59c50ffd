"""A DataHub server, as the catalog protocol sees it."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace

from downwind.catalog.datahub.aspects import fetch, key_aspect
from downwind.catalog.datahub.connection import Connection
from downwind.catalog.datahub.edges import incoming
from downwind.catalog.datahub.search import Search
from downwind.catalog.datahub.writer import ServerWriter
from downwind.catalog.datahub_settings import client_settings
from downwind.catalog.protocol import Aspect, Edge, Incoming, Json, Proposal, SearchField
from downwind.errors import CatalogError
from downwind.support.nested import texts
from downwind.support.urns import type_of

OLDEST_RELEASE = (1, 0)


class DataHubCatalog:
    """`release` is the server's major and minor version. One that states none of Core's is taken for the oldest."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._search = Search(connection)
        self.release = connection.release() or OLDEST_RELEASE
        if self.release < OLDEST_RELEASE:
            version = ".".join(map(str, self.release))
            raise CatalogError(f"{connection.name} is release {version}.", "downwind needs DataHub 1.0 or later.")

    @property
    def location(self) -> str:
        return self._connection.location

    @cached_property
    def has_documents(self) -> bool:
        return self._connection.has("document")

    @cached_property
    def shows_model_incidents(self) -> bool:
        """1.7.0 stores an incident on a model, and has no way to show it there."""
        return self._connection.has("mlModel", "incidents { __typename }")

    def read(self, urns: Collection[str], aspects: Collection[str] | None = None) -> dict[str, dict[str, Aspect]]:
        if aspects is None:
            return fetch(self._connection, {urn: {} for urn in urns})
        # With no name that it knows, the server sends every aspect. It always knows the key.
        names: Json = {name: {} for name in sorted(aspects)}
        found = fetch(self._connection, {urn: {key_aspect(type_of(urn)): {}, **names} for urn in urns if names})
        asked = {urn: {name: held[name] for name in names if name in held} for urn, held in found.items()}
        return {urn: held for urn, held in asked.items() if held}

    def read_versions(self, aspect: str, versions: Mapping[str, int]) -> dict[str, Aspect]:
        wanted = {urn: {aspect: {"headers": {"If-Version-Match": str(n)}}} for urn, n in versions.items() if n > 0}
        return {
            urn: replace(held[aspect], version=versions[urn])
            for urn, held in fetch(self._connection, wanted).items()
            if aspect in held and held[aspect].version in (None, versions[urn])
        }

    def incoming(self, urns: Collection[str], relationships: Collection[str]) -> Incoming:
        # GraphQL has no type for a deployment. Only models point at one, so they are read instead.
        deployments = {urn for urn in urns if type_of(urn) == "mlModelDeployment"}
        edges, truncated = incoming(self._connection, set(urns) - deployments, relationships)
        if deployments and "DeployedTo" in relationships:
            edges += [edge for edge in self._deployments() if edge.target in deployments]
        return Incoming(sorted(edges), truncated)

    def search(self, entity_type: str, field: SearchField | None = None, values: Collection[str] = ()) -> list[str]:
        return sorted(self._search.matching(entity_type, field, values) if field else self._search.every(entity_type))

    def write(self, proposals: Iterable[Proposal]) -> None:
        """Those before one that fails are kept. An unconditional one of an aspect unknown to the server is skipped."""
        ServerWriter(self._connection).write(proposals)

    def close(self) -> None:
        self._connection.client.close()

    def _deployments(self) -> set[Edge]:
        return {
            Edge(model, "DeployedTo", deployment)
            for model, held in self.read(self.search("mlModel"), ["mlModelProperties"]).items()
            for deployment in texts(held["mlModelProperties"].value, "deployments")
        }


def connect(url: str | None) -> DataHubCatalog:
    """Without a URL, the server is the one in the environment or in ~/.datahubenv."""
    connection = Connection(client_settings(url))
    try:
        return DataHubCatalog(connection)
    except CatalogError:
        connection.client.close()
        raise
