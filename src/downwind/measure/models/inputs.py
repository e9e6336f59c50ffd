"""Which columns of which table an ML model takes, and how it can be asked for predictions."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from downwind.config.settings import ModelSettings
from downwind.lineage import Asset, Graph
from downwind.lineage.links import ANY_COLUMN, Link
from downwind.lineage.ml import Model
from downwind.measure.models.predictors import Predictor


class TableInput(NamedTuple):
    """One table that a model reads, directly or through features. `renamed` gives the column behind each feature."""

    table: Asset
    links: list[Link]
    renamed: dict[str, str]

    @property
    def is_training(self) -> bool:
        return any(link.role == "training" for link in self.links)


def as_stated(settings: ModelSettings, predictor: Predictor) -> ModelSettings:
    """A model that knows its features gets exactly those."""
    return replace(settings, columns=tuple(predictor.features)) if predictor.features else settings


def stated_features(model: Model, settings: ModelSettings) -> list[str]:
    """In order, and spelled as the settings, its signature or its code has them. Empty if none lists them."""
    listed = settings.columns or model.signature
    return [name for name in listed if name.lower() != label_of(model)]


def tables_read(graph: Graph, model: Model) -> list[TableInput]:
    found: dict[Asset, TableInput] = {}
    features = [link.upstream for link in model.links if link.upstream.type == "mlFeature"]
    for link in (*model.links, *(link for links in graph.upstream(features).values() for link in links)):
        if link.upstream.type == "dataset":
            own = found.setdefault(link.upstream, TableInput(link.upstream, [], {}))
            own.links.append(link)
            if link.downstream is not model.asset and link.columns and len(link.columns) == 1:
                own.renamed[link.downstream.name.lower()] = next(iter(link.columns)).lower()
    return list(found.values())


def features_of(
    model: Model, settings: ModelSettings, read: TableInput, columns: Collection[str], key: Collection[str] = ()
) -> dict[str, str]:
    """For each name that the model takes, the column, in lower case. The table, which has `columns`, may lack it."""
    label, spelled = label_of(model), {name.lower(): name for name in columns}
    if stated := stated_features(model, settings):
        named = {name: name.lower() for name in stated}
        if not settings.columns:  # only those keep their letter case, and all capitals are a warehouse's doing
            named = {own if spelled.get(own, own).isupper() else spelled.get(own, own): own for own in named.values()}
        return {name: own if own in spelled else read.renamed.get(own, own) for name, own in named.items()}
    known = [link for link in read.links if link.columns is not None]
    listed = {name.lower() for link in known for name in link.columns or ()}
    if not known or ANY_COLUMN in listed:
        excluded = {name.lower() for link in known for name in link.excluded}
        listed = listed - {ANY_COLUMN} | set(spelled).difference(excluded, key)
    listed = listed & _fitted_on(model) or listed
    return {spelled.get(name, name): name for name in (*spelled, *sorted(listed)) if name in listed and name != label}


def _fitted_on(model: Model) -> set[str]:
    """Without the columns that only filter, split or sort the rows. The saved model is the one that the base fitted."""
    reads = [read for code in model.code for read in code.reads if read.role == "training"]
    roles = [read.roles for read in reads if not read.is_current] or [read.roles for read in reads]
    known = [each for each in roles if each and each.features and each.all_but is None]
    return {name for each in known for name in each.features} if len(known) == len(roles) else set()


def label_of(model: Model) -> str | None:
    return model.label[0].lower() if len(model.label) == 1 else None
