"""Where glossary terms sit: on an asset, or on a column in any of the four ways that DataHub has."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from downwind.lineage.assets import Asset, Assets
from downwind.support import urns
from downwind.support.nested import objects, text, texts

_COLUMN_LISTS = {
    "schemaMetadata": "fields",
    "editableSchemaMetadata": "editableSchemaFieldInfo",
    "inputFields": "fields.schemaField",
}


class Placement(NamedTuple):
    term: str
    urn: str
    column: str | None


def placements(assets: Assets, holders: Iterable[str]) -> Iterator[Placement]:
    """Every term in these entities' own aspects. A holder may be a column's URN."""
    for urn, asset in assets.get(holders).items():
        values = {} if asset.removed else {name: aspect.value for name, aspect in asset.aspects[urn].items()}
        parent, own_column = urns.field_of(urn) or (urn, None)
        yield from (Placement(term, parent, own_column) for term in texts(values, "glossaryTerms.terms.urn"))
        for aspect, path in _COLUMN_LISTS.items():
            for column in objects(values, f"{aspect}.{path}"):
                for term in texts(column, "glossaryTerms.terms.urn"):
                    yield Placement(term, urn, urns.simple_path(text(column, "fieldPath") or "") or None)


def terms_on(assets: Assets, asset: Asset, columns: Collection[str]) -> list[tuple[str, str]]:
    """Each of these columns that carries a term, with the term's name."""
    wanted = {asset.column(column): column for column in columns}
    fields = [urns.field_urn(urn, column) for urn in asset.urns for column in wanted]
    placed = {
        (wanted[asset.column(column)], term)
        for term, _, column in placements(assets, [*asset.urns, *fields])
        if column and asset.column(column) in wanted
    }
    names = assets.labels({term for _, term in placed})
    return sorted((column, names.get(term) or urns.name_of(term)) for column, term in placed)
