"""Read-only access to the databases that hold the data.

    with Warehouses(config.warehouses, config.folder) as warehouses:
        warehouse = warehouses.find("postgres", "shop.public.orders")
        rows = warehouse.run(sqlglot.select("count(*)").from_(warehouse.table("shop.public.orders"))).rows

Whatever goes wrong on the way, a missing driver included, is a WarehouseError with the cause and the fix.

A catalog's URNs are usually in lower case. Where the table's `qualifiedName` has capitals, as `catalog load --dbt`
stores them, that spelling is used. On PostgreSQL and Snowflake it depends on quoting, so downwind asks which spelling
exists, with a query that reads no row. `--measure` quotes a name as dbt's `quoting` says.
"""

from downwind.warehouse.connection import Result, Warehouse
from downwind.warehouse.registry import Warehouses

__all__ = ["Result", "Warehouse", "Warehouses"]
