"""Read-only access to the databases that hold the data.

    with Warehouses(config.warehouses, config.folder) as warehouses:
        warehouse = warehouses.find("postgres", "shop.public.orders")
        rows = warehouse.run(sqlglot.select("count(*)").from_(warehouse.table("shop.public.orders"))).rows

Whatever goes wrong on the way, a missing driver included, is a WarehouseError with the cause and the fix.
"""

from downwind.warehouse.connection import Result, Warehouse
from downwind.warehouse.registry import Warehouses

__all__ = ["Result", "Warehouse", "Warehouses"]
