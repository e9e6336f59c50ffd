"""Where a table of the catalog is in the warehouses."""

from sqlglot import exp

from downwind.lineage import Asset
from downwind.support import urns
from downwind.warehouse import Warehouse, Warehouses


def full_name(table: Asset) -> str:
    """Its name in the URN of the warehouse's own table, where it has a dbt node too."""
    return next(urns.name_of(urn) for urn in table.urns if urns.platform_of(urn) == table.platform)


def place(table: Asset, warehouses: Warehouses) -> tuple[Warehouse, str]:
    """With its name there, which has no platform instance in front. Raises WarehouseError if no warehouse is given."""
    name, instances = full_name(table), table.texts("dataPlatformInstance", "instance")
    instance = next((urns.name_of(urn) for urn in instances if urns.platform_of(urn) == table.platform), None)
    warehouse = warehouses.find(table.platform or "", name)
    has_instance = instance and name.lower().startswith(f"{instance.lower()}.")
    return warehouse, name[len(f"{instance}.") :] if has_instance else name


def locate(table: Asset, warehouses: Warehouses) -> tuple[Warehouse, exp.Table]:
    """Where quotes decide the letter case of a name, the warehouse is asked which spelling it has."""
    warehouse, name = place(table, warehouses)
    spelled = _spelling(table, full_name(table))
    if spelled or warehouse.engine.letter_case == "kept in quotes":
        return warehouse, warehouse.spelled(spelled or name)
    return warehouse, warehouse.table(name)


def _spelling(table: Asset, name: str) -> str | None:
    """The name with its capitals, which a URN often lacks."""
    stated = table.texts("datasetProperties", "qualifiedName") if name.islower() else []
    return next((each for each in stated if not each.islower() and f".{name}".endswith(f".{each.lower()}")), None)
