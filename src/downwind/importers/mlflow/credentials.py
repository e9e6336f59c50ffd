"""The credentials and TLS settings that MLflow's own client would use."""

import base64
import configparser
import os
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from downwind.errors import ConfigError
from downwind.support.files import read_text
from downwind.support.secrets import remember

_USER, _PASSWORD = "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"
HINT = f"Set MLFLOW_TRACKING_TOKEN, or {_USER} and {_PASSWORD}."


def headers(url: str) -> dict[str, str]:
    sent = {"X-MLFLOW-WORKSPACE": workspace} if (workspace := os.environ.get("MLFLOW_WORKSPACE")) else {}
    address, saved = urlsplit(url), _saved()
    user = unquote(address.username or "") or os.environ.get(_USER) or saved.get(_USER.lower())
    password = unquote(address.password or "") or os.environ.get(_PASSWORD) or saved.get(_PASSWORD.lower())
    if user and password:
        pair = base64.b64encode(f"{user}:{password}".encode()).decode()
        remember(password)
        remember(pair)
        sent["Authorization"] = f"Basic {pair}"
    elif token := os.environ.get("MLFLOW_TRACKING_TOKEN", "").strip():
        sent["Authorization"] = f"Bearer {token}"
    return sent


def tls() -> ssl.SSLContext | bool:
    insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    authority = os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH")
    identity = os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH")
    if not (authority or identity):
        return not insecure
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if identity:
            context.load_cert_chain(identity)
    except OSError as error:
        hint = "Check MLFLOW_TRACKING_SERVER_CERT_PATH and MLFLOW_TRACKING_CLIENT_CERT_PATH."
        raise ConfigError(f"Cannot use the certificate for MLflow: {error.strerror}.", hint) from error
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _saved() -> dict[str, str]:
    path = Path.home() / ".mlflow" / "credentials"
    if not path.is_file():
        return {}
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path))
    except configparser.Error:  # its message quotes the line, which may be the password
        raise ConfigError(f"{path} is not an INI file.", "Correct it, or delete it.") from None
    return dict(parser["mlflow"]) if "mlflow" in parser else {}
