"""Which database holds which table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from downwind.config.settings import WarehouseSettings
from downwind.errors import WarehouseError
from downwind.warehouse.address import Address, expanded, read_url
from downwind.warehouse.connection import Warehouse
from downwind.warehouse.trust import Trust

_DBT = "dbt:"


class Warehouses:
    """`urls` is keyed by platform (`postgres`), or by platform and instance or database (`postgres.eu`).

    The paths of database files start from `folder`. The URLs in `given` come from the command line: they win, and
    their paths start from the working folder. `dbt_target` finds what follows `dbt:` in place of a URL.
    """

    def __init__(
        self,
        urls: Mapping[str, WarehouseSettings | str],
        folder: Path = Path(),
        timeout: timedelta = timedelta(minutes=1),
        given: Mapping[str, str] | None = None,
        dbt_target: Callable[[str], Address] | None = None,
        trust: Trust | None = None,
    ) -> None:
        self._urls = {key.lower(): (url, folder) for key, url in urls.items()}
        self._urls |= {key.lower(): (url, Path()) for key, url in (given or {}).items()}
        self._timeout = timeout
        self._dbt_target = dbt_target
        self._trust = trust
        self._open: dict[str, Warehouse] = {}

    def get(self, key: str) -> Warehouse:
        key = key.lower()
        if key not in self._open:
            self._open.setdefault(key, Warehouse(key, self._address(key), self._timeout, self._trust))
        return self._open[key]

    def find(self, platform: str, name: str) -> Warehouse:
        """The warehouse of the table that has this name in its URN. The longest key that fits wins."""
        whole = f"{platform}.{name}.".lower()
        key = max((key for key in self._urls if whole.startswith(f"{key}.")), key=len, default=None)
        if key is None:
            raise WarehouseError(
                f"No warehouse is given for platform {platform}.",
                f"Pass --warehouse {platform}=URL, or set {platform} under [warehouses] in downwind.toml. "
                "For the URL, dbt:TARGET takes a target of profiles.yml.",
            )
        return self.get(key)

    def close(self) -> None:
        for warehouse in list(self._open.values()):
            warehouse.close()

    def _address(self, key: str) -> Address:
        written, folder = self._urls[key]
        settings = WarehouseSettings(url=written) if isinstance(written, str) else written
        url, arguments = settings.url.strip(), expanded(settings.arguments, key)
        if self._dbt_target and url.lower().startswith(_DBT):
            address = self._dbt_target(expanded(url[len(_DBT) :], key))
            return replace(address, arguments={**address.arguments, **arguments})
        return Address(read_url(url, key), arguments, folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
