"""`[freshness]`."""

from downwind.config.section import Section


class FreshnessSettings(Section, frozen=True, kw_only=True):
    threshold: str = "1d"
    max_age: str | None = None
