"""What each server's driver needs beyond a URL. A `connector` loads the driver and returns a function that connects.

It is given the seconds after which the server should end a query, for drivers that take the limit as an argument.
"""

from collections.abc import Callable

from downwind.warehouse.address import Address
from downwind.warehouse.vendors import bigquery, clickhouse, databricks, postgres, redshift, snowflake, trino
from downwind.warehouse.vendors.generic import Connect

CONNECTORS: dict[str, Callable[[Address, int], Connect]] = {
    "bigquery": bigquery.connector,
    "clickhousedb": clickhouse.connector,
    "clickhousedb+connect": clickhouse.connector,
    "databricks": databricks.connector,
    "postgresql+psycopg": postgres.connector,
    "redshift+redshift_connector": redshift.connector,
    "snowflake": snowflake.connector,
    "trino": trino.connector,
}
