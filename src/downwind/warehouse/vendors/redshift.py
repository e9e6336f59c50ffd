"""Redshift, through Amazon's driver, which also signs in by IAM."""

from typing import Any

from sqlglot import exp

from downwind.warehouse.address import Address
from downwind.warehouse.vendors.generic import Connect, DriverConnection

_NUMBERS = ("port", "timeout")


def connector(address: Address, seconds: int) -> Connect:
    import redshift_connector

    query = {name: _typed(name, str(value)) for name, value in address.url.query.items()}
    arguments = {**address.url.translate_connect_args(username="user"), **query, **address.arguments}
    role = arguments.pop("role", None)
    # libpq's weaker modes are not the driver's. dbt reads them like this too.
    if arguments.get("sslmode") == "disable":
        arguments |= {"ssl": False, "sslmode": None}
    elif arguments.get("sslmode") in ("allow", "prefer", "require"):
        arguments["sslmode"] = "verify-ca"

    def connect() -> DriverConnection:
        connection = redshift_connector.connect(**arguments)
        connection.autocommit = True  # or the driver would begin a transaction that may write
        if role:
            connection.cursor().execute(f"SET ROLE {exp.to_identifier(role, quoted=True).sql('redshift')}")
        return connection

    return connect


def _typed(name: str, value: str) -> Any:
    return int(value) if name in _NUMBERS else {"true": True, "false": False}.get(value.lower(), value)
