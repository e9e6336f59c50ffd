"""The warehouses that the settings and the command line name, by URL or by a target of the dbt profile."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from downwind.config import Config
from downwind.errors import DownwindError
from downwind.project.readers.dbt.configuration.credentials import DbtProfiles
from downwind.sql.parse.platforms import platform_of
from downwind.support.durations import parse_duration
from downwind.warehouse import Warehouses
from downwind.warehouse.trust import Trust


class ProposedWarehouse(NamedTuple):
    """A `line` for `[warehouses]`. It `is_ready` if the target has all its values here, and any file of it exists."""

    line: str
    is_ready: bool


def proposed_warehouse(config: Config) -> ProposedWarehouse | None:
    """From the dbt profile. Nothing is connected to."""
    profiles = DbtProfiles(config, None)
    try:
        target = profiles.production()
    except DownwindError:
        return None
    if not target.adapter.isidentifier():
        return None
    line = f"{platform_of(target.adapter)} = {json.dumps(f'dbt:{target.name}')}"
    try:
        address = profiles.address(target.name)
    except DownwindError:
        return ProposedWarehouse(line, is_ready=False)
    is_file = address.url.get_backend_name() in ("duckdb", "sqlite")
    return ProposedWarehouse(line, address.file.is_file() if is_file else bool(address.url.host))


def open_warehouses(
    config: Config,
    given: Mapping[str, str] | None = None,
    base: str | None = None,
    timeout: str | None = None,
    trust: Trust | None = None,
) -> Warehouses:
    """A review passes its `base`, even an empty one, so that nothing of a profile comes from the change."""
    limit = parse_duration(timeout or config.freshness.timeout)
    return Warehouses(config.warehouses, config.folder, limit, given, DbtProfiles(config, base).address, trust)
