"""Which database holds which table."""

from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Self

from downwind.errors import WarehouseError
from downwind.warehouse.connection import Warehouse


class Warehouses:
    """`urls` is keyed by platform (`postgres`), or by platform and instance or database (`postgres.eu`).

    The paths of database files start from `folder`. The URLs in `given` come from the command line: they win, and
    their paths start from the working folder.
    """

    def __init__(
        self,
        urls: Mapping[str, str],
        folder: Path = Path(),
        timeout: timedelta = timedelta(minutes=1),
        given: Mapping[str, str] | None = None,
    ) -> None:
        self._urls = {key.lower(): (url, folder) for key, url in urls.items()}
        self._urls |= {key.lower(): (url, Path()) for key, url in (given or {}).items()}
        self._timeout = timeout
        self._open: dict[str, Warehouse] = {}

    def get(self, key: str) -> Warehouse:
        key = key.lower()
        if key not in self._open:
            self._open.setdefault(key, Warehouse(key, *self._urls[key], self._timeout))
        return self._open[key]

    def find(self, platform: str, name: str) -> Warehouse:
        """The warehouse of the table that has this name in its URN. The longest key that fits wins."""
        whole = f"{platform}.{name}.".lower()
        key = max((key for key in self._urls if whole.startswith(f"{key}.")), key=len, default=None)
        if key is None:
            raise WarehouseError(
                f"No warehouse is given for platform {platform}.",
                f"Pass --warehouse {platform}=URL, or set {platform} under [warehouses] in downwind.toml.",
            )
        return self.get(key)

    def close(self) -> None:
        for warehouse in list(self._open.values()):
            warehouse.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
