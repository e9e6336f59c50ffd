"""The catalog as a source of links: those that its aspects state."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from downwind.catalog.relationships import RELATIONSHIPS
from downwind.lineage.assets import PROPERTY_ASPECTS, RUN, SIBLING, Asset, Assets
from downwind.lineage.links import Link, stated_columns
from downwind.lineage.siblings import stated_siblings
from downwind.lineage.sources import Direction, LinkSource
from downwind.report import Gap
from downwind.support import urns

_OPPOSITE = {"upstream": "downstream", "downstream": "upstream"}
_CARRIERS = ("dataJob", RUN)


class CatalogLinks(LinkSource):
    """A job or run that leads somewhere is in a link's `via`, so that columns can cross it."""

    def __init__(self, assets: Assets) -> None:
        self.assets = assets
        self._deleted_readers: dict[Asset, list[Asset]] = {}

    def links(self, assets: Collection[Asset], direction: Direction) -> Iterator[Link]:
        if direction == "upstream":
            assets = [asset for asset in assets if asset.type != "mlModel"]
        near = self._adjacent(assets, direction)
        far = self._adjacent(_carriers(near.values()), direction)
        for asset in assets:
            yield from (_links_out_of if direction == "downstream" else _links_into)(asset, near[asset], far)

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterator[Gap]:
        hint = (
            "In a pulled copy, pull around this asset too. "
            "On a server, let the token view every entity, or remove old runs that name it."
        )
        for asset in filter(self.assets.is_truncated, reached):
            yield Gap(asset.name, "The catalog does not list all of its consumers.", hint)
        for table in self._outliving(reached):
            yield Gap(
                table.name,
                "Its dbt model is marked as deleted, so lineage ends there, but the table is still read.",
                "If it is still built, ingest its lineage again. If it is not, mark the table as deleted too.",
            )

    def column_readers(self, columns: Mapping[Asset, Collection[str]]) -> dict[Asset, list[Link]]:
        """Links to charts and others that name a column. `links` cannot see those that do not name its table too."""
        fields = {a: [urns.field_urn(urn, name) for urn in a.urns for name in columns[a]] for a in columns}
        self.assets.get(edge.source for edge in self.assets.edges_into([f for own in fields.values() for f in own]))
        links = {}
        for asset in columns:
            readers = self.assets.live(edge.source for edge in self.assets.edges_into(fields[asset]))
            confirmed = [reader for reader in readers if _confirms(reader, "upstream", asset)]
            links[asset] = [Link(asset, reader, (), stated_columns(asset, reader)) for reader in confirmed]
        return links

    def _outliving(self, reached: Collection[Asset]) -> list[Asset]:
        """The warehouse tables, still there and still read, of deleted dbt models that a walk stopped at."""
        deleted = {model for asset in reached for model in self._deleted_readers.get(asset, ())}
        stated = [urn for model in deleted for urn in stated_siblings(model.aspects[model.urn])]
        edges = self.assets.edges_into([model.urn for model in deleted])
        twins = self.assets.live([*stated, *(edge.source for edge in edges if edge.relationship == SIBLING)])
        tables = [table for table in twins if table.ingested and table not in reached and not table.has_upstream]
        return [table for table, readers in self._adjacent(tables, "downstream").items() if readers]

    def _adjacent(self, assets: Collection[Asset], side: str) -> dict[Asset, list[Asset]]:
        """The live assets directly on one side: those that each names, and those that name it from there."""
        names = {r.name for r in RELATIONSHIPS if r.target == _OPPOSITE[side]}
        self.assets.edges_into([urn for asset in assets for urn in asset.urns])
        naming = {a: [e.source for e in self.assets.edges_into(a.urns) if e.relationship in names] for a in assets}
        self.assets.get(urn for asset in assets for urn in (*naming[asset], *asset.neighbours(side)))
        adjacent = {}
        for asset in assets:
            confirmed = [urn for urn in naming[asset] if _confirms(self.assets[urn], _OPPOSITE[side], asset)]
            if side == "downstream":
                readers = self.assets.get(confirmed).values()
                self._deleted_readers[asset] = [each for each in readers if each.removed and each.platform == "dbt"]
            found = self.assets.live([*confirmed, *asset.neighbours(side)])
            adjacent[asset] = [other for other in found if other is not asset]
        return adjacent


def _confirms(source: Asset, side: str, target: Asset) -> bool:
    """The index can lag behind the aspects. For a type whose aspects we cannot read, it is all there is."""
    unreadable = source.type not in PROPERTY_ASPECTS and source.type != "schemaField"
    return unreadable or any(urn in target.aspects for urn in source.neighbours(side))


def _carriers(groups: Iterable[list[Asset]]) -> list[Asset]:
    return list(dict.fromkeys(asset for group in groups for asset in group if asset.type in _CARRIERS))


def _links_out_of(asset: Asset, consumers: list[Asset], onward: dict[Asset, list[Asset]]) -> list[Link]:
    """Links into models are left out: `Models` knows which columns a model reads, and what for."""
    ends = [
        (end, via)
        for consumer in consumers
        for end, via in _through(consumer, [other for other in onward.get(consumer, ()) if other.type != "mlModel"])
        if end.type != "mlModel" and end is not asset
    ]
    return [_link(asset, end, via) for end, via in _without_repeats(ends)]


def _links_into(asset: Asset, feeders: list[Asset], behind: dict[Asset, list[Asset]]) -> list[Link]:
    ends = [pair for feeder in feeders for pair in _through(feeder, behind.get(feeder, [])) if pair[0] is not asset]
    return [_link(end, asset, via) for end, via in _without_repeats(ends)]


def _through(neighbour: Asset, beyond: list[Asset]) -> list[tuple[Asset, tuple[Asset, ...]]]:
    return [(end, (neighbour,)) for end in beyond] or [(neighbour, ())]


def _without_repeats(ends: list[tuple[Asset, tuple[Asset, ...]]]) -> Iterator[tuple[Asset, tuple[Asset, ...]]]:
    """One flow is often stated by a job, by the table itself and by every past run. The first of those is kept."""
    by_job = {end for end, via in ends if via and via[0].type != RUN}
    covered = by_job | {end for end, via in ends if not via}
    for end, via in ends:
        if not via:
            if end not in by_job:
                yield end, via
        elif via[0].type != RUN or end not in covered:
            covered.add(end)
            yield end, via


def _link(upstream: Asset, downstream: Asset, via: tuple[Asset, ...]) -> Link:
    link = Link(upstream, downstream, via, stated_columns(upstream, downstream, via))
    reads_tables = any(urns.type_of(urn) == "dataset" for urn in downstream.neighbours("upstream"))
    if via and downstream.type in _CARRIERS and reads_tables and link.columns is None:
        # One job merely runs after the other. Which data it reads is stated by its own links.
        return replace(link, columns={}, evidence=f"it runs after {via[0].name}", confidence=0.5)
    return link
