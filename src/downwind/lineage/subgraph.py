"""The part of a catalog around some assets: all that a check on them would read."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, cast

from downwind.catalog import Aspect, Catalog
from downwind.catalog.relationships import RELATIONSHIPS
from downwind.config import Config
from downwind.errors import InputError
from downwind.lineage.assets import Asset
from downwind.lineage.graph import Graph
from downwind.lineage.links import Link
from downwind.lineage.names import ambiguous
from downwind.support.graphs import closure
from downwind.support.progress import progress
from downwind.support.urns import field_of, field_urn, type_of

_INTO_TERMS = sorted({r.name for r in RELATIONSHIPS if r.name and "glossary" in f"{r.aspect}.{r.path}"})


def subgraph(catalog: Catalog, names: Collection[str], config: Config) -> set[str]:
    """The URNs of what feeds the named assets, of all that any of those feeds, and of what explains the links.

    A glossary term stands for the assets that carry it.
    """
    recorder = _Recorder(catalog)
    graph = Graph(cast(Catalog, recorder), config)

    def downstream(level: list[Asset]) -> Iterable[Asset]:
        links = graph.downstream(level)
        readers = graph.column_readers({asset: asset.columns for asset in level}, links)
        return (end for link in (*_all(links), *_all(readers)) for end in (link.downstream, *link.via))

    with progress("Following lineage"):
        named = {_asset_named(name, graph) for name in names}
        starts = [*named, *graph.assets.live(_carriers(recorder, [asset.urn for asset in named]))]
        feeding = closure(starts, lambda level: (link.upstream for link in _all(graph.upstream(level))))
        part = closure(feeding, downstream)
        graph.upstream(part)  # a table's SQL is read beside all of its inputs
    # A column can be an entity of its own, with terms.
    return recorder.urns | {field_urn(urn, column) for asset in part for urn in asset.urns for column in asset.columns}


class _Recorder:
    """A catalog that notes which entities are read. Linking a model can draw on ones that no lineage leads to."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.urns: set[str] = set()

    def read(self, urns: Collection[str], aspects: Collection[str] | None = None) -> dict[str, dict[str, Aspect]]:
        self.urns.update(urns)
        return self.catalog.read(urns, aspects)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.catalog, name)


def _asset_named(name: str, graph: Graph) -> Asset:
    match graph.names.tables([name])[name]:
        case [asset]:
            return asset
        case [] if graph.assets.catalog and graph.assets.catalog.read([name]):
            return graph.assets[name]  # of a type that has no lineage
        case []:
            raise graph.names.unknown(name)
        case candidates:
            gap = ambiguous(name, candidates)
            raise InputError(f"{name}: {gap.reason}", gap.hint)


def _carriers(recorder: _Recorder, urns: list[str]) -> set[str]:
    """The assets that carry these terms, or terms that build on them."""

    def naming(level: list[str]) -> Iterable[str]:
        terms = [urn for urn in level if type_of(urn) == "glossaryTerm"]
        return (edge.source for edge in recorder.catalog.incoming(terms, _INTO_TERMS).edges)

    found = closure(urns, naming)
    recorder.urns.update(found)
    return {field.parent if (field := field_of(urn)) else urn for urn in found if type_of(urn) != "glossaryTerm"}


def _all(links: Mapping[Asset, list[Link]]) -> list[Link]:
    return [link for some in links.values() for link in some]
