"""Which columns of which table an ML model takes, and how it can be asked for predictions."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import asdict, replace

from downwind.config import Config
from downwind.config.settings import ModelSettings
from downwind.lineage import Asset, Graph
from downwind.lineage.links import ANY_COLUMN, Link
from downwind.lineage.ml import Model


class TableInput(NamedTuple):
    """One table that a model reads, directly or through features. `renamed` gives the column behind each feature."""

    table: Asset
    links: list[Link]
    renamed: dict[str, str]

    @property
    def is_training(self) -> bool:
        return any(link.role == "training" for link in self.links)


def declared(graph: Graph, config: Config, model: Model) -> ModelSettings:
    """All that `[models]` says of it, the more exact name having the last word."""
    found = ModelSettings()
    fitting = {name: fit for name in sorted(config.models) if (fit := graph.models.fit(model.asset, name))}
    for name in sorted(fitting, key=fitting.__getitem__):
        found = replace(found, **{key: value for key, value in asdict(config.models[name]).items() if value})
    return found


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
    """For each name that the model takes, the column, in lower case like `columns`. The table may lack it."""
    label = label_of(model)
    if stated := settings.columns or model.signature:
        named = {name: name.lower() for name in stated if name.lower() != label}
        return {name: own if own in columns else read.renamed.get(own, own) for name, own in named.items()}
    known = [link for link in read.links if link.columns is not None]
    listed = {name.lower() for link in known for name in link.columns or ()}
    if not known or ANY_COLUMN in listed:
        excluded = {name.lower() for link in known for name in link.excluded}
        listed = listed - {ANY_COLUMN} | set(columns).difference(excluded, key)
    return {name: name for name in (*columns, *sorted(listed)) if name in listed and name != label}


def label_of(model: Model) -> str | None:
    return model.label[0].lower() if len(model.label) == 1 else None
