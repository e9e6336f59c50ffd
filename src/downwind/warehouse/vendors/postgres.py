"""PostgreSQL, through psycopg."""

from typing import Any

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import generic
from downwind.warehouse.vendors.generic import Connect, DriverConnection


def connector(address: Address, seconds: int) -> Connect:
    return generic.then(generic.connector(address.url, address.arguments), _tolerate_infinity)


def _tolerate_infinity(connection: DriverConnection) -> None:
    """Have psycopg hand over as text the dates that Python cannot hold, where it would fail the whole query."""
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    kinds = [connection.adapters.types[name].oid for name in ("date", "timestamp", "timestamptz")]
    strict = {oid: connection.adapters.get_loader(oid, Format.TEXT) for oid in kinds}

    class Tolerant(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._load = strict[oid](oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    for oid in kinds:
        connection.adapters.register_loader(oid, Tolerant)
