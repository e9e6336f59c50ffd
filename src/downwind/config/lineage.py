"""`[lineage]` and `[severity]`."""

from typing import Annotated

from msgspec import Meta

from downwind.config.section import Section
from downwind.report import Severity


class LineageSettings(Section, frozen=True, kw_only=True):
    """How far to walk, and which table is meant when a name fits several."""

    max_hops: Annotated[int, Meta(ge=1)] = 100
    platform: str | None = None
    platform_instance: str | None = None
    environment: str | None = None


class SeveritySettings(Section, frozen=True, kw_only=True):
    """The severity of each row of the table in `checks/severity.py`."""

    edited_model: Severity = "medium"
    trained_deployed_model: Severity = "critical"
    deployed_model: Severity = "high"
    broken_build: Severity = "high"
    redefined_dashboard: Severity = "high"
    other_model: Severity = "medium"
    feature_table: Severity = "medium"
    dashboard: Severity = "medium"
    other: Severity = "low"
    raise_for_tags: tuple[str, ...] = ("Tier1", "Critical")
