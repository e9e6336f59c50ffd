"""Which database holds which table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from downwind.config.settings import WarehouseSettings
from downwind.errors import WarehouseError
from downwind.sql.parse.platforms import platform_of
from downwind.support.words import listing
from downwind.warehouse.address import Address, expanded, read_url
from downwind.warehouse.connection import Warehouse
from downwind.warehouse.engines import engine_for
from downwind.warehouse.trust import Trust

_DBT = "dbt:"
_BARE_URL = "*"  # the key of a URL that was given without a platform
_NO_PLATFORM = "sql"  # the platform of a table for which nothing names one


class Warehouses:
    """`urls` is keyed by platform (`postgres`), or by platform and instance or database (`postgres.eu`).

    The paths of database files start from `folder`. The URLs in `given` come from the command line: they win, and
    their paths start from the working folder. The key `*` stands for the platform of the URL's own database.
    `dbt_target` finds what follows `dbt:` in place of a URL.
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
        if _BARE_URL in self._urls:
            backend = self._address(_BARE_URL).url.get_backend_name()
            self._urls[platform_of(engine_for(backend).dialect or backend)] = self._urls.pop(_BARE_URL)

    def get(self, key: str) -> Warehouse:
        key = key.lower()
        if key not in self._open:
            self._open.setdefault(key, Warehouse(key, self._address(key), self._timeout, self._trust))
        return self._open[key]

    def find(self, platform: str, name: str) -> Warehouse:
        """The warehouse of the table that has this name in its URN. The longest key that fits wins.

        A table of no known platform is in the only warehouse, if there is just one.
        """
        whole = f"{platform}.{name}.".lower()
        key = max((key for key in self._urls if whole.startswith(f"{key}.")), key=len, default=None)
        if key is None and platform == _NO_PLATFORM and len(self._urls) == 1:
            (key,) = self._urls
        if key is None:
            others = f", only for {listing(sorted(self._urls))}" if self._urls else ""
            raise WarehouseError(
                f"No warehouse is given for platform {platform}{others}.",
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
