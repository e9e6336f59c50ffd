"""What the catalog derives from current aspects so as to find them again: edges, names and siblings."""

from collections.abc import Callable, Collection

import msgspec

from downwind.catalog.protocol import Json
from downwind.catalog.relationships import references
from downwind.errors import WriteRefusedError
from downwind.support import urns
from downwind.support.nested import objects, texts

HAS_PROPERTY = "property"  # in the edge index, with `key=value` as the target
_LONGEST_PROPERTY = 512


class _Field(msgspec.Struct):
    path: str = msgspec.field(name="fieldPath")


class _Schema(msgspec.Struct):
    fields: list[_Field]


def edges_of(urn: str, aspect: str, value: Json) -> set[tuple[str, str]]:
    """The (target, relationship) pairs to index. Refuses a reference that is no URN, as a server does."""
    if aspect == "datasetProperties":
        pairs = (f"{key}={item}" for found in objects(value, "customProperties") for key, item in found.items())
        return {(pair, HAS_PROPERTY) for pair in pairs if len(pair) <= _LONGEST_PROPERTY}

    edges, column_edges = set(), set()
    for relationship, target in references(aspect, value):
        if not isinstance(target, str) or not urns.is_urn(target):
            raise WriteRefusedError(
                f"{aspect}.{relationship.path} of {urn} holds {str(target)[:80]!r}, which is not a URN.",
                "Correct that record.",
            )
        if relationship.name and (field := urns.field_of(target)):
            column_edges.add((target, relationship.name, field.parent))
        elif relationship.name:
            edges.add((target, relationship.name))
    # Nearly all column edges repeat a table edge, and would make the index twenty times its size.
    return edges | {(target, name) for target, name, parent in column_edges if (parent, name) not in edges}


def has_any_column(names: Collection[str]) -> Callable[[bytes], bool]:
    """A test of an encoded schema, for a scan."""
    wanted, decode = {name.lower() for name in names}, msgspec.json.Decoder(_Schema).decode

    def test(encoded: bytes) -> bool:
        try:
            return any(urns.simple_path(field.path).lower() in wanted for field in decode(encoded).fields)
        except msgspec.ValidationError:
            return True  # an odd schema is for the caller to judge

    return test


def tail_of(name: str) -> str:
    return name.rpartition(".")[2].lower()


def twins_of(urn: str, upstream_lineage: Json) -> list[str]:
    """The upstreams that are this very table: a dbt node for a warehouse table, or the reverse.

    The server pairs them on lineage alone and is sometimes wrong, so here the names must agree too.
    """
    is_dbt, name = urns.platform_of(urn) == "dbt", urns.name_of(urn)
    return [
        upstream
        for upstream in texts(upstream_lineage, "upstreams.dataset")
        if (urns.platform_of(upstream) == "dbt") != is_dbt and _same_table(name, urns.name_of(upstream))
    ]


def _same_table(one: str, other: str) -> bool:
    # Database, schema and table, from the end: either side may have a platform instance in front.
    pairs = zip(one.lower().split(".")[::-1][:3], other.lower().split(".")[::-1], strict=False)
    return all(a == b for a, b in pairs)
