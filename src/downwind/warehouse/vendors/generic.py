"""Any database that SQLAlchemy has a dialect for."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import NoSuchModuleError

DriverConnection = Any  # DB-API has no common type
Connect = Callable[[], DriverConnection]


def connector(url: URL, arguments: Mapping[str, Any]) -> Connect:
    return pool(url, connect_args=dict(arguments)).raw_connection


def pool(url: URL, **options: Any) -> Engine:
    try:
        url.get_dialect()
    except NoSuchModuleError as error:
        raise ModuleNotFoundError(url.drivername) from error
    except ImportError:
        raise
    except Exception as error:  # as when a dialect was written for another version of SQLAlchemy
        raise ImportError(str(error)) from error
    # A rollback as an abandoned connection is collected would wait, with no limit, for a server that does not answer.
    return create_engine(url, poolclass=NullPool, pool_reset_on_return=None, **options)


def then(connect: Connect, adjust: Callable[[DriverConnection], object]) -> Connect:
    """`adjust` is given the driver's own object for each new connection."""

    def adjusted() -> DriverConnection:
        connection = connect()
        adjust(connection.driver_connection)
        return connection

    return adjusted
