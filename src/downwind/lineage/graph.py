"""The links around any set of assets, from every source, a whole level in one batch."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from downwind.catalog import Catalog
from downwind.config import Config
from downwind.importers.code import stored_code
from downwind.lineage.assets import Asset, Assets
from downwind.lineage.catalog import CatalogLinks
from downwind.lineage.links import Link
from downwind.lineage.ml import Models
from downwind.lineage.ml.code import CodeLinks
from downwind.lineage.names import Names
from downwind.lineage.sources import Direction, LinkSource, Note
from downwind.mlcode import Code
from downwind.mlcode.configured import together
from downwind.project.nodes import Project
from downwind.report import Gap

if TYPE_CHECKING:
    from downwind.lineage.project import ProjectLinks

Links = dict[Asset, list[Link]]


class Graph:
    """Read lazily and remembered. `head` is the project as a pull request leaves it."""

    def __init__(
        self,
        catalog: Catalog | None,
        config: Config,
        code: Code | None = None,
        project: Project | None = None,
        head: Project | None = None,
    ) -> None:
        self.config = config
        self.assets = Assets(catalog)
        self.names = Names(self.assets, config.lineage)
        self.project: ProjectLinks | None = None
        if project:
            self.project = self.names.project = _project_links(project, head, self.assets, self.names)
        self._stated = CatalogLinks(self.assets)
        self._own_code = code or Code()
        self._known: dict[tuple[LinkSource, Direction], Links] = {}

    @cached_property
    def sources(self) -> list[LinkSource]:
        return [self._stated, *filter(None, [self.project]), self.models, self._code]

    @cached_property
    def models(self) -> Models:
        if self.project:
            self.project.add_ml_exposures()
        return Models(self.assets, self.names, self.config, self._code)

    @cached_property
    def _code(self) -> CodeLinks:
        stored = stored_code(self.assets.catalog) if self.assets.catalog else {}
        return CodeLinks(together(self._own_code, *stored.values()), self.assets, self.names)

    def downstream(self, assets: Collection[Asset], without: LinkSource | None = None) -> Links:
        return self._links(assets, "downstream", without)

    def upstream(self, assets: Collection[Asset]) -> Links:
        return self._links(assets, "upstream", None)

    def column_readers(self, columns: Mapping[Asset, Collection[str]], known: Links) -> Links:
        """Links to those that name a column, and that the `known` links out of its table do not lead to."""
        found = self._stated.column_readers(columns)
        linked = {a: {a, *(other for link in known[a] for other in (link.downstream, *link.via))} for a in found}
        return {asset: [link for link in found[asset] if link.downstream not in linked[asset]] for asset in found}

    def doubts(self, causes: Collection[Asset], reached: Collection[Asset]) -> Iterator[Gap | Note]:
        for source in self.sources:
            yield from source.doubts(causes, reached)

    def _links(self, assets: Collection[Asset], direction: Direction, without: LinkSource | None) -> Links:
        found: Links = {asset: [] for asset in assets}
        for source in (source for source in self.sources if source is not without):
            others = [other for other in self.sources if other is not source]
            known = self._known.setdefault((source, direction), {})
            if pending := [asset for asset in found if asset not in known]:
                known |= {asset: [] for asset in pending}
                for link in source.links(pending, direction):
                    if not any(other.replaces(link.downstream) for other in others):
                        known[link.upstream if direction == "downstream" else link.downstream].append(link)
            for asset, links in found.items():
                links += known[asset]
        return found


def _project_links(project: Project, head: Project | None, assets: Assets, names: Names) -> "ProjectLinks":
    from downwind.lineage.project import ProjectLinks  # which loads the SQL reader

    return ProjectLinks(project, head, assets, names)
