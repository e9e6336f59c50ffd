"""Databricks, with a token or as a service principal."""

from functools import partial
from typing import Any

from sqlglot import exp

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import generic
from downwind.warehouse.vendors.generic import Connect


def connector(address: Address, seconds: int) -> Connect:
    arguments: dict[str, Any] = {"enable_telemetry": False, **address.arguments}
    if "client_id" in arguments and "client_secret" in arguments:
        from databricks.sdk.core import Config, oauth_service_principal

        principal = {name: arguments.pop(name) for name in ("client_id", "client_secret")}
        config = partial(Config, host=f"https://{address.url.host}", auth_type="oauth-m2m", **principal)
        arguments["credentials_provider"] = lambda: oauth_service_principal(config())
    elif "azure_client_secret" in arguments:
        arguments.setdefault("auth_type", "azure-sp-m2m")
    return generic.connector(address.url, arguments)


def time_type(node: exp.Expr) -> exp.Expr:
    """sqlglot writes TIME as TIMESTAMP, since Spark once had no such type."""
    if isinstance(node, exp.DataType) and node.is_type("time"):
        return exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=node.sql())
    return node
