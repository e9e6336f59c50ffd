"""The warehouses that the settings and the command line name, by URL or by a target of the dbt profile."""

from collections.abc import Mapping

from downwind.config import Config
from downwind.project.readers.dbt.configuration.credentials import DbtProfiles
from downwind.support.durations import parse_duration
from downwind.warehouse import Warehouses
from downwind.warehouse.trust import Trust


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
