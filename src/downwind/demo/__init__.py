"""A made-up taxi company, in which one thing of each kind is silently wrong."""

from datetime import datetime
from pathlib import Path

from downwind.demo.datapack import write_datapack
from downwind.demo.repository import write_repository


def generate(folder: Path, now: datetime, *, warehouse: bool = True) -> None:
    """Write a dbt repository on the branch of a pull request, its catalog as a datapack, and its warehouse."""
    write_repository(folder)
    write_datapack(folder / "datapack", now)
    if warehouse:
        from downwind.demo.warehouse import write_warehouse

        write_warehouse(folder / "warehouse.db", now)
