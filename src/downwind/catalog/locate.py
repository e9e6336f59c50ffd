"""Decides which catalog is meant, and opens it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from downwind.catalog.protocol import Catalog
from downwind.config import Config
from downwind.config.loading import nearest
from downwind.errors import CatalogError
from downwind.support.secrets import redact

DEFAULT_PATH = Path(".downwind", "catalog.db")

CatalogSource = Catalog | str | os.PathLike[str] | None


def find_catalog(source: CatalogSource, config: Config) -> CatalogSource:
    """The catalog that was asked for, else the configured one, else the nearest default file."""
    if source:
        return source
    if config.catalog:
        return config.catalog if "://" in config.catalog else config.folder / Path(config.catalog).expanduser()

    from downwind.catalog.datahub_settings import configured_url

    return configured_url() or nearest(DEFAULT_PATH, config.folder)


@contextmanager
def open_catalog(source: CatalogSource, config: Config, *, create: bool = False) -> Iterator[Catalog]:
    """A catalog that is already open is passed through, and stays open."""
    found = find_catalog(source, config) or config.folder / DEFAULT_PATH
    if isinstance(found, str | os.PathLike):
        with closing(_connect(os.fspath(found), create)) as catalog:
            yield catalog
    else:
        yield found


@contextmanager
def optional_catalog(source: CatalogSource, config: Config) -> Iterator[Catalog | None]:
    """None if none is asked for, configured or found."""
    found = find_catalog(source, config)
    with open_catalog(found, config) if found else nullcontext() as catalog:
        yield catalog


def _connect(location: str, create: bool) -> Catalog:
    if location.lower().startswith(("http://", "https://")):
        from downwind.catalog.datahub import connect

        return connect(location)
    if "://" in location:
        message = f"{redact(location)} is not a catalog."
        raise CatalogError(message, "Give the http(s) URL of a DataHub server, or the path of a file.")
    from downwind.catalog.embedded import EmbeddedCatalog

    return EmbeddedCatalog(Path(location), create=create)
