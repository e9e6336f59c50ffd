"""Snowflake, with key pairs in the forms that dbt takes."""

import base64
from typing import Any

from downwind.errors import WarehouseError
from downwind.warehouse.address import Address
from downwind.warehouse.vendors import generic
from downwind.warehouse.vendors.generic import Connect

_FILES = ("private_key_file", "token_file_path")
# snowflake-sqlalchemy refuses or misreads these in a URL, since it cannot know who wrote it.
_NOT_FOR_URLS = (*_FILES, "private_key", "private_key_file_pwd")


def connector(address: Address, seconds: int) -> Connect:
    moved = {name: value for name, value in address.url.query.items() if name in _NOT_FOR_URLS}
    arguments: dict[str, Any] = {"platform_detection_timeout_seconds": 0.0, **moved, **address.arguments}
    arguments["session_parameters"] = {"CLIENT_TELEMETRY_ENABLED": False, **arguments.get("session_parameters", {})}
    arguments |= {name: str(address.path(arguments[name])) for name in _FILES if name in arguments}
    if "private_key" in arguments:
        arguments["private_key"] = _unlocked(arguments["private_key"], arguments.pop("private_key_file_pwd", None))
    return generic.connector(address.url.difference_update_query(moved), arguments)


def _unlocked(text: str, passphrase: str | None) -> bytes:
    """From PEM, or from DER in base64, to the plain DER that every version of the connector takes."""
    from cryptography.hazmat.primitives import serialization

    password = passphrase.encode() if passphrase else None
    try:
        if "-----BEGIN" in text:
            key = serialization.load_pem_private_key(text.replace("\\n", "\n").encode(), password)
        else:
            key = serialization.load_der_private_key(base64.b64decode(text), password)
    except (TypeError, ValueError):
        raise WarehouseError(
            "The private key for Snowflake cannot be read.",
            "Give it as PEM, or as DER in base64, with a passphrase only if it is encrypted.",
        ) from None
    plain = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return bytes(key.private_bytes(*plain))
