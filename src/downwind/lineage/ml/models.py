"""Every model in the catalog, with its links. The graph takes all links into models from here."""

from collections.abc import Iterator
from dataclasses import dataclass

from downwind.config import Config
from downwind.lineage.asset import RUN, Asset
from downwind.lineage.assets import Assets
from downwind.lineage.links import Columns, Flow, Link, source_columns
from downwind.lineage.names import Names
from downwind.support import urns

_SERVING = frozenset({"IN_SERVICE", "UPDATING", "ROLLING_BACK"})


@dataclass(frozen=True)
class Model:
    """`training_known` is true when every training input is known, so that not reaching one means something."""

    asset: Asset
    links: list[Link]
    training_known: bool
    deployed: bool | None
    deployments: list[str]


class Models:
    def __init__(self, assets: Assets, names: Names, config: Config) -> None:
        self._assets = assets
        listed = assets.live(assets.catalog.search("mlModel")) if assets.catalog else []
        self._prefetch(listed)
        self._models = {asset: self._describe(asset) for asset in listed}
        self._links_from: dict[Asset, list[Link]] = {}
        for model in self._models.values():
            for link in model.links:
                self._links_from.setdefault(link.upstream, []).append(link)

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def __getitem__(self, asset: Asset) -> Model:
        """Also for a model that the catalog does not list, about which nothing is known."""
        return self._models.get(asset) or Model(asset, [], False, None, [])

    def links_from(self, asset: Asset) -> list[Link]:
        return self._links_from.get(asset, [])

    def links_into(self, asset: Asset) -> list[Link]:
        return self[asset].links

    def _prefetch(self, models: list[Asset]) -> None:
        self._assets.edges_into([model.urn for model in models])
        around = self._assets.live(urn for model in models for urn in self._around(model))
        self._assets.get(urn for asset in around for urn in asset.neighbours("upstream"))

    def _around(self, model: Asset) -> list[str]:
        naming = [edge.source for edge in self._assets.edges_into(model.urns)]
        return [*naming, *model.neighbours("upstream"), *model.texts("mlModelProperties", "deployments")]

    def _describe(self, model: Asset) -> Model:
        around = self._assets.live(self._around(model))
        stated = model.neighbours("upstream")
        features = [asset for asset in around if asset.type == "mlFeature" and asset.urn in stated]
        runs = [
            asset
            for asset in around
            if asset.type in (RUN, "dataJob") and (asset.urn in stated or model.urn in asset.neighbours("downstream"))
        ]
        inputs: list[tuple[Asset, tuple[Asset, ...]]] = [
            (source, (run,)) for run in runs for source in self._assets.live(run.neighbours("upstream"))
        ]
        inputs += [(t, ()) for t in self._assets.live(model.texts("mlModelTrainingData", "trainingData.dataset"))]
        links = [Link(s, model, via, self._columns_read(s, features), "training") for s, via in inputs]
        links += [Link(feature, model, role="serving") for feature in features]

        deployments = [asset for asset in around if asset.type == "mlModelDeployment"]
        live = [d for d in deployments if set(d.texts("mlModelDeploymentProperties", "status")) <= _SERVING]
        deployed = bool(live) if model.pluck("mlModelProperties", "deployments") else None
        return Model(model, links, bool(inputs), deployed, [urns.name_of(d.urn) for d in live])

    def _columns_read(self, table: Asset, features: list[Asset]) -> Columns | None:
        named = [source_columns(f) for f in features if table in self._assets.live(f.neighbours("upstream"))]
        if not named or not all(named):
            return None
        return {table.column(name): [Flow(None)] for names in named for name in names}
