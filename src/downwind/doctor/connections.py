"""Tries each thing that downwind reads from."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from msgspec import Struct

from downwind.catalog import Catalog
from downwind.config import Config
from downwind.errors import CatalogError, DownwindError
from downwind.project.metrics import is_semantic_name
from downwind.project.nodes import Project
from downwind.support.secrets import redact
from downwind.support.words import count, listing


class ConnectionCheck(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    hint: str = ""


def attempt(name: str, describe: Callable[[], str]) -> ConnectionCheck:
    try:
        return ConnectionCheck(name, True, redact(describe()))
    except DownwindError as error:
        return failed(name, error)


def failed(name: str, error: DownwindError) -> ConnectionCheck:
    return ConnectionCheck(name, False, redact(error.message), redact(error.hint))


def describe_catalog(catalog: Catalog) -> str:
    return f"{catalog.location}, with {count(len(catalog.search('mlModel')), 'ML model')}"


def describe_project(project: Project, catalog: Catalog | None) -> str:
    """A review starts from the project's tables, so a catalog that has none of them adds nothing to it."""
    nodes = [node for name in project.names() if (node := project.node(name)) and not is_semantic_name(name)]
    said = f"{project.name}, with {count(len(nodes), 'table')}"
    if project.platform:
        said += f" in the {project.dialect or 'generic'} dialect"
    elif any(node.path.lower().endswith(".sql") for node in nodes):
        said += f", read as {project.dialect} since nothing names the dialect"
    identifiers = sorted({node.relation.identifier for node in nodes})
    if catalog and nodes and not catalog.search("dataset", "name", identifiers):
        message = f"{said}. The catalog has none of them, such as {listing(identifiers[:3], conjunction='or')}."
        raise CatalogError(message, "Load the project with `downwind catalog load --dbt`.")
    return said


def services(config: Config) -> Iterator[ConnectionCheck]:
    """The configured warehouses, and the MLflow server that the environment names."""
    for key in sorted(config.warehouses):
        yield attempt(f"warehouse {key}", partial(_ping, key, config))
    if (uri := os.environ.get("MLFLOW_TRACKING_URI", "")).lower().startswith(("http://", "https://")):
        yield attempt("MLflow", partial(_registry, uri))


def _ping(key: str, config: Config) -> str:
    from downwind.project.warehouses import open_warehouses

    with open_warehouses(config) as warehouses:
        warehouses.get(key).ping()
    return "answers"


def _registry(uri: str) -> str:
    from downwind.importers.mlflow.client import Client

    with closing(Client(uri)) as client:
        return f"{client.url}, with {count(len(client.registered_models()), 'registered model')}"
