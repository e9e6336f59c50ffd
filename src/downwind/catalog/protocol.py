"""What downwind asks of a catalog. Both kinds store DataHub aspects; all that interprets them sits above."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

Json = dict[str, Any]
ChangeType = Literal["UPSERT", "CREATE", "CREATE_ENTITY", "UPDATE", "DELETE", "PATCH", "RESTATE"]
SearchField = Literal["name", "property", "column"]

ABSENT = -1  # as `if_version`: the aspect must not exist yet


class Aspect(Struct, frozen=True):
    """One version of an aspect. Versions count up from 1; `time` is in epoch milliseconds.

    Unions in `value` are named `com.linkedin.*`, as the server's API names them.
    """

    value: Json
    version: int | None = None
    actor: str | None = None
    time: int | None = None


class Proposal(Struct, frozen=True):
    """One change. A DELETE with no aspect removes the entity; a PATCH carries its operations in `value`."""

    urn: str
    aspect: str | None
    value: Any = None
    change_type: ChangeType = "UPSERT"
    if_version: int | None = None
    # Who and when, for a change that was made elsewhere. A server stamps its own.
    actor: str | None = None
    time: int | None = None


class Edge(NamedTuple):
    """An aspect of `source` names `target`."""

    source: str
    relationship: str
    target: str


class Incoming(NamedTuple):
    """Sorted edges, and the URNs that have more of them than the catalog would list."""

    edges: list[Edge]
    truncated: frozenset[str] = frozenset()


class Catalog(Protocol):
    """Every method takes any number of URNs and raises CatalogError rather than give part of an answer."""

    @property
    def location(self) -> str:
        """A path or URL that is safe to print."""

    def read(self, urns: Collection[str], aspects: Collection[str] | None = None) -> dict[str, dict[str, Aspect]]:
        """The current aspects by URN and name: those asked for, or all. Soft-deleted entities are included."""

    def read_versions(self, aspect: str, versions: Mapping[str, int]) -> dict[str, Aspect]:
        """One numbered version of this aspect for each URN. A version that is not kept is left out."""

    def incoming(self, urns: Collection[str], relationships: Collection[str]) -> Incoming:
        """Candidates for who points at these URNs: an index may lag, so the source's aspect is the truth.

        An edge into a column may be left out when its source also has one into the column's dataset.
        """

    def search(self, entity_type: str, field: SearchField | None = None, values: Collection[str] = ()) -> list[str]:
        """Sorted URNs of one type, with older model versions and without the soft-deleted.

        With a `field`, at least those datasets that match any of `values`; the caller checks each hit.
        `name`: the name in the URN ends with these dotted parts, in any case. `property`: a custom property,
        as `key=value`. `column`: the schema has this column.
        """

    def write(self, proposals: Iterable[Proposal]) -> None:
        """Apply in order. Raises VersionConflictError or WriteRefusedError at the first that is not taken."""

    def close(self) -> None: ...
