"""Where a database is, and what its driver is told besides."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from downwind.errors import WarehouseError
from downwind.support.secrets import remember

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
_QUERY_VALUE = re.compile(r"[?&][^=&]+=[^&]*")
_SECRET_NAME = re.compile(r"(?:token|secret|pass(?:word|wd|phrase)?|pwd|key|key_id|base64|credential)$", re.IGNORECASE)
_REDSHIFT_HOST = re.compile(r"\.redshift(?:-serverless)?\.amazonaws\.com", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """`arguments` go to the driver, and win over the URL. Relative paths start from `folder`."""

    url: URL = field(repr=False)
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)
    folder: Path = Path()

    def __post_init__(self) -> None:
        remember(self.url.password)
        _remember_secrets(self.url.query)
        _remember_secrets(self.arguments)

    def path(self, written: str) -> Path:
        return self.folder / Path(written).expanduser()

    @property
    def file(self) -> Path:
        """The file of a SQLite or DuckDB database."""
        return self.path((self.url.database or "").removeprefix("file:"))


def read_url(written: str, key: str) -> URL:
    """Put the environment's values for each `${NAME}`. The errors never quote the URL, which may hold a password."""

    def escaped(keeping: str) -> Callable[[re.Match[str]], str]:
        return lambda part: _VARIABLE.sub(lambda variable: quote(_value(variable, key), safe=keeping), part[0])

    text = _CREDENTIALS.sub(escaped(""), written.strip(), count=1)
    text = _QUERY_VALUE.sub(escaped("%"), text)  # a value that was escaped by hand stays as it is
    try:
        url = make_url(expanded(text, key))
    except (ArgumentError, ValueError):
        raise WarehouseError(
            f"The URL of warehouse {key} cannot be read.",
            "Write a SQLAlchemy URL, such as postgresql://user:${PASSWORD}@host/database or, for a file, "
            "sqlite:///file.db or duckdb:///file.duckdb. Or name a target of profiles.yml, as in dbt:prod.",
        ) from None
    remember(url.password)
    if url.password is not None and any("@" in (part or "") for part in (url.host, url.database)):
        # The rest of the password was taken for the host, and a driver's error would show it.
        raise WarehouseError(f"The password of warehouse {key} has an @.", "Write it as %40, or as ${PASSWORD}.")
    scheme = url.drivername.lower()
    # Redshift lacks settings that PostgreSQL's drivers ask for.
    is_redshift = scheme in ("postgres", "postgresql") and _REDSHIFT_HOST.search(url.host or "")
    return url.set(drivername="redshift" if is_redshift else scheme)


def expanded(value: Any, key: str) -> Any:
    """With the environment's values for each `${NAME}`, at any depth."""
    match value:
        case str():
            return _VARIABLE.sub(lambda variable: _value(variable, key), value)
        case Mapping():
            return {name: expanded(item, key) for name, item in value.items()}
        case list():
            return [expanded(item, key) for item in value]
    return value


def _value(variable: re.Match[str], key: str) -> str:
    if not os.environ.get(variable[1]):
        raise WarehouseError(f"Warehouse {key} needs ${variable[1]}, which is not set.", "Export it.")
    return os.environ[variable[1]]


def _remember_secrets(values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, Mapping):
            _remember_secrets(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            remember(value)
