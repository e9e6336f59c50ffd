"""Which server to use and how to sign in, from the variables and the file that DataHub's own tools read."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from downwind.catalog.protocol import Json
from downwind.errors import ConfigError
from downwind.support.environment import variable
from downwind.support.files import read_text
from downwind.support.secrets import redact, remember

_FILE = "~/.datahubenv"
_DEFAULT_PORTS = {"http": 80, "https": 443}


def configured_url() -> str | None:
    return _url_from_variables() or _saved_settings().get("server")


def client_settings(url: str | None) -> Json:
    """Settings for the client's `DatahubClientConfig`. A token that belongs to another server is left out."""
    url = url or configured_url()
    if not url:
        raise ConfigError("No DataHub server is configured.", "Give its URL, or set DATAHUB_GMS_URL.")
    origin, token = _origin(url), variable("DATAHUB_GMS_TOKEN")
    settings: Json = {}
    if named := _url_from_variables():
        token = token if _origin(named) == origin else None
    elif (saved := _saved_settings()) and _origin(saved["server"]) == origin:
        settings, token = saved, str(saved.get("token") or "").strip() or token
    remember(token)
    if token and not (token.isascii() and token.isprintable()):
        raise ConfigError("The DataHub token holds a character that no token has.", "Copy it again, on one line.")
    return settings | {"server": url.rstrip("/"), "token": token}


def _url_from_variables() -> str | None:
    url = variable("DATAHUB_GMS_URL")
    if not url and (host := variable("DATAHUB_GMS_HOST")):
        port, protocol = variable("DATAHUB_GMS_PORT"), variable("DATAHUB_GMS_PROTOCOL") or "http"
        url = f"{protocol}://{host}:{port}" if port else host
    if url:
        _origin(url)  # or the caller would take it for the path of a file
    return url


def _saved_settings() -> Json:
    path = Path(os.path.expanduser(_FILE))  # noqa: PTH111 - Path.expanduser raises for a user with no home
    if not path.is_file() or (variable("DATAHUB_SKIP_CONFIG") or "").lower() == "true":
        return {}

    import yaml

    try:
        saved = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError):
        saved = None  # the parser's message would quote the line, which may hold the token
    match saved:
        case {"gms": {"server": str(server)} as gms}:
            _origin(server)
            return dict(gms)
    raise ConfigError(f"{_FILE} is not YAML with a `gms.server`.", "Write it again with `datahub init`, or remove it.")


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in _DEFAULT_PORTS:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    raise ConfigError(f"{redact(url)} is not the URL of a DataHub server.", "Write it like http://localhost:8080.")
