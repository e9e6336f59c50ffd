"""A link between two assets, and what the catalog says of the columns that cross it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from downwind.lineage.assets import Asset
from downwind.mlcode import Read
from downwind.support import urns
from downwind.support.nested import objects, text, texts

By = Literal["column", "rows", "build", "table", "direct"]

ANY_COLUMN = "*"  # the source of an entry of column lineage that names a whole table

# What connectors put where an expression could be.
_NO_EXPRESSION = frozenset({"NONE", "IDENTITY", "COPY", "TRANSFORM", "TRANSFORMED"})


class Flow(NamedTuple):
    """Where one column goes in the downstream asset: to a column of it, or with None, to all of it."""

    column: str | None
    by: By = "column"
    expression: str | None = None


Columns = Mapping[str, Sequence[Flow]]


@dataclass(frozen=True, eq=False)
class Link:
    """Data flows from `upstream` to `downstream`, through the jobs or runs in `via`.

    `columns` has the flows of each upstream column that is read, under `upstream.column(name)`. None means
    that only the tables are known to be linked. A link into a model has a `role`, if that is known. One that
    the catalog does not state has `evidence`, and unless it was declared, a `confidence` below 1.

    Code that reads all but some columns has ANY_COLUMN among `columns`, and those in `excluded`. It fails without a
    column in `required`, which gives the line that names it. `reads` are the places in code that it stands for. One
    that `is_mention` rests on nothing but the table's name somewhere in a job, and one that `is_traced` has all its
    flows from SQL that downwind read.
    """

    upstream: Asset
    downstream: Asset
    via: tuple[Asset, ...] = ()
    columns: Columns | None = None
    role: Literal["training", "serving"] | None = None
    evidence: str | None = None
    confidence: float | None = None
    excluded: frozenset[str] = frozenset()
    required: Mapping[str, str] = field(default_factory=dict)
    reads: tuple[Read, ...] = ()
    is_mention: bool = False
    is_traced: bool = False


class ColumnEdge(NamedTuple):
    source: urns.Field
    target: urns.Field | None
    expression: str | None = None


def stated_columns(upstream: Asset, downstream: Asset, via: Sequence[Asset] = ()) -> Columns | None:
    """The column lineage between two assets, from the downstream one and from the jobs between them."""
    columns: dict[str, list[Flow]] = {}
    for owner in (downstream, *via):
        by_parent = column_edges(owner)
        for source, target, expression in (edge for urn in upstream.urns for edge in by_parent.get(urn, ())):
            if target and target.parent in downstream.aspects:
                flow = Flow(
                    downstream.column(target.column), "table" if source.column == ANY_COLUMN else "column", expression
                )
            elif owner is downstream and source.column != ANY_COLUMN:
                flow = Flow(None, "rows" if downstream.type == "dataset" else "column", expression)
            else:
                continue
            columns.setdefault(upstream.column(source.column), []).append(flow)
    return columns or None


def own_derivations(asset: Asset) -> list[Link]:
    """Columns that are computed from others of the same table, as BI tools' calculated fields are."""
    copies = stated_columns(asset, asset) or {}
    derived = {name: [f for f in flows if f.column not in (None, name)] for name, flows in copies.items()}
    return [Link(asset, asset, columns=derived)] if any(derived.values()) else []


def overlap(one: str, other: str) -> bool:
    """A struct and a field inside it differ together."""
    return one == other or one.startswith(f"{other}.") or other.startswith(f"{one}.")


def source_columns(feature: Asset) -> list[str]:
    """The columns that a feature is made from. DataHub has no field for them, so teams use a custom property."""
    named = (v for k, v in feature.custom_properties.items() if k.lower().endswith(("source_column", "source_columns")))
    return [name for value in named for part in value.split(",") if (name := part.strip(" []'\""))]


_decoded: WeakKeyDictionary[Asset, dict[str, list[ColumnEdge]]] = WeakKeyDictionary()


def column_edges(owner: Asset) -> dict[str, list[ColumnEdge]]:
    """The column edges that this asset's aspects hold, by the URN of the upstream column's parent."""
    if owner not in _decoded:
        _decoded[owner] = {}
        for edge in _decode(owner):
            _decoded[owner].setdefault(edge.source.parent, []).append(edge)
    return _decoded[owner]


def _decode(owner: Asset) -> Iterator[ColumnEdge]:
    for value in (*owner.values("upstreamLineage"), *owner.values("dataJobInputOutput")):
        for entry in objects(value, "fineGrainedLineages"):
            operation = text(entry, "transformOperation") or "NONE"
            expression = None if operation.upper() in _NO_EXPRESSION else operation.removeprefix("SQL: ")
            targets: Sequence[urns.Field | None] = _fields(texts(entry, "downstreams"))
            for source in (urns.field_of(urn) or urns.Field(urn, ANY_COLUMN) for urn in texts(entry, "upstreams")):
                yield from (ColumnEdge(source, target, expression) for target in targets or [None])
    read = owner.texts("inputFields", "fields.schemaFieldUrn") + owner.texts("dataJobInputOutput", "inputDatasetFields")
    yield from (ColumnEdge(source, None) for source in _fields(read))
    if owner.type in ("mlFeature", "mlPrimaryKey"):
        for table in owner.neighbours("upstream"):
            yield from (ColumnEdge(urns.Field(table, name), None) for name in source_columns(owner))


def _fields(references: list[str]) -> list[urns.Field]:
    return list(filter(None, map(urns.field_of, references)))
