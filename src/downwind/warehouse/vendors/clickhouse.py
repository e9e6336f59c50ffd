"""ClickHouse, through clickhouse-connect."""

from functools import partial

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import generic
from downwind.warehouse.vendors.generic import Connect, DriverConnection


def connector(address: Address, seconds: int) -> Connect:
    return generic.then(generic.connector(address.url, address.arguments), partial(_guard, seconds))


def _guard(seconds: int, connection: DriverConnection) -> None:
    """Settings go with each request, where a SET would be lost behind a load balancer. A reader may change none."""
    client = connection.client
    for name, value in (("max_execution_time", seconds), ("readonly", 1)):
        if not client.server_settings[name].readonly:
            client.set_client_setting(name, value)
